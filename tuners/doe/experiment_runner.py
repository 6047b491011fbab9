"""Running the experiments of the phases on an engine, and extracting their responses."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tunery.plugins.sdk import (
    BudgetSpent,
    Config,
    Engine,
    Floats,
    Goal,
    Indices,
    InputError,
    Request,
    Run,
    Status,
    parse_goals,
    suggest_name,
)
from tunery.tuners.doe.factors import Factors
from tunery.tuners.doe.options import DoeOptions
from tunery.tuners.doe.runs import Runs


class HasOutliers(Protocol):
    @property
    def outliers(self) -> Indices: ...


class OutlierCounts(NamedTuple):
    detected: int = 0
    rerun: int = 0


class ExperimentRunner:
    """Runs treatments in random order, and reruns outliers.

    Attributes:
        options: The tuner's options.
        engine: The engine.
        factors: The factors of the engine's space.
        goals: The responses.
        remaining_reruns: The number of outliers that may still be rerun.
        waiting_seconds: The wall-clock time spent waiting for runs.
    """

    def __init__(self, options: DoeOptions, engine: Engine) -> None:
        self.options = options
        self.engine = engine
        self.factors = Factors(engine.space)
        objective = engine.objective
        if options.responses is None:
            self.goals = [Goal(objective.metric, "max" if objective.maximize else "min")]
        else:
            self.goals = parse_goals(options.responses, [objective.metric] if objective.maximize else [])
        if any(goal.metric == "seconds" for goal in self.goals):
            engine.depend_on_timing()
        self.remaining_reruns = 0
        self.waiting_seconds = 0.0
        self._has_checked_responses = False

    def draw_seed(self) -> int:
        return int(self.engine.rng.integers(2**31))

    def run_requests(self, requests: Sequence[Request]) -> list[Run]:
        start = self.engine.clock()
        # Not `finally`: reading the clock is journalled, which an interruption must not do.
        try:
            runs = self.engine.run(requests)
        except BudgetSpent:
            self.waiting_seconds += self.engine.clock() - start
            raise
        self.waiting_seconds += self.engine.clock() - start
        self._check_responses(runs)
        return runs

    def _check_responses(self, runs: Sequence[Run]) -> None:
        """Raise InputError if the first successful runs do not report a response."""
        if self._has_checked_responses or not (successes := [run for run in runs if run.status is Status.OK]):
            return
        metrics = {
            self.engine.objective.metric,
            "seconds",
            *(name for run in successes for name in run.metrics),
        }
        for goal in self.goals:
            if goal.metric not in metrics:
                hint = suggest_name(goal.metric, sorted(metrics))
                raise InputError(f"the target reports no '{goal.metric}' to use as a response. {hint}")
        self._has_checked_responses = True

    def run_randomised(self, treatments: Sequence[tuple[Config, int]]) -> list[Run]:
        """Run (config, instance) pairs in random order, each with a new seed, so that errors are independent."""
        requests = [Request(config, self.engine.fresh_trials(instance)[0]) for config, instance in treatments]
        # A deterministic target would repeat a run exactly, which is not a replicate.
        requests = list(dict.fromkeys(requests))
        return self.run_requests([requests[index] for index in self.engine.rng.permutation(len(requests))])

    def extract_response(self, runs: Sequence[Run], goal: Goal) -> Floats:
        """Extract a response, with the metric's own sign, and NaN for a failure without a penalty cost."""
        objective = self.engine.objective
        if goal.metric == objective.metric:
            values = [objective.sign * run.cost for run in runs]
        elif goal.metric == "seconds":
            values = [run.seconds if run.status is Status.OK or run.censored else math.nan for run in runs]
        else:
            values = [
                run.metrics.get(goal.metric, math.nan) if run.status is Status.OK else math.nan
                for run in runs
            ]
        return np.where(np.isfinite(values), values, np.nan)

    def tabulate_runs(self, runs: Sequence[Run]) -> Runs:
        """Convert the engine's runs to the input of phases 3 to 5."""
        blocks = np.unique([run.trial.instance for run in runs], return_inverse=True)[1]
        responses = {goal.metric: self.extract_response(runs, goal) for goal in self.goals}
        is_failed = np.array([run.status is not Status.OK for run in runs], bool)
        return Runs(self.factors, self.goals, [run.config for run in runs], blocks, responses, is_failed)

    def analyse_with_reruns[A: HasOutliers](
        self, runs: list[Run], analyse: Callable[[list[Run]], A]
    ) -> tuple[A, OutlierCounts]:
        """Analyse `runs`, replace the outliers in place by reruns, and analyse them once more."""
        analysis = analyse(runs)
        outliers = analysis.outliers.tolist()
        # A timeout or a penalised failure is a valid observation, however extreme.
        indices = [index for index in outliers if runs[index].status is Status.OK][: self.remaining_reruns]
        if not indices or self.engine.deterministic or not self.options.rerun_outliers:
            return analysis, OutlierCounts(len(outliers))
        self.remaining_reruns -= len(indices)
        requests = [
            Request(runs[index].config, self.engine.fresh_trials(runs[index].trial.instance)[0])
            for index in indices
        ]
        for index, run in zip(indices, self.run_requests(requests), strict=True):
            runs[index] = run
        return analyse(runs), OutlierCounts(len(outliers), len(indices))
