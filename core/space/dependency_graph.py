"""The dependencies among a space's parameters: conditions, dependent bounds and forbidden clauses.

A parameter is identified by its index in the space. `numbers` has shape (configs, parameters), with NaN for an
inactive parameter.
"""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.core.errors import SpaceError, prefix_errors_with, suggest_name
from tunery.core.space.expression_evaluator import Column, evaluate_condition, evaluate_numbers
from tunery.core.space.expression_parser import Expression, collect_names, parse_expression
from tunery.core.space.parameters import Choice, Integer, Numeric, Parameter, ParameterBound
from tunery.core.stats.ranking import Floats

type Mask = NDArray[np.bool_]
#: Returns one parameter's column, of shape (configs,), from its index and its evaluated bounds.
type ColumnGenerator = Callable[[int, ParameterBound, ParameterBound], Floats]

_ALL_TRUE: Mask = np.ones(1, dtype=bool)


class ConfigBatch(NamedTuple):
    """Configs as numbers, with their constraint violations.

    Attributes:
        numbers: Shape (configs, parameters).
        broken: Shape (configs, constraints); true where a config violates a constraint.
    """

    numbers: Floats
    broken: Mask

    @property
    def valid(self) -> Mask:
        """Whether each config satisfies all constraints."""
        return np.asarray(~self.broken.any(axis=1))


class Domain(NamedTuple):
    """One parameter's evaluated condition and bounds. Each field broadcasts to shape (configs,).

    Attributes:
        active: Whether the parameter has a value.
        low: The lower bound.
        high: The upper bound.
        empty: Whether its condition is true but its dependent range has no value.
    """

    active: Mask
    low: ParameterBound
    high: ParameterBound
    empty: Mask


class Constraint(NamedTuple):
    """A forbidden clause, or the requirement that a dependent range is not empty.

    Attributes:
        text: The description of a violation.
        reads: The indices of the parameters that it depends on.
    """

    text: str
    reads: list[int]


