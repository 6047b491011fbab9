"""States of a local search, which hold a value for every parameter, active or not."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from tunery.core.config import Config, Value
from tunery.core.space.expression_evaluator import evaluate_condition
from tunery.core.space.parameters import Numeric, Parameter
from tunery.core.space.space import Space
from tunery.core.stats.ranking import Floats

_INACTIVE = object()
_CACHE_SIZE = 1024


@dataclass(frozen=True)
class RelativePosition:
    """A value of a dependent range that is given relative to the bounds, so that it moves with them.

    Attributes:
        unit: The unit coordinate: 0 is the lower bound and 1 the upper.
    """

    unit: float


#: One entry for each parameter, in the order of the space.
type SearchState = tuple[Value | RelativePosition, ...]


class _MemoizedFunction(NamedTuple):
    """A function of some of a state's values, called as `evaluate(get_key(values))`."""

    get_key: Callable[[list[Any]], Any]
    evaluate: Callable[[Any], Any]


def _memoize(function: Callable[..., Any], first_argument: int, indices: Sequence[int]) -> _MemoizedFunction:
    """Memoize `function(first_argument, *values)` for the values at `indices` of a state."""

    def evaluate(key: Any) -> Any:
        # For one index, itemgetter returns the item and not a tuple.
        return function(first_argument, key) if len(indices) == 1 else function(first_argument, *key)

    get_key = itemgetter(*indices) if indices else lambda _: ()
    return _MemoizedFunction(get_key, lru_cache(_CACHE_SIZE)(evaluate))


def _get_inactive_value(parameter: Parameter) -> Value | RelativePosition:
    if parameter.has_default:
        return parameter.default
    if not isinstance(parameter, Numeric):
        return parameter.to_value(parameter.size // 2)
    if parameter.is_dependent:
        return RelativePosition(0.5)
    middle = parameter.from_unit(np.array([0.5]), float(parameter.low), float(parameter.high))
    return parameter.to_value(middle.item())


class SearchStateCodec:
    """Converts between configs and search states, one at a time.

    A state keeps the value of an inactive parameter, which returns when a move activates it again. The methods
    of `Space` are vectorised, and slow for one config. This class memoizes each expression's result instead.

    Args:
        space: The space of the configs.
    """

    def __init__(self, space: Space) -> None:
        self._space, structure = space, space.structure
        #: For each conditional or dependent parameter, parents first: its index, its activity and its value.
        self._children: list[tuple[int, _MemoizedFunction, _MemoizedFunction | None]] = []
        for index in structure.order:
            parameter, parents = space.parameters[index], structure.parents[index]
            is_dependent = isinstance(parameter, Numeric) and parameter.is_dependent
            if is_dependent or parameter.when is not None:
                resolver = _memoize(self._resolve_value, index, [*parents, index]) if is_dependent else None
                self._children.append((index, _memoize(self._evaluate_activity, index, parents), resolver))
        self._constraints = structure.constraints[len(structure.constraints) - len(structure.forbidden) :]
        self._clauses = [
            _memoize(self._is_forbidden, clause_index, constraint.reads)
            for clause_index, constraint in enumerate(self._constraints)
        ]
        self._inactive_values = [_get_inactive_value(parameter) for parameter in space]

    def to_state(self, config: Config) -> SearchState:
        """Convert a config to a state.

        Args:
            config: A config of the space.

        Returns:
            The state, in which an inactive parameter has its default, or else the middle of its domain.
        """
        return tuple(map(config.get, self._space.names, self._inactive_values, strict=False))

    def to_config(self, state: SearchState) -> Config | None:
        """Convert a state to a config. A number outside its dependent range is clipped to it.

        Args:
            state: A value for each parameter, in the order of the space.

        Returns:
            The config, or None if it is forbidden.
        """
        values: list[Any] = list(state)
        for index, (get_key, evaluate_activity), resolver in self._children:
            is_active, is_empty = evaluate_activity(get_key(values))
            if is_empty:
                return None
            if not is_active:
                values[index] = _INACTIVE
            elif resolver is not None:
                values[index] = resolver.evaluate(resolver.get_key(values))
        for get_key, is_forbidden in self._clauses:
            if is_forbidden(get_key(values)):
                return None
        items = zip(self._space.names, values, strict=True)
        return Config({name: value for name, value in items if value is not _INACTIVE})

    def _to_numbers(self, indices: Sequence[int], values: Sequence[Any]) -> Floats:
        numbers = np.full((1, len(self._space)), math.nan)
        for index, value in zip(indices, values, strict=True):
            if value is not _INACTIVE:
                numbers[0, index] = self._space.parameters[index].to_number(value)
        return numbers

    def _evaluate_activity(self, index: int, *parent_values: Any) -> tuple[bool, bool]:
        """Return whether the parameter is active, and whether its dependent range is empty."""
        structure = self._space.structure
        domain = structure.evaluate_domain(index, self._to_numbers(structure.parents[index], parent_values))
        return bool(domain.active.all()), bool(domain.empty.all())

    def _resolve_value(self, index: int, *values: Any) -> Value:
        """Return the parameter's value within its dependent range, from its parents' values and its own."""
        structure, parameter = self._space.structure, self._space.parameters[index]
        *parent_values, value = values
        domain = structure.evaluate_domain(index, self._to_numbers(structure.parents[index], parent_values))
        if isinstance(value, RelativePosition):
            return parameter.to_value(
                parameter.from_unit(np.array([value.unit]), domain.low, domain.high).item()
            )
        return parameter.to_value(np.clip(parameter.to_number(value), domain.low, domain.high).item())

    def _is_forbidden(self, clause_index: int, *values: Any) -> bool:
        structure, indices = self._space.structure, self._constraints[clause_index].reads
        columns = structure.get_columns(indices, self._to_numbers(indices, values))
        return bool(evaluate_condition(structure.forbidden[clause_index], columns).all())
