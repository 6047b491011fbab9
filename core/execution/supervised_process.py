"""The driver's handle on a supervisor process."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

# A new interpreter rather than a fork: that is safe with threads, and does not run the user's script again.
_BOOTSTRAP_CODE = (
    "import json, sys; sys.path[:], name, arguments = json.loads(sys.argv[1]); "
    "from tunery.core.execution import supervisor; getattr(supervisor, name)(*arguments)"
)


class SupervisedProcess:
    """Starts a supervisor, whose child and descendants outlive neither `stop` nor this process.

    Args:
        entry_point: The function of the module `supervisor` to call.
        arguments: Its arguments after the lifeline, as JSON data.
        import_paths: Directories to append to this process's `sys.path`.
        pass_fds: The file descriptors that the supervisor inherits.
        popen_options: Further arguments of `subprocess.Popen`.
    """

    def __init__(
        self,
        entry_point: Literal["supervise_worker", "supervise_command"],
        arguments: Sequence[Any],
        *,
        import_paths: Sequence[str] = (),
        pass_fds: Sequence[int] = (),
        **popen_options: Any,
    ) -> None:
        read_fd, self._lifeline_fd = os.pipe()
        paths = list(dict.fromkeys([*map(str, sys.path), *import_paths]))
        call = json.dumps([paths, entry_point, [read_fd, *arguments]])
        try:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP_CODE, call],
                pass_fds=(read_fd, *pass_fds),
                start_new_session=True,  # only the driver receives Ctrl-C
                **popen_options,
            )
        except OSError:
            os.close(self._lifeline_fd)
            raise
        finally:
            os.close(read_fd)

    def request_stop(self) -> None:
        """Tell the supervisor to kill the process tree, without waiting."""
        # Closing the lifeline would not do: a fork of this process may hold a copy.
        with suppress(BrokenPipeError):
            os.write(self._lifeline_fd, b"!")

    def stop(self, timeout: float = 0.0) -> int:
        """Kill the process tree unless it exits within `timeout` seconds, and return the exit status."""
        poller = select.poll()
        poller.register(self._lifeline_fd, 0)  # a pipe without a reader is always reported
        poller.poll(timeout * 1000)
        self.request_stop()
        os.close(self._lifeline_fd)
        return self.popen.wait()
