"""An elitist race (López-Ibáñez et al. 2016). Without elites it is F-Race (Birattari et al. 2002)."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from tunery.core.algorithms.capping import run_with_bounds
from tunery.core.algorithms.racing.elimination import Mask, select_survivors, sort_by_race_score
from tunery.core.algorithms.racing.rules import CappingPolicy, RaceRules
from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.runs import BudgetSpent, Request, Run, Trial
from tunery.core.stats.ranking import Indices
from tunery.core.target import Status

#: From this many trials on, a race without `max_idle_tests` doubles its test interval as its length doubles.
_LONG_RACE_TRIAL_COUNT = 64


class RaceEntry(NamedTuple):
    """The result of one config on one trial of a race.

    Attributes:
        cost: The cost that the race ranks by. A capping policy or a judged target may replace the run's own.
        seconds: The run time.
    """

    cost: float
    seconds: float


#: A config's results in races, by trial.
type RaceRecord = dict[Trial, RaceEntry]


class Race:
    """Runs configs trial by trial, and eliminates those that are significantly worse than the best.

    Call `run` once, and then `rank_survivors`, which also works after `run` has raised `BudgetSpent`.

    Args:
        engine: Makes the runs.
        configs: The configs, including the elites.
        rules: When to test, cap and stop.
        elites: The records that configs bring from earlier races. An elite is protected from elimination
            until the race has covered all trials of its record.
        on_leader: Called with the best config after each batch of trials.

    Attributes:
        configs: The configs.
        records: The record of each config, including the results that it brought.
        is_alive: A boolean mask of the configs that have not been eliminated.
        trials: The trials of the race so far.
        run_count: The number of runs that the race has requested, including those answered from the cache.
    """

    def __init__(
        self,
        engine: Engine,
        configs: Sequence[Config],
        rules: RaceRules,
        elites: Mapping[Config, RaceRecord] | None = None,
        on_leader: Callable[[Config], None] | None = None,
    ) -> None:
        self._engine = engine
        self._rules = rules
        self._on_leader = on_leader
        self.configs = list(configs)
        self.records: list[RaceRecord] = [dict((elites or {}).get(config, {})) for config in self.configs]
        self.is_alive: Mask = np.array([not engine.rejected(config) for config in self.configs])
        self.trials: list[Trial] = []
        self.run_count = 0
        self._elite_indices = np.flatnonzero([bool(record) for record in self.records])
        # One row per alive config, so that eliminated configs do not slow down a long race.
        self._costs = np.empty((int(self.is_alive.sum()), 0))
        self._seconds = np.empty_like(self._costs)
        self._idle_test_count = 0

    def run(self, trials: Iterable[Trial], budget: float, *, new_trials: Sequence[Trial] = ()) -> None:
        """Race until the rules end the race, or `trials` or `budget` are exhausted.

        The race may end before the challengers have run all of the elites' trials. They then rank behind
        the elites.

        Args:
            trials: The trials, in order.
            budget: The approximate number of runs. The race exceeds it to reach the first test.
            new_trials: The leading trials that no elite has run. With capping, the elites run them first, so
                that the challengers have bounds from the start.

        Raises:
            BudgetSpent: If the engine's budget ends.
        """
        is_capping = self._rules.capping is not None
        if is_capping:
            self._run_missing(self._elite_indices[self.is_alive[self._elite_indices]], new_trials)
        # For each elite, the trials of its record that the race has not reached.
        trials_ahead = {index: set(self.records[index]) for index in self._elite_indices.tolist()}
        required_trials = set(new_trials).union(*trials_ahead.values())
        remaining_trials = iter(trials)
        while self.is_alive.any() and (batch := self._take_batch(remaining_trials)):
            protected = [index for index, ahead in trials_ahead.items() if ahead and self.is_alive[index]]
            if self._is_over(batch[0], budget) and (not protected or self._has_covered(required_trials)):
                break
            # Elites are not tested against each other on results that all of them brought.
            has_new_results = bool(
                set(self._find_missing(batch[-1])).difference(protected if is_capping else ())
            )
            self._run_batch(batch, np.array(protected, dtype=np.intp))
            for ahead in trials_ahead.values():
                ahead.difference_update(batch)
            if has_new_results:
                self._eliminate([index for index in protected if trials_ahead[index]])
            if self._on_leader is not None and self.is_alive.any():
                best_row = sort_by_race_score(self._costs, self._rules.test)[0]
                self._on_leader(self.configs[self._alive_indices[best_row]])

    def rank_survivors(self) -> list[Config]:
        """Return the alive configs, best first: by number of trials, then failures, then the test's statistic."""
        indices_by_trials: dict[frozenset[Trial], list[int]] = {}
        for index in self._alive_indices.tolist():
            scored_trials = frozenset(
                trial for trial, (cost, _) in self.records[index].items() if not math.isnan(cost)
            )
            if scored_trials and not self._engine.rejected(self.configs[index]):
                indices_by_trials.setdefault(scored_trials, []).append(index)
        ranked: list[Config] = []
        for trials in sorted(indices_by_trials, key=len, reverse=True):
            indices, columns = indices_by_trials[trials], sorted(trials)
            costs = np.array([[self.records[index][trial].cost for trial in columns] for index in indices])
            ranked += [self.configs[indices[row]] for row in sort_by_race_score(costs, self._rules.test)]
        return ranked

    @property
    def _alive_indices(self) -> Indices:
        return np.flatnonzero(self.is_alive)

    def _count_trials_to_next_test(self) -> int:
        rules, trial_count = self._rules, len(self.trials)
        interval = rules.each_test
        if not rules.max_idle_tests:
            # Tied configs are never eliminated, and a test after every trial would take quadratic time.
            interval *= 2 ** (trial_count // _LONG_RACE_TRIAL_COUNT).bit_length()
        return max(rules.first_test - trial_count, interval - trial_count % interval)

    def _take_batch(self, trials: Iterator[Trial]) -> list[Trial]:
        """Take all trials up to the next decision, so that they can run in parallel."""
        is_sequential = self._rules.capping is not None or self._engine.judged
        return list(islice(trials, 1 if is_sequential else self._count_trials_to_next_test()))

    def _find_missing(self, trial: Trial) -> list[int]:
        """Return the indices of the alive configs that have no result on `trial`."""
        return [index for index in self._alive_indices.tolist() if trial not in self.records[index]]

    def _is_over(self, next_trial: Trial, budget: float) -> bool:
        rules = self._rules
        if not self.trials:
            return False
        if self.is_alive.sum() <= rules.min_survivors or 0 < rules.max_idle_tests <= self._idle_test_count:
            return True
        next_run_count = len(self._find_missing(next_trial)) * self._count_trials_to_next_test()
        is_over_budget = next_run_count > 0 and self.run_count + next_run_count > budget
        return len(self.trials) >= rules.first_test and is_over_budget

    def _has_covered(self, trials: set[Trial]) -> bool:
        """Return whether each of `trials` has a result of an alive config, and no config is between tests."""
        records = [self.records[index] for index in self._alive_indices.tolist()]
        is_between_tests = any(len(record) % self._rules.each_test for record in records)
        return not trials.difference(*records) and not is_between_tests

    def _run_batch(self, trials: list[Trial], protected: Indices) -> None:
        engine, alive_indices = self._engine, self._alive_indices
        if self._rules.capping is not None and protected.size:
            self._run_missing(protected, trials)
            self._run_capped(trials[0], protected, self._rules.capping)
        else:
            self._run_missing(alive_indices, trials)
        records = [self.records[index] for index in alive_indices.tolist()]
        if engine.judged:  # scores depend on the other configs, so the elites get new ones too
            scores = engine.judge([self.configs[index] for index in alive_indices], trials[0])
            for record, score in zip(records, scores.tolist(), strict=True):
                record[trials[0]] = record[trials[0]]._replace(cost=score)
        entries = [record[trial] for record in records for trial in trials]
        costs, seconds = np.array(list(zip(*entries, strict=True))).reshape(2, len(records), len(trials))
        self._costs = np.hstack([self._costs, costs])
        self._seconds = np.hstack([self._seconds, seconds])
        self.trials += trials
        if np.isinf(costs).any():
            self._keep_rows(np.array([not engine.rejected(self.configs[index]) for index in alive_indices]))

    def _run_missing(self, indices: Indices, trials: Sequence[Trial]) -> None:
        """Run the configs at `indices`, without bounds, on those of `trials` that their records lack."""
        missing = [(i, trial) for trial in trials for i in indices.tolist() if trial not in self.records[i]]
        try:
            runs = self._engine.run([Request(self.configs[index], trial) for index, trial in missing])
        except BudgetSpent as spent:
            # An incomplete trial would favour the configs that ran first, so it counts only if it is the only one.
            incomplete_trial = missing[len(spent.runs)][1] if len(spent.runs) < len(missing) else None
            complete_runs = [run for run in spent.runs if run.trial != incomplete_trial]
            self._record_runs(missing, complete_runs if complete_runs or any(self.records) else spent.runs)
            raise
        self._record_runs(missing, runs)

    def _record_runs(self, requested: list[tuple[int, Trial]], runs: list[Run]) -> None:
        for (index, trial), run in zip(requested, runs, strict=False):
            self.records[index][trial] = RaceEntry(run.cost, run.seconds)
        self.run_count += len(runs)

    def _run_capped(self, trial: Trial, elite_indices: Indices, policy: CappingPolicy) -> None:
        alive_indices = self._alive_indices
        is_challenger = np.array([trial not in self.records[index] for index in alive_indices.tolist()])
        latest_seconds = [self.records[index][trial].seconds for index in elite_indices.tolist()]
        earlier_seconds = self._seconds[np.isin(alive_indices, elite_indices)]
        bounds = policy.compute_bounds(
            self._seconds[is_challenger], np.column_stack([earlier_seconds, latest_seconds])
        )
        indices = alive_indices[is_challenger].tolist()
        runs = run_with_bounds(self._engine, [self.configs[index] for index in indices], trial, bounds)
        for index, run in zip(indices, runs, strict=True):
            cost = policy.get_capped_cost(run.cost) if run.status is Status.CAPPED else run.cost
            self.records[index][trial] = RaceEntry(cost, run.seconds)
        self.run_count += len(runs)

    def _eliminate(self, protected: list[int]) -> None:
        rules, trial_count = self._rules, len(self.trials)
        is_protected = np.isin(self._alive_indices, protected)
        is_kept = np.ones(len(self._costs), dtype=bool)
        is_block_complete = trial_count % self._engine.block == 0
        if rules.capping is not None and is_block_complete and len(is_kept) > rules.min_survivors:
            is_kept = rules.capping.select_survivors(self._costs, is_protected, rules.min_survivors)
        is_test_due = trial_count >= rules.first_test and trial_count % rules.each_test == 0
        if is_test_due:
            is_kept_by_both = is_kept & select_survivors(self._costs, rules.test, rules.confidence)
            if (is_kept_by_both | is_protected).any():
                is_kept = is_kept_by_both
        is_kept = is_kept | is_protected
        if is_test_due and trial_count > rules.first_test and not protected:
            self._idle_test_count = self._idle_test_count + 1 if is_kept.all() else 0
        self._keep_rows(is_kept)

    def _keep_rows(self, is_kept: Mask) -> None:
        if not is_kept.all():
            self.is_alive[self._alive_indices[~is_kept]] = False
            self._costs = self._costs[is_kept]
            self._seconds = self._seconds[is_kept]
