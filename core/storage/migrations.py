"""Migrating stores of earlier formats. The caller's transaction makes a migration atomic."""

import json
import sqlite3
from typing import Any

from tunery.core.fingerprint import compute_fingerprint
from tunery.core.storage.schema import DEPENDENCIES_TABLE, SOURCES_TABLE, TRAJECTORY_TABLE

# Format 1 stores English phrases. Both sides are literals, so that a later change of an enum cannot alter this step.
_OBSERVATIONS = {
    "the runs left": "runs_left",
    "the budget left": "budget_left",
    "the kind of budget": "is_time_limited",
    "the time": "clock",
    "the workers": "worker_count",
    "the next run": "next_run",
    "scores": "scores",
    "a stage's budget": "stage_limits",
    "a time limit": "time_limit",
}
_STOP_REASONS = {
    "the budget of runs is spent": "runs",
    "the budget of wall-clock seconds is spent": "seconds",
    "the budget of target seconds is spent": "target_seconds",
    "the tuner only repeated earlier requests": "repeats",
    "it was told to stop": "requested",
    "the tuner finished": "finished",
}
_RESULT_KEYS = {
    "runs": "run_count",
    "earlier_runs": "earlier_run_count",
    "returned": "has_tuner_returned",
    "reproducible": "is_reproducible",
    "data": "attached_data",
}


def migrate_store(connection: sqlite3.Connection, version: int) -> None:
    """Bring a store of format `version` to the current format."""
    for migrate in _MIGRATIONS[version - 1 :]:
        migrate(connection)


def _migrate_1_to_2(connection: sqlite3.Connection) -> None:
    meta = {key: json.loads(value) for key, value in connection.execute("SELECT key, value FROM meta")}
    for statement in (
        "ALTER TABLE runs ADD COLUMN fidelity REAL",
        "ALTER TABLE runs ADD COLUMN source INTEGER",
        "ALTER TABLE trajectory RENAME TO trajectory_1",
        TRAJECTORY_TABLE,
        "INSERT INTO trajectory SELECT *, 0 FROM trajectory_1",
        "DROP TABLE trajectory_1",
        DEPENDENCIES_TABLE,
        SOURCES_TABLE,
        "DELETE FROM meta",
        "PRAGMA user_version = 2",
    ):
        connection.execute(statement)
    connection.create_function("convert_kind", 1, _OBSERVATIONS.get)
    connection.execute("UPDATE journal SET kind = convert_kind(kind)")
    connection.execute("""UPDATE journal SET value = '"requested"' WHERE value = '"it was told to stop"'""")
    if "about" in meta and meta["about"]["objective"]["metric"] != "cost":
        _restore_raw_costs(connection)
    rows = [(key, json.dumps(value)) for key, value in _convert_meta(meta).items()]
    connection.executemany("INSERT INTO meta VALUES (?, ?)", rows)


def _restore_raw_costs(connection: sqlite3.Connection) -> None:
    """Format 1 has the objective's value in `cost`, and the target's own cost among the metrics."""

    def remove_cost(text: str | None) -> str | None:
        metrics = {name: value for name, value in json.loads(text or "{}").items() if name != "cost"}
        return json.dumps(metrics) if metrics else None

    # Python parses the numbers, because SQLite's conversion from text is not always exact.
    connection.create_function("extract_cost", 1, lambda text: json.loads(text or "{}").get("cost"))
    connection.create_function("remove_cost", 1, remove_cost)
    connection.execute("UPDATE runs SET cost = extract_cost(metrics), metrics = remove_cost(metrics)")


def _convert_meta(meta: dict[str, Any]) -> dict[str, Any]:
    converted: dict[str, Any] = {key: meta[key] for key in ("kind", "test", "test_identity") if key in meta}
    if about := meta.get("about"):
        kept_keys = (
            "scenario",
            "seed",
            "workers",
            "space",
            "cutoff",
            "default",
            "default_source",
            "versions",
        )
        target = about.get("target") or {}
        converted["info"] = {key: about[key] for key in kept_keys} | {
            "tuner": about.get("tuner"),
            "objectives": [about["objective"]],
            "target_name": target.get("name"),
            "target_options": target.get("options", {}),
            "user_features": about.get("user_features", []),
        }
    if "identity" in meta:
        converted["resume_state"] = {
            "run_identity": meta["identity"],
            "search_identity": meta["search"],
            "attempt": meta["attempt"],
            "budget": meta["budget"],
            "elapsed_seconds": meta.get("seconds", 0.0),
            "identity_format": 1,
        }
        # Format 1 names the record of the call that made a result by this digest.
        converted["origin_id"] = compute_fingerprint([meta["identity"], meta.get("test_identity")])
    if result := meta.get("result"):
        stop, chosen_by = result.pop("stop"), result.pop("chosen_by")
        converted["result"] = {_RESULT_KEYS.get(key, key): value for key, value in result.items()} | {
            "stop_reason": _STOP_REASONS[stop],
            "selector": "tuner" if chosen_by == "the tuner" else "engine",
        }
    return converted


_MIGRATIONS = (_migrate_1_to_2,)
