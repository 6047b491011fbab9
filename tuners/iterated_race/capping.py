"""irace's adaptive capping (Pérez Cáceres et al. 2017), for synchronous and asynchronous races.

Notation:
    e, c: the numbers of elites and of challengers.
    n: the number of trials so far.
    summary: the median, mean, maximum or minimum over the elites.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tunery.plugins.sdk import Engine, Floats
from tunery.tuners.iterated_race.options import CappingSummary, IteratedRaceOptions

_SUMMARY_FUNCTIONS: dict[CappingSummary, Callable[..., Floats]] = {
    "median": np.median,
    "mean": np.mean,
    "worst": np.max,
    "best": np.min,
}
#: A config is dominated if its mean cost exceeds the elites' summary by more than this.
_DOMINANCE_TOLERANCE = 1e-5


class EliteCapping:
    """The `CappingPolicy` that bounds challengers by a summary of the elites' run times."""

    def __init__(self, options: IteratedRaceOptions, engine: Engine) -> None:
        self._options = options
        self._cutoff = engine.cutoff or math.inf
        self._timeout_cost = self._cutoff * engine.objective.par
        #: Capping eliminates no config that has fewer trials.
        self.min_trial_count = options.first_test * engine.block if options.capping_after_first_test else 0

    def compute_bounds(self, challenger_seconds: Floats, elite_seconds: Floats) -> Floats:
        """Compute the bounds (c,) on one trial from `challenger_seconds` (c, n) and `elite_seconds` (e, n + 1)."""
        min_time = self._options.min_time
        if self._options.bound_type == "instance":
            bounds = np.full(len(challenger_seconds), self._summarize(elite_seconds[:, -1]) + min_time)
        else:
            trial_count = elite_seconds.shape[1]
            elite_totals = elite_seconds[:, :-1].sum(axis=1) + elite_seconds[:, -1]
            elite_mean = min(float(self._summarize(elite_totals / trial_count)), self._cutoff)
            bounds = trial_count * elite_mean + min_time - challenger_seconds.sum(axis=1)
            bounds[bounds <= 0] = max(elite_mean, min_time)
        return self._round_up(bounds)

    def compute_batch_bounds(self, spent_seconds: float, elite_seconds: Floats, batch_size: int) -> Floats:
        """Compute the bounds (batch_size,) of one challenger's runs that start at the same time.

        `elite_seconds` (e, n + batch_size) covers the challenger's earlier trials, which took it
        `spent_seconds` in total, and then those of the batch.
        """
        if self._options.bound_type == "instance":
            limits = self._summarize(elite_seconds[:, -batch_size:])
        else:
            # Any one of the runs may take all of the time that remains for the batch.
            elite_total = float(self._summarize([math.fsum(row) for row in elite_seconds.tolist()]))
            limits = np.full(batch_size, max(elite_total - spent_seconds, 0.0))
        return self._round_up(limits + self._options.min_time)

    def get_capped_cost(self, bound: float) -> float:
        # A capped run might have been a timeout.
        return self._timeout_cost if self._options.bound_as_timeout else bound

    def select_survivors(
        self, costs: Floats, is_elite: NDArray[np.bool_], min_survivors: int
    ) -> NDArray[np.bool_]:
        """Apply dominance elimination. Without elites, the best configs so far are the reference."""
        if costs.shape[1] < self.min_trial_count:
            return np.ones(len(costs), dtype=bool)
        means = costs.mean(axis=1)
        best_count = min_survivors if len(means) > 2 else 1
        reference_means = means[is_elite] if is_elite.any() else np.sort(means)[:best_count]
        return np.asarray(means <= self._summarize(reference_means) + _DOMINANCE_TOLERANCE)

    def _summarize(self, elite_values: ArrayLike) -> Floats:
        return _SUMMARY_FUNCTIONS[self._options.capping_type](elite_values, axis=0)

    def _round_up(self, bounds: Floats) -> Floats:
        if self._options.bound_digits is None:
            return bounds
        scale = 10**self._options.bound_digits
        return np.asarray(np.ceil(bounds * scale) / scale)
