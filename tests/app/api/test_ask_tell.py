import gc
import json
import math
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import scipy.linalg  # noqa: F401 (loads SciPy's own BLAS before a test limits the threads)
from app_support import enter_empty_directory, run_cli_in_process
from support import (
    PLANE,
    SimulatedSolver,
    bowl,
    make_scripted_tuner,
    read_stored_runs,
    tune_in_process,
    wait_until,
    write_file,
)
from threadpoolctl import threadpool_info, threadpool_limits

import tunery
from tunery import AskTell, Measurement, Status, TuneryError

SETTINGS = {"instances": range(4), "runs": 120, "seed": 3}


@pytest.fixture(autouse=True)
def check_for_leaked_threads():
    before = set(threading.enumerate())
    yield
    if set(threading.enumerate()) - before:
        gc.collect()
    assert not set(threading.enumerate()) - before


def compute_cost(run):
    return bowl(**run.config, instance=run.instance, seed=run.seed)


def drive_tuning(tuning, measure=compute_cost, max_runs=math.inf):
    """Tell results in random order while other runs stay pending, and return the finished runs."""
    rng, pending_runs, finished_runs = random.Random(0), [], []
    while not tuning.done and len(finished_runs) < max_runs:
        pending_runs += tuning.ask(rng.randint(1, 9))
        finished_runs.append(pending_runs.pop(rng.randrange(len(pending_runs))))
        assert tuning.tell(finished_runs[-1], measure(finished_runs[-1]))
    return finished_runs


@pytest.mark.parametrize("tuner", ["random", "iterated-race", "random+race"])
def test_results_in_any_order_reproduce_tune(tuner):
    expected = tune_in_process(tuner=tuner, test_trials=None, **SETTINGS)
    finished_runs = drive_tuning(tuning := AskTell(PLANE, tuner=tuner, **SETTINGS))
    result = tuning.result
    assert read_stored_runs(result.folder) == read_stored_runs(expected.folder)
    assert (result.best, result.test, result.stop) == (expected.best, expected.test, expected.stop)
    assert sum(run.phase == "tuning" for run in finished_runs) == result.runs
    assert (tuning.best, tuning.best_cost) == (expected.best, expected.summary["evidence"]["mean"])
    assert (tuning.ask(), tuning.pending) == ([], [])


def test_cutoffs_and_capping_reproduce_tune_if_the_caller_ignores_them():
    def measure_without_cutoff(run):
        return SimulatedSolver().run(tunery.Job(run.config, run.instance, run.seed)).seconds

    settings = {**SETTINGS, "tuner": "random:trials=2", "cutoff": 5, "objective": "seconds", "test_trials": 0}
    expected = tune_in_process(SimulatedSolver(), **settings)
    drive_tuning(tuning := AskTell(PLANE, **settings), measure_without_cutoff)
    columns = "id, config, instance, seed, bound, status, seconds"  # a bare number is the objective's metric
    assert read_stored_runs(tuning.folder, columns) == read_stored_runs(expected.folder, columns)
    assert {"ok", "timeout", "capped"} == set(tuning.result.summary["statuses"])


def test_threads_can_tell_concurrently():
    with AskTell(PLANE, test_trials=0, **SETTINGS) as tuning, ThreadPoolExecutor(4) as pool:
        while runs := tuning.ask():
            assert all(pool.map(lambda run: tuning.tell(run, compute_cost(run)), runs))
    assert tuning.result.best == tune_in_process(tuner=None, **SETTINGS).best


@pytest.fixture(scope="module")
def mixed_tuning(tmp_path_factory):
    """A finished tuning that received every form of result, with its runs and its stored rows."""
    results = [
        3,
        {"cost": 2, "memory": 7, "seconds": 1.5},
        Measurement(1.0, details={"tour": [1]}),
        math.nan,
        OSError("node lost"),
        Status.REJECTED,
        Status.TIMEOUT,
    ]
    with enter_empty_directory(tmp_path_factory):
        tuning, runs = AskTell(PLANE, tuner="random", runs=7, test_trials=0, maximize=True), []
        for run, result in zip(tuning, results, strict=True):
            runs.append(run)
            tuning.tell(run, result)
    return tuning, runs, read_stored_runs(tuning.folder, "status, cost, seconds, metrics, details, message")


