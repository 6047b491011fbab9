"""Pairwise comparisons of tuners on paired units, which are repeats or scenarios.

`scores` has shape (units, tuners), or (repeats, tuners, instances) where stated. Lower is better.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from tunery.core.stats.crossed_effects import ALPHA, CrossedMean
from tunery.core.stats.hypothesis_tests import (
    adjust_holm,
    compute_friedman_p_value,
    compute_signed_rank_p_value,
)
from tunery.core.stats.intervals import Interval
from tunery.core.stats.ranking import Floats, rank_by_trial

#: The largest non-inferiority margin: a fraction of the regret scale, and of the other tuner's cost.
MARGIN = 0.05
# With fewer units, the signed-rank test cannot detect a tuner that loses on all of them.
_MIN_UNIT_COUNT = 6


class Pair(NamedTuple):
    """The comparison of two tuners, as `first` minus `second`. Lower scores are better.

    Attributes:
        first: The index of one tuner.
        second: The index of the other.
        difference: The mean difference with its 95% interval, which is not corrected for multiple pairs.
        effect: The matched-pairs rank-biserial correlation: -1 if `first` always wins, 1 if it always loses.
        p_value: The p-value after Holm's correction.
        different: Whether the difference is significant.
        units: The number of paired units.
        is_one_sided: Whether the uncorrected signed-rank test rejects, or one tuner never wins and sometimes
            loses.
    """

    first: int
    second: int
    difference: Interval
    effect: float
    p_value: float
    different: bool
    units: int
    is_one_sided: bool

    def swap_tuners(self) -> Pair:
        """Return the same comparison with `first` and `second` swapped."""
        mean, low, high = self.difference
        return self._replace(
            first=self.second, second=self.first, difference=Interval(-mean, -high, -low), effect=-self.effect
        )

    @property
    def outcome(self) -> str:
        """Whether `first` is "better" or "worse".

        It is "level" without a significant difference, and "split" if the tuner that wins more often has the
        higher mean.
        """
        if not self.different:
            return "level"
        if self.effect * self.difference.mean <= 0:
            return "split"
        return "better" if self.effect < 0 else "worse"

    @property
    def standing(self) -> str:
        """The result of `get_standing` at `MARGIN`, for scores that are regrets."""
        return self.get_standing(MARGIN)

    def get_standing(self, margin: float) -> str:
        """Return "better", "worse", "no worse" (non-inferior at `margin`) or "inconclusive", for `first`."""
        if self.outcome in ("better", "worse"):
            return self.outcome
        # The uncorrected evidence counts here: correcting for more pairs must not make this claim easier.
        is_losing = self.difference.low > 0 or (self.is_one_sided and self.effect > 0)
        is_within_margin = self.difference.high < margin and self.units >= _MIN_UNIT_COUNT
        return "no worse" if is_within_margin and not is_losing else "inconclusive"


def compute_unseen_rate(count: int) -> float:
    """Return the 95% upper bound on the rate of an outcome that none of `count` draws had."""
    return float(1 - ALPHA ** (1 / count))


def widen_for_stuck_tunings(interval: Interval, count: int, first: float, second: float = 1.0) -> Interval:
    """Widen the interval of `first - second`, two mean regrets, for outcomes that `count` units can miss.

    Each tuner may end at regret 1 at any rate up to `compute_unseen_rate(count)`. For the interval of one
    tuner's regret, omit `second`.
    """
    mean, low, high = interval
    above, below = (compute_unseen_rate(count) * max(1 - regret, 0.0) for regret in (first, second))
    return Interval(mean, mean - math.hypot(mean - low, below), mean + math.hypot(high - mean, above))


def compute_mean_ranks(scores: Floats) -> Floats:
    """Compute each tuner's mean rank over the units, from 1 for the best."""
    return np.asarray(rank_by_trial(scores.T).mean(axis=1))


