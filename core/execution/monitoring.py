"""The driver's side of dependency tracking: it merges the workers' observations and detects edits."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
lazy import importlib.metadata

from tunery.core.dependencies import (
    LIBRARY_PREFIX,
    FileSignature,
    compute_digest,
    make_file_key,
    read_signature,
    read_version,
)
from tunery.core.errors import TargetError
from tunery.core.execution.messages import Observation, Usage
from tunery.core.target import Instance, Target

_MIN_SCAN_INTERVAL_SECONDS = 0.5
# The scan of all modules takes at most this fraction of the driver's time.
_MAX_SCAN_TIME_FRACTION = 0.002


class DependencyMonitor:
    """Builds `Executor.dependencies`, and raises from `check_unchanged` once a file or a library has changed.

    With `is_remote`, workers may have other copies of the files than the driver. They are compared with
    each other, and `dependencies` holds the digests of the driver's copies, which a resume can check.
    """

    def __init__(self, base_directory: str, target: Target | None = None, *, is_remote: bool = False) -> None:
        self.dependencies: dict[str, str] = {}
        self._base_directory = base_directory
        self._is_remote = is_remote
        self._identity_files = _read_signatures(_find_paths(target))
        self._instance_files: list[dict[str, FileSignature | None]] = []
        self._digests: dict[str, str | None] = {}
        self._module_signatures: dict[str, FileSignature | None] = {}
        self._written_paths: set[str] = set()
        self._changed_names: dict[str, None] = {}
        self._next_scan_at = math.inf

    def add_instances(self, instances: Sequence[Instance]) -> None:
        """Watch the files of `instances`, whose keys continue those of the earlier ones."""
        self._instance_files += [_read_signatures(_find_paths(instance)) for instance in instances]

    def merge_observations(self, observations: Iterable[Observation]) -> None:
        """Update `dependencies` and the changed files from a worker's observations."""
        dependencies = dict(self.dependencies)
        for usage, name, digest in observations:
            if usage is Usage.LIBRARY:
                for distribution, version in _find_distributions(name).items():
                    if dependencies.setdefault(LIBRARY_PREFIX + distribution, version) != version:
                        self._changed_names[f"the library {distribution}"] = None
            elif usage is Usage.WRITTEN:
                self._written_paths.add(name)
                self._changed_names.pop(name, None)
                self._identity_files.pop(name, None)
                self._module_signatures.pop(name, None)
                dependencies.pop(make_file_key(name, self._base_directory), None)
            elif name in self._written_paths or name in self._identity_files:
                continue
            elif name in self._digests:
                if self._digests[name] != digest:
                    self._changed_names[name] = None
            elif usage is Usage.READ:
                self._digests[name] = digest
                if local_digest := compute_digest(Path(name)) if self._is_remote else digest:
                    dependencies[make_file_key(name, self._base_directory)] = local_digest
                    if name.endswith(".py") and not self._is_remote:
                        self._module_signatures[name] = None
                        self._next_scan_at = 0.0
        if dependencies != self.dependencies:
            self.dependencies = dependencies

    def check_unchanged(self, instance_keys: Iterable[int] = ()) -> None:
        """Raise a TargetError if runs that have just finished on these instances may have used an edited file."""
        self._compare_signatures(self._identity_files)
        for key in instance_keys:
            if signatures := self._instance_files[key]:
                self._compare_signatures(signatures)
        if (now := time.monotonic()) >= self._next_scan_at:
            self._scan_modules()
            self._next_scan_at = now + max(
                _MIN_SCAN_INTERVAL_SECONDS, min(60, (time.monotonic() - now) / _MAX_SCAN_TIME_FRACTION)
            )
        if self._changed_names:
            raise TargetError(
                f"{', '.join(self._changed_names)} changed while the target was in use. No run that may have used the "
                "new version is stored. Undo the change and repeat the command to resume, or start a new tuning."
            )

    def _compare_signatures(self, signatures: Mapping[str, FileSignature | None]) -> None:
        for path, signature in signatures.items():
            if read_signature(path) != signature:
                self._changed_names[path] = None

    def _scan_modules(self) -> None:
        """Detect edited modules. A worker keeps the version that it has imported, so it would not report them."""
        for path, known_signature in self._module_signatures.items():
            if (signature := read_signature(path)) != known_signature or signature is None:
                self._module_signatures[path] = signature
                if compute_digest(Path(path)) != self._digests[path]:
                    self._changed_names[path] = None


def _find_paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Instance):
        yield from filter(None, (value.path, value.file))
    elif isinstance(value, Target):
        yield from _find_paths(value.identity())
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _find_paths(item)


def _read_signatures(paths: Iterable[Path]) -> dict[str, FileSignature | None]:
    return {os.path.abspath(path): read_signature(path) for path in paths if os.path.isfile(path)}


def _find_distributions(package: str) -> dict[str, str]:
    """Return the versions of the distributions that provide the top-level `package`."""
    if version := read_version(package):
        return {package: version}
    return {name: version for name in _index_packages().get(package, ()) if (version := read_version(name))}


@cache
def _index_packages() -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()
