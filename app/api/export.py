"""`tunery export`: the tables of a result or a comparison as CSV, JSON, Markdown or LaTeX."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

lazy import pandas as pd

from tunery.comparison.comparison import MANIFEST_FILE_NAME, Comparison
from tunery.core.errors import make_unknown_name_error
from tunery.core.findings import dump_finding
from tunery.core.io.files import open_atomic
from tunery.core.storage import StoreKind, StoreReader
from tunery.reporting.table_writers import WRITERS, write_json
from tunery.results.result import Result
from tunery.results.tables import STORED_TABLES, TableStream, stream_table

_EXTENSIONS_BY_FORMAT = {"csv": "csv", "json": "json", "markdown": "md", "latex": "tex"}

#: Further keys for the JSON object, and the tables by name.
type _Contents = tuple[dict[str, Any], dict[str, TableStream]]


def export(
    result: Result | Comparison | str | os.PathLike[str],
    output: str | os.PathLike[str] | TextIO | None = None,
    *,
    format: str | None = None,
    table: str | None = None,
) -> pd.DataFrame | None:
    """Write a table of a result or a comparison, or return it as a data frame.

    Args:
        result: A result, a comparison, or the directory of either.
        output: A path or an open text file. Without it, the table is returned.
        format: `csv`, `json`, `markdown` or `latex`. By default, the extension of `output` decides, and
            otherwise it is CSV. JSON without a `table` holds the summary and all stored tables.
        table: For a tuning, `runs` (the default), `trajectory`, `importance`, `marginals`, `front`, or the
            title of a finding. For a comparison, the title of a table in its report; by default `tunings`.

    Returns:
        The table if there is no `output`, and otherwise None.

    Raises:
        InputError: The format or the table is unknown.
        StorageError: The result cannot be read, or `output` cannot be written.
    """
    directory = result.folder if isinstance(result, Result | Comparison) else Path(result)
    extension = _select_extension(format, output)
    export_all = extension == "json" and table is None and output is not None
    with ExitStack() as stack:
        if (directory / MANIFEST_FILE_NAME).exists():
            header, tables = _read_comparison(Comparison(directory), table, export_all)
        else:
            header, tables = _read_store(stack.enter_context(StoreReader(directory)), table, export_all)
        if output is None:
            (stream,) = tables.values()
            return stream.to_frame()
        with open_atomic(output) as file:
            if extension == "json":
                write_json(file, header, tables)
            else:
                (stream,) = tables.values()
                WRITERS[extension](file, stream.columns, stream.rows)
    return None


def _select_extension(format_name: str | None, output: object) -> str:
    """Return the file extension that stands for the output format."""
    extensions = _EXTENSIONS_BY_FORMAT.values()
    if not format_name:
        suffix = Path(output).suffix[1:].lower() if isinstance(output, str | os.PathLike) else ""
        return suffix if suffix in extensions else "csv"
    extension = _EXTENSIONS_BY_FORMAT.get(format_name.lower(), format_name.lower())
    if extension not in extensions:
        raise make_unknown_name_error("format", extension, _EXTENSIONS_BY_FORMAT)
    return extension


def _read_comparison(comparison: Comparison, table_name: str | None, export_all: bool) -> _Contents:
    if export_all:
        return comparison.summary, {}
    tables_by_title = {title.lower(): table for title, table in comparison.raw_tables.items()}
    if (table := tables_by_title.get((table_name or "tunings").lower())) is None:
        raise make_unknown_name_error("table", str(table_name), comparison.raw_tables)
    return {}, {table.title: TableStream.from_table(table)}


def _read_store(store: StoreReader, table_name: str | None, export_all: bool) -> _Contents:
    info, header = store.get_info(), {}
    if export_all and store.get_kind() is StoreKind.TUNING:
        result = Result(store.directory)
        header = {
            "result": result.summary,
            "space": info.space,
            "findings": list(map(dump_finding, result.findings)),
        }
    names = STORED_TABLES if export_all else [table_name or "runs"]
    return header, {name: stream_table(store, name) for name in names}
