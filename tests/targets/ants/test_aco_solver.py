"""The five ant algorithms against a reference implementation with full matrices."""

import math

import numpy as np
import pytest

from tunery.targets.ants import aco_solver, colony_system
from tunery.targets.ants.aco_solver import Settings, solve
from tunery.targets.common.tsp.cities import EXACT_EUCLIDEAN, TSPLIB_METRICS, Cities
from tunery.targets.common.tsp.graph import build_graph

ALGORITHMS = ["as", "mmas", "eas", "ras", "acs"]
BASE_SETTINGS = Settings(
    "mmas", 0, alpha=1, beta=2, rho=0.2, ants=5, q0=0, rasrank=4, elitistants=7, nnls=8, dlb=1
)


def make_random_graph(city_count, seed=0):
    return build_graph(Cities(np.random.default_rng(seed).random((city_count, 2)), EXACT_EUCLIDEAN))


def compute_length(graph, tour):
    return graph.distances[tour, np.roll(tour, 1)].sum()


def record_iterations(monkeypatch, graph, settings, iteration_count):
    """Return the initial best tour and, for each iteration, its tours and the resulting pheromone and weights."""
    advance, records, city_count = aco_solver._advance_colony, [], len(graph.distances)

    def advance_one_iteration(graph, trails, rule, search, colony, tours, steps, steps_per_call):
        if not records:
            records.append((colony.best.tour.copy(), colony.best.length[0]))
        advance(graph, trails, rule, search, colony, len(records) * settings.ants, steps, math.inf)
        edges, levels = trails.edges[1 : trails.edge_count[0]], np.ones((city_count, city_count))
        levels[edges["a"], edges["b"]] = levels[edges["b"], edges["a"]] = edges["level"]
        base = rule.state["base"][0]
        weights = (trails.keys[:-1] & ~0xFFFF).view(np.float64).reshape(city_count, -1)
        tours = list(zip(colony.ants.tours.copy(), colony.lengths.copy(), strict=True))
        records.append((tours, levels * base / rule.initial_length, weights))
        return len(records) > iteration_count

    monkeypatch.setattr(aco_solver, "_advance_colony", advance_one_iteration)
    solve(graph, settings, seed=1)
    return records[0], records[1:]


class ReferenceColony:
    def __init__(self, graph, settings, initial_best):
        self.settings, self.best, self.city_count = settings, initial_best, len(graph.distances)
        self.neighbours = graph.neighbours[:, :20]
        self.tau = np.full((self.city_count, self.city_count), 1 / (settings.rho * initial_best[1]))
        self.restart_best, self.iteration, self.restart_iteration, self.improvement_iteration = (
            (None, math.inf),
            1,
            1,
            1,
        )

    def update(self, tours):
        settings, ranked = self.settings, sorted(tours, key=lambda tour: tour[1])
        self.best = min(self.best, ranked[0], key=lambda tour: tour[1])
        self.tau *= 1 - settings.rho
        if settings.algorithm == "mmas":
            return self.update_max_min(ranked[0])
        for rank, tour in enumerate(ranked, 1):
            self.deposit(tour, max(settings.rasrank - rank, 0) if settings.algorithm == "ras" else 1)
        return self.deposit(
            self.best, {"as": 0, "eas": settings.elitistants, "ras": settings.rasrank}[settings.algorithm]
        )

    def deposit(self, tour, weight):
        cities, length = tour
        self.tau[cities, np.roll(cities, 1)] += weight / length
        self.tau[np.roll(cities, 1), cities] += weight / length

    def update_max_min(self, elite):
        tau_max, step_probability = 1 / (self.settings.rho * self.best[1]), 0.05 ** (1 / self.city_count)
        min_ratio = (
            1 / (2 * self.city_count)
            if self.settings.localsearch
            else (1 - step_probability) / (10 * step_probability)
        )
        self.tau = np.maximum(self.tau, min_ratio * tau_max)
        if elite[1] < self.restart_best[1]:
            self.restart_best, self.improvement_iteration = elite, self.iteration
        age = self.iteration - 1 - self.restart_iteration if self.settings.localsearch else 0
        period = [25, 5, 3, 2, 1][np.searchsorted([31, 62, 125, 250], age, "right")]
        if self.iteration % period == 0:
            elite = (
                self.best
                if period == 1 and self.iteration - self.improvement_iteration > 50
                else self.restart_best
            )
        self.deposit(elite, 1)
        self.iteration += 1
        rows = np.take_along_axis(self.tau, self.neighbours, axis=1)
        is_branch = rows > (0.95 * rows.min(axis=1) + 0.05 * rows.max(axis=1))[:, None]
        if (
            self.iteration % 100 == 0
            and self.iteration - self.improvement_iteration > 250
            and is_branch.sum() <= 2 * self.city_count
        ):
            self.tau[:], self.restart_best, self.restart_iteration = tau_max, (None, math.inf), self.iteration


