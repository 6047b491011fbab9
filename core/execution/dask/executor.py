"""Runs and function calls on a Dask cluster."""

import json
import math
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from tunery.core.execution.dask.payloads import Batch, make_payload
from tunery.core.execution.dask.pool import DaskPool
from tunery.core.execution.exclusion import ExclusionQueue
from tunery.core.execution.messages import Call, CallResult, Task, TaskResult, update_duration_estimate
from tunery.core.masking import mask_secrets, to_masked_json
from tunery.core.target import Instance, Target

# A Dask task has milliseconds of overhead, so a batch holds this many seconds of runs.
_BATCH_SECONDS = 0.1
_MAX_BATCH_SIZE = 500
_CALL_POLL_SECONDS = 0.5


class DaskExecutor(DaskPool[Task, TaskResult]):
    """Implements `Executor` on a `DaskPool`. It batches short runs."""

    can_repeat_runs = True

    def __init__(self, client: Any, target: Target, max_workers: int | None) -> None:
        super().__init__(client, max_workers, make_payload(target, "", "the target"), target)
        self._target = target
        self._instances: list[Instance] = []
        self._exclusion = ExclusionQueue(target.uses_run_ids)
        self._estimated_seconds = math.inf
        self._return_values: list[Any] = []

    @property
    def dependencies(self) -> dict[str, str]:
        return self._monitor.dependencies

    def add_instances(self, instances: Sequence[Instance]) -> int:
        self._monitor.add_instances(instances)
        self._instances += instances
        return len(self._instances) - len(instances)

    def submit(self, tasks: Sequence[Task]) -> None:
        super().submit(self._exclusion.admit_tasks(tasks))

    def start_background_dispatch(self) -> None:
        """Do nothing: the Dask scheduler starts the queued batches."""

    def call(self, method: str, tasks: Sequence[Task], *, one_by_one: bool = False) -> Any:
        self._send_batches([self._make_batch(list(tasks), 1)._replace(method=method, one_by_one=one_by_one)])
        while not self._return_values:
            self.poll(_CALL_POLL_SECONDS)
        return self._return_values.pop()

    def cancel(self) -> None:
        self._exclusion.clear()
        super().cancel()

    def _pop_batches(self, max_count: int) -> list[Batch]:
        waiting_tasks, get_core_count = self._waiting_tasks, self._target.cores
        size = min(
            _BATCH_SECONDS / self._estimated_seconds, _MAX_BATCH_SIZE, len(waiting_tasks) / self.workers
        )
        batches: list[Batch] = []
        while waiting_tasks and len(batches) < max_count:
            tasks = [waiting_tasks.popleft()]
            core_count = get_core_count(tasks[0].config)
            while (
                waiting_tasks and len(tasks) < size and get_core_count(waiting_tasks[0].config) == core_count
            ):
                tasks.append(waiting_tasks.popleft())
            batches.append(self._make_batch(tasks, core_count))
        return batches

    def _make_batch(self, tasks: list[Task], core_count: int) -> Batch:
        """Publish the instances that `tasks` use for the first time, and return their batch."""
        instance_keys = frozenset(task.instance for task in tasks)
        for key in instance_keys - self._published_items:
            instance = self._instances[key]
            payload = make_payload(instance, instance.name, f"the instance {instance.name}")
            self._files |= payload.files
            self._publish_item(key, pickle.dumps(payload))
        return Batch(self._session_id, tasks, instance_keys, max(core_count, 1))

    def _unpack_results(self, batch: Batch, values: list[Any]) -> list[TaskResult]:
        if batch.method:
            self._return_values.append(values)
            return []
        for result in values:
            self._estimated_seconds = update_duration_estimate(self._estimated_seconds, result.busy)
        self._waiting_tasks.extendleft(reversed(self._exclusion.release_tasks(values)))
        return list(map(_mask_result, values))


class DaskCallPool(DaskPool[Call, CallResult]):
    """Implements `CallPool` on a `DaskPool`, with one call per batch."""

    def __init__(self, client: Any, function: Callable[[Any], Any], max_workers: int | None) -> None:
        super().__init__(client, max_workers, make_payload(function, "", "the task's code"), None)

    def _pop_batches(self, max_count: int) -> list[Batch]:
        calls = [self._waiting_tasks.popleft() for _ in range(min(max_count, len(self._waiting_tasks)))]
        return [Batch(self._session_id, [call], core_count=max(call.core_count, 1)) for call in calls]

    def _unpack_results(self, batch: Batch, values: list[Any]) -> list[CallResult]:
        return [result._replace(error=result.error and mask_secrets(result.error)) for result in values]


def _mask_result(result: TaskResult) -> TaskResult:
    """Mask the driver's secrets, which the target may hold. A worker masks only those of its own environment."""
    if result.message is None and result.details is None:
        return result
    details = result.details and to_masked_json(json.loads(result.details))
    return result._replace(message=result.message and mask_secrets(result.message), details=details)
