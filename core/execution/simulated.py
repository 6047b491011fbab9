"""An executor without processes, for tests."""

import math
import random
from collections.abc import Sequence
from typing import Any

from tunery.core.execution.measurement import execute_run
from tunery.core.execution.messages import Task, TaskResult
from tunery.core.target import Instance, Job, Target


class SimulatedKill(BaseException):
    """Simulates the death of the driver process. It is not an Exception, so a tuner's handlers do not catch it."""


class SimulatedExecutor:
    """Runs a target in this process. It finishes tasks out of order, as real workers do.

    Args:
        target: The target to run.
        workers: The number of simulated workers. Any of that many first waiting tasks may finish next.
        seed: The seed of the finishing order.
        die_after: The number of runs after which `poll` raises `SimulatedKill`.

    Attributes:
        made: The tasks that have run, in their finishing order.
        waiting: The tasks that have not run yet.
    """

    can_repeat_runs = False

    def __init__(
        self,
        target: Target,
        workers: int = 3,
        seed: int = 0,
        die_after: float = math.inf,
    ) -> None:
        self.target, self.workers, self.die_after = target, workers, die_after
        self.dependencies: dict[str, str] = {}
        self.instances: list[Any] = []
        self.waiting: list[Task] = []
        self.made: list[Task] = []
        self.rng = random.Random(seed)

    def add_instances(self, instances: Sequence[Instance]) -> int:
        """Load `instances`, and return the key of the first."""
        self.instances += [self.target.load(instance) for instance in instances]
        return len(self.instances) - len(instances)

    def submit(self, tasks: Sequence[Task]) -> None:
        """Queue `tasks`."""
        self.waiting += tasks

    def _make_job(self, task: Task) -> Job:
        return Job(task.config, self.instances[task.instance], *task[3:])

    def poll(self, timeout: float) -> list[TaskResult]:
        """Run one waiting task, and return its result."""
        if len(self.made) >= self.die_after:
            raise SimulatedKill
        task = self.waiting.pop(self.rng.randrange(min(self.workers, len(self.waiting))))
        self.made.append(task)
        return [execute_run(task.id, self.target, self._make_job(task))]

    def call(self, method: str, tasks: Sequence[Task], *, one_by_one: bool = False) -> Any:
        """Call the target's `method` on the jobs of `tasks`: once, or with `one_by_one` once per job."""
        jobs, function = [self._make_job(task) for task in tasks], getattr(self.target, method)
        return [function(job) for job in jobs] if one_by_one else function(jobs)

    def start_background_dispatch(self) -> None:
        """Do nothing: tasks run only in `poll`."""

    def get_seconds_in_flight(self) -> float:
        """Return 0, because no run is in flight between two calls."""
        return 0.0

    def cancel(self) -> None:
        """Drop the waiting tasks."""
        self.waiting.clear()

    def close(self) -> None:
        """Drop the waiting tasks."""
        self.cancel()
