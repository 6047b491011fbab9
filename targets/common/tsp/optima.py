"""Known optimal tour lengths, from the bundled table or from the user's."""

import csv
import math
import re
import unicodedata
import zlib
from functools import cache, lru_cache
from pathlib import Path

from tunery.plugins.sdk import InputError, read_number_table, read_numbered_lines, read_text
from tunery.targets.common.tsp.cities import Floats

_OPTIMUM_HEADER = re.compile(r"opt|best|length|bks|solution|cost", re.IGNORECASE)


def compute_checksum(distances: Floats) -> str:
    return f"{zlib.crc32(distances.astype('<f8', copy=False).data):08x}"


@cache
def _load_published_optima() -> dict[int, dict[str, float]]:
    """Return the published optima by city count and checksum."""
    lines = read_numbered_lines(Path(__file__).with_name("published_optima.csv"))
    by_size: dict[int, dict[str, float]] = {}
    for row in csv.DictReader(text for _, text in lines if not text.startswith("#")):
        by_size.setdefault(int(row["cities"]), {})[row["checksum"]] = float(row["length"])
    return by_size


def find_published_optimum(distances: Floats) -> float | None:
    """Look up an instance by its distance matrix, so that an edited copy or another of its name has no match."""
    by_checksum = _load_published_optima().get(len(distances))
    return by_checksum.get(compute_checksum(distances)) if by_checksum else None


def find_user_optimum(path: Path, names: list[str]) -> float | None:
    """Return the optimum of the first of `names` that the table at `path` lists, or None."""
    rows = _load_user_optima(path, read_text(path))
    for name in filter(None, names):
        parts = _split_name(name)
        # Directories distinguish instances of the same name, so the longest matching path suffix wins.
        matches = [
            (depth, length)
            for other, length in rows.get(parts[-1], [])
            if parts[-(depth := min(len(parts), len(other))) :] == other[-depth:]
        ]
        if not matches:
            continue
        max_depth, length = max(matches)
        if min(other for depth, other in matches if depth == max_depth) != length:
            raise InputError(f"{path}: several rows give different optima for '{name}'. Keep one.")
        if not 0 < length < math.inf:
            raise InputError(f"{path}: the optimum of '{name}' must be a finite number > 0, got {length:g}.")
        return length
    return None


@lru_cache(maxsize=1)
def _load_user_optima(path: Path, text: str) -> dict[str, list[tuple[list[str], float]]]:
    """Return the rows by the last path component of their name. `text` is only a cache key."""
    table = read_number_table(path)
    column = 0
    if any(len(row) > 1 for row in table.rows.values()):
        matches = [index for index, header in enumerate(table.columns) if _OPTIMUM_HEADER.search(header)]
        if len(matches) != 1:
            raise InputError(
                f"{path}: cannot determine which column holds the optima. "
                "Name it 'optimum', or keep only the names and that column."
            )
        column = matches[0]
    rows: dict[str, list[tuple[list[str], float]]] = {}
    for name, row in table.rows.items():
        if not math.isnan(row[column]):
            parts = _split_name(name)
            rows.setdefault(parts[-1], []).append((parts, row[column]))
    return rows


def _split_name(name: str) -> list[str]:
    normalized = unicodedata.normalize("NFC", name).casefold()  # macOS decomposes accents in file names
    return re.split(r"[/\\]", normalized.removesuffix(".gz").removesuffix(".tsp"))
