"""Connecting to a Dask scheduler."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Client

from tunery.core.errors import ExecutionError, InputError

_CONNECT_TIMEOUT = 15


@contextmanager
def connect_client(scheduler: Any) -> Iterator[Any]:
    """Yield a client for an address, a scheduler file or a cluster. The caller's own client stays open."""
    if isinstance(scheduler, Client):
        if scheduler.status != "running" or scheduler.asynchronous:
            raise InputError("the Dask client is closed or asynchronous. Pass a running, synchronous one.")
        yield scheduler
        return
    is_file = isinstance(scheduler, Path) or str(scheduler).endswith(".json")
    if is_file and not Path(scheduler).is_file():
        raise InputError(f"{scheduler}: there is no such scheduler file.")
    if not scheduler:  # Dask would start a cluster of its own
        raise InputError("`scheduler=` is empty. Give an address such as tcp://HOST:8786.")
    location = {"scheduler_file": str(scheduler)} if is_file else {"address": scheduler}
    try:
        client = Client(**location, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, AssertionError) as error:
        raise ExecutionError(f"cannot reach the Dask scheduler '{scheduler}': {error}") from None
    # A lost scheduler is reported once, as an error. Any of Dask's loggers may add a traceback, and
    # only their shared handler sees them all.
    handlers = list(logging.getLogger("distributed").handlers)
    for handler in handlers:
        handler.addFilter(_has_no_traceback)
    try:
        yield client
    finally:
        client.close()
        for handler in handlers:
            handler.removeFilter(_has_no_traceback)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info
