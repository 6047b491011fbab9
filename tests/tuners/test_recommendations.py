"""Recommendations under good initial configs, sentinel costs, random failures and capping."""

import math
import random
import statistics

import numpy as np
import pytest
from support import make_scripted_tuner, tune_in_process

import tunery
from tunery.tuners.auto.final_race import select_winner

ASYNCHRONOUS_RACE = "iterated-race:asynchronous=true"


def create_cube(dimension, default=0.1):
    return [tunery.Real(f"p{index}", 0, 1, default=default) for index in range(dimension)]


def compute_regret(config):
    return sum(abs(value - 0.6) ** 1.5 for value in config.values())


def compute_noisy_cost(config, instance, seed):
    noise = random.Random(f"{seed}{config.key}").lognormvariate(0, 0.5)
    return (2 + instance) * (2 + compute_regret(config)) * noise


def tune_with_seeds(target, space, seed_count, **settings):
    return [
        tune_in_process(target, space, seed=seed, out=f"out{seed}", **settings).best
        for seed in range(seed_count)
    ]


class NoisySolver(tunery.Target):
    """The mean time is lowest at level 3, and a single run says little."""

    external = True
    timed = True

    def run(self, job):
        level = job.config["level"]
        seconds = (1 + 0.3 * abs(level - 3)) * random.Random(f"{level}:{job.seed}").lognormvariate(0, 0.6)
        if seconds > job.cutoff:
            return tunery.Measurement(status=tunery.Status.TIMEOUT)
        return tunery.Measurement(seconds, seconds=seconds)


@pytest.mark.parametrize("source", ["initial", "default"])
def test_auto_retains_an_optimal_baseline(source):
    space = create_cube(10, default=0.6 if source == "default" else 0.1)
    initial = [{parameter.name: 0.6 for parameter in space}] if source == "initial" else []
    configs = tune_with_seeds(
        compute_noisy_cost, space, 4, tuner="auto", runs=80, instances=range(8), initial=initial
    )
    assert [compute_regret(config) for config in configs] == [0] * 4


def test_auto_replaces_a_poor_initial_config():
    space = create_cube(3)
    initial = {parameter.name: 0.0 for parameter in space}
    configs = tune_with_seeds(
        compute_noisy_cost, space, 4, tuner="auto", runs=120, instances=range(3), initial=[initial]
    )
    assert statistics.median(map(compute_regret, configs)) < compute_regret(initial) / 2


@pytest.mark.parametrize(
    "tuner", ["auto", "random", "spo", "forest", "gga", "evoca", "paramils", ASYNCHRONOUS_RACE]
)
def test_an_incumbent_with_cached_results_survives_a_small_budget(tuner):
    space = create_cube(10)
    inner = tunery.load_scenario(compute_noisy_cost, space, tuner=tuner, runs=100, instances=range(8)).tuner

    def tune_after_evaluation(engine):
        engine.stage(1.0, engine.space, engine.initial).evaluate(engine.initial, engine.trials(24))
        inner.tune(engine)

    initial = [{parameter.name: 0.6 for parameter in space}]
    settings = {
        "tuner": make_scripted_tuner(tune_after_evaluation),
        "runs": 24 + 20,
        "instances": range(8),
        "initial": initial,
    }
    assert tune_with_seeds(compute_noisy_cost, space, 4, **settings) == initial * 4


@pytest.mark.parametrize(
    "tuner",
    ["auto", pytest.param("spo", marks=pytest.mark.slow), pytest.param("forest", marks=pytest.mark.slow)],
)
def test_a_sentinel_cost_does_not_hide_the_optimum(tuner):
    def compute_cost(config, instance, seed):
        if config["p0"] > 0.8 or config["p1"] < 0.3:
            return 1e9 if config["p0"] > 0.8 else 1e30
        return instance + compute_regret(config) + random.Random(f"{seed}{config.key}").gauss(0, 0.01)

    runs, max_regret = (120, 0.03) if tuner == "auto" else (300, 0.08)
    configs = tune_with_seeds(compute_cost, create_cube(3), 3, tuner=tuner, runs=runs, instances=range(1, 4))
    assert statistics.median(map(compute_regret, configs)) < max_regret


@pytest.mark.slow
def test_auto_ignores_failures_that_do_not_depend_on_the_config():
    def compute_cost(config, instance, seed):
        rng = random.Random(f"{seed}{config.key}")
        return math.nan if rng.random() < 0.15 else instance + compute_regret(config) + rng.gauss(0, 0.01)

    configs = tune_with_seeds(compute_cost, create_cube(3), 5, tuner="auto", runs=200, instances=range(3))
    assert statistics.median(map(compute_regret, configs)) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(("disaster_cost", "seed_count", "min_safe_count"), [(1e9, 4, 3), (math.nan, 6, 3)])
def test_auto_avoids_a_region_with_rare_disasters(disaster_cost, seed_count, min_safe_count):
    """Failures count only once their rate differs significantly by region, which some seeds do not reach."""

    def compute_cost(p0, seed):
        rng = random.Random(f"{seed}{p0}")
        if p0 >= 0.5:
            return 3 + rng.gauss(0, 0.1)
        return disaster_cost if rng.random() < 0.1 else 1 + rng.gauss(0, 0.1)

    configs = tune_with_seeds(compute_cost, create_cube(1, default=0.9), seed_count, tuner="auto", runs=400)
    assert sum(config["p0"] >= 0.5 for config in configs) >= min_safe_count


def test_a_failure_overrules_the_first_choice_only_if_it_is_not_random():
    costs = np.array([[1, 1, 1, math.inf], [2, 2, 2, 2]])
    assert (select_winner(costs, False), select_winner(costs, False, random_failure_rate=0.1)) == (1, 0)


@pytest.mark.parametrize("tuner", ["iterated-race", ASYNCHRONOUS_RACE, "race"])
def test_racing_with_capping_finds_the_best_config_of_a_small_space(tuner):
    space = [tunery.Integer("level", 0, 7)]
    configs = tune_with_seeds(NoisySolver(), space, 6, tuner=tuner, runs=600, cutoff=100, instances=range(5))
    assert sum(config["level"] == 3 for config in configs) >= 5
