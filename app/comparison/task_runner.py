"""The worker's side of a comparison: run one tuning, then score its checkpoints on the test trials."""

import bisect
import importlib
import math
import os
import platform
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tunery.comparison.plan import ANCHORS, ComparisonPlan, TuningTask
from tunery.comparison.watchdog import TunerWatchdog
from tunery.core.engine.spec import TuningHooks, TuningSpec
from tunery.core.engine.trials import Stream, make_generator
from tunery.core.engine.tuning import run_tuning
from tunery.core.engine.validation import Contender, Validator
from tunery.core.errors import TargetError, TuneryError
from tunery.core.events import Event
from tunery.core.execution.local import LocalExecutor
from tunery.core.execution.measurement import describe_exception, format_message
from tunery.core.execution.messages import Task
from tunery.core.execution.processes import count_available_cores
from tunery.core.jsonable import to_jsonable
from tunery.core.runs import Trial
from tunery.core.scenario import Scenario
from tunery.core.storage import FILE_NAME, Store
from tunery.core.target import Target
from tunery.plugins.registry import Registry
from tunery.reporting.wording import format_count

_RANDOM_CONFIG_COUNT = 31
_MIN_RANDOM_TRIALS = 10
_MAX_PRELOADED_INSTANCES = 100
#: Under a wall-time budget, the no-progress timeout is at most the budget plus this.
_MAX_OVERRUN_SECONDS = 60
#: Loaded before any clock starts, so that no tuner's first repeat is charged for them.
_PRELOADED_MODULES = ("scipy.linalg", "scipy.special")
_REPORTED_LIBRARIES = (
    "tunery",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "statsmodels",
    "SALib",
    "optuna",
    "smac",
)


@dataclass(frozen=True)
class TuningRequest:
    """A task to run. A remote worker also gets the `store` file of an earlier call, if there is one."""

    task: TuningTask
    store: bytes | None = None


@dataclass
class TuningOutcome:
    """What a task produced: either `scores` or an `error`."""

    scores: dict[str, Any] | None = None
    error: str | None = None
    #: The tuning's events in order, if the driver has observers.
    events: list[Event] = field(default_factory=list)
    #: The store file, from a remote worker.
    store: bytes | None = None


