"""Results that a release stored open, whole, in every later one. Never change these samples."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tunery

HERE = Path(__file__).parent


def test_a_store_of_format_1_opens_whole():
    with closing(sqlite3.connect("runs.sqlite")) as db:
        db.executescript((HERE / "store-1.sql").read_text())
    result = tunery.Result(".")
    assert (result.best, result.runs) == ({"x": 0.31687460853267846, "kind": "a"}, 24)
    assert result.summary["statuses"] == {"failed": 1, "ok": 23}
    assert result.test["difference"] == pytest.approx(0.31687460853267846 - 1)
    assert (len(result.history), result.history.cost.sum()) == (28, pytest.approx(73.01747751722004))
    assert (len(result.trajectory), result.space.names) == (1, ("x", "kind", "n"))
    assert [finding.title for finding in result.findings] == ["Stages"]
    assert "better than the default" in str(result)
    assert "ZeroDivisionError" in tunery.report(result).read_text()


def test_a_comparison_of_format_1_opens_whole():
    shutil.copy(HERE / "comparison-1.json", "comparison.json")
    comparison = tunery.Comparison(".")
    regrets = {row["tuner"]: row["regret"] for row in comparison.ranking}
    assert regrets == pytest.approx({"random": 0.5331141357920597, "race": 0.78655710760083})
    assert len(comparison.tables["Tunings"]) == 4
    assert "Who is best" in tunery.report(".").read_text()
