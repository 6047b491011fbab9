"""The executor of the ask-and-tell interface: the caller makes the runs and reports their results.

The engine runs in its own thread. Each of the caller's calls waits until that thread is blocked in `poll` or
has ended, so the caller always sees a consistent state.
"""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar

from tunery.core.config import Config
from tunery.core.errors import ExecutionError, InputError, TargetError
from tunery.core.execution.executor import StopRequestedError
from tunery.core.execution.measurement import execute_run, to_measurement
from tunery.core.execution.messages import Task, TaskResult
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.masking import mask_head
from tunery.core.scenario import Scenario
from tunery.core.target import Instance, Job, Measurement, Status, Target

# A tuner can be stopped only while it waits for a run. One that is still computing is not joined.
_JOIN_TIMEOUT = 10.0


@dataclass(frozen=True)
class PendingRun:
    """A run for the caller to make.

    Attributes:
        id: Identifies the run to `tell`. It is derived from the other fields, so it is valid in a later process.
        config: The parameter values.
        instance: The instance's value, as the scenario gave it.
        seed: The random seed for the run.
        cutoff: The time limit in seconds, or None.
        phase: "tuning", or "test" for the final comparison with the default.
    """

    id: str
    config: Config
    instance: Any
    seed: int
    cutoff: float | None
    phase: str


@dataclass(frozen=True)
class Outside(Target):
    """The placeholder for the caller's target. Format 1 hashes this class name."""

    external: ClassVar[bool] = True

    def run(self, job: Job) -> Measurement:
        """Return the reported measurement, which `job` carries as its instance."""
        measurement: Measurement = job.instance
        return measurement


class _ExecutorClosed(BaseException):
    """Unwinds the engine's thread. It is not an Exception, so a tuner's handlers do not catch it."""


