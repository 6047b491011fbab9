import math

import numpy as np
import pytest

import tunery
from tunery.targets.common.tsp.sources import read_cities
from tunery.targets.swarm import PsoTsp

RECIPES = ["colonies:50:1", "uniform:7:2", "uniform:2:1", "uniform:1:1"]


def run_target(target, recipe, seed=1, **config):
    return target.run(tunery.Job(tunery.Config(config), target.load(tunery.Instance(recipe, recipe)), seed))


@pytest.mark.parametrize("recipe", RECIPES)
def test_reported_length_is_that_of_a_valid_tour(recipe):
    measurement = run_target(PsoTsp(tour=True), recipe, iterations=100, population=50)
    tour = measurement.details["tour"]
    distances = read_cities(tunery.Instance(recipe, recipe)).compute_distances()
    assert sorted(tour) == list(range(len(distances)))
    assert measurement.metrics["length"] == distances[tour, np.roll(tour, 1)].sum()


@pytest.mark.parametrize("recipe", RECIPES)
def test_tour_count_is_iterations_times_population(recipe):
    assert run_target(PsoTsp(), recipe, iterations=100, population=50).metrics["tours"] == 5000


@pytest.mark.parametrize("recipe", RECIPES)
def test_seed_determines_the_result(recipe):
    first, second = (run_target(PsoTsp(tour=True), recipe, iterations=100, population=50) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_cities_on_a_circle_are_ordered_by_angle(seed):
    cities = read_cities(tunery.Instance("circle:50:1", "circle:50:1"))
    order = np.argsort([math.atan2(y - 5e5, x - 5e5) for x, y in cities.values])
    measurement = run_target(
        PsoTsp(), "circle:50:1", seed, iterations=500, population=150, alpha=0.9, beta=0.9
    )
    assert measurement.metrics["length"] == cities.compute_distances()[order, np.roll(order, 1)].sum()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_attraction_beats_a_random_walk(seed):
    assert run_target(PsoTsp(), "uniform:50:1", seed, alpha=0.9, beta=0.9).cost < 20
    assert run_target(PsoTsp(), "uniform:50:1", seed, alpha=0, beta=0).cost > 150
