"""Properties that `paramils` and `evoca` share."""

import random
from functools import cache

import pytest
from search_space_support import SPACES, build_space
from support import PLANE, SimulatedKill, SimulatedSolver, bowl, read_stored_runs, tune_in_process

import tunery
from tunery import Integer, Real

each_tuner = pytest.mark.parametrize("tuner", ["paramils", "paramils:variant=basic", "evoca"])


def compute_random_cost(config, seed):
    return random.Random(str(sorted(config.items()))).random() + seed % 10 / 100


@each_tuner
@pytest.mark.parametrize("kind", SPACES)
def test_tuner_spends_the_whole_budget_on_valid_configs(tuner, kind):
    space = build_space(kind)
    result = tune_in_process(compute_random_cost, space, tuner=tuner, runs=120)
    configs = list(dict.fromkeys(task.config for task in result.made))
    assert space.adapt(configs) == configs
    assert (result.runs, result.summary["chosen_by"]) == (120, "the tuner")


@each_tuner
@pytest.mark.parametrize("runs", [1, 2, 4, 11])
def test_tiny_budget_starts_with_the_initial_config(tuner, runs):
    start = {"x": 1.01, "y": -2.01}
    result = tune_in_process(tuner=tuner, runs=runs, initial=[start], instances=[0])
    assert (result.runs, result.summary["chosen_by"], result.best) == (runs, "the tuner", start)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tuner", "min_optimal_count"), [("paramils", 8), ("paramils:variant=basic", 6), ("evoca", 7)]
)
def test_remaining_budget_of_a_tiny_space_goes_to_more_trials(tuner, min_optimal_count):
    def compute_noisy_cost(n, seed):
        return 0.3 * abs(n - 2) + random.Random(f"{n} {seed}").gauss(0, 1)

    space = [Integer("n", 0, 3)]
    results = [
        tune_in_process(compute_noisy_cost, space, tuner=tuner, runs=1500, seed=seed) for seed in range(8)
    ]
    assert {result.runs for result in results} == {1500}
    assert sum(result.best == {"n": 2} for result in results) >= min_optimal_count


@each_tuner
@pytest.mark.parametrize("tuning_seed", range(2))
def test_tuner_solves_a_small_deterministic_target_and_terminates(tuner, tuning_seed):
    def compute_exact_cost(a, b, instance):
        return abs(a - 3) + abs(b - instance)

    space = [Integer("a", 0, 4), Integer("b", 0, 4)]
    result = tune_in_process(
        compute_exact_cost,
        space,
        tuner=tuner,
        runs=1000,
        seed=tuning_seed,
        instances=range(5),
        deterministic=True,
    )
    assert result.best == {"a": 3, "b": 2}
    assert result.runs <= 125


@each_tuner
@pytest.mark.parametrize("status", [tunery.Status.FAILED, tunery.Status.REJECTED])
@pytest.mark.parametrize("tuning_seed", range(2))
def test_region_with_low_costs_and_failures_is_not_recommended(tuner, status, tuning_seed):
    def compute_cost(x, y, instance):
        return tunery.Measurement(status=status) if x > 0 and instance else abs(y) - x

    assert (
        tune_in_process(compute_cost, tuner=tuner, runs=250, seed=tuning_seed, instances=range(2)).best["x"]
        <= 0
    )


@cache
def tune_with_time_budget(tuner, seed):
    settings = {"instances": range(3), "cutoff": 5, "target_seconds": 600, "seed": seed}
    return tune_in_process(SimulatedSolver(), PLANE, tuner=tuner, **settings)


@each_tuner
def test_time_budget_is_spent_and_exceeded_by_at_most_one_run(tuner):
    assert 600 <= tune_with_time_budget(tuner, 0).summary["target_seconds"] <= 605


@each_tuner
def test_time_budget_gives_a_fast_config(tuner):
    assert all(bowl(**tune_with_time_budget(tuner, seed).best, instance=0, seed=0) < 5 for seed in range(2))


@each_tuner
def test_tuning_resumed_with_other_workers_equals_an_uninterrupted_one(tuner, tmp_path):
    uninterrupted = tune_in_process(
        tuner=tuner, runs=300, out=tmp_path / "uninterrupted", executor={"workers": 1}
    )
    with pytest.raises(SimulatedKill):
        tune_in_process(tuner=tuner, runs=300, out=tmp_path / "resumed", executor={"die_after": 130})
    resumed = tune_in_process(tuner=tuner, runs=300, out=tmp_path / "resumed", executor={"workers": 7})
    assert read_stored_runs(tmp_path / "resumed") == read_stored_runs(tmp_path / "uninterrupted")
    assert resumed.best == uninterrupted.best
    assert len(resumed.trajectory) == len(uninterrupted.trajectory) > 1


def compute_distance(config):
    return sum((value - 0.1 - 0.11 * index) ** 2 for index, value in enumerate(config.values()))


def compute_planted_cost(config, seed):
    return compute_distance(config) + 0.07 * (hash((seed, *config.values())) % 1000 / 1000 - 0.5)


@cache
def tune_planted_problem(tuner, seed):
    space = [Real(f"x{index}", 0, 1) for index in range(8)]
    return compute_distance(
        tune_in_process(compute_planted_cost, space, tuner=tuner, runs=600, seed=seed).best
    )


@pytest.mark.slow
@each_tuner
def test_tuner_beats_random_search_on_a_planted_optimum(tuner):
    win_count = sum(
        tune_planted_problem(tuner, seed) < tune_planted_problem("random", seed) for seed in range(15)
    )
    assert win_count >= 12  # a sign test: p < 0.02
