"""Separation of random failures, such as a lost node, from those that depend on the config."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.tree import DecisionTreeClassifier

from tunery.core.algorithms.surrogate.sentinels import has_mixed_group
from tunery.core.stats.ranking import Floats, Indices
lazy from tunery.core.algorithms.surrogate.model import RunArrays

_MIN_SPLIT_GAIN = 2.5
_MIN_LEAF_RUN_COUNT = 3


class RandomFailures(NamedTuple):
    """The result of `find_random_failures`."""

    #: For each run, whether it is a failure that is independent of its config.
    mask: NDArray[np.bool_]
    #: The background failure rate, which no config avoids.
    rate: float


def find_random_failures(points: Floats, runs: RunArrays) -> RandomFailures:
    """Find the failures that the background failure rate explains.

    There are none until one config has both failed and succeeded on one instance. Then a classification
    tree splits the space wherever the failure rate differs significantly. The lowest rate of a leaf is
    the background rate, and it explains the failures of the leaves with less than twice that rate.

    Args:
        points: The configs in the unit cube, a row each.
        runs: Their runs.

    Returns:
        A named tuple of `mask`, which marks those failures among the runs, and the background `rate`.
    """
    is_failed = np.isinf(runs.costs)
    if not has_mixed_group(is_failed, runs.instances * len(points) + runs.config_rows):
        return RandomFailures(np.zeros_like(is_failed), 0.0)
    rates = estimate_failure_rates(points, runs.config_rows, is_failed)[runs.config_rows]
    background_rate = float(rates.min())
    is_explained = rates < min(2 * background_rate, (1 + background_rate) / 2)
    return RandomFailures(is_failed & is_explained, background_rate)


def estimate_failure_rates(
    points: Floats,
    config_rows: Indices,
    is_failed: NDArray[np.bool_],
    min_split_gain: float = _MIN_SPLIT_GAIN,
) -> Floats:
    """Estimate failure rates with a classification tree, which splits only where they differ significantly.

    Args:
        points: The configs in the unit cube, a row each.
        config_rows: The row of each run's config.
        is_failed: Whether each run failed. It must have both a true and a false entry.
        min_split_gain: The log likelihood that a split must gain, beyond the logarithm of twice the number
            of parameters.

    Returns:
        The failure rate of each config.
    """
    features = np.nan_to_num(points, nan=-1.0)
    min_gain_bits = (min_split_gain + math.log(2 * points.shape[1])) / math.log(2)
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=_MIN_LEAF_RUN_COUNT,
        min_impurity_decrease=min_gain_bits / len(is_failed),
        random_state=0,
    )
    return np.asarray(tree.fit(features[config_rows], is_failed).predict_proba(features)[:, 1])
