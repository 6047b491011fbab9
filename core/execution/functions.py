"""The task interface: calling a function on many arguments, in isolated processes."""

import pickle
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tunery.core.execution.messages import Call, CallResult, WorkerEnvironment, encode_message
from tunery.core.execution.monitoring import DependencyMonitor
from tunery.core.execution.pool import WorkerPool
from tunery.core.execution.serialization import serialize
from tunery.core.execution.worker_process import WorkerProcess, capture_environment


@dataclass(frozen=True)
class FunctionTask[A]:
    """One call to make.

    Attributes:
        id: Identifies the task's result. It must be unique within the executor.
        argument: The function's argument, which must be picklable.
        core_count: The number of cores that the call keeps busy.
        group: Tasks of different groups never share a process.
    """

    id: int
    argument: A
    core_count: int = 1
    group: int | str | None = None


@dataclass(frozen=True)
class FunctionResult[R]:
    """The outcome of a `FunctionTask`.

    Attributes:
        id: The task's id.
        value: The function's return value, or None after an error.
        error: The exception that the function raised, or how its process died.
    """

    id: int
    value: R | None
    error: str | None


class CallPool(Protocol):
    """Makes pickled calls of one function, on this machine or on a cluster."""

    workers: int

    def submit(self, tasks: Sequence[Call]) -> None: ...

    def poll(self, timeout: float) -> list[CallResult]: ...


class FunctionExecutor[A, R]:
    """Calls one function from `A` to `R`. Tasks start in the order given, and may finish in any.

    A process unpickles the function once, so a callable object keeps its state between the tasks that it gets.
    A task whose process is terminated from outside is retried once. When the executor closes or the driver
    dies, a running call receives SIGTERM, and has a few seconds to clean up.
    """

    def __init__(self, pool: CallPool) -> None:
        self._pool = pool

    @property
    def workers(self) -> int:
        """The number of cores in use."""
        return self._pool.workers

    def submit(self, tasks: Iterable[FunctionTask[A]]) -> None:
        """Queue `tasks`, and start those that fit."""
        self._pool.submit(
            [
                Call(task.id, serialize(task.argument, "the task"), task.core_count, task.group)
                for task in tasks
            ]
        )

    def poll(self, timeout: float) -> list[FunctionResult[R]]:
        """Return the finished tasks, waiting at most `timeout` seconds for one."""
        return [
            FunctionResult(
                result.id, None if result.value is None else pickle.loads(result.value), result.error
            )
            for result in self._pool.poll(timeout)
        ]


class LocalCallPool(WorkerPool[Call, CallResult]):
    """Implements `CallPool` on a `WorkerPool`.

    Args:
        function: The pickled function.
        workers: The number of cores to use, or None for all.
        driver_environment: On a Dask worker, the remote driver's environment. That driver checks `observations`.
    """

    _grace_seconds = 3.0

    def __init__(
        self, function: bytes, workers: int | None, driver_environment: WorkerEnvironment | None = None
    ) -> None:
        environment = driver_environment or capture_environment(Path())
        monitor = None if driver_environment else DependencyMonitor(environment.base_directory)
        super().__init__(workers, environment, monitor)
        self._start_message = encode_message(("function", environment, function))

    def submit(self, tasks: Sequence[Call]) -> None:
        self._waiting_tasks += tasks
        self._dispatch_tasks()

    def poll(self, timeout: float) -> list[CallResult]:
        results = self._collect_results(timeout)
        self._dispatch_tasks()
        if results and self._monitor is not None:
            self._monitor.check_unchanged()
        return results

    def _get_core_count(self, task: Call) -> int:
        return min(max(task.core_count, 1), self.workers)

    def _get_group(self, task: Call) -> Hashable:
        return task.group

    def _send_tasks(self, worker: WorkerProcess[Call], tasks: list[Call]) -> None:
        for task in tasks:
            self._send_request(worker, "call_function", task.id, task.argument)

    def _make_result(self, task: Call, message: Any) -> CallResult:
        return CallResult._make(message)

    def _make_crash_result(self, task: Call, seconds: float, message: str) -> CallResult:
        return CallResult(task.id, None, message, seconds)

    def _describe_loading(self, task: Call) -> str:
        return "the task's code"
