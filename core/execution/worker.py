"""A worker's main loop: read requests from the driver, and send each result as soon as it exists."""

import os
import pickle
import select
import sys
import time
from collections.abc import Callable
from typing import Any

lazy import psutil

from tunery.core.errors import TargetError, TuneryError, prefix_errors_with
from tunery.core.execution.measurement import describe_exception, execute_run, format_message
from tunery.core.execution.messages import (
    CallResult,
    Task,
    TaskResult,
    WorkerEnvironment,
    busy_wait,
    encode_message,
    pop_messages,
)
from tunery.core.execution.processes import SignalWatcher
from tunery.core.execution.tracking import DependencyTracker
from tunery.core.masking import mask_secrets
from tunery.core.target import Instance, Job, Target
from tunery.core.user_code import pin_files
lazy from tunery.core.execution.serialization import serialize

# The pool fills the cores, so a library's own threads would oversubscribe them.
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_MAX_ATTEMPTS = 3

type _Sender = Callable[[tuple[Any, ...]], None]


class _Server:
    """Handles the driver's requests, each of which names a public method."""

    #: Whether the next request is likely to arrive within microseconds.
    should_busy_wait = False

    def __init__(self, send: _Sender, environment: WorkerEnvironment, *, should_limit_threads: bool) -> None:
        if should_limit_threads:
            for name in _THREAD_COUNT_VARIABLES:
                os.environ.setdefault(name, "1")
        pin_files(environment.user_files)
        self._send, self._signals = send, SignalWatcher()
        self._tracker = DependencyTracker(
            environment.base_directory,
            environment.started_ns,
            environment.main_file,
            lambda observations: send(("observations", observations)),
        )

    def _report_dependencies(self) -> None:
        self._tracker.report_modified(self._tracker.end_run())


class _FunctionServer(_Server):
    def __init__(self, send: _Sender, environment: WorkerEnvironment, function: bytes) -> None:
        super().__init__(send, environment, should_limit_threads=True)
        self._function: Callable[[Any], Any] = pickle.loads(function)
        self._report_dependencies()
        send(("ready",))

    def call_function(self, call_id: int, argument: bytes) -> None:
        value, message, started_at = None, None, time.perf_counter()
        try:
            value = serialize(self._function(pickle.loads(argument)), "the return value")
        except BaseException as error:
            message = format_message(
                str(error) if isinstance(error, TuneryError) else describe_exception(error)
            )
        self._signals.exit_if_terminated()
        self._report_dependencies()
        self._send(tuple(CallResult(call_id, value, message, time.perf_counter() - started_at)))


class _TargetServer(_Server):
    def __init__(
        self,
        send: _Sender,
        environment: WorkerEnvironment,
        target: bytes,
        is_external: bool,
        max_memory: float,
    ) -> None:
        super().__init__(send, environment, should_limit_threads=not is_external)
        self._max_memory = max_memory
        self._pickled_instances: dict[int, bytes] = {}
        self._loaded_instances: dict[int, Any] = {}
        self._target: Target = pickle.loads(target)
        self._tracker.watch_target(self._target)
        self._report_dependencies()
        send(("ready",))

    def add_instance(self, key: int, instance: bytes) -> None:
        self._pickled_instances[key] = instance

    def run_tasks(self, tasks: list[Task], should_busy_wait: bool) -> None:
        for task in tasks:
            job = self._make_job(task)
            result = self._attempt_run(task[0], job)
            if not self._tracker.is_up_to_date():
                result = self._settle_dependencies(result, job)
            self._send(tuple(result))
        self.should_busy_wait = should_busy_wait

    def call_method(self, name: str, tasks: list[Task], one_by_one: bool) -> None:
        jobs, method = [self._make_job(task) for task in tasks], getattr(self._target, name)
        values = [method(job) for job in jobs] if one_by_one else method(jobs)
        self._send(("return", [mask_secrets(value) if isinstance(value, str) else value for value in values]))

    def _attempt_run(self, run_id: int, job: Job) -> TaskResult:
        self._tracker.begin_run()
        result = execute_run(run_id, self._target, job)
        self._signals.exit_if_terminated()
        return result

    def _settle_dependencies(self, result: TaskResult, job: Job) -> TaskResult:
        """Report what the run loaded, and repeat the run while a file that it reads changes during it.

        A file that changes in two attempts is the target's own output. For any other, the driver compares
        the new digest with the one that earlier runs used.
        """
        tracker = self._tracker
        suspect_paths: set[str] = set()
        for attempt_number in range(1, _MAX_ATTEMPTS + 1):
            self._send(("loading",))  # hashing does not count towards the run's bound
            changed_paths = tracker.end_run()
            if changed_paths <= suspect_paths or attempt_number == _MAX_ATTEMPTS:
                break
            tracker.mark_written(changed_paths & suspect_paths)
            suspect_paths |= changed_paths
            self._send(("ready",))
            result = self._attempt_run(result.id, job)
        tracker.mark_written(changed_paths)
        tracker.report_modified(suspect_paths - changed_paths)
        return result

    def _make_job(self, task: Task) -> Job:
        _, config, key, seed, bound, config_id, instance_id, is_tuning = task
        if key not in self._loaded_instances:
            self._send(("loading",))
            self._load_instance(key)
            self._send(("ready",))
        return Job(config, self._loaded_instances[key], seed, bound, config_id, instance_id, is_tuning)

    def _load_instance(self, key: int) -> None:
        can_evict = len(self._loaded_instances) > 1 and not self._target.external
        if can_evict and psutil.Process().memory_info().rss > self._max_memory:
            self._loaded_instances.clear()
        instance: Instance = pickle.loads(self._pickled_instances[key])
        self._tracker.ignore_files([instance.path, instance.file])
        try:
            self._loaded_instances[key] = self._target.load(instance)
        except TuneryError:
            raise
        except Exception as error:
            with prefix_errors_with(instance.name):
                raise TargetError(
                    f"the target cannot load this instance: {describe_exception(error)}"
                ) from None
        self._report_dependencies()


_SERVERS: dict[str, Callable[..., _Server]] = {"target": _TargetServer, "function": _FunctionServer}


def serve_driver(request_fd: int, reply_fd: int) -> None:
    """Handle requests until the driver closes the pipe. The first one selects and configures the server."""
    sys.stdout = sys.stderr  # a target's output must not mix with the command's
    replies = os.fdopen(reply_fd, "wb")

    def send(message: tuple[Any, ...]) -> None:
        replies.write(encode_message(message))
        replies.flush()

    server: _Server | None = None
    buffer, poller = bytearray(), select.poll()
    poller.register(request_fd, select.POLLIN)
    try:
        while chunk := os.read(request_fd, 1 << 16):
            buffer += chunk
            for name, *arguments in pop_messages(buffer):
                if server is None:
                    server = _SERVERS[name](send, *arguments)
                else:
                    getattr(server, name)(*arguments)
            if server is not None and server.should_busy_wait:
                busy_wait(poller)
    except BrokenPipeError:
        os._exit(0)
    except TuneryError as error:
        # A Dask worker relays the error, and may be unable to import a plugin's subclass.
        error_class = next(base for base in type(error).__mro__ if base.__module__ == TuneryError.__module__)
        send(("error", error_class(mask_secrets(str(error)))))
    except Exception as error:
        cause = mask_secrets(describe_exception(error))
        send(("error", TargetError(f"a worker cannot run the target: {cause}")))
