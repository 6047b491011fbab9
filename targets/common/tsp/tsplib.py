"""A parser for symmetric instances in the TSPLIB format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tunery.plugins.sdk import InputError, make_unknown_name_error, prefix_errors_with, read_text
from tunery.targets.common.tsp.cities import (
    MAX_VALUE,
    TSPLIB_METRICS,
    Cities,
    Floats,
    Metric,
    check_city_count,
)

MAX_FILE_BYTES = 256 * 2**20

# Whether each layout, read by rows, fills the upper triangle, and whether it has the diagonal.
_TRIANGULAR_LAYOUTS = {
    "UPPER_ROW": (True, False),
    "LOWER_COL": (True, False),
    "UPPER_DIAG_ROW": (True, True),
    "LOWER_DIAG_COL": (True, True),
    "LOWER_ROW": (False, False),
    "UPPER_COL": (False, False),
    "LOWER_DIAG_ROW": (False, True),
    "UPPER_DIAG_COL": (False, True),
}
_KEYWORD = re.compile(
    r"(NAME|TYPE|COMMENT|DIMENSION|CAPACITY|EOF|[A-Z_]+_(?:TYPE|FORMAT|SECTION))\b\s*[:=]?\s*(.*)",
    re.IGNORECASE,
)


@dataclass
class _Entry:
    """A keyword's line number and value and, for a section, its data lines with their line numbers."""

    line: int
    value: str
    rows: list[tuple[int, str]] = field(default_factory=list)

    @property
    def first_word(self) -> str:
        return self.value.upper().split()[0] if self.value else ""


def read_tsplib(path: Path) -> Cities:
    with prefix_errors_with(path):
        entries = _parse_entries(path)
        if "TYPE" in entries and entries["TYPE"].first_word not in ("TSP", "STSP"):
            with prefix_errors_with(path, entries["TYPE"].line):
                raise InputError(f"the type is '{entries['TYPE'].value}'. Give a symmetric TSP (TYPE: TSP).")
        fixed_edges = entries.get("FIXED_EDGES_SECTION")
        if fixed_edges and any(text != "-1" for _, text in fixed_edges.rows):
            with prefix_errors_with(path, fixed_edges.line):
                raise InputError("fixed edges are not supported. Remove FIXED_EDGES_SECTION to ignore them.")
        dimension = _get_required_entry(entries, "DIMENSION")
        weight_type = _get_required_entry(entries, "EDGE_WEIGHT_TYPE")
        with prefix_errors_with(path, dimension.line):
            if not re.fullmatch(r"[0-9]{1,18}", dimension.first_word):
                raise InputError(f"DIMENSION is '{dimension.value}'. Give the number of cities.")
            check_city_count(city_count := int(dimension.first_word))
        if weight_type.first_word == "EXPLICIT":
            return Cities(_parse_matrix(path, entries, city_count), None, first_city_number=1)
        if weight_type.first_word not in TSPLIB_METRICS:
            with prefix_errors_with(path, weight_type.line):
                raise make_unknown_name_error(
                    "EDGE_WEIGHT_TYPE", weight_type.value, [*TSPLIB_METRICS, "EXPLICIT"]
                )
        metric = TSPLIB_METRICS[weight_type.first_word]
        points, first_city_number = _parse_coordinates(
            path, _get_required_entry(entries, "NODE_COORD_SECTION"), city_count, metric
        )
        return Cities(points, metric, first_city_number)


def _parse_entries(path: Path) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    section = None
    for line, raw_text in enumerate(read_text(path, MAX_FILE_BYTES).split("\n"), start=1):
        text = raw_text.strip()
        if not text or text.startswith("#"):
            continue
        match = _KEYWORD.match(text) if text[0].isalpha() else None
        if match is None:
            if section is not None:  # outside a section, this is a title or the rest of a comment
                section.rows.append((line, text))
            continue
        keyword, entry = match[1].upper(), _Entry(line, match[2])
        if keyword == "EOF":
            break
        if keyword == "COMMENT":
            continue
        section = entry if keyword.endswith("_SECTION") else None
        if keyword in entries and (section or entries[keyword].value != entry.value):
            with prefix_errors_with(path, line):
                raise InputError(f"{keyword} was already given on line {entries[keyword].line}. Keep one.")
        if section and entry.value:
            section.rows.append((line, entry.value))
        entries[keyword] = entry
    return entries


