"""Signals to the driver, and a job-wide SIGTERM that reaches a program first."""

import json
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from executor_support import (
    count_stored_runs,
    start_tuning,
)
from support import (
    TUNERY,
    list_processes_in,
    read_stored_runs,
    run_cli_json,
    wait_until,
    write_file,
)

import tunery


@pytest.mark.parametrize(
    ("kill_count", "run_count", "tuner"),
    [(4, 1000, "iterated-race"), pytest.param(20, 4000, "auto", marks=pytest.mark.slow)],
)
def test_tuning_killed_at_random_times_resumes_to_uninterrupted_result(
    tmp_path, kill_count, run_count, tuner
):
    rng, flags = random.Random(0), ("--runs", run_count, "--tuner", tuner, "--json")
    for kill in range(kill_count):
        before, tuning = (
            count_stored_runs(),
            start_tuning(*flags, "--workers", rng.randint(1, 3), pause=0.006),
        )
        if kill % 3:  # the other kills come during start-up or replay
            wait_until(lambda before=before: count_stored_runs() > before)
        time.sleep(rng.uniform(0, 0.3 if kill % 3 else 0.7))
        tuning.kill()
        tuning.communicate()
        assert tuning.returncode == -signal.SIGKILL
        assert count_stored_runs() >= before
    wait_until(lambda: not list_processes_in(tmp_path))
    resumed = json.loads(start_tuning(*flags, pause=0).communicate()[0])
    uninterrupted = run_cli_json(
        "tune", "scenario.toml", "--runs", run_count, "--tuner", tuner, "--out", "whole"
    )
    assert [resumed[key] for key in ("best", "runs", "stop", "test")] == [
        uninterrupted[k] for k in ("best", "runs", "stop", "test")
    ]
    assert read_stored_runs("out") == read_stored_runs("whole")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_tuning_cleanly_with_resume_hint(number, tmp_path):
    tuning = start_tuning("--runs", 100_000, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(count_stored_runs)
    tuning.send_signal(number)
    stderr = tuning.communicate()[1]
    assert tuning.returncode == 128 + number
    assert "To resume, run it again" in stderr
    assert "Traceback" not in stderr
    assert list_processes_in(tmp_path) == []
    statuses = {status for (status,) in read_stored_runs("out", "status")}
    # SIGTERM discards the runs that finished just before it, which may be all.
    assert statuses == {"ok"} or (number, statuses) == (signal.SIGTERM, set())
    assert "unfinished" in tunery.report("out").read_text()


SIGNALLED_SCENARIO = """
[target]
command = "sh solver.sh {x}"
[parameters]
x = { type = "real", range = [0, 1] }
"""


# The first run signals itself and prints its best cost so far. The second one lasts until the job ends.
SOLVER = """
trap 'echo 999; exit 0' TERM
mkdir first && kill $$
mkdir second && sleep 99
echo $1
"""


PYTHON_CALL = "import tunery; tunery.tune('s.toml', tuner='random', runs=4, workers=1, out='out')"


def read_costs():
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:out/runs.sqlite?mode=ro", uri=True)) as database,
    ):
        return [cost for (cost,) in database.execute("SELECT cost FROM runs WHERE phase = 0")]
    return []


@pytest.mark.parametrize(
    ("command", "expected_status"),
    [
        ([*TUNERY, "tune", "s.toml", "--tuner=random", "--runs=4", "--workers=1", "--out=out"], 143),
        ([sys.executable, "-c", PYTHON_CALL], -signal.SIGTERM),
    ],
)
def test_run_truncated_before_driver_is_signalled_is_repeated(command, expected_status):
    write_file("s.toml", SIGNALLED_SCENARIO)
    write_file("solver.sh", SOLVER)
    driver = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    wait_until(lambda: Path("second").exists() and read_costs() == [999])
    driver.terminate()
    assert driver.wait() == expected_status
    tunery.tune("s.toml", tuner="random", runs=4, workers=1, out="out", test_trials=0, progress=False)
    assert len(costs := read_costs()) == 4
    assert max(costs) <= 1
