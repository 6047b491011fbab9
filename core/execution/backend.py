"""Where tasks run: on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from tunery.core.errors import ExecutionError
from tunery.core.execution.executor import Executor
from tunery.core.execution.local import LocalExecutor
from tunery.core.execution.serialization import serialize
from tunery.core.target import Target
lazy from tunery.core.execution.dask.connection import connect_client
lazy from tunery.core.execution.dask.executor import DaskCallPool, DaskExecutor
lazy from tunery.core.execution.functions import FunctionExecutor, LocalCallPool


@dataclass(frozen=True)
class Backend:
    """Opens executors: on the cluster of a Dask `client`, or without one on this machine."""

    client: Any = None

    @property
    def is_remote(self) -> bool:
        return self.client is not None

    @contextmanager
    def open_executor(
        self, target: Target, workers: int | None, *, warm_count: int = 0
    ) -> Iterator[Executor]:
        """Open an executor that runs `target`. `warm_count` local workers start at once, in the background."""
        if self.is_remote:
            with closing(DaskExecutor(self.client, target, workers)) as dask_executor:
                yield dask_executor
        else:
            with closing(LocalExecutor(target, workers)) as local_executor:
                local_executor.warm_up(warm_count)
                yield local_executor

    @contextmanager
    def open_function_executor[A, R](
        self, function: Callable[[A], R], workers: int | None
    ) -> Iterator[FunctionExecutor[A, R]]:
        """Open an executor that calls the picklable `function` in isolated processes.

        The files of the instances that `function` holds are sent to the Dask workers that cannot read them.
        """
        pool: DaskCallPool | LocalCallPool
        if self.is_remote:
            pool = DaskCallPool(self.client, function, workers)
        else:
            pool = LocalCallPool(serialize(function, "the task's code"), workers)
        with closing(pool):
            yield FunctionExecutor(pool)


@contextmanager
def open_backend(scheduler: Any) -> Iterator[Backend]:
    """Connect to a Dask address, scheduler file, cluster or client. None selects this machine."""
    if scheduler is None:
        yield Backend()
        return
    if find_spec("distributed") is None:
        raise ExecutionError('`scheduler=` needs Dask. Run: pip install "dask[distributed]"')
    with connect_client(scheduler) as client:
        yield Backend(client)
