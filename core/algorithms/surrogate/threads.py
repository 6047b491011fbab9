"""A thread limit for linear algebra."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

lazy from threadpoolctl import ThreadpoolController


@cache
def _get_controller() -> Any:
    import_module("scipy.linalg")  # the controller finds only the libraries that are already loaded
    return ThreadpoolController()


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Limit BLAS to one thread, as a context manager or a decorator.

    More threads would compete with the target for cores, and make rounding depend on their number. The limit
    applies to the whole process, in which the target may also run, so do not call the engine for runs under it.
    """
    with _get_controller().limit(limits=1, user_api="blas"):
        yield
