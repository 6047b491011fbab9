"""The rules of `spo`, checked on the runs that it requests."""

from collections import defaultdict

import pytest
from support import SimulatedSolver, tune_in_process

ONE_WORKER = {"workers": 1}


def compute_regret(config):
    return (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2


def compute_exact_cost(x, y, seed):
    return compute_regret({"x": x, "y": y})


def record_runs(tuner, target=compute_exact_cost, **settings):
    return tune_in_process(target, tuner=tuner, executor=ONE_WORKER, **settings).made


def group_seeds_by_config(tasks):
    """Return the seeds of each config, in the order of the configs' first runs."""
    seeds = defaultdict(list)
    for task in tasks:
        seeds[task.config].append(task.seed)
    return seeds


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return group_seeds_by_config(record_runs("spo", runs=100, out=tmp_path_factory.mktemp("design"))[:40])


def test_spo_starts_with_a_latin_hypercube_of_ten_points_per_parameter(design):
    for name in "xy":
        assert sorted(int((config[name] + 5) * 2) for config in design) == list(range(20))


def test_spo_runs_its_initial_design_on_two_shared_trials(design):
    (seeds,) = set(map(tuple, design.values()))
    assert len(seeds) == 2


def test_spo_sizes_its_design_by_measured_times_and_not_by_the_cutoff():
    tasks = record_runs(
        "spo", SimulatedSolver(), initial=[{"x": 1, "y": -2}], target_seconds=200, cutoff=1000, instances=[0]
    )
    assert len({task.config for task in tasks[:21]}) == 21


def test_spo_adds_a_shared_trial_whenever_the_incumbent_is_retained():
    tasks = record_runs("spo:most_trials=5", runs=250)
    configs, seeds = list(group_seeds_by_config(tasks)), group_seeds_by_config(tasks)
    shared_seeds = list(dict.fromkeys(task.seed for task in tasks))
    incumbent, trial_count, retention_outcomes = min(configs[:20], key=compute_regret), 2, set()
    for start in range(20, len(configs) - 5, 3):  # the budget truncates the last iteration
        challengers = configs[start : start + 3]
        winner = min([incumbent, *challengers], key=compute_regret)
        assert all(seeds[config] == shared_seeds[:trial_count] for config in challengers if config != winner)
        assert seeds[incumbent][:trial_count] == shared_seeds[:trial_count]
        retention_outcomes.add(winner == incumbent)
        incumbent, trial_count = winner, min(trial_count + (winner == incumbent), 5)
    assert retention_outcomes == {True, False} and trial_count == len(shared_seeds) == 5
