"""Typed queries on a store. It holds only numbers and JSON text, so opening one executes nothing."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from tunery.core.config import Config
from tunery.core.errors import StorageError
from tunery.core.results import TuningInfo, TuningResult
from tunery.core.storage.connection import (
    connect_database,
    connect_store,
    explain_store_errors,
    read_format_version,
)
from tunery.core.storage.migrations import migrate_store
from tunery.core.storage.records import (
    ConfigTotals,
    FailureGroup,
    JournalEntry,
    PhaseKind,
    PhaseRecord,
    PhaseTotals,
    ResumeState,
    RunRecord,
    StoreKind,
    TrajectoryPoint,
)
from tunery.core.storage.schema import FILE_NAME, FORMAT_VERSION, TUNING_PHASE, MetaKey

RETIRED_IDENTITY = "retired"
# An open read blocks the writer's commits, so long tables are read in short transactions.
_PAGE_ROW_COUNT = 5000
_MESSAGE_PREFIX_LENGTH = 24


class StoreReader:
    """Read access to a result directory. A store of an earlier format is migrated in a temporary copy."""

    _connection: sqlite3.Connection

    def __init__(self, directory: Path) -> None:
        self.directory, self.path = directory, directory / FILE_NAME
        if not self.path.is_file():
            raise StorageError(f"{directory}: this is not a result directory; it has no {FILE_NAME}.")
        # The journal of a killed writer has to be rolled back, which needs write access.
        connection = connect_store(self.path, "rw" if (directory / f"{FILE_NAME}-journal").exists() else "ro")
        with ExitStack() as stack, explain_store_errors(self.path):
            stack.enter_context(closing(connection))
            #: The format of the file.
            self.format_version = read_format_version(connection, self.path)
            if self.format_version == FORMAT_VERSION:
                self._connection = connection
                stack.pop_all()
            else:
                self._connection = connect_database("")
                connection.backup(self._connection)
                migrate_store(self._connection, self.format_version)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _query(self, sql: str, *parameters: Any) -> list[Any]:
        with explain_store_errors(self.path):
            return self._connection.execute(sql, parameters).fetchall()

    def _query_value(self, sql: str, *parameters: Any) -> Any:
        rows = self._query(sql, *parameters)
        return rows[0][0] if rows else None

    def _query_json(self, sql: str, *parameters: Any) -> Any:
        with explain_store_errors(self.path):
            return json.loads(self._query_value(sql, *parameters) or "null")

    def _get_meta(self, key: MetaKey) -> Any:
        return self._query_json("SELECT value FROM meta WHERE key = ?", key.value)

    # The tuning

    def get_kind(self) -> StoreKind | None:
        kind = self._get_meta(MetaKey.KIND)
        return None if kind is None else StoreKind(kind)

    def get_info(self) -> TuningInfo:
        if (data := self._get_meta(MetaKey.INFO)) is None:
            raise StorageError(f"{self.directory}: this directory holds no runs yet.")
        return TuningInfo.from_data(data)

    def get_resume_state(self) -> ResumeState | None:
        data = self._get_meta(MetaKey.RESUME_STATE)
        return None if data is None else ResumeState.from_data(data)

    def get_result(self) -> TuningResult | None:
        """Return the result, or None while the tuning is unfinished."""
        data = self._get_meta(MetaKey.RESULT)
        return None if data is None else TuningResult.from_data(data)

    def get_test(self) -> dict[str, Any] | None:
        """Return the summary of the final test, with the keys of the result's JSON."""
        test: dict[str, Any] | None = self._get_meta(MetaKey.TEST)
        return test

    def get_test_identity(self) -> str | None:
        identity: str | None = self._get_meta(MetaKey.TEST_IDENTITY)
        return identity

    def get_origin_id(self) -> str | None:
        """Return the name of the user's private record of the call that made this result."""
        origin_id: str | None = self._get_meta(MetaKey.ORIGIN_ID)
        return origin_id

    def get_trajectory(self) -> list[TrajectoryPoint]:
        sql = "SELECT runs, seconds, target_seconds, config FROM trajectory WHERE rank = 0 ORDER BY runs"
        return list(map(TrajectoryPoint._make, self._query(sql)))

    def get_incumbent_id(self) -> int | None:
        """Return the config id of the latest recommendation."""
        config_id: int | None = self._query_value(
            "SELECT config FROM trajectory WHERE rank = 0 ORDER BY runs DESC LIMIT 1"
        )
        return config_id

    def count_journal_entries(self, attempt: int) -> int:
        return int(self._query_value("SELECT count(*) FROM journal WHERE attempt = ?", attempt))

    def get_journal_page(self, attempt: int, first_step: int) -> list[JournalEntry]:
        sql = "SELECT runs, kind, value FROM journal WHERE attempt = ? AND step >= ? ORDER BY step LIMIT ?"
        return list(map(JournalEntry._make, self._query(sql, attempt, first_step, _PAGE_ROW_COUNT)))

    def get_sources(self) -> dict[int, dict[str, Any]]:
        """Return the description of each source of imported runs, by its id."""
        return {source_id: json.loads(text) for source_id, text in self._query("SELECT * FROM sources")}

    # Phases

    def get_phases(self) -> list[PhaseRecord]:
        phases = []
        for phase_id, kind, identity, text in self._query("SELECT * FROM phases ORDER BY id"):
            about, is_retired = json.loads(text), identity == RETIRED_IDENTITY
            phases.append(
                PhaseRecord(phase_id, PhaseKind(kind), about["instances"], about["cutoff"], is_retired)
            )
        return phases

    def get_dependencies(self, phase: int) -> dict[str, str]:
        """Return the digest or version of each file and library that the phase's runs loaded."""
        return self._query_json("SELECT digests FROM dependencies WHERE phase = ?", phase) or {}

    def get_totals(self, phase: int = TUNING_PHASE) -> PhaseTotals:
        sql = """SELECT coalesce(max(id) + 1, 0), count(*), total(seconds), total(busy),
                        coalesce(max(finished_at), 0.0) FROM runs WHERE phase = ?"""
        return PhaseTotals._make(self._query(sql, phase)[0])

    def count_statuses(self, phase: int = TUNING_PHASE) -> dict[str, int]:
        # Grouping sorts its rows, so it gets only the unsuccessful runs, which are usually few.
        sql = "SELECT status, count(*) FROM runs WHERE phase = ? AND status != 'ok' GROUP BY status"
        counts: dict[str, int] = dict(self._query(sql, phase))
        counts["ok"] = self._query_value("SELECT count(*) FROM runs WHERE phase = ? AND status = 'ok'", phase)
        return {status: count for status, count in sorted(counts.items()) if count}

    def has_results(self, phase: int) -> bool:
        """Return whether the phase has a run that neither failed nor was rejected."""
        sql = "SELECT 1 FROM runs WHERE phase = ? AND status NOT IN ('failed', 'rejected') LIMIT 1"
        return self._query_value(sql, phase) is not None

    # Configs

    def get_config(self, config_id: int) -> dict[str, Any]:
        """Return the values of a config, sorted by parameter name."""
        return dict(self._query_json("SELECT config FROM configs WHERE id = ?", config_id))

    def find_config_id(self, config: Config) -> int | None:
        config_id: int | None = self._query_value("SELECT id FROM configs WHERE config = ?", config.key)
        return config_id

    def get_config_totals(self) -> list[ConfigTotals]:
        """Return the run counts of each config of the tuning, by config id."""
        sql = "SELECT config, min(id), count(*), sum(status = 'ok') FROM runs WHERE phase = ? GROUP BY 1 ORDER BY 1"
        return list(map(ConfigTotals._make, self._query(sql, TUNING_PHASE)))

    # Runs

    def iterate_runs(
        self, phase: int = TUNING_PHASE, first_id: int = 0, end_id: int = 2**62
    ) -> Iterator[RunRecord]:
        """Yield the runs with ids from `first_id` up to but excluding `end_id`, in order."""
        sql = "SELECT * FROM runs WHERE phase = ? AND id >= ? AND id < ? ORDER BY id LIMIT ?"
        while True:
            page = self._query_runs(sql, phase, first_id, end_id, _PAGE_ROW_COUNT)
            yield from page
            if len(page) < _PAGE_ROW_COUNT:
                return
            first_id = page[-1].id + 1

    def get_run(self, phase: int, run_id: int) -> RunRecord:
        return next(self.iterate_runs(phase, run_id, run_id + 1))

    def get_config_runs(self, config_ids: Iterable[int], max_runs_per_config: int = 2**62) -> list[RunRecord]:
        """Return the first tuning runs of each of these configs, by config id and then run id."""
        sql = """SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY config ORDER BY id) AS position FROM runs
                 WHERE phase = ? AND config IN (SELECT value FROM json_each(?))) WHERE position <= ?"""
        rows = self._query(sql, TUNING_PHASE, json.dumps(list(config_ids)), max_runs_per_config)
        return [RunRecord._make(row[:-1]) for row in rows]

    def get_runs_finished_after(self, phase: int, seconds: float) -> list[RunRecord]:
        return self._query_runs("SELECT * FROM runs WHERE phase = ? AND finished_at > ?", phase, seconds)

    def get_quickest_successes(self, config_id: int | None) -> list[RunRecord]:
        """Return the quickest successful tuning run of this config, and that of all other configs."""
        sql = "SELECT *, min(busy) FROM runs WHERE phase = ? AND status = 'ok' GROUP BY config IS ?"
        return [RunRecord._make(row[:-1]) for row in self._query(sql, TUNING_PHASE, config_id)]

    def get_metric_names(self) -> list[str]:
        """Return the names of the metrics besides the cost and the seconds, in the order of first use."""
        return [name for (name,) in self._query("SELECT DISTINCT key FROM runs, json_each(runs.metrics)")]

    def has_costs(self) -> bool:
        """Return whether any run has a cost of the target's own."""
        return self._query_value("SELECT 1 FROM runs WHERE cost IS NOT NULL LIMIT 1") is not None

    def get_failure_groups(self, max_count: int) -> Sequence[FailureGroup]:
        """Return the most frequent kinds of failed tuning runs."""
        sql = """SELECT count(*), status, message FROM runs WHERE phase = ? AND status IN ('failed', 'rejected')
                 GROUP BY status, substr(message, 1, ?) ORDER BY 1 DESC LIMIT ?"""
        return list(
            map(FailureGroup._make, self._query(sql, TUNING_PHASE, _MESSAGE_PREFIX_LENGTH, max_count))
        )

    def _query_runs(self, sql: str, *parameters: Any) -> list[RunRecord]:
        return list(map(RunRecord._make, self._query(sql, *parameters)))
