"""Reading initial configs from mappings, or from a table with a column for each parameter."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunery.core.config import Config
from tunery.core.errors import InputError, make_unknown_name_error, prefix_errors_with
from tunery.core.io.tables import read_rows
from tunery.core.space import Choice, Numeric, Space

_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")
_INACTIVE_MARKERS = ("NA", "<NA>", "")


def read_initial_configs(source: Any, base_directory: Path, space: Space) -> tuple[Config, ...]:
    """Read the distinct configs of a table file, a mapping or a list of mappings."""
    if isinstance(source, str | os.PathLike):
        return _read_config_table(base_directory / source, space)
    configs = []
    for number, values in enumerate([source] if isinstance(source, Mapping) else source, start=1):
        with prefix_errors_with(f"'initial' config {number}"):
            if not isinstance(values, Mapping):
                raise InputError("write it as a table of names and values.")
            configs.append(space.config(values))
    return tuple(dict.fromkeys(configs))


def _read_config_table(path: Path, space: Space) -> tuple[Config, ...]:
    rows, separator = read_rows(path, separators=(";", ","))
    if separator is None:
        rows = [(line, _split_irace_row(cells[0])) for line, cells in rows]
    names = {name.casefold(): name for name in space.names} | {name: name for name in space.names}
    # The header is the first row in which most cells are parameter names. A title may precede it.
    is_header = [2 * sum(cell.casefold() in names for cell in cells) > len(cells) for _, cells in rows]
    header_index = is_header.index(True) if any(is_header) else 0
    if len(rows) < header_index + 2:
        raise InputError(f"{path}: expected a row of parameter names and a row for each config.")
    line, header = rows[header_index]
    with prefix_errors_with(path, line):
        for cell in header:
            if cell and cell.casefold() not in names:
                raise make_unknown_name_error("parameter", cell, space.names)
    columns = [names.get(cell) or names.get(cell.casefold()) for cell in header]
    configs = []
    for line, cells in rows[header_index + 1 :]:
        with prefix_errors_with(path, line):
            if len(cells) == len(columns) + 1 and separator is None:  # R's row names
                cells = cells[1:]
            if len(cells) != len(columns):
                raise InputError(
                    f"expected {len(columns)} values but found {len(cells)}. Write NA where inactive."
                )
            row = {name: cell for name, cell in zip(columns, cells, strict=True) if name is not None}
            config = space.config(_select_active_values(row, space, has_decimal_comma=separator == ";"))
            configs.append(config)
            for name in config:
                if name in row and row[name] in _INACTIVE_MARKERS and row[name] != config[name]:
                    raise InputError(f"'{name}' is active in this config, so it needs a value.")
    return tuple(dict.fromkeys(configs))


def _split_irace_row(text: str) -> list[str]:
    """Split a row at spaces and tabs outside quotes, and drop its comment."""
    return ["".join(groups) for groups in _WORD.findall(re.split(r"\s#", text)[0])]


def _select_active_values(cells: dict[str, str], space: Space, *, has_decimal_comma: bool) -> dict[str, str]:
    values = {}
    for name, cell in cells.items():
        parameter = space[name]
        if cell not in _INACTIVE_MARKERS or (isinstance(parameter, Choice) and cell in parameter.values):
            values[name] = (
                cell.replace(",", ".") if has_decimal_comma and isinstance(parameter, Numeric) else cell
            )
    return values
