"""Checking that stored runs are still those that the target would give."""

import logging
import math
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

from tunery.core.dependencies import find_changes
from tunery.core.engine.phase import open_phase
from tunery.core.engine.scheduler import RunScheduler
from tunery.core.errors import ResumeError
from tunery.core.execution.executor import Executor
from tunery.core.scenario import Scenario
from tunery.core.storage import PhaseKind, RunRecord, Store, StoreReader
from tunery.core.storage.records import PhaseRecord
from tunery.core.target import Status

logger = logging.getLogger("tunery")

#: A target may ignore its seed, so a different value shows a change only if this many repeats agree on it.
_AGREEING_REPEAT_COUNT = 6
_RELATIVE_TOLERANCE = 1e-6
_MAX_LISTED_CHANGES = 5


class StaleResultError(ResumeError):
    """The stored runs were made with other code or data than the target has now."""

    def __init__(self, directory: Path, changes: str) -> None:
        super().__init__(
            f"{directory}: its runs cannot be mixed with this tuning's. Changed: {changes}. "
            "Undo the change to resume, or use another `out=`."
        )
        self.changes = changes


def find_phase_changes(store: StoreReader, phase: PhaseRecord, scenario: Scenario) -> list[str]:
    """Name the files and libraries that have changed since the phase's runs loaded them."""
    target = (scenario.test.target if phase.kind is PhaseKind.TEST else None) or scenario.target
    return [] if phase.is_retired else find_changes(store.get_dependencies(phase.id), target)


def check_dependencies(store: Store, scenario: Scenario) -> None:
    """Refuse a tuning whose dependencies have changed, and retire other phases with such changes."""
    for phase in store.get_phases():
        if not (changes := find_phase_changes(store, phase, scenario)):
            continue
        if phase.kind is PhaseKind.TUNING:
            listed = ", ".join(changes[:_MAX_LISTED_CHANGES]) + ", ..." * (len(changes) > _MAX_LISTED_CHANGES)
            raise StaleResultError(store.directory, listed)
        store.save_test(store.get_test(), None)
        store.retire_phase(phase.id)


def check_stored_runs(
    scenario: Scenario, store: Store, executor: Executor, stored_processor: str | None
) -> None:
    """Repeat two stored runs of a reproducible target, to find changes that no tracked file shows."""
    if not executor.can_repeat_runs or scenario.objective.depends_on_timing or scenario.target.judged:
        return
    scheduler = RunScheduler(open_phase(store, PhaseKind.TUNING, scenario), executor, store, replay_from=0)
    for record in store.get_quickest_successes(store.get_incumbent_id()):
        if not scenario.target.reproducible(scheduler.load_config(record.config_id)):
            continue
        if (outcome := _find_changed_outcome(scheduler, record)) is None:
            continue
        stored_value = record.get_value(scenario.objective)
        change = f"the target's results (run {record.id + 1} gave {stored_value!r}, and now {outcome})"
        if stored_processor in (None, get_processor()):
            raise StaleResultError(store.directory, change)
        # Another processor rounds differently, which sends a solver along another path of equal quality.
        logger.warning("On this processor, %s differ from those on %s.", change, stored_processor)
        return


def _find_changed_outcome(scheduler: RunScheduler, record: RunRecord) -> str | None:
    """Describe what the run gives now, if that differs from the stored value every time and in the same way."""
    objective, values = scheduler.phase.objective, list[float | None]()
    for _ in range(_AGREEING_REPEAT_COUNT):
        repeated = scheduler.repeat_run(record)
        if repeated.status == Status.TIMEOUT:
            return None
        values.append(repeated.get_value(objective) if repeated.status == Status.OK else None)
        if _is_same_value(values[-1], record.get_value(objective)) or not _is_same_value(
            values[-1], values[0]
        ):
            return None
    return f"fails: {repeated.message}" if values[0] is None else f"gives {values[0]!r}"


def _is_same_value(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, rel_tol=_RELATIVE_TOLERANCE, abs_tol=1e-12)


@cache
def get_processor() -> str:
    with suppress(OSError), open("/proc/cpuinfo") as file:
        for line in file:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()
