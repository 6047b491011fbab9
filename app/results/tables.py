"""A store's contents as flat tables. Rows are generated one by one, so that a large table can be streamed."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

lazy import pandas as pd

from tunery.core.errors import make_unknown_name_error
from tunery.core.findings import Table
from tunery.core.objective import Objective
from tunery.core.storage import RunRecord, StoreReader
from tunery.core.target import Status
lazy from tunery.analysis.front import build_front_table
lazy from tunery.analysis.importance import build_importance_table, build_marginal_table

_LEADING_RUN_COLUMNS = [
    "phase",
    "run",
    "config",
    "instance",
    "seed",
    "status",
    "cost",
    "seconds",
    "bound",
    "finished_at",
]
_TRAILING_RUN_COLUMNS = ["message", "details"]
_TRAJECTORY_COLUMNS = ["runs", "seconds", "target_seconds", "config"]
_STATUSES = {status.value: status for status in Status}
_CONFIG_CACHE_SIZE = 4096


class TableStream(NamedTuple):
    """A table whose rows can be iterated once."""

    columns: list[str]
    rows: Iterator[Sequence[Any]]

    @classmethod
    def from_table(cls, table: Table) -> TableStream:
        return cls(list(table.columns), iter(table.rows))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows), columns=self.columns)


def compute_user_cost(objective: Objective, run: RunRecord, cutoff: float | None) -> float | None:
    """Return the penalised cost of `run` in the user's direction; None if it was capped or failed without a cost."""
    if run.status == "capped":
        return None
    cost = objective.compute_cost(_STATUSES[run.status], run.get_value(objective), None, cutoff)
    return objective.sign * cost if math.isfinite(cost) else None


def _qualify_duplicates(names: Sequence[str], reserved_names: Sequence[str], prefix: str) -> list[str]:
    return [f"{prefix}.{name}" if name in reserved_names else name for name in names]


def _make_config_reader(store: StoreReader, names: Sequence[str]) -> Callable[[int], tuple[Any, ...]]:
    """Return a function from a config id to the values of the parameters `names`."""

    @lru_cache(maxsize=_CONFIG_CACHE_SIZE)
    def read_config(config_id: int) -> tuple[Any, ...]:
        return tuple(map(store.get_config(config_id).get, names))

    return read_config


def _stream_runs(store: StoreReader) -> TableStream:
    info = store.get_info()
    objective, parameter_names = info.objective, list(info.space["parameters"])
    read_config = _make_config_reader(store, parameter_names)
    metric_names = store.get_metric_names()
    if objective.metric != "cost" and "cost" not in metric_names and store.has_costs():
        metric_names.append("cost")
    columns = list(_LEADING_RUN_COLUMNS)
    columns += _qualify_duplicates(parameter_names, columns + _TRAILING_RUN_COLUMNS, "parameter")
    columns += _qualify_duplicates(metric_names, columns + _TRAILING_RUN_COLUMNS, "metric")
    columns += _TRAILING_RUN_COLUMNS

    def iterate_rows() -> Iterator[Sequence[Any]]:
        for phase in store.get_phases():
            phase_kind = phase.kind.value
            for run in store.iterate_runs(phase.id):
                yield (
                    phase_kind,
                    run.id + 1,
                    run.config_id,
                    phase.instance_names[run.instance],
                    run.seed,
                    run.status,
                    compute_user_cost(objective, run, phase.cutoff),
                    run.seconds,
                    run.bound,
                    run.finished_at,
                    *read_config(run.config_id),
                    *(map(run.get_metrics(objective).get, metric_names) if metric_names else ()),
                    run.message,
                    run.details_json,
                )

    return TableStream(columns, iterate_rows())


def _stream_trajectory(store: StoreReader) -> TableStream:
    parameter_names = list(store.get_info().space["parameters"])
    read_config = _make_config_reader(store, parameter_names)
    columns = _TRAJECTORY_COLUMNS + _qualify_duplicates(parameter_names, _TRAJECTORY_COLUMNS, "parameter")
    return TableStream(columns, ((*point, *read_config(point.config_id)) for point in store.get_trajectory()))


STORED_TABLES: dict[str, Callable[[StoreReader], TableStream]] = {
    "runs": _stream_runs,
    "trajectory": _stream_trajectory,
}
#: Tables that are computed from the runs. The lambdas keep the imports lazy.
_DERIVED_TABLES: dict[str, Callable[[StoreReader], Table]] = {
    "importance": lambda store: build_importance_table(store),
    "marginals": lambda store: build_marginal_table(store),
    "front": lambda store: build_front_table(store),
}


def stream_table(store: StoreReader, name: str) -> TableStream:
    """Return a stored table, a table among the findings by its title, or a derived table, in this precedence."""
    if name in STORED_TABLES:
        return STORED_TABLES[name](store)
    result = store.get_result()
    findings = result.findings if result else ()
    attached_tables = {finding.title: finding for finding in findings if isinstance(finding, Table)}
    if name in attached_tables:
        return TableStream.from_table(attached_tables[name])
    if name.lower() in _DERIVED_TABLES:
        return TableStream.from_table(_DERIVED_TABLES[name.lower()](store))
    raise make_unknown_name_error("table", name, [*STORED_TABLES, *_DERIVED_TABLES, *attached_tables])


def read_frame(directory: Path, name: str) -> pd.DataFrame:
    """Read the table `name` of a result directory as a data frame."""
    with StoreReader(directory) as store:
        return stream_table(store, name).to_frame()
