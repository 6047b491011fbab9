"""Confidence intervals for means and rates.

`values` has shape (n,), standard deviation s and skewness g. Student's interval is mean +- t * s / sqrt(n). By
the first Cornish-Fisher term of the t statistic, skewness shifts its limits by g * (2 z^2 + 1) / 6 * s / n,
where z is the normal quantile. Here that shift only ever widens the interval.
"""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from tunery.core.stats.ranking import Floats

# The samples on which Student's interval fails miss the tail, so they understate skewness and variance.
# Both factors are calibrated by simulation on log-normal data.
_SKEWNESS_INFLATION = 3.0
_TAIL_INFLATION = 1.5
_MIN_COUNT_FOR_SKEWNESS = 5
# Values near zero give a large log variance without a heavy tail.
_MAX_LOG_VARIANCE = 1.0


class Interval(NamedTuple):
    """An estimate with its confidence interval.

    Attributes:
        mean: The point estimate.
        low: The lower limit; NaN if the sample is too small.
        high: The upper limit; NaN if the sample is too small.
    """

    mean: float
    low: float
    high: float


def mean_interval(values: Floats, confidence: float = 0.95) -> Interval:
    """Return the mean with a confidence interval that allows for skew.

    It is Student's interval, extended on the side of the longer tail. Values of one sign may also have a
    log-normal tail that the sample missed, so their interval is extended away from zero.

    Args:
        values: Independent observations.
        confidence: The two-sided confidence level.

    Returns:
        The mean and both limits. The limits are NaN for fewer than two values.
    """
    values = np.asarray(values, dtype=float)
    tail_margin = _compute_tail_margin(values, confidence)
    margins = (tail_margin, 0.0) if (values < 0).all() else (0.0, tail_margin)
    return _extend_student_interval(values, confidence, *margins)


def compute_paired_interval(first: Floats, second: Floats, confidence: float = 0.95) -> Interval:
    """Return the mean of `first - second` with a confidence interval that allows for skew.

    Unlike their differences, costs of one sign show how heavy each tail is even in a small sample.

    Args:
        first: Costs of shape (n,), independent between the n pairs.
        second: The costs that are paired with `first`.
        confidence: The two-sided confidence level.

    Returns:
        The mean difference and both limits. The limits are NaN for fewer than two pairs.
    """
    if len(first) and (first < 0).all() and (second < 0).all():
        return compute_paired_interval(-second, -first, confidence)

    differences = first - second

    def compute_margin(costs: Floats, other: Floats) -> float:
        if not ((costs > 0).all() and (other > 0).all() and len(costs) > 1 and differences.var() > 0):
            return 0.0
        # A tail that both share, such as that of the instances' sizes, cancels in the ratio.
        return min(compute_scaled_margin(costs), compute_scaled_margin(costs / other * other.mean()))

    def compute_scaled_margin(component: Floats) -> float:
        # A tail skews the differences in proportion to its share of their variance. Variance beyond theirs
        # has cancelled in the subtraction, so the margin is rescaled to their standard deviation.
        variance_ratio = float(component.var() / differences.var())
        return _compute_tail_margin(component, confidence) * (
            variance_ratio if variance_ratio <= 1 else variance_ratio**-0.5
        )

    tail_margin = _compute_tail_margin(differences, confidence)
    lower_margin = max(compute_margin(second, first), tail_margin * bool((differences < 0).all()))
    upper_margin = max(compute_margin(first, second), tail_margin * bool((differences > 0).all()))
    return _extend_student_interval(differences, confidence, lower_margin, upper_margin)


def compute_rate_bound(event_count: float, sample_size: int, confidence: float = 0.95) -> float:
    """Return the upper limit of Clopper and Pearson's two-sided interval for a probability.

    Args:
        event_count: The number of observations in which the event occurred.
        sample_size: The number of independent observations.
        confidence: The two-sided confidence level.

    Returns:
        The upper limit, from 0 to 1.
    """
    if event_count >= sample_size:
        return 1.0
    return float(special.betaincinv(event_count + 1, sample_size - event_count, (1 + confidence) / 2))


def compute_cornish_fisher_term(quantile: float) -> float:
    """Return the shift of a quantile of the t statistic, per unit of skewness and times sqrt(n)."""
    return (2 * quantile**2 + 1) / 6


def _compute_skew_shift(values: Floats, confidence: float) -> float:
    """Return the shift of a limit per unit of skewness."""
    quantile = special.ndtri((1 + confidence) / 2)
    return float(compute_cornish_fisher_term(quantile) * values.std(ddof=1) / len(values))


def _compute_tail_margin(values: Floats, confidence: float) -> float:
    """Return the shift for the skewness of a log-normal fit, or 0 unless all `values` have one sign."""
    if len(values) < 2 or not ((values > 0).all() or (values < 0).all()):
        return 0.0
    log_variance = min(float(np.log(np.abs(values)).var(ddof=1)), _MAX_LOG_VARIANCE)
    skewness = (math.exp(log_variance) + 2) * math.sqrt(math.expm1(log_variance))
    # In small samples the shift grows with the squared t quantile, as the variance is uncertain too.
    level = (1 + confidence) / 2
    inflation = float(special.stdtrit(len(values) - 1, level) / special.ndtri(level)) ** 2
    return _TAIL_INFLATION * inflation * skewness * _compute_skew_shift(values, confidence)


def _extend_student_interval(
    values: Floats, confidence: float, lower_margin: float, upper_margin: float
) -> Interval:
    """Extend each limit of Student's interval by its margin, or by the sample's skew if that is more."""
    count = len(values)
    mean = float(values.mean()) if count else math.nan
    if count < 2:
        return Interval(mean, math.nan, math.nan)
    deviation = float(values.std(ddof=1))
    half_width = float(special.stdtrit(count - 1, (1 + confidence) / 2)) * deviation / math.sqrt(count)
    shift = 0.0
    if count >= _MIN_COUNT_FOR_SKEWNESS and deviation > 0:
        skewness = float((((values - mean) / deviation) ** 3).sum()) * count / ((count - 1) * (count - 2))
        shift = _SKEWNESS_INFLATION * skewness * _compute_skew_shift(values, confidence)
    return Interval(
        mean, mean - half_width - max(lower_margin, -shift), mean + half_width + max(upper_margin, shift)
    )
