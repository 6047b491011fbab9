"""Ranking configs whose runs can fail.

`costs` has shape (configs, trials). Lower is better, and a failed run is infinity.
"""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]


def count_failures(costs: Floats) -> Indices:
    """Count the failed runs of each config.

    Args:
        costs: Shape (configs, trials), with infinity for a failure.

    Returns:
        The counts, of shape (configs,).
    """
    return np.asarray(np.isinf(costs).sum(axis=1))


def compute_mean_costs(costs: Floats) -> Floats:
    """Compute each config's mean cost, with a failure imputed by the worst finite cost of its trial.

    Omitting failures would reward a config for failing on the instances with the highest costs.

    Args:
        costs: Shape (configs, trials), with infinity for a failure.

    Returns:
        The means, of shape (configs,). A trial on which all configs fail counts as 0.
    """
    is_failure = np.isinf(costs)
    if not is_failure.any():
        return np.asarray(costs.mean(axis=1))
    worst_costs = np.where(is_failure, -np.inf, costs).max(axis=0)
    imputed_costs = np.where(np.isfinite(worst_costs), worst_costs, 0.0)
    return np.asarray(np.where(is_failure, imputed_costs, costs).mean(axis=1))


def best_first(costs: Floats) -> Indices:
    """Sort configs by their number of failures, and then by their mean cost.

    Args:
        costs: Shape (configs, trials), with infinity for a failure.

    Returns:
        The row indices, from the best config to the worst. The sort is stable.
    """
    return np.lexsort((compute_mean_costs(costs), count_failures(costs)))


def with_penalties(costs: Floats) -> Floats:
    """Replace each failure by a finite penalty, so that a model can be fitted to the costs.

    Args:
        costs: An array of any shape, with infinity for a failure.

    Returns:
        A copy in which a failure costs the worst finite cost plus the range of the finite costs. If that
        range is 0, the magnitude of the worst cost is added instead, or else 1.
    """
    finite_costs = costs[np.isfinite(costs)]
    worst_cost, cost_range = (finite_costs.max(), np.ptp(finite_costs)) if finite_costs.size else (0.0, 0.0)
    return np.where(np.isinf(costs), worst_cost + (cost_range or abs(worst_cost) or 1.0), costs)


def rank_by_trial(costs: Floats) -> Floats:
    """Rank the configs within each trial.

    Args:
        costs: Shape (configs, trials).

    Returns:
        Ranks of the same shape, from 1 for the lowest cost. Ties get their mean rank.
    """
    # This equals scipy.stats.rankdata(costs, axis=0), without the slow import of scipy.stats.
    order = np.argsort(costs, axis=0, kind="stable")
    sorted_costs = np.take_along_axis(costs, order, axis=0)
    ordinal_ranks = np.arange(1.0, len(costs) + 1)[:, None]
    is_step, boundary = sorted_costs[1:] != sorted_costs[:-1], np.ones((1, costs.shape[1]), dtype=bool)
    group_starts = np.where(np.vstack([boundary, is_step]), ordinal_ranks, 0)
    group_ends = np.where(np.vstack([is_step, boundary]), ordinal_ranks, np.inf)
    min_ranks = np.maximum.accumulate(group_starts, axis=0)
    max_ranks = np.minimum.accumulate(group_ends[::-1], axis=0)[::-1]
    ranks = np.empty(costs.shape)
    np.put_along_axis(ranks, order, (min_ranks + max_ranks) / 2, axis=0)
    return ranks
