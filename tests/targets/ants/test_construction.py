import numpy as np
import pytest
from numba import njit
from scipy import stats

from tunery.targets.ants.construction import build_tours, create_ants
from tunery.targets.ants.trails import blend_level, create_trails, get_or_create_edge, update_tail_bounds
from tunery.targets.common.tsp.cities import EXACT_EUCLIDEAN, Cities
from tunery.targets.common.tsp.graph import build_graph


@njit
def count_second_steps(graph, trails, ants, reinforced, level, repeat_count):
    """Count the next city of the ants whose first step goes from city 0 to its nearest neighbour."""
    for other in reinforced:
        blend_level(trails, get_or_create_edge(graph, trails, graph.neighbours[0, 0], other), 1.0, level)
    update_tail_bounds(trails)
    counts = np.zeros(len(graph.distances))
    for _ in range(repeat_count):
        build_tours(graph, trails, ants, len(ants.tours), 0.0, 0.0)
        for tour in ants.tours:
            if tour[1] == graph.neighbours[0, 0] and tour[0] == 0:
                counts[tour[2]] += 1
    return counts


@pytest.mark.parametrize(("alpha", "level"), [(1, 9.0), (2.5, 2.5), (40, 1.05)])
def test_roulette_probabilities_are_exact_over_head_and_tail(alpha, level):
    graph = build_graph(Cities(np.random.default_rng(0).random((18, 2)), EXACT_EUCLIDEAN))
    city = graph.neighbours[0, 0]
    candidates = [other for other in graph.neighbours[city, :15] if other != 0]
    reinforced = np.array([candidates[2], candidates[11]])
    trails = create_trails(graph, 15, alpha, 1, 1, level)
    counts = count_second_steps(graph, trails, create_ants(100, 18, seed=1), reinforced, level, 5000)
    weights = np.where(np.isin(candidates, reinforced), level, 1) ** alpha / (
        graph.distances[city, candidates] + graph.offset
    )
    assert counts[candidates].sum() == counts.sum() > 2000
    assert stats.chisquare(counts[candidates], counts.sum() * weights / weights.sum()).pvalue > 0.001
