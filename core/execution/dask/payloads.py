"""What the driver sends to a Dask worker. The user's objects stay pickled until they reach a worker process."""

import hashlib
import os
import pickle
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tunery.core.config import Config
from tunery.core.execution.messages import Call, Task, WorkerEnvironment
from tunery.core.execution.serialization import serialize
from tunery.core.target import Instance

#: The environment variable that names a worker's directory for copies of the files that it cannot read.
COPIES_VARIABLE = "TUNERY_COPIES"
#: The name under which the scheduler holds a session's `SessionConfig`.
CONFIG_ITEM = "config"


class SerializedPayload(NamedTuple):
    """A pickled target, function or instance."""

    name: str
    data: bytes
    #: The instance files that it refers to, each under the key DIGEST/NAME.
    files: dict[str, Path]


class SessionConfig(NamedTuple):
    """What a Dask worker needs to start worker processes for one driver's pool."""

    version: str
    payload: SerializedPayload
    environment: WorkerEnvironment
    is_function: bool
    is_external_target: bool


class Batch(NamedTuple):
    """The work of one Dask task."""

    session_id: str
    tasks: Sequence[Task] | Sequence[Call]
    instance_keys: frozenset[int] = frozenset()
    core_count: int = 1
    #: If set, call this method of the target instead of running the tasks.
    method: str = ""
    one_by_one: bool = False


class MissingFilesError(Exception):
    """A worker cannot read the instance files whose keys are in `args`, and the driver has not sent them."""


class PayloadProxy:
    """Stands in for a target or an instance in a Dask worker's `LocalExecutor`, and pickles as the original."""

    uses_run_ids = False  # the driver already serialises runs with the same ids

    def __init__(self, payload: SerializedPayload, external: bool = False) -> None:
        self.name, self._data, self.external = payload.name, payload.data, external

    def cores(self, config: Config) -> int:
        return 1

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._data,)


def make_metadata_key(session_id: str, item: object) -> list[str]:
    """Return the key of the scheduler's metadata under which workers fetch `item`."""
    return [f"tunery-{session_id}", str(item)]


def compute_file_digest(path: Path) -> str | None:
    """Return the SHA-256 digest of a file's bytes, or None if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def make_payload(value: Any, name: str, description: str) -> SerializedPayload:
    """Pickle `value` so that its instances point to a worker's copies of their files, where it has any."""
    files: dict[str, Path] = {}

    def reduce_instance(part: Any) -> Any:
        path = (part.path or part.file) if isinstance(part, Instance) else None
        if path is None or (digest := compute_file_digest(path)) is None:
            return NotImplemented
        key = f"{digest}/{path.name}"
        files[key] = path
        return _restore_instance, (replace(part, value=None, file=None), part.value, part.file, key)

    return SerializedPayload(name, serialize(value, description, reduce_instance), files)


def _restore_instance(instance: Instance, value: Any, file: Path | None, key: str) -> Instance:
    if not (copy := Path(os.environ[COPIES_VARIABLE], key)).exists():
        return replace(instance, value=value, file=file)
    return replace(instance, value=copy if isinstance(value, Path) else str(copy), file=file and copy)
