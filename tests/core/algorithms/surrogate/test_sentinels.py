"""The detection and the weight of sentinel costs."""

import math

import numpy as np
import pytest

from tunery.core.algorithms.surrogate.cost_transform import CostTransform
from tunery.core.algorithms.surrogate.sentinels import find_sentinels


@pytest.mark.parametrize(
    ("costs", "instances", "expected"),
    [
        ([1, 2, 1e9, 1e30], [0, 0, 0, 0], [2, 3]),
        ([-5, -4, 1e9, 1e9], [0, 0, 0, 1], [2, 3]),
        ([1, 2, 5000, 6000], [0, 0, 1, 1], []),  # an expensive instance
        ([1, 2, 5000, 1e9], [0, 0, 1, 0], [3]),
        ([1e-12, 2e-12, 1e-6, 1e-5, 1e-4, 1e-3], [0] * 6, []),  # convergence to 0
        ([1, 2, 50, math.inf], [0] * 4, []),
    ],
)
def test_sentinels_are_distinguished_from_ordinary_high_costs(costs, instances, expected):
    assert (
        np.flatnonzero(find_sentinels(np.array(costs, dtype=float), np.array(instances))).tolist() == expected
    )


def test_one_rare_sentinel_outweighs_all_other_runs():
    costs = np.append(np.linspace(1, 2, 99), 1e30)
    excess = CostTransform.from_costs(costs, np.zeros(100, dtype=int), False, np.arange(100) // 2).excess
    assert excess[:-1].sum() < excess[-1] < 1e4
