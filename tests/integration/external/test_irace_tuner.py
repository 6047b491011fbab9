"""The wrapper of irace, with the real package."""

import math
import subprocess
from collections import Counter
from dataclasses import replace

import pytest
from support import PLANE, SimulatedSolver, bowl, tune_in_process, write_file

import tunery
from tunery.core.engine.clock import Stopwatch
from tunery.plugins.conformance.trace import trace_tuning
from tunery.tuners.external import irace_tuner
from tunery.tuners.external.irace_tuner import Irace

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("rscript")]


def compute_distance(result):
    return math.dist((result.best["x"], result.best["y"]), (1, -2))


@pytest.mark.parametrize(
    ("parameter_count", "options"), [(2, {}), (20, {}), (20, {"first_test": 8, "new_trials": 2})]
)
def test_minimum_budget_is_the_one_that_irace_states(monkeypatch, parameter_count, options):
    space = tunery.Space([tunery.Real(f"x{index}", 0, 1) for index in range(parameter_count)])
    tuner = Irace(**options)
    min_runs = tuner.minimum_runs(space)
    monkeypatch.setattr(Irace, "minimum_runs", lambda self, space: 1)
    with pytest.raises(tunery.TunerError, match=f"'{min_runs}'"):
        tune_in_process(lambda **values: 0, space, tuner=tuner, runs=min_runs - 1)


def test_result_equals_that_of_standalone_irace(rscript, monkeypatch):
    monkeypatch.setattr(irace_tuner, "draw_seed", lambda engine: 7)
    result = tune_in_process(lambda x, y: (x - 1) ** 2 + (y + 2) ** 2, tuner="irace", runs=300)
    write_file("parameters.txt", 'x "" r (-5, 5)\ny "" r (-5, 5)\n[global]\ndigits = 15\n')
    script = """
    runner <- function(experiment, scenario) list(cost = with(experiment$configuration, (x - 1)^2 + (y + 2)^2))
    best <- irace::irace(list(targetRunner = runner, instances = 1, maxExperiments = 300, seed = 7, quiet = TRUE))
    runs <- nrow(irace::read_logfile("irace.Rdata")$state$experiment_log)
    cat("\\n", sprintf("%.17g", c(best$x[1], best$y[1])), runs)
    """
    process = subprocess.run(
        [rscript, write_file("standalone.R", script)], capture_output=True, text=True, check=True
    )
    assert [result.best["x"], result.best["y"], result.runs] == list(map(float, process.stdout.split()[-3:]))


def test_capping_works_with_a_fractional_cutoff():
    result = tune_in_process(SimulatedSolver(), instances=range(4), cutoff=2.5, tuner="irace", runs=400)
    history = result.history
    capped = history[history.status == "capped"]
    assert len(capped) > 10 and capped.bound.between(0.01, 2.5, inclusive="left").all()
    assert (history[history.status == "timeout"].bound == 2.5).all()
    assert compute_distance(result) < 1


@pytest.mark.parametrize("capping", [True, False])
def test_irace_plans_for_a_budget_in_target_seconds(capping):
    settings = {"instances": range(4), "cutoff": 5.0, "target_seconds": 900}
    result = tune_in_process(SimulatedSolver(), tuner=f"irace:capping={capping}", **settings)
    assert 750 < result.summary["target_seconds"] < 910
    assert compute_distance(result) < 1 and not result.findings


def test_irace_races_whole_blocks():
    scenario = tunery.load_scenario(bowl, PLANE, instances=range(4), runs=600).scenario
    trace = trace_tuning(Irace(), replace(scenario, block=2), "Blocks", "", patience=60)
    run_counts = Counter(step.config for step in trace.steps.values()).values()
    assert min(run_counts) >= 2 and max(run_counts) >= 10 and not any(count % 2 for count in run_counts)


def test_startup_time_does_not_count_as_run_time_under_a_wall_clock_budget(monkeypatch):
    run_count = 0

    def count_run(x, y, instance, seed):
        nonlocal run_count
        run_count += 1
        return bowl(x, y, instance, seed)

    # The startup takes three of the ten seconds, and then the clock advances only with the runs.
    monkeypatch.setattr(Stopwatch, "read", lambda stopwatch: 3 * (run_count > 0) + run_count / 100)
    result = tune_in_process(count_run, instances=range(4), tuner="irace", seconds=10)
    assert result.runs > 600 and not result.findings and compute_distance(result) < 1


def test_rejected_config_is_not_run_again():
    def compute_cost(x, y):
        return tunery.Measurement(status=tunery.Status.REJECTED) if x > 0 else y * y - x

    result = tune_in_process(compute_cost, tuner="irace", runs=300)
    assert set(Counter(task.config for task in result.made if task.config["x"] > 0).values()) == {1}
    assert -2 < result.best["x"] <= 0
