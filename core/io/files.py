"""Reading users' text files, and writing files atomically."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tunery.core.errors import InputError, explain_write_errors
lazy from tunery.core.storage.schema import FILE_NAME

MAX_BYTES = 64 * 2**20


def get_state_directory() -> Path:
    """Return tunery's per-user state directory, as the XDG specification defines it. It may not exist yet."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "tunery"


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Read a user's UTF-8 text file, with any line ends and an optional BOM. A `.gz` file is decompressed.

    Args:
        path: The file.
        limit: The maximum number of characters; by default 64 MiB.

    Returns:
        The text, with line feeds as line ends and without the BOM.

    Raises:
        InputError: The file cannot be read, is not UTF-8 text, or is longer than `limit`.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(limit + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(text) > limit:
        raise InputError(f"{path}: the file is over the limit of {limit // 2**20} MiB.")
    if "\0" in text:
        raise InputError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.")
    return text


def read_numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Read the non-blank lines of a user's text file, as `read_text` does.

    Args:
        path: The file.

    Returns:
        For each line its number, from 1, and its stripped text.

    Raises:
        InputError: The file cannot be read, is not UTF-8 text, or is over 64 MiB.
    """
    lines = (line.strip() for line in read_text(path).split("\n"))
    return [(number, line) for number, line in enumerate(lines, start=1) if line]


@contextmanager
def open_atomic(output: str | os.PathLike[str] | TextIO) -> Iterator[TextIO]:
    """Open a text file for writing, which replaces `output` only once it is complete. A stream passes through."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = Path(output)
    if path.name == FILE_NAME:
        raise InputError(f"{path}: that is the name of a run store. Choose another.")
    is_special_file = path.exists() and not path.is_file()  # such as /dev/stdout
    temporary_path = path if is_special_file else path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with explain_write_errors(path):
            with temporary_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                yield file
            if not is_special_file:
                temporary_path.replace(path)
    finally:
        if not is_special_file:
            temporary_path.unlink(missing_ok=True)