@pytest.mark.parametrize(
    ("changes", "iteration_count"),
    [
        ({"algorithm": "as", "alpha": 0.4, "beta": 0.5, "rho": 0.5}, 60),
        ({"algorithm": "as", "localsearch": 1, "rho": 1.0}, 10),
        ({"algorithm": "eas", "alpha": 4.5, "beta": 9, "rho": 0.03}, 60),
        ({"algorithm": "ras", "localsearch": 2}, 60),
        ({"algorithm": "ras", "rasrank": 50}, 30),
        ({"algorithm": "mmas", "alpha": 1.5}, 800),
        ({"algorithm": "mmas", "localsearch": 1, "ants": 2, "rho": 0.5}, 800),
    ],
)
def test_pheromone_and_weights_match_the_reference_in_every_iteration(monkeypatch, changes, iteration_count):
    graph, settings = make_random_graph(60), BASE_SETTINGS._replace(**changes)
    initial_best, history = record_iterations(monkeypatch, graph, settings, iteration_count)
    reference = ReferenceColony(graph, settings, initial_best)
    neighbours = reference.neighbours
    heuristic = (np.take_along_axis(graph.distances, neighbours, axis=1) + graph.offset) ** -settings.beta
    for tours, tau, weights in history:
        reference.update(tours)
        assert np.allclose(tau, reference.tau, rtol=1e-9, atol=1e-100)
        ratios = weights / (np.take_along_axis(tau, neighbours, axis=1) ** settings.alpha * heuristic)
        assert np.allclose(ratios, ratios[0, 0], rtol=2e-6, atol=0)
    assert (reference.restart_iteration > 1) == (settings.algorithm == "mmas")


def test_acs_without_local_search_equals_acs_tsp():
    graph = make_random_graph(70)
    result = solve(graph, BASE_SETTINGS._replace(algorithm="acs", q0=0.7, alpha=1.5), seed=3, max_tours=503)
    expected = colony_system.solve(
        graph, colony_system.Settings(5, 20, 1.5, 2, 0.1, 0.2, 0.7, 1), 3, max_tours=503
    )
    assert result.tour.tolist() == expected.tour.tolist()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("localsearch", range(4))
def test_duplicate_cities_and_extreme_settings_give_valid_tours(algorithm, localsearch):
    extremes = [(0, 1e-9, 1), (1e-9, 0, 0.99), (5, 10, 1), (16, 15, 0.9), (1e6, 0, 1e-6), (0, 1e6, 0.5)]
    for scale in 0, 1, 1e14:
        points = np.random.default_rng(0).integers(0, 6, (50, 2)) * float(scale)
        graph = build_graph(Cities(points, TSPLIB_METRICS["EUC_2D"]))
        for index, (alpha, beta, rho) in enumerate(extremes):
            settings = Settings(algorithm, localsearch, alpha, beta, rho, 2, 0.1, 10**6, 10**6, 5, index % 2)
            result = solve(graph, settings, seed=index, max_tours=300)
            assert sorted(result.tour) == list(range(50))
            assert result.length == pytest.approx(compute_length(graph, result.tour))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_steps_per_call_does_not_affect_the_result(monkeypatch, algorithm):
    graph = make_random_graph(80)
    settings = BASE_SETTINGS._replace(algorithm=algorithm, localsearch=1, nnls=2, beta=0.3)
    uninterrupted = solve(graph, settings, seed=0, max_work=900)
    monkeypatch.setattr(aco_solver, "_STEPS_PER_CALL", 1)
    interrupted = solve(graph, settings, seed=0, max_work=900)
    assert (uninterrupted.tour_count, uninterrupted.tour.tolist()) == (
        interrupted.tour_count,
        interrupted.tour.tolist(),
    )


def test_evaporated_edge_records_are_deleted(monkeypatch):
    advance, records = aco_solver._advance_colony, []

    def record_edge_count(graph, trails, *rest):
        records.append(trails.edge_count[0])
        return advance(graph, trails, *rest)

    monkeypatch.setattr(aco_solver, "_advance_colony", record_edge_count)
    monkeypatch.setattr(aco_solver, "_STEPS_PER_CALL", 100)
    solve(
        make_random_graph(200),
        BASE_SETTINGS._replace(algorithm="as", alpha=0, beta=0.1, rho=1, ants=2),
        0,
        max_tours=2000,
    )
    assert len(records) > 50 and max(records) <= 2 * 200 + 1
