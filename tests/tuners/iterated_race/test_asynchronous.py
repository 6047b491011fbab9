import math
from collections import defaultdict
from dataclasses import fields
from functools import cache
from pathlib import Path

import pytest
from support import PLANE, SimulatedKill, SimulatedSolver, read_stored_runs, tune_in_process, write_file

import tunery
from tunery.tuners.iterated_race import IteratedRace

TUNER = "iterated-race:asynchronous=true"
CUTOFF = 50.0
GRID = tunery.Space([tunery.Integer("x", -5, 5), tunery.Integer("y", -5, 5)])
#: For each option, a value other than its default.
SUPPORTED_OPTIONS = {
    "test": "friedman",
    "confidence": 0.5,
    "first_test": 3,
    "each_test": 4,
    "iterations": 5,
    "survivors": 2,
    "mu": 30,
    "shuffle": False,
    "soft_restart": False,
    "final_race": False,
    "capping": False,
    "capping_type": "worst",
    "bound_type": "instance",
    "capping_after_first_test": True,
    "bound_digits": 0,
    "min_time": 0.5,
}
#: The same, with the option's name in irace.
REFUSED_OPTIONS = {
    "runs_per_iteration": (100, "nbExperimentsPerIteration"),
    "configs": (10, "nbConfigurations"),
    "elitist": (0, "elitist"),
    "new_trials": (2, "elitistNewInstances"),
    "patience": (0, "elitistLimit"),
    "restart_threshold": (0.01, "softRestartThreshold"),
    "estimation": (0.1, "budgetEstimation"),
    "bound_as_timeout": (0, "boundAsTimeout"),
}


@cache
def record_runs(space=PLANE, **options):
    tuner = IteratedRace(asynchronous=True, **options)
    settings = {"instances": range(4), "cutoff": CUTOFF, "runs": 400, "executor": {"workers": 1}}
    return tune_in_process(SimulatedSolver(), space, tuner=tuner, **settings).made


def group_by_config(tasks):
    groups = defaultdict(list)
    for task in tasks:
        groups[task.config].append(task)
    return list(groups.values())


def tune_with_resume(worker_count, seed, output_directory):
    """Return the result of a tuning that was killed after 900 of 1,500 runs and resumed."""
    settings = {"tuner": TUNER, "runs": 1500, "seed": seed, "out": output_directory}
    with pytest.raises(SimulatedKill):
        tune_in_process(**settings, executor={"workers": worker_count, "die_after": 900})
    return tune_in_process(**settings, executor={"workers": worker_count})


@pytest.mark.parametrize("worker_count", [1, 64])
def test_resumed_tuning_spends_exactly_the_remaining_budget(worker_count):
    result = tune_with_resume(worker_count, 0, "out")
    assert result.runs == len(read_stored_runs("out")) == 1500
    assert len(result.made) == 600


@pytest.mark.slow
@pytest.mark.parametrize("worker_count", [1, 64], scope="class")
class TestResumedTuning:
    @pytest.fixture(scope="class")
    @staticmethod
    def results(worker_count, tmp_path_factory):
        return [tune_with_resume(worker_count, seed, tmp_path_factory.mktemp("resumed")) for seed in range(3)]

    def test_optimum_is_found(self, results):
        assert max(math.dist((result.best["x"], result.best["y"]), (1, -2)) for result in results) < 0.5

    def test_recommended_config_usually_has_at_least_15_runs(self, results, worker_count):
        # Measured on seeds 0 to 9: 10 of 10 with one worker, 7 of 10 with 64 workers.
        min_seed_count = 3 if worker_count == 1 else 2
        assert sum(result.summary["evidence"]["runs"] >= 15 for result in results) >= min_seed_count


def test_every_option_is_either_supported_or_refused():
    names = [*SUPPORTED_OPTIONS, *REFUSED_OPTIONS, "asynchronous"]
    assert sorted(names) == sorted(field.name for field in fields(IteratedRace))


@pytest.mark.parametrize("name", SUPPORTED_OPTIONS)
def test_supported_option_changes_the_runs(name):
    space = GRID if name == "soft_restart" else PLANE  # only a discrete space produces duplicates
    assert record_runs(space, **{name: SUPPORTED_OPTIONS[name]}) != record_runs(space)


@pytest.mark.parametrize("name", REFUSED_OPTIONS)
def test_unsupported_option_is_refused_by_name_before_any_run(name):
    with pytest.raises(tunery.InputError, match=f"'asynchronous' cannot be combined with '{name}'"):
        tune_in_process(tuner=f"random+{TUNER},{name}={REFUSED_OPTIONS[name][0]}", runs=100, out="out")
    assert not Path("out").exists()


def load_irace_scenario(assignments):
    write_file("parameters.txt", 'x "--x " r (0, 1)\n')
    write_file("target-runner", "#!/bin/sh\necho 1\n", executable=True)
    write_file("scenario.txt", f"instances = c(1, 2)\nmaxExperiments = 500\n{assignments}\n")
    return tunery.load_scenario("scenario.txt", tuner=TUNER)


@pytest.mark.parametrize("name", REFUSED_OPTIONS)
def test_unsupported_option_in_an_irace_scenario_is_refused_by_both_names(name):
    value, irace_name = REFUSED_OPTIONS[name]
    with pytest.raises(
        tunery.InputError, match=rf"cannot be combined with '{name}' \(irace's {irace_name}\)"
    ):
        load_irace_scenario(f"{irace_name} = {value}")


def test_irace_scenario_with_capping_and_default_values_is_accepted():
    tuner = load_irace_scenario("capping = 1\nboundMax = 10\nelitistLimit = 2\nnbConfigurations = 0").tuner
    assert tuner == IteratedRace(asynchronous=True, capping=True, bound_digits=0)


def test_refusal_names_all_unsupported_options():
    with pytest.raises(tunery.InputError, match=r"'configs'.*'patience'"):
        IteratedRace(asynchronous=True, configs=10, patience=1)


def test_bound_digits_rounds_the_bounds():
    bounds = {task.bound for task in record_runs(PLANE, bound_digits=0)}
    assert len(bounds) > 2 and all(bound.is_integer() for bound in bounds)


def test_capping_after_first_test_leaves_the_first_trials_unbounded():
    groups = group_by_config(record_runs(PLANE, capping_after_first_test=True))
    assert {task.bound for tasks in groups for task in tasks[:5]} == {CUTOFF}
    assert min(task.bound for tasks in groups for task in tasks) < CUTOFF


def test_without_shuffle_all_configs_run_the_trials_in_one_order():
    groups = group_by_config(record_runs(PLANE, shuffle=False, capping=False))
    orders = [[task.seed for task in tasks] for tasks in groups]
    longest = max(orders, key=len)
    assert all(order == longest[: len(order)] for order in orders)


@pytest.mark.parametrize("final_race", [True, False])
def test_final_race_starts_no_challenger_in_the_last_runs(final_race):
    groups = group_by_config(record_runs(PLANE, **({} if final_race else {"final_race": False})))
    assert (max(tasks[0].id for tasks in groups) < 388) is final_race
