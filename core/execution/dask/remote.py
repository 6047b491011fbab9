"""A Dask worker's side. Each of its threads runs tasks through a local pool of one worker process.

So cutoffs, crashes and clean-up work as they do locally, and user code cannot crash a Dask worker.
"""

import asyncio
import pickle
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import Reschedule, get_worker

from tunery.core.errors import ExecutionError, TuneryError
from tunery.core.execution.dask.payloads import (
    CONFIG_ITEM,
    COPIES_VARIABLE,
    Batch,
    MissingFilesError,
    PayloadProxy,
    SerializedPayload,
    SessionConfig,
    compute_file_digest,
    make_metadata_key,
)
from tunery.core.execution.functions import LocalCallPool
from tunery.core.execution.local import LocalExecutor
from tunery.core.execution.messages import Observation
from tunery.core.execution.pool import WorkerPool
from tunery.core.execution.processes import compute_termination_delay

_POLL_SECONDS = 0.1
# A killed driver cannot close its session, so first the idle processes expire, and later the session.
_PROCESS_IDLE_TIMEOUT = 60
_SESSION_IDLE_TIMEOUT = 3600
_ACTIVE_WORKER_STATUSES = ("running", "paused", "closing_gracefully")
_VERSION = version("tunery")


class BatchRequest:
    """Runs its batch when it is unpickled.

    So the function of Dask's task is `pickle.loads`. A Dask worker that cannot import a task's function would die.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __reduce__(self) -> tuple[Any, ...]:
        return run_batch, (self._batch,)


@dataclass
class _Slot:
    pool: WorkerPool[Any, Any]
    #: The pool's instance key for each of the driver's.
    instance_keys: dict[int, int] = field(default_factory=dict)


class _SessionClosedError(Exception):
    """The driver has removed the session's metadata from the scheduler."""


