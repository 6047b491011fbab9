"""Reading CSV-like tables, such as instance features and optima, with detection of their dialect."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from tunery.core.errors import InputError, prefix_errors_with
from tunery.core.io.files import read_text

#: A line number, from 1, and the cells of that line.
type TableRow = tuple[int, list[str]]

# Semicolons and tabs come first: where they occur, a comma is a decimal mark.
_SEPARATORS = (";", "\t", ",", "|", ":", " ")
_MISSING_VALUES = {"", "na", "n/a", "nan", "null", "-"}
_NUMBER_LIKE = re.compile(r"[-+\u2212]?([.,]?\d[\d.,'\s]*(e[-+]?\d+)?%?|inf(inity)?)", re.IGNORECASE)
_COMMENT = re.compile(r'[" \t]*#(?!N/A|NAME\?|[A-Z/0]+!)')  # but not a spreadsheet's error value
_NAME_HEADING = re.compile(r"(instance|file|problem)s?([ _-]?name)?|name", re.IGNORECASE)
_UNCLOSED_QUOTE = re.compile(r'(^|[;,\t])"([^"]|"")*$')
_THOUSANDS_GROUPING = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class NumberTable:
    """A table of numbers with named rows.

    Attributes:
        columns: The headings of the numeric columns; empty if the file has no header.
        rows: The numbers of each row, by its name. A missing value is NaN.
        text_columns: The other columns, by quoted heading or by number: each cell with its line number.
    """

    columns: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]
    text_columns: dict[str, list[tuple[int, str]]]


def read_rows(path: Path, separators: Sequence[str] = _SEPARATORS) -> tuple[list[TableRow], str | None]:
    """Read the cells of a table and detect its separator. Comments and blank rows are skipped.

    Args:
        path: The file.
        separators: The candidates, in order of priority; by default semicolon, tab, comma, bar, colon, space.

    Returns:
        The rows with their line numbers, and the separator. If no candidate is in use, the separator is None
        and each row has one cell.

    Raises:
        InputError: The file cannot be read, or is not a table.
    """
    lines = [
        (number, line.strip(" "))
        for number, line in _join_multiline_cells(path)
        if not _COMMENT.match(line) and line.strip(';,"\t ') and not re.fullmatch("sep=.", line)
    ]
    # A title may hold any character, so the last rows decide.
    last_lines = [re.sub('"[^"]*"', "x", line).strip() for _, line in lines[-3:]]
    separator = next(
        (each for each in separators if 2 * sum(each in line for line in last_lines) > len(last_lines)), None
    )
    if separator is None:
        return [(number, [line]) for number, line in lines], None
    try:
        cells = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for _, line in lines]
    except csv.Error as error:
        raise InputError(f"{path}: this is not a table: {error}.") from None
    rows = [(number, [cell.strip() for cell in row]) for (number, _), row in zip(lines, cells, strict=True)]
    return rows, separator


def _join_multiline_cells(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of a table. A line break within a quoted cell becomes a space."""
    lines = enumerate(read_text(path).split("\n"), start=1)
    for number, line in lines:
        parts = [line]
        if line.count('"') % 2 and _UNCLOSED_QUOTE.search(line) and not line.lstrip().startswith("#"):
            for _, continuation in lines:
                parts.append(continuation)
                if continuation.count('"') % 2:
                    break
            else:
                raise InputError(f"{path}, line {number}: a quoted cell has no closing quote.")
        yield number, " ".join(parts)


def read_number_table(path: Path) -> NumberTable:
    """Read a column of names and columns of numbers, under an optional title and header.

    A percentage is read as a fraction. Further columns of text are returned unparsed.

    Args:
        path: The file.

    Returns:
        The table.

    Raises:
        InputError: The file has no such columns, a row has the wrong length, a number is malformed or
            ambiguous, or a heading or a name is repeated with different values.
    """
    rows, separator = read_rows(path)
    rows = _drop_empty_columns(rows)
    widths = Counter(len(cells) for _, cells in reversed(rows))
    width = widths.most_common(1)[0][0] if rows else 0
    rows = _skip_title(rows, width)
    numeric_columns = [index for index in range(width) if _is_numeric_column(rows[1:] or rows, index)]
    header, rows = _split_header(rows, width, numeric_columns)
    name_candidates = [index for index, heading in enumerate(header) if _NAME_HEADING.fullmatch(heading)]
    name_candidates += [index for index in range(width) if index not in numeric_columns]
    name_column = name_candidates[0] if name_candidates else 0
    numeric_columns = [
        index for index in numeric_columns if index != name_column and (not header or header[index])
    ]
    if not rows or not numeric_columns:
        raise InputError(f"{path}: expected a column of instance names and at least one of numbers.")
    columns = tuple(header[index] for index in numeric_columns if header)
    if len(set(columns)) < len(columns):
        raise InputError(f"{path}: two columns have the same heading.")
    for line, cells in rows:
        if any(cells[width:]) or (len(cells) < width and separator != "\t"):
            raise InputError(f"{path}, line {line}: expected {width} cells but found {len(cells)}.")
        cells += [""] * (width - len(cells))
    parsed = _parse_numbers(
        path, [(line, [cells[index] for index in numeric_columns]) for line, cells in rows], separator
    )
    table: dict[str, tuple[float, ...]] = {}
    for (line, cells), values in zip(rows, parsed, strict=True):
        name = cells[name_column]
        if repr(table.setdefault(name, values)) != repr(values):  # as text, so that NaN equals NaN
            raise InputError(
                f"{path}, line {line}: '{name}' appears twice with different values. Keep one row."
            )
    text_columns = {
        f"'{header[index]}'" if header else str(index + 1): [(line, cells[index]) for line, cells in rows]
        for index in range(width)
        if index != name_column and index not in numeric_columns and (not header or header[index])
    }
    return NumberTable(columns, table, text_columns)


