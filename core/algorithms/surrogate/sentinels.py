"""Detection of sentinel costs: values such as 1e9 that a target returns in place of a failure."""

import numpy as np
from numpy.typing import NDArray

from tunery.core.stats.ranking import Floats, Indices

#: A sentinel exceeds the magnitude of every ordinary cost by this factor.
_MIN_GAP_RATIO = 100.0
_RELATIVE_TOLERANCE = 0.01


def find_sentinels(costs: Floats, instances: Indices) -> NDArray[np.bool_]:
    """Mask the finite costs that form narrow clusters far above the other costs of their instances."""
    is_sentinel, is_finite = np.zeros(len(costs), dtype=bool), np.isfinite(costs)
    values = np.unique(costs[is_finite])
    magnitudes = np.maximum.accumulate(np.abs(values))
    # At least two distinct values must lie below a gap, or there is no ordinary scale to preserve.
    gap_indices = 2 + np.flatnonzero(values[2:] / _MIN_GAP_RATIO > magnitudes[1:-1])
    cluster_end = len(values)
    for start in gap_indices[::-1].tolist():
        low, high = values[start], values[cluster_end - 1]
        if high / _MIN_GAP_RATIO > low:  # a wide cluster is the objective itself, as during convergence
            break
        in_cluster = (costs >= low) & (costs <= high)
        # An instance without any lower cost may just be expensive, unless it repeats a known sentinel.
        confirmed = costs[in_cluster & np.isin(instances, instances[costs < low])]
        if confirmed.size:
            is_sentinel |= (
                in_cluster
                & (costs >= confirmed.min() * (1 - _RELATIVE_TOLERANCE))
                & (costs / (1 + _RELATIVE_TOLERANCE) <= confirmed.max())
            )
        cluster_end = start
    return is_sentinel


def replace_sentinels(costs: Floats, instances: Indices) -> Floats:
    """Replace sentinel costs, such as 1e9 in place of a failure, by infinity.

    Args:
        costs: The cost of each run.
        instances: The instance index of each run.

    Returns:
        A copy of `costs` with infinity in each narrow cluster that lies over 100 times above the other costs.
    """
    return np.where(find_sentinels(costs, instances), np.inf, costs)


def has_mixed_group(flags: NDArray[np.bool_], groups: Indices) -> bool:
    """Return whether some group has both a run with a flag and a run without it.

    Args:
        flags: The flag of each run, such as whether it failed.
        groups: The group index of each run.
    """
    return bool(np.isin(groups[flags], groups[~flags]).any())
