"""Validation: running finished configs on trials that the tuning never saw."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.core.config import Config
from tunery.core.engine.budget import NO_LIMITS
from tunery.core.engine.identity import compute_instance_digests, compute_target_identity
from tunery.core.engine.phase import open_phase
from tunery.core.engine.run_cache import OK
from tunery.core.engine.scheduler import RunScheduler
from tunery.core.engine.termination import discard_runs_on_termination
from tunery.core.engine.trials import Stream, TrialSequence, make_generator
from tunery.core.events import Observer, Progress
from tunery.core.execution.executor import Executor
from tunery.core.runs import Trial
from tunery.core.scenario import Scenario
from tunery.core.stats.ranking import Floats
from tunery.core.storage import PhaseKind, Store
from tunery.core.target import Status
from tunery.core.tuner import Rule

# By default a test takes a tenth as many trials as the tuning had runs, within these limits.
_MIN_DEFAULT_TRIALS = 10
_MAX_DEFAULT_TRIALS = 200
# A final test takes a random sample of the instances if they are more than this and than half the tuning's runs.
_MIN_INSTANCE_LIMIT = 30
_MAX_EXTENDED_TRIALS = 5000

#: A config, or a config for each test instance.
type Contender = Config | Sequence[Config]


class TestRuns(NamedTuple):
    """Test runs, in arrays of shape (contender_count, trial_count). Costs are lower for better."""

    trials: list[Trial]
    costs: Floats
    failed: NDArray[np.bool_]

    def select_rows(self, contenders: list[int]) -> TestRuns:
        return TestRuns(self.trials, self.costs[contenders], self.failed[contenders])


class Validator:
    """Plans and runs a scenario's test trials. The runs are stored, so a repeated or resumed test is free.

    `seed` gives the trials' seeds, and also the order of their instances unless `order_seed` is set.
    """

    def __init__(self, scenario: Scenario, seed: int, order_seed: int | None = None) -> None:
        plan = scenario.test
        self.scenario, self._seed, self._order_seed = scenario, seed, order_seed
        self.instances = plan.instances or scenario.instances
        self.target = plan.target or scenario.target
        self.cutoff = plan.cutoff or scenario.cutoff
        #: What a failed run costs; infinite if failures have no cost.
        self.penalty = scenario.objective.compute_cost(Status.FAILED, None, None, self.cutoff)

    def plan_trials(self, tuning_run_count: int) -> list[Trial]:
        """Return the scenario's number of trials, or else whole rounds over the instances."""
        return self.take_trials(self._count_trials(tuning_run_count))

    def take_trials(self, count: int) -> list[Trial]:
        """Return the first `count` test trials: rounds over the instances, each in a random order."""
        trials = self._draw_trials(self._seed, count)
        if self._order_seed is None:
            return trials
        pairs = zip(self._draw_trials(self._order_seed, count), trials, strict=True)
        return [Trial(ordered.instance, trial.seed) for ordered, trial in pairs]

    def _draw_trials(self, seed: int, count: int) -> list[Trial]:
        rng, is_deterministic = make_generator(seed, Stream.TEST), self.scenario.deterministic
        indices = list(range(len(self.instances)))
        return TrialSequence(indices, rng, Stream.TEST, deterministic=is_deterministic).take(count)

    def plan_stages(self, tuning_run_count: int) -> list[int]:
        """Return the cumulative trial count of each stage of a tuning's final test.

        Later stages exist only where failures have a cost, and run only if they can settle the verdict.
        """
        instance_count = len(self.instances)
        max_count = instance_count if self.scenario.deterministic else math.inf
        first_count = int(min(self._count_trials(tuning_run_count), max_count))
        if self.scenario.test.trials is not None:
            return [first_count] if first_count else []
        if instance_count > (limit := max(tuning_run_count // 2, _MIN_INSTANCE_LIMIT)):
            first_count = limit
        last_count = int(min(tuning_run_count // 2, _MAX_EXTENDED_TRIALS, max_count))
        if math.isinf(self.penalty) or last_count < 2 * first_count:
            return [first_count]
        counts = (first_count, math.isqrt(first_count * last_count), last_count)
        return sorted({count - count % instance_count for count in counts})

    def _count_trials(self, tuning_run_count: int) -> int:
        if self.scenario.test.trials is not None:
            return self.scenario.test.trials
        requested_count = min(max(tuning_run_count // 10, _MIN_DEFAULT_TRIALS), _MAX_DEFAULT_TRIALS)
        return len(self.instances) * math.ceil(requested_count / len(self.instances))

    def compute_identity(self) -> list[Any]:
        """Return what the test's outcome depends on, besides its configs and trials."""
        digests = compute_instance_digests(self.instances)
        return [compute_target_identity(self.target), digests, self.cutoff, self.scenario.features]

    def count_seen_in_tuning(self, indices: Sequence[int] | None = None) -> int:
        """Count the test instances, or those at `indices`, that are training instances too, under any name."""
        indices = range(len(self.instances)) if indices is None else indices
        return sum(self._is_training_instance[index] for index in indices)

    @cached_property
    def _is_training_instance(self) -> list[bool]:
        if not self.scenario.test.instances:
            return [True] * len(self.instances)
        training_digests = set(compute_instance_digests(self.scenario.instances))
        return [digest in training_digests for digest in compute_instance_digests(self.instances)]

    def apply_rule(self, rule: Rule) -> list[Config]:
        """Return the config that `rule` chooses for each test instance."""
        scenario = self.scenario
        return [
            scenario.space.config(rule.choose(scenario.get_features(instance))) for instance in self.instances
        ]

    def run_contenders(
        self,
        contenders: Sequence[Contender],
        trials: list[Trial],
        store: Store,
        executor: Executor,
        observe: Observer | None = None,
        observe_runs: Observer | None = None,
        *,
        may_all_fail: bool = False,
    ) -> TestRuns:
        """Run each contender on each trial."""
        phase = open_phase(store, PhaseKind.TEST, self.scenario, self.target, self.instances, self.cutoff)
        scheduler = RunScheduler(phase, executor, store, observe_runs=observe_runs)
        scheduler.failures.is_muted = may_all_fail
        configs_by_trial = [
            (trial, [each if isinstance(each, Config) else each[trial.instance] for each in contenders])
            for trial in trials
        ]
        run_ids = scheduler.schedule_requests(
            (config, trial, None) for trial, configs in configs_by_trial for config in configs
        )
        finish_runs(scheduler, observe)
        scheduler.check_at_end()
        shape = (len(trials), len(contenders))
        costs = np.reshape([scheduler.cache.costs[run_id] for run_id in run_ids], shape)
        failed = np.reshape([scheduler.cache.states[run_id] != OK for run_id in run_ids], shape)
        if self.scenario.objective.timed and self.cutoff is not None:
            failed |= costs > self.cutoff  # a success that is reported after the cutoff is a timeout too
        if self.target.judged:
            costs = np.reshape(
                [scheduler.judge_configs(configs, trial) for trial, configs in configs_by_trial], shape
            )
        return TestRuns(trials, costs.T, failed.T)


def finish_runs(scheduler: RunScheduler, observe: Observer | None) -> None:
    """Make the scheduled runs of a phase that has no budget."""
    pending_ids, earlier_count = scheduler.get_unfinished_ids(), scheduler.finished_count

    def report_progress() -> None:
        if observe is None or not pending_ids:
            return
        done_count, seconds_left = scheduler.finished_count - earlier_count, None
        if scheduler.finished_count:
            seconds_per_run = (
                scheduler.stopwatch.read() - (scheduler.first_run_at or 0.0)
            ) / scheduler.finished_count
            seconds_left = seconds_per_run * (len(pending_ids) - done_count)
        observe(
            Progress(
                scheduler.phase.kind.value,
                done_count,
                done_count / len(pending_ids),
                seconds_left,
                None,
                None,
            )
        )

    scheduler.on_tick = report_progress
    with discard_runs_on_termination(scheduler):
        scheduler.wait_until(scheduler.make_completion_test(pending_ids), NO_LIMITS)
