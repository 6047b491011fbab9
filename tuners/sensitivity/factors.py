"""The parameters that an analysis varies, and the conversion of design points to valid configs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.spatial import KDTree

from tunery.plugins.sdk import Config, Floats, InputError, Numeric, Space, SpaceError
from tunery.tuners.sensitivity.distributions import QuantileFunction, build_quantile_function

_REPAIR_SAMPLE_COUNT = 4096


class Factors:
    """The factors of an analysis. A design has one column per factor, of cumulative probabilities.

    Attributes:
        space: The space with the user's fixed values applied.
        fixed_values: Those values, by name.
        parameters: The parameters that vary.
        names: Their names.
    """

    def __init__(self, space: Space, fixed: Mapping[str, Any], distributions: Mapping[str, str]) -> None:
        self.space = space.fix(fixed)
        self.fixed_values = {name: self.space[name].default for name in fixed}
        for name, value in self.fixed_values.items():
            if isinstance(parameter := space[name], Numeric):
                low, high = parameter.limits
                if not low <= parameter.to_number(value) <= high:
                    raise SpaceError(f"parameter '{name}': {value} is outside {low:g} to {high:g}.")
        self.parameters = self.space.tunable
        self.names = [parameter.name for parameter in self.parameters]
        if not self.names:
            raise SpaceError("every parameter is fixed, so there is nothing to analyse.")
        self._quantile_functions: dict[str, QuantileFunction] = {}
        for name, text in distributions.items():
            if self.space[name].size == 1:
                raise InputError(f"'{name}' is fixed, so it cannot have a distribution.")
            self._quantile_functions[name] = build_quantile_function(self.space[name], text)
        self._columns = [self.space.structure.position[name] for name in self.names]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def salib_problem(self) -> dict[str, Any]:
        """The unit cube as a SALib problem definition."""
        return {"num_vars": len(self), "names": list(self.names), "bounds": [[0.0, 1.0]] * len(self)}

    def has_distribution(self, factor: int) -> bool:
        return self.names[factor] in self._quantile_functions

    def _to_unit(self, factor: int, probabilities: Floats) -> Floats:
        quantile_function = self._quantile_functions.get(self.names[factor])
        return probabilities if quantile_function is None else quantile_function(probabilities)

    def to_numbers(self, factor: int, probabilities: Floats) -> Floats:
        """Convert probabilities to the numeric values, active or not, of a factor with constant bounds."""
        low, high = self.space.structure.bounds[self._columns[factor]]
        assert isinstance(low, int | float) and isinstance(high, int | float)
        return self.parameters[factor].from_unit(self._to_unit(factor, probabilities), low, high)

    def to_configs(self, points: Floats, rng: np.random.Generator) -> tuple[list[Config], int]:
        """Convert points of shape (n, k) to configs, and count the forbidden points that were repaired."""
        unit = np.full((len(points), len(self.space)), 0.5)
        for factor, column in enumerate(self._columns):
            unit[:, column] = self._to_unit(factor, np.clip(points[:, factor], 0, 1))
        is_violated = self.space.structure.from_unit(unit).broken
        if forbidden_count := int(is_violated.any(axis=1).sum()):
            self._repair_points(unit, is_violated, rng)
        # Only rounding on the boundary of a constraint leaves a point invalid.
        configs = [self.space.default if config is None else config for config in self.space.decode(unit)]
        return configs, forbidden_count

    def _repair_points(self, unit: Floats, is_violated: NDArray[np.bool_], rng: np.random.Generator) -> None:
        """Move forbidden rows of `unit` to the nearest valid sample, in place.

        Only the parameters of a violated constraint change, so no other factor gains an effect.
        """
        valid = self.space.encode(self.space.sample(_REPAIR_SAMPLE_COUNT, rng))
        for constraints, columns in self._group_constraints():
            rows = np.flatnonzero(is_violated[:, constraints].any(axis=1))
            if rows.size:
                cells = np.ix_(rows, np.array(columns))
                nearest = KDTree(np.nan_to_num(valid[:, columns], nan=0.5)).query(unit[cells])[1]
                repaired = valid[:, columns][nearest]
                unit[cells] = np.where(np.isnan(repaired), unit[cells], repaired)

    def _group_constraints(self) -> list[tuple[list[int], list[int]]]:
        """Return the connected components of the constraints, as constraint indices and parameter columns."""
        structure = self.space.structure
        groups: list[tuple[list[int], list[int]]] = []
        for index, constraint in enumerate(structure.constraints):
            members = [index]
            columns = set(structure.collect_ancestors(constraint.reads))
            for group in [group for group in groups if columns.intersection(group[1])]:
                groups.remove(group)
                members += group[0]
                columns.update(group[1])
            groups.append((members, sorted(columns)))
        return groups
