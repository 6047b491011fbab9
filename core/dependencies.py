"""What a target's runs depend on besides its options: files by digest, and libraries by version.

Keys are `library:DISTRIBUTION` and `file:PATH`. PATH is relative to the target's base directory, so a
moved project still resumes. For a file outside that directory, a newline and the absolute path follow.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
lazy import ast
lazy import importlib.metadata
lazy import warnings

from tunery.core.target import Target

FILE_PREFIX = "file:"
LIBRARY_PREFIX = "library:"

type FileSignature = tuple[int, int, int]


def find_changes(recorded: Mapping[str, str], target: Target | None = None) -> list[str]:
    """Return readable names of the `recorded` entries whose digest or version differs now.

    Args:
        recorded: An earlier value of `Executor.dependencies`.
        target: The target that was run. Without it, paths are relative to the working directory.
    """
    base_directory = Path() if target is None else target.get_base_directory()
    changes = []
    for key, value in recorded.items():
        if key.startswith(LIBRARY_PREFIX):
            if (version := read_version(name := key.removeprefix(LIBRARY_PREFIX))) != value:
                changes.append(f"the library {name} (was {value}, is {version or 'not installed'})")
        elif compute_digest(path := resolve_file_key(key, base_directory)) != value:
            changes.append(f"the file {os.path.normpath(path)}")
    return list(dict.fromkeys(changes))


def make_file_key(path: str, base_directory: str) -> str:
    """Return the key of the file at the absolute `path`."""
    relative = os.path.relpath(path, base_directory)
    return FILE_PREFIX + (f"{relative}\n{path}" if relative.startswith("../") else relative)


def resolve_file_key(key: str, base_directory: Path) -> Path:
    """Return the path that `key` refers to now. A file that moved with the project takes precedence."""
    relative, _, absolute = key.removeprefix(FILE_PREFIX).partition("\n")
    path = Path(os.path.normpath(base_directory.resolve() / relative))
    return Path(absolute) if absolute and not os.path.isfile(path) else path


def compute_digest(path: Path) -> str | None:
    """Hash a regular file, or return None. The comments and layout of Python source do not count."""
    if not os.path.isfile(path):
        return None
    try:
        if path.suffix == ".py":
            with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
                return hashlib.sha256(ascii(ast.unparse(ast.parse(path.read_bytes()))).encode()).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def read_signature(path: str | Path) -> FileSignature | None:
    """Return the modification time in nanoseconds, size and inode of a file, or None if it is missing."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def read_version(distribution: str) -> str | None:
    """Return the installed version of `distribution`, or None."""
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError, ValueError:
        return None
