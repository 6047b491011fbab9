"""Results of format 1 open whole without being rewritten, and resume through an atomic migration."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from stored.format_1_cases import PARAMETERS, PROGRAM_TARGETS, SOLVER_SCRIPT, STORED_CALLS
from support import PLANE, read_stored_runs, tune_in_process, write_file

import tunery
from tunery.core.engine.identity import compute_run_identity, compute_search_identity
from tunery.core.execution.ask_tell import Outside
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.storage import Store, migrations
from tunery.plugins.registry import Registry

FIXTURES = Path(__file__).with_name("format-1")
IDENTITIES = json.loads((FIXTURES / "identities.json").read_text())
#: Their default options have changed since, so their results need a restart.
CHANGED_TUNERS = {"morris"}
EXTERNAL_TUNERS = {"irace", "optuna", "smac"}


def restore_store(name, directory="result"):
    path = Path(directory, "runs.sqlite")
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((FIXTURES / f"{name}.sql").read_text())
    return path


def export_everything(directory="result"):
    tunery.export(directory, output := io.StringIO(), format="json")
    exported = json.loads(output.getvalue())
    del exported["result"]["out"]
    return exported


def load_released_export(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


@pytest.mark.parametrize("name", STORED_CALLS)
def test_export_equals_that_of_the_release_and_leaves_the_file_unchanged(name):
    content = (path := restore_store(name)).read_bytes()
    assert export_everything() == load_released_export(name)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", STORED_CALLS)
def test_migrated_store_exports_the_same_data(name):
    restore_store(name)
    Store(Path("result")).close()
    expected = load_released_export(name)
    expected["result"]["format"] = 2
    assert export_everything() == expected


def test_migrated_store_has_the_tables_of_a_new_one():
    def list_columns(path):
        with closing(sqlite3.connect(path)) as connection:
            sql = "SELECT t.name, c.* FROM sqlite_schema AS t, pragma_table_info(t.name) AS c ORDER BY 1, 2"
            return connection.execute(sql).fetchall()

    path = restore_store("race-interrupted")
    Store(path.parent).close()
    Store(Path("new")).close()
    assert list_columns(path) == list_columns("new/runs.sqlite")


def test_interrupted_migration_leaves_the_store_unchanged(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    content = (path := restore_store("metric-finished")).read_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrations, "_convert_meta", interrupt)
        Store(path.parent)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["race-interrupted", "capping-interrupted"])
def test_interrupted_tuning_resumes_to_the_uninterrupted_runs(name):
    call, stored_count = STORED_CALLS[name]
    restore_store(name)
    resumed, expected = tune_in_process(space=None, out="result", **call), tune_in_process(space=None, **call)
    assert len(resumed.made) == expected.runs - stored_count
    assert read_stored_runs("result") == read_stored_runs(expected.folder)
    assert tune_in_process(space=None, out="result", **call).made == []


def test_journal_of_timing_dependent_observations_replays():
    restore_store("timed-chain-interrupted")
    stored_runs = read_stored_runs("result")
    result = tune_in_process(space=None, out="result", **STORED_CALLS["timed-chain-interrupted"][0])
    assert result.summary["earlier_runs"] == 0
    assert set(stored_runs) < set(read_stored_runs("result"))


@pytest.mark.parametrize("name", ["metric-finished", "desirability-finished"])
def test_finished_tuning_repeats_no_run_of_its_tuning_or_test(name):
    restore_store(name)
    result = tune_in_process(space=None, out="result", **STORED_CALLS[name][0])
    released = load_released_export(name)["result"]
    assert (result.made, result.best) == ([], released["best"])
    assert result.test["difference"] == released["test"]["difference"]


def test_changed_scenario_is_refused_by_name():
    restore_store("race-interrupted")
    with pytest.raises(tunery.ResumeError, match=r"the settings \(seed\)"):
        tune_in_process(space=None, out="result", seed=1, **STORED_CALLS["race-interrupted"][0])


def test_default_directory_of_the_release_is_reused():
    (directory := Path("tunery-results", IDENTITIES["default_directory"])).mkdir(parents=True)
    result = tunery.tune("smooth", tuner="random", runs=20, workers=1, progress=False, test_trials=0)
    assert result.folder == directory.absolute()


@pytest.mark.parametrize("name", IDENTITIES["scenarios"])
def test_built_in_target_keeps_its_released_digest(name):
    write_file("solver.sh", SOLVER_SCRIPT, executable=True)
    source = name
    if name in PROGRAM_TARGETS:
        source = {"target": PROGRAM_TARGETS[name], "parameters": PARAMETERS, "instances": ["a", "b"]}
    identity = compute_run_identity(tunery.load_scenario(source).scenario, 0, identity_format=1)
    assert compute_fingerprint(identity) == IDENTITIES["scenarios"][name]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in EXTERNAL_TUNERS))
        for name in IDENTITIES["tuners"]
    ],
)
def test_built_in_tuner_keeps_its_released_digest_unless_its_defaults_changed(name):
    registry, scenario = Registry(), tunery.load_scenario("smooth").scenario
    identity = compute_search_identity(scenario, registry.build_tuner(name), registry.find_tuner_name, 1)
    assert (compute_fingerprint(identity) != IDENTITIES["tuners"][name]) == (name in CHANGED_TUNERS)


def test_ask_and_tell_keeps_its_released_digest_and_run_ids():
    scenario = tunery.load_scenario(Outside(), PLANE).scenario
    assert compute_fingerprint(compute_run_identity(scenario, 0, identity_format=1)) == IDENTITIES["ask_tell"]
    with tunery.AskTell(PLANE, tuner="random", runs=9) as session:
        assert session.ask(1)[0].id == IDENTITIES["ask_tell_run_id"]
