"""Locking a result directory, also on network file systems that have no file locks."""

import errno
import fcntl
import json
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import psutil

from tunery.core.errors import StorageError

LOCK_FILE_NAME = ".lock"
_LEASE_FILE_NAME = ".lease"
#: A lease, or SQLite's lock directory, that is older than this belongs to a process that has died.
LEASE_SECONDS = 60.0
_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def has_file_locks(database: Path) -> bool:
    """Return whether the file system of `database` supports the POSIX locks that SQLite uses."""
    # Closing a descriptor drops this process's locks on that file, so probe the database only if no writer has it.
    lock_file = database.with_name(LOCK_FILE_NAME)
    try:
        with (lock_file if lock_file.exists() else database).open("rb") as file:
            os.lockf(file.fileno(), os.F_TEST, 0)
    except OSError as error:
        return error.errno not in _UNSUPPORTED
    return True


def is_expired(path: Path) -> bool:
    """Return whether `path` exists and was last modified over `LEASE_SECONDS` ago."""
    try:
        return time.time() - path.stat().st_mtime > LEASE_SECONDS
    except FileNotFoundError:
        return False


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create the directory, and exclude other writers until the block ends or this process dies."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock_file = (directory / LOCK_FILE_NAME).open("a")
    except OSError as error:
        raise StorageError(f"{directory}: results cannot be written here: {error.strerror}.") from None
    with lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = True
        except BlockingIOError:
            raise _make_busy_error(directory) from None
        except OSError:
            is_locked = False
        if is_locked:
            yield
        else:
            with _hold_lease(directory / _LEASE_FILE_NAME):
                yield


@contextmanager
def _hold_lease(path: Path) -> Iterator[None]:
    """Own an exclusively created file, whose modification time a thread renews."""
    if is_expired(path) or _has_dead_owner(path):
        path.unlink(missing_ok=True)
    try:
        with path.open("x") as file:
            json.dump([platform.node(), os.getpid()], file)
    except FileExistsError:
        hint = f" If that process has died, its lock expires within {LEASE_SECONDS:g} s."
        raise _make_busy_error(path.parent, hint) from None
    released = threading.Event()

    def renew_lease() -> None:
        while not released.wait(LEASE_SECONDS / 10):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=renew_lease, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        path.unlink(missing_ok=True)


def _has_dead_owner(lease: Path) -> bool:
    try:
        host, process_id = json.loads(lease.read_text())
    except OSError, ValueError:
        return False
    return host == platform.node() and not psutil.pid_exists(process_id)


def _make_busy_error(directory: Path, hint: str = "") -> StorageError:
    return StorageError(
        f"{directory}: another process is writing to this directory. Wait for it, or use another `out=`.{hint}"
    )
