"""Random and local sampling of candidates for an acquisition function."""

from collections.abc import Callable

import numpy as np

from tunery.core.space import Categorical, Space
from tunery.core.stats.ranking import Floats, Indices

_MAX_STEP_SIZE = 0.4
#: A change of a categorical parameter is a long step, so its mutation rate is multiplied by this factor.
_CATEGORICAL_RATE_FACTOR = 0.4


class CandidateGenerator:
    """Generates valid points of a space's unit cube, a row each, with NaN for an inactive parameter.

    Args:
        space: The space to sample.
        rng: The source of randomness, usually `engine.rng`.
    """

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        self._is_tunable = np.array([parameter.size > 1 for parameter in space])
        self._is_categorical = np.array([isinstance(parameter, Categorical) for parameter in space])
        # A shorter step would rarely change the value of a discrete parameter.
        self._min_step_sizes = np.array([0.7 / parameter.size for parameter in space])

    def sample_uniform(self, count: int) -> Floats:
        """Sample points uniformly.

        Args:
            count: The number of samples.

        Returns:
            The samples that are not forbidden.
        """
        return self._snap_to_valid(self._rng.random((count, len(self._space))))

    def sample_neighbors(self, parents: Floats, count: int, min_step_size: float = 0.01) -> Floats:
        """Mutate random parents in one to all parameters, with log-uniform step sizes.

        A parameter that a mutation activates gets a random value.

        Args:
            parents: The points to mutate.
            count: The number of samples.
            min_step_size: The smallest standard deviation of a step, as a fraction of a parameter's range.

        Returns:
            The samples that are not forbidden.
        """
        rng, shape = self._rng, (count, len(self._space))
        points = parents[rng.integers(len(parents), size=count)]
        is_mutable = self._is_tunable & ~np.isnan(points)
        mutation_rates = np.maximum(is_mutable.sum(axis=1, keepdims=True), 1) ** -rng.random((count, 1))
        draws = np.where(is_mutable, rng.random(shape), np.inf)
        is_mutated = draws < np.where(
            self._is_categorical, mutation_rates * _CATEGORICAL_RATE_FACTOR, mutation_rates
        )
        is_mutated[np.arange(count), draws.argmin(axis=1)] = True
        step_sizes = min_step_size * (_MAX_STEP_SIZE / min_step_size) ** rng.random((count, 1))
        step_sizes = np.maximum(step_sizes, self._min_step_sizes)
        uniform = rng.random(shape)
        mutated = np.where(self._is_categorical, uniform, points + step_sizes * rng.standard_normal(shape))
        return self._snap_to_valid(np.where(is_mutable, np.where(is_mutated, mutated, points), uniform))

    def minimize_score(
        self,
        score: Callable[[Floats], Floats],
        starts: Floats,
        *,
        round_count: int = 4,
        neighbor_count: int = 100,
        parent_count: int = 4,
        min_step_size: float = 0.01,
    ) -> Floats:
        """Minimise a function by local search: each round scores neighbours of the best points so far.

        Args:
            score: Returns a value for each of an array of points. Lower is better.
            starts: The initial points; at least one.
            round_count: The number of rounds.
            neighbor_count: The number of neighbours per round.
            parent_count: The number of best points whose neighbours are sampled.
            min_step_size: As in `sample_neighbors`.

        Returns:
            All points that were scored, best first. They may repeat.
        """
        points, scores = starts, score(starts)
        for _ in range(round_count):
            parents = points[np.argsort(scores, kind="stable")[:parent_count]]
            neighbors = self.sample_neighbors(parents, neighbor_count, min_step_size)
            if len(neighbors):
                points = np.vstack([points, neighbors])
                scores = np.concatenate([scores, score(neighbors)])
        return np.asarray(points[np.argsort(scores, kind="stable")])

    def _snap_to_valid(self, points: Floats) -> Floats:
        snapped = self._space.snap(points)
        return np.asarray(snapped[~np.isnan(snapped).all(axis=1)])


def find_distinct_rows(points: Floats) -> Indices:
    """Find the first occurrence of each distinct point.

    Args:
        points: Points of the unit cube, a row each. NaN counts as equal to NaN.

    Returns:
        The row indices, in ascending order.
    """
    first_indices: dict[bytes, int] = {}
    for index, row in enumerate(np.nan_to_num(points, nan=-1.0)):
        first_indices.setdefault(row.tobytes(), index)
    return np.fromiter(first_indices.values(), np.intp, len(first_indices))
