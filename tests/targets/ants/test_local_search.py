"""Local search against brute force over all moves."""

import itertools

import numpy as np
import pytest

from tunery.targets.ants.aco_solver import run_local_search
from tunery.targets.ants.local_search import (
    CITY_SCANS,
    THREE_OPT,
    TWO_AND_A_HALF_OPT,
    TWO_OPT,
    create_local_search,
)
from tunery.targets.common.tsp.cities import EXACT_EUCLIDEAN, TSPLIB_METRICS, Cities
from tunery.targets.common.tsp.graph import build_graph

KINDS = [TWO_OPT, TWO_AND_A_HALF_OPT, THREE_OPT]


def make_graph(shape, city_count, rng):
    if shape == "matrix":  # without the triangle inequality
        matrix = np.triu(rng.integers(0, 100, (city_count, city_count)), 1).astype(float)
        return build_graph(Cities(matrix + matrix.T))
    if shape == "grid":  # full of ties and duplicates
        return build_graph(Cities(rng.integers(0, 4, (city_count, 2)) * 0.1, EXACT_EUCLIDEAN))
    return build_graph(Cities(rng.random((city_count, 2)) * 1000, TSPLIB_METRICS["EUC_2D"]))


def compute_lengths(graph, tours):
    return graph.distances[tours, np.roll(tours, 1, axis=-1)].sum(axis=-1)


def enumerate_neighbourhood(tour, kind):
    tour = list(tour)
    yield tour
    for i, j in itertools.combinations(range(len(tour) + 1), 2):
        yield tour[:i] + tour[i:j][::-1] + tour[j:]
    if kind == TWO_AND_A_HALF_OPT:
        for i, j in itertools.product(range(len(tour)), repeat=2):
            rest = tour[:i] + tour[i + 1 :]
            yield [*rest[:j], tour[i], *rest[j:]]
    if kind == THREE_OPT:
        for i, j, k in itertools.combinations(range(len(tour)), 3):
            for one, other in itertools.permutations([tour[i:j], tour[j:k]]):
                for first, second in itertools.product([one, one[::-1]], [other, other[::-1]]):
                    yield tour[:i] + first + second + tour[k:]


def improve_and_verify(graph, start, kind, neighbour_count=1000, uses_dont_look_bits=False):
    tour = start.astype(np.uint16)
    search = create_local_search(graph, kind, neighbour_count, uses_dont_look_bits)
    length = run_local_search(graph, search, kind, tour, np.ones(1, np.uint64))
    assert sorted(tour) == list(range(len(start)))
    assert (
        length == pytest.approx(compute_lengths(graph, tour))
        and length <= compute_lengths(graph, start) + 1e-9
    )
    return tour, search


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["plane", "matrix", "grid"])
def test_result_is_a_local_optimum_with_full_neighbour_lists(kind, shape):
    rng = np.random.default_rng(kind)
    for city_count in [*range(2, 15), *range(5, 15)] * 3 + [24]:
        graph = make_graph(shape, city_count, rng)
        tour, _ = improve_and_verify(graph, rng.permutation(city_count), kind)
        assert (
            compute_lengths(graph, np.array([*enumerate_neighbourhood(tour, kind)])).min()
            > compute_lengths(graph, tour) - 1e-9
        )


@pytest.mark.parametrize("kind", KINDS)
def test_tour_is_unchanged_if_and_only_if_it_is_a_local_optimum(kind):
    # The optima of the next weaker search have only the moves that this one adds.
    rng, changed = np.random.default_rng(0), []
    for _ in range(150):
        graph = make_graph("matrix", 10, rng)
        start, _ = improve_and_verify(
            graph, rng.permutation(10), max(kind - 1, TWO_OPT), 2 if kind == TWO_OPT else 9
        )
        best = compute_lengths(graph, np.array([*enumerate_neighbourhood(start, kind)])).min()
        changed.append((improve_and_verify(graph, start, kind)[0] != start).any())
        assert changed[-1] == (best < compute_lengths(graph, start))
    assert 10 < sum(changed) < 140


def test_no_exchange_with_a_nearer_listed_neighbour_improves_the_result():
    rng = np.random.default_rng(0)
    graph = make_graph("plane", 200, rng)
    tour, _ = improve_and_verify(graph, rng.permutation(200), TWO_OPT, neighbour_count=5)
    distances = graph.distances
    for direction in 1, -1:
        adjacent = dict(zip(tour, np.roll(tour, direction), strict=True))
        for a, b in adjacent.items():
            for c in graph.neighbours[a, :5]:
                if distances[a, c] < distances[a, b]:
                    assert (
                        distances[a, c] + distances[b, adjacent[c]]
                        >= distances[a, b] + distances[c, adjacent[c]]
                    )


@pytest.mark.parametrize("kind", KINDS)
def test_dont_look_bits_save_scans_at_a_small_cost_in_length(kind):
    rng = np.random.default_rng(0)
    graph = make_graph("plane", 300, rng)
    starts = [
        improve_and_verify(graph, rng.permutation(300), TWO_OPT, neighbour_count=8)[0] for _ in range(20)
    ]
    length, scan_counts = np.zeros((2, 2))
    for start, uses_dont_look_bits in itertools.product(starts, [0, 1]):
        tour, search = improve_and_verify(graph, start, kind, 40, bool(uses_dont_look_bits))
        length[uses_dont_look_bits] += compute_lengths(graph, tour)
        scan_counts[uses_dont_look_bits] += search.operation_counts[CITY_SCANS]
    assert scan_counts[1] < 0.8 * scan_counts[0] and length[1] < 1.02 * length[0]
