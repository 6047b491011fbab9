"""The parameters of a space as the coded factors of an experiment.

Points have shape (n, k) for k factors. A coordinate runs from -1 to 1 on an ordered parameter's own scale, is
the index of a category, or is NaN if the parameter is inactive. `j` is the index of a factor.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import Categorical, Config, Floats, Space

type Mask = NDArray[np.bool_]


class Factors:
    """Converts between configs, coded points and main-effect columns.

    Attributes:
        space: The space.
        names: The names of its tunable parameters, one per factor.
        category_counts: The number of categories of each factor; 0 for an ordered one.
        is_ordered: Whether each factor is numeric or ordinal.
        has_centre: Whether each factor is ordered and has more than two values, so that it can show curvature.
        column_indices: The main-effect columns of each factor.
        column_count: The total number of main-effect columns.
    """

    def __init__(self, space: Space) -> None:
        parameters = space.tunable
        self.space = space
        self.names = [parameter.name for parameter in parameters]
        self.category_counts = np.array(
            [p.size if isinstance(p, Categorical) else 0 for p in parameters], int
        )
        self.is_ordered = self.category_counts == 0
        self.has_centre = self.is_ordered & np.array([p.size > 2 for p in parameters], bool)
        edges = np.cumsum([0, *np.maximum(self.category_counts - 1, 1)])
        self.column_indices = [list(range(start, end)) for start, end in pairwise(edges)]
        self.column_count = int(edges[-1])
        self._first_columns = edges[:-1]
        self._space_indices = [space.names.index(name) for name in self.names]
        bounds = np.array([self._get_unit_bounds(index) for index in self._space_indices]).reshape(-1, 2)
        self._unit_low = bounds[:, 0]
        self._unit_span = bounds[:, 1] - bounds[:, 0]
        self._is_constrained = bool(space.structure.constraints or any(space.structure.parents))

    def __len__(self) -> int:
        return len(self.names)

    def _get_unit_bounds(self, space_index: int) -> Floats:
        low, high = self.space.structure.bounds[space_index]
        if not isinstance(low, int | float) or not isinstance(high, int | float):
            return np.array([0.0, 1.0])
        return self.space.parameters[space_index].to_unit(np.array([low, high], float), low, high)

    def encode(self, configs: Sequence[Mapping[str, Any]]) -> Floats:
        """Convert configs to points."""
        fraction = (self.space.encode(configs)[:, self._space_indices] - self._unit_low) / self._unit_span
        return np.where(self.is_ordered, 2 * fraction - 1, np.round(fraction * (self.category_counts - 1)))

    def _to_unit(self, points: Floats) -> Floats:
        fraction = np.where(
            self.is_ordered, (points + 1) / 2, points / np.maximum(self.category_counts - 1, 1)
        )
        unit = np.full((len(points), len(self.space)), 0.5)
        unit[:, self._space_indices] = np.nan_to_num(self._unit_low + fraction * self._unit_span, nan=0.5)
        return unit

    def decode(self, points: Floats) -> list[Config | None]:
        """Convert points to configs, with None for a forbidden point."""
        configs = self.space.decode(self._to_unit(points))
        rounded_configs = self.space.adapt([self._round_reals(config or {}) for config in configs])
        return [
            None if config is None else rounded or config
            for config, rounded in zip(configs, rounded_configs, strict=True)
        ]

    def _round_reals(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Round 0.30000000000000004 to 0.3, since users copy these values."""
        return {
            name: float(f"{value:.14g}") if self.space[name].kind == "real" else value
            for name, value in values.items()
        }

    def apply_conditions(self, points: Floats) -> tuple[Floats, Mask]:
        """Return the points with NaN for inactive factors, and a mask of the points that are not forbidden."""
        if not self._is_constrained:
            return points, np.ones(len(points), bool)
        rows = self.space.structure.from_unit(self._to_unit(points))
        return np.where(np.isnan(rows.numbers[:, self._space_indices]), np.nan, points), rows.valid

    def to_columns(self, points: Floats) -> Floats:
        """Convert points to main-effect columns: sum-to-zero contrasts for categories, and 0 if inactive."""
        columns = np.zeros((len(points), self.column_count))
        columns[:, self._first_columns] = np.where(np.isnan(points), 0.0, points)
        for j in np.flatnonzero(self.category_counts):
            level = points[:, [j]]
            indicators = level == np.arange(1, self.category_counts[j])
            columns[:, self.column_indices[j]] = indicators * 1.0 - (level == 0)
        return columns

    def sample_points(self, count: int, rng: np.random.Generator, level_count: int | None = None) -> Floats:
        """Sample uniform points, which may be forbidden. `level_count` puts ordered factors on a grid."""
        uniform = rng.random((count, len(self)))
        fraction = uniform if level_count is None else np.floor(uniform * level_count) / (level_count - 1)
        return np.where(self.is_ordered, 2 * fraction - 1, np.floor(uniform * self.category_counts))

    def get_levels(self, j: int, max_count: int) -> Floats:
        """Return all categories of a factor, or at most `max_count` evenly spaced values of an ordered one."""
        if not self.is_ordered[j]:
            return np.arange(float(self.category_counts[j]))
        return np.linspace(-1, 1, int(min(max_count, self.space[self.names[j]].size)))

    def format_level(self, j: int, level: float) -> str:
        """Format a coded level as the parameter's value, or as a percentage of a dependent range."""
        parameter = self.space[self.names[j]]
        low, high = self.space.structure.bounds[self._space_indices[j]]
        if not isinstance(low, int | float) or not isinstance(high, int | float):
            return f"{(level + 1) / 2:.0%}"
        unit = self._to_unit(np.full((1, len(self)), level))[:, self._space_indices[j]]
        value = parameter.to_value(float(parameter.from_unit(unit, low, high)[0]))
        return f"{value:.3g}" if isinstance(value, float) else str(value)


def fill_inactive(points: Floats) -> Floats:
    """Set inactive factors to 0, the value that they take if a move activates them."""
    return np.nan_to_num(points, nan=0.0)
