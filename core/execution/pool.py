"""The pool of local worker processes, each of which can be killed alone. Runs and function calls share it."""

import os
import select
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from tunery.core.errors import ExecutionError, InputError
from tunery.core.execution.messages import (
    Call,
    Observation,
    Task,
    WorkerEnvironment,
    busy_wait,
    encode_message,
    pop_messages,
)
from tunery.core.execution.monitoring import DependencyMonitor
from tunery.core.execution.processes import TERMINATION_SIGNALS, count_available_cores, get_signal_name
from tunery.core.execution.worker_process import WorkerProcess

MAX_WORKERS = 1024
_IDLE_EXIT_TIMEOUT = 1.0
_CRASH_EXIT_TIMEOUT = 5.0


class WorkerPool[T: (Task, Call), R](ABC):
    """Dispatches tasks of type `T` in order, and collects results of type `R`. Workers start on demand.

    Args:
        workers: The number of cores to use, or None for all. A task may occupy several.
        environment: What each worker takes over from the driver.
        monitor: Detects edited dependencies. A pool on a Dask worker has none, and keeps `observations` for
            the driver's.
    """

    #: How long a worker that is stopped may handle SIGTERM before it is killed.
    _grace_seconds: ClassVar[float] = 0.0
    #: The first message to each worker, which selects its server and sends the user's code.
    _start_message: bytes

    def __init__(
        self, workers: int | None, environment: WorkerEnvironment, monitor: DependencyMonitor | None
    ) -> None:
        self.workers = count_available_cores() if workers is None else workers
        if not 1 <= self.workers <= MAX_WORKERS:
            raise InputError(f"workers must be between 1 and {MAX_WORKERS}, not {workers}.")
        self.observations: list[Observation] = []
        self._environment, self._monitor = environment, monitor
        self._waiting_tasks: deque[T] = deque()
        self._workers_by_fd: dict[int, WorkerProcess[T]] = {}
        self._retried_ids: set[int] = set()

    @abstractmethod
    def submit(self, tasks: Sequence[T]) -> None:
        """Queue `tasks`, and start those that fit."""

    @abstractmethod
    def poll(self, timeout: float) -> list[R]:
        """Return the results that have arrived, waiting at most `timeout` seconds for one."""

    @abstractmethod
    def _get_core_count(self, task: T) -> int:
        """Return the cores that `task` occupies, between 1 and `workers`."""

    @abstractmethod
    def _send_tasks(self, worker: WorkerProcess[T], tasks: list[T]) -> None: ...

    @abstractmethod
    def _make_result(self, task: T, message: Any) -> R:
        """Convert the worker's reply to `task`."""

    @abstractmethod
    def _make_crash_result(self, task: T, seconds: float, message: str) -> R: ...

    @abstractmethod
    def _describe_loading(self, task: T) -> str:
        """Name what a worker loads before it starts `task`."""

    def _get_group(self, task: T) -> Hashable:
        """Return a key such that tasks with different keys never share a process."""
        return None

    def _compute_queue_depth(self) -> int:
        """Return how many tasks one worker may hold."""
        return 1

    def _handle_return_value(self, value: Any) -> None:
        """Receive the reply to a request that is not a task."""
        raise NotImplementedError

    @property
    def process_ids(self) -> set[int]:
        return {worker.process.popen.pid for worker in self._workers_by_fd.values()}

    def warm_up(self, count: int) -> None:
        """Start up to `count` workers now, so that their start-up overlaps with the driver's."""
        while len(self._workers_by_fd) < min(count, self.workers):
            self._start_worker()

    def get_seconds_in_flight(self) -> float:
        """Return the summed time of the running tasks so far. Any thread may call this."""
        now = time.monotonic()
        start_times = [worker.started_at for worker in list(self._workers_by_fd.values()) if worker.tasks]
        return sum(now - started_at for started_at in start_times if started_at is not None)

    def cancel(self) -> None:
        """Kill the running tasks and drop the waiting ones."""
        busy_workers = [worker for worker in self._workers_by_fd.values() if worker.tasks]
        for worker in busy_workers:
            worker.process.request_stop()
        for worker in busy_workers:
            self._remove_worker(worker, 0)
        self._waiting_tasks.clear()

    def begin_close(self) -> None:
        """Cancel all tasks and let the idle workers exit, without waiting for them."""
        self.cancel()
        for worker in self._workers_by_fd.values():
            worker.close_input()

    def close(self) -> None:
        """Stop all workers. The pool starts new ones if it is used again."""
        self.begin_close()
        for worker in list(self._workers_by_fd.values()):
            self._remove_worker(worker, 0 if worker.started_at is None else _IDLE_EXIT_TIMEOUT)

    # Workers

    def _start_worker(self) -> WorkerProcess[T]:
        try:
            worker: WorkerProcess[T] = WorkerProcess(self._environment, self._grace_seconds)
        except OSError as error:
            raise ExecutionError(
                f"cannot start worker {len(self._workers_by_fd) + 1}: {error}. Lower `workers=`."
            ) from None
        self._workers_by_fd[worker.read_fd] = worker
        worker.write_buffer += self._start_message
        worker.flush()
        return worker

    def _remove_worker(self, worker: WorkerProcess[T], timeout: float) -> int:
        """Stop `worker`, requeue its tasks and return its exit status."""
        del self._workers_by_fd[worker.read_fd]
        self._waiting_tasks.extendleft(reversed(worker.tasks))
        return worker.stop(timeout)

    # Dispatch

    def _dispatch_tasks(self) -> None:
        waiting_tasks, workers = self._waiting_tasks, self._workers_by_fd.values()
        if not waiting_tasks:
            return
        free_core_count, idle_workers = self.workers, []
        for worker in workers:
            if worker.tasks:
                free_core_count -= worker.core_count
            else:
                idle_workers.append(worker)
        depth = self._compute_queue_depth()
        while waiting_tasks and (core_count := self._get_core_count(waiting_tasks[0])) <= free_core_count:
            worker = self._acquire_worker(self._get_group(waiting_tasks[0]), idle_workers)
            worker.core_count = core_count
            free_core_count -= core_count
            if worker.started_at is not None:
                worker.started_at = time.monotonic()
            self._fill_queue(worker, depth)
        for worker in workers:
            if 0 < len(worker.tasks) <= depth // 2:
                self._fill_queue(worker, depth)

    def _acquire_worker(self, group: Hashable, idle_workers: list[WorkerProcess[T]]) -> WorkerProcess[T]:
        """Take a worker of `group` from `idle_workers`, or start one in place of another group's."""
        for index, worker in enumerate(idle_workers):
            if worker.group == group:
                return idle_workers.pop(index)
        if idle_workers:
            self._remove_worker(idle_workers.pop(0), _IDLE_EXIT_TIMEOUT)
        worker = self._start_worker()
        worker.group = group
        return worker

    def _fill_queue(self, worker: WorkerProcess[T], depth: int) -> None:
        tasks: list[T] = []
        waiting_tasks, get_core_count = self._waiting_tasks, self._get_core_count
        for _ in range(min(depth - len(worker.tasks), len(waiting_tasks))):
            if get_core_count(waiting_tasks[0]) != worker.core_count:
                break
            tasks.append(waiting_tasks.popleft())
        if tasks:
            worker.tasks += tasks
            self._send_tasks(worker, tasks)

    def _send_request(self, worker: WorkerProcess[T], *request: Any) -> None:
        """Send the name of a method of the worker's server, and its arguments."""
        worker.write_buffer += encode_message(request)
        worker.flush()

    # Results

    def _collect_results(self, timeout: float, *, should_busy_wait: bool = False) -> list[R]:
        workers_by_fd, poller = self._workers_by_fd, select.poll()
        for worker in workers_by_fd.values():
            poller.register(worker.read_fd, select.POLLIN)
            if worker.write_buffer:
                poller.register(worker.write_fd, select.POLLOUT)
        results: list[R] = []
        for fd, _ in (should_busy_wait and busy_wait(poller)) or poller.poll(timeout * 1000):
            if fd in workers_by_fd:
                self._read_replies(workers_by_fd[fd], results)
        for worker in workers_by_fd.values():
            if worker.write_buffer:
                worker.flush()
        if self.observations and self._monitor is not None:
            self._monitor.merge_observations(self.observations)
            self.observations.clear()
        return results

    def _read_replies(self, worker: WorkerProcess[T], results: list[R]) -> None:
        if not (chunk := os.read(worker.read_fd, 1 << 16)):
            self._handle_worker_exit(worker, results)
            return
        worker.read_buffer += chunk
        now = time.monotonic()
        for message in pop_messages(worker.read_buffer):
            kind = message[0]
            if type(kind) is int:  # a result, which starts with its task's id
                worker.started_at = now
                results.append(self._make_result(worker.tasks.popleft(), message))
            elif kind == "observations":
                self.observations += message[1]
            elif kind == "loading":
                worker.started_at = None
            elif kind == "ready":
                worker.started_at = now
            elif kind == "return":
                self._handle_return_value(message[1])
            elif kind == "error":
                raise message[1]

    def _handle_worker_exit(self, worker: WorkerProcess[T], results: list[R]) -> None:
        status = self._remove_worker(worker, _CRASH_EXIT_TIMEOUT)
        if not worker.tasks:
            return
        task, signal_number = worker.tasks[0], status - 128
        if signal_number in TERMINATION_SIGNALS and task.id not in self._retried_ids:
            self._retried_ids.add(task.id)
            return
        if signal_number > 0:
            cause = f"was killed by {get_signal_name(signal_number)}"
        else:
            cause = f"exited with status {status}"
        if worker.started_at is None:
            raise ExecutionError(f"a worker {cause} while it loaded {self._describe_loading(task)}.")
        self._waiting_tasks.popleft()
        seconds = time.monotonic() - worker.started_at
        results.append(self._make_crash_result(task, seconds, f"the process {cause}"))
