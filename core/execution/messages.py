"""The records that the driver and its workers exchange, and their framing on a pipe."""

import math
import os
import pickle
import select
import struct
import time
from collections.abc import Hashable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from tunery.core.config import Config
from tunery.core.target import Status

STATUSES = tuple(Status)
#: The index in `STATUSES` of each status, or of its text.
STATUS_CODES: dict[str, int] = {status: code for code, status in enumerate(STATUSES)}
_BUSY_WAIT_SECONDS = 2e-4
_LENGTH_HEADER = struct.Struct("<Q")


class Task(NamedTuple):
    """One run of a target."""

    id: int
    config: Config
    instance: int  # a key from `Executor.add_instances`
    seed: int
    bound: float | None
    config_id: int
    instance_id: str
    is_tuning: bool = True


class TaskResult(NamedTuple):
    """The outcome of a `Task`."""

    id: int
    status: int  # an index in `STATUSES`
    cost: float | None  # as the target returned it, so possibly not finite
    seconds: float
    metrics: Mapping[str, float] | None
    message: str | None
    details: str | None  # JSON
    busy: float  # wall time in the target


class Call(NamedTuple):
    """One call of a function. The argument stays pickled until it reaches the process that makes the call."""

    id: int
    argument: bytes
    core_count: int
    group: Hashable


class CallResult(NamedTuple):
    """The outcome of a `Call`: a pickled value or an error message."""

    id: int
    value: bytes | None
    error: str | None
    busy: float  # wall time in the function


class WorkerEnvironment(NamedTuple):
    """What a worker takes over from the driver, so that the user's code and paths work there too."""

    #: The module name of each Python file that the user named.
    user_files: Mapping[Path, str]
    import_paths: list[str]
    working_directory: str
    variables: Mapping[str, str]
    #: The next three are the arguments of `DependencyTracker`.
    base_directory: str
    started_ns: int
    main_file: str
    #: The number of pools that share the machine's memory.
    pool_count: int = 1


class Usage(Enum):
    READ = auto()
    RECENT = auto()  # read, but modified since the executor was created, so probably the target's output
    WRITTEN = auto()
    LIBRARY = auto()


class Observation(NamedTuple):
    """A file or library that a worker saw the target use."""

    usage: Usage
    name: str  # an absolute path, or a top-level package
    digest: str | None = None


def update_duration_estimate(estimate: float, latest_seconds: float) -> float:
    """Return a decaying maximum of task durations, whose first `estimate` is infinite.

    It rises at once and falls slowly, because batching long tasks leaves workers idle.
    """
    return max(latest_seconds, 0.9 * estimate if estimate < math.inf else 0, 1e-6)


def encode_message(message: Any) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH_HEADER.pack(len(payload)) + payload


def pop_messages(buffer: bytearray) -> list[Any]:
    """Remove the complete messages from the front of `buffer`, and return them decoded."""
    messages, start, header_size, buffer_size = [], 0, _LENGTH_HEADER.size, len(buffer)
    while (payload_start := start + header_size) <= buffer_size:
        end = payload_start + _LENGTH_HEADER.unpack_from(buffer, start)[0]
        if end > buffer_size:
            break
        messages.append(pickle.loads(buffer[payload_start:end]))
        start = end
    del buffer[:start]
    return messages


def busy_wait(poller: select.poll) -> list[tuple[int, int]]:
    """Poll briefly without sleeping. For a run of microseconds, the wake-up would be most of the overhead."""
    deadline = time.perf_counter() + _BUSY_WAIT_SECONDS
    while not (events := poller.poll(0)) and time.perf_counter() < deadline:
        os.sched_yield()
    return events
