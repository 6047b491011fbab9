"""One process's execution of an attempt: the state that all stages of a tuner share."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tunery.core.config import Config
from tunery.core.engine.budget import Limits, compute_remaining
from tunery.core.engine.incumbent import is_incumbent_kept
from tunery.core.engine.journal import Journal, ReplayMismatchError
from tunery.core.engine.run_history import RunHistory
from tunery.core.engine.scheduler import CheckedRequest, RunScheduler
from tunery.core.engine.trials import Stream, TrialSequence, make_generator, make_shared_trials
from tunery.core.events import Event, Observer, Progress, Recommended
from tunery.core.results import StopReason
from tunery.core.runs import BudgetSpent, Run, Trial
from tunery.core.scenario import MAX_RUNS, Scenario
from tunery.core.storage.records import Observation, TrajectoryPoint

# A tuner may request cached runs repeatedly, but not without end.
_MAX_REPEATED_REQUESTS = 200_000
_MIN_REQUESTS_PER_CALL = 10
_BEST_SEEN_COUNT = 5


class TuningSession:
    """Adds the journal, the trials and the trajectory to the scheduler of the tuning phase."""

    def __init__(
        self,
        scenario: Scenario,
        scheduler: RunScheduler,
        seed: int,
        attempt: int,
        observe: Observer,
        on_budget_spent: Callable[[], None],
    ) -> None:
        self.scenario, self.scheduler, self._seed = scenario, scheduler, seed
        self._observe, self._on_budget_spent = observe, on_budget_spent
        self.limits = Limits(*scenario.budget.limits)
        self.journal = Journal(scheduler.store, attempt)
        # The trailing 0 is part of the seed that stored tunings replay with.
        self.rng = make_generator(seed, Stream.TUNER, attempt, 0)
        self.trials = make_shared_trials(scenario, seed)
        self.history = RunHistory(self.load_run, scheduler.cache.delivery_order)
        #: Why the whole budget ended, once it has.
        self.stop_reason: StopReason | None = None
        self.incumbent: Config | None = None
        #: The best config of the earlier attempts, which is replaced only on evidence.
        self.earlier_incumbent: Config | None = None
        self.earlier_run_count = scheduler.charged_count
        #: Whether the same seed would give the same result.
        self.is_reproducible = not self.limits.is_time_limited and not scenario.objective.depends_on_timing
        self._replicates: dict[int, tuple[TrialSequence, int]] = {}
        #: Stays set if the scheduler raises. A tuner may recommend while it unwinds, from runs that are not final.
        self._is_aborted = False
        self._repeated_request_count = 0
        self._loaded_configs: dict[int, Config] = {}
        scheduler.on_tick = lambda: self.emit_event(self._make_progress_event())

    @property
    def is_replaying(self) -> bool:
        return self.scheduler.is_replaying or self.journal.is_replaying

    @property
    def _is_before_gap(self) -> bool:
        return self.scheduler.is_replaying and not self.scheduler.has_met_gap

    def emit_event(self, event: Event) -> None:
        self._observe(event)

    def replay_or_record[T](self, kind: Observation, observe: Callable[[], T]) -> T:
        if self._is_before_gap and not self.journal.is_replaying and not self.journal.is_closed:
            raise ReplayMismatchError(f"it observes {kind} where it did not before")
        return self.journal.replay_or_record(len(self.scheduler.cache), kind, observe)

    # Trials and runs

    def take_fresh_trials(self, instance: int, count: int) -> list[Trial]:
        instance = range(len(self.scenario.instances))[instance]
        if self.scenario.deterministic:
            all_trials = self.trials.take(len(self.scenario.instances))
            return [next(trial for trial in all_trials if trial.instance == instance)] * count
        if instance not in self._replicates:
            rng = make_generator(self._seed, Stream.REPLICATES, instance)
            self._replicates[instance] = TrialSequence([instance], rng, Stream.REPLICATES, shuffle=False), 0
        sequence, used_count = self._replicates[instance]
        self._replicates[instance] = sequence, used_count + count
        return sequence.take(count, used_count)

    def schedule_requests(self, requests: Sequence[CheckedRequest], limits: Limits) -> list[int]:
        scheduler = self.scheduler
        earlier_count = len(scheduler.cache)
        self._is_aborted = True
        run_ids = scheduler.schedule_requests(requests, limits.runs)
        self._is_aborted = False
        if self.is_reproducible:
            configs = {config.key: config for config, _, _ in requests}.values()
            self.is_reproducible = all(map(self.scenario.target.reproducible, configs))
        if len(scheduler.cache) > earlier_count:
            self._repeated_request_count = 0
        else:
            self._repeated_request_count += max(len(requests), _MIN_REQUESTS_PER_CALL)
        if self._repeated_request_count > _MAX_REPEATED_REQUESTS + 4 * scheduler.charged_count:
            self._repeated_request_count = 0
            raise self.make_budget_error(self.record_stop(StopReason.REPEATS, limits))
        return run_ids

    def wait_until(self, is_done: Callable[[], bool], limits: Limits) -> StopReason | None:
        """Make runs until `is_done`. If a time limit comes first, abandon the unfinished runs and return it."""
        if is_done():
            return None
        reason = None
        if not self.journal.is_replaying:
            self._is_aborted = True
            reason = self.scheduler.wait_until(is_done, limits)
            self._is_aborted = False
            if reason is None:
                return None
        if reason is StopReason.REQUESTED:
            limits = self.limits
        # The limit of a stage is part of the tuner's history. The end of the whole budget is not.
        if self.journal.is_replaying or limits != self.limits:
            reason = self.journal.replay_or_record(
                len(self.scheduler.cache), Observation.TIME_LIMIT, lambda: reason
            )
        self.scheduler.abandon_unfinished()
        assert reason is not None
        return self.record_stop(StopReason(reason), limits)

    def load_run(self, run_id: int) -> Run:
        cache = self.scheduler.cache
        if (config := self._loaded_configs.get(config_id := cache.config_ids[run_id])) is None:
            config = self._loaded_configs[config_id] = self.scheduler.load_config(config_id)
        return cache.get_run(run_id, config, self.scenario.target.hidden_metrics)

    def remember_configs(self, run_ids: Sequence[int], configs: Sequence[Config]) -> None:
        """Spare `load_run` the queries for the configs of these runs."""
        config_ids = self.scheduler.cache.config_ids
        for run_id, config in zip(run_ids, configs, strict=False):
            self._loaded_configs.setdefault(config_ids[run_id], config)

    # The budget

    def record_stop(self, reason: StopReason, limits: Limits) -> StopReason:
        if limits == self.limits:
            self.stop_reason, self.journal.is_closed = reason, True
        return reason

    def make_budget_error(self, reason: StopReason, runs: Sequence[Run] = ()) -> BudgetSpent:
        self._on_budget_spent()
        return BudgetSpent(reason.value, runs)

    def estimate_runs_left(self, limits: Limits) -> int:
        scheduler = self.scheduler
        usage = scheduler.get_usage()
        if scheduler.finished_count and scheduler.first_run_at is not None:
            wall_seconds_per_run = (usage.seconds - scheduler.first_run_at) / scheduler.finished_count
            target_seconds_per_run = usage.target_seconds / scheduler.finished_count
        else:
            target_seconds_per_run = self.scenario.cutoff or 1.0
            wall_seconds_per_run = target_seconds_per_run / scheduler.executor.workers
        remaining = compute_remaining(limits, usage)
        by_wall_time = remaining.seconds / max(wall_seconds_per_run, 1e-6)
        by_target_time = remaining.target_seconds / max(target_seconds_per_run, 1e-6)
        return math.ceil(min(remaining.runs, by_wall_time, by_target_time, MAX_RUNS))

    # The incumbent

    def select_incumbent(self, challenger: Config) -> Config:
        """Return the tuner's recommendation, unless the evidence favours the earlier attempts' incumbent."""
        incumbent, scheduler, scenario = self.earlier_incumbent, self.scheduler, self.scenario
        if incumbent is None or incumbent == challenger:
            return challenger
        is_kept = is_incumbent_kept(
            scheduler.cache,
            scheduler.store.register_config(incumbent),
            scheduler.store.register_config(challenger),
            has_larger_search=scheduler.charged_count >= 2 * self.earlier_run_count,
            exact_pair_count=len(scenario.instances) if scenario.deterministic else None,
        )
        return incumbent if is_kept else challenger

    def set_incumbent(self, config: Config) -> None:
        if self.incumbent == config:
            return
        self.incumbent = config
        scheduler = self.scheduler
        config_id = scheduler.store.register_config(config)
        # A replay may diverge, so it leaves the stored trajectory alone.
        if not (self._is_before_gap or self.journal.is_replaying or self._is_aborted):
            run_count, seconds = scheduler.charged_count, scheduler.stopwatch.read()
            scheduler.store.add_trajectory_point(
                TrajectoryPoint(run_count, seconds, scheduler.target_seconds, config_id)
            )
            self.emit_event(Recommended(config, run_count))

    def find_best_seen(self) -> list[Config]:
        return list(
            map(self.scheduler.load_config, self.scheduler.cache.rank_on_shared_trials()[:_BEST_SEEN_COUNT])
        )

    def get_uncapped_runs(self, config: Config) -> dict[Trial, int]:
        return self.scheduler.cache.get_uncapped_runs(self.scheduler.store.register_config(config))

    def is_rejected(self, config: Config) -> bool:
        rejected_ids = self.scheduler.cache.rejected_config_ids
        return bool(rejected_ids) and self.scheduler.store.register_config(config) in rejected_ids

    def compute_mean_cost(self, config: Config) -> float | None:
        """Return the mean over the config's runs so far, in the user's direction."""
        costs = [self.scheduler.cache.costs[run_id] for run_id in self.get_uncapped_runs(config).values()]
        mean = float(np.mean(costs)) if costs else math.nan
        return self.scenario.objective.sign * mean if math.isfinite(mean) else None

    def _make_progress_event(self) -> Progress:
        scheduler, limits = self.scheduler, self.limits
        usage = scheduler.get_usage()._replace(runs=scheduler.finished_count)
        work_fraction = max(usage.runs / limits.runs, usage.target_seconds / limits.target_seconds)
        fraction, seconds_left = min(1.0, max(work_fraction, usage.seconds / limits.seconds)), math.inf
        if scheduler.first_run_at is not None and fraction > 0:
            if work_fraction:
                seconds_left = (usage.seconds - scheduler.first_run_at) * (1 - work_fraction) / work_fraction
            seconds_left = max(0.0, min(seconds_left, limits.seconds - usage.seconds))
        cost = None if self.incumbent is None else self.compute_mean_cost(self.incumbent)
        estimate = None if seconds_left == math.inf else seconds_left
        return Progress("tuning", scheduler.finished_count, fraction, estimate, self.incumbent, cost)
