"""The executor that runs a target in worker processes on this machine."""

import math
import os
import time
from collections.abc import Sequence
from typing import Any

from tunery.core.errors import ExecutionError
from tunery.core.execution.background_poller import BackgroundPoller
from tunery.core.execution.exclusion import ExclusionQueue
from tunery.core.execution.messages import (
    STATUS_CODES,
    Task,
    TaskResult,
    WorkerEnvironment,
    encode_message,
    update_duration_estimate,
)
from tunery.core.execution.monitoring import DependencyMonitor
from tunery.core.execution.pool import WorkerPool
from tunery.core.execution.serialization import serialize
from tunery.core.execution.worker_process import WorkerProcess, capture_environment
from tunery.core.target import Instance, Status, Target

# A worker holds this many seconds of short runs, so that it never waits for the driver.
_QUEUE_SECONDS = 0.01
_MAX_QUEUE_DEPTH = 256
# A batch within both limits finishes on one worker before a second one would wake up.
_MAX_UNSPLIT_BATCH_SIZE = 4
_MAX_INSTANT_SECONDS = 2.5e-5
# A target that the worker's own alarm cannot interrupt is killed this long after its bound.
_KILL_DELAY_SECONDS = 0.5
_CALL_POLL_SECONDS = 0.2


class LocalExecutor(WorkerPool[Task, TaskResult]):
    """Implements `Executor` on a `WorkerPool`.

    Args:
        target: The target to run.
        workers: The number of cores to use, or None for all. A run may occupy several.
        driver_environment: On a Dask worker, the remote driver's environment. That driver checks `observations`.
    """

    can_repeat_runs = True

    def __init__(
        self, target: Target, workers: int | None = None, driver_environment: WorkerEnvironment | None = None
    ) -> None:
        environment = driver_environment or capture_environment(target.get_base_directory())
        monitor = None if driver_environment else DependencyMonitor(environment.base_directory, target)
        super().__init__(workers, environment, monitor)
        total_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        max_memory = total_memory / 2 / self.workers / environment.pool_count
        self._start_message = encode_message(
            ("target", environment, serialize(target, "the target"), target.external, max_memory)
        )
        self._target = target
        self._instances: list[Instance] = []
        self._instance_sets: list[tuple[Sequence[Instance], int]] = []
        self._finished_instance_keys: set[int] = set()
        self._exclusion = ExclusionQueue(target.uses_run_ids)
        self._estimated_seconds = math.inf
        self._return_values: list[Any] = []
        self._poller: BackgroundPoller | None = None

    @property
    def dependencies(self) -> dict[str, str]:
        return {} if self._monitor is None else self._monitor.dependencies

    def add_instances(self, instances: Sequence[Instance]) -> int:
        # An executor that serves many tunings of one scenario must not load its instances again.
        for known_instances, first_key in self._instance_sets:
            if known_instances is instances:
                return first_key
        first_key = len(self._instances)
        self._instance_sets.append((instances, first_key))
        self._instances += instances
        if self._monitor is not None:
            self._monitor.add_instances(instances)
        return first_key

    def submit(self, tasks: Sequence[Task]) -> None:
        if self._poller is None:
            self._enqueue_tasks(tasks)
        else:
            with self._poller.lock:
                self._enqueue_tasks(tasks)

    def _enqueue_tasks(self, tasks: Sequence[Task]) -> None:
        self._waiting_tasks += self._exclusion.admit_tasks(tasks)
        self._dispatch_tasks()

    def start_background_dispatch(self) -> None:
        if self._poller is None:
            self._poller = BackgroundPoller(
                lambda: (
                    self._poll_workers(0) if self._waiting_tasks or self._exclusion.has_blocked_tasks else []
                )
            )

    def poll(self, timeout: float) -> list[TaskResult]:
        if self._poller is None:
            return self._poll_workers(timeout)
        with self._poller.lock:
            return self._poller.pop_results() or self._poll_workers(timeout)

    def _poll_workers(self, timeout: float) -> list[TaskResult]:
        results = self._collect_results(timeout, should_busy_wait=self._should_busy_wait)
        if not self._target.external:
            self._kill_overdue_runs(results)
        if self._exclusion.is_enabled:
            self._waiting_tasks.extendleft(reversed(self._exclusion.release_tasks(results)))
        self._dispatch_tasks()
        if results and self._monitor is not None:
            self._monitor.check_unchanged(self._finished_instance_keys)
            self._finished_instance_keys.clear()
        return results

    def _kill_overdue_runs(self, results: list[TaskResult]) -> None:
        for worker in list(self._workers_by_fd.values()):
            if worker.tasks and worker.started_at is not None:
                bound = worker.tasks[0].bound
                if bound is not None and time.monotonic() - worker.started_at > bound + _KILL_DELAY_SECONDS:
                    results.append(
                        self._make_killed_result(worker.tasks.popleft(), Status.TIMEOUT, bound, None)
                    )
                    self._remove_worker(worker, 0)

    def call(self, method: str, tasks: Sequence[Task], *, one_by_one: bool = False) -> Any:
        worker = next(iter(self._workers_by_fd.values()), None) or self._start_worker()
        self._send_instances(worker, tasks)
        self._send_request(worker, "call_method", method, list(tasks), one_by_one)
        while not self._return_values:
            self.poll(_CALL_POLL_SECONDS)
            if worker not in self._workers_by_fd.values():
                raise ExecutionError(f"a worker died in the target's {method}().")
        return self._return_values.pop()

    def cancel(self) -> None:
        if self._poller is not None:
            self._poller.stop()
            self._poller = None
        super().cancel()
        self._exclusion.clear()

    @property
    def _should_busy_wait(self) -> bool:
        return self.workers > 1 and self._estimated_seconds < _MAX_INSTANT_SECONDS

    def _get_core_count(self, task: Task) -> int:
        core_count = self._target.cores(task.config)
        return 1 if core_count <= 1 else min(core_count, self.workers)

    def _compute_queue_depth(self) -> int:
        waiting_count = len(self._waiting_tasks)
        is_unsplit = (
            waiting_count <= _MAX_UNSPLIT_BATCH_SIZE and self._estimated_seconds < _MAX_INSTANT_SECONDS
        )
        fair_share = waiting_count if is_unsplit else waiting_count / self.workers
        return max(1, math.ceil(min(_QUEUE_SECONDS / self._estimated_seconds, _MAX_QUEUE_DEPTH, fair_share)))

    def _send_tasks(self, worker: WorkerProcess[Task], tasks: list[Task]) -> None:
        self._send_instances(worker, tasks)
        # Plain tuples pickle faster than named ones.
        self._send_request(worker, "run_tasks", list(map(tuple, tasks)), self._should_busy_wait)

    def _send_instances(self, worker: WorkerProcess[Task], tasks: Sequence[Task]) -> None:
        for key in {task.instance for task in tasks} - worker.instance_keys:
            instance = self._instances[key]
            payload = serialize(instance, f"the instance {instance.name}")
            worker.write_buffer += encode_message(("add_instance", key, payload))
            worker.instance_keys.add(key)

    def _make_result(self, task: Task, message: Any) -> TaskResult:
        result = tuple.__new__(TaskResult, message)  # `_make` without its length check
        self._finished_instance_keys.add(task.instance)
        self._estimated_seconds = update_duration_estimate(self._estimated_seconds, result.busy)
        return result

    def _make_crash_result(self, task: Task, seconds: float, message: str) -> TaskResult:
        return self._make_killed_result(task, Status.FAILED, seconds, message)

    def _make_killed_result(
        self, task: Task, status: Status, seconds: float, message: str | None
    ) -> TaskResult:
        self._finished_instance_keys.add(task.instance)
        return TaskResult(task.id, STATUS_CODES[status], None, seconds, None, message, None, seconds)

    def _describe_loading(self, task: Task) -> str:
        return f"the target or the instance {self._instances[task.instance].name}"

    def _handle_return_value(self, value: Any) -> None:
        self._return_values.append(value)
