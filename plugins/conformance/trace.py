"""Running one tuning in this process, recording its runs and converting its errors to check outcomes."""

import itertools
import logging
import math
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.engine.spec import TuningHooks, TuningSpec
from tunery.core.engine.tuning import run_tuning
from tunery.core.errors import (
    ExecutionError,
    ResumeError,
    StorageError,
    TuneryError,
    make_unknown_name_error,
)
from tunery.core.execution.simulated import SimulatedExecutor, SimulatedKill
from tunery.core.scenario import Scenario, TestPlan
from tunery.core.storage import Store
from tunery.core.tuner import Rule, Tuner
from tunery.plugins.conformance.checks import NonconformanceError, NotApplicableError, describe_error

_SEED = 1
_MAX_IGNORED_BUDGET_ERRORS = 200
_MIN_REFUSAL_WORDS = 4
#: These errors say nothing about the scenario, so they are never a refusal.
_FAULT_CLASSES = (ExecutionError, ResumeError, StorageError)
#: The packages that validate a tuner's requests.
_VALIDATING_PACKAGES = ("tunery.core.engine", "tunery.core.space")


class RefusalError(NotApplicableError):
    """The tuner said, before its first run, that it cannot handle the scenario."""


class _NonTermination(BaseException):
    """Aborts a tuner. It is not an Exception, so that the tuner's `except` clauses do not catch it."""


class TracedRun(NamedTuple):
    config: Config
    instance: int
    seed: int
    bound: float | None


@dataclass(frozen=True)
class TuningTrace:
    """The record of one tuning.

    Attributes:
        scenario: What was tuned.
        steps: The executed runs, by run id.
        result: The result's summary, or None if the tuning was killed.
        recommended: The tuner's last recommendation, even if the engine replaced it because it only failed.
    """

    scenario: Scenario
    steps: dict[int, TracedRun]
    result: dict[str, Any] | None
    recommended: Config | None

    @property
    def best(self) -> Config:
        assert self.result is not None
        return Config(self.result["best"])


def trace_tuning(
    tuner: Tuner,
    scenario: Scenario,
    context: str,
    hint: str,
    *,
    patience: float,
    workers: int = 1,
    kill_after_runs: float = math.inf,
    directory: Path | None = None,
) -> TuningTrace:
    """Tune `scenario` without a final test.

    Args:
        tuner: The tuner to check.
        scenario: What to tune.
        context: The start of any error message, such as "On the real space".
        hint: The advice that ends the message of a fault.
        patience: The limit in CPU seconds.
        workers: The number of simulated workers.
        kill_after_runs: The number of runs after which the process's death is simulated.
        directory: The result directory; by default a temporary one.

    Raises:
        RefusalError: The tuner refused the scenario with a clear message, before its first run.
        NonconformanceError: The tuning failed in any other way.
    """
    engines: list[Engine] = []
    executor = SimulatedExecutor(scenario.target, workers, die_after=kill_after_runs)
    hooks = TuningHooks(on_tuner_start=engines.append, on_budget_spent=_make_budget_error_counter())
    result, spec = None, None
    try:
        with ExitStack() as stack:
            stack.enter_context(_suppress_warnings())
            directory = directory or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            store = stack.enter_context(Store(directory))
            stack.enter_context(_limit_cpu_time(patience))
            untested_scenario = replace(scenario, test=TestPlan(trials=0))
            spec = TuningSpec(untested_scenario, tuner, type(tuner).__name__, _SEED, _EmptyResolver())
            result = run_tuning(spec, store, executor, lambda _: nullcontext(executor), hooks=hooks)
    except SimulatedKill:
        pass
    except _NonTermination as error:
        raise NonconformanceError(f"{context}, the tuner {error}") from None
    except Exception as error:
        if executor.made or not _is_refusal(error, has_started=spec is not None):
            raise NonconformanceError(
                f"{context}, it failed after {len(executor.made)} runs: {describe_error(error)}. {hint}"
            ) from error
        if len(str(error).split()) < _MIN_REFUSAL_WORDS:
            raise NonconformanceError(
                f"{context}, the tuner refuses with '{error}'. Say what it cannot handle, and what to do."
            ) from error
        raise RefusalError(f"{context}, the tuner refuses: {error}") from None
    tasks = sorted(executor.made, key=lambda task: task.id)
    runs = {task.id: TracedRun(task.config, task.instance, task.seed, task.bound) for task in tasks}
    return TuningTrace(scenario, runs, result, engines[-1].outcome.best if engines else None)


def _is_refusal(error: Exception, *, has_started: bool) -> bool:
    """Return whether an error from before the first run is a refusal, as opposed to a fault of the tuner."""
    if not isinstance(error, TuneryError) or isinstance(error, _FAULT_CLASSES):
        return False
    if not has_started:  # TuningSpec has refused the scenario, based on the tuner's declarations
        return True
    # The remaining classes are ambiguous: a tuner may refuse with a SpaceError or a TunerError, and the space
    # and the engine reject an invalid request with the same classes. The module that raised the error decides.
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return not frames[-1].f_globals.get("__name__", "").startswith(_VALIDATING_PACKAGES)


class _EmptyResolver:
    """Resolves no plugin: the kit runs no final test, and its stores never outlive the tuner's class."""

    def find_tuner_name(self, tuner: object) -> None:
        return None

    def build_rule(self, kind: str, data: Mapping[str, Any]) -> Rule:
        raise make_unknown_name_error("rule", kind, ())


def _make_budget_error_counter() -> Callable[[], None]:
    counter = itertools.count(1)

    def count_error() -> None:
        if next(counter) > _MAX_IGNORED_BUDGET_ERRORS:
            raise _NonTermination(
                "keeps requesting runs after the budget is spent. Let BudgetSpent propagate, or return "
                "after you catch it; `except Exception` catches it too."
            )

    return count_error


@contextmanager
def _limit_cpu_time(seconds: float) -> Iterator[None]:
    """Abort the block after `seconds` of CPU time. Unlike wall time, that does not depend on the machine's load."""
    if threading.current_thread() is not threading.main_thread():  # only the main thread handles signals
        yield
        return

    def abort_tuner(*_: object) -> None:
        raise _NonTermination(
            f"had not ended after {seconds:g} s of CPU time. Look for a loop that samples until it finds a new "
            "config in an exhausted space: use space.sample_distinct. If it is only slow, raise `patience=`."
        )

    previous_handler = signal.signal(signal.SIGVTALRM, abort_tuner)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    """Silence the engine's warnings, which would mislead because the kit makes runs fail on purpose."""
    logger = logging.getLogger("tunery")
    previous_level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(previous_level)
