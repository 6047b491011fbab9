"""The driver's side of a pool on Dask: it sends batches, and resends those that a lost worker held."""

import asyncio
import logging
import math
import pickle
import queue
import time
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from distributed import KilledWorker

from tunery.core.errors import ExecutionError, InputError, TuneryError
from tunery.core.execution.dask import remote
from tunery.core.execution.dask.payloads import (
    CONFIG_ITEM,
    Batch,
    MissingFilesError,
    SerializedPayload,
    SessionConfig,
    make_metadata_key,
)
from tunery.core.execution.messages import Call, Task
from tunery.core.execution.monitoring import DependencyMonitor
from tunery.core.execution.worker_process import capture_environment
from tunery.core.masking import mask_secrets
from tunery.core.target import Target

logger = logging.getLogger("tunery")

# Batches beyond the cluster's threads keep it busy while the tuner computes, and make an adaptive one grow.
_BATCHES_PER_THREAD = 4
_MAX_WORKER_LOSSES = 10
_THREAD_COUNT_INTERVAL_SECONDS = 2.0
_TIMING_INTERVAL_SECONDS = 0.5
_WORKER_REPLY_TIMEOUT = 10
_RESUME_HINT = "The runs so far are stored; the same command resumes."


class _SentBatch(NamedTuple):
    batch: Batch
    future: Any
    loss_count: int


