import json
import os
import subprocess
import sys

import numpy as np
import pytest
from support import tune_in_process

import tunery
from tunery.core.errors import InputError
from tunery.core.target import Instance, Job, Status
from tunery.plugins.registry import Registry
from tunery.targets.landscapes import TEST_INSTANCES, TRAINING_INSTANCES, Landscape

SHAPE_NAMES = ["smooth", "multimodal", "categorical", "conditional", "heavy-tailed", "irrelevant"]
for_each_shape = pytest.mark.parametrize("name", SHAPE_NAMES)


def run_target(target, config, instance, seed, cutoff=None):
    return target.run(Job(config, target.load(Instance(str(instance), instance)), seed, cutoff))


def measure_costs(scenario, config, seed_count):
    """Return the costs, of shape (seeds, test instances), as the engine computes them, and their expectation."""
    target, cutoff = scenario.target, scenario.cutoff
    loaded = [target.load(instance) for instance in scenario.test.instances]
    runs = [
        [target.run(Job(config, instance, seed, cutoff)) for instance in loaded] for seed in range(seed_count)
    ]
    costs = [[scenario.objective.compute_cost(r.status, r.cost, cutoff, cutoff) for r in row] for row in runs]
    return np.array(costs), np.mean([r.metrics["expected"] for r in runs[0]])


@for_each_shape
def test_best_known_and_expected_metric_equal_the_mean_cost(name):
    scenario = tunery.load_scenario(name).scenario
    optimum = scenario.space.config(scenario.target.optimum)
    for config in (scenario.space.default, optimum):
        costs, expected = measure_costs(scenario, config, seed_count=400)
        means = costs.mean(axis=1)
        assert abs(means.mean() - expected) < 4 * means.std() / 20
        assert costs.std(axis=0).min() > 0
    assert scenario.best_known == pytest.approx(expected)


@for_each_shape
@pytest.mark.parametrize("instances", [TRAINING_INSTANCES[:4], TEST_INSTANCES])
def test_no_config_beats_the_optimum(name, instances):
    target, rng = Landscape(name), np.random.default_rng(0)
    space = target.space()
    optimum = space.config(target.optimum)
    nearby_configs = space.decode(
        space.encode([optimum], inactive=0.5) + rng.normal(0, 0.003, (30, len(space)))
    )
    candidates = [*space.sample(40, rng), *nearby_configs, *space.neighbours(optimum, 3)]
    best = target.expected(optimum, instances)
    assert min(target.expected(candidate, instances) for candidate in candidates) >= best * (1 - 1e-12)
    assert target.expected(space.default, instances) > 1.5 * best


@for_each_shape
def test_instances_differ_in_scale_and_config_ranking(name):
    target = Landscape(name)
    configs = target.space().sample(20, np.random.default_rng(0))
    costs = np.array([[target.expected(config, [i]) for config in configs] for i in range(8)])
    assert costs.mean(axis=1).max() > 1.3 * costs.mean(axis=1).min()
    assert len({tuple(np.argsort(row)) for row in costs}) > 4


@for_each_shape
def test_a_scenario_has_a_declared_default_and_held_out_instances(name):
    scenario = tunery.load_scenario(name).scenario
    assert scenario.default[1] == "declared"
    assert scenario.budget.runs == 1000
    assert scenario.test.instances and not set(scenario.instances) & set(scenario.test.instances)


def test_a_run_is_the_same_in_another_process():
    code = (
        "from tunery.core.target import *; from tunery.targets.landscapes import Landscape\n"
        f"targets = map(Landscape, {SHAPE_NAMES})\n"
        "print([t.run(Job(t.space().default, t.load(Instance('3', 3)), 7)).cost for t in targets])"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, env=environment)
    assert json.loads(process.stdout) == [
        run_target(t, t.space().default, 3, 7).cost for t in map(Landscape, SHAPE_NAMES)
    ]


def test_only_four_parameters_of_irrelevant_matter():
    target = Landscape("irrelevant")
    default = target.space().default
    changed = {
        name
        for other in target.space().neighbours(default, 2)
        for name in other
        if other[name] != default[name] and target.expected(other, [0]) != target.expected(default, [0])
    }
    assert changed == {"x7", "x16", "x23", "x34"}


@pytest.mark.parametrize(("name", "basin_count"), [("smooth", 1), ("multimodal", 4)])
def test_the_number_of_basins_along_a_parameter(name, basin_count):
    target = Landscape(name)
    line = np.array([target.expected({**target.optimum, "x1": x}, [0, 1]) for x in np.linspace(0, 1, 200)])
    assert ((line[1:-1] < line[:-2]) & (line[1:-1] < line[2:])).sum() == basin_count


def test_simulated_run_times_out_only_beyond_its_cutoff():
    target = Landscape("heavy-tailed")
    config = target.space().default
    seconds = run_target(target, config, 0, 1).seconds
    assert run_target(target, config, 0, 1, cutoff=seconds * 1.01).cost == seconds
    assert run_target(target, config, 0, 1, cutoff=seconds * 0.99).status is Status.TIMEOUT


def test_unknown_shape_is_rejected_with_a_suggestion():
    with pytest.raises(InputError, match="smooth"):
        tunery.load_scenario("smooth", options={"shape": "smoth"})


def test_non_integer_instance_is_rejected():
    with pytest.raises(InputError, match="must be an integer"):
        tunery.load_scenario("smooth", instances=["first"])


def test_value_outside_the_landscapes_space_is_rejected():
    with pytest.raises(tunery.TuneryError, match="outside the space"):
        tune_in_process("categorical", [tunery.Categorical("c1", ["y", "z"])], tuner="random")


@pytest.mark.parametrize("name", ["acs-tsp-mini", "pa-cga-mini"])
def test_tuning_a_mini_scenario_gains_on_held_out_instances(name):
    assert name in Registry().entries["scenario"]
    scenario = tunery.load_scenario(name).scenario
    best = tune_in_process(name, None, tuner="iterated-race", runs=400).best
    target = scenario.target
    loaded = [target.load(instance) for instance in scenario.test.instances]
    tuned, default = (
        np.mean([target.run(Job(config, problem, seed)).cost for problem in loaded for seed in range(3)])
        for config in (scenario.space.config(best), scenario.space.default)
    )
    assert tuned < 0.9 * default
