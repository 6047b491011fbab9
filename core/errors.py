"""The errors that a user can fix, by cause, and helpers for their messages.

A message names an argument as Python callers pass it, in backticks: `` `out=` `` or `` `restart=True` ``.
The command line rewrites that to its flag with `to_cli_message`.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
lazy from difflib import get_close_matches

_MAX_LISTED_NAMES = 30
_ARGUMENT = re.compile(r"`([a-z_]+)=([^`\s]*)`")
_FLAG_NAMES = {"options": "with", "plugins": "plugin"}


class TuneryError(Exception):
    """Base class of all errors that a user can fix. The message names the location, the cause and the fix."""


class InputError(TuneryError):
    """A scenario, file, argument or option is invalid."""


class SpaceError(InputError):
    """A parameter, expression, config or space is invalid."""


class BudgetError(InputError):
    """The budget is missing, or too small for the tuner or for the runs that are stored."""


class TunerError(TuneryError):
    """A tuner sent the engine an invalid request, or an external tuner failed."""


class TargetError(TuneryError):
    """The target cannot be loaded, or its runs cannot give a result."""


class ExecutionError(TuneryError):
    """A worker process or the cluster failed."""


class StorageError(TuneryError):
    """A result directory cannot be read or written."""


class ResumeError(TuneryError):
    """The stored runs do not belong to the requested tuning."""


def to_cli_message(message: str) -> str:
    """Replace each Python argument in `message` with its command-line flag."""

    def to_flag(match: re.Match[str]) -> str:
        flag = "--" + _FLAG_NAMES.get(match[1], match[1]).replace("_", "-")
        return flag if match[2] in ("", "True") else f"{flag} {match[2]}"

    return _ARGUMENT.sub(to_flag, message)


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the name closest to `word`, or lists the names.

    Args:
        word: The name that the user gave.
        known: The valid names.
    """
    by_folded = {name.casefold(): name for name in known}
    if matches := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[matches[0]]}'?"
    if not (names := list(by_folded.values())):
        return "There are none."
    return f"Choose from: {', '.join(names[:_MAX_LISTED_NAMES])}{', ...' * (len(names) > _MAX_LISTED_NAMES)}."


def make_unknown_name_error(kind: str, word: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that does not exist, with a suggestion.

    Args:
        kind: What the name stands for, such as "parameter".
        word: The name that the user gave.
        known: The valid names.
    """
    return InputError(f"unknown {kind} '{word}'. {suggest_name(word, known)}")


@contextmanager
def prefix_errors_with(location: str | PathLike[str], line: int | None = None) -> Iterator[None]:
    """Put a location in front of the message of any TuneryError that the block raises.

    Args:
        location: A file, or a description such as "tuner 'race'".
        line: The line number in that file.
    """
    try:
        yield
    except TuneryError as error:
        if not str(error).startswith((f"{location}:", f"{location}, line")):
            prefix = f"{location}" if line is None else f"{location}, line {line}"
            error.args = (f"{prefix}: {error}",)
        raise


@contextmanager
def explain_write_errors(path: str | PathLike[str]) -> Iterator[None]:
    """Convert an OSError of the block to a StorageError that names `path`."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{path}: cannot be written: {error.strerror}.") from None