class DaskPool[T: (Task, Call), R](ABC):
    """Runs tasks of type `T` on a cluster, and collects results of type `R`.

    Args:
        client: The Dask client.
        max_workers: The most tasks to run at a time, or None for one per thread of the cluster.
        payload: The pickled target or function.
        target: The target, or None if `payload` is a function.
    """

    def __init__(
        self, client: Any, max_workers: int | None, payload: SerializedPayload, target: Target | None
    ) -> None:
        if max_workers is not None and max_workers < 1:
            raise InputError(f"workers must be at least 1, not {max_workers}.")
        self._client, self._max_workers = client, max_workers
        self._session_id, self._batch_count = uuid.uuid4().hex, 0
        self._published_items: set[object] = set()
        self._files = dict(payload.files)
        self._waiting_tasks: deque[T] = deque()
        self._sent_batches: dict[str, _SentBatch] = {}
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._seconds_by_batch: dict[str, float] = {}
        self._next_thread_count_at = self._next_timing_at = 0.0
        self._thread_count: int | None = None
        environment = capture_environment(Path() if target is None else target.get_base_directory())
        self._monitor = DependencyMonitor(environment.base_directory, target, is_remote=True)
        self._update_thread_count()
        is_external = target is not None and target.external
        config = SessionConfig(version("tunery"), payload, environment, target is None, is_external)
        self._publish_item(CONFIG_ITEM, pickle.dumps(config))

    @abstractmethod
    def _pop_batches(self, max_count: int) -> list[Batch]:
        """Turn waiting tasks into at most `max_count` batches."""

    @abstractmethod
    def _unpack_results(self, batch: Batch, values: list[Any]) -> list[R]:
        """Return the results among the `values` that a worker returned for `batch`."""

    def submit(self, tasks: Sequence[T]) -> None:
        self._waiting_tasks += tasks
        self._dispatch_tasks()

    def poll(self, timeout: float) -> list[R]:
        results: list[R] = []
        with suppress(queue.Empty):
            results += self._handle_reply(*self._replies.get(timeout=timeout))
            while True:
                results += self._handle_reply(*self._replies.get_nowait())
        self._update_thread_count()
        self._dispatch_tasks()
        return results

    def get_seconds_in_flight(self) -> float:
        """Return the summed time of the running tasks, as the workers last reported it."""
        if time.monotonic() >= self._next_timing_at:
            self._next_timing_at = math.inf
            self._client.loop.add_callback(self._fetch_seconds_in_flight)
        return sum(seconds for key, seconds in self._seconds_by_batch.items() if key in self._sent_batches)

    def cancel(self) -> None:
        futures = [sent.future for sent in self._sent_batches.values()]
        self._sent_batches.clear()
        self._waiting_tasks.clear()
        if futures and self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(futures)

    def close(self) -> None:
        self.cancel()
        if self._client.status == "running":
            # Empty the metadata first, so that a batch that starts late finds none. Dask cannot delete a key.
            with suppress(OSError):
                self._client.set_metadata(make_metadata_key(self._session_id, "")[0], {})
            with suppress(Exception):
                self._run_on_workers(remote.close_session)

    @contextmanager
    def _explain_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise ExecutionError(f"the connection to the Dask scheduler is lost. {_RESUME_HINT}") from None

    def _update_thread_count(self) -> None:
        if time.monotonic() < self._next_thread_count_at:
            return
        with self._explain_connection_errors():
            thread_count = sum(self._client.nthreads().values())
        if not thread_count and self._thread_count != 0:
            logger.warning("The cluster has no workers. Waiting for some to join.")
        self._thread_count = thread_count
        self._next_thread_count_at = time.monotonic() + _THREAD_COUNT_INTERVAL_SECONDS
        self.workers: int = max(1, min(thread_count, self._max_workers or thread_count))

    def _publish_item(self, item: object, content: bytes) -> None:
        with self._explain_connection_errors():
            self._client.set_metadata(make_metadata_key(self._session_id, item), content)
        self._published_items.add(item)

    def _dispatch_tasks(self) -> None:
        max_batch_count = _BATCHES_PER_THREAD * self.workers
        # A cluster with at most `max_workers` threads enforces that limit itself, so batches may queue there.
        if self._max_workers is not None and not 1 < (self._thread_count or 0) <= self._max_workers:
            max_batch_count = self._max_workers
        if batches := self._pop_batches(max_batch_count - len(self._sent_batches)):
            self._send_batches(batches)

    def _send_batches(self, batches: list[Batch], loss_count: int = 0) -> None:
        numbers = range(self._batch_count, self._batch_count + len(batches))
        keys = [f"tunery-{self._session_id}{number:08x}" for number in numbers]
        self._batch_count += len(batches)
        requests = [pickle.dumps(remote.BatchRequest(batch)) for batch in batches]
        with self._explain_connection_errors():
            futures = self._client.map(pickle.loads, requests, key=keys, fifo_timeout="0 ms")
        for key, batch, future in zip(keys, batches, futures, strict=True):
            self._sent_batches[key] = _SentBatch(batch, future, loss_count)
            self._client.loop.add_callback(self._await_reply, key, future)

    async def _await_reply(self, key: str, future: Any) -> None:
        """Queue a batch's reply. This runs on the client's thread, so replies arrive while the tuner computes."""
        try:
            self._replies.put((key, pickle.loads(await future)))
        except (Exception, asyncio.CancelledError) as error:
            self._replies.put((key, error))

    def _handle_reply(self, key: str, reply: Any) -> list[R]:
        if (sent := self._sent_batches.pop(key, None)) is None:
            return []  # the batch was cancelled
        if isinstance(reply, MissingFilesError):
            for file_key in set(reply.args) - self._published_items:
                self._publish_item(file_key, self._files[file_key].read_bytes())
            self._send_batches([sent.batch], sent.loss_count)
            return []
        if isinstance(reply, KilledWorker) and sent.loss_count < _MAX_WORKER_LOSSES:
            self._send_batches([sent.batch], sent.loss_count + 1)
            return []
        if isinstance(reply, TuneryError):
            raise reply
        if isinstance(reply, ImportError):
            raise ExecutionError(
                f"a Dask worker cannot load tunery: {reply}. Install tunery on every worker."
            )
        if isinstance(reply, BaseException):
            cause = mask_secrets(f"{type(reply).__name__}: {reply}")
            raise ExecutionError(f"the cluster could not run a task. {_RESUME_HINT} {cause}")
        values, observations = reply
        if observations:
            self._monitor.merge_observations(observations)
        self._monitor.check_unchanged(sent.batch.instance_keys)
        return self._unpack_results(sent.batch, values)

    async def _fetch_seconds_in_flight(self) -> None:
        """Query the workers. This runs on the client's thread, so a frozen worker does not block the tuning."""
        with suppress(Exception):
            replies = await self._run_on_workers(remote.get_seconds_in_flight)
            self._seconds_by_batch = {
                key: seconds for reply in replies.values() for key, seconds in reply.items()
            }
        self._next_timing_at = time.monotonic() + _TIMING_INTERVAL_SECONDS

    def _run_on_workers(self, function: Any) -> Any:
        """Call `function` on each worker. Failures are ignored; a worker that does not reply causes a TimeoutError."""
        return self._client.run(
            function, self._session_id, on_error="ignore", callback_timeout=_WORKER_REPLY_TIMEOUT
        )
