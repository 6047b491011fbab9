"""Run one program under resource limits. Call it only in a worker: it kills and reaps all of the caller's children."""

import errno
import math
import os
import resource
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

lazy import psutil

from tunery.plugins.sdk import TargetError, kill_descendants, mask_tail

_STDERR_TAIL_LENGTH = 1500
# More than the tail is buffered, so that a secret that spans the truncation point is still masked.
_STDERR_BUFFER_BYTES = 2**16
_SIGTERM_GRACE_SECONDS = 0.2
_MIN_POLL_INTERVAL = 0.01
_MAX_MEMORY_POLL_INTERVAL = 0.1

type ExceededLimit = Literal["time", "memory"] | None


class ResourceLimits(NamedTuple):
    wall_seconds: float = math.inf
    cpu_seconds: float = math.inf
    memory_bytes: float = math.inf  # resident set size


class ProcessResult(NamedTuple):
    """The outcome of a program. Times and limits cover the whole process tree."""

    exit_code: int  # negative for a signal
    exceeded_limit: ExceededLimit
    wall_seconds: float
    cpu_seconds: float
    stderr: str  # the tail, with secrets masked


def run_process(
    command: Sequence[str],
    working_directory: Path,
    limits: ResourceLimits,
    on_output: Callable[[bytes], None],
) -> ProcessResult:
    """Run `command` until it exits or exceeds `limits`, passing each chunk of its stdout to `on_output`."""
    stdout, child_stdout = os.pipe()
    stderr, child_stderr = os.pipe()
    stderr_buffer = bytearray()

    def buffer_stderr(chunk: bytes) -> None:
        stderr_buffer.extend(chunk)
        del stderr_buffer[:-_STDERR_BUFFER_BYTES]

    sinks = {stdout: on_output, stderr: buffer_stderr}
    try:
        cpu_before, start_time = _get_children_cpu_seconds(), time.perf_counter()
        try:
            pid = _spawn_process(command, working_directory, child_stdout, child_stderr)
        finally:
            os.close(child_stdout)
            os.close(child_stderr)
        try:
            status, exceeded_limit = _monitor_process(pid, dict(sinks), limits, start_time, cpu_before)
            wall_seconds = time.perf_counter() - start_time
            if status is None:  # let it clean up before SIGKILL
                _signal_group(pid, signal.SIGTERM)
                _monitor_process(
                    pid,
                    dict(sinks),
                    ResourceLimits(wall_seconds=_SIGTERM_GRACE_SECONDS),
                    time.perf_counter(),
                    cpu_before,
                )
        finally:
            _signal_group(pid, signal.SIGKILL)
            kill_descendants()
        for descriptor, sink in sinks.items():
            os.set_blocking(descriptor, False)
            with suppress(BlockingIOError):
                while chunk := os.read(descriptor, 1 << 16):
                    sink(chunk)
    finally:
        os.close(stdout)
        os.close(stderr)
    cpu_seconds = _get_children_cpu_seconds() - cpu_before
    if exceeded_limit is None and (cpu_seconds > limits.cpu_seconds or wall_seconds > limits.wall_seconds):
        exceeded_limit = "time"
    exit_code = -signal.SIGKILL if status is None else os.waitstatus_to_exitcode(status)
    return ProcessResult(
        exit_code,
        exceeded_limit,
        wall_seconds,
        cpu_seconds,
        mask_tail(stderr_buffer.decode(errors="replace"), _STDERR_TAIL_LENGTH).strip(),
    )


def _spawn_process(command: Sequence[str], working_directory: Path, stdout: int, stderr: int) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, stdout, 1), (os.POSIX_SPAWN_DUP2, stderr, 2)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        os.chdir(working_directory)
        return os.posix_spawnp(
            command[0],
            list(command),
            os.environb,
            file_actions=actions,
            setpgroup=0,
            setsigdef=ignored_by_python,
        )
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # a script without a #! line, which a shell would run too
            return _spawn_process(["/bin/sh", *command], working_directory, stdout, stderr)
        hint = (
            " Check its #! line, and that it has Unix line endings."
            if (working_directory / command[0]).is_file()
            else ""
        )
        raise TargetError(
            f"cannot start '{command[0]}' in {working_directory}: {error.strerror}.{hint}"
        ) from None


def _monitor_process(
    pid: int,
    sinks: dict[int, Callable[[bytes], None]],
    limits: ResourceLimits,
    start_time: float,
    cpu_before: float,
) -> tuple[int | None, ExceededLimit]:
    """Forward output to `sinks` until the process exits or exceeds a limit. Return its wait status or the limit."""
    poller = select.poll()
    for descriptor in sinks:
        poller.register(descriptor, select.POLLIN)
    pidfd = None
    with suppress(AttributeError, OSError):  # without a pidfd, waitpid is polled every 2 ms
        poller.register(pidfd := os.pidfd_open(pid), select.POLLIN)
    next_poll_time = _compute_next_poll_time(limits, 0.0, 0.0)
    try:
        while True:
            elapsed = time.perf_counter() - start_time
            if elapsed >= next_poll_time:
                cpu_seconds, memory_bytes = _measure_tree_usage(cpu_before)
                if cpu_seconds > limits.cpu_seconds or memory_bytes > limits.memory_bytes:
                    return None, "time" if cpu_seconds > limits.cpu_seconds else "memory"
                next_poll_time = _compute_next_poll_time(limits, elapsed, cpu_seconds)
            if elapsed >= limits.wall_seconds:
                return None, "time"
            timeout = (
                min(limits.wall_seconds, next_poll_time, elapsed + (0.002 if pidfd is None else 60)) - elapsed
            )
            for descriptor, _ in poller.poll(max(timeout, 0) * 1000):
                if descriptor in sinks:
                    if chunk := os.read(descriptor, 1 << 16):
                        sinks[descriptor](chunk)
                    else:
                        poller.unregister(descriptor)
            exited_pid, status = os.waitpid(pid, os.WNOHANG)
            if exited_pid:
                return status, None
    finally:
        if pidfd is not None:
            os.close(pidfd)


def _compute_next_poll_time(limits: ResourceLimits, elapsed: float, cpu_seconds: float) -> float:
    """Return the earliest time at which a limit could be exceeded, since measuring a process tree is slow."""
    cpu_interval = max((limits.cpu_seconds - cpu_seconds) / min(os.cpu_count() or 1, 4), _MIN_POLL_INTERVAL)
    memory_interval = (
        min(max(elapsed / 4, _MIN_POLL_INTERVAL), _MAX_MEMORY_POLL_INTERVAL)
        if limits.memory_bytes < math.inf
        else math.inf
    )
    return elapsed + min(cpu_interval, memory_interval)


def _measure_tree_usage(cpu_before: float) -> tuple[float, float]:
    cpu_seconds, memory_bytes = _get_children_cpu_seconds() - cpu_before, 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            cpu_seconds += sum(process.cpu_times()[:4])  # its own, and that of its reaped children
            memory_bytes += process.memory_info().rss
    return cpu_seconds, memory_bytes


def _get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _signal_group(pid: int, signal_number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal_number)
