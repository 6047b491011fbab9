"""Ant Colony System against a reference implementation with full matrices and log weights."""

import numpy as np
import pytest
from scipy import special

from tunery.targets.ants import colony_system
from tunery.targets.ants.colony_system import Settings, solve
from tunery.targets.ants.construction import create_ants
from tunery.targets.ants.trails import (
    reserve_edges,
)
from tunery.targets.common.tsp.cities import EXACT_EUCLIDEAN, TSPLIB_METRICS, Cities
from tunery.targets.common.tsp.graph import build_graph


def make_random_graph(city_count, seed=0):
    return build_graph(Cities(np.random.default_rng(seed).random((city_count, 2)), EXACT_EUCLIDEAN))


def generate_splitmix_uniforms(seed):
    state = int(create_ants(1, 1, seed).rng_state[0])
    while True:
        mixed = state = (state + 0x9E3779B97F4A7C15) % 2**64
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        yield ((mixed ^ mixed >> 31) >> 11) / 2**53


def run_reference_acs(graph, settings, seed, max_tours):
    """Return the best length. It draws the kernel's random numbers as long as no roulette sample is rejected."""
    distances, city_count, random = graph.distances, len(graph.distances), generate_splitmix_uniforms(seed)
    neighbours = [[j for j in np.argsort(row) if j != i] for i, row in enumerate(distances)]

    def compute_length(tour):
        return distances[tour, np.roll(tour, 1)].sum()

    def update_pheromone(a, b, rate, target_level):
        tau[a, b] = tau[b, a] = (1 - rate) * tau[a, b] + rate * target_level

    best = [0]
    while len(best) < city_count:
        best.append(next(j for j in neighbours[best[-1]] if j not in best))
    initial = settings.tau0 / (city_count * compute_length(best))
    tau = np.full((city_count, city_count), initial)
    for built_count in range(0, max_tours, settings.ant_count):
        ants = [
            [int(next(random) * 2**32) * city_count >> 32]
            for _ in range(min(settings.ant_count, max_tours - built_count))
        ]
        for _ in range(city_count - 1):
            for tour in ants:
                city, uniform = tour[-1], next(random)
                candidates = [j for j in neighbours[city][: settings.candidate_count] if j not in tour]
                unvisited = candidates or [j for j in neighbours[city] if j not in tour]
                logs = settings.alpha * np.log(tau[city, unvisited]) - settings.beta * np.log(
                    distances[city, unvisited] + graph.offset
                )
                if uniform < settings.q0 or not candidates:
                    tour.append(unvisited[logs.argmax()])
                else:
                    cumulative = special.softmax(logs).cumsum()
                    tour.append(
                        unvisited[np.searchsorted(cumulative, (uniform - settings.q0) / (1 - settings.q0))]
                    )
                update_pheromone(city, tour[-1], settings.xi, initial)
        for tour in ants:
            update_pheromone(tour[-1], tour[0], settings.xi, initial)
        best = min([best, *ants], key=lambda tour: round(compute_length(tour), 9))
        for a, b in zip(best, np.roll(best, 1), strict=True):
            update_pheromone(a, b, settings.rho, 1 / compute_length(best))
    return compute_length(best)


@pytest.mark.parametrize(
    "settings",
    [
        Settings(ant_count=7, candidate_count=3, alpha=1, beta=2, xi=0.1, rho=0.1, q0=0.9, tau0=1),
        Settings(ant_count=4, candidate_count=8, alpha=2.5, beta=6.5, xi=0.5, rho=0.5, q0=0.3, tau0=1.5),
        Settings(ant_count=5, candidate_count=25, alpha=1, beta=1, xi=0.3, rho=0.7, q0=1, tau0=1),
        Settings(ant_count=5, candidate_count=6, alpha=13, beta=13, xi=0.9, rho=0.01, q0=0.01, tau0=1),
        Settings(ant_count=5, candidate_count=25, alpha=900, beta=2000, xi=0.7, rho=0.2, q0=0.1, tau0=1),
        Settings(ant_count=5, candidate_count=2, alpha=2, beta=3, xi=0.1, rho=0.6, q0=0.8, tau0=500),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_final_length_equals_the_reference_implementation(settings, seed):
    graph = make_random_graph(40, seed)
    result = solve(graph, settings, seed, max_tours=83)
    assert result.length == pytest.approx(run_reference_acs(graph, settings, seed, max_tours=83), rel=1e-12)


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0), (1, 2), (13, 13), (16, 15), (1e6, 0), (0, 1e6)])
@pytest.mark.parametrize("scale", [0, 1, 1e14])
def test_duplicate_cities_and_extreme_exponents_give_valid_tours(alpha, beta, scale):
    points = np.random.default_rng(0).integers(0, 5, (60, 2)) * float(scale)
    graph = build_graph(Cities(points, TSPLIB_METRICS["EUC_2D"]))
    result = solve(graph, Settings(5, 12, alpha, beta, 0.3, 0.3, 0.5, 1), seed=0, max_tours=200)
    assert sorted(result.tour) == list(range(60))
    assert result.length == pytest.approx(graph.distances[result.tour, np.roll(result.tour, 1)].sum())


def test_edge_records_grow_when_the_best_tour_changes_often(monkeypatch):
    # Only the last edge of the nearest-neighbour tour is long, so random tours improve on it repeatedly.
    matrix = np.triu(np.random.default_rng(0).integers(1000, 2000, (30, 30)), 1).astype(float)
    matrix[np.arange(29), np.arange(1, 30)], matrix[0, 29] = 1, 1e6
    graph = build_graph(Cities(matrix + matrix.T))
    settings = Settings(1, 8, 0, 0, 0.1, 0.1, 0, 1)
    sizes = set()

    def record_capacity(trails, edges):
        sizes.add(len(trails.edges))
        return reserve_edges(trails, edges)

    monkeypatch.setattr(colony_system, "reserve_edges", record_capacity)
    monkeypatch.setattr(colony_system, "_STEPS_PER_CALL", 3000)
    result = solve(graph, settings, seed=0, max_tours=400)
    assert result.tour_count == 400 and len(sizes) > 1
    assert result.length == run_reference_acs(graph, settings, seed=0, max_tours=400)