class Structure:
    """The dependency graph of a space, which evaluates its expressions for a batch of configs.

    The names of this class and of its attributes are part of fingerprints; see `Space.__init__`.

    Attributes:
        parameters: The parameters, in declared order.
        position: Each parameter's index, by name.
        conditions: The parsed conditions, by parameter index.
        bounds: Each parameter's bounds, as numbers or parsed expressions. For a choice, those of its indices.
        parents: For each parameter, the indices that its condition and its bounds depend on.
        forbidden: The parsed forbidden clauses.
        constraints: One for each dependent range, followed by one for each forbidden clause.
        read: The indices that any condition, bound or clause depends on.
        order: All indices in topological order, parents first.
    """

    def __init__(self, parameters: Sequence[Parameter], forbidden: Sequence[str]) -> None:
        self.parameters = parameters
        self.position = {parameter.name: index for index, parameter in enumerate(parameters)}
        self.conditions: dict[int, Expression] = {}
        self.bounds: list[tuple[float | Expression, float | Expression]] = []
        self.parents: list[list[int]] = []
        self.constraints: list[Constraint] = []
        #: For each dependent range, the index of its constraint, and the parameters that its bounds read.
        self._range_constraint: dict[int, int] = {}
        self._bound_parents: dict[int, list[int]] = {}
        for index, parameter in enumerate(parameters):
            with prefix_errors_with(f"parameter '{parameter.name}'"):
                self._add_parameter(index, parameter)
        self.forbidden: list[Expression] = []
        for text in forbidden:
            with prefix_errors_with(f"forbidden clause '{text[:200]}'"):
                tree = parse_expression(text)
                self.forbidden.append(tree)
                self.constraints.append(Constraint(f"'{text}' is forbidden", self._resolve_names(tree)))
        dependencies = [*self.parents, *(constraint.reads for constraint in self.constraints)]
        self.read = {index for indices in dependencies for index in indices}
        try:
            self.order = list(TopologicalSorter(dict(enumerate(self.parents))).static_order())
        except CycleError as error:
            cycle = " -> ".join(parameters[index].name for index in error.args[1])
            raise SpaceError(f"parameters depend on each other in a cycle: {cycle}.") from None

    def _add_parameter(self, index: int, parameter: Parameter) -> None:
        parents: list[int] = []
        if isinstance(parameter, Numeric):
            low, high = (
                parse_expression(bound) if isinstance(bound, str) else bound
                for bound in (parameter.low, parameter.high)
            )
            self.bounds.append((low, high))
            if parameter.is_dependent:
                trees = [bound for bound in (low, high) if isinstance(bound, Expression)]
                parents = [parent for tree in trees for parent in self._resolve_names(tree)]
                self._bound_parents[index] = parents
                self._range_constraint[index] = len(self.constraints)
                self.constraints.append(Constraint(f"the range of '{parameter.name}' is empty", parents))
        else:
            assert isinstance(parameter, Choice)
            self.bounds.append((0, parameter.size - 1))
        if parameter.when is not None:
            self.conditions[index] = parse_expression(parameter.when)
            parents = parents + self._resolve_names(self.conditions[index])
        self.parents.append(parents)

    def _resolve_names(self, tree: Expression) -> list[int]:
        """Return the indices of the parameters in `tree`, and evaluate it once to detect type errors."""
        names = collect_names(tree)
        for name in names:
            if name not in self.position:
                raise SpaceError(
                    f"'{name}' is not a parameter. {suggest_name(name, self.position)} Text needs quotes."
                )
        columns = {name: self.parameters[self.position[name]].to_column(np.zeros(1)) for name in names}
        evaluate_numbers(tree, columns)
        return [self.position[name] for name in names]

    def get_columns(self, indices: Sequence[int], numbers: Floats) -> dict[str, Column]:
        """Return the operands of the parameters at `indices`, by name, for evaluating an expression."""
        return {
            self.parameters[index].name: self.parameters[index].to_column(numbers[:, index])
            for index in indices
        }

    def build_batch(self, count: int, generate_column: ColumnGenerator) -> ConfigBatch:
        """Generate the numbers of `count` configs in topological order, and check the constraints."""
        numbers = np.empty((count, len(self.parameters)), order="F")
        violations = np.zeros((count, len(self.constraints)), dtype=bool)
        columns: dict[str, Column] = {}
        for index in self.order:
            parameter = self.parameters[index]
            domain = self.evaluate_domain(index, numbers, columns)
            column = generate_column(index, domain.low, domain.high)
            numbers[:, index] = np.where(domain.active, column, np.nan)
            if index in self._range_constraint:
                violations[:, self._range_constraint[index]] = domain.empty
            if index in self.read:
                columns[parameter.name] = parameter.to_column(numbers[:, index])
        for constraint_index, clause in enumerate(self.forbidden, start=len(self._range_constraint)):
            violations[:, constraint_index] = evaluate_condition(clause, columns)
        return ConfigBatch(numbers, violations)

    def evaluate_domain(
        self, index: int, numbers: Floats, columns: dict[str, Column] | None = None
    ) -> Domain:
        """Evaluate the condition and bounds of the parameter at `index`. `numbers` must hold its parents."""
        if columns is None:
            columns = self.get_columns(self.parents[index], numbers)
        active = (
            evaluate_condition(self.conditions[index], columns) if index in self.conditions else _ALL_TRUE
        )
        bounds = self.bounds[index]
        if not isinstance(bounds[0], Expression) and not isinstance(bounds[1], Expression):
            return Domain(active, bounds[0], bounds[1], ~_ALL_TRUE)
        parameter = self.parameters[index]
        assert isinstance(parameter, Numeric)
        low, high = (
            np.broadcast_to(
                evaluate_numbers(bound, columns) if isinstance(bound, Expression) else float(bound),
                len(numbers),
            )
            for bound in bounds
        )
        if isinstance(parameter, Integer):
            low, high = np.ceil(low), np.floor(high)
        # As in irace, a parameter whose bounds depend on an inactive one is inactive too.
        active = active & ~np.isnan(numbers[:, self._bound_parents[index]]).any(axis=1)
        is_valid = np.isfinite(low) & np.isfinite(high) & (low <= high) & ((low > 0) | (not parameter.log))
        return Domain(
            active & is_valid, np.where(is_valid, low, 1.0), np.where(is_valid, high, 1.0), active & ~is_valid
        )

    def collect_ancestors(self, indices: Sequence[int]) -> list[int]:
        """Return `indices` and the indices of all their direct and indirect parents, sorted."""
        visited, pending = set(indices), list(indices)
        while pending:
            unvisited = set(self.parents[pending.pop()]) - visited
            visited |= unvisited
            pending += unvisited
        return sorted(visited)

    def from_unit(self, unit: Floats) -> ConfigBatch:
        """Convert points of the unit cube, of shape (configs, parameters), to a batch."""
        return self.build_batch(
            len(unit), lambda index, low, high: self.parameters[index].from_unit(unit[:, index], low, high)
        )
