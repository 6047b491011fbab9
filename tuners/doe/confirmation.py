"""Confirmation runs: successive halving among the models' optima and the best observed configs."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tunery.plugins.sdk import (
    Config,
    Floats,
    Goal,
    Request,
    Run,
    Status,
    Table,
    compute_desirability,
    compute_sort_keys,
)
from tunery.tuners.doe.experiment_runner import ExperimentRunner
from tunery.tuners.doe.runs import impute_failures

_MIN_CANDIDATES = 3
_MAX_CANDIDATES = 16
_RUNS_PER_CANDIDATE = 10
_FIRST_BATCH_TRIALS = 6


class Confirmation:
    """Successive halving on new trials that the candidates share.

    Args:
        runner: The experiment runner.
        goals: The responses, with their limits.
        origins: The candidates in order of priority, each with a description of its origin.
        instance_weights: The weight of each instance, in the order in which the instances are used.
    """

    def __init__(
        self,
        runner: ExperimentRunner,
        goals: Sequence[Goal],
        origins: Mapping[Config, str],
        instance_weights: Mapping[int, float],
    ) -> None:
        self._runner = runner
        self._goals = goals
        self._origins = origins
        self._instance_weights = instance_weights
        self._survivors = [config for config in origins if not runner.engine.rejected(config)] or list(
            origins
        )
        self._eliminated: list[Config] = []
        self._trial_count = 0
        # Not `engine.own_history`, which would load all runs of the designs to look up these few.
        self._runs_by_config: dict[Config, list[Run]] = {config: [] for config in origins}

    @property
    def ranking(self) -> list[Config]:
        """The candidates, best first; before any run, in order of priority."""
        return [*self._survivors, *self._eliminated]

    def run_halving(self, budget: int) -> Iterator[None]:
        """Spend about `budget` runs, and yield whenever the ranking may have changed."""
        engine, instance_count = self._runner.engine, len(self._instance_weights)
        # Include the initial configs as far as the budget allows: halving needs two runs per candidate.
        count_with_initial = min(_MIN_CANDIDATES + len(engine.initial), budget // 2)
        candidate_count = max(budget // _RUNS_PER_CANDIDATE, count_with_initial, _MIN_CANDIDATES)
        self._survivors = self._survivors[: min(candidate_count, _MAX_CANDIDATES)]
        for remaining_rounds in range(math.ceil(math.log2(len(self._survivors))), 0, -1):
            runs_before = engine.runs_spent
            end = self._trial_count + max(1, budget // (remaining_rounds * len(self._survivors)))
            if end > instance_count:
                end -= end % instance_count
            while self._trial_count < end and self.add_trials(end - self._trial_count):
                yield
            budget -= engine.runs_spent - runs_before
            survivor_count = max(2, math.ceil(len(self._survivors) / 2))
            self._eliminated = self._survivors[survivor_count:] + self._eliminated
            self._survivors = self._survivors[:survivor_count]

    def add_trials(self, max_count: int) -> bool:
        """Run the survivors on new trials, at most doubling their number. Return False if none remain."""
        engine, instances, start = self._runner.engine, list(self._instance_weights), self._trial_count
        end = start + min(max_count, max(start, _FIRST_BATCH_TRIALS))
        if engine.deterministic:
            end = min(end, len(instances))
        trials = [engine.fresh_trials(instances[index % len(instances)])[0] for index in range(start, end)]
        if not trials:
            return False
        requests = [Request(config, trial) for trial in trials for config in self._survivors]
        for run in self._runner.run_requests(requests):
            self._runs_by_config[run.config].append(run)
        self._trial_count += len(trials)
        means, failure_rates = self._summarise_runs(self._survivors)
        is_rejected = np.array([engine.rejected(config) for config in self._survivors])
        order = np.lexsort((*compute_sort_keys(self._goals, means), failure_rates, is_rejected))
        self._survivors = [self._survivors[index] for index in order]
        return True

    def _summarise_runs(self, configs: Sequence[Config]) -> tuple[dict[str, Floats], Floats]:
        """Compute the mean responses and the failure rates of configs that have run on the same trials."""
        config_runs = [self._runs_by_config[config] for config in configs]
        instances = [run.trial.instance for run in config_runs[0]]
        # An instance has its weight regardless of its number of trials.
        weights = np.array([self._instance_weights[i] for i in instances]) / np.bincount(instances)[instances]
        means, is_missing = {}, np.zeros((len(configs), len(instances)), bool)
        for goal in self._goals:
            values = np.array([self._runner.extract_response(runs, goal) for runs in config_runs])
            means[goal.metric] = np.average(impute_failures(values, goal), axis=1, weights=weights)
            is_missing |= np.isnan(values)
        return means, is_missing.mean(axis=1)

    def to_table(self, title: str) -> Table:
        """Tabulate the candidates that have run, best first."""
        names, has_desirability = self._runner.factors.names, len(self._goals) > 1
        rows = []
        for config in self.ranking:
            if not (runs := self._runs_by_config[config]):
                continue
            means, failure_rates = self._summarise_runs([config])
            statistics = list(means.values())
            if has_desirability:
                statistics.append(compute_desirability(self._goals, means))
            cells = [math.nan if failure_rates[0] else statistic[0] for statistic in statistics]
            values = [config.get(name, "inactive") for name in names]
            failure_count = sum(run.status is not Status.OK for run in runs)
            rows.append([self._origins[config], len(runs), failure_count, *cells, *values])
        columns = ["candidate", "runs", "failed", *(f"mean {goal.metric}" for goal in self._goals)]
        if has_desirability:
            columns.append("desirability")
        text = "The winner is first. Candidates with equally many runs share their trials."
        return Table(title, [*columns, *names], rows, text)
