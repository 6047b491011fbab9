"""Finding instances: files, directories, globs, list files, names and Python objects."""

import logging
import os
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tunery.core.errors import InputError, prefix_errors_with
from tunery.core.io.files import read_text
from tunery.core.io.tables import read_number_table
from tunery.core.scenario import MAX_INSTANCES, FilePattern, check_instance_count
from tunery.core.target import Instance
from tunery.scenarios.discovery import list_files

logger = logging.getLogger("tunery")

_STARTS_WITH_NUMBER = re.compile(r"\W{0,3}\d")
_LIST_SUFFIXES = (".list", ".lst")
_POSSIBLE_LIST_SUFFIXES = ("", ".txt", ".csv")
_PATH_LIKE = re.compile(r"(?!\w+://)(.*[/\\].*[^\W\d].*|[^:]*\.[^\W\d]\w{0,4})")


@dataclass(frozen=True)
class InstanceSet:
    """Resolved instances, with the directories and globs in which they were found."""

    instances: tuple[Instance, ...] = ()
    patterns: tuple[FilePattern, ...] = ()


class _Batch(NamedTuple):
    """The instances of one item of a source. `instances` is lazy, so that the limit is checked first."""

    size: int
    instances: Iterable[Instance]
    pattern: FilePattern | None = None


def find_instances(source: Any, base_directory: Path, *, literal: bool = False) -> tuple[Instance, ...]:
    """Find the instances of `source`. With `literal`, the items of a list reach the target unchanged."""
    return resolve_instances(source, base_directory, literal=literal).instances


def resolve_instances(source: Any, base_directory: Path, *, literal: bool) -> InstanceSet:
    """Find the instances of `source`, and the directories and globs that they are in."""
    if isinstance(source, InstanceSet):
        return source
    batches, instance_count = [], 0
    for batch in _iterate_batches(source, base_directory, literal):
        check_instance_count(instance_count := instance_count + batch.size)
        batches.append(batch)
    if not instance_count:
        raise InputError(f"there are no instances in '{source}'.")
    return InstanceSet(
        _disambiguate_names([instance for batch in batches for instance in batch.instances]),
        tuple(batch.pattern for batch in batches if batch.pattern),
    )


def _iterate_batches(source: Any, base_directory: Path, literal: bool) -> Iterator[_Batch]:
    if isinstance(source, str | os.PathLike):
        yield _resolve_text(os.fspath(source), base_directory, may_be_name=":" in os.fspath(source))
    elif isinstance(source, Mapping):
        yield _Batch(len(source), (_wrap_object(value, str(name)) for name, value in source.items()))
    elif not isinstance(source, Iterable):
        raise InputError(f"'instances' must be a path or a list, not {source!r}.")
    else:
        items = list(islice(source, MAX_INSTANCES + 1))
        check_instance_count(len(items))
        for number, item in enumerate(items, start=1):
            if isinstance(item, Instance):
                yield _Batch(1, [item])
            elif isinstance(item, str | os.PathLike) and not literal:
                yield _resolve_text(os.fspath(item), base_directory, may_be_name=True)
            else:
                is_short = isinstance(item, str | int | float | Path | tuple) and len(str(item)) <= 200
                yield _Batch(1, [_wrap_object(item, str(item) if is_short else f"instance {number}")])


def _wrap_object(value: Any, name: str) -> Instance:
    is_file = isinstance(value, str) and os.path.isfile(value)
    return Instance(name, value, file=Path(value).absolute() if is_file else None)


def _resolve_text(text: str, base_directory: Path, *, may_be_name: bool) -> _Batch:
    path = Path(os.path.abspath(base_directory / os.path.expanduser(text)))
    if os.path.isdir(path):
        return _resolve_pattern(FilePattern(path))
    if os.path.isfile(path):
        if not _is_instance_list(path, base_directory):
            return _Batch(1, [_wrap_file(path)])
        entries = read_instance_list(path)
        return _Batch(len(entries), _resolve_list_entries(path, entries, base_directory))
    if re.search(r"[*?\[]", text):
        if not (batch := _resolve_pattern(FilePattern(base_directory, os.path.expanduser(text)))).size:
            raise InputError(f"no file matches '{text}' in {base_directory}.")
        return batch
    if may_be_name and not _PATH_LIKE.fullmatch(text):
        return _Batch(1, [Instance(text, text)])
    raise InputError(f"the instances '{text}' do not exist in {base_directory}.")


def _resolve_pattern(pattern: FilePattern) -> _Batch:
    files = list_files(pattern)
    return _Batch(len(files), map(_wrap_file, files), pattern)


def _wrap_file(path: Path, args: Iterable[str] = ()) -> Instance:
    return Instance(" ".join([path.name, *args]), path, tuple(args))