def test_every_form_of_result_is_stored(mixed_tuning):
    _, _, rows = mixed_tuning
    assert [row[:2] for row in rows[:3]] == [("ok", 3), ("ok", 2), ("ok", 1)]
    assert [row[0] for row in rows[3:]] == ["failed", "failed", "rejected", "timeout"]
    assert (rows[1][2:4], rows[2][4]) == ((1.5, '{"memory": 7.0}'), '{"tour": [1]}')
    assert rows[4][5] == "OSError: node lost"


def test_best_cost_is_in_the_direction_of_the_objective(mixed_tuning):
    tuning, runs, _ = mixed_tuning
    assert (tuning.best, tuning.best_cost) == (runs[0].config, 3)


def test_instances_may_name_files_that_do_not_exist_locally():
    with AskTell({"x": {"type": "real", "range": [0, 1]}}, instances=["data/a.cnf"], runs=9) as tuning:
        assert {run.instance for run in tuning.ask()} == {"data/a.cnf"}


def test_incumbent_is_available_before_the_tuner_recommends():
    with AskTell(PLANE, tuner="random:trials=1", runs=50) as tuning:
        assert (tuning.best, tuning.best_cost) == (None, None)
        runs = tuning.ask(3)
        for run, value in zip(runs, [5, 2, 4], strict=True):
            tuning.tell(run, value)
        assert (tuning.best, tuning.best_cost) == (runs[1].config, 2)


@pytest.fixture(params=["random", "iterated-race", "random+race"])
def stopped_tuning(request):
    """A tuning that was stopped after 25 runs, with its settings and a run that was still pending."""
    settings = {**SETTINGS, "tuner": request.param, "test_trials": 0}
    drive_tuning(tuning := AskTell(PLANE, out="a", **settings), max_runs=25)
    pending_run = tuning.pending[0]
    return SimpleNamespace(tuning=tuning, settings=settings, pending_run=pending_run, result=tuning.stop())


def test_stop_returns_a_result(stopped_tuning):
    result = stopped_tuning.result
    assert (result.runs, result.stop, stopped_tuning.tuning.done) == (25, "it was told to stop", True)


def test_stopped_tuning_ignores_late_results_and_resumes_to_the_uninterrupted_runs(stopped_tuning):
    assert stopped_tuning.tuning.tell(stopped_tuning.pending_run, 1.0) is False
    finished_runs = drive_tuning(AskTell(PLANE, out="a", **stopped_tuning.settings))
    expected = tune_in_process(**stopped_tuning.settings)
    assert read_stored_runs("a") == read_stored_runs(expected.folder)
    assert (len(finished_runs), tunery.Result("a").best) == (expected.runs - 25, expected.best)


def test_report_opens_a_tuning_that_was_stopped_in_its_final_test():
    tuning = AskTell(PLANE, **SETTINGS)
    for run in tuning:
        if run.phase == "test":
            break
        tuning.tell(run, compute_cost(run))
    assert tuning.stop().test == {"error": "it was told to stop."}
    run_cli_in_process("report", tuning.folder)
    assert "told to stop" in (tuning.folder / "report.html").read_text()


