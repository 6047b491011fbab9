"""Operating system calls for cores, signals and process trees."""

import os
import select
import signal
import sys
import time
from contextlib import suppress
lazy import ctypes

lazy import psutil

#: Signals from outside, as when a batch scheduler ends the job. A run that they kill is retried once.
TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP)

_TERMINATION_DELAY_FRACTION = 0.02
_MAX_TERMINATION_DELAY_SECONDS = 1.0
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class SignalWatcher:
    """Detects a termination signal, even if the target's own handler catches it and returns a result."""

    def __init__(self) -> None:
        self._signal_fd, wakeup_fd = os.pipe()
        os.set_blocking(wakeup_fd, False)
        signal.set_wakeup_fd(wakeup_fd, warn_on_full_buffer=False)
        # A target may signal the processes that it forks, as `multiprocessing.Pool.terminate` does.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
        self._poller = select.poll()
        self._poller.register(self._signal_fd, select.POLLIN)

    def exit_if_terminated(self) -> None:
        """Take the default action of any termination signal received, so that the driver retries the task."""
        if self._poller.poll(0):
            for number in set(os.read(self._signal_fd, 1 << 16)).intersection(TERMINATION_SIGNALS):
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)


def compute_termination_delay(run_seconds: float) -> float:
    """Return how long to wait, after a run of `run_seconds`, for a job-wide signal that may have ended it."""
    return min(max(_TERMINATION_DELAY_FRACTION * (run_seconds - 1), 0.0), _MAX_TERMINATION_DELAY_SECONDS)


def count_available_cores() -> int:
    """Count the cores that this process may use.

    Returns:
        The size of its CPU affinity mask, or the machine's core count on a platform without one.
    """
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _call_prctl(operation: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(operation, value, 0, 0, 0)


def set_child_subreaper() -> None:
    """Make this process adopt its orphaned descendants, including daemons."""
    _call_prctl(_PR_SET_CHILD_SUBREAPER, 1)


def set_parent_death_signal() -> None:
    """Have the kernel kill this process when its parent dies."""
    _call_prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _reap_children() -> bool:
    """Reap the children that have exited, and return whether any is still running."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def kill_descendants() -> None:
    """Kill and reap every descendant of this process.

    Call it only in a worker, such as from `Target.run`. In the driver it would kill the user's other processes.
    """
    while _reap_children():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.0005)


def get_signal_name(number: int) -> str:
    """Return the name of a signal.

    Args:
        number: The signal's number.

    Returns:
        A name such as "SIGSEGV", or "signal 99" for an unknown number.
    """
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
