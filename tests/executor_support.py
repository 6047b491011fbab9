"""Running tasks on an executor without the engine, and tunings in a child process."""

import os
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support import TUNERY, write_file

import tunery
from tunery.core.execution.local import LocalExecutor
from tunery.core.execution.messages import Task

SPACE = tunery.Space([tunery.Integer("x", 1, 3)])
TASK = Task(0, tunery.Config({"x": 1}), 0, 1, None, 1, "1")


@dataclass(frozen=True)
class ScratchFileTarget(tunery.Target):
    """Returns its seed, by way of a file that is named after the config id and instance id."""

    directory: str
    uses_run_ids = True

    def run(self, job):
        path = Path(self.directory, f"{job.config_id}-{job.instance_id}")
        path.write_text(str(job.seed))
        time.sleep(0.05)
        return float(path.read_text())


@contextmanager
def open_executor(target, workers=1, instance=None):
    with closing(LocalExecutor(target.for_space(SPACE), workers=workers)) as executor:
        executor.add_instances([instance or tunery.Instance("none")])
        yield executor


def run_tasks(executor, tasks=(TASK,)):
    executor.submit(tasks)
    results, deadline = [], time.monotonic() + 60
    while len(results) < len(tasks):
        assert time.monotonic() < deadline
        results += executor.poll(0.1)
    return sorted(results)


def run_function_tasks(executor, tasks):
    executor.submit(tasks)
    results, deadline = [], time.monotonic() + 60
    while len(results) < len(tasks):
        assert time.monotonic() < deadline
        results += executor.poll(0.1)
    return sorted(results, key=lambda result: result.id)


TUNING_SCENARIO = """
instances = ["a", "b", "c"]
[target]
function = "target.py:cost"
[parameters]
x = { type = "real", range = [-5, 5] }
kind = { values = ["u", "v"] }
"""


TUNING_TARGET = """
import os, random, time
def cost(x, kind, instance, seed):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return x * x + (kind == "u") + random.Random(f"{seed}{x}").random()
"""


def start_tuning(*flags, pause=0.004, **options):
    write_file("scenario.toml", TUNING_SCENARIO)
    write_file("target.py", TUNING_TARGET)
    command = [*TUNERY, "tune", "scenario.toml", "--out", "out", *map(str, flags)]
    environment = {**os.environ, "PAUSE": str(pause)}
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def count_stored_runs():
    with suppress(sqlite3.Error), closing(sqlite3.connect("file:out/runs.sqlite?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM runs").fetchone()[0]
    return 0
