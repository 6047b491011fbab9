import errno
import fcntl
import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support import make_scripted_tuner, read_stored_runs, tune_in_process, wait_until, write_file

import tunery
from tunery import TuneryError
from tunery.core.storage import Store, StoreReader, connection, reader


def open_read_transaction(directory):
    database = sqlite3.connect(Path(directory, "runs.sqlite"), check_same_thread=False)
    database.execute("BEGIN")
    database.execute("SELECT count(*) FROM runs").fetchall()
    return database


def test_copy_of_the_database_file_alone_has_every_committed_run():
    def body(engine):
        engine.evaluate([engine.default], engine.trials(5))
        wait_until(lambda: len(read_stored_runs("result")) == 5)
        os.mkdir("copy")
        shutil.copy("result/runs.sqlite", "copy")

    tune_in_process(tuner=make_scripted_tuner(body), runs=9, out="result")
    assert len(tunery.export("copy")) == 5


def test_reader_during_a_tuning_delays_commits_but_loses_no_run(monkeypatch):
    monkeypatch.setattr(connection, "BUSY_TIMEOUT_SECONDS", 0.01)

    def body(engine):
        wait_until(lambda: read_stored_runs("result") == [])
        threading.Timer(0.5, open_read_transaction("result").close).start()
        engine.evaluate([engine.default], engine.trials(5))

    tune_in_process(tuner=make_scripted_tuner(body), runs=9, out="result")
    assert len(read_stored_runs("result")) == 5


def test_store_that_a_reader_holds_is_reported_as_locked_and_intact(monkeypatch):
    monkeypatch.setattr(connection, "BUSY_TIMEOUT_SECONDS", 0.01)
    tune_in_process(runs=30, out="result")
    with closing(open_read_transaction("result")):
        assert tune_in_process(runs=30, out="result").made == []
        with pytest.raises(TuneryError, match="holds a lock on the store, which is intact"):
            tune_in_process(runs=60, out="result")
    assert tune_in_process(runs=60, out="result").runs > 30


def test_partly_consumed_read_holds_no_lock(monkeypatch):
    monkeypatch.setattr(reader, "_PAGE_ROW_COUNT", 7)
    tune_in_process(tuner="random", runs=30, out="result")
    with StoreReader(Path("result")) as store:
        rows = store.iterate_runs()
        first = next(rows)
        with closing(sqlite3.connect("result/runs.sqlite", timeout=0)) as database:
            database.execute("BEGIN EXCLUSIVE")
        assert [first.id, *(row.id for row in rows)] == list(range(30))


@pytest.fixture
def no_file_locks(monkeypatch):
    def refuse_lock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse_lock)
    monkeypatch.setattr(os, "lockf", refuse_lock)


def test_tuning_and_resume_work_without_file_locks(no_file_locks):
    tune_in_process(tuner="random", runs=20, out="result")
    assert tune_in_process(tuner="random", runs=40, out="result").runs == len(tunery.export("result")) == 40


def test_second_writer_is_refused_without_file_locks(no_file_locks):
    with Store(Path("result")), pytest.raises(TuneryError, match="another process"):
        Store(Path("result"))


def test_lease_of_another_host_is_taken_over_once_expired(no_file_locks):
    lease = write_file("result/.lease", json.dumps(["another-host", 1]))
    with pytest.raises(TuneryError, match="expires"):
        Store(Path("result"))
    os.utime(lease, (0, 0))
    assert tune_in_process(tuner="random", runs=20, out="result").runs == 20
