"""The tunings inside a comparison: scores, failures, results and events."""

import json
import os
import signal
import time
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import (
    PLANE,
    list_processes_in,
)

import tunery
from tunery.core.events import RunFinished, TuningFinished, TuningStarted


def compute_exact_score(x, y, instance):
    return -((x - 1) ** 2) - (y + 2) ** 2 - instance


@dataclass(frozen=True)
class TwoStepTuner:
    """Recommends a point at 10 runs, and another at the end of its budget."""

    last: float

    def tune(self, engine):
        for x, count in ((3.0, 10), (self.last, engine.runs_left() - 10)):
            engine.evaluate([{"x": x, "y": -2}], engine.trials(count, start=engine.runs_spent))
            engine.recommend({"x": x, "y": -2})


@dataclass(frozen=True)
class CrashingTuner:
    should_segfault: bool

    def tune(self, engine):
        engine.submit([tunery.Request(engine.default, engine.trials(1)[0])])
        if self.should_segfault:
            os.kill(os.getpid(), signal.SIGSEGV)
        raise RuntimeError("a bug")


@dataclass(frozen=True)
class HangingTuner:
    def tune(self, engine):
        time.sleep(999)


class EventRecorder:
    def __init__(self):
        self.events = []

    @tunery.hookimpl
    def tunery_event(self, event):
        self.events.append(event)


@pytest.fixture(scope="module")
def recorder():
    return EventRecorder()


@pytest.fixture(scope="module")
def comparison(tmp_path_factory, recorder):
    scenario = {"target": compute_exact_score, "space": PLANE, "instances": [0], "test_instances": [10, 30]}
    scenario |= {"name": "exact", "objective": {"maximize": True}, "best_known": -20, "median_random": -30}
    tuners = {"raises": CrashingTuner(False), "far": TwoStepTuner(0.0), "near": TwoStepTuner(1.5)}
    settings = {"runs": 40, "repeats": 6, "test_trials": 2, "checkpoints": 4, "workers": 1}
    with chdir(tmp_path_factory.mktemp("exact")):
        return tunery.compare(scenario, tuners, out="out", plugins=[recorder], progress=False, **settings)


def list_result_directories(comparison):
    return [
        comparison.folder / name for name in comparison.tables["Tunings"].query("tuner != 'raises'").folder
    ]


def test_regrets_equal_known_values(comparison):
    assert [(row["tuner"], row["failed"], row["regret"]) for row in comparison.ranking] == [
        ("near", False, pytest.approx(0.025)),
        ("far", False, pytest.approx(0.1)),
        ("raises", True, None),
    ]
    assert comparison.tables["Anchors"]["default's regret"][0] == pytest.approx(4.5)


def test_verdict_names_winner_and_scope(comparison):
    assert comparison.verdict.startswith("near is typically better than far, over 6 repeats and 2 test")


def test_budget_to_match_follows_trajectory(comparison):
    assert list(comparison.tables["Budget to match"]["A needs"]) == [40, "> 40"]


def test_each_tuning_has_result_file_with_test_against_default(comparison):
    directory = list_result_directories(comparison)[-1]
    result = tunery.Result(directory)
    assert json.loads((directory / "result.json").read_text()) == result.summary
    assert (result.test["tuned"], result.test["default"]) == (-20.25, -65)


def test_tuning_can_be_reported_and_exported(comparison):
    directory = list_result_directories(comparison)[-1]
    assert "Test against the default" in tunery.report(directory, "report.html").read_text()
    assert (tunery.export(directory).phase == "tuning").sum() == 40


def test_observer_in_driver_receives_each_tunings_events_in_order(comparison, recorder):
    finished = {}
    for event in recorder.events:
        if isinstance(event, TuningStarted):
            directory, run_count = event.folder, 0
        elif isinstance(event, RunFinished):
            run_count += event.phase == "tuning"
        elif isinstance(event, TuningFinished):
            finished[directory] = (run_count, Path(event.summary["out"]))
    assert finished == {directory: (40, directory) for directory in list_result_directories(comparison)}


@pytest.fixture(scope="module")
def failing_comparison(tmp_path_factory):
    def compute_fragile_cost(x, y, instance):
        return 1 / (x < 0.5 or instance == 0) + x * x

    scenario = {"target": compute_fragile_cost, "space": PLANE, "instances": [0], "test_instances": [1, 2, 3]}
    tuners = {"safe": TwoStepTuner(0.0), "risky": TwoStepTuner(0.6), "hangs": HangingTuner()}
    tuners |= {"raises": CrashingTuner(False), "dies": CrashingTuner(True)}
    with chdir(tmp_path_factory.mktemp("failing")):
        return tunery.compare(
            scenario, tuners, runs=12, repeats=1, test_trials=2, patience=2, out="out", progress=False
        )


def test_failed_tuners_are_ranked_last(failing_comparison):
    assert [(row["tuner"], row["failed"]) for row in failing_comparison.ranking] == [
        ("safe", False),
        ("risky", False),
        ("hangs", True),
        ("raises", True),
        ("dies", True),
    ]
    assert "hangs, raises and dies failed" in failing_comparison.verdict


@pytest.mark.parametrize(
    ("label", "expected_cause"),
    [("hangs", "made no run for 2 s"), ("raises", "RuntimeError: a bug"), ("dies", "SIGSEGV")],
)
def test_cause_of_tuner_failure_is_reported(failing_comparison, label, expected_cause):
    for title, column in (("Time, memory and failures", "first cause"), ("Tunings", "error")):
        assert expected_cause in failing_comparison.tables[title].set_index("tuner")[column][label]


def test_failed_tuners_leave_no_process(failing_comparison):
    assert list_processes_in(failing_comparison.folder.parent) == []


def test_failed_test_runs_are_reported_without_a_cost(failing_comparison):
    assert "count with a penalty: risky 100.0%" in failing_comparison.verdict
    assert list(failing_comparison.tables["Tunings"].test_cost.isna()) == [False, True, True, True, True]


def test_failed_test_runs_do_not_set_the_anchors(failing_comparison):
    anchors = failing_comparison.tables["Anchors"].iloc[0]
    assert (anchors["best known"], anchors.test[:8]) == (1, "3 trials")
    assert anchors["median random"] < 15


def test_comparison_stops_if_every_anchor_run_fails():
    scenario = {"target": lambda x, y, instance: 1 / (instance == 0), "space": PLANE}
    scenario |= {"instances": [0], "test_instances": [1, 2, 3]}
    with pytest.raises(tunery.TuneryError, match=r"every test run.*ZeroDivisionError"):
        tunery.compare(scenario, [TwoStepTuner(0.0)], runs=12, workers=1, progress=False)
