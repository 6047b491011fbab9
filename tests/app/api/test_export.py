import csv
import io
import json
from pathlib import Path

import pytest
from app_support import SPECIAL_TEXT, enter_empty_directory, run_cli_in_process, tune_with_special_text

import tunery


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with enter_empty_directory(tmp_path_factory):
        return tune_with_special_text()


@pytest.fixture(scope="module")
def csv_rows(result):
    return list(csv.DictReader(io.StringIO(run_cli_in_process("export", result.folder).stdout)))


def test_csv_holds_every_run(csv_rows):
    assert [row["phase"] for row in csv_rows] == ["tuning"] * 300 + ["test"] * 8


def test_csv_escapes_formulas_but_not_numbers(csv_rows):
    assert {row[f"'{SPECIAL_TEXT}"] for row in csv_rows} == {f"'{SPECIAL_TEXT}", "-1"}


def test_csv_qualifies_clashing_column_names(csv_rows):
    successes = [row for row in csv_rows if row["status"] == "ok"]
    assert successes
    assert all(
        float(row["cost"]) == -float(row["parameter.cost"]) and row["metric.seed"] for row in successes
    )


def test_csv_has_no_cost_for_a_failed_run(csv_rows):
    assert {row["cost"] for row in csv_rows if row["status"] == "failed"} == {""}


def test_json_holds_the_summary_the_runs_and_the_trajectory(result):
    tunery.export(result, "all.json")
    data = json.loads(Path("all.json").read_text())
    assert data["result"] == result.summary
    assert len(data["runs"]) == 308
    assert data["trajectory"][-1][SPECIAL_TEXT] == result.best[SPECIAL_TEXT]


def test_unknown_format_is_refused_with_a_suggestion(result):
    with pytest.raises(tunery.InputError, match="Did you mean 'latex'"):
        tunery.export(result, "table.txt", format="laytex")
