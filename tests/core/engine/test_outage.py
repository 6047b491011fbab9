import math
import os
import random

import pytest
from support import bowl, make_scripted_tuner, read_stored_runs, tune_in_process

from tunery import TuneryError


def fail_during_outage(x, y, instance, seed):
    """The environment variable OUTAGE holds the range of calls that fail."""
    call_count = int(os.environ["CALL_COUNT"]) + 1
    os.environ["CALL_COUNT"] = str(call_count)
    first, last = map(int, os.environ["OUTAGE"].split())
    if first <= call_count <= last:
        raise OSError(28, "No space left on device")
    return bowl(x, y, instance, seed)


def list_runs(directory):
    return read_stored_runs(directory, "id, instance, seed, status, cost")


@pytest.fixture
def tune_with_outage(monkeypatch):
    def tune(first=0, last=0, **overrides):
        monkeypatch.setenv("CALL_COUNT", "0")
        monkeypatch.setenv("OUTAGE", f"{first} {last}")
        return tune_in_process(
            fail_during_outage, instances=range(4), runs=120, control_runs=True, **overrides
        )

    return tune


@pytest.mark.parametrize("tuner", ["auto", "iterated-race", "random", "paramils"])
@pytest.mark.parametrize("first_failure", [4, 50, 105])
def test_outage_stops_the_tuning_and_resume_gives_the_uninterrupted_runs(
    tune_with_outage, tuner, first_failure
):
    expected = tune_with_outage(tuner=tuner)
    with pytest.raises(TuneryError, match=r"outage.*No space left"):
        tune_with_outage(first_failure, 10**6, tuner=tuner, out="result")
    assert [status for (status,) in read_stored_runs("result", "status")] == ["ok"] * (first_failure - 1)
    assert tune_with_outage(tuner=tuner, out="result").best == expected.best
    assert list_runs("result") == list_runs(expected.folder)


def test_outage_in_the_last_run_is_detected(tune_with_outage):
    with pytest.raises(TuneryError, match="outage"):
        tune_with_outage(120, 10**6, tuner="random")


def test_outage_that_ends_by_itself_leaves_no_failed_run(tune_with_outage):
    result = tune_with_outage(40, 46, tuner="random")
    assert list_runs(result.folder) == list_runs(tune_with_outage(tuner="random").folder)


def test_streak_of_bad_configs_is_stored_with_few_control_runs():
    def evaluate_in_order(engine):
        for index in range(200):
            engine.evaluate([{"x": index / 50, "y": 0}], engine.trials(1))

    result = tune_in_process(
        lambda x, y: x if x < 1 else math.nan,
        tuner=make_scripted_tuner(evaluate_in_order),
        runs=200,
        control_runs=True,
    )
    assert result.summary["statuses"] == {"ok": 50, "failed": 150}
    assert len(result.made) <= 200 + 2 * math.ceil(math.log2(150))


@pytest.mark.parametrize("failure_rate", [0.1, 0.5, 0.8])
def test_random_failures_do_not_stop_the_tuning(failure_rate, monkeypatch):
    def fail_at_random(x, y):
        return math.nan if random.random() < failure_rate else x

    for seed in range(3):
        random.seed(seed)
        assert tune_in_process(fail_at_random, tuner="random", runs=500, control_runs=True).runs == 500
