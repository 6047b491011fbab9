"""The parent process of every worker and external tool. It runs no user code, so it can always clean up.

It kills its child and all the child's descendants when the child exits, when it receives a termination signal,
or when the lifeline becomes readable. The lifeline is a pipe whose write end the driver holds, so that also
happens when the driver dies, even by SIGKILL. This module is imported at each process start: keep it light.
"""

import os
import select
import signal
import sys
import time
from contextlib import suppress
lazy import shutil
lazy from typing import NoReturn

from tunery.core.execution.processes import (
    TERMINATION_SIGNALS,
    kill_descendants,
    set_child_subreaper,
    set_parent_death_signal,
)
lazy from tunery.core.execution.worker import serve_driver

_WATCHED_SIGNALS = (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_EXEC_FAILURE_STATUS = 127


def supervise_worker(lifeline_fd: int, request_fd: int, reply_fd: int, grace_seconds: float) -> NoReturn:
    """Run a worker on the two pipes. It has `grace_seconds` between SIGTERM and SIGKILL."""
    os.set_inheritable(request_fd, False)
    os.set_inheritable(reply_fd, False)
    if (child_id := _fork_child(lifeline_fd)) == 0:
        set_child_subreaper()
        serve_driver(request_fd, reply_fd)
        sys.exit(0)
    os.close(request_fd)
    os.close(reply_fd)
    os._exit(_supervise_child(child_id, lifeline_fd, grace_seconds))


def supervise_command(lifeline_fd: int, temporary_directory: str, command: list[str]) -> NoReturn:
    """Run `command` in `temporary_directory` on this process's standard streams, then remove the directory."""
    if (child_id := _fork_child(lifeline_fd)) == 0:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which `exec` would preserve
            signal.signal(number, signal.SIG_DFL)
        try:
            os.chdir(temporary_directory)
            os.execvp(command[0], command)
        except OSError as error:
            print(f"cannot start {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
            os._exit(_EXEC_FAILURE_STATUS)
    # Only the child keeps the streams, so that the driver reads EOF as soon as it exits.
    null_fd = os.open(os.devnull, os.O_RDWR)
    for stream_fd in range(3):
        os.dup2(null_fd, stream_fd)
    status = _supervise_child(child_id, lifeline_fd, 0)
    shutil.rmtree(temporary_directory, ignore_errors=True)
    os._exit(status)


def _fork_child(lifeline_fd: int) -> int:
    """Fork a child in its own process group. The parent's signals stay blocked until it watches them."""
    set_child_subreaper()
    signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED_SIGNALS)
    # Forking is safe on any platform here: this interpreter is new and has one thread.
    if (child_id := os.fork()) == 0:
        os.setpgid(0, 0)
        os.close(lifeline_fd)
        set_parent_death_signal()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _WATCHED_SIGNALS)
    return child_id


def _supervise_child(child_id: int, lifeline_fd: int, grace_seconds: float) -> int:
    """Wait for a reason to stop, and kill the process tree. Return the child's status, or 128 plus its signal."""
    signal_fd, wakeup_fd = os.pipe()
    os.set_blocking(wakeup_fd, False)
    signal.set_wakeup_fd(wakeup_fd)
    for number in _WATCHED_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _WATCHED_SIGNALS)
    exit_code = _wait_for_exit_or_stop(child_id, lifeline_fd, signal_fd)
    if exit_code is None:
        _terminate_child(child_id, grace_seconds)
        exit_code = -signal.SIGTERM
    # Only Linux has subreapers. Elsewhere the process group is the only way to reach orphans.
    with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for a group of zombies
        os.killpg(child_id, signal.SIGKILL)
    kill_descendants()
    if exit_code < 0:
        return 128 - exit_code
    return exit_code if exit_code - 128 in TERMINATION_SIGNALS else min(exit_code, 128)


def _wait_for_exit_or_stop(child_id: int, lifeline_fd: int, signal_fd: int) -> int | None:
    """Return the child's exit code, or None if the lifeline or a signal requests a stop first."""
    poller = select.poll()
    poller.register(lifeline_fd, select.POLLIN)
    poller.register(signal_fd, select.POLLIN)
    while True:
        if lifeline_fd in dict(poller.poll()) or set(os.read(signal_fd, 64)) != {signal.SIGCHLD}:
            return None
        if (exit_code := _reap_until_child(child_id)) is not None:
            return exit_code


def _reap_until_child(child_id: int) -> int | None:
    """Reap the adopted orphans that have exited, and return the child's exit code if it has exited too."""
    while True:
        process_id, status = os.waitpid(-1, os.WNOHANG)
        if process_id == 0:
            return None
        if process_id == child_id:
            return os.waitstatus_to_exitcode(status)


def _terminate_child(child_id: int, grace_seconds: float) -> None:
    if grace_seconds:
        os.kill(child_id, signal.SIGTERM)
        deadline = time.monotonic() + grace_seconds
        while time.monotonic() < deadline:
            if _reap_until_child(child_id) is not None:
                return
            time.sleep(0.005)
    os.kill(child_id, signal.SIGKILL)
    os.waitpid(child_id, 0)
