"""Buffered, ordered writes to SQLite, committed by a background thread."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from tunery.core.errors import StorageError, TuneryError
from tunery.core.storage.connection import StoreBusyError, explain_store_errors

logger = logging.getLogger("tunery")

COMMIT_INTERVAL_SECONDS = 0.2
_MAX_BUFFERED_ROWS = 20_000
# Each statement has to win the GIL back from a busy tuner, so it carries many rows. There are only two
# sizes, because the connection keeps each distinct statement compiled.
_LARGE_STATEMENT_ROWS = 500
_SMALL_STATEMENT_ROWS = 20
_ON_CONFLICT = {
    "meta": "ON CONFLICT (key) DO UPDATE SET value = excluded.value",
    "dependencies": "ON CONFLICT (phase) DO UPDATE SET digests = excluded.digests",
    # A replayed recommendation keeps the time at which it was first made.
    "trajectory": "ON CONFLICT (runs, rank) DO UPDATE SET config = excluded.config",
}

type Statement = tuple[str, Sequence[Any]]


class BufferedWriter:
    """Keeps the committed rows a prefix of the added ones, since a gap would break the replay."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path
        self._buffer: deque[tuple[str, Sequence[Any]]] = deque()
        self._lock = threading.Lock()
        self._error: TuneryError | None = None
        self._has_written = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._commit_periodically, daemon=True)
        self._thread.start()

    def add_row(self, table: str, row: Sequence[Any]) -> None:
        self._buffer.append((table, row))
        if self._error or len(self._buffer) > _MAX_BUFFERED_ROWS:
            self.flush()

    def execute(self, statements: Iterable[Statement]) -> None:
        """Execute `statements` after the buffered rows, all in one transaction."""
        self.flush()
        with self._lock, self._open_transaction():
            for sql, parameters in statements:
                self._connection.execute(sql, parameters)

    def flush(self) -> None:
        """Write the buffered rows, so that queries on this connection see them."""
        if not (self._buffer or self._error or self._lock.locked()):
            return
        with self._lock:
            if self._error:
                raise self._error
            rows_by_table: dict[str, list[Sequence[Any]]] = {}
            for _ in range(len(self._buffer)):
                table, row = self._buffer.popleft()
                rows_by_table.setdefault(table, []).append(row)
            if rows_by_table:
                with self._open_transaction():
                    for table, rows in rows_by_table.items():
                        self._insert_rows(table, rows)

    def commit(self) -> None:
        """Make all rows durable. While another program's read blocks that, wait rather than lose runs."""
        if not self._try_commit():
            logger.warning("Waiting for another program to end its read of %s.", self._path)
            while not self._try_commit():
                pass

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        if not self._error:
            self.commit()

    def _try_commit(self) -> bool:
        self.flush()
        with self._lock, self._stop_on_error(), suppress(StoreBusyError), explain_store_errors(self._path):
            self._connection.commit()
            return True
        return False

    def _commit_periodically(self) -> None:
        with suppress(TuneryError):  # the next `add_row` raises it in the driver
            while not self._closing.wait(COMMIT_INTERVAL_SECONDS):
                self._try_commit()

    @contextmanager
    def _open_transaction(self) -> Iterator[None]:
        with self._stop_on_error(), explain_store_errors(self._path):
            if not self._connection.in_transaction:
                # The first one is exclusive, to refuse a store that a reader holds before any run is made.
                self._connection.execute("BEGIN" if self._has_written else "BEGIN EXCLUSIVE")
                self._has_written = True
            yield

    @contextmanager
    def _stop_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            is_explained = isinstance(error, TuneryError)
            self._error = error if is_explained else StorageError(f"{self._path}: a write was interrupted.")  # type: ignore[assignment]
            raise

    def _insert_rows(self, table: str, rows: list[Sequence[Any]]) -> None:
        placeholders = f"({','.join('?' * len(rows[0]))})"
        start = 0
        while start < len(rows):
            size = (
                _LARGE_STATEMENT_ROWS if len(rows) - start >= _LARGE_STATEMENT_ROWS else _SMALL_STATEMENT_ROWS
            )
            batch, start = rows[start : start + size], start + size
            sql = f"INSERT INTO {table} VALUES {','.join([placeholders] * len(batch))} {_ON_CONFLICT.get(table, '')}"
            self._connection.execute(sql, list(chain.from_iterable(batch)))
