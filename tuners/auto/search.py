"""The phases of `auto`: an initial design, model-based batches, and a final race."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import numpy as np

from tunery.plugins.sdk import (
    CAPPING_RESOLUTION,
    BudgetSpent,
    Config,
    Engine,
    Request,
    Status,
    Trial,
    can_cap,
    limit_to_one_thread,
)
from tunery.tuners.auto.baselines import Baselines
from tunery.tuners.auto.final_race import MIN_FINALIST_COUNT, FinalRace, find_best_fully_evaluated
from tunery.tuners.auto.instance_scheduler import InstanceScheduler
from tunery.tuners.auto.proposer import CandidateProposer, Candidates

# A large initial design prevents premature convergence to the first good region.
_DESIGN_SHARE = 0.2
_MIN_DESIGN_SIZE = 30
_MAX_DESIGN_SIZE = 150
#: This many configs share a trial. Small groups spread a batch over many instances.
_GROUP_SIZE = 4
_MIN_BATCH_SIZE = 10
#: The size of a batch, as a fraction of the runs so far.
_BATCH_SHARE = 0.08
_MAX_BATCH_CONFIG_COUNT = 32
#: This many configs of a batch are starting points of the next local search.
_SEARCH_START_COUNT = 6
_FINAL_SHARE = 0.08
_MIN_FINAL_RUN_COUNT = 9
# A run is capped at this multiple of a good run's time on its instance, or at more if run times vary widely.
_TIME_BUDGET_CAP_FACTOR = 3.0
_RUN_BUDGET_CAP_FACTOR = 10.0
#: From this progress on, capped runs of promising configs are repeated without a cap.
_MIN_UNCAPPING_PROGRESS = 0.25
#: The number of outstanding runs that an asynchronous search maintains per worker.
_BACKLOG_PER_WORKER = 1.5
#: The largest share of a batch that goes to undecided baselines.
_BASELINE_SHARE = 0.2
#: By this progress a poor baseline is usually significantly worse, so it needs no further runs.
_MIN_BASELINE_PROGRESS = 0.4
_MAX_BASELINE_FINALIST_COUNT = 2
#: Failed configs are retried this many times in all, and once more for each `_RUNS_PER_RETRY` runs.
_BASE_RETRY_COUNT = 3
_RUNS_PER_RETRY = 100


class AutoSearch:
    """One tuning with `auto`. `progress` is the fraction of the budget that is spent."""

    def __init__(self, engine: Engine, is_asynchronous: bool = False) -> None:
        self._engine, self._history = engine, engine.own_history
        #: 0 for a synchronous search, which must not depend on the workers.
        self._worker_count = engine.workers() if is_asynchronous else 0
        self._instance_scheduler = InstanceScheduler(engine)
        self._proposer = CandidateProposer(engine)
        self._baselines = Baselines(engine, self._proposer)
        self._final_race: FinalRace | None = None
        #: Unlike the run history, these include the runs that are planned or outstanding.
        self._requested_trials: dict[Config, set[Trial]] = defaultdict(set)
        self._request_count = 0
        self._retry_count = 0
        self._uncapped_requests: set[Request] = set()
        self._fitted_run_count = 0
        self._is_time_limited = engine.time_limited()
        self._start_time = engine.clock() if self._is_time_limited else 0.0
        #: The total time of the first `_summed_run_count` runs of the history.
        self._target_seconds = 0.0
        self._summed_run_count = 0
        #: A good run's time on each instance. Runs are not capped while this is empty.
        self._good_seconds: dict[int, float] = {}

    def run(self) -> None:
        with suppress(BudgetSpent):
            self._run_initial_design()
            while self._run_batch():
                pass
        with suppress(BudgetSpent):
            self._collect_runs(max_outstanding=0)
        self._update_incumbent(progress=1.0)
        if self._final_race is not None:
            self._engine.attach(self._final_race.build_table(self._proposer.ranking))

    def _run_initial_design(self) -> None:
        engine, baselines = self._engine, self._baselines.configs
        min_size = 2 * _GROUP_SIZE if self._is_time_limited else 2
        size = max(self._compute_design_size(), min_size, self._backlog)
        design = engine.space.sample_distinct(max(size - len(baselines), 1), engine.rng, "sobol", baselines)
        if can_cap(engine) and not self._worker_count:
            # One uncapped run sets the first caps, so that no random config runs until the cutoff.
            (trial,) = engine.trials(1)
            self._execute_requests([Request(baselines[0], trial)])
            self._good_seconds = {trial.instance: self._history.get_runs(baselines[0])[trial].cost}
        self._execute_requests(self._assign_trials([*baselines, *design]))
        # Under a time budget, the number of runs can be estimated only now.
        if self._is_time_limited and (extra_count := self._compute_design_size() - self._request_count) > 0:
            self._update_incumbent(progress=0.0)
            design = engine.space.sample_distinct(extra_count, engine.rng, "sobol", self._requested_trials)
            self._execute_requests(self._assign_trials(design))

    def _compute_design_size(self) -> int:
        total_runs = self._request_count + self._engine.runs_left()
        size = np.clip(_DESIGN_SHARE * total_runs, _MIN_DESIGN_SIZE, _MAX_DESIGN_SIZE)
        return int(min(max(size, len(self._engine.space.tunable)), total_runs // 4))

    def _run_batch(self) -> bool:
        """Run a model-based batch or a part of the final race. Return False if nothing can be run."""
        engine = self._engine
        if not (remaining_runs := engine.runs_left()):
            return False
        progress = self._compute_progress(remaining_runs)
        if self._worker_count:
            self._worker_count = engine.workers()  # a cluster may grow
        self._load_cached_runs()
        self._update_incumbent(progress)
        final_runs = self._compute_final_run_count(remaining_runs / max(1 - progress, 1e-9))
        if remaining_runs > final_runs:
            self._final_race = None  # an extended budget reopens the search
            requests = self._plan_batch(math.ceil(remaining_runs - final_runs), progress)
        else:
            requests = self._plan_final_race(remaining_runs) or self._plan_batch(remaining_runs, progress)
        self._execute_requests(requests)
        return bool(requests)

    def _compute_final_run_count(self, total_runs: float) -> float:
        run_count = min(max(_FINAL_SHARE * total_runs, _MIN_FINAL_RUN_COUNT), total_runs / 4)
        if self._engine.deterministic:
            return min(run_count, MIN_FINALIST_COUNT * len(self._engine.instances))
        return run_count

    def _compute_progress(self, remaining_runs: int) -> float:
        """Compute the spent fraction of the limit that is closest to being reached."""
        if not self._is_time_limited:
            return self._request_count / (self._request_count + remaining_runs)
        for run in self._history[self._summed_run_count :]:
            self._target_seconds += run.seconds
        self._summed_run_count = len(self._history)
        usage = (self._request_count, self._engine.clock() - self._start_time, self._target_seconds)
        limits = zip(usage, self._engine.budget_left(), strict=True)
        return max(spent / (spent + remaining) for spent, remaining in limits if spent)

    # Execution

    @property
    def _backlog(self) -> int:
        return math.ceil(_BACKLOG_PER_WORKER * self._worker_count)

    def _execute_requests(self, requests: list[Request]) -> None:
        engine = self._engine
        self._request_count += len(requests)
        for config, trial, _ in requests:
            self._requested_trials[cast(Config, config)].add(trial)
        if not self._worker_count:
            engine.run(requests)
            return
        engine.submit(requests)
        # The surrogate needs at least one finished run.
        self._collect_runs(self._backlog if self._history else min(self._backlog, engine.outstanding - 1))

    def _collect_runs(self, max_outstanding: int) -> None:
        while self._engine.outstanding > max_outstanding:
            self._engine.collect(asynchronous=True)

    def _load_cached_runs(self) -> None:
        """Request the baselines' runs from an earlier tuning, on the instances where other configs have run."""
        for request in self._baselines.pop_cached_requests(set(self._proposer.surrogate.instance_units)):
            requested_trials = self._requested_trials[cast(Config, request.config)]
            if request.trial not in requested_trials:
                requested_trials.add(request.trial)
                self._engine.run([request])

    # Trials and caps

    def _assign_trials(self, configs: Sequence[Config], runs_per_config: int = 1) -> list[Request]:
        """Build requests in which each group of `_GROUP_SIZE` configs shares its trials."""
        requests: list[Request] = []
        for start in range(0, len(configs), _GROUP_SIZE):
            for _ in range(runs_per_config):
                shared_trial = self._instance_scheduler.select_trial(self._request_count + len(requests))
                for config in configs[start : start + _GROUP_SIZE]:
                    if (trial := self._find_unused_trial(config, shared_trial)) is not None:
                        self._requested_trials[config].add(trial)
                        requests.append(Request(config, trial, self._compute_bound(trial)))
        return requests

    def _find_unused_trial(self, config: Config, preferred: Trial) -> Trial | None:
        engine, requested_trials = self._engine, self._requested_trials[config]
        if preferred not in requested_trials:
            return preferred
        if not engine.deterministic:
            return engine.fresh_trials(preferred.instance)[0]
        return next((trial for trial in engine.more_trials() if trial not in requested_trials), None)

    def _has_all_trials(self, config: Config) -> bool:
        engine = self._engine
        return engine.deterministic and len(self._requested_trials.get(config, ())) == len(engine.instances)

    def _compute_bound(self, trial: Trial) -> float | None:
        if not self._good_seconds:
            return None
        good_seconds = self._good_seconds.get(trial.instance) or max(self._good_seconds.values())
        factor = _TIME_BUDGET_CAP_FACTOR if self._is_time_limited else _RUN_BUDGET_CAP_FACTOR
        if self._fitted_run_count:
            factor = max(factor, 1.5 * math.exp(min(2.5 * self._proposer.surrogate.noise_std, 5.0)))
        return factor * good_seconds + CAPPING_RESOLUTION

    # The incumbent

    @limit_to_one_thread()
    def _update_incumbent(self, progress: float) -> None:
        """Refit the surrogate if there are new runs, and recommend the best config."""
        engine, proposer = self._engine, self._proposer
        if self._fitted_run_count == len(self._history):
            return
        self._fitted_run_count = len(self._history)
        # Early in the search, model errors would be mistaken for a heavy tail.
        proposer.fit_surrogate(tail_weight=float(np.clip(3 * progress - 0.7, 0, 1)))
        self._instance_scheduler.set_weights(proposer.surrogate.instance_weights)
        if can_cap(engine):
            self._good_seconds = proposer.surrogate.instance_units
        ranked = list(proposer.ranking)
        if self._final_race is not None:
            ranked = self._final_race.rank_finalists(proposer.ranking, proposer.random_failure_rate) + ranked
        if not ranked:
            return
        ranked.insert(0, self._baselines.select_incumbent(ranked[0], self._is_beaten))
        if self._has_all_trials(ranked[0]):
            ranked = find_best_fully_evaluated(engine) + ranked
        incumbent, *runners_up = dict.fromkeys(ranked)
        engine.recommend(incumbent, runners_up[:4])

    def _is_beaten(self, baseline: Config, challenger: Config) -> bool:
        rate = self._proposer.random_failure_rate
        return self._final_race is not None and self._final_race.is_beaten(baseline, challenger, rate)

    # Planning

    @limit_to_one_thread()
    def _plan_batch(self, max_size: int, progress: float) -> list[Request]:
        engine = self._engine
        size = min(
            max(_MIN_BATCH_SIZE, int(_BATCH_SHARE * self._request_count), self._worker_count), max_size
        )
        requests = self._plan_uncapped_runs(size // 2) if progress > _MIN_UNCAPPING_PROGRESS else []
        if size >= _MIN_BATCH_SIZE:
            requests += self._plan_retry()
            if progress >= _MIN_BASELINE_PROGRESS:
                requests += self._plan_baseline_runs(int(_BASELINE_SHARE * size))
        if (candidates := self._proposer.propose_candidates(progress)) is not None:
            requests += self._plan_candidate_runs(candidates, size, size - len(requests))
        if requests:
            return requests
        random_configs = engine.space.sample_distinct(size, engine.rng, exclude=self._requested_trials)
        return self._assign_trials(random_configs)

    def _plan_candidate_runs(self, candidates: Candidates, batch_size: int, max_count: int) -> list[Request]:
        """Select at most `max_count` candidates with the acquisition function, and assign their trials."""
        engine, surrogate, posterior = self._engine, self._proposer.surrogate, candidates.posterior
        count = min(max_count, max(_MAX_BATCH_CONFIG_COUNT, self._worker_count))
        # Repeated runs are useful until the variance of their mean is that of the contenders' differences.
        useful_run_count = surrogate.noise_variance / max(posterior.contender_variance, 1e-12)
        runs_per_config = math.ceil(min(batch_size // count, useful_run_count))
        if engine.deterministic:
            runs_per_config = min(runs_per_config, len(engine.instances))
        indices = posterior.select_by_variance_reduction(
            count,
            surrogate.predict_noise_variance(posterior.mean) / runs_per_config,
            is_eligible=np.array([not self._has_all_trials(config) for config in candidates.configs]),
            can_repeat=not engine.deterministic,
        )
        self._proposer.search_starts = candidates.points[indices[:_SEARCH_START_COUNT]]
        configs = [candidates.configs[index] for index in engine.rng.permutation(indices)]
        return self._assign_trials(configs, runs_per_config)

    def _plan_baseline_runs(self, max_count: int) -> list[Request]:
        undecided = self._baselines.select_undecided()[:max_count]
        return self._assign_trials(undecided, max_count // len(undecided)) if undecided else []

    def _plan_retry(self) -> list[Request]:
        """Repeat a failed run with a new seed, which shows whether failures can be random."""
        max_retry_count = _BASE_RETRY_COUNT + self._request_count // _RUNS_PER_RETRY
        if self._engine.deterministic or self._retry_count >= max_retry_count:
            return []
        for config in self._proposer.retry_candidates:
            if len(self._requested_trials[config]) == 1:
                (failed_trial,) = self._requested_trials[config]
                (trial,) = self._engine.fresh_trials(failed_trial.instance)
                self._retry_count += 1
                return [Request(config, trial, self._compute_bound(trial))]
        return []

    def _plan_uncapped_runs(self, max_count: int) -> list[Request]:
        """Repeat the capped runs of promising configs without a cap, since a cap may hide a timeout."""
        if not self._good_seconds or not (ranking := self._proposer.ranking):
            return []
        max_estimate = next(iter(ranking.values())) + math.log(2)  # twice the best run time
        requests = [
            Request(config, trial)
            for config, estimate in ranking.items()
            if estimate < max_estimate
            for trial, run in self._history.get_runs(config).items()
            if run.status is Status.CAPPED and Request(config, trial) not in self._uncapped_requests
        ][:max_count]
        self._uncapped_requests.update(requests)
        return requests

    @limit_to_one_thread()
    def _plan_final_race(self, remaining_runs: int) -> list[Request]:
        if self._final_race is None:
            if (candidates := self._proposer.propose_candidates(progress=1.0)) is None:
                return []
            baselines = self._baselines.select_undecided()[:_MAX_BASELINE_FINALIST_COUNT]
            self._final_race = FinalRace(self._engine, candidates, remaining_runs, baselines)
        # Under a time budget `remaining_runs` is a rough estimate, so only a part of it is requested.
        run_count = max(remaining_runs // 3, self._backlog, 1) if self._is_time_limited else remaining_runs
        return self._final_race.plan_requests(run_count)
