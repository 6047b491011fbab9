import json

import pytest
from app_support import enter_empty_directory, run_cli_in_process


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    flags = ["--instances", "uniform:30:1", "--set", "iterations=5", "--repeats", 2, "--workers", 1, "--json"]
    with enter_empty_directory(tmp_path_factory):
        return json.loads(run_cli_in_process("run", "acs-tsp", *flags).stdout)["runs"]


def test_json_has_the_documented_keys(runs):
    assert [set(run) for run in runs] == [{"instance", "seed", "status", "cost", "seconds", "metrics"}] * 2


def test_repeats_have_different_seeds(runs):
    assert runs[0]["seed"] != runs[1]["seed"]
