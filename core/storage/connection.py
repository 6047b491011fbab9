"""Opening a store's SQLite file, and explaining its errors."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from tunery.core.errors import StorageError
from tunery.core.storage.locking import has_file_locks, is_expired
from tunery.core.storage.schema import APPLICATION_ID, FORMAT_VERSION

BUSY_TIMEOUT_SECONDS = 10.0


class StoreBusyError(StorageError):
    """Another process holds a lock on the store."""


def connect_store(path: Path, mode: Literal["ro", "rw", "rwc"]) -> sqlite3.Connection:
    """Open the database at `path` in autocommit mode."""
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    if not has_file_locks(path):
        uri += "&vfs=unix-dotfile" if os.access(path.parent, os.W_OK) else "&nolock=1"
        if is_expired(lock_directory := path.with_name(f"{path.name}.lock")):
            with suppress(OSError):
                lock_directory.rmdir()
    with explain_store_errors(path):
        return connect_database(uri)


def connect_database(uri: str) -> sqlite3.Connection:
    """Open the database at `uri`; an empty one gives a temporary database."""
    connection = sqlite3.connect(
        uri, timeout=BUSY_TIMEOUT_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


def read_format_version(connection: sqlite3.Connection, path: Path) -> int:
    """Return the store's format, and refuse a file that is not a store or has a newer format."""
    (application_id,), (version,) = (
        connection.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
    )
    if application_id != APPLICATION_ID or version < 1:
        raise StorageError(f"{path}: this is not a tunery store, or it is empty. Use another directory.")
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{path}: the store has format {version}, from a newer tunery; this one reads formats up to "
            f"{FORMAT_VERSION}. Upgrade tunery. The file is unchanged."
        )
    return int(version)


@contextmanager
def explain_store_errors(path: Path) -> Iterator[None]:
    """Convert the block's SQLite and JSON errors to StorageErrors that name the cause."""
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise StoreBusyError(
                f"{path}: another program holds a lock on the store, which is intact. Close that "
                "program's connection and repeat the command."
            ) from None
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")):
            raise StorageError(
                f"{path}: the store cannot be written ({error}); the disk may be full or read-only. "
                "The runs stored so far are safe. Free some space and repeat the command to resume."
            ) from None
        raise StorageError(
            f"{path}: the store is damaged ({error}). Restore a copy, rescue it with the sqlite3 "
            "shell's .recover, or use another directory."
        ) from None
