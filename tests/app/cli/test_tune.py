import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from app_support import enter_empty_directory, run_cli_in_process
from support import run_cli_json

COMMAND = ("tune", "acs-tsp", "--runs", 40, "--with", "tours=50", "--test-trials", 4, "--workers", 1)


@pytest.fixture(scope="module")
def tuning(tmp_path_factory):
    with enter_empty_directory(tmp_path_factory):
        return SimpleNamespace(
            summary=run_cli_json(*COMMAND), repetition=run_cli_in_process(*COMMAND, "--json")
        )


def test_json_has_the_documented_keys(tuning):
    assert {"best", "runs", "stop", "test"} <= tuning.summary.keys()


def test_json_equals_the_result_file(tuning):
    assert tuning.summary == json.loads(Path(tuning.summary["out"], "result.json").read_text())


def test_bundled_scenario_fixes_the_work_per_run(tuning):
    assert "iterations" not in tuning.summary["best"]


def test_same_command_returns_the_stored_result(tuning):
    assert json.loads(tuning.repetition.stdout) == tuning.summary
    assert "complete" in tuning.repetition.stderr
