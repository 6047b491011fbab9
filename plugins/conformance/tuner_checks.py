"""The conformance checks of a tuner."""

import copy
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable
from unittest import mock

import numpy as np

from tunery.core.config import Config
from tunery.core.errors import TuneryError
from tunery.core.objective import Objective
from tunery.core.scenario import Budget, Scenario
from tunery.core.tuner import HasMinimumRuns, Tuner, get_minimum_runs
from tunery.plugins.conformance.checks import Checks, NonconformanceError, NotApplicableError, describe_error
from tunery.plugins.conformance.problems import INSTANCES, SPACES, QuadraticTarget
from tunery.plugins.conformance.trace import RefusalError, TuningTrace, trace_tuning
from tunery.plugins.registry import Registry

_DEFAULT_RUN_COUNT = 150
_MAX_RUNS = 5000
_PARALLEL_WORKER_COUNT = 7
_RANDOM_CONFIG_COUNT = 200
_REFUSAL_HINT = "Handle this, or raise a TuneryError that says why not before the first run."
_CONFIG_HINT = (
    "Take configs from space.sample, decode, adapt or neighbours, and skip the None that stands for a "
    "forbidden one."
)


@runtime_checkable
class _HasAsynchronousOption(Protocol):
    asynchronous: bool


class TunerChecks(Checks):
    """The conformance checks of a tuner. Each tunes a target that returns immediately, in this process.

    Args:
        tuner: A tuner object, its class, or a name with options, as `tune` takes it.
        runs: The budget of each tuning. By default 150, or more if the tuner's `minimum_runs` requires it.
        patience: The timeout of each tuning, in CPU seconds.
    """

    def __init__(self, tuner: Tuner | type | str, *, runs: int | None = None, patience: float = 30) -> None:
        self._tuner_source = tuner
        self._run_count = runs
        self._timeout = patience
        self._outcomes_by_space: dict[str, TuningTrace | NonconformanceError | RefusalError] = {}

    @cached_property
    def _tuner(self) -> Tuner:
        source = self._tuner_source
        if isinstance(source, str):
            return Registry().build_tuner(source)
        tuner = source() if isinstance(source, type) else source
        if not isinstance(tuner, Tuner):
            raise NonconformanceError(f"{tuner!r} is not a tuner. Give it a method tune(self, engine).")
        return tuner

    @property
    def _is_asynchronous(self) -> bool:
        return isinstance(self._tuner, _HasAsynchronousOption) and self._tuner.asynchronous

    def _trace(
        self, scenario: Scenario, context: str, hint: str, tuner: Tuner | None = None, **options: Any
    ) -> TuningTrace:
        # A copy simulates a new process, and keeps one check's state out of the next.
        tuner = tuner or copy.deepcopy(self._tuner)
        return trace_tuning(tuner, scenario, context, hint, patience=self._timeout, **options)

    def _trace_space(self, space_name: str) -> TuningTrace:
        if space_name not in self._outcomes_by_space:
            try:
                scenario = self._build_scenario(space_name)
                self._outcomes_by_space[space_name] = self._trace(
                    scenario, _describe_space(space_name), _REFUSAL_HINT
                )
            except (NonconformanceError, RefusalError) as error:
                self._outcomes_by_space[space_name] = error
        outcome = self._outcomes_by_space[space_name]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _build_scenario(self, space_name: str) -> Scenario:
        space, tuner = SPACES[space_name], self._tuner
        try:
            run_count = self._run_count or min(
                max(_DEFAULT_RUN_COUNT, 3 * get_minimum_runs(tuner, space) // 2), _MAX_RUNS
            )
        except TuneryError:
            run_count = _DEFAULT_RUN_COUNT  # the tuning raises the same refusal
        except Exception as error:
            raise NonconformanceError(
                f"{_describe_space(space_name)}, minimum_runs failed: {describe_error(error)}."
            ) from error
        return Scenario(QuadraticTarget(space), space, INSTANCES, Budget(run_count))

    @cached_property
    def _first_successful_trace(self) -> TuningTrace | None:
        for space_name in SPACES:
            if space_name != "tiny":  # too small for the general checks
                with suppress(NonconformanceError, RefusalError):
                    return self._trace_space(space_name)
        return None

    def _get_baseline(self) -> TuningTrace:
        """Return the tuning that the other checks vary. It is on a space that works, so a fault is reported once."""
        if self._first_successful_trace is None:
            raise NotApplicableError("the tuner finishes on no space; see the check `budget`.")
        return self._first_successful_trace

    def _trace_variant(
        self, context: str, hint: str, scenario: Scenario | None = None, **options: Any
    ) -> TuningTrace:
        """Repeat the baseline with a change that a tuner cannot detect in advance, and so must not refuse."""
        try:
            return self._trace(scenario or self._get_baseline().scenario, context, hint, **options)
        except RefusalError as refusal:
            raise NonconformanceError(
                f"{refusal} It accepted the same space and budget before. {hint}"
            ) from None

    def _require_valid_if_baseline_is(self, trace: TuningTrace) -> None:
        if not _find_invalid_config(self._get_baseline()):  # otherwise `valid-configs` reports it
            _require_valid_configs(trace)

    # The budget

    def check_budget(self) -> None:
        """Check that the tuner accepts a space, makes runs, and ends when the budget is spent."""
        if self._first_successful_trace is not None:
            return
        for outcome in self._outcomes_by_space.values():
            if isinstance(outcome, NonconformanceError):
                raise outcome
        raise NonconformanceError(
            "The tuner refuses every space, so nothing can be checked. If the budget is the cause, define "
            f"minimum_runs(space) or raise `runs=`. {self._outcomes_by_space['real']}"
        )

    def check_time_budget(self) -> None:
        """Check that the tuner works under a budget in seconds, where `runs_left` is an estimate."""
        scenario = self._get_baseline().scenario
        scenario = replace(scenario, budget=Budget(target_seconds=0.6 * scenario.budget.limits[0]))
        hint = f"There, engine.runs_left() is an estimate, and any run can raise BudgetSpent. {_REFUSAL_HINT}"
        self._require_valid_if_baseline_is(self._trace(scenario, "Under a budget in seconds", hint))

    def check_tiny_budgets(self) -> None:
        """Check that the tuner returns a result or refuses at 1, 2 and 7 runs, and works at its `minimum_runs`."""
        scenario = self._get_baseline().scenario
        min_runs = get_minimum_runs(self._tuner, scenario.space)
        hint = "Scale down to engine.runs_left(), or define minimum_runs(space)."
        for run_count in sorted({1, 2, 7, min_runs}):
            context = f"With a budget of {run_count} run{'s' if run_count > 1 else ''}"
            try:
                self._trace(replace(scenario, budget=Budget(run_count)), context, hint)
            except RefusalError as refusal:
                if run_count >= min_runs and isinstance(self._tuner, HasMinimumRuns):
                    raise NonconformanceError(
                        f"{refusal} But minimum_runs returns {min_runs}: raise that."
                    ) from None

    # Configs and spaces

    def check_valid_configs(self) -> None:
        """Check that every config is in range, correctly typed, not forbidden and free of inactive values."""
        _require_valid_configs(self._get_baseline())

    def _check_space(self, space_name: str) -> None:
        self._get_baseline()  # a tuner that works on no space is reported once
        _require_valid_configs(self._trace_space(space_name))

    def check_real_space(self) -> None:
        """Check the configs in a space of real parameters."""
        self._check_space("real")

    def check_numeric_space(self) -> None:
        """Check the configs in a space of real, integer and log-scaled parameters."""
        self._check_space("numeric")

    def check_discrete_space(self) -> None:
        """Check the configs in a space of ordinal and categorical parameters."""
        self._check_space("discrete")

    def check_conditional_space(self) -> None:
        """Check the configs in a space with nested conditions."""
        self._check_space("conditional")

    def check_forbidden_space(self) -> None:
        """Check the configs in a space with a forbidden clause."""
        self._check_space("forbidden")

    def check_dependent_space(self) -> None:
        """Check the configs in a space in which a bound depends on another parameter."""
        self._check_space("dependent")

    def check_mixed_space(self) -> None:
        """Check the configs in a space with all parameter types, a condition and a forbidden clause."""
        self._check_space("mixed")

    def check_single_space(self) -> None:
        """Check the configs in a space of one parameter."""
        self._check_space("single")

    def check_tiny_space(self) -> None:
        """Check the configs in a space that has only three."""
        self._check_space("tiny")

    def check_few_trials(self) -> None:
        """Check that the tuner works with a single trial: a deterministic target on one instance."""
        scenario = replace(self._get_baseline().scenario, instances=INSTANCES[:1], deterministic=True)
        hint = f"There, engine.trials(count) returns fewer than count. {_REFUSAL_HINT}"
        self._require_valid_if_baseline_is(
            self._trace(scenario, "On a deterministic target with one instance", hint)
        )

    # Costs

    def check_direction(self) -> None:
        """Check that the result beats the median random config on a smooth convex function."""
        baseline = self._get_baseline()
        if _find_invalid_config(baseline):
            raise NotApplicableError("see the check `valid-configs`.")
        space = baseline.scenario.space
        random_configs = space.sample(_RANDOM_CONFIG_COUNT, np.random.default_rng(0))
        best_cost, *random_costs = QuadraticTarget(space).compute_true_costs([baseline.best, *random_configs])
        if best_cost > np.median(random_costs):
            raise NonconformanceError(
                f"On a smooth convex function, the result {baseline.best} is worse than most random configs. "
                "In the engine, a lower cost is always better: recommend the lowest, compared on the same trials."
            )

    def check_failed_runs(self) -> None:
        """Check that the tuner continues after failed and rejected runs, and recommends a config that succeeds."""
        scenario = self._get_baseline().scenario
        target = QuadraticTarget(scenario.space, has_failures=True)
        hint = "A failed run costs infinity: rank with best_first(costs), and fit models to with_penalties(costs)."
        trace = self._trace_variant("When some runs fail", hint, replace(scenario, target=target))
        self._require_valid_if_baseline_is(trace)
        best = trace.recommended or trace.best
        if target.is_always_failing(best):
            raise NonconformanceError(
                f"When some runs fail, it recommends {best}, which always fails. {hint}"
            )

    def check_timeouts(self) -> None:
        """Check that the tuner works when run time is the objective and some runs reach the cutoff."""
        scenario = replace(self._get_baseline().scenario, objective=Objective("seconds"), cutoff=0.9)
        hint = f"A run that timed out costs PAR-k, and a capped one only its bound. {_REFUSAL_HINT}"
        self._require_valid_if_baseline_is(self._trace(scenario, "When run time is the objective", hint))

    # Reproducibility

    @cached_property
    def _nondeterminism_message(self) -> str | None:
        baseline = self._get_baseline()
        if self._is_asynchronous:
            raise NotApplicableError("with the option `asynchronous`, a seed does not determine the result.")
        context = "With the same seed again"
        hint = "Take all randomness from engine.rng and the time from engine.clock(); keep no state outside tune()."
        tuner = copy.deepcopy(self._tuner)
        if difference := _find_difference(baseline, self._trace_variant(context, hint, tuner=tuner)):
            return f"{context}, {difference}. {hint}"
        # Simulate another process, whose hash randomisation gives sets of configs another order.
        with mock.patch.object(Config, "__hash__", lambda config: hash(config.key[::-1])):
            difference = _find_difference(baseline, self._trace_variant(context, hint, tuner=tuner))
        if difference is None:
            return None
        return (
            f"With the same object and seed again, and other hashes, {difference}. Keep no state on the tuner, "
            "and never iterate over a set: dict.fromkeys keeps the order."
        )

    def _require_determinism(self) -> None:
        with suppress(NonconformanceError):
            if not self._nondeterminism_message:
                return
        raise NotApplicableError("see the check `determinism`.")

    def check_determinism(self) -> None:
        """Check that the same seed gives the same runs and the same result."""
        if message := self._nondeterminism_message:
            raise NonconformanceError(message)

    def check_workers(self) -> None:
        """Check that the runs and the result are the same on several workers, which finish out of order."""
        self._require_determinism()
        context = f"On {_PARALLEL_WORKER_COUNT} workers instead of 1"
        hint = "Use engine.workers() and collect(asynchronous=True) only behind an option `asynchronous`."
        trace = self._trace_variant(context, hint, workers=_PARALLEL_WORKER_COUNT)
        if difference := _find_difference(self._get_baseline(), trace):
            raise NonconformanceError(f"{context}, {difference}. {hint}")

    def check_resume(self) -> None:
        """Check that a killed tuning resumes to the same result, and continues with a larger budget."""
        baseline = self._get_baseline()
        if not self._is_asynchronous:
            self._require_determinism()
        context = "Killed and resumed"
        hint = (
            "Resuming calls tune() again from its start and replays the stored runs. Keep no checkpoint or "
            "state of your own."
        )
        with tempfile.TemporaryDirectory() as directory_name:
            directory, kill_after_runs = Path(directory_name), len(baseline.steps) * 3 // 5
            killed = self._trace_variant(context, hint, directory=directory, kill_after_runs=kill_after_runs)
            resumed = self._trace_variant(context, hint, directory=directory)
            combined = replace(resumed, steps=killed.steps | resumed.steps)
            if not self._is_asynchronous and (difference := _find_difference(baseline, combined)):
                raise NonconformanceError(f"{context}, {difference}. {hint}")
            larger_budget = Budget(int(baseline.scenario.budget.limits[0]) * 5 // 4 + 1)
            extended_scenario = replace(baseline.scenario, budget=larger_budget)
            with suppress(RefusalError):
                self._trace(extended_scenario, "Resumed with a larger budget", hint, directory=directory)


def tuner_tests(
    tuner: Tuner | type | str, *, runs: int | None = None, patience: float = 30
) -> Callable[[str], None]:
    """Return the checks of `TunerChecks` as a pytest function.

    Assign it to a name that pytest collects: `test_mine = tuner_tests("mine")`.

    Args:
        tuner: A tuner object, its class, or a name with options, as `tune` takes it.
        runs: The budget of each tuning. By default 150, or more if the tuner's `minimum_runs` requires it.
        patience: The timeout of each tuning, in CPU seconds.

    Returns:
        A test function with one case per check. A check that does not apply is skipped.
    """
    return TunerChecks(tuner, runs=runs, patience=patience).to_pytest_function()


def _describe_space(space_name: str) -> str:
    return f"On the {space_name} space ({', '.join(SPACES[space_name].names)})"


def _require_valid_configs(trace: TuningTrace) -> None:
    if message := _find_invalid_config(trace):
        raise NonconformanceError(message)


def _find_invalid_config(trace: TuningTrace) -> str | None:
    """Describe the first invalid config. The engine does not validate a Config that a tuner builds itself."""
    assert trace.result is not None
    space = trace.scenario.space
    result_configs = [trace.best, *map(Config, trace.result["runners_up"])]
    configs = list(dict.fromkeys([*(run.config for run in trace.steps.values()), *result_configs]))
    with suppress(LookupError, TypeError, ValueError):
        if space.adapt(configs) == configs:  # the vectorised fast path
            return None
    for config in configs:
        try:
            canonical = space.config(config)
        except TuneryError as error:
            return f"The tuner uses the config {config}: {error} {_CONFIG_HINT}"
        if canonical != config:
            return (
                f"The tuner uses the config {config}, whose canonical form is {canonical}. A config holds each "
                f"active parameter, with a value of its type, and no other. {_CONFIG_HINT}"
            )
    return None


def _find_difference(expected: TuningTrace, actual: TuningTrace) -> str | None:
    """Describe the first difference between two tunings."""
    for run_id, expected_run in expected.steps.items():
        if (actual_run := actual.steps.get(run_id)) != expected_run:
            return f"run {run_id + 1} is {actual_run or 'missing'} and not {expected_run}"
    if len(expected.steps) != len(actual.steps):
        return f"it makes {len(actual.steps)} runs and not {len(expected.steps)}"
    return None if expected.best == actual.best else f"the result is {actual.best} and not {expected.best}"
