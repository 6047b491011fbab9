"""Making the runs of one phase: the cache, the limits, the executor and the store meet here."""

import math
import time
from collections.abc import Callable, Iterable, Sequence

from tunery.core.config import Config
from tunery.core.engine.budget import NO_LIMITS, Limits
from tunery.core.engine.clock import Clock, Stopwatch
from tunery.core.engine.failure_monitor import FailureMonitor
from tunery.core.engine.journal import ReplayMismatchError
from tunery.core.engine.outage import OutageDetector, OutageError
from tunery.core.engine.phase import Phase
from tunery.core.engine.run_cache import ABANDONED, OK, PENDING, RunCache
from tunery.core.events import Observer, RunFinished
from tunery.core.execution.executor import Executor, StopRequestedError
from tunery.core.execution.messages import STATUS_CODES, STATUSES, Task, TaskResult
from tunery.core.results import StopReason
from tunery.core.runs import Trial
from tunery.core.storage import PhaseKind, RunRecord, Store
from tunery.core.target import Status

_TICK_SECONDS = 0.1

#: A `Request` whose config has been validated.
type CheckedRequest = tuple[Config, Trial, float | None]


class _LimitReachedError(Exception):
    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


class RunScheduler:
    """Answers requests from the cache, by replay from the store, or with new runs.

    Stored runs with an id below `replay_from` are cached at once. Each later one is loaded, and charged, when it
    is requested again.
    """

    def __init__(
        self,
        phase: Phase,
        executor: Executor,
        store: Store,
        *,
        replay_from: int | None = None,
        attempt: int | None = None,
        observe_runs: Observer | None = None,
        clock: Clock = time.monotonic,
    ) -> None:
        self.phase, self.executor, self.store, self.attempt = phase, executor, store, attempt
        self.cache = RunCache()
        self.failures = FailureMonitor(
            self.cache, phase.objective, len(phase.instances), self._describe_failure
        )
        self.on_tick: Callable[[], None] = lambda: None
        totals = store.get_totals(phase.id)
        self.finished_count = totals.run_count
        #: The runs charged so far, whether or not they have finished.
        self.charged_count = 0
        self.target_seconds, self.busy_seconds = totals.target_seconds, totals.busy_seconds
        self.stopwatch = Stopwatch(totals.last_finished_at, clock)
        #: The stopwatch's reading when the first run began, which leaves out start-up.
        self.first_run_at = 0.0 if totals.run_count else None
        #: Whether the replay has met a run that is not stored. After an outage, the journal ends there.
        self.has_met_gap = False
        self._observe_runs = observe_runs
        self._outages = OutageDetector(self.cache)
        self._first_instance_key = executor.add_instances(phase.instances)
        self._stored_end_id = totals.next_run_id
        self._stored_dependencies = store.get_dependencies(phase.id)
        self._executor_dependencies: dict[str, str] = {}
        self._next_tick_at = 0.0
        self._queued_tasks: list[Task] = []
        self._running_configs: dict[int, Config] = {}
        self._control_count = 0
        self._control_result: TaskResult | None = None
        self._load_runs(self._stored_end_id if replay_from is None else replay_from)

    @property
    def is_replaying(self) -> bool:
        return len(self.cache) < self._stored_end_id

    def get_usage(self) -> Limits:
        return Limits(self.charged_count, self.stopwatch.read(), self.target_seconds)

    def load_config(self, config_id: int) -> Config:
        values = self.store.get_config(config_id)
        return Config({name: values[name] for name in self.phase.parameter_names if name in values})

    def make_task(
        self, run_id: int, config: Config, config_id: int, trial: Trial, bound: float | None
    ) -> Task:
        key, is_tuning = self._first_instance_key + trial.instance, self.phase.kind is PhaseKind.TUNING
        return Task(run_id, config, key, trial.seed, bound, config_id, str(trial.instance + 1), is_tuning)

    # Requests

    def schedule_requests(
        self, requests: Iterable[CheckedRequest], max_run_count: float = math.inf
    ) -> list[int]:
        """Return the id of the run that answers each request, up to the first that exceeds `max_run_count`."""
        cache, cutoff = self.cache, self.phase.cutoff or math.inf
        first_new_id = len(cache)
        config_ids: dict[str, int] = {}
        run_ids: list[int] = []
        tasks: list[Task] = []
        for config, trial, requested_bound in requests:
            if (config_id := config_ids.get(config.key)) is None:
                config_id = config_ids[config.key] = self.store.register_config(config)
            bound = cutoff if requested_bound is None else min(requested_bound, cutoff)
            if (run_id := cache.find_answer(config_id, trial, bound)) is None:
                if self.charged_count >= max_run_count:
                    break
                run_id = cache.add_run(config_id, trial, bound)
                self.charged_count += 1
                tasks.append(
                    self.make_task(run_id, config, config_id, trial, bound if bound < math.inf else None)
                )
            run_ids.append(run_id)
        if tasks and first_new_id < self._stored_end_id:
            self._replay_tasks(tasks)
            tasks = [task for task in tasks if cache.states[task.id] == PENDING]
            self.has_met_gap |= bool(tasks)
        self._queued_tasks += tasks
        return run_ids

    def submit_queued_tasks(self) -> None:
        tasks, self._queued_tasks = self._queued_tasks, []
        self._running_configs.update((task.id, task.config) for task in tasks)
        self.executor.submit(tasks)

    def get_unfinished_ids(self) -> list[int]:
        return [*self._running_configs, *(task.id for task in self._queued_tasks)]

    def abandon_unfinished(self) -> None:
        """Kill all unfinished runs, and return their budget."""
        self.executor.cancel()
        for run_id in self.get_unfinished_ids():
            self.cache.states[run_id] = ABANDONED
            self.charged_count -= 1
        self._queued_tasks.clear()
        self._running_configs.clear()

    def judge_configs(self, configs: Sequence[Config], trial: Trial) -> list[float]:
        """Return a judged target's costs on one trial. A failed run keeps the cost of its failure."""
        cache, phase = self.cache, self.phase
        run_ids = [cache.runs_by_config[self.store.register_config(config)][trial] for config in configs]
        costs = {run_id: cache.costs[run_id] for run_id in run_ids}
        tasks = {
            run_id: self.make_task(run_id, config, cache.config_ids[run_id], trial, phase.cutoff)
            for run_id, config in zip(run_ids, configs, strict=True)
            if cache.states[run_id] == OK
        }
        scores = self.executor.call("judge", list(tasks.values())) if tasks else []
        for run_id, score in zip(tasks, scores, strict=True):
            status = Status.OK if math.isfinite(score) else Status.REJECTED
            costs[run_id] = phase.objective.compute_cost(status, score, None, phase.cutoff)
        return [costs[run_id] for run_id in run_ids]

    # Waiting

    def make_completion_test(self, run_ids: Sequence[int]) -> Callable[[], bool]:
        """Return a test of whether these runs have finished, whose calls together take linear time."""
        states, waiting_ids = self.cache.states, list(reversed(run_ids))

        def is_complete() -> bool:
            while waiting_ids and states[waiting_ids[-1]] != PENDING:
                waiting_ids.pop()
            return not waiting_ids

        return is_complete

    def wait_until(self, is_done: Callable[[], bool], limits: Limits) -> StopReason | None:
        """Make runs until `is_done`. If a time limit or a request to stop comes first, return that reason."""
        try:
            while not is_done():
                self._poll_executor(limits)
                if self._outages.suspected_runs is not None:
                    self._check_outage(limits)
        except _LimitReachedError as error:
            return error.reason
        return None

    def _poll_executor(self, limits: Limits) -> None:
        timeout = _TICK_SECONDS
        if limits.seconds < math.inf or limits.target_seconds < math.inf:
            seconds_left = limits.seconds - self.stopwatch.read()
            target_seconds_left = (
                limits.target_seconds - self.target_seconds - self.executor.get_seconds_in_flight()
            )
            if min(seconds_left, target_seconds_left) <= 0:
                raise _LimitReachedError(
                    StopReason.SECONDS if seconds_left <= 0 else StopReason.TARGET_SECONDS
                )
            timeout = min(timeout, seconds_left, target_seconds_left / self.executor.workers)
        if self._queued_tasks:
            self.submit_queued_tasks()
        try:
            results = self.executor.poll(timeout)
        except StopRequestedError:
            raise _LimitReachedError(StopReason.REQUESTED) from None
        for result in results:
            if result.id < 0:
                self._control_result = result
            elif self.target_seconds < limits.target_seconds:  # otherwise it was in flight at the limit
                self._record_result(result)
        self._send_tick()
        self.failures.check()

    def _send_tick(self) -> None:
        if (now := time.monotonic()) >= self._next_tick_at:
            self._next_tick_at = now + _TICK_SECONDS
            self.on_tick()

    # Recording and replay

    def _make_record(
        self, result: TaskResult, run_id: int, config_id: int, trial: Trial, bound: float
    ) -> RunRecord:
        status, cost, metrics_json, message = self.phase.interpret_result(result, bound)
        return RunRecord(
            self.phase.id, run_id, config_id, trial.instance, trial.seed, bound if bound < math.inf else None,
            str(status), cost, result.seconds, metrics_json, message, result.details, result.busy,
            self.stopwatch.read(),
        )  # fmt: skip

    def _record_result(self, result: TaskResult) -> None:
        cache, run_id = self.cache, result.id
        config, trial = self._running_configs.pop(run_id), cache.trials[run_id]
        assert trial is not None
        record = self._make_record(result, run_id, cache.config_ids[run_id], trial, cache.bounds[run_id])
        if self.executor.dependencies is not self._executor_dependencies:
            self._save_dependencies()
        self.store.add_run(record)
        self._cache_record(record, is_new=True)
        self.finished_count += 1
        self.target_seconds += record.seconds
        self.busy_seconds += record.busy_seconds
        if self.first_run_at is None:
            self.first_run_at = record.finished_at - record.busy_seconds
        if self._observe_runs is not None:
            self._observe_runs(RunFinished(self.phase.kind.value, cache.get_run(run_id, config)))

    def _save_dependencies(self) -> None:
        current = self.executor.dependencies
        for removed_key in self._executor_dependencies.keys() - current.keys():
            self._stored_dependencies.pop(removed_key, None)
        self._executor_dependencies = current
        self._stored_dependencies |= current
        self.store.save_dependencies(self.phase.id, self._stored_dependencies)

    def _load_runs(self, end_id: int) -> None:
        cache, shared_trials = self.cache, dict[Trial, Trial]()
        for record in self.store.iterate_runs(self.phase.id, 0, end_id):
            while len(cache) < record.id:
                cache.add_run(0, None, math.inf)
            trial = Trial(record.instance, record.seed)
            cache.add_run(record.config_id, shared_trials.setdefault(trial, trial), record.bound or math.inf)
            self._cache_record(record)
            cache.mark_delivered([record.id])
            self.charged_count += 1
        while len(cache) < end_id:
            cache.add_run(0, None, math.inf)

    def _replay_tasks(self, tasks: list[Task]) -> None:
        for record in self.store.iterate_runs(self.phase.id, tasks[0].id, tasks[-1].id + 1):
            task = tasks[record.id - tasks[0].id]
            requested = (task.config_id, task.instance - self._first_instance_key, task.seed, task.bound)
            if requested != (record.config_id, record.instance, record.seed, record.bound):
                raise ReplayMismatchError(f"its run {record.id + 1} differs from the stored one")
            self._cache_record(record)
        self.stopwatch.rewind()
        self._send_tick()

    def _cache_record(self, record: RunRecord, *, is_new: bool = False) -> None:
        cache, run_id, objective = self.cache, record.id, self.phase.objective
        status, value = STATUSES[state := STATUS_CODES[record.status]], record.cost
        if objective.metric != "cost":
            value = record.get_value(objective)
            if record.cost is not None:
                cache.own_costs[run_id] = record.cost
        cost = objective.compute_cost(status, value, record.bound, self.phase.cutoff)
        cache.states[run_id], cache.costs[run_id] = state, cost
        cache.seconds[run_id], cache.metrics_json[run_id] = record.seconds, record.metrics_json
        self._outages.add_run(run_id, is_new=is_new)
        self.failures.add_run(status, cost, record)

    def _describe_failure(self, record: RunRecord) -> str:
        cause = record.message or (
            "it reached the cutoff" if record.status == Status.TIMEOUT else record.status
        )
        config, name = self.store.get_config(record.config_id), self.phase.instances[record.instance].name
        return f"Config {config}, instance {name}, seed {record.seed}: {cause}"

    # Control runs

    def repeat_run(self, record: RunRecord, limits: Limits = NO_LIMITS) -> RunRecord:
        """Make a stored run again, as a control that is neither stored nor charged."""
        self._control_count += 1
        self._control_result = None
        config, trial, cutoff = (
            self.load_config(record.config_id),
            Trial(record.instance, record.seed),
            self.phase.cutoff,
        )
        self.executor.submit([self.make_task(-self._control_count, config, record.config_id, trial, cutoff)])
        while self._control_result is None:
            self._poll_executor(limits)
        return self._make_record(self._control_result, record.id, record.config_id, trial, cutoff or math.inf)

    def check_at_end(self) -> None:
        """Raise if the phase's last runs met an outage, or if none of its runs succeeded."""
        self._outages.suspect_final_streak()
        if self._outages.suspected_runs is not None:
            self._check_outage(NO_LIMITS)
        self.failures.check_at_end()

    def _check_outage(self, limits: Limits) -> None:
        if not self.executor.can_repeat_runs:
            self._outages.suspected_runs = None
            return

        def succeeds_again(run_id: int) -> bool:
            return self.repeat_run(self.store.get_run(self.phase.id, run_id), limits).status == Status.OK

        if (outage := self._outages.examine_streak(succeeds_again)) is None:
            return
        cause = self._describe_failure(self.store.get_run(self.phase.id, outage.run_ids[0]))
        # Runs that were in flight when the outage began may have succeeded between its first failures.
        first_id = max(min(outage.run_ids) - 2 * (self.executor.workers - 1), self._stored_end_id)
        states = self.cache.states
        failed_ids = [i for i in range(first_id, len(states)) if states[i] < PENDING and states[i] != OK]
        self.executor.cancel()
        self.store.delete_runs(self.phase.id, sorted({*outage.run_ids, *failed_ids}), self.attempt)
        raise OutageError(len(outage.run_ids), cause, has_ended=outage.has_ended)