def _get_required_entry(entries: dict[str, _Entry], keyword: str) -> _Entry:
    if keyword not in entries:
        raise InputError(f"{keyword} is missing. Add it, if this is a TSPLIB file.")
    return entries[keyword]


def _parse_numbers(path: Path, section: _Entry) -> Iterator[tuple[int, list[float]]]:
    for line, text in section.rows:
        numbers = []
        for token in text.split():
            try:
                numbers.append(float(token))
                if not abs(numbers[-1]) <= MAX_VALUE:
                    raise ValueError
            except ValueError:
                raise InputError(
                    f"{path}, line {line}: '{token[:40]}' is not a number within ±{MAX_VALUE:g}. "
                    "Write numbers with a decimal point, and spaces between them."
                ) from None
        yield line, numbers


def _parse_coordinates(path: Path, section: _Entry, city_count: int, metric: Metric) -> tuple[Floats, int]:
    """Return the coordinates ordered by city number, and the first city number."""
    points: dict[float, list[float]] = {}
    for line, (number, *point) in _parse_numbers(path, section):
        if number == -1 and not point:  # some programs terminate every section with -1
            continue
        if len(point) != metric.dimension_count:
            raise InputError(
                f"{path}, line {line}: expected a city's number and {metric.dimension_count} coordinates, "
                f"but found {len(point) + 1} numbers. Correct the line or EDGE_WEIGHT_TYPE."
            )
        if number in points or not (number.is_integer() and 0 <= number <= city_count):
            raise InputError(
                f"{path}, line {line}: city {number:g} is repeated or not among the {city_count} of DIMENSION. "
                f"Number the cities from 1 to {city_count}."
            )
        points[number] = point
    with prefix_errors_with(path, section.line):
        if len(points) != city_count:
            raise InputError(
                f"{len(points)} cities follow, but DIMENSION is {city_count}. Correct one of them."
            )
        if 0 in points and city_count in points:
            raise InputError(f"the city numbers are not consecutive. Number them from 1 to {city_count}.")
    return np.array([points[number] for number in sorted(points)]), int(min(points))


def _parse_matrix(path: Path, entries: dict[str, _Entry], city_count: int) -> Floats:
    layout = _get_required_entry(entries, "EDGE_WEIGHT_FORMAT")
    section = _get_required_entry(entries, "EDGE_WEIGHT_SECTION")
    if layout.first_word == "FULL_MATRIX":
        is_listed = np.ones((city_count, city_count), bool)
    elif layout.first_word in _TRIANGULAR_LAYOUTS:
        is_upper, has_diagonal = _TRIANGULAR_LAYOUTS[layout.first_word]
        lower = np.tri(city_count, k=0 if has_diagonal else -1, dtype=bool)
        is_listed = lower.T if is_upper else lower
    else:
        with prefix_errors_with(path, layout.line):
            raise make_unknown_name_error(
                "EDGE_WEIGHT_FORMAT", layout.value, ["FULL_MATRIX", *_TRIANGULAR_LAYOUTS]
            )
    weights = np.fromiter((number for _, row in _parse_numbers(path, section) for number in row), np.float64)
    with prefix_errors_with(path, section.line):
        if len(weights) != is_listed.sum():
            raise InputError(
                f"{len(weights)} distances follow, but {layout.first_word} of {city_count} cities has "
                f"{is_listed.sum()}. Correct the section, DIMENSION or EDGE_WEIGHT_FORMAT."
            )
        matrix = np.zeros((city_count, city_count))
        matrix.T[is_listed] = weights
        matrix[is_listed] = weights
        np.fill_diagonal(matrix, 0.0)
        for violation, mask in (
            ("is negative", matrix < 0),
            ("differs from the reverse distance", matrix != matrix.T),
        ):
            if mask.any():
                a, b = divmod(int(mask.argmax()), city_count)
                raise InputError(
                    f"the distance from city {a + 1} to {b + 1} {violation}. "
                    "Give symmetric distances of 0 or more."
                )
    return matrix
