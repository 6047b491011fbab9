"""Interrupting, resuming and extending a comparison from the command line."""

import json
import signal
import sqlite3
import subprocess
from contextlib import chdir, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import (
    TUNERY,
    list_processes_in,
    read_stored_runs,
    run_cli,
    run_cli_json,
    wait_until,
    write_file,
)

import tunery

FLAGS = ["smooth", "categorical", "--tuner=random", "--tuner=random:trials=2+race", "--runs=30", "--runs=60"]


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """A comparison that was killed, resumed, and then extended by a tuner and a repeat."""
    with chdir(directory := tmp_path_factory.mktemp("resumed")):
        killed = subprocess.Popen(
            [*TUNERY, "compare", *FLAGS, "--repeats=1"], stderr=subprocess.PIPE, text=True
        )
        first_estimate = killed.stderr.readline()
        wait_until(lambda: len(list(directory.rglob("scores-*"))) > 3)
        killed.kill()
        killed.communicate()
        wait_until(lambda: not list_processes_in(directory))
        out = Path(run_cli_json("compare", *FLAGS, "--repeats=1")["out"])
        times = {path: path.stat().st_mtime_ns for path in directory.rglob("scores-*")}
        extension = run_cli("compare", *FLAGS, "--tuner=iterated-race", "--repeats=2", "--json")
    return SimpleNamespace(out=out, first_estimate=first_estimate, score_times=times, extension=extension)


def test_time_estimate_counts_pending_and_stored_tunings(resumed):
    assert "8 tunings to make. Their runs and tests take about" in resumed.first_estimate
    assert "16 tunings to make; 8 are already stored" in resumed.extension.stderr


def test_extension_reuses_stored_scores(resumed):
    assert {path: path.stat().st_mtime_ns for path in resumed.score_times} == resumed.score_times


def test_extension_ranks_all_tuners(resumed):
    assert ["tuner" in row for row in json.loads(resumed.extension.stdout)["ranking"]] == [True] * 3


def test_tunings_keep_to_their_budgets(resumed):
    tunings = tunery.export(resumed.out)
    assert (tunings.runs <= tunings.budget).all()


def test_tuners_share_trials_within_a_repeat(resumed):
    for _, tunings in tunery.export(resumed.out).groupby(["scenario", "repeat"]):
        assert (
            len({read_stored_runs(resumed.out / name, "instance, seed")[0] for name in tunings.folder}) == 1
        )


def test_repeats_give_different_results(resumed):
    assert tunery.export(resumed.out).groupby(["scenario", "tuner", "budget"]).best.nunique().min() > 1


def test_test_instances_are_held_out(resumed):
    history = tunery.Result(resumed.out / tunery.export(resumed.out).folder[0]).history
    instances = history.groupby("phase").instance.agg(set)
    assert instances["test"].isdisjoint(instances["tuning"])


def test_tables_and_figures_are_written_in_every_format(resumed):
    suffixes = {path.suffix for path in resumed.out.glob("*/*") if path.is_file()}
    assert suffixes == {".csv", ".md", ".tex", ".svg", ".pdf"}


def test_ranking_exports_as_latex(resumed):
    completed = run_cli("export", resumed.out, "--table", "ranking", "--format", "latex")
    assert completed.stdout.startswith("\\begin{tabular}")


def test_report_starts_with_verdict_and_ends_with_versions(resumed):
    page = tunery.report(resumed.out, "page.html").read_text()
    assert page.index("no detectable difference") < page.index("Who is best") < page.index("numpy")


SCENARIO = """
median_random = 0.5
[target]
command = "sh solver.sh {x}"
[parameters]
x = { type = "real", range = [0, 1], default = 0.25 }
"""
# The tuner's first run signals itself and prints its best cost so far. The second lasts until the job ends.
SOLVER = """
trap 'echo 999; exit 0' TERM
if [ $1 != 0.25 ]; then
    mkdir first && kill $$
    mkdir second && sleep 99
fi
echo $1
"""


def read_tuning_costs():
    with suppress(sqlite3.Error, StopIteration):
        path = next(Path("out").glob("tunings/*/random*/*/1/runs.sqlite"))
        return [cost for (cost,) in read_stored_runs(path.parent, "cost")]
    return []


@pytest.mark.parametrize("is_job_wide", [False, True])
def test_sigterm_discards_truncated_run(tmp_path, is_job_wide):
    write_file("s.toml", SCENARIO)
    write_file("solver.sh", SOLVER)
    flags = [
        "--tuner=random:trials=1",
        "--runs=4",
        "--repeats=1",
        "--test-trials=1",
        "--workers=1",
        "--out=out",
    ]
    driver = subprocess.Popen([*TUNERY, "compare", "s.toml", "--quiet", *flags], stderr=subprocess.DEVNULL)
    wait_until(lambda: Path("second").exists() and 999 in read_tuning_costs())
    descendants = psutil.Process(driver.pid).children(recursive=True) if is_job_wide else []
    driver.terminate()
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    assert driver.wait() == 128 + signal.SIGTERM
    assert 999 not in read_tuning_costs()
    assert list_processes_in(tmp_path) == []
