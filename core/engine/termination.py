"""Discarding the runs that a job-wide SIGTERM may have cut short.

A program that catches the signal can print its best cost so far and exit with status 0, a moment before the
driver is signalled. Nothing but its finishing time distinguishes such a run from a complete one.
"""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from tunery.core.engine.scheduler import RunScheduler
from tunery.core.errors import TuneryError
from tunery.core.execution.processes import compute_termination_delay

#: Runs that finished up to this long before the driver's SIGTERM are made again on resume.
_WINDOW_SECONDS = 2.0


class _Terminated(BaseException):
    """Unwinds a driver that has no SIGTERM handler of its own."""


@contextmanager
def discard_runs_on_termination(scheduler: RunScheduler) -> Iterator[None]:
    """If SIGTERM ends the block, delete the runs that `scheduler` stored just before it.

    The signal then has its earlier effect. Only the main thread receives signals, so others are not guarded.
    """
    previous_handler = signal.getsignal(signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread() or previous_handler in (
        signal.SIG_IGN,
        None,
    ):
        yield
        return
    entered_at = scheduler.stopwatch.read()
    signalled_at: float | None = None

    def handle_signal(number: int, frame: FrameType | None) -> None:
        nonlocal signalled_at
        if signalled_at is None:  # a second signal must not interrupt the deletion
            signalled_at = scheduler.stopwatch.read()
            if not callable(previous_handler):
                raise _Terminated
            previous_handler(number, frame)
            signalled_at = None  # the caller's handler lets the tuning continue

    def find_recent_runs(now: float) -> dict[int, float]:
        records = scheduler.store.get_runs_finished_after(
            scheduler.phase.id, max(now - _WINDOW_SECONDS, entered_at)
        )
        return {record.id: record.busy_seconds for record in records}

    signal.signal(signal.SIGTERM, handle_signal)
    try:
        yield
        # The signal may be what ended the last runs, and the block with them.
        time.sleep(
            compute_termination_delay(max(find_recent_runs(scheduler.stopwatch.read()).values(), default=0.0))
        )
    except BaseException:
        if signalled_at is not None:
            with suppress(TuneryError):
                if run_ids := list(find_recent_runs(signalled_at)):
                    scheduler.store.delete_runs(scheduler.phase.id, run_ids, scheduler.attempt)
                scheduler.store.commit()
        raise
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        if signalled_at is not None and not callable(previous_handler):
            signal.raise_signal(signal.SIGTERM)
