"""A parser for ETC files: a list with one time per line, or a table with one row per task."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import (
    InputError,
    TableRow,
    check_decimal_separators,
    prefix_errors_with,
    read_rows,
    read_text,
)
from tunery.targets.pacga.etc import Etc, check_size, make_etc

type Size = tuple[int, int]

#: The size assumed for a list of 8,192 times without a size line: that of the files of Braun et al.
BRAUN_SIZE = (512, 16)

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_NUMBER_LIKE = re.compile(r"[-+.,]?\d[\d.,'\s]*([eE][-+]?\d+)?")
_SIZE_LINE = re.compile(r"(\d{1,9})[\sx,;]+(\d{1,9})([\s,;]+0)?", re.ASCII | re.IGNORECASE)
_SIZE_IN_NAME = re.compile(r"(\d{1,9})x(\d{1,9})", re.ASCII | re.IGNORECASE)
_READY = re.compile(r"ready([ _-]?times?)?:?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_NAME_HEADER = re.compile(r"((task|job)s?[ _-]?)?(id|name|index|number|no\.?|#)?", re.IGNORECASE)
_SIZE_LINE_HINT = "Put the numbers of tasks and machines on the first line, as in '512 16 0'."


def read_etc(path: Path) -> Etc:
    with prefix_errors_with(path):
        return _try_read_plain_list(path) or _read_table(path)


def _try_read_plain_list(path: Path) -> Etc | None:
    """Parse the standard format in one step. Return None otherwise, so that `_read_table` reports the line."""
    text = read_text(path).strip()
    first, _, rest = text.partition("\n")
    size = _parse_size(first.strip())
    body = rest if size else text
    if not re.fullmatch(r"[0-9.eE+\n]+", body):
        return None
    try:
        values = np.array(body.split(), np.float64)
    except ValueError:
        return None
    return _from_list(path, values, size)


def _parse_size(line: str) -> Size | None:
    match = _SIZE_LINE.fullmatch(line)
    return (int(match[1]), int(match[2])) if match else None


def _from_list(path: Path, values: NDArray[np.float64], size: Size | None) -> Etc:
    """Build an instance from times in row-major order, optionally followed by one ready time per machine."""

    def has_size(task_count: float, machine_count: float, header_length: int = 0) -> bool:
        return len(values) - header_length in (task_count * machine_count, (task_count + 1) * machine_count)

    if size is None:
        sizes_in_name = [
            (int(task_count), int(machine_count))
            for task_count, machine_count in _SIZE_IN_NAME.findall(path.name)
        ]
        leading_values = [float(value) for value in values[:2]]
        if (
            len(values) > 2
            and all(map(float.is_integer, leading_values))
            and has_size(leading_values[0], leading_values[1], header_length=2)
        ):
            size, values = (
                (int(leading_values[0]), int(leading_values[1])),
                values[2:],
            )  # the header takes two lines
        elif sizes_in_name or has_size(*BRAUN_SIZE):
            size = sizes_in_name[0] if sizes_in_name else BRAUN_SIZE
        else:
            raise InputError(
                f"cannot determine how many machines these {len(values):,} times are for. {_SIZE_LINE_HINT}"
            )
    task_count, machine_count = size
    check_size(task_count, machine_count)
    if not has_size(task_count, machine_count):
        raise InputError(
            f"{task_count:,} tasks x {machine_count:,} machines need {task_count * machine_count:,} times, "
            f"or {machine_count:,} more with ready times, but there are {len(values):,}. "
            "Correct the header or the times."
        )
    rows = values.reshape(-1, machine_count)
    return make_etc(rows[:task_count], rows[task_count] if len(rows) > task_count else None)


def _read_table(path: Path) -> Etc:
    rows, separator = read_rows(path)
    if separator is None:  # too few rows contain one, as with a size line and a single task
        rows, separator = [(line, [cell.strip() for cell in text.split(",")]) for line, (text,) in rows], ","
    rows = [(line, _split_mixed_separators(cells)) for line, cells in rows if any(cells)]
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data_row(cells)), None)
    if first is None:
        raise InputError(
            "there are no times in this file. Write one per line, or a table with one row per task."
        )
    # The size line may precede a header, and need not use the table's separator.
    size, preamble, body = None, rows[:first], rows[first:]
    if len(body) > 1 and (size := _find_size_line(path, body)):
        preamble, body = [], body[1:]
        while len(body) > 1 and not _is_data_row(body[0][1]):
            preamble.append(body.pop(0))
    header = _extract_header(path, preamble, body)
    if header is None and separator == "," and all(len(cells) <= 2 for _, cells in body):
        body = _join_decimal_commas(path, body, size)
    body, ready_rows = _drop_label_columns(path, body, header)
    check_decimal_separators(path, body + ready_rows, separator)

    widths = Counter(len(cells) for _, cells in body)
    width = widths.most_common(1)[0][0]
    is_wrapped = size and width != size[1] and (len(widths) > 1 or len(body) != size[1])
    if not ready_rows and (width == 1 or is_wrapped):
        return _from_list(path, _parse_times(path, body), size)
    for line, cells in body + ready_rows:
        if len(cells) != width:
            raise InputError(f"{path}, line {line}: expected {width} times but found {len(cells)}.")
    times = _parse_times(path, body).reshape(-1, width)
    if size is None and header is None:
        _reject_index_row_or_column(path, body[0][0], times)
    if size and not ready_rows and width == size[1]:
        return _from_list(path, times.ravel(), size)
    if size and size != times.shape:
        raise InputError(f"the header says {size[0]} x {size[1]}, but the table is {len(times)} x {width}.")
    return make_etc(times, _parse_times(path, ready_rows) if ready_rows else None)


def _split_mixed_separators(cells: list[str]) -> list[str]:
    """Drop empty cells at the end, and split where separators are mixed."""
    while cells and not cells[-1]:
        cells = cells[:-1]
    parts = [part for cell in cells for part in re.split(r"[\s;]+", cell)]
    # Three digits after a space may be a thousands group; such a cell is not split, and is rejected later.
    has_digit_groups = any(re.search(r"^\d{1,3}\s\d{3}(?![\d\s])", cell) for cell in cells)
    return (
        parts
        if len(parts) > len(cells) and not has_digit_groups and all(map(_NUMBER.fullmatch, parts))
        else cells
    )


def _is_data_row(cells: list[str]) -> bool:
    """Test whether a row is mostly numbers, or a label and a number."""
    is_numeric = [bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells]
    return 2 * sum(is_numeric) > len(is_numeric) or is_numeric == [False, True]


def _find_size_line(path: Path, rows: list[TableRow]) -> Size | None:
    """Return the size that the first row states, or None if it is a data row."""
    (line, cells), rest = rows[0], rows[1:]
    size = _parse_size(" ".join(cells))
    if size is None or len(cells) == 3 or any(len(row) != len(cells) for _, row in rest):
        return size
    if size[1] == 2 and len(rest) - size[0] in (0, 1):
        raise InputError(
            f"{path}, line {line}: this could be the size or the first task. "
            f"Write the size as '{size[0]} 2 0', or put headers above the columns."
        )
    return None


def _extract_header(path: Path, preamble: list[TableRow], body: list[TableRow]) -> list[str] | None:
    """Return the column headers. A numeric header row is removed from `body`."""
    corner, *others = body[0][1]
    if (
        len(body) > 1
        and others
        and _NAME_HEADER.fullmatch(corner)
        and not preamble[-1:]
        and _is_index_sequence(others, 1)
    ):
        return body.pop(0)[1]
    width = len(body[0][1])
    for line, cells in preamble:
        if len(cells) == width > 1 and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= width:
            raise InputError(f"{path}, line {line}: this row mixes text and numbers. Correct or remove it.")
    return preamble[-1][1] if preamble and len(preamble[-1][1]) >= max(2, width - 1) else None


def _join_decimal_commas(path: Path, body: list[TableRow], size: Size | None) -> list[TableRow]:
    """Rejoin cells such as `12,5` that are one time, not two. Only a stated `size` resolves the ambiguity."""
    if not all(cell.isdigit() for _, cells in body for cell in cells) or max(len(c) for _, c in body) < 2:
        return body
    if size is None:
        raise InputError(
            f"{path}, line {body[0][0]}: the comma could be a decimal mark or a separator. {_SIZE_LINE_HINT}"
        )
    has_two_columns = size[1] == 2 and len(body) - size[0] in (0, 1)
    return body if has_two_columns else [(line, [",".join(cells)]) for line, cells in body]


def _drop_label_columns(
    path: Path, body: list[TableRow], header: list[str] | None
) -> tuple[list[TableRow], list[TableRow]]:
    """Return the time cells of the task rows, and of the row labelled 'ready' if there is one."""
    body = [(line, cells) for line, cells in body if not _SUMMARY.fullmatch(cells[0])]
    task_rows = [(line, cells) for line, cells in body if not any(map(_READY.fullmatch, cells))]
    ready_rows = [(line, cells) for line, cells in body if any(map(_READY.fullmatch, cells))]
    if len(ready_rows) > 1:
        raise InputError(f"{path}, line {ready_rows[1][0]}: this is a second row of ready times. Keep one.")
    if not task_rows:
        raise InputError("there are no tasks in this file.")
    columns = list(zip(*(cells for _, cells in task_rows), strict=False))
    # Without a header, only the first column can safely be treated as labels.
    label_columns = {
        i for i, column in enumerate(columns if header else columns[:1]) if _is_text_column(column)
    }
    if header and len(header) == len(columns):
        label_columns |= {
            i for i, word in enumerate(header) if _NAME_HEADER.fullmatch(word) and (word or i == 0)
        }
    if header and 0 not in label_columns:
        if len(header) == len(columns) - 1 and _is_index_sequence(columns[0], 1):
            label_columns.add(0)  # R omits the header of the row names
        elif not label_columns and _is_index_sequence(columns[0], 3):
            raise InputError(
                f"{path}, line {task_rows[0][0]}: the first column holds consecutive integers. "
                "Name it 'task' or remove it."
            )
    if len(label_columns) == len(columns):
        label_columns = set()

    def select_time_cells(cells: list[str]) -> list[str]:
        return [cell for i, cell in enumerate(cells) if i not in label_columns and not _READY.fullmatch(cell)]

    return [(line, select_time_cells(cells)) for line, cells in task_rows], [
        (line, select_time_cells(cells)) for line, cells in ready_rows
    ]


def _is_text_column(column: tuple[str, ...]) -> bool:
    return not any(map(_NUMBER_LIKE.fullmatch, column)) and not all(cell[:1].isdigit() for cell in column)


def _is_index_sequence(values: Any, min_length: int) -> bool:
    """Test whether `values` is 0, 1, 2, ... or 1, 2, 3, ..., with at least `min_length` elements."""
    texts = [str(value).removesuffix(".0") for value in values]
    return len(texts) >= min_length and any(
        texts == [str(i + start) for i in range(len(texts))] for start in (0, 1)
    )


def _reject_index_row_or_column(path: Path, line: int, times: NDArray[np.float64]) -> None:
    """Reject a row or column of indices, which would otherwise be read as a task or a machine."""
    for name, values in (("row", times[0]), ("column", times[:, 0])):
        if _is_index_sequence(values, 2 if values[0] == 0 else 4):
            raise InputError(
                f"{path}, line {line}: the first {name} holds consecutive integers, which may be indices. "
                f"If they are, remove it. If not: {_SIZE_LINE_HINT}"
            )


def _parse_times(path: Path, rows: list[TableRow]) -> NDArray[np.float64]:
    cells = [cell for _, row in rows for cell in row]
    other_mark = "." if any("," in cell for cell in cells) else ","
    for line, row in rows:
        for cell in row:
            if not _NUMBER.fullmatch(cell) or other_mark in cell or cell.startswith("-"):
                raise InputError(
                    f"{path}, line {line}: '{cell[:40]}' is not a time. Write a number that is not negative, "
                    "with one decimal mark in the whole file and no thousands separators."
                )
    return np.array([cell.replace(",", ".") for cell in cells], np.float64)