def _skip_title(rows: list[TableRow], width: int) -> list[TableRow]:
    rows = list(dropwhile(lambda row: _is_title(row[1], width), rows))
    # In a table of two columns, a padded title looks like a row without a value unless a header follows.
    start = next((index for index, (_, cells) in enumerate(rows) if any(cells[1:])), 0)
    if start and len(rows[start][1]) == width and _is_header(rows[start][1], [width - 1]):
        return rows[start:]
    return rows


def _split_header(
    rows: list[TableRow], width: int, numeric_columns: list[int]
) -> tuple[list[str], list[TableRow]]:
    """Return the header, which is empty if there is none, and the rows below it."""
    header: list[str] = []
    for index, (_, cells) in enumerate(rows):
        padded_cells = [""] * (width - len(cells)) + cells  # R omits the heading of the name column
        # Two words above a table of two columns may be a title, so a second header may follow them.
        is_header_final = bool(header) and all(header) and width > 2
        if is_header_final or not _is_header(padded_cells, numeric_columns):
            return header, rows[index:]
        header = padded_cells
    return header, []


def _parse_numbers(path: Path, rows: list[TableRow], separator: str | None) -> list[tuple[float, ...]]:
    """Parse all cells as numbers, with either a decimal point or a decimal comma throughout."""
    has_decimal_comma = separator != "," and any("," in cell for _, cells in rows for cell in cells)
    parsed = []
    for line, cells in rows:
        with prefix_errors_with(path, line):
            parsed.append(tuple(_parse_number(cell, has_decimal_comma) for cell in cells))
    check_decimal_separators(path, rows, separator)
    return parsed


def _drop_empty_columns(rows: list[TableRow]) -> list[TableRow]:
    used_columns = {index for _, cells in rows for index, cell in enumerate(cells) if cell}
    return [
        (line, [cell for index, cell in enumerate(cells) if index in used_columns]) for line, cells in rows
    ]


def _is_title(cells: list[str], width: int) -> bool:
    is_padded = width > 2 and not any(cells[1:]) and len(cells) == width
    return is_padded or not max(2, width - 1) <= len(cells) <= width


def _is_numeric_column(rows: list[TableRow], column: int) -> bool:
    cells = [
        row[column] for _, row in rows if column < len(row) and row[column].casefold() not in _MISSING_VALUES
    ]
    return 2 * sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) >= len(cells)


def _is_header(cells: list[str], numeric_columns: list[int]) -> bool:
    """Return whether a row is a header. One of malformed numbers, such as `#N/A` or `ca. 7`, is invalid data."""
    headings = [cells[index] for index in numeric_columns if cells[index]]
    is_malformed = (
        re.search(r"^[#\d+-]|^inf$|\s[\d.,]+$", cell, re.IGNORECASE) or cell.casefold() in _MISSING_VALUES
        for cell in headings
    )
    return bool(headings) and not all(is_malformed) and not any(map(_NUMBER_LIKE.fullmatch, headings))


def _parse_number(cell: str, has_decimal_comma: bool) -> float:
    if cell.casefold() in _MISSING_VALUES:
        return math.nan
    try:
        if has_decimal_comma and "." in cell:
            raise ValueError
        text = (cell.replace(",", ".") if has_decimal_comma else cell).replace("\u2212", "-")
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(
            f"'{cell}' is not a plain number. Use one decimal mark and no thousands separators."
        ) from None


def check_decimal_separators(path: Path, body: list[TableRow], separator: str | None) -> None:
    """Reject a number such as `21,282`, unless another cell shows whether it is a decimal or an integer.

    Args:
        path: The file, for the error message.
        body: The numeric cells, with their line numbers.
        separator: The separator that `read_rows` detected.

    Raises:
        InputError: All cells with a comma could have it as a thousands separator. With semicolons as the
            separator, the same applies to a point.
    """
    for mark in ",." if separator == ";" else ",":
        marked = [(line, cell) for line, cells in body for cell in cells if mark in cell]
        if marked and all(_THOUSANDS_GROUPING.fullmatch(cell) for _, cell in marked):
            line, cell = marked[0]
            raise InputError(
                f"{path}, line {line}: '{cell}' could be a decimal or have a thousands separator. "
                "Remove the separators, or add a trailing zero to a decimal."
            )
