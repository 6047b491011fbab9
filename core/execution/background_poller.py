"""Polling an executor from a thread while the tuner computes."""

import threading
from collections.abc import Callable

from tunery.core.execution.messages import TaskResult

_POLL_INTERVAL_SECONDS = 0.002


class BackgroundPoller:
    """Calls `poll` in a thread whenever `lock` is free, and buffers the results."""

    def __init__(self, poll: Callable[[], list[TaskResult]]) -> None:
        #: The executor's owner holds this while it uses the executor.
        self.lock = threading.RLock()
        self._poll, self._stop_event = poll, threading.Event()
        self._results: list[TaskResult] = []
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._poll_until_stopped, daemon=True)
        self._thread.start()

    def _poll_until_stopped(self) -> None:
        while self._error is None and not self._stop_event.wait(_POLL_INTERVAL_SECONDS):
            with self.lock:
                try:
                    self._results += self._poll()
                except Exception as error:
                    self._error = error

    def pop_results(self) -> list[TaskResult]:
        """Return and clear the buffered results, or raise the error of `poll`. The caller must hold `lock`."""
        if self._error is not None:
            raise self._error
        results, self._results = self._results, []
        return results

    def stop(self) -> None:
        self._stop_event.set()
        self._thread.join()
