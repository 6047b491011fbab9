"""The elimination tests of a race. Where no run has failed, they decide as irace 4.4 does.

Notation:
    k: the number of configs.
    n: the number of trials.
    costs: (k, n), infinite for a failed run.
    alpha: the significance level, 1 - confidence.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtr, stdtrit

from tunery.core.stats.hypothesis_tests import (
    adjust_holm,
    compute_friedman_p_value,
    compute_signed_rank_p_value,
)
from tunery.core.stats.ranking import (
    Floats,
    Indices,
    compute_mean_costs,
    count_failures,
    rank_by_trial,
    with_penalties,
)

#: The Friedman test with Conover's post-hoc test, or paired t-tests with an optional multiplicity correction.
RaceTest = Literal["friedman", "t", "t-holm", "t-bonferroni"]
type Mask = NDArray[np.bool_]

#: Mean costs that differ by less than this fraction are tied.
_RELATIVE_TOLERANCE = 1.5e-8


def sort_by_race_score(costs: Floats, test: RaceTest) -> Indices:
    """Sort configs by their number of failures, and then by the statistic of an elimination test.

    Args:
        costs: One row per config and one column per trial.
        test: "friedman" sorts by rank sum, and the t-tests sort by mean cost.

    Returns:
        The row indices, best first.
    """
    scores = rank_by_trial(costs).sum(axis=1) if test == "friedman" else compute_mean_costs(costs)
    return np.lexsort((scores, count_failures(costs)))


def select_survivors(costs: Floats, test: RaceTest = "friedman", confidence: float = 0.95) -> Mask:
    """Apply one elimination test of a race.

    Each config is compared with the best of the configs with the fewest failures, so failing never wins a race.

    Args:
        costs: One row per config and one column per trial.
        test: The test. For two configs, "friedman" uses the Wilcoxon signed-rank test.
        confidence: The confidence level.

    Returns:
        A boolean mask of the rows that are not significantly worse than the best.
    """
    if min(costs.shape) < 2:
        return np.ones(len(costs), dtype=bool)
    alpha = 1 - confidence
    failure_counts = count_failures(costs)
    if test != "friedman":
        best_row = int(sort_by_race_score(costs, test)[0])
        return _apply_paired_t_test(with_penalties(costs), best_row, alpha, test)
    if len(costs) > 2:
        return _apply_friedman_test(costs, failure_counts == failure_counts.min(), alpha)
    has_fewer_failures = failure_counts < failure_counts.max()
    return np.asarray(_apply_wilcoxon_test(with_penalties(costs), alpha) | has_fewer_failures)


def _apply_friedman_test(costs: Floats, can_be_best: Mask, alpha: float) -> Mask:
    """Apply the Friedman test and, if it rejects, Conover's post-hoc comparisons with the best config."""
    config_count, trial_count = costs.shape
    ranks = rank_by_trial(costs)
    if compute_friedman_p_value(ranks) >= alpha:
        return np.ones(config_count, dtype=bool)
    rank_sums = ranks.sum(axis=1)
    sum_of_squares = float(np.square(ranks).sum())
    degrees_of_freedom = (trial_count - 1) * (config_count - 1)
    residual = max(trial_count * sum_of_squares - np.square(rank_sums).sum(), 0)
    standard_error = math.sqrt(2 * residual / degrees_of_freedom)
    critical_difference = stdtrit(degrees_of_freedom, 1 - alpha / 2) * standard_error
    return np.asarray(rank_sums - rank_sums[can_be_best].min() <= critical_difference)


def _apply_wilcoxon_test(costs: Floats, alpha: float) -> Mask:
    differences = costs[0] - costs[1]
    if (differences <= 0).all() or (differences >= 0).all():
        is_first_better = bool((differences <= 0).all())
    elif compute_signed_rank_p_value(differences) >= alpha:
        return np.ones(2, dtype=bool)
    else:
        is_first_better = _is_pseudo_median_non_positive(differences[differences != 0])
    return np.array([is_first_better, not is_first_better])


def _is_pseudo_median_non_positive(values: Floats) -> bool:
    """Return whether the median of the Walsh averages is <= 0, in O(n log n) time."""
    ordered = np.sort(values)
    # Counts each pair twice, including the pair of a value with itself.
    doubled_count = np.searchsorted(ordered, -ordered, side="right").sum() + (ordered <= 0).sum()
    return bool(2 * doubled_count >= len(values) * (len(values) + 1))


def _apply_paired_t_test(costs: Floats, best_row: int, alpha: float, test: RaceTest) -> Mask:
    trial_count = costs.shape[1]
    differences = costs - costs[best_row]
    mean_differences = differences.mean(axis=1)
    with np.errstate(all="ignore"):
        t_statistics = np.abs(mean_differences) * trial_count**0.5 / differences.std(axis=1, ddof=1)
        p_values = 2 * stdtr(trial_count - 1, -t_statistics)
    is_constant = np.ptp(costs, axis=1) == 0
    is_dominated = (differences >= 0).all(axis=1)
    p_values[is_dominated | is_constant | is_constant[best_row]] = 0
    p_values[mean_differences <= _RELATIVE_TOLERANCE * abs(costs[best_row].mean())] = 1
    if test == "t-holm":
        p_values = adjust_holm(p_values)
    elif test == "t-bonferroni":
        p_values = p_values * len(p_values)
    return np.asarray(p_values >= alpha)
