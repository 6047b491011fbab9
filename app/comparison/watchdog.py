"""Watching a tuner inside a comparison: its no-progress timeout and its memory."""

import resource
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

lazy import psutil

from tunery.core.errors import TunerError
from tunery.core.events import Event

_MEMORY_SAMPLE_INTERVAL_SECONDS = 0.5


class TunerWatchdog:
    """Interrupts the main thread with a TunerError if the tuner sends no event for `timeout` seconds.

    The engine sends events while runs are in flight, so only a tuner that hangs is silent.

    Args:
        timeout: The longest time between two events.
        get_worker_ids: Returns the ids of the child processes that run the target, whose memory does not count.
    """

    def __init__(self, timeout: float, get_worker_ids: Callable[[], set[int]]) -> None:
        self._timeout, self._get_worker_ids = timeout, get_worker_ids
        self._peak_child_bytes, self._next_sample_at = 0, 0.0
        self._is_stopped = False
        signal.signal(signal.SIGALRM, self._raise_timeout)

    def observe(self, event: Event) -> None:
        """Restart the timeout, unless the watchdog is stopped."""
        if self._is_stopped:
            return
        signal.setitimer(signal.ITIMER_REAL, self._timeout)
        if time.monotonic() >= self._next_sample_at:
            self._next_sample_at = time.monotonic() + _MEMORY_SAMPLE_INTERVAL_SECONDS
            self._sample_child_memory()

    def stop(self) -> None:
        self._is_stopped = True
        signal.setitimer(signal.ITIMER_REAL, 0)

    def measure_peak_megabytes(self) -> float:
        """Return the peak memory of this process, plus that of the programs that the tuner started."""
        own_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )
        return (own_bytes + self._peak_child_bytes) / 2**20

    def _raise_timeout(self, *_: object) -> None:
        raise TunerError(
            f"the tuner made no run for {self._timeout:g} s. If it is that slow, raise `patience=`."
        )

    def _sample_child_memory(self) -> None:
        worker_ids = self._get_worker_ids()
        with suppress(psutil.Error):
            children = [child for child in psutil.Process().children() if child.pid not in worker_ids]
            descendants = [process for child in children for process in child.children(recursive=True)]
            child_bytes = sum(process.memory_info().rss for process in (*children, *descendants))
            self._peak_child_bytes = max(self._peak_child_bytes, child_bytes)