def test_run_ids_stay_valid_after_reopening():
    settings = {**SETTINGS, "runs": 30, "tuner": "random"}
    pending_costs, rng = {}, random.Random(0)
    while not (tuning := AskTell(PLANE, out="a", **settings)).done:
        with tuning:
            for run_id in rng.sample(sorted(pending_costs), (len(pending_costs) + 1) // 2):
                tuning.tell(run_id, pending_costs.pop(run_id))
            pending_costs |= {run.id: compute_cost(run) for run in tuning.ask()}
    expected = tune_in_process(test_trials=None, **settings)
    assert (tuning.result.best, tuning.result.test) == (expected.best, expected.test)


def test_later_process_finishes_the_runs_of_one_that_exited_without_close():
    code = """
import json, tunery
space = tunery.Space([tunery.Real("x", -5, 5, default=4), tunery.Real("y", -5, 5, default=4)])
tuning = tunery.AskTell(space, tuner="random", runs=10, test_trials=0, out="a")
first, *others = tuning.ask()
tuning.tell(first, 0.5)
print(json.dumps([run.id for run in others]))
"""
    process = subprocess.run(
        [sys.executable, write_file("a.py", code)], capture_output=True, text=True, timeout=120
    )
    assert (process.returncode, process.stderr) == (0, "")
    tuning = AskTell(PLANE, tuner="random", runs=10, test_trials=0, out="a")
    for run_id in json.loads(process.stdout):
        assert tuning.tell(run_id, 0.25)
    for run in tuning:
        tuning.tell(run, 1)
    assert [row[0] for row in read_stored_runs("a", "cost")[:2]] == [0.5, 0.25]
    assert (tuning.result.runs, tuning.best_cost) == (10, 0.25)


def test_wall_clock_budget_ends_the_tuning_while_runs_are_pending():
    tuning = AskTell(PLANE, tuner="random", seconds=1, test_trials=0)
    first, second = tuning.ask(2)
    tuning.tell(first, 1)
    wait_until(lambda: tuning.done)
    assert (tuning.tell(second, 0), tuning.result.best) == (False, first.config)


def test_deleting_the_object_unlocks_its_directory():
    tuning = AskTell(PLANE, out="a", **SETTINGS)
    with pytest.raises(TuneryError, match="another process is writing"):
        AskTell(PLANE, out="a", **SETTINGS)
    runs = tuning.ask()
    del tuning
    with AskTell(PLANE, out="a", **SETTINGS) as reopened:
        assert reopened.ask() == runs


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda tuning, run: tuning.tell(run, None), "has no 'cost'"),
        (lambda tuning, run: tuning.tell(run, {"gap": 1}), "has no 'cost'"),
        (lambda tuning, run: tuning.tell(run, "1.5"), "cannot be told"),
        (lambda tuning, run: tuning.tell(run, [1, 2]), "cannot be told"),
        (lambda tuning, run: tuning.tell(run, {"cost": 1, "seconds": -1}), "cannot be told"),
        (lambda tuning, run: tuning.tell(1.5, run), "a run from ask"),
        (lambda tuning, run: tuning.tell("abc", 1), "no run with the id"),
        (lambda tuning, run: tuning.ask(0), "at least one"),
        (lambda tuning, run: tuning.result, "pending runs: 1\\."),
        (lambda tuning, run: list(tuning), "not done"),
        (lambda tuning, run: tuning.stop(), "no best config yet"),
    ],
)
def test_misuse_raises_and_leaves_the_run_pending(misuse, message):
    with AskTell(PLANE, **SETTINGS) as tuning:
        (run,) = tuning.ask(1)
        with pytest.raises(TuneryError, match=message):
            misuse(tuning, run)
        assert tuning.tell(run, 1)


def test_second_result_for_a_run_is_refused():
    with AskTell(PLANE, **SETTINGS) as tuning:
        (run,) = tuning.ask(1)
        tuning.tell(run, 1)
        with pytest.raises(TuneryError, match="told already"):
            tuning.tell(run, 1)


def test_ask_after_close_is_refused():
    with AskTell(PLANE, **SETTINGS) as tuning:
        tuning.ask(1)
    with pytest.raises(TuneryError, match="closed"):
        tuning.ask()


def test_budget_in_target_seconds_requires_the_seconds():
    tuning = AskTell(PLANE, tuner="random", target_seconds=10, instances=[0], test_trials=0)
    with pytest.raises(TuneryError, match="has no 'seconds'"):
        tuning.tell(tuning.ask(1)[0], 1)
    assert len(drive_tuning(tuning, lambda run: {"cost": compute_cost(run), "seconds": 2})) == 5


def test_missing_budget_raises_in_the_constructor():
    with pytest.raises(TuneryError, match="no budget"):
        AskTell(PLANE)


def test_tuner_exception_reaches_the_caller():
    def fail_after_one_run(engine):
        engine.evaluate([engine.default], engine.trials(1))
        raise KeyError("bug")

    tuning = AskTell(PLANE, tuner=make_scripted_tuner(fail_after_one_run), runs=5)
    with pytest.raises(KeyError, match="bug"):
        tuning.tell(tuning.ask()[0], 1)
    with pytest.raises(KeyError, match="bug"):
        tuning.ask()


def test_observer_that_calls_ask_is_unregistered_instead_of_deadlocking(caplog):
    class AskingObserver:
        @tunery.hookimpl
        def tunery_event(self, event):
            for tuning in tunings:
                tuning.ask()

    tunings = []
    tunings.append(AskTell(PLANE, plugins=[AskingObserver()], **SETTINGS))
    drive_tuning(tunings[0])
    assert "not from a tuner or an observer" in caplog.text


def test_model_based_tuner_keeps_the_callers_blas_thread_count():
    with threadpool_limits(2), tunery.AskTell([tunery.Real("x", 0, 1)], runs=50, test_trials=0) as tuning:
        for run in tuning:
            assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}
            tuning.tell(run, run.config["x"])
