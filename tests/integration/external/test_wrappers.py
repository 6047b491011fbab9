"""What the wrappers of irace, SMAC3 and Optuna must all do, each with the real tool."""

import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import (
    PLANE,
    SimulatedSolver,
    list_processes_in,
    read_stored_runs,
    tune_in_process,
    wait_until,
    write_file,
)

import tunery
from tunery.core.engine.trials import make_shared_trials
from tunery.tuners.external import requirements

pytestmark = pytest.mark.slow

RUN_COUNTS = {"irace": 200, "optuna": 200, "optuna:pruner=wilcoxon": 200, "smac": 40}
INITIAL_CONFIG = {"x": -1 / 3, "y": 3.0}


@pytest.fixture(params=["irace", "optuna", "smac"])
def tuner(request):
    if request.param.startswith("irace"):
        request.getfixturevalue("rscript")
    return request.param


@pytest.fixture
def temporary_directory(tmp_path, monkeypatch):
    """The directory in which temporary directories are created."""
    directory = tmp_path / "temporary"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


@pytest.fixture(scope="module")
def cache():
    """Tunings that several tests share. A module-scoped fixture could not use `rscript`."""
    return {}


@pytest.fixture
def plain_tuning(tuner, temporary_directory, cache):
    """A tuning of the bowl, and what it left behind."""
    if (key := ("plain", tuner)) not in cache:
        settings = {"seed": 3, "initial": [INITIAL_CONFIG], "out": "out", "executor": {"workers": 1}}
        result = tune_in_process(tuner=tuner, runs=RUN_COUNTS[tuner], **settings)
        cache[key] = SimpleNamespace(
            result=result,
            trajectory_length=len(result.trajectory),
            file_names=sorted(os.listdir()),
            leftovers=[*temporary_directory.iterdir(), *list_processes_in(temporary_directory)],
        )
    return cache[key]


def compute_distance(result):
    return math.dist((result.best["x"], result.best["y"]), (1, -2))


def test_tuner_spends_nearly_all_of_its_budget(tuner, plain_tuning):
    result = plain_tuning.result
    assert 0.9 * RUN_COUNTS[tuner] <= result.runs == len(result.made) <= RUN_COUNTS[tuner]


def test_tuner_starts_with_the_initial_config(plain_tuning):
    assert INITIAL_CONFIG in [task.config for task in plain_tuning.result.made[:4]]


def test_tuner_improves_on_the_initial_config(plain_tuning):
    assert compute_distance(plain_tuning.result) < 2.5
    assert plain_tuning.trajectory_length > 1


def test_tuner_uses_a_prefix_of_the_shared_trials(tuner, plain_tuning):
    used_trials = {(task.instance, task.seed) for task in plain_tuning.result.made}
    scenario = tunery.load_scenario(SimulatedSolver(), PLANE, instances=range(4)).scenario
    # SMAC takes each round of the four instances in its own order.
    trial_count = 4 * math.ceil(len(used_trials) / 4) if tuner == "smac" else len(used_trials)
    assert used_trials <= set(make_shared_trials(scenario, 3).take(trial_count))


def test_result_names_the_version_of_the_tool(tuner, plain_tuning):
    assert plain_tuning.result.summary[tuner]["version"]


def test_tuning_leaves_no_files_or_processes(plain_tuning):
    assert plain_tuning.file_names == ["out", "temporary"]
    assert plain_tuning.leftovers == []


@pytest.fixture
def awkward_tuning(tuner, cache):
    """A tuning of a space whose names, values and constraints no tool takes as they are."""
    if (key := ("awkward", tuner)) not in cache:
        r_code = '"); file.create("created"); ("'
        space = tunery.Space(
            [
                tunery.Categorical("if", [r_code, "NA", "", "a, b # c | d", "C:\\new", "é"]),
                tunery.Ordinal("a-b", [16, 4, 1]),
                tunery.Categorical("a_b", [True, None, 2.5]),
                tunery.Real("param", 0, 1, digits=1, when="`if` != 'NA'"),
                tunery.Real("x", 1e-6, 1, log=True),
                tunery.Integer("fixed", 10, 10),
                tunery.Integer("n", 1, 9, when="fixed > 3"),
                tunery.Integer("m", "n", "n + fixed"),
            ],
            forbidden=["`if` == 'a, b # c | d' & n > 2", "n * x > 1"],
        )
        result = tune_in_process(
            lambda **values: random.Random(str(values)).random(),
            space,
            tuner=tuner,
            runs=RUN_COUNTS[tuner] * 2,
        )
        cache[key] = SimpleNamespace(
            space=space,
            configs=list(dict.fromkeys(task.config for task in result.made)),
            titles=[finding.title for finding in result.findings],
            has_run_code=Path("created").exists(),
        )
    return cache[key]


def test_awkward_space_gets_valid_configs(awkward_tuning):
    configs = awkward_tuning.configs
    assert [awkward_tuning.space.config(config) for config in configs] == configs
    assert all(round(config.get("param", 0), 1) == config.get("param", 0) for config in configs)