class _Session:
    """The state of one driver's pool on one Dask worker."""

    def __init__(self, session_id: str, worker: Any) -> None:
        self._session_id, self._worker, self._thread_count = session_id, worker, worker.state.nthreads
        self._copies_directory = tempfile.TemporaryDirectory(dir=worker.local_directory)
        self._fetch_lock, self._admission_lock = threading.Lock(), threading.Lock()
        self._slots_changed, self._close_event = threading.Condition(), threading.Event()
        self._fetched_items: dict[object, Any] = {}
        self._available_file_keys: set[str] = set()
        self._idle_slots: list[_Slot] = []
        self._busy_core_count, self._last_used_at = 0, time.monotonic()
        #: The pools in use, by the key of their Dask task.
        self.busy_pools: dict[str, WorkerPool[Any, Any]] = {}
        threading.Thread(target=self._expire_when_idle, daemon=True).start()

    def run_batch(self, batch: Batch, key: str) -> tuple[list[Any], list[Observation]]:
        """Return the results of the Dask task `key`, and the dependencies that they used."""
        config: SessionConfig = self._fetch_item(CONFIG_ITEM)
        if config.version != _VERSION:
            raise ExecutionError(
                f"a worker has tunery {_VERSION}, and the driver {config.version}. Use one version."
            )
        instances = {instance_key: self._fetch_item(instance_key) for instance_key in batch.instance_keys}
        self._fetch_files([config.payload, *instances.values()])
        with self._acquire_slot(config, min(batch.core_count, self._thread_count), key) as slot:
            pool = slot.pool
            tasks: Sequence[Any] = batch.tasks
            if isinstance(pool, LocalExecutor):
                for instance_key in instances.keys() - slot.instance_keys.keys():
                    proxy: Any = PayloadProxy(instances[instance_key])
                    slot.instance_keys[instance_key] = pool.add_instances([proxy])
                tasks = [task._replace(instance=slot.instance_keys[task.instance]) for task in tasks]
                if batch.method:
                    return pool.call(batch.method, tasks, one_by_one=batch.one_by_one), []
            pool.submit(tasks)
            results: list[Any] = []
            while len(results) < len(tasks):
                self._reschedule_if_cancelled(key)
                results += pool.poll(_POLL_SECONDS)
            self._reschedule_if_terminated(pool, results[-1].busy, key)
            observations, pool.observations = pool.observations, []
            return results, observations

    def close(self) -> None:
        _sessions.pop((self._worker.address, self._session_id), None)
        self._close_event.set()
        with self._slots_changed:
            self._slots_changed.wait_for(lambda: not self.busy_pools)
            self._close_idle_slots()
        self._copies_directory.cleanup()

    def _read_metadata(self, item: object) -> bytes | None:
        """Use the worker's own connection: `get_client` sets the default client, and may return a closed one."""

        async def read() -> Any:
            keys = make_metadata_key(self._session_id, item)
            return await self._worker.scheduler.get_metadata(keys=keys, default=None)

        content: bytes | None = asyncio.run_coroutine_threadsafe(
            read(), self._worker.loop.asyncio_loop
        ).result()
        return content

    def _fetch_item(self, item: object) -> Any:
        """Return an item that the driver published. It is fetched once per worker, not per thread."""
        with self._fetch_lock:
            if item not in self._fetched_items:
                if (content := self._read_metadata(item)) is None:
                    raise _SessionClosedError
                self._fetched_items[item] = pickle.loads(content)
            return self._fetched_items[item]

    def _fetch_files(self, payloads: list[SerializedPayload]) -> None:
        """Copy the files of `payloads` that are absent or different on this machine."""
        paths = {key: path for payload in payloads for key, path in payload.files.items()}
        missing_keys = []
        with self._fetch_lock:
            for key in paths.keys() - self._available_file_keys:
                if compute_file_digest(paths[key]) != key.partition("/")[0]:
                    if (content := self._read_metadata(key)) is None:
                        missing_keys.append(key)
                        continue
                    copy = Path(self._copies_directory.name, key)
                    copy.parent.mkdir(exist_ok=True)
                    copy.write_bytes(content)
                self._available_file_keys.add(key)
        if missing_keys:
            raise MissingFilesError(*missing_keys)

    def _reschedule_if_terminated(self, pool: WorkerPool[Any, Any], run_seconds: float, key: str) -> None:
        """Reschedule the batch if this worker's job ends just after a long run, which it may have truncated."""
        if delay := compute_termination_delay(run_seconds):
            process_ids = pool.process_ids
            pool.poll(delay)
            self._reschedule_if_cancelled(key)
            if pool.process_ids != process_ids:
                raise Reschedule

    def _reschedule_if_cancelled(self, key: str) -> None:
        """Give up a task that is cancelled or whose worker is closing. Dask cannot interrupt a thread."""
        task = self._worker.state.tasks.get(key)
        is_cancelled = task is None or task.state == "cancelled"
        if (
            is_cancelled
            or self._close_event.is_set()
            or self._worker.status.name not in _ACTIVE_WORKER_STATUSES
        ):
            raise Reschedule

    @contextmanager
    def _acquire_slot(self, config: SessionConfig, core_count: int, key: str) -> Iterator[_Slot]:
        # The admission lock keeps single-core tasks from starving a multi-core one.
        with self._admission_lock, self._slots_changed:
            self._slots_changed.wait_for(lambda: self._busy_core_count + core_count <= self._thread_count)
            self._reschedule_if_cancelled(key)
            slot = self._idle_slots.pop() if self._idle_slots else _Slot(self._create_pool(config))
            self._busy_core_count += core_count
            self.busy_pools[key] = slot.pool
        try:
            yield slot
        except BaseException:
            slot.pool.close()  # a closed pool starts a new process when it is next used
            raise
        finally:
            with self._slots_changed:
                self._busy_core_count -= core_count
                self._last_used_at = time.monotonic()
                self._idle_slots.append(slot)
                del self.busy_pools[key]
                self._slots_changed.notify_all()

    def _create_pool(self, config: SessionConfig) -> WorkerPool[Any, Any]:
        environment = config.environment._replace(
            variables={COPIES_VARIABLE: self._copies_directory.name}, pool_count=self._thread_count
        )
        if config.is_function:
            return LocalCallPool(config.payload.data, 1, environment)
        target: Any = PayloadProxy(config.payload, config.is_external_target)
        return LocalExecutor(target, 1, environment)

    def _expire_when_idle(self) -> None:
        while not self._close_event.wait(_PROCESS_IDLE_TIMEOUT / 4):
            with self._slots_changed:
                idle_seconds = 0.0 if self.busy_pools else time.monotonic() - self._last_used_at
                if idle_seconds > _PROCESS_IDLE_TIMEOUT:
                    self._close_idle_slots()
            if idle_seconds > _SESSION_IDLE_TIMEOUT:
                self.close()

    def _close_idle_slots(self) -> None:
        for slot in self._idle_slots:
            slot.pool.begin_close()
        while self._idle_slots:
            self._idle_slots.pop().pool.close()


# Keyed by worker address as well as session id, because several workers may share a process.
_sessions: dict[tuple[str, str], _Session] = {}
_sessions_lock = threading.Lock()


def run_batch(batch: Batch) -> bytes:
    """Run `batch` and return the pickled reply. Dask would otherwise traverse every result."""
    worker = get_worker()
    with _sessions_lock:
        if (session := _sessions.get((worker.address, batch.session_id))) is None:
            session = _sessions[worker.address, batch.session_id] = _Session(batch.session_id, worker)
    try:
        return pickle.dumps(session.run_batch(batch, worker.get_current_task()))
    except (MissingFilesError, TuneryError) as error:
        return pickle.dumps(error)
    except _SessionClosedError:  # a cancelled task may still start, and must not leak a new session
        session.close()
        return pickle.dumps(
            ExecutionError("the Dask scheduler no longer holds the target. Run the command again.")
        )


def get_seconds_in_flight(session_id: str, dask_worker: Any) -> dict[str, float]:
    """Return the time that each running Dask task of the session has spent in its current run."""
    if (session := _sessions.get((dask_worker.address, session_id))) is None:
        return {}
    return {key: pool.get_seconds_in_flight() for key, pool in list(session.busy_pools.items())}


async def close_session(session_id: str, dask_worker: Any) -> None:
    if session := _sessions.get((dask_worker.address, session_id)):
        await asyncio.to_thread(session.close)
