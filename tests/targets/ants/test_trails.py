import numpy as np
import pytest
from numba import njit

from tunery.targets.ants.trails import compute_weight, create_trails
from tunery.targets.common.tsp.cities import EXACT_EUCLIDEAN, Cities
from tunery.targets.common.tsp.graph import build_graph


@pytest.mark.parametrize("alpha", [0, 0.3, 2.5, 13, 16])
def test_power_table_matches_exact_powers(alpha):
    graph = build_graph(Cities(np.random.default_rng(0).random((5, 2)), EXACT_EUCLIDEAN))
    trails = create_trails(graph, 4, alpha, 1, 0.01, 5000)
    levels = np.geomspace(0.01, 5000, 3000)
    assert compute_weights(trails, levels) == pytest.approx(levels**alpha, rel=5e-7, abs=0)


@njit
def compute_weights(trails, levels):
    return np.array([compute_weight(trails, level, 1.0) for level in levels])