class TuningTaskRunner:
    """The function that a comparison's worker processes call for each task.

    Each tuning has one worker, which keeps the cores busy even if a tuner requests one run at a time.
    """

    def __init__(self, plan: ComparisonPlan, *, is_remote: bool, should_record_events: bool) -> None:
        self._plan, self._is_remote, self._should_record_events = plan, is_remote, should_record_events
        #: The executors of the current scenario, by the id of their target.
        self._executors: dict[int, LocalExecutor] = {}
        self._scenario_index: int | None = None

    def __call__(self, request: TuningRequest) -> TuningOutcome:
        for name in _PRELOADED_MODULES:
            importlib.import_module(name)
        if not self._is_remote:
            return self._run_task(request.task, self._plan.get_directory(request.task))
        # Only the driver writes to the output directory.
        with TemporaryDirectory() as directory:
            store_path = Path(directory, FILE_NAME)
            if request.store is not None:
                store_path.write_bytes(request.store)
            outcome = self._run_task(request.task, Path(directory))
            outcome.store = store_path.read_bytes()
        return outcome

    @cached_property
    def _registry(self) -> Registry:
        return Registry(self._plan.plugins)

    @cached_property
    def _environment(self) -> dict[str, str]:
        cores = format_count(os.cpu_count() or 1, "core")
        workers = format_count(self._plan.workers or count_available_cores(), "worker")
        environment = {
            "machine": f"{platform.platform()}, {cores}, {workers}",
            "python": platform.python_version(),
        }
        for name in _REPORTED_LIBRARIES:
            with suppress(PackageNotFoundError):
                environment[name] = version(name)
        return environment

    def _run_task(self, task: TuningTask, directory: Path) -> TuningOutcome:
        outcome = TuningOutcome()
        try:
            with Store(directory) as store:
                if task.tuner == ANCHORS:
                    scores = self._score_anchors(task, store)
                else:
                    scores = self._tune_and_score(task, store, outcome.events)
            outcome.scores = to_jsonable(scores)
        except (Exception, SystemExit) as error:
            outcome.error = format_message(
                str(error) if isinstance(error, TuneryError) else describe_exception(error)
            )
        finally:
            if outcome.scores is None:
                self._close_executors()  # they may have runs in flight
        return outcome

    # Executors

    def _get_executor(self, task: TuningTask, target: Target) -> LocalExecutor:
        """Return the executor of `target`, which serves all tasks of the scenario."""
        scenario = self._plan.scenarios[task.scenario]
        if task.scenario != self._scenario_index:
            self._close_executors()
            self._scenario_index = task.scenario
        if id(target) not in self._executors:
            executor = self._executors[id(target)] = LocalExecutor(target, workers=1)
            if target is scenario.target and task.tuner != ANCHORS:
                _preload_instances(executor, scenario)
        return self._executors[id(target)]

    def _get_worker_ids(self) -> set[int]:
        return {process_id for executor in self._executors.values() for process_id in executor.process_ids}

    def _close_executors(self) -> None:
        while self._executors:
            self._executors.popitem()[1].close()

    # Tuning

    def _tune_and_score(self, task: TuningTask, store: Store, events: list[Event]) -> dict[str, Any]:
        plan = self._plan
        scenario = replace(plan.scenarios[task.scenario], budget=plan.budgets[task.scenario][task.budget])
        peak_megabytes = self._run_tuning(task, scenario, store, events)
        result, validator = store.get_result(), Validator(scenario, plan.settings.seed)
        assert result is not None
        usage = {"runs": result.run_count, "seconds": result.seconds, "target_seconds": result.target_seconds}
        points = self._select_checkpoints(store, scenario, plan.budget_units[task.scenario])
        contenders: list[Contender] = [
            scenario.space.restore_config(store.get_config(point.pop("config"))) for point in points
        ]
        if rule := result.rule:  # a rule is not in the trajectory, so it counts from the end of the tuning
            points.append(usage)
            contenders.append(validator.apply_rule(self._registry.build_rule(rule.kind, rule.data)))
        # Each repeat has its own test seeds, which all tuners share, on one order of the instances.
        trials = Validator(scenario, plan.get_seed(task), plan.settings.seed).plan_trials(0)
        point_scores = self._score_contenders(task, store, contenders, trials)
        status_counts = store.count_statuses()
        tool_versions = {
            name: data["version"]
            for name, data in result.attached_data.items()
            if isinstance(data, dict) and "version" in data
        }
        return {
            "best": result.best,
            **usage,
            "points": [point | scores for point, scores in zip(points, point_scores, strict=True)],
            "environment": self._environment | tool_versions,
            "configs": len(store.get_config_totals()),
            "failed_runs": status_counts.get("failed", 0) + status_counts.get("rejected", 0),
            "own_seconds": max(result.seconds - result.busy_seconds, 0.0),
            "memory_mb": peak_megabytes,
        }

    def _run_tuning(self, task: TuningTask, scenario: Scenario, store: Store, events: list[Event]) -> float:
        """Run the tuning and its final test, append its events to `events`, and return its peak memory in MB."""
        plan = self._plan
        spec = TuningSpec(
            scenario,
            plan.tuners[task.tuner],
            plan.labels[task.tuner],
            plan.get_seed(task),
            self._registry,
            test_order_seed=plan.settings.seed,
        )
        timeout = min(plan.settings.patience, (scenario.budget.seconds or math.inf) + _MAX_OVERRUN_SECONDS)
        watchdog = TunerWatchdog(timeout, self._get_worker_ids)

        def observe(event: Event) -> None:
            watchdog.observe(event)
            if self._should_record_events:
                events.append(event)

        hooks = TuningHooks(
            observe, events.append if self._should_record_events else None, on_test_start=watchdog.stop
        )
        try:
            run_tuning(
                spec,
                store,
                self._get_executor(task, scenario.target),
                lambda target: nullcontext(self._get_executor(task, target)),
                hooks=hooks,
            )
        finally:
            watchdog.stop()
        # A final test that failed may have left runs in flight, whose ids the scoring would reuse.
        for executor in self._executors.values():
            executor.cancel()
        return watchdog.measure_peak_megabytes()

    def _select_checkpoints(self, store: Store, scenario: Scenario, unit: str) -> list[dict[str, Any]]:
        """Return the incumbents at equal steps of the budget, and the last one."""
        keys = ("runs", "seconds", "target_seconds", "config")
        points = [dict(zip(keys, point, strict=True)) for point in store.get_trajectory()]
        steps = np.linspace(0, getattr(scenario.budget, unit), self._plan.settings.checkpoints + 1)[1:-1]
        indices = {bisect.bisect_right(points, step, key=lambda point: point[unit]) - 1 for step in steps}
        return [points[index] for index in sorted((indices - {-1}) | {len(points) - 1})]

    # Scoring

    def _score_contenders(
        self, task: TuningTask, store: Store, contenders: list[Contender], trials: list[Trial]
    ) -> list[dict[str, Any]]:
        """Return each contender's costs and failure rate. Runs that the final test has stored are reused."""
        validator = Validator(self._plan.scenarios[task.scenario], self._plan.settings.seed)
        executor = self._get_executor(task, validator.target)
        runs = validator.run_contenders(contenders, trials, store, executor, may_all_fail=True)
        return [
            {"costs": costs, "failed": failed.mean()}
            for costs, failed in zip(runs.costs, runs.failed, strict=True)
        ]

    def _score_anchors(self, task: TuningTask, store: Store) -> dict[str, Any]:
        scenario, seed = self._plan.scenarios[task.scenario], self._plan.settings.seed
        validator = Validator(scenario, seed)
        trials, instance_count = validator.plan_trials(0), len(validator.instances)
        (default_scores,) = self._score_contenders(task, store, [scenario.default[0]], trials)
        if scenario.median_random is not None:
            return {"default": default_scores, "random": []}
        configs = scenario.space.sample(_RANDOM_CONFIG_COUNT, make_generator(seed, Stream.TEST, 1), "sobol")
        # Random configs can be slow, and only set a scale, so they run on the first rounds of the test only.
        trial_count = instance_count * math.ceil(_MIN_RANDOM_TRIALS / instance_count)
        random_scores = self._score_contenders(task, store, list(configs), trials[:trial_count])
        phases = store.get_phases()
        if not any(store.has_results(phase.id) for phase in phases):
            cause = next(store.iterate_runs(phases[-1].id)).message
            raise TargetError(f"every test run of the default and of random configs failed. {cause}")
        return {"default": default_scores, "random": random_scores}


def _preload_instances(executor: LocalExecutor, scenario: Scenario) -> None:
    """Make the worker load the training instances before any tuning's clock starts."""
    first_key = executor.add_instances(scenario.instances)
    keys = range(first_key, first_key + min(len(scenario.instances), _MAX_PRELOADED_INSTANCES))
    tasks = [Task(0, scenario.default[0], key, 1, scenario.cutoff, 1, "1") for key in keys]
    executor.call("explain", tasks, one_by_one=True)
