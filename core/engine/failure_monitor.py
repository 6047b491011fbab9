"""Stopping a phase early if its failures mean that it cannot give a right answer."""

import logging
import math
from collections import Counter
from collections.abc import Callable

from tunery.core.engine.run_cache import OK, PENDING, RunCache
from tunery.core.errors import InputError, TargetError
from tunery.core.execution.messages import STATUSES
from tunery.core.objective import Objective
from tunery.core.storage import RunRecord
from tunery.core.target import Status

logger = logging.getLogger("tunery")

# The first runs must all fail on so many configs and instances that one bad region or instance cannot explain it.
_MIN_RUN_COUNT = 30
_MIN_CONFIG_COUNT = 20
_MIN_RUN_COUNT_OF_FEW_CONFIGS = 500
_MIN_RUN_COUNT_OFF_FIRST_INSTANCE = 15


class FailureMonitor:
    """Logs the first failure, and raises if all first runs fail or if failing is cheaper than succeeding."""

    def __init__(
        self,
        cache: RunCache,
        objective: Objective,
        instance_count: int,
        describe_failure: Callable[[RunRecord], str],
    ) -> None:
        self._describe_failure = describe_failure
        self._cache, self._objective, self._instance_count = cache, objective, instance_count
        self._first_failure: str | None = None
        self._worst_success = -math.inf
        self._examined_count = 0
        self._examined_config_ids: set[int] = set()
        self._examined_instances: Counter[int] = Counter()
        self._has_success = False
        #: Set for runs whose failures the user sees anyway.
        self.is_muted = False

    def add_run(self, status: Status, cost: float, record: RunRecord) -> None:
        if status is Status.OK:
            self._worst_success = max(self._worst_success, cost)
        elif self._first_failure is None and not self.is_muted and self._is_fault(status):
            self._first_failure = self._describe_failure(record)
            logger.warning("A run failed; later failures are only stored. %s", self._first_failure)

    def _is_fault(self, status: Status) -> bool:
        # When time is the objective, a censored run is an ordinary result.
        return status in (Status.FAILED, Status.REJECTED) or (
            status is not Status.OK and not self._objective.timed
        )

    def check(self) -> None:
        if self._first_failure is not None:
            self._check_failure_cost()
            self._check_first_runs()

    def check_at_end(self) -> None:
        self.check()
        states = self._cache.states
        if not self.is_muted and OK not in states and any(state < PENDING for state in states):
            cause = self._first_failure or "Every run reached the cutoff: raise it, or use easier instances."
            raise TargetError(f"no run succeeded. {cause}")

    def _check_failure_cost(self) -> None:
        failure_cost, sign = self._objective.failure_cost, self._objective.sign
        if failure_cost is not None and sign * failure_cost < self._worst_success:
            raise InputError(
                f"failure_cost is {failure_cost:g}, but a successful run gave {sign * self._worst_success:g}, so "
                "failing would look better than succeeding. Make failure_cost worse than any real cost, or "
                "remove it; then `restart=True` with the same `out=` continues from the stored runs."
            )

    def _check_first_runs(self) -> None:
        """Examine the runs in the order of their requests, so that the decision does not depend on the workers."""
        cache, instances = self._cache, self._examined_instances
        while not self._has_success and (run_id := self._examined_count) < len(cache):
            state, trial = cache.states[run_id], cache.trials[run_id]
            if state == PENDING:
                return
            if state < PENDING and trial is not None:
                self._has_success = not self._is_fault(STATUSES[state])
                self._examined_config_ids.add(cache.config_ids[run_id])
                instances[trial.instance] += 1
            count = self._examined_count = run_id + 1
            has_many_configs = len(self._examined_config_ids) >= _MIN_CONFIG_COUNT
            count_off_first_instance = count - next(iter(instances.values()), count)
            if (
                not self._has_success
                and count >= (_MIN_RUN_COUNT if has_many_configs else _MIN_RUN_COUNT_OF_FEW_CONFIGS)
                and (
                    self._instance_count == 1 or count_off_first_instance >= _MIN_RUN_COUNT_OFF_FIRST_INSTANCE
                )
            ):
                raise TargetError(f"the first {count} runs all failed. {self._first_failure}")
