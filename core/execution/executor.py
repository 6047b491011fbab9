"""The interface between the engine and whatever executes its runs."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from tunery.core.execution.messages import Task, TaskResult
from tunery.core.target import Instance, Target


class StopRequestedError(Exception):
    """Raised by `poll` to end the tuning now, as a time limit would. It can be resumed."""


class Executor(Protocol):
    """Runs one target. Tasks start in the order given, and may finish in any."""

    workers: int
    #: Whether the engine may repeat a stored run to check it, at no cost to the caller but time.
    can_repeat_runs: bool

    @property
    def dependencies(self) -> dict[str, str]:
        """The digest or version of each file and library that the runs returned by `poll` have loaded.

        Each change makes a new dict. `core.dependencies` describes the keys.
        """

    def add_instances(self, instances: Sequence[Instance]) -> int:
        """Register `instances`, and return the key of the first. The others have consecutive keys."""

    def submit(self, tasks: Sequence[Task]) -> None:
        """Queue `tasks`."""

    def start_background_dispatch(self) -> None:
        """From now on, start waiting tasks between the calls to `poll` too, while the tuner computes."""

    def poll(self, timeout: float) -> list[TaskResult]:
        """Return the runs that have finished, waiting at most `timeout` seconds for one.

        Raises a TuneryError, rather than return a run that may have used an edited file.
        """

    def get_seconds_in_flight(self) -> float:
        """Return the summed time of the running tasks so far."""

    def call(self, method: str, tasks: Sequence[Task], *, one_by_one: bool = False) -> Any:
        """Call another method of the target on the jobs of `tasks`: once, or with `one_by_one` once per job.

        No run may be in flight.
        """

    def cancel(self) -> None:
        """Kill the runs in flight and drop the waiting ones."""

    def close(self) -> None:
        """Cancel all tasks and release the workers."""


type ExecutorOpener = Callable[[Target], AbstractContextManager[Executor]]
