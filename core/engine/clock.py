"""The clock that a tuning's wall time is read from."""

import time
from collections.abc import Callable

#: Returns seconds since an arbitrary origin. A simulation passes its own in place of `time.monotonic`.
type Clock = Callable[[], float]


class Stopwatch:
    """The wall time of a phase, summed over all the processes that have worked on it."""

    def __init__(self, earlier_seconds: float, clock: Clock = time.monotonic) -> None:
        self._clock, self._earlier_seconds, self._started_at = clock, earlier_seconds, clock()

    def read(self) -> float:
        return self._earlier_seconds + self._clock() - self._started_at

    def rewind(self, min_seconds: float = 0.0) -> None:
        """Go back to the last stored time, or to `min_seconds` if that is later, since replay is not charged."""
        self._earlier_seconds, self._started_at = max(self._earlier_seconds, min_seconds), self._clock()
