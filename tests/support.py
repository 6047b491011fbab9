"""Small targets, tuners and tools that many tests share."""

import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psutil

import tunery
from tunery.api.tune import tune_from_config
from tunery.plugins.conformance import SimulatedExecutor, SimulatedKill as SimulatedKill

PLANE = tunery.Space([tunery.Real("x", -5, 5, default=4), tunery.Real("y", -5, 5, default=4)])
TUNERY = [sys.executable, "-m", "tunery"]


def bowl(x, y, instance, seed):
    """Lowest at (1, -2), with an effect for each instance and noise."""
    return (x - 1) ** 2 + (y + 2) ** 2 + 10 * instance + random.Random(f"{seed}{x}{y}").gauss(0, 0.5)


def tune_in_process(
    target=bowl, space=PLANE, *, out=None, restart=False, executor=None, control_runs=False, **overrides
):
    """`tunery.tune` without worker processes. Returns the result, with the runs made as `made`."""
    defaults = {"test_trials": 0, "instances": range(4) if target is bowl else None}
    if not isinstance(target, str | Path):  # a scenario file may name its own
        defaults["tuner"] = "iterated-race"  # its overhead is a fiftieth of the default tuner's
    config = tunery.load_scenario(target, space, **{**defaults, **overrides})
    simulated = SimulatedExecutor(config.scenario.target, **(executor or {}))
    simulated.can_repeat_runs = control_runs
    result = tune_from_config(
        config, out=out, restart=restart, progress=False, resumable=False, executor=simulated
    )
    result.made = simulated.made
    return result


@dataclass(frozen=True)
class Script:
    """A tuner whose body is a function of the engine. Its body is not part of its identity."""

    def tune(self, engine):
        self.body(engine)


def make_scripted_tuner(body):
    tuner = Script()
    object.__setattr__(tuner, "body", body)
    return tuner


@dataclass(frozen=True)
class SimulatedSolver(tunery.Target):
    """Reports a heavy-tailed run time, shortest at (1, -2), without spending it."""

    external = True
    timed = True

    def run(self, job):
        x, y = job.config["x"], job.config["y"]
        noise = random.Random(f"{job.seed}{x}{y}").lognormvariate(0, 0.3)
        seconds = 0.1 * (1 + job.instance) * (1 + (x - 1) ** 2 + (y + 2) ** 2) * noise
        if job.cutoff is not None and seconds > job.cutoff:
            return tunery.Measurement(status=tunery.Status.TIMEOUT)
        return tunery.Measurement(seconds, seconds=seconds)


def read_stored_runs(directory, columns="id, config, instance, seed, bound, status, cost"):
    with closing(sqlite3.connect(Path(directory) / "runs.sqlite")) as connection:
        return connection.execute(f"SELECT {columns} FROM runs WHERE phase = 0 ORDER BY id").fetchall()


def run_cli(*arguments, status=0, **options):
    process = subprocess.run(
        [*TUNERY, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert process.returncode == status, process.stderr
    assert "Traceback" not in process.stderr
    return process


def run_cli_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def write_file(path, text, executable=False):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    if executable:
        path.chmod(0o755)
    return path.absolute()


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def list_processes_in(directory):
    """The live processes, other than this one, whose working directory is in `directory`."""
    return [
        process.info["cmdline"]
        for process in psutil.process_iter(["cwd", "cmdline", "status"])
        if process.info["cwd"]
        and Path(process.info["cwd"]).is_relative_to(directory)
        and process != psutil.Process()
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]
