"""The time limit of a run."""

import math
import time
from collections.abc import Callable


class Deadline:
    """A point in time `seconds` from now on `clock`. With `seconds=None` it never expires."""

    def __init__(self, seconds: float | None = None, clock: Callable[[], float] = time.perf_counter) -> None:
        self.is_set = seconds is not None
        self._clock = clock
        self._end_time = math.inf if seconds is None else clock() + seconds

    def has_expired(self) -> bool:
        return self.is_set and self._clock() >= self._end_time


NO_DEADLINE = Deadline()
