"""Properties that `spo`, `forest` and `gga` share."""

import pytest
from support import SimulatedSolver, bowl, tune_in_process

from tunery import Categorical, Integer, Space

ONE_WORKER = {"workers": 1}
each_tuner = pytest.mark.parametrize("tuner", ["spo", "forest", "gga"])


def compute_regret(config):
    return (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2


def compute_exact_cost(x, y, seed):
    return compute_regret({"x": x, "y": y})


def record_runs(tuner, target=compute_exact_cost, **settings):
    return tune_in_process(target, tuner=tuner, executor=ONE_WORKER, **settings).made


@each_tuner
@pytest.mark.parametrize("tuning_seed", range(2))
def test_tuner_minimizes_a_noisy_quadratic(tuner, tuning_seed):
    result = tune_in_process(bowl, tuner=tuner, runs=600 if tuner == "gga" else 300, seed=tuning_seed)
    assert compute_regret(result.best) < 0.7


@each_tuner
@pytest.mark.parametrize("tuning_seed", range(2))
def test_time_budget_gives_a_config_with_low_regret(tuner, tuning_seed):
    result = tune_in_process(
        SimulatedSolver(), tuner=tuner, target_seconds=300, seed=tuning_seed, cutoff=30, instances=range(4)
    )
    assert result.summary["target_seconds"] >= 300 and compute_regret(result.best) < 1.5


@each_tuner
def test_time_budget_that_ends_in_the_first_batch_gives_an_evaluated_config(tuner):
    result = tune_in_process(SimulatedSolver(), tuner=tuner, target_seconds=25, cutoff=30, instances=range(4))
    assert result.best in {task.config for task in result.made}


@each_tuner
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("tuning_seed", range(2))
def test_tuner_solves_a_space_with_99_percent_forbidden_configs(tuner, deterministic, tuning_seed):
    space = Space([Integer("a", 0, 19, default=0), Integer("b", 0, 19, default=0)], "a != b | a > 3")
    result = tune_in_process(
        lambda a, b, seed: abs(a - 2),
        space,
        tuner=tuner,
        runs=80,
        seed=tuning_seed,
        deterministic=deterministic,
    )
    assert all(task.config["a"] == task.config["b"] <= 3 for task in result.made)
    assert dict(result.best) == {"a": 2, "b": 2}


@each_tuner
def test_single_config_space_uses_the_whole_budget(tuner):
    assert (
        tune_in_process(lambda k, seed: seed % 3, [Categorical("k", ["a"])], tuner=tuner, runs=20).runs == 20
    )


@each_tuner
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_run_sequence_is_invariant_to_cost_scaling(tuner, unit):
    unscaled = record_runs(tuner, runs=70, out="unscaled")
    scaled = record_runs(
        tuner, lambda x, y, seed: unit * compute_exact_cost(x, y, seed), runs=70, out="scaled"
    )
    assert [task.config for task in scaled] == [task.config for task in unscaled]
