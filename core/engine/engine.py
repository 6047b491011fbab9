"""The engine: the interface through which a tuner makes runs and reports its outcome."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tunery.core.config import Config
from tunery.core.engine.budget import Limits, compute_remaining, compute_stage_limits
from tunery.core.engine.run_cache import ABANDONED, PENDING
from tunery.core.engine.run_history import DeliveryLog, RunHistory
from tunery.core.engine.scheduler import CheckedRequest
from tunery.core.engine.session import TuningSession
from tunery.core.errors import TunerError
from tunery.core.findings import Finding
from tunery.core.jsonable import to_jsonable
from tunery.core.results import StopReason
from tunery.core.runs import Request, Run, Trial
from tunery.core.space import Choice, Space
from tunery.core.stats.ranking import Floats
from tunery.core.storage.records import Observation
from tunery.core.tuner import Rule

_TRIAL_BATCH_SIZE = 16


@dataclass
class TunerOutcome:
    """What a tuner has reported to its engine so far.

    Attributes:
        best: The latest recommendation.
        runners_up: The next best configs, in order.
        rule: The rule that came with the recommendation.
        findings: The attached findings.
        data: The attached JSON data.
        space: The narrowed space.
        headline: The answer of a tuner whose answer is not a config.
    """

    best: Config | None = None
    runners_up: list[Config] = field(default_factory=list)
    rule: Rule | None = None
    findings: list[Finding] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    space: Space | None = None
    headline: str | None = None


class Engine:
    """Makes a tuner's runs within the budget. Costs are lower for better, and a repeated request is free.

    Attributes:
        space: The space to search.
        initial: The configs to start from: the user's, and the best of an earlier stage or attempt.
        default: The config that the result will be tested against, moved into `space`.
        rng: The only source of randomness that a tuner may use.
        instances: The names of the training instances. A trial refers to one by its index.
        objective: The scenario's objective; `objective.timed` says whether the cost is a run time.
        cutoff: The time limit of a run, in seconds.
        deterministic: Whether the seed makes no difference to a run.
        block: How many consecutive instances belong together.
        judged: Whether costs must be taken from `judge`.
        outcome: What the tuner has reported so far.
    """

    def __init__(
        self, session: TuningSession, space: Space, initial: Sequence[Config], limits: Limits
    ) -> None:
        scenario = session.scenario
        self.space = space
        self.initial = list(initial)
        self.default = _move_into_space(scenario.default[0], space)
        self.rng = session.rng
        self.instances = [instance.name for instance in scenario.instances]
        self.objective = scenario.objective
        self.cutoff = scenario.cutoff
        self.deterministic = scenario.deterministic
        self.block = scenario.block
        self.judged = scenario.target.judged
        self.outcome = TunerOutcome()
        self._session, self._limits = session, limits
        self._scheduler, self._cache = session.scheduler, session.scheduler.cache
        self._hidden_metrics = scenario.target.hidden_metrics
        self._submitted: deque[tuple[int, Config]] = deque()
        self._deliveries = DeliveryLog(self._cache)
        self._is_history_used = False

    # Trials and instances

    def trials(self, count: int, start: int = 0) -> list[Trial]:
        """Return part of the trial sequence that all tuners share.

        Args:
            count: The number of trials.
            start: The index of the first one.

        Returns:
            The trials. There may be fewer for a deterministic target, which has one trial per instance.
        """
        return self._session.trials.take(count, start)

    def more_trials(self, start: int = 0) -> Iterator[Trial]:
        """Yield the shared trials, without end unless the target is deterministic.

        Args:
            start: The index of the first one.
        """
        while trials := self.trials(_TRIAL_BATCH_SIZE, start):
            yield from trials
            start += len(trials)

    def fresh_trials(self, instance: int, count: int = 1) -> list[Trial]:
        """Return trials with new seeds on one instance. A deterministic target repeats its one trial.

        Args:
            instance: The index of the instance.
            count: The number of trials.
        """
        return self._session.take_fresh_trials(instance, count)

    @cached_property
    def features(self) -> list[dict[str, float]]:
        """The features of each training instance."""
        scenario = self._session.scenario
        return [scenario.get_features(instance) for instance in scenario.instances]

    # Runs

    def run(self, requests: Iterable[Request]) -> list[Run]:
        """Make a batch of runs in parallel, and wait for them.

        Args:
            requests: The config, trial and optional capping bound of each run.

        Returns:
            One run for each request, in order.

        Raises:
            BudgetSpent: After the runs that fit the budget, which it carries.
            TunerError: If a trial or a bound is invalid.
            SpaceError: If a config is invalid.
        """
        checked = self._check_requests(requests)
        return self._get_runs(self._complete_requests(checked), checked)

    def evaluate(self, configs: Sequence[Mapping[str, Any]], trials: Sequence[Trial]) -> Floats:
        """Run each config on each trial, trial by trial.

        Args:
            configs: The rows.
            trials: The columns.

        Returns:
            The matrix of costs.

        Raises:
            BudgetSpent: After the runs that fit the budget, which it carries.
            TunerError: If a trial is invalid.
            SpaceError: If a config is invalid.
        """
        checked = [self._check_config(config) for config in configs]
        self._check_trials(trials)
        run_ids = self._complete_requests([(config, trial, None) for trial in trials for config in checked])
        costs = self._cache.costs
        return np.array([costs[run_id] for run_id in run_ids]).reshape(len(trials), len(configs)).T

    def submit(self, requests: Iterable[Request]) -> None:
        """Start runs without waiting for them; `collect` returns them.

        Args:
            requests: The config, trial and optional capping bound of each run.

        Raises:
            BudgetSpent: If not all requests fit the budget. Those that do can still be collected.
        """
        session, checked = self._session, self._check_requests(requests)
        run_ids = session.schedule_requests(checked, self._limits)
        self._submitted += zip(run_ids, (config for config, _, _ in checked), strict=False)
        if not session.is_replaying:
            self._scheduler.submit_queued_tasks()
        if len(run_ids) < len(checked):
            raise session.make_budget_error(session.record_stop(StopReason.RUNS, self._limits))

    @property
    def outstanding(self) -> int:
        """The number of submitted runs that have not been collected."""
        return len(self._submitted)

    def collect(self, *, asynchronous: bool = False) -> Run:
        """Wait for the oldest submitted run, and return it.

        Args:
            asynchronous: Return the first run to finish instead. That keeps workers busier, but the result
                then depends on timing as well as on the seed.

        Raises:
            BudgetSpent: If a time limit is reached first.
            TunerError: If no run is outstanding.
        """
        if not self._submitted:
            raise TunerError("the tuner called `engine.collect`, but no run is outstanding.")
        index = self._wait_for_any_run() if asynchronous else 0
        run_id, config = self._submitted[index]
        self._wait_until(self._scheduler.make_completion_test([run_id]))
        del self._submitted[index]
        self._deliveries.add_runs([run_id])
        if self._is_history_used:
            self._session.remember_configs([run_id], [config])
        return self._cache.get_run(run_id, config, self._hidden_metrics)

    def judge(self, configs: Sequence[Config], trial: Trial) -> Floats:
        """Score runs of a judged target against each other.

        Args:
            configs: Configs that have run on `trial`.
            trial: The trial.

        Returns:
            The cost of each config, relative to the others.
        """
        scores = self._session.replay_or_record(
            Observation.SCORES, lambda: self._scheduler.judge_configs(configs, trial)
        )
        self._scheduler.store.commit()  # an evaluator may have removed its input, so it cannot be called twice
        return np.array(scores, dtype=float)

    @cached_property
    def history(self) -> RunHistory:
        """All finished runs of the tuning, including those of earlier stages and attempts.

        Configs from an earlier stage may lie outside a narrowed `space`.
        """
        self._is_history_used = True
        return self._session.history

    @cached_property
    def own_history(self) -> RunHistory:
        """The finished runs that this tuner has requested, including those that the cache answered."""
        self._is_history_used = True
        return RunHistory(self._session.load_run, self._deliveries.run_ids)

    def trials_run(self, config: Config) -> int:
        """Count the leading shared trials on which a config's uncapped cost is already known.

        Args:
            config: Any config.
        """
        runs, is_delivered = self._session.get_uncapped_runs(config), self._cache.is_delivered
        is_known = (trial in runs and is_delivered[runs[trial]] for trial in self.more_trials())
        return sum(1 for _ in itertools.takewhile(bool, is_known))

    def rejected(self, config: Config) -> bool:
        """Return whether the target has ruled a config out. The engine never recommends such a config.

        Args:
            config: Any config.
        """
        return self._session.is_rejected(config)

    def _wait_for_any_run(self) -> int:
        """Return the index among the submitted runs of the first one to finish."""
        states = self._cache.states
        self._session.is_reproducible = False
        self._scheduler.executor.start_background_dispatch()

        def find_finished() -> int | None:
            return next(
                (i for i, (run_id, _) in enumerate(self._submitted) if states[run_id] != PENDING), None
            )

        self._wait_until(lambda: find_finished() is not None)
        return self._session.replay_or_record(Observation.NEXT_RUN, find_finished) or 0

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        if reason := self._session.wait_until(is_done, self._limits):
            self._submitted.clear()
            raise self._session.make_budget_error(reason)

    def _complete_requests(self, requests: Sequence[CheckedRequest]) -> list[int]:
        session = self._session
        run_ids = session.schedule_requests(requests, self._limits)
        if reason := session.wait_until(self._scheduler.make_completion_test(run_ids), self._limits):
            self._submitted.clear()
            run_ids = list(
                itertools.takewhile(lambda run_id: self._cache.states[run_id] != ABANDONED, run_ids)
            )
        self._deliveries.add_runs(run_ids)
        if self._is_history_used:
            session.remember_configs(run_ids, [config for config, _, _ in requests])
        if len(run_ids) < len(requests):
            reason = reason or session.record_stop(StopReason.RUNS, self._limits)
            raise session.make_budget_error(reason, self._get_runs(run_ids, requests))
        return run_ids

    def _get_runs(self, run_ids: list[int], requests: Sequence[CheckedRequest]) -> list[Run]:
        get_run, hidden_metrics = self._cache.get_run, self._hidden_metrics
        return [get_run(i, request[0], hidden_metrics) for i, request in zip(run_ids, requests, strict=False)]

    def _check_config(self, values: Mapping[str, Any]) -> Config:
        return values if type(values) is Config else self.space.config(values)

    def _check_requests(self, requests: Iterable[Request]) -> list[CheckedRequest]:
        checked = [(self._check_config(config), trial, bound) for config, trial, bound in requests]
        self._check_trials({trial for _, trial, _ in checked})
        for index, (_, _, bound) in enumerate(checked):
            if bound is not None and not bound > 0:
                raise TunerError(
                    f"`Request.bound` must be > 0 seconds or None, got {bound} (request index {index})."
                )
        return checked

    def _check_trials(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            if not (
                type(trial.instance) is type(trial.seed) is int and 0 <= trial.instance < len(self.instances)
            ):
                raise TunerError(f"the tuner requested the invalid {trial}. Take trials from the engine.")

    # The budget

    def runs_left(self) -> int:
        """Return the remaining runs: exact under a budget in runs, and an estimate under a budget in time."""
        session = self._session
        return session.replay_or_record(
            Observation.RUNS_LEFT, lambda: session.estimate_runs_left(self._limits)
        )

    @property
    def runs_spent(self) -> int:
        """The number of runs charged to the whole tuning so far."""
        return self._scheduler.charged_count

    def time_limited(self) -> bool:
        """Return whether the budget has a limit in time, so that `runs_left` is an estimate."""
        return self._session.replay_or_record(
            Observation.IS_TIME_LIMITED, lambda: self._limits.is_time_limited
        )

    def budget_left(self) -> Limits:
        """Return what remains of each limit: runs, wall-clock seconds and target seconds."""
        remaining = self._session.replay_or_record(
            Observation.BUDGET_LEFT, lambda: compute_remaining(self._limits, self._scheduler.get_usage())
        )
        return Limits(*remaining)

    def clock(self) -> float:
        """Return the wall-clock seconds since the tuning began."""
        return self._session.replay_or_record(Observation.CLOCK, self._scheduler.stopwatch.read)

    def depend_on_timing(self) -> None:
        """Declare that the tuner decides by measured times, so that the seed alone does not fix the result."""
        self._session.is_reproducible = False

    def workers(self) -> int:
        """Return the number of workers. Only an `asynchronous` mode may depend on it."""
        return self._session.replay_or_record(
            Observation.WORKER_COUNT, lambda: self._scheduler.executor.workers
        )

    # The outcome

    def recommend(
        self,
        config: Mapping[str, Any],
        runners_up: Iterable[Mapping[str, Any]] = (),
        rule: Rule | None = None,
    ) -> None:
        """Report the incumbent. The last call decides the result, and all calls form the trajectory.

        Args:
            config: The best config so far.
            runners_up: The next best configs, in order.
            rule: A rule that chooses a config for each instance; the final test then runs its choices.
        """
        self.outcome.best = self._check_config(config)
        self.outcome.runners_up = [self._check_config(other) for other in runners_up]
        self.outcome.rule = rule
        self._session.set_incumbent(self._session.select_incumbent(self.outcome.best))

    def attach(self, *findings: Finding, **data: Any) -> None:
        """Add findings to the report, and data to the result's JSON.

        Args:
            *findings: Notes, tables and figures.
            **data: JSON data. A key that the result itself uses is kept under the key `attached`.
        """
        self.outcome.findings += findings
        self.outcome.data |= to_jsonable(data)

    def conclude(self, headline: str) -> None:
        """State an answer that is not a config. The report then opens with it and with the findings.

        Args:
            headline: The answer in a sentence or two.
        """
        self.outcome.headline = headline

    def narrow(self, space: Space) -> None:
        """Pass a smaller space to the next tuner of a chain and to the user.

        Args:
            space: A space with the same parameters.
        """
        self.outcome.space = space

    def best_seen(self) -> list[Config]:
        """Return the best few configs on the trials that they share, for a tuner that keeps no incumbent."""
        return self._session.find_best_seen()

    def get_incumbent(self) -> tuple[Config | None, float | None]:
        """Return the latest recommendation of any stage, or else the best config seen, with its mean cost.

        It depends on timing, so it is only for display.
        """
        session = self._session
        best = next(iter(self.best_seen()), None) if session.incumbent is None else session.incumbent
        return best, None if best is None else session.compute_mean_cost(best)

    def stage(self, share: float, space: Space, initial: Sequence[Config]) -> Engine:
        """Return an engine for an inner tuner.

        Args:
            share: Its fraction of the remaining budget.
            space: Its space.
            initial: Its initial configs.
        """
        limits = self._limits
        if share < 1:
            stage_limits = self._session.replay_or_record(
                Observation.STAGE_LIMITS,
                lambda: compute_stage_limits(self._limits, self._scheduler.get_usage(), share),
            )
            limits = Limits(*map(min, stage_limits, self._limits, strict=True))
        return Engine(self._session, space, initial, limits)


def _move_into_space(config: Config, space: Space) -> Config:
    """Return the config of `space` nearest to `config`. A choice that the space lacks becomes its default."""
    values = {
        parameter.name: config[parameter.name]
        for parameter in space
        if parameter.name in config
        and (not isinstance(parameter, Choice) or config[parameter.name] in parameter.values)
    }
    return space.adapt([values])[0] or space.default
