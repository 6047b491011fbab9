"""`ablate` finds a result's scenario through the user's own record, and never through the result's content."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from app_support import enter_empty_directory, run_cli_in_process
from support import write_file

import tunery
from tunery.core.io.files import get_state_directory
from tunery.core.storage import Store, StoreReader

SCENARIO = """
instances = ["1"]
[target]
function = "solver.py:solve"
[parameters]
x = { values = [0, 1], default = 1 }
y = { values = [0, 1], default = 1 }
"""
FLAGS = ["--instances", "2", "--instances", "3", "--workers", 1]


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    with enter_empty_directory(tmp_path_factory) as directory:
        write_file("solver.py", "def solve(x, y, instance):\n    return int(instance) + 3 * x + y\n")
        write_file("s.toml", SCENARIO)
        run_cli_in_process("tune", "s.toml", "--runs", 40, *FLAGS, "--out", "result", "--tuner", "race")
    return directory


@pytest.fixture
def result_copy(project_directory):
    """A copy of the result, in a working directory other than the tuning's."""
    return Path(shutil.copytree(project_directory / "result", "copy"))


def switch_user(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("other-state").absolute()))


def tune_bundled_scenario():
    return tunery.tune("smooth", tuner="random", runs=20, test_trials=0, workers=1, progress=False)


def test_recorded_call_gives_the_scenario_from_any_working_directory(result_copy):
    steps = json.loads(run_cli_in_process("ablate", result_copy, "--workers", 1, "--json").stdout)["steps"]
    assert [step.get("difference") for step in steps] == [None, -3, -1]


def test_result_of_another_user_needs_its_scenario(result_copy, monkeypatch):
    switch_user(monkeypatch)
    assert "Name its scenario" in run_cli_in_process("ablate", result_copy, status=2).stderr


def test_result_of_another_user_is_ablated_with_a_named_scenario(result_copy, project_directory, monkeypatch):
    switch_user(monkeypatch)
    assert "x (75%)" in run_cli_in_process("ablate", result_copy, project_directory / "s.toml", *FLAGS).stdout


def test_stored_scenario_name_does_not_select_a_bundled_scenario(monkeypatch):
    result_directory = tune_bundled_scenario().folder
    switch_user(monkeypatch)
    with pytest.raises(tunery.InputError, match="Name its scenario"):
        tunery.ablate(result_directory)


def test_origin_id_cannot_name_a_file_outside_the_state_directory(result_copy):
    with StoreReader(result_copy) as store:
        shutil.copy(
            get_state_directory() / "calls" / f"{store.get_origin_id()}.json", result_copy / "record.json"
        )
    with Store(result_copy) as store:
        store.save_origin_id(str(result_copy.absolute() / "record"))
    with pytest.raises(tunery.InputError, match="no record of the call"):
        tunery.ablate(result_copy)


def test_missing_working_directory_is_not_replaced_by_the_current_one():
    Path("project").mkdir()
    with chdir("project"):
        result_directory = tune_bundled_scenario().folder
    moved_directory = shutil.move(result_directory, "moved")
    shutil.rmtree("project")
    with pytest.raises(tunery.InputError, match="working directory no longer exists"):
        tunery.ablate(moved_directory)


def test_unwritable_state_directory_does_not_fail_the_tuning(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(write_file("regular-file", "")))
    assert tune_bundled_scenario().runs == 20
