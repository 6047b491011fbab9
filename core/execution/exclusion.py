"""Keeping runs with the same config id and instance id from overlapping."""

from collections import deque
from collections.abc import Iterable, Sequence

from tunery.core.execution.messages import Task, TaskResult

type _RunKey = tuple[int, str]


class ExclusionQueue:
    """Blocks a task until the earlier ones with its ids have finished. If not `is_enabled`, it blocks none."""

    def __init__(self, is_enabled: bool) -> None:
        self.is_enabled = is_enabled
        self._blocked_tasks: dict[_RunKey, deque[Task]] = {}
        self._active_keys: dict[int, _RunKey] = {}

    @property
    def has_blocked_tasks(self) -> bool:
        return any(self._blocked_tasks.values())

    def admit_tasks(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """Return those of `tasks` that may start now, and block the others."""
        if not self.is_enabled:
            return tasks
        ready_tasks = []
        for task in tasks:
            if (key := (task.config_id, task.instance_id)) in self._blocked_tasks:
                self._blocked_tasks[key].append(task)
            else:
                self._blocked_tasks[key] = deque()
                self._active_keys[task.id] = key
                ready_tasks.append(task)
        return ready_tasks

    def release_tasks(self, results: Iterable[TaskResult]) -> list[Task]:
        """Return the tasks that may start because `results` have finished."""
        ready_tasks = []
        for result in results if self.is_enabled else ():
            key = self._active_keys.pop(result.id)
            if self._blocked_tasks[key]:
                task = self._blocked_tasks[key].popleft()
                ready_tasks.append(task)
                self._active_keys[task.id] = key
            else:
                del self._blocked_tasks[key]
        return ready_tasks

    def clear(self) -> None:
        self._blocked_tasks.clear()
        self._active_keys.clear()
