"""Telling an outage of the target, such as a full disk or a licence server that is down, from bad configs.

An improbable streak of failures raises the suspicion. Control runs, which repeat runs that succeeded, decide it.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from tunery.core.engine.run_cache import CAPPED, FAILED, OK, RunCache
from tunery.core.errors import TargetError

_MIN_STREAK = 5
_MAX_STREAK = 50
#: A streak is suspicious if the earlier failure rate gives it less than this probability.
_STREAK_PROBABILITY = 1e-4
#: The last runs of a phase decide its result and no later run can lengthen their streak, so less suffices.
_FINAL_STREAK_PROBABILITY = 0.02
_MIN_CONTROL_RUNS = 3
_MAX_CONTROL_RUNS = 20
_RECENT_SUCCESS_COUNT = 50


class OutageError(TargetError):
    """The target failed for a reason other than its configs. The failed runs have been given back."""

    def __init__(self, run_count: int, cause: str, *, has_ended: bool) -> None:
        evidence = (
            "one of them succeeded when repeated" if has_ended else "runs that had succeeded now fail too"
        )
        super().__init__(
            f"the target had an outage: {run_count:,} runs in a row failed, and {evidence}. The failed runs are "
            f"not stored or charged. Fix the cause and repeat the command to resume. Cause: {cause}"
        )
        self.has_ended = has_ended


class Outage(NamedTuple):
    run_ids: list[int]
    has_ended: bool


class OutageDetector:
    """Follows the runs of a phase in the order in which they finish."""

    def __init__(self, cache: RunCache) -> None:
        self._cache = cache
        self._recent_successes: deque[int] = deque(maxlen=_RECENT_SUCCESS_COUNT)
        self._success_count = 0
        self._failure_count = 0
        self._streak: list[int] = []
        self._cleared_length = 0
        #: A streak to examine. It stays set if runs succeed again before the examination.
        self.suspected_runs: list[int] | None = None

    def add_run(self, run_id: int, *, is_new: bool) -> None:
        state = self._cache.states[run_id]
        if state == OK:
            self._recent_successes.append(run_id)
            self._success_count += 1
            if self._streak:
                self._failure_count += len(self._streak)
                self._streak, self._cleared_length = [], 0
        elif state != CAPPED and not is_new:
            self._failure_count += 1
        elif state != CAPPED:
            self._streak.append(run_id)
            if len(self._streak) >= max(_MIN_STREAK, 2 * self._cleared_length):
                self._suspect_if_improbable(_STREAK_PROBABILITY)

    def suspect_final_streak(self) -> None:
        if len(self._streak) > self._cleared_length:
            self._suspect_if_improbable(_FINAL_STREAK_PROBABILITY)

    def _suspect_if_improbable(self, probability: float) -> None:
        is_improbable = len(self._streak) >= min(self._count_improbable_failures(probability), _MAX_STREAK)
        if is_improbable and self._recent_successes and self.suspected_runs is None:
            self.suspected_runs = self._streak

    def _count_improbable_failures(self, probability: float) -> int:
        failure_rate = (self._failure_count + 1) / (self._failure_count + self._success_count + 2)
        return math.ceil(math.log(probability) / math.log(failure_rate))

    def examine_streak(self, succeeds_again: Callable[[int], bool]) -> Outage | None:
        """Repeat some runs, and return the outage, or None if the failures are genuine."""
        cache, streak = self._cache, self.suspected_runs or []
        # The quickest runs are the cheapest controls, and the least likely to time out by chance.
        controls = sorted(self._recent_successes, key=lambda run_id: cache.seconds[run_id])
        control_count = self._count_improbable_failures(_STREAK_PROBABILITY)
        for index in range(min(max(control_count, _MIN_CONTROL_RUNS), _MAX_CONTROL_RUNS)):
            if succeeds_again(controls[index % len(controls)]):
                break
        else:
            return Outage(streak, has_ended=False)
        # The target works now. If a crash does not repeat, the outage has ended in the meantime.
        crashes = [run_id for run_id in streak if cache.states[run_id] == FAILED]
        if len(crashes) >= _MIN_STREAK and succeeds_again(crashes[len(crashes) // 2]):
            return Outage(streak, has_ended=True)
        self.suspected_runs, self._cleared_length = None, len(self._streak)
        return None
