"""Pareto dominance."""

import numpy as np

from tunery.core.stats.ranking import Floats


def find_non_dominated(points: Floats) -> Floats:
    """Find the Pareto front of points whose objectives are all minimised.

    Args:
        points: The objective values, of shape (points, objectives).

    Returns:
        A Boolean mask that is true unless another point is no worse in all objectives and better in one.
    """
    is_no_worse = (points[:, None] <= points).all(axis=2)
    is_better = (points[:, None] < points).any(axis=2)
    return np.asarray(~(is_no_worse & is_better).any(axis=0))
