"""tunery's own space format: TOML, or plain data with the same keys."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tunery.core.errors import InputError, SpaceError, TuneryError, prefix_errors_with, suggest_name
from tunery.core.io.files import read_text
from tunery.core.options import build_from_options, normalize_keys
from tunery.core.space import Choice, Parameter, Space
from tunery.core.space.parameters import PARAMETER_TYPES

_TYPE_ALIASES = {"float": "real", "int": "integer"}


@dataclass(frozen=True)
class _ParameterTable:
    type: str | None = None
    range: tuple[Any, Any] | None = None
    values: tuple[Any, ...] | None = None
    default: Any = None
    log: bool = False
    digits: int | None = None
    when: str | None = None
    switch: str | None = None


@dataclass(frozen=True)
class _SpaceTable:
    parameters: dict[str, Any]
    forbidden: tuple[str, ...] | str = ()


def load_space(data: Mapping[str, Any]) -> Space:
    """Build a space from plain data, such as `Space.to_data` returns.

    Args:
        data: A mapping with the keys `parameters` and, optionally, `forbidden`, as in a TOML scenario.

    Returns:
        The space.

    Raises:
        InputError: A key is unknown, or the space is invalid.
    """
    table = build_from_options(_SpaceTable, data)
    return Space([_build_parameter(name, entry) for name, entry in table.parameters.items()], table.forbidden)


def _build_parameter(name: str, data: Any) -> Parameter:
    with prefix_errors_with(f"parameter '{name}'"):
        if not isinstance(data, Mapping):
            raise SpaceError('write it as a table, such as { type = "real", range = [0, 1] }.')
        entry = build_from_options(_ParameterTable, data)
        if (entry.range is None) == (entry.values is None):
            raise SpaceError("it needs either a range or values, not both.")
        if entry.type is None and entry.range is not None:
            raise SpaceError('a range needs the type "real" or "integer".')
        kind = (entry.type or "categorical").lower()
        if (cls := PARAMETER_TYPES.get(_TYPE_ALIASES.get(kind, kind))) is None:
            raise SpaceError(f"unknown type '{kind}'. {suggest_name(kind, PARAMETER_TYPES)}")
        if issubclass(cls, Choice) != (entry.range is None):
            raise SpaceError(f"its type needs {'values' if entry.values is None else 'a range'}.")
        keywords: dict[str, Any] = {"default": entry.default, "when": entry.when, "switch": entry.switch}
        for key, is_allowed in (("log", entry.range is not None), ("digits", cls.kind == "real")):
            if (value := getattr(entry, key)) is not getattr(_ParameterTable, key):
                if not is_allowed:
                    raise SpaceError(f"{key} does not apply to its type.")
                keywords[key] = value
        domain: Any = entry.range or [entry.values]
        return cls(name, *domain, **keywords)


@contextmanager
def open_toml(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the data of a TOML file, and add the file's location to an error that the block raises."""
    text = read_text(path)
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: this is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: its tables or lists are nested too deeply.") from None
    with add_line_to_errors(path, text):
        yield data


@contextmanager
def add_line_to_errors(path: Path, text: str) -> Iterator[None]:
    """Prefix an error of the block with `path`, and with the line of `text` that has the words that it quotes."""
    try:
        yield
    except TuneryError as error:
        has_line = re.match(r"[^:]*, line \d+:", str(error))
        with prefix_errors_with(path, None if has_line else _find_error_line(str(error), text)):
            raise


def _find_error_line(message: str, text: str) -> int | None:
    cause = re.sub(r"^(target|tuner) '[^']*': ", "", message).partition(" Did you mean")[0]
    numbered_lines = enumerate(text.split("\n"), start=1)
    lines = [(number, line) for number, line in numbered_lines if not line.lstrip().startswith("#")]
    error_line = None
    # Each further word narrows the location: a parameter's name, then the key within it.
    for word in re.findall(r"'([^'\n]+)'", cause)[:3]:
        key_pattern = rf"(?:^|[{{,\[.])[ \t]*\"?{re.escape(word)}\"?[ \t]*(?:=|<-|\])"
        lines = [(number, line) for number, line in lines if number >= (error_line or 1)]
        key_matches = (number for number, line in lines if re.search(key_pattern, line, re.IGNORECASE))
        text_matches = (number for number, line in lines if word in line)
        error_line = next(key_matches, None) or error_line or next(text_matches, None)
    return error_line


def read_toml_space(path: Path) -> Space:
    """Read the space of a TOML file, which may be a complete scenario."""
    with open_toml(path) as data:
        table = normalize_keys(data)
        if "target" in table:
            table = {key: value for key, value in table.items() if key in ("parameters", "forbidden")}
        return load_space(table)


def format_toml_space(space: Space) -> str:
    """Format a space as TOML."""
    data = space.to_data()
    lines = [f"forbidden = {_format_toml_value(data['forbidden'])}", ""] if space.forbidden else []
    lines.append("[parameters]")
    for name, entry in data["parameters"].items():
        with prefix_errors_with(f"parameter '{name}'"):
            fields = ", ".join(f"{key} = {_format_toml_value(value)}" for key, value in entry.items())
        lines.append(
            f"{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _format_toml_value(name)} = {{ {fields} }}"
        )
    return "\n".join(lines) + "\n"


def _format_toml_value(value: Any) -> str:
    if isinstance(value, list) and None in value:
        raise SpaceError("TOML cannot express the value None.")
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