def test_awkward_values_are_explored(awkward_tuning):
    assert len({config["if"] for config in awkward_tuning.configs}) >= 4
    assert len({config["a_b"] for config in awkward_tuning.configs}) == 3


def test_only_smac_reports_omitted_constraints(tuner, awkward_tuning):
    assert awkward_tuning.titles == (["What SMAC was not told"] if tuner == "smac" else [])


def test_value_that_is_r_code_is_not_executed(awkward_tuning):
    assert not awkward_tuning.has_run_code


@pytest.mark.parametrize(
    "tuner", ["irace", "irace:test=t", "optuna", "optuna:pruner=wilcoxon", "smac"], indirect=True
)
def test_failures_lose_even_if_the_first_run_fails_and_costs_are_large(tuner):
    def compute_cost(x, y):
        if x > 2:  # includes the default
            raise ValueError("simulated crash")
        return 1e12 * (1 + (x - 1) ** 2 + (y + 2) ** 2)

    runs = RUN_COUNTS[tuner.partition(":")[0]]
    result = tune_in_process(compute_cost, PLANE, tuner=tuner, runs=runs, initial=[{"x": 4, "y": 4}])
    assert result.summary["chosen_by"] == "the tuner"
    assert result.best["x"] <= 2 and compute_distance(result) < 3


@pytest.mark.parametrize(
    "tuner", ["irace", "optuna:trials=6", "optuna:pruner=wilcoxon", "smac"], indirect=True
)
def test_config_that_crashes_on_expensive_instances_is_not_recommended(tuner):
    def compute_cost(is_checked, size, instance):
        if not is_checked and instance % 2:
            raise MemoryError
        return (500 if instance % 2 else 1) * (1 + size + is_checked)

    space = [tunery.Categorical("is_checked", [True, False]), tunery.Real("size", 0, 1)]
    settings = {"tuner": tuner, "runs": RUN_COUNTS.get(tuner, 100), "instances": range(6)}
    initial = [{"is_checked": False, "size": 0.2}]
    for seed in range(2):
        result = tune_in_process(
            compute_cost, space, seed=seed, out=f"out{seed}", initial=initial, **settings
        )
        assert result.best["is_checked"]


def test_runs_do_not_depend_on_the_hash_seed(tuner):
    runs = 30 if tuner == "smac" else 300
    code = (
        "from support import tune_in_process; import sys, tunery;"
        "from tunery.plugins.conformance.problems import SPACES, QuadraticTarget; space = SPACES['conditional'];"
        f"tune_in_process(QuadraticTarget(space), space, instances=[1, 2], tuner={tuner!r}, "
        f"runs={runs}, out=sys.argv[1])"
    )
    for hash_seed in "12":
        environment = {
            **os.environ,
            "PYTHONHASHSEED": hash_seed,
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        subprocess.run([sys.executable, "-c", code, hash_seed], env=environment, check=True)
    assert read_stored_runs("1") == read_stored_runs("2") != []


@pytest.mark.parametrize("tuner", ["irace", "smac"], indirect=True)
def test_killing_the_driver_removes_the_tool_and_its_directory(tuner, temporary_directory):
    write_file(
        "slow.py", "import time\ndef cost(x):\n    open('started', 'w').close()\n    time.sleep(600)\n"
    )
    code = "import slow, tunery; space = tunery.Space([tunery.Real('x', 0, 1)]);"
    code += f"tunery.tune(slow.cost, space, tuner={tuner!r}, runs=500, workers=1)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as driver:
        try:
            wait_until(Path("started").exists, 90)
            (process,) = (
                child
                for child in psutil.Process(driver.pid).children(recursive=True)
                if Path(child.cwd()).is_relative_to(temporary_directory)
            )
            process.send_signal(signal.SIGSTOP)  # it does not read its pipes, as in a long computation
        finally:
            driver.kill()
    wait_until(lambda: not process.is_running() and not list(temporary_directory.glob(f"tunery-{tuner}-*")))


def test_crash_of_the_tool_is_reported_with_its_last_output(tmp_path, monkeypatch):
    program = '#!/bin/sh\nif [ "$1" = -e ]; then echo 4.4.1; else echo out of memory >&2; fi\n'
    write_file("bin/Rscript", program, executable=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(tunery.TuneryError, match=r"(?s)irace ended unexpectedly.*out of memory"):
        tune_in_process(tuner="irace", runs=200)


@pytest.mark.parametrize(
    ("spec", "command"),
    [
        ("irace", "conda install -c conda-forge r-irace"),
        ("random+optuna", 'pip install "optuna>='),
        ("smac", 'pip install "smac>='),
    ],
)
def test_missing_tool_is_refused_with_the_install_command_before_any_run(spec, command, monkeypatch):
    def raise_not_found(name):
        raise requirements.PackageNotFoundError(name)

    monkeypatch.setattr(requirements, "version", raise_not_found)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(tunery.TunerError, match=command):
        tune_in_process(tuner=spec, runs=1000, out="out")
    assert not Path("out").exists()