def _iterate_entries(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        entry = (re.split(r"(?:^|\s)#", line)[0] if "#" in line else line).strip()
        if entry.strip(',;"'):
            yield number, entry


def read_entries(path: Path) -> list[tuple[int, str]]:
    """Read the numbered lines of a file, without comments and blank lines."""
    return list(_iterate_entries(path))


def read_instance_list(path: Path) -> list[tuple[int, str]]:
    """Read the entries of an instance list, and refuse too many before any is resolved."""
    entries = list(islice(_iterate_entries(path), MAX_INSTANCES + 1))
    with prefix_errors_with(path):
        check_instance_count(len(entries))
    return entries


def split_entry(entry: str, directories: Iterable[Path]) -> tuple[str, tuple[str, ...], Path | None]:
    """Split a line of an instance list into the instance, its arguments, and its file if it names one."""
    try:
        words = (
            shlex.split(entry.replace("\\", "\\\\"))
            if re.search(r"""["']|[^ -~]""", entry)
            else entry.split()
        )
    except ValueError:
        words = entry.split()
    cells = [cell.strip('" ') for cell in re.split("[,;]", entry) if cell.strip('" ')] or [""]
    # The longest prefix of the line that names a file is used, so a path may contain spaces without quotes.
    candidates = [
        (entry, ()),
        *((" ".join(words[:count]), tuple(words[count:])) for count in range(len(words), 0, -1)),
    ]
    candidates.append((cells[0], tuple(cells[1:])))  # a spreadsheet's row
    for directory in dict.fromkeys(directories):
        for name, args in dict.fromkeys(candidates):
            if name and os.path.exists(file := os.path.join(directory, os.path.expanduser(name))):
                return name, args, Path(os.path.abspath(file))
    return words[0], tuple(words[1:]), None


def _is_instance_list(path: Path, base_directory: Path) -> bool:
    """Return whether a file is an instance list, by its suffix or because its first lines name files."""
    if path.suffix.lower() not in _POSSIBLE_LIST_SUFFIXES:
        return path.name.lower().removesuffix(".gz").endswith(_LIST_SUFFIXES)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file.read(8192).replace("\0", "").splitlines()]
    first_lines = [line for line in lines if line and not line.startswith("#")][:10]
    entries = [split_entry(line[:1000], (path.parent, base_directory)) for line in first_lines]
    return any(file is not None and file.is_file() for _, _, file in entries) or all(
        _PATH_LIKE.fullmatch(name) for name, _, _ in entries
    )


def _resolve_list_entries(
    path: Path, lines: list[tuple[int, str]], base_directory: Path
) -> Iterator[Instance]:
    entries = [(number, *split_entry(entry, (path.parent, base_directory))) for number, entry in lines]
    has_files = any(file is not None for *_, file in entries)
    for number, name, _, file in entries:
        if file is None and (has_files or _PATH_LIKE.fullmatch(name)):
            with prefix_errors_with(path, number):
                raise InputError(
                    f"the instance '{name}' does not exist. Correct the path, or start the line with #."
                )
    for _, name, args, file in entries:
        yield Instance(" ".join([name, *args]), name, args) if file is None else _wrap_file(file, args)


def _disambiguate_names(instances: list[Instance]) -> tuple[Instance, ...]:
    """Rename files that have the same name in different directories to their relative paths."""
    counts = Counter(instance.name for instance in instances)
    ambiguous_paths = [each.path for each in instances if counts[each.name] > 1 and each.path is not None]
    root = Path(os.path.commonpath([path.parent for path in ambiguous_paths])) if ambiguous_paths else None
    return tuple(
        replace(each, name=" ".join([str(each.path.relative_to(root)), *each.args]))
        if root is not None and counts[each.name] > 1 and each.path is not None
        else each
        for each in instances
    )


def read_features(
    source: Any, base_directory: Path, instances: Iterable[Instance]
) -> dict[str, dict[str, float]]:
    """Read each instance's row of a feature table, matched by its name, its path or its file name."""
    if isinstance(source, str | os.PathLike):
        table = read_number_table(base_directory / source)
        _check_text_columns(base_directory / source, table.text_columns)
        width = len(next(iter(table.rows.values())))
        columns = table.columns or [f"feature_{number}" for number in range(1, width + 1)]
        rows = {name: dict(zip(columns, values, strict=True)) for name, values in table.rows.items()}
    else:
        mapping = source.to_dict("index") if hasattr(source, "to_dict") else source
        try:
            rows = {
                str(name): {str(key): float(value) for key, value in row.items()}
                for name, row in mapping.items()
            }
        except AttributeError, TypeError, ValueError:
            raise InputError(
                "'features' must name a file, or give a table of numbers for each instance."
            ) from None
    names_by_stem: dict[str, list[str]] = {}
    for name in rows:
        names_by_stem.setdefault(_normalize_stem(name), []).append(name)
    features = {}
    for instance in instances:
        text = str(instance.value) if isinstance(instance.value, str | Path) else instance.name
        stem_matches = names_by_stem.get(_normalize_stem(text), [])
        path_matches = [name for name in stem_matches if f"/{text}".endswith(f"/{name.removeprefix('./')}")]
        if instance.name in rows or path_matches:
            features[instance.name] = rows[
                instance.name if instance.name in rows else max(path_matches, key=len)
            ]
        elif len(stem_matches) == 1:
            features[instance.name] = rows[stem_matches[0]]
        elif stem_matches:
            raise InputError(
                f"the features of {instance.name} could be those of {' or '.join(stem_matches[:3])}."
            )
    return features


def _check_text_columns(path: Path, text_columns: Mapping[str, list[tuple[int, str]]]) -> None:
    """Refuse a column of malformed numbers, and report a column of plain text, so that no feature is lost."""
    for heading, cells in text_columns.items():
        for line, cell in cells:
            if _STARTS_WITH_NUMBER.match(cell):
                raise InputError(
                    f"{path}, line {line}: the column {heading} has '{cell}', but is not a column of plain "
                    "numbers. Remove units and text from it, or delete the column."
                )
        logger.warning("%s: the column %s holds text, so it is not used as a feature.", path, heading)


def _normalize_stem(name: str) -> str:
    name = unicodedata.normalize("NFC", name)  # macOS decomposes accents in file names
    return re.sub(r"(\.[^\W\d]\w{0,4})+$", "", re.split(r"[/\\]", name)[-1]).casefold()
