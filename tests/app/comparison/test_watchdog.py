"""The no-progress timeout of a tuner."""

import signal
from pathlib import Path

import pytest

from tunery.comparison.watchdog import TunerWatchdog
from tunery.core.events import Progress, TuningStarted


@pytest.mark.parametrize(("phase", "is_armed"), [("tuning", True), ("test", False)])
def test_timeout_is_armed_only_while_tuning(phase, is_armed):
    previous_handler, watchdog = signal.getsignal(signal.SIGALRM), TunerWatchdog(1000, set)
    try:
        watchdog.observe(TuningStarted(Path(), "random", 0))
        if phase == "test":
            watchdog.stop()
        watchdog.observe(Progress(phase, 1, 0.5, None, None, None))
        assert (signal.getitimer(signal.ITIMER_REAL)[0] > 0) == is_armed
    finally:
        watchdog.stop()
        signal.signal(signal.SIGALRM, previous_handler)
