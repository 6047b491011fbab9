"""Typed writes to a store, by one process at a time."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from tunery.core.config import Config
from tunery.core.errors import ResumeError
from tunery.core.results import TuningInfo, TuningResult
from tunery.core.storage.connection import connect_store, explain_store_errors, read_format_version
from tunery.core.storage.locking import lock_directory
from tunery.core.storage.migrations import migrate_store
from tunery.core.storage.reader import RETIRED_IDENTITY, StoreReader
from tunery.core.storage.records import (
    JournalEntry,
    PhaseKind,
    ResumeState,
    RunRecord,
    StoreKind,
    TrajectoryPoint,
)
from tunery.core.storage.schema import FILE_NAME, FORMAT_VERSION, SCHEMA, TUNING_PHASE, MetaKey
from tunery.core.storage.transaction import BufferedWriter, Statement

# A rollback journal keeps every committed run in the one file, and unlike a write-ahead log it is safe on
# network file systems. Without cache spills, only a commit needs the exclusive lock.
_PRAGMAS = "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = TRUNCATE; PRAGMA cache_spill = OFF;"
_TABLES = ("meta", "phases", "configs", "runs", "journal", "trajectory", "dependencies", "sources")


class Store(StoreReader):
    """Read and write access to a result directory. Opening a store of an earlier format migrates it.

    Queries see every write at once. A thread commits them a few times a second, also while a tuner computes.
    """

    def __init__(self, directory: Path) -> None:
        self.directory, self.path, self.format_version = directory, directory / FILE_NAME, FORMAT_VERSION
        with ExitStack() as stack:
            stack.enter_context(lock_directory(directory))
            self._connection = stack.enter_context(closing(connect_store(self.path, "rwc")))
            with explain_store_errors(self.path):
                self._prepare_schema()
            stack.callback(self._remove_journal_file)
            self._writer = stack.enter_context(closing(BufferedWriter(self._connection, self.path)))
            # Keyed by digest rather than by config, to keep memory small.
            self._config_ids = {_hash_key(key): i for i, key in self._query("SELECT id, config FROM configs")}
            self._resources = stack.pop_all()

    def _prepare_schema(self) -> None:
        connection = self._connection
        is_new = not connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0]
        version = FORMAT_VERSION if is_new else read_format_version(connection, self.path)
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        connection.executescript(_PRAGMAS)
        if is_new or version < FORMAT_VERSION:
            connection.execute("BEGIN EXCLUSIVE")
            for statement in SCHEMA if is_new else ():
                connection.execute(statement)
            migrate_store(connection, version)
            connection.commit()

    def _remove_journal_file(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")

    def _query(self, sql: str, *parameters: Any) -> list[Any]:
        self._writer.flush()
        return super()._query(sql, *parameters)

    def commit(self) -> None:
        """Make all writes durable now."""
        self._writer.commit()

    def close(self) -> None:
        self._resources.close()

    # The tuning

    def _set_meta(self, values: Mapping[MetaKey, Any]) -> None:
        sql = "INSERT OR REPLACE INTO meta VALUES (?, ?)"
        self._writer.execute([(sql, [key.value, json.dumps(value)]) for key, value in values.items()])

    def check_kind(self, kind: StoreKind) -> None:
        """Refuse a store that belongs to another command."""
        if (stored_kind := self.get_kind()) not in (None, kind):
            raise ResumeError(f"{self.directory}: this directory holds a {stored_kind}. Use another `out=`.")

    def start_runs(self, info: TuningInfo) -> None:
        """Mark the store as one of single runs, outside any tuning."""
        self._set_meta({MetaKey.KIND: StoreKind.RUN, MetaKey.INFO: info.to_data()})

    def start_attempt(self, info: TuningInfo, state: ResumeState) -> None:
        """Mark the store as an unfinished tuning."""
        self._set_meta(
            {
                MetaKey.KIND: StoreKind.TUNING,
                MetaKey.INFO: info.to_data(),
                MetaKey.RESUME_STATE: state.to_data(),
                MetaKey.RESULT: None,
                MetaKey.TEST: None,
            }
        )

    def save_result(self, result: TuningResult, state: ResumeState) -> None:
        self._set_meta({MetaKey.RESULT: result.to_data(), MetaKey.RESUME_STATE: state.to_data()})

    def save_test(self, test: Mapping[str, Any] | None, identity: str | None) -> None:
        """Store the final test's summary. Without an `identity`, the next call tests again."""
        self._set_meta({MetaKey.TEST: test, MetaKey.TEST_IDENTITY: identity})

    def save_origin_id(self, origin_id: str) -> None:
        self._set_meta({MetaKey.ORIGIN_ID: origin_id})

    def add_trajectory_point(self, point: TrajectoryPoint, rank: int = 0) -> None:
        self._writer.add_row("trajectory", (*point, rank))

    def add_journal_entry(self, attempt: int, step: int, entry: JournalEntry) -> None:
        self._writer.add_row("journal", (attempt, step, *entry))

    def add_source(self, description: Mapping[str, Any]) -> int:
        """Store where imported runs come from, and return the id for their `source_id`."""
        source_id = len(self.get_sources()) + 1
        self._writer.add_row("sources", (source_id, json.dumps(description)))
        return source_id

    def clear(self) -> None:
        """Delete everything."""
        self._writer.execute((f"DELETE FROM {table}", ()) for table in _TABLES)
        self._config_ids.clear()

    # Phases, configs and runs

    def open_phase(
        self, kind: PhaseKind, identities: Sequence[str], instance_names: Sequence[str], cutoff: float | None
    ) -> int:
        """Return the id of the phase that has one of these `identities`, or of a new one with the first."""
        sql = "SELECT id FROM phases WHERE kind = ? AND identity IN (SELECT value FROM json_each(?))"
        if (phase := self._query_value(sql, kind.value, json.dumps(identities))) is None:
            last_phase = self._query_value("SELECT max(id) FROM phases") or TUNING_PHASE
            phase = TUNING_PHASE if kind is PhaseKind.TUNING else last_phase + 1
            about = json.dumps({"instances": instance_names, "cutoff": cutoff})
            self._writer.add_row("phases", (phase, kind.value, identities[0], about))
        return int(phase)

    def retire_phase(self, phase: int) -> None:
        """Keep a phase's runs, but never answer a request from them again."""
        self._writer.execute([("UPDATE phases SET identity = ? WHERE id = ?", [RETIRED_IDENTITY, phase])])

    def clear_phase(self, phase: int) -> None:
        self._writer.execute(
            (f"DELETE FROM {table} WHERE phase = ?", [phase]) for table in ("runs", "dependencies")
        )

    def save_dependencies(self, phase: int, dependencies: Mapping[str, str]) -> None:
        self._writer.add_row("dependencies", (phase, json.dumps(dependencies)))

    def register_config(self, config: Config) -> int:
        """Return the id of `config`, counted from 1, and store the config if it is new."""
        digest = _hash_key(config.key)
        if (config_id := self._config_ids.get(digest)) is None:
            config_id = self._config_ids[digest] = len(self._config_ids) + 1
            self._writer.add_row("configs", (config_id, config.key))
        return config_id

    def find_config_id(self, config: Config) -> int | None:
        return self._config_ids.get(_hash_key(config.key))

    def add_run(self, run: RunRecord) -> None:
        self._writer.add_row("runs", run)

    def delete_runs(self, phase: int, run_ids: Sequence[int], attempt: int | None) -> None:
        """Delete runs, and what the tuner of `attempt` observed and recommended after it had requested one."""
        statements: list[Statement] = [
            ("DELETE FROM runs WHERE phase = ? AND id = ?", [phase, run_id]) for run_id in run_ids
        ]
        if attempt is not None:
            statements += [
                ("DELETE FROM journal WHERE attempt = ? AND runs > ?", [attempt, min(run_ids)]),
                # The trajectory counts charged runs, which are fewer than the ids after a time limit.
                (
                    "DELETE FROM trajectory WHERE runs > (SELECT count(*) FROM runs WHERE phase = ? AND id < ?)",
                    [phase, min(run_ids)],
                ),
            ]
        self._writer.execute(statements)


def _hash_key(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()
