"""The driver's side of a comparison: send tasks to the workers, and store what they return."""

import itertools
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from tunery.comparison.plan import ANCHORS, ComparisonPlan, TuningTask
from tunery.comparison.task_runner import TuningOutcome, TuningRequest, TuningTaskRunner
from tunery.core.engine.summary import write_result_files
from tunery.core.errors import TargetError, explain_write_errors
from tunery.core.events import Observer, Progress, TuningFinished, TuningStarted
from tunery.core.execution.backend import Backend
from tunery.core.execution.functions import FunctionExecutor, FunctionTask
from tunery.core.io.files import open_atomic
from tunery.core.masking import mask_secrets
from tunery.core.storage import FILE_NAME, Store, lock_directory
from tunery.plugins.registry import Registry

logger = logging.getLogger("tunery")

_POLL_SECONDS = 0.2
# A remote task may carry a store, so only this many tasks per worker are held in memory.
_MAX_SUBMITTED_PER_WORKER = 8


def read_scores(plan: ComparisonPlan, task: TuningTask) -> Any:
    """Return the task's scores, or None if it is incomplete. A lost file is rebuilt from the stored runs."""
    with suppress(OSError, ValueError):
        return json.loads(plan.get_scores_path(task).read_text("utf-8"))
    return None


@contextmanager
def open_dispatcher(plan: ComparisonPlan, backend: Backend) -> Iterator[TuningDispatcher]:
    """Open the worker processes of a comparison."""
    registry = Registry(plan.plugins)
    runner = TuningTaskRunner(plan, is_remote=backend.is_remote, should_record_events=registry.has_observers)
    with backend.open_function_executor(runner, plan.workers) as executor:
        yield TuningDispatcher(plan, executor, registry.observe, is_remote=backend.is_remote)


class TuningDispatcher:
    """Runs tuning tasks. Different tuners never share a process.

    `observe` receives a tuning's events in this process, together, when that tuning has ended. So the events of
    parallel tunings do not interleave, and the observers' time does not count as a tuner's overhead.
    """

    def __init__(
        self,
        plan: ComparisonPlan,
        executor: FunctionExecutor[TuningRequest, TuningOutcome],
        observe: Observer,
        *,
        is_remote: bool,
    ) -> None:
        self._plan, self._executor, self._observe, self._is_remote = plan, executor, observe, is_remote

    @property
    def workers(self) -> int:
        return self._executor.workers

    def run_tasks(self, tasks: list[TuningTask], display: Observer) -> dict[TuningTask, str]:
        """Run `tasks`, and return the error of each that failed. A failed task stays incomplete."""
        errors: dict[TuningTask, str] = {}
        unsubmitted = itertools.starmap(self._make_function_task, enumerate(tasks))
        submitted_count = finished_count = 0
        started_at = time.monotonic()
        while finished_count < len(tasks):
            free_count = max(0, finished_count + _MAX_SUBMITTED_PER_WORKER * self.workers - submitted_count)
            if batch := list(itertools.islice(unsubmitted, free_count)):
                self._executor.submit(batch)
                submitted_count += len(batch)
            for result in self._executor.poll(_POLL_SECONDS):
                finished_count += 1
                task, outcome = tasks[result.id], result.value or TuningOutcome(error=result.error)
                self._save_outcome(task, outcome)
                if outcome.error is not None:
                    self._record_error(task, mask_secrets(outcome.error), errors)
            seconds_left = None
            if finished_count:
                seconds_left = (
                    (time.monotonic() - started_at) * (len(tasks) - finished_count) / finished_count
                )
            display(
                Progress("comparing", finished_count, finished_count / len(tasks), seconds_left, None, None)
            )
        return errors

    def _make_function_task(self, task_id: int, task: TuningTask) -> FunctionTask[TuningRequest]:
        scenario, directory = self._plan.scenarios[task.scenario], self._plan.get_directory(task)
        store_bytes = None
        if self._is_remote and (directory / FILE_NAME).exists():
            Store(directory).close()  # recovers the journal of a killed process
            store_bytes = (directory / FILE_NAME).read_bytes()
        core_count = scenario.target.cores(scenario.default[0])
        return FunctionTask(task_id, TuningRequest(task, store_bytes), core_count, group=task.tuner)

    def _save_outcome(self, task: TuningTask, outcome: TuningOutcome) -> None:
        directory, summary = self._plan.get_directory(task), None
        if outcome.store is not None:
            with lock_directory(directory), explain_write_errors(directory):
                partial_path = directory / f"{FILE_NAME}.partial"
                partial_path.write_bytes(outcome.store)
                partial_path.replace(directory / FILE_NAME)
            with Store(directory) as store:
                if store.get_result() is not None:
                    summary = write_result_files(store)
        # The scores come last, because they mark the task as complete.
        if outcome.scores is not None:
            with open_atomic(self._plan.get_scores_path(task)) as file:
                json.dump(outcome.scores, file)
        for event in outcome.events:
            # A remote worker's events name its temporary directory.
            if isinstance(event, TuningStarted):
                event = replace(event, folder=directory)
            elif isinstance(event, TuningFinished) and summary is not None:
                event = TuningFinished(summary)
            self._observe(event)

    def _record_error(self, task: TuningTask, message: str, errors: dict[TuningTask, str]) -> None:
        scenario_name = self._plan.scenarios[task.scenario].name
        if task.tuner == ANCHORS:
            raise TargetError(f"{scenario_name}: {message}")
        if not any((other.scenario, other.tuner) == (task.scenario, task.tuner) for other in errors):
            logger.warning("%s failed on %s: %s", self._plan.labels[task.tuner], scenario_name, message)
        errors[task] = message