class AskTellExecutor:
    """Hands the engine's tasks to `ask`, and the results from `tell` to the engine."""

    can_repeat_runs = False

    def __init__(self, scenario: Scenario, workers: int) -> None:
        self.workers, self._scenario = workers, scenario
        self.dependencies: dict[str, str] = {}
        self._instances: list[Instance] = []
        self._state_changed = threading.Condition()
        self._pending_runs: dict[str, tuple[Task, PendingRun]] = {}
        self._unclaimed_ids: dict[str, None] = {}
        self._cancelled_ids: set[str] = set()
        self._results: list[TaskResult] = []
        self._is_stopping = self._is_closing = False
        self._error: BaseException | None = None
        self._owner_process_id, self._owner_thread = os.getpid(), threading.current_thread()
        #: Whether the engine's thread has ended, for whatever reason.
        self.has_ended = False
        #: Whether the engine's thread is blocked in `poll`.
        self.is_idle = False

    # The engine's side

    def add_instances(self, instances: Sequence[Instance]) -> int:
        """Register `instances`, and return the key of the first."""
        self._instances += instances
        return len(self._instances) - len(instances)

    def submit(self, tasks: Sequence[Task]) -> None:
        """Make `tasks` available to `ask`."""
        with self._state_changed:
            for task in tasks:
                instance = self._instances[task.instance]
                instance_id = task.instance_id if task.is_tuning else f"{task.instance_id}t"
                run_id = compute_fingerprint(
                    [task.config.key, instance_id, instance.name, task.seed, task.bound]
                )
                phase = "tuning" if task.is_tuning else "test"
                self._pending_runs[run_id] = (
                    task,
                    PendingRun(run_id, task.config, instance.value, task.seed, task.bound, phase),
                )
                self._unclaimed_ids[run_id] = None

    def poll(self, timeout: float) -> list[TaskResult]:
        """Return the reported results, waiting at most `timeout` seconds for one."""
        with self._state_changed:
            self.is_idle = True
            self._state_changed.notify_all()
            self._state_changed.wait_for(
                lambda: self._results or self._is_stopping or self._is_closing, timeout
            )
            self.is_idle = False
            results, self._results = self._results, []
            if results or not (self._is_stopping or self._is_closing):
                return results
            if self._is_closing:
                raise _ExecutorClosed
            if any(run.phase == "test" for _, run in self._pending_runs.values()):
                raise ExecutionError("it was told to stop.")
            raise StopRequestedError

    def start_background_dispatch(self) -> None:
        """Do nothing: the caller decides when runs start."""

    def get_seconds_in_flight(self) -> float:
        """Return 0: the time of the caller's runs is unknown until they are reported."""
        return 0.0

    def call(self, method: str, tasks: Sequence[Task], *, one_by_one: bool = False) -> Any:
        """Raise a TargetError, because there is no target object to call."""
        raise TargetError(f"an ask-and-tell target has no {method}().")

    def cancel(self) -> None:
        """Withdraw all pending runs."""
        with self._state_changed:
            self._cancelled_ids.update(self._pending_runs)
            self._pending_runs.clear()
            self._unclaimed_ids.clear()

    # The caller's side

    def start(self, tuning: Callable[[], object]) -> None:
        """Call `tuning` in the engine's thread."""

        def run_engine() -> None:
            try:
                tuning()
            except _ExecutorClosed:
                pass
            except BaseException as error:
                self._error = error
            finally:
                with self._state_changed:
                    self.cancel()
                    self.has_ended = True
                    self._state_changed.notify_all()

        # A daemon, because Python waits for other threads before it runs the exit handler that ends this one.
        self._thread = threading.Thread(target=run_engine, name="tunery-tuner", daemon=True)
        self._thread.start()

    @contextmanager
    def wait_until_idle(self) -> Iterator[None]:
        """Wait until the engine is idle, and keep it idle during the block. Re-raise an error that ended it."""
        if os.getpid() != self._owner_process_id or threading.current_thread() is self._thread:
            raise InputError(
                "ask and tell only from the process that began the tuning, and not from a tuner or an observer."
            )
        with self._state_changed:
            self._state_changed.wait_for(
                lambda: (
                    self.has_ended
                    or self._is_closing
                    or (self.is_idle and not (self._results or self._is_stopping))
                )
            )
            if self._error is not None:
                raise self._error
            yield

    def _check_not_closed(self) -> None:
        if self._is_closing:
            raise InputError("this tuning is closed. Create it again with the same `out=` to resume.")

    def ask(self, count: int | None) -> list[PendingRun]:
        """Hand out up to `count` runs that have not been handed out yet."""
        with self.wait_until_idle():
            self._check_not_closed()
            run_ids = list(islice(self._unclaimed_ids, count))
            for run_id in run_ids:
                del self._unclaimed_ids[run_id]
            return [self._pending_runs[run_id][1] for run_id in run_ids]

    def list_claimed_runs(self) -> list[PendingRun]:
        """Return the runs that were handed out and have no result yet."""
        with self.wait_until_idle():
            return [
                run for run_id, (_, run) in self._pending_runs.items() if run_id not in self._unclaimed_ids
            ]

    def tell(self, run_id: str, value: Any) -> bool:
        """Report the result of the run `run_id`. Return False if the engine has cancelled that run."""
        with self.wait_until_idle():
            self._check_not_closed()
            if run_id not in self._pending_runs:
                if run_id in self._cancelled_ids:
                    return False
                raise InputError(
                    f"no run with the id {run_id!r:.60} is waiting: it was told already, or is another tuning's."
                )
            self._results.append(self._make_result(self._pending_runs[run_id][0], value))
            del self._pending_runs[run_id]
            self._unclaimed_ids.pop(run_id, None)
            self._state_changed.notify_all()
        with self.wait_until_idle():
            return True

    def _make_result(self, task: Task, value: Any) -> TaskResult:
        metric = self._scenario.objective.metric
        measurement = _parse_reported_value(value, metric)
        if measurement.status is Status.OK:
            values = {**measurement.metrics, "cost": measurement.cost, "seconds": measurement.seconds}
            metrics = [goal.metric for goal in self._scenario.objective.goals] or [metric]
            if self._scenario.budget.target_seconds is not None:
                metrics.append("seconds")
            for name in metrics:
                if values.get(name) is None:
                    raise InputError(
                        f"the result {mask_head(repr(value), 200)} has no '{name}', which this tuning needs. "
                        f"Tell it, as in {{'{name}': 1.5}}, or tell Status.FAILED."
                    )
        is_overdue = (
            measurement.status is Status.OK
            and task.bound is not None
            and (measurement.seconds or 0.0) > task.bound
        )
        # The engine decides whether a stopped run timed out or was capped.
        status = Status.TIMEOUT if is_overdue or measurement.status is Status.CAPPED else measurement.status
        measurement = replace(measurement, status=status, seconds=measurement.seconds or 0.0)
        result = execute_run(task.id, Outside(), Job(task.config, measurement, task.seed, task.bound))
        return result._replace(busy=result.seconds)

    def stop(self) -> None:
        """End the tuning with a result."""
        with self.wait_until_idle():
            self._check_not_closed()
            self._is_stopping = True
            self._state_changed.notify_all()
        with self.wait_until_idle():
            pass

    def close(self, *, wait: bool = True) -> None:
        """End the engine's thread, and leave the tuning to be resumed."""
        if os.getpid() != self._owner_process_id:
            return
        with self._state_changed:
            self._is_closing = True
            self._state_changed.notify_all()
        if wait and threading.current_thread() is not self._thread:
            self._thread.join(_JOIN_TIMEOUT)

    def close_from_finalizer(self) -> None:
        """Close from a finalizer, which may run in any thread, including one that the engine waits for."""
        self.close(wait=threading.current_thread() in (self._owner_thread, threading.main_thread()))


def _parse_reported_value(value: Any, metric: str) -> Measurement:
    if isinstance(value, BaseException):
        return Measurement(status=Status.FAILED, message=f"{type(value).__name__}: {value}")
    if isinstance(value, Status):
        return Measurement(status=value)
    try:
        return to_measurement(
            value if value is None or isinstance(value, Mapping | Measurement) else {metric: value}
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{mask_head(repr(value), 200)} cannot be told: {error}. Tell a number, a dict of numbers, a Measurement, "
            "a Status or an exception."
        ) from None
