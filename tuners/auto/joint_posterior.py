"""Batch selection by variance reduction, from the joint posterior of the candidates' costs.

μ, cov   the posterior mean and covariance                               (candidates,), (candidates, candidates)
c        a contender: a candidate that is best in a posterior sample
π_c      the fraction of the samples in which c is best                  (contenders,)
sd²(x)   the noise variance of an observation of candidate x             (candidates,)

gain(x) = Σ_c π_c (cov(c, x) - Σ_c' π_c' cov(c', x))² / (cov(x, x) + sd²(x))
"""

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import Floats, compute_cholesky

_SAMPLE_COUNT = 400
# Point estimates of the hyperparameters underestimate the posterior variance, so multiply the standard
# deviation by `_STD_INFLATION`, plus `_EARLY_STD_INFLATION` times the remaining fraction of the budget.
_STD_INFLATION = 1.25
_EARLY_STD_INFLATION = 1.5
#: Finalists are selected among this many candidates with the lowest means.
_FINALIST_POOL_SIZE = 40


class JointPosterior:
    """The joint normal distribution of the candidates' costs, with samples from it."""

    def __init__(self, mean: Floats, covariance: Floats, rng: np.random.Generator, progress: float) -> None:
        self.mean, self._covariance = mean, covariance
        deviations = rng.standard_normal((_SAMPLE_COUNT, len(mean))) @ compute_cholesky(covariance).T
        self._samples = mean + (_STD_INFLATION + _EARLY_STD_INFLATION * (1 - progress)) * deviations
        win_counts = np.bincount(self._samples.argmin(axis=1), minlength=len(mean))
        self.contenders = np.flatnonzero(win_counts)
        self._win_probabilities = win_counts[self.contenders] / _SAMPLE_COUNT

    @property
    def contender_variance(self) -> float:
        """The mean variance of a contender's difference from the weighted mean of all contenders."""
        covariance = self._covariance[np.ix_(self.contenders, self.contenders)]
        weights = self._win_probabilities
        return float(weights @ np.diagonal(covariance) - weights @ covariance @ weights)

    def select_by_variance_reduction(
        self, count: int, noise_variances: Floats, is_eligible: NDArray[np.bool_], can_repeat: bool
    ) -> list[int]:
        """Select the candidate with the lowest mean, and then greedily those with the highest gain.

        A selected candidate often cannot win itself, but is informative about a gradient or a curvature.
        """
        covariance, is_eligible = self._covariance.copy(), is_eligible.copy()
        weights = self._win_probabilities
        selected: list[int] = []
        while len(selected) < count and is_eligible.any():
            variances = np.maximum(np.diagonal(covariance), 0) + noise_variances
            contender_rows = covariance[self.contenders]
            gains = weights @ (contender_rows - weights @ contender_rows) ** 2 / variances
            # With a single contender all gains are 0, and the highest variance breaks the tie.
            scores = gains + 1e-9 * variances if selected else -self.mean
            index = int(np.where(is_eligible, scores, -np.inf).argmax())
            selected.append(index)
            covariance -= np.outer(covariance[index], covariance[index] / variances[index])
            is_eligible[index] = can_repeat
        return selected

    def select_finalists(self, count: int, required: list[int]) -> list[int]:
        """Select the lowest mean, the `required` candidates, and those that most reduce the expected minimum."""
        selected = list(dict.fromkeys([int(self.mean.argmin()), *required]))
        pool = np.argsort(self.mean, kind="stable")[:_FINALIST_POOL_SIZE]
        for _ in range(count - len(selected)):
            minima = self._samples[:, selected].min(axis=1, keepdims=True)
            expected_minima = np.minimum(self._samples[:, pool], minima).mean(axis=0)
            selected.append(int(pool[expected_minima.argmin()]))
        return list(dict.fromkeys(selected))
