"""The local executor, with real worker processes."""

import ctypes
import os
import signal
import subprocess
import time
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from executor_support import (
    TUNING_SCENARIO,
    open_executor,
    run_tasks,
)
from support import (
    PLANE,
    bowl,
    list_processes_in,
    make_scripted_tuner,
    read_stored_runs,
    write_file,
)

import tunery
from tunery import TuneryError
from tunery.targets.function import Function
from tunery.targets.programs.command import Command


def inject_fault(x, y, instance):
    if instance == "swallows the alarm":
        while True:
            with suppress(BaseException):
                time.sleep(99)
    if instance.startswith("forks"):
        subprocess.Popen(["sleep", "99"], start_new_session=True)
    if instance.endswith("hangs"):
        time.sleep(99)
    if instance.endswith("segfaults"):
        ctypes.string_at(0)
    if instance == "exits":
        os._exit(3)
    if instance == "quits":
        raise SystemExit(1)
    return {"nan": float("nan"), "minus inf": -float("inf"), "text": "1.5", "nothing": None}.get(
        instance, 1.0
    )


FAULTS = {
    "forks and hangs": ("timeout", ""),
    "swallows the alarm": ("timeout", ""),
    "forks and segfaults": ("failed", "SIGSEGV"),
    "exits": ("failed", "status 3"),
    "quits": ("failed", "SystemExit"),
    "nan": ("failed", "is nan"),
    "minus inf": ("failed", "is -inf"),
    "text": ("failed", "'1.5', which is not a number"),
    "nothing": ("failed", "gave no 'cost'"),
    "fine": ("ok", ""),
}


@pytest.fixture(scope="module")
def faulty_runs(tmp_path_factory):
    """The run of each fault, and the working directory of the workers."""
    with chdir(directory := tmp_path_factory.mktemp("faults")):
        runs = tunery.run(inject_fault, space=PLANE, instances=list(FAULTS), cutoff=0.5, workers=2)
    return dict(zip(FAULTS, runs.fillna({"message": ""}).itertuples(), strict=True)), directory


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_of_python_target_affects_only_its_run(faulty_runs, fault):
    run, (expected_status, expected_message) = faulty_runs[0][fault], FAULTS[fault]
    assert run.status == expected_status
    assert expected_message in run.message


def test_faulty_targets_leave_no_process(faulty_runs):
    assert list_processes_in(faulty_runs[1]) == []


def test_result_is_independent_of_worker_count():
    results = [
        tunery.tune(bowl, PLANE, instances=range(4), runs=150, workers=workers, progress=False)
        for workers in (1, 3)
    ]
    assert read_stored_runs(results[0].folder) == read_stored_runs(results[1].folder)
    assert (results[0].best, results[0].test) == (results[1].best, results[1].test)


@pytest.mark.parametrize("budget", ["seconds", "target_seconds"])
def test_time_limit_kills_and_discards_runs_in_flight(budget, tmp_path):
    def tune(engine):
        engine.evaluate([{"x": 0, "y": 0}], engine.trials(2))
        engine.evaluate([{"x": 1, "y": 0}], engine.trials(2))

    result = tunery.tune(
        lambda x, y: time.sleep(999 * x) or 1,
        PLANE,
        tuner=make_scripted_tuner(tune),
        test_trials=0,
        **{budget: 3},
    )
    assert (result.runs, result.summary["statuses"], result.best["x"]) == (2, {"ok": 2}, 0)
    assert "seconds is spent" in result.stop
    assert list_processes_in(tmp_path) == []


@dataclass(frozen=True)
class MultiCoreTarget(tunery.Target):
    def load(self, instance):
        with open("loads", "a") as file:
            print(os.getpid(), file=file)

    def cores(self, config):
        return int(config["x"])

    def run(self, job):
        start = time.monotonic()
        time.sleep(0.03)
        return tunery.Measurement(0, {"start": start, "end": time.monotonic()})


@pytest.fixture(scope="module")
def multi_core_tuning(tmp_path_factory):
    """The runs of a tuning on three cores, and the process id of each instance load."""
    configs = [{"x": x, "y": 0} for x in (1, 1.5, 2, 5, 1.7)]
    tuner = make_scripted_tuner(lambda engine: engine.evaluate(configs, engine.trials(6)))
    with chdir(tmp_path_factory.mktemp("multi-core")):
        runs = tunery.tune(MultiCoreTarget(), PLANE, tuner=tuner, runs=30, workers=3, test_trials=0).history
        return runs, Path("loads").read_text().split()


def test_multi_core_runs_never_exceed_worker_count(multi_core_tuning):
    runs, _ = multi_core_tuning
    core_counts = runs.x.astype(int).clip(upper=3)
    assert max(core_counts[(runs.start <= now) & (now < runs.end)].sum() for now in runs.start) == 3


def test_instance_loads_once_per_worker(multi_core_tuning):
    _, process_ids = multi_core_tuning
    assert len(process_ids) == len(set(process_ids)) <= 3


def test_target_file_edited_during_tuning_is_refused():
    write_file("scenario.toml", TUNING_SCENARIO)
    write_file(
        "target.py",
        "import os\ndef cost(x, kind, instance):\n    os.system('echo >> target.py')\n    os._exit(1)",
    )
    with pytest.raises(TuneryError, match="changed after it was loaded"):
        tunery.tune("scenario.toml", runs=9, workers=1)


@pytest.mark.parametrize("exit_codes", [(0,), (0, 143)])
def test_program_that_exits_with_143_is_repeated(tmp_path, exit_codes):
    write_file("solver.sh", "trap 'echo 999; exit 143' TERM\nmkdir signalled && kill $$\necho 1\n")
    with open_executor(
        Command(command="sh solver.sh {x}", folder=tmp_path, exit_codes=exit_codes)
    ) as executor:
        assert run_tasks(executor)[0].cost == 1


def test_python_target_that_handles_sigterm_is_repeated():
    def solve():
        received = []
        signal.signal(signal.SIGTERM, lambda *_: received.append(True))
        if not Path("signalled").exists():
            Path("signalled").touch()
            os.kill(os.getpid(), signal.SIGTERM)
        return 999.0 if received else 1.0

    with open_executor(Function(lambda x: solve())) as executor:
        assert run_tasks(executor)[0].cost == 1
