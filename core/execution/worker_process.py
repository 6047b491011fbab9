"""The driver's handle on one worker: its process, its pipes and its queue."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Hashable
from pathlib import Path

from tunery.core.execution.messages import WorkerEnvironment
from tunery.core.execution.supervised_process import SupervisedProcess
from tunery.core.user_code import known_files


def capture_environment(base_directory: Path) -> WorkerEnvironment:
    """Return this process's environment, for workers whose dependencies are relative to `base_directory`."""
    return WorkerEnvironment(
        user_files=dict(known_files),
        import_paths=list(map(str, sys.path)),
        working_directory=os.getcwd(),
        variables={},
        base_directory=str(base_directory.resolve()),
        started_ns=time.time_ns(),
        main_file=os.path.abspath(getattr(sys.modules["__main__"], "__file__", None) or ""),
    )


class WorkerProcess[T]:
    """A worker that runs tasks of type `T`. When it is stopped, it has `grace_seconds` to handle SIGTERM."""

    def __init__(self, environment: WorkerEnvironment, grace_seconds: float) -> None:
        request_fd, self.write_fd = os.pipe()
        self.read_fd, reply_fd = os.pipe()
        self.process = SupervisedProcess(
            "supervise_worker",
            [request_fd, reply_fd, grace_seconds],
            import_paths=environment.import_paths,
            pass_fds=(request_fd, reply_fd),
            stdin=subprocess.DEVNULL,
            stdout=2,
            cwd=environment.working_directory if os.path.isdir(environment.working_directory) else None,
            env={**os.environ, **environment.variables},
        )
        os.close(request_fd)
        os.close(reply_fd)
        os.set_blocking(self.write_fd, False)
        self.read_buffer, self.write_buffer = bytearray(), bytearray()
        #: The tasks that were sent and have not finished, in order.
        self.tasks: deque[T] = deque()
        #: The keys of the instances that were sent.
        self.instance_keys: set[int] = set()
        self.core_count = 0
        self.group: Hashable = None
        #: When the first of `tasks` started. None while the worker starts, loads an instance or hashes files.
        self.started_at: float | None = None

    def flush(self) -> None:
        """Write as much of `write_buffer` as the pipe takes without blocking."""
        try:
            del self.write_buffer[: os.write(self.write_fd, self.write_buffer)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.write_buffer.clear()  # the pool detects the exit at `read_fd`

    def close_input(self) -> None:
        """Close the request pipe, so that the worker exits after its tasks."""
        if self.write_fd >= 0:
            os.close(self.write_fd)
            self.write_fd = -1

    def stop(self, timeout: float) -> int:
        """Kill the worker's process tree unless it exits within `timeout` seconds, and return its status."""
        self.close_input()
        status = self.process.stop(timeout)
        os.close(self.read_fd)
        return status
