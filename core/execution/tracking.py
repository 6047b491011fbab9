"""The worker's side of dependency tracking: which files and libraries the target loads."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from tunery.core.dependencies import FileSignature, compute_digest, read_signature
from tunery.core.execution.messages import Observation, Usage
from tunery.core.target import Target
from tunery.core.user_code import is_installed, is_user_file

# Packages that tunery itself loads in a worker. They do not affect a run's result.
_INFRASTRUCTURE = frozenset({"tunery", "cloudpickle", "psutil", "pluggy"})
_SYSTEM_DIRECTORIES = ("/proc/", "/sys/", "/dev/", "/run/", "/etc/", "/var/", "/usr/", "/tmp/", "/private/")
_CACHE_FILE = re.compile(r"/__pycache__/|\.(egg|dist)-info/|\.nb[ic]$")
_MISSING_SIGNATURE: FileSignature = (0, 0, 0)
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
_FILE_EVENTS = frozenset({"open", "os.rename", "os.remove"})


class DependencyTracker:
    """Observes a target through an audit hook. It only calls `stat` during a run, and hashes afterwards.

    Args:
        base_directory: The target's base directory. Files in it count even under a temporary directory.
        started_ns: When the executor was created. A data file that is newer is presumed to be an output.
        main_file: The driver's script, which also holds the budget and so counts only through the target's fingerprint.
        report: Sends observations to the driver.
    """

    def __init__(
        self,
        base_directory: str,
        started_ns: int,
        main_file: str,
        report: Callable[[list[Observation]], None],
    ) -> None:
        self._started_ns, self._report = started_ns, report
        self._project_directories = tuple({base_directory + "/", os.getcwd() + "/"} - {"//"})
        self._excluded_directories = (
            *_SYSTEM_DIRECTORIES,
            os.path.expanduser("~/."),  # the caches and settings of libraries
            os.path.realpath(os.environ.get("TMPDIR") or "/tmp") + "/",
            sys.prefix + "/",
        )
        self._owner = os.getpid(), threading.get_ident()
        self._is_active = True
        self._ignored_paths = {main_file}
        #: The signature of each file when it was last hashed.
        self._hashed_signatures: dict[str, FileSignature] = {}
        #: The signature of each file when the current run first opened it.
        self._opened_signatures: dict[str, FileSignature] = {}
        self._declared_paths: list[str] = []
        self._code_files: set[str] = set()
        self._output_paths: set[str] = set()
        self._observations: list[Observation] = []
        # Whatever the interpreter and the worker have loaded from libraries so far is not the target's.
        self._seen_modules = {name for name in sys.modules if is_installed(_get_module_file(name))}
        self._seen_packages = set(_INFRASTRUCTURE)
        self._module_count = 0
        sys.addaudithook(self._make_hook())

    def watch_target(self, target: Target) -> None:
        """Watch the files that `target` declares, in every run."""
        self._is_active = False
        self._declared_paths = [os.path.abspath(path) for path in target.find_dependencies()]
        if target.external and type(target).__module__.startswith("tunery."):
            # Only tunery's own code runs in this process.
            self._opened_signatures.clear()
            self._module_count = -1
        else:
            self._is_active = True

    def ignore_files(self, paths: Iterable[Path | None]) -> None:
        """Exclude files that the driver watches itself, such as instances."""
        self._ignored_paths.update(os.path.abspath(path) for path in paths if path is not None)

    def _make_hook(self) -> Callable[[str, tuple[Any, ...]], None]:
        def handle_event(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _FILE_EVENTS and self._is_active:
                # An exception here would abort the target's own operation.
                with suppress(OSError, ValueError, TypeError):
                    self._handle_file_event(event, arguments)

        return handle_event

    def _handle_file_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open":
            for name in arguments[: 2 if event == "os.rename" else 1]:
                self._record_write(os.path.abspath(os.fsdecode(name)))
        elif not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if arguments[2] & _WRITE_FLAGS:
                self._record_write(path)
            elif path.endswith(".pyc"):
                self._record_read(source_from_cache(path), is_code=True)
            elif not path.endswith(".py"):
                self._record_read(path, is_code=False)
            elif sys._getframe(2).f_globals.get("__name__") != "tokenize":  # source lines for a traceback
                self._record_read(path, is_code=True)

    def _is_tracked(self, path: str, is_code: bool) -> bool:
        if path in self._ignored_paths or _CACHE_FILE.search(path) or not is_user_file(path):
            return False
        is_in_project = path.startswith(self._project_directories)
        return is_code or is_in_project or not path.startswith(self._excluded_directories)

    def _record_read(self, path: str, is_code: bool) -> None:
        if path not in self._opened_signatures and self._is_tracked(path, is_code) and os.path.isfile(path):
            self._opened_signatures[path] = read_signature(path) or _MISSING_SIGNATURE
            if is_code:
                self._code_files.add(path)

    def _record_write(self, path: str) -> None:
        if not self._is_tracked(path, path.endswith(".py")):
            return
        if not os.path.exists(path):
            self._ignored_paths.add(path)
        else:
            self.mark_written([path])
            # Report it at once, because another worker may see the new content before this run ends.
            if self._owner == (os.getpid(), threading.get_ident()):
                self._flush_observations()

    def mark_written(self, paths: Iterable[str]) -> None:
        """Record that the target writes these files, so they are not dependencies."""
        for path in paths:
            self._ignored_paths.add(path)
            self._opened_signatures.pop(path, None)
            self._observations.append(Observation(Usage.WRITTEN, path))

    def begin_run(self) -> None:
        """Take the signatures of the declared files."""
        for path in self._declared_paths:
            if path not in self._ignored_paths:
                self._opened_signatures[path] = read_signature(path) or _MISSING_SIGNATURE

    def is_up_to_date(self) -> bool:
        """Return whether the run loaded only what is already reported. This is the path of nearly every run."""
        if self._observations or (self._module_count != len(sys.modules) and self._module_count >= 0):
            return False
        if self._opened_signatures:
            for path, signature in list(self._opened_signatures.items()):
                if not signature == self._hashed_signatures.get(path) == read_signature(path):
                    return False
            self._opened_signatures.clear()
        return True

    def end_run(self) -> set[str]:
        """Report what the run loaded. Return the files that changed during it, which are not reported."""
        was_active, self._is_active = self._is_active, False
        if self._module_count >= 0:
            self._scan_modules()
        opened, self._opened_signatures = self._opened_signatures, {}
        changed_paths = set()
        for path, signature in opened.items():
            if signature == self._hashed_signatures.get(path) == read_signature(path):
                continue
            if path not in self._hashed_signatures and not os.path.exists(path):
                continue  # a scratch file
            digest = compute_digest(Path(path))
            if path in self._output_paths or self._is_new_data(path, signature):
                self._output_paths.add(path)
            elif (read_signature(path) or _MISSING_SIGNATURE) != signature:
                changed_paths.add(path)
                continue
            self._hashed_signatures[path] = signature
            usage = Usage.RECENT if path in self._output_paths else Usage.READ
            self._observations.append(Observation(usage, path, digest))
        self._is_active = was_active
        self._flush_observations()
        return changed_paths

    def _is_new_data(self, path: str, signature: FileSignature) -> bool:
        """Return whether a data file that is read for the first time was made after the executor."""
        if path in self._hashed_signatures or path in self._code_files or path in self._declared_paths:
            return False
        # A copied or unpacked file keeps an old modification time, but not an old change time.
        with suppress(OSError):
            if signature == read_signature(path):
                return os.stat(path).st_ctime_ns > self._started_ns
        return signature[0] > self._started_ns

    def report_modified(self, paths: Iterable[str]) -> None:
        """Report the present content of files that changed during a run, but that the target did not write."""
        was_active, self._is_active = self._is_active, False
        self._observations += [Observation(Usage.READ, path, compute_digest(Path(path))) for path in paths]
        self._is_active = was_active
        self._flush_observations()

    def _scan_modules(self) -> None:
        for name in sys.modules.copy().keys() - self._seen_modules:
            self._seen_modules.add(name)
            file, package = _get_module_file(name), name.partition(".")[0]
            if file and is_user_file(file):
                self._record_read(os.path.abspath(file), is_code=True)
            elif is_installed(file) and package not in self._seen_packages:
                self._seen_packages.add(package)
                self._observations.append(Observation(Usage.LIBRARY, package))
        self._module_count = len(sys.modules)

    def _flush_observations(self) -> None:
        if self._observations:
            observations, self._observations = self._observations, []
            self._report(observations)


def _get_module_file(name: str) -> str:
    """Return a module's file, or "". This bypasses `__getattribute__`, which would load a lazy module."""
    with suppress(AttributeError, KeyError):
        if isinstance(file := object.__getattribute__(sys.modules[name], "__dict__")["__file__"], str):
            return file
    return ""