def compute_omnibus_p_value(scores: Floats) -> float:
    """Compute the p-value of the Friedman test, or for two tuners of the Wilcoxon signed-rank test."""
    if scores.shape[1] == 2:
        return compute_signed_rank_p_value(scores[:, 0] - scores[:, 1], exact_ties=True)
    return compute_friedman_p_value(rank_by_trial(scores.T))


def pairwise(scores: Floats) -> list[Pair]:
    """Test each pair of tuners, with Holm's correction. Lower scores are better.

    Args:
        scores: With shape (units, tuners), the units must be independent; a difference needs Wilcoxon's
            signed-rank test and the omnibus test to reject. With shape (repeats, tuners, instances), both
            repeats and instances are random; a difference needs Wilcoxon's test over the repeats and the
            test of `CrossedMean` to reject.

    Returns:
        A `Pair` for each two tuners, in the order of `itertools.combinations`.
    """
    index_pairs = list(itertools.combinations(range(scores.shape[1]), 2))
    tables = [
        (scores[:, first] - scores[:, second]).reshape(len(scores), -1) for first, second in index_pairs
    ]
    means = [CrossedMean(table) for table in tables]
    unit_differences = [table.mean(axis=1) for table in tables]
    rank_p_values = np.array(
        [compute_signed_rank_p_value(each, exact_ties=True) for each in unit_differences]
    )
    if scores.ndim == 2:
        p_values = adjust_holm(rank_p_values)
        can_differ = bool(index_pairs) and compute_omnibus_p_value(scores) < ALPHA
    else:
        p_values = adjust_holm(np.maximum(rank_p_values, [mean.compute_p_value() for mean in means]))
        can_differ = True
    pairs = []
    for index, (first, second) in enumerate(index_pairs):
        effect, p_value = _compute_rank_biserial(unit_differences[index]), float(p_values[index])
        pairs.append(
            Pair(
                first,
                second,
                difference=means[index].compute_interval(),
                effect=effect,
                p_value=p_value,
                different=can_differ and p_value < ALPHA,
                units=len(scores),
                is_one_sided=float(rank_p_values[index]) < ALPHA or abs(effect) == 1,
            )
        )
    return pairs


def _compute_rank_biserial(differences: Floats) -> float:
    nonzero = differences[differences != 0]
    ranks = rank_by_trial(np.abs(nonzero)[:, None])[:, 0]
    return float((ranks * np.sign(nonzero)).sum() / max(ranks.sum(), 1))


def compute_min_unit_count(tuner_count: int) -> int:
    """Compute the number of units that a tuner which always wins needs to pass the corrected test."""
    return math.floor(math.log2(tuner_count * (tuner_count - 1) / ALPHA)) + 1


def estimate_budget_to_match(
    budgets: Floats, curves: Floats, goals: Floats, interpolate: bool = True
) -> Interval:
    """Estimate the budget from which the mean of `curves` stays at or below that of `goals`, with a 95% interval.

    `curves` has shape (units, budgets) and `goals` (units,); both may have a last axis of test instances.
    The budget is interpolated on a log scale if `interpolate`. It is infinite if the goal is never reached,
    and 0 if the smallest budget reaches it. Its bounds are where the bounds of the gap cross zero.
    """

    def find_crossing(gaps: list[float]) -> float:
        if np.isnan(gaps).any():
            return math.nan
        last = max((index for index, gap in enumerate(gaps) if gap > 0), default=-1)
        if last in (-1, len(gaps) - 1):
            return 0.0 if last < 0 else math.inf
        fraction = gaps[last] / (gaps[last] - gaps[last + 1]) if interpolate else 1
        return float(budgets[last] * (budgets[last + 1] / budgets[last]) ** fraction)

    means = [CrossedMean(curves[:, index] - goals) for index in range(len(budgets))]
    return Interval(
        find_crossing([mean.mean for mean in means]),
        # One positive lower bound at any budget moves the crossing, so these get Bonferroni's correction.
        find_crossing([mean.compute_interval(ALPHA / len(budgets)).low for mean in means]),
        find_crossing([mean.compute_interval().high for mean in means]),
    )
