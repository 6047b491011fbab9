"""The mean of a table whose rows (repeats) and columns (test instances) are crossed random factors.

Model: `values[r, i] = mean + repeat[r] + instance[i] + residual[r, i]`. The variance of the table's mean is
`(MS_repeat + MS_instance - MS_residual) / values.size`. Each mean square is weighted by its own Student
quantile (Banerjee's method), since Satterthwaite's degrees of freedom are unreliable with few instances.
"""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize, special

from tunery.core.stats.intervals import Interval, compute_cornish_fisher_term
from tunery.core.stats.ranking import Floats

ALPHA = 0.05
_MIN_P_VALUE = 1e-12
# A sample that misses the long tail underestimates both the mean and the skewness. These values are
# calibrated by simulation, for 93% coverage on log-normal data with sigma = 1.
_SKEWNESS_INFLATION = 4.0
_MAX_INFLATED_SKEWNESS = 6.0
_MIN_COUNT_TO_ESTIMATE_SKEWNESS = 10


class _FactorMoments(NamedTuple):
    """The moments of the row means, or of the column means."""

    level_count: int
    squared_error: float
    skewness: float

    @classmethod
    def from_means(cls, means: Floats) -> _FactorMoments:
        deviations = means - means.mean()
        variance = float(np.mean(deviations**2))
        skewness = float(np.mean((deviations / math.sqrt(variance)) ** 3)) if variance else 0.0
        return cls(len(means), variance / (len(means) - 1), skewness)

    def compute_squared_width(self, alpha: float, side: int) -> float:
        """Compute the squared half-width below (`side` -1) or above (1) the mean.

        It is Student's, plus the Cornish-Fisher term if that widens the interval on this side.
        """
        count, sample_skewness = self.level_count, max(side * self.skewness, 0.0)
        skewness = max(sample_skewness, min(_SKEWNESS_INFLATION * sample_skewness, _MAX_INFLATED_SKEWNESS))
        skewness += min(max(_MIN_COUNT_TO_ESTIMATE_SKEWNESS - count, 0) / 4, 1.0)
        # The term's ratio to the quantile is that at ALPHA: it grows too fast at the levels of Holm's correction.
        quantile = _compute_t_quantile(count - 1, ALPHA)
        widening = 1 + skewness * compute_cornish_fisher_term(quantile) / (math.sqrt(count) * quantile)
        return (widening * _compute_t_quantile(count - 1, alpha)) ** 2 * self.squared_error


def _compute_t_quantile(degrees_of_freedom: int, alpha: float) -> float:
    return -float(special.stdtrit(degrees_of_freedom, alpha / 2))


class CrossedMean:
    """The mean of `values`, of shape (repeats, instances), with its confidence interval and p-value.

    With shape (repeats,) or one column, only the repeats are random.
    """

    def __init__(self, values: Floats) -> None:
        table = values.reshape(len(values), -1)
        self.mean = float(table.mean())
        rows, columns = table.mean(axis=1), table.mean(axis=0)
        self._has_interval = len(rows) > 1
        self._factors = [_FactorMoments.from_means(means) for means in (rows, columns) if len(means) > 1]
        self._residual_degrees_of_freedom = max((len(rows) - 1) * (len(columns) - 1), 1)
        residuals = table - rows[:, None] - columns + self.mean
        self._residual_squared_error = float(np.mean(residuals**2)) / self._residual_degrees_of_freedom

    def _compute_width(self, alpha: float, side: int) -> float:
        squared_widths = [factor.compute_squared_width(alpha, side) for factor in self._factors]
        # The row means and the column means both contain the residual variance.
        residual = (
            _compute_t_quantile(self._residual_degrees_of_freedom, alpha) ** 2 * self._residual_squared_error
        )
        return math.sqrt(max(sum(squared_widths) - residual, *squared_widths))

    def compute_interval(self, alpha: float = ALPHA) -> Interval:
        """Return the mean with its `1 - alpha` interval, which is NaN for one repeat."""
        if not self._has_interval:
            return Interval(self.mean, math.nan, math.nan)
        below, above = (self._compute_width(alpha, side) for side in (-1, 1))
        return Interval(self.mean, self.mean - below, self.mean + above)

    def compute_p_value(self) -> float:
        """Return the smallest `alpha` whose interval excludes zero."""

        def compute_excess(log_alpha: float) -> float:
            return self._compute_width(math.exp(log_alpha), -1 if self.mean > 0 else 1) - abs(self.mean)

        if not self._has_interval or compute_excess(0.0) >= 0:
            return 1.0
        if compute_excess(min_log_alpha := math.log(_MIN_P_VALUE)) <= 0:
            return _MIN_P_VALUE
        return math.exp(optimize.brentq(compute_excess, min_log_alpha, 0.0, xtol=1e-6))
