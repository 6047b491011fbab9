"""The Friedman test, the Wilcoxon signed-rank test, and Holm's correction for multiple comparisons."""

import math

import numpy as np
lazy from scipy.special import chdtrc

from tunery.core.stats.ranking import Floats, rank_by_trial

_MAX_EXACT_WILCOXON_COUNT = 49


def compute_friedman_p_value(ranks: Floats) -> float:
    """Compute the p-value of the Friedman test, by the chi-squared approximation with a correction for ties.

    Args:
        ranks: Shape (configs, trials), as `rank_by_trial` returns it.

    Returns:
        The p-value of the hypothesis that no config tends to rank better. It is 1 if all ranks are tied.
    """
    config_count, trial_count = ranks.shape
    total_squares = np.square(ranks).sum() - trial_count * config_count * (config_count + 1) ** 2 / 4
    between_squares = np.square(ranks.sum(axis=1) - trial_count * (config_count + 1) / 2).sum()
    if total_squares > 0:
        return float(chdtrc(config_count - 1, (config_count - 1) * between_squares / total_squares))
    return 1.0


def compute_signed_rank_p_value(differences: Floats, *, exact_ties: bool = False) -> float:
    """Compute the two-sided p-value of the Wilcoxon signed-rank test.

    It is exact for fewer than 50 nonzero differences. Otherwise it uses the normal approximation with a
    continuity correction.

    Args:
        differences: The paired differences. Zeros are dropped.
        exact_ties: Whether the p-value is also exact with ties or zeros. By default it is then approximated,
            as in R, and can be too small.

    Returns:
        The p-value of the hypothesis that the differences are symmetric about 0.
    """
    nonzero = differences[differences != 0]
    if not (count := len(nonzero)):
        return 1.0
    ranks = rank_by_trial(np.abs(nonzero)[:, None])[:, 0]
    statistic = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    if count <= _MAX_EXACT_WILCOXON_COUNT and (exact_ties or len(np.unique(ranks)) == len(differences)):
        # The number of subsets with each rank sum. Ranks are doubled, as a mean rank can be a half-integer.
        subset_counts = np.zeros(count * (count + 1) + 1)
        subset_counts[0] = 1
        for doubled_rank in (2 * ranks).astype(int).tolist():
            subset_counts[doubled_rank:] = subset_counts[doubled_rank:] + subset_counts[:-doubled_rank]
        return min(1.0, float(2 * subset_counts[: int(2 * statistic) + 1].sum() / 2**count))
    deviation = max(count * (count + 1) / 4 - statistic - 0.5, 0)
    return math.erfc(deviation / math.sqrt(np.square(ranks).sum() / 2))


def adjust_holm(p_values: Floats) -> Floats:
    """Adjust p-values by Holm's step-down method, which controls the family-wise error rate.

    Args:
        p_values: The p-values of one family of tests.

    Returns:
        The adjusted p-values, in the same order.
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
