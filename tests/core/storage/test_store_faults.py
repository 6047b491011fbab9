"""The store under full disks, concurrent writers and damaged files."""

import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from executor_support import (
    count_stored_runs,
    start_tuning,
)
from support import (
    list_processes_in,
    make_scripted_tuner,
    read_stored_runs,
    run_cli,
    tune_in_process,
    wait_until,
)

import tunery
from tunery import TuneryError
from tunery.core.storage import Store


def test_finished_runs_are_committed_while_tuner_computes():
    def tune(engine):
        engine.evaluate([engine.default], engine.trials(5))
        wait_until(lambda: count_stored_runs() == 5, timeout=5)

    assert tune_in_process(tuner=make_scripted_tuner(tune), runs=9, out="out").runs == 5


def test_full_disk_is_reported_and_loses_no_stored_run(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    flags = ("--runs", 6000, "--tuner", "random", "--workers", 1)
    tuning = start_tuning(*flags, pause=0.0005, preexec_fn=limit_file_size)
    stderr = tuning.communicate()[1]
    assert (tuning.returncode, "disk may be full" in stderr, "Traceback" in stderr) == (2, True, False)
    assert list_processes_in(tmp_path) == []
    assert (before := read_stored_runs("out"))
    start_tuning(*flags, pause=0).communicate()
    assert read_stored_runs("out")[: len(before)] == before
    assert len(read_stored_runs("out")) == 6000


def test_second_writer_is_refused():
    with Store(Path("out")):
        assert "another process" in run_cli("tune", "acs-tsp", "--out", "out", status=2).stderr


@pytest.mark.parametrize("damage", ["text", "truncated", "middle"])
def test_damaged_store_is_reported_and_not_modified(damage):
    path = tune_in_process(runs=1000, out="out").folder / "runs.sqlite"
    data = path.read_bytes()
    third = len(data) // 3
    damaged = {
        "text": b"junk" * 999,
        "truncated": data[:third],
        "middle": data[:third] + b"\xff" * third + data[2 * third :],
    }
    path.write_bytes(damaged[damage])
    for use in (
        lambda: tune_in_process(runs=1000, out="out"),
        lambda: tunery.export("out"),
        lambda: tunery.report("out"),
    ):
        with pytest.raises(TuneryError, match="damaged"):
            use()
    assert path.read_bytes() == damaged[damage]


def test_store_from_newer_version_is_refused_and_not_modified():
    path = tune_in_process(runs=20, out="out").folder / "runs.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    data = path.read_bytes()
    for use in (lambda: tune_in_process(runs=20, out="out"), lambda: tunery.Result("out")):
        with pytest.raises(TuneryError, match="newer tunery"):
            use()
    assert path.read_bytes() == data
