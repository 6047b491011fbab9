"""A line-based channel to an external tool that runs in a supervised process and a temporary directory."""

import os
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tunery.core.errors import TunerError
from tunery.core.execution.supervised_process import SupervisedProcess

_MESSAGE_PREFIX = "@tunery "
_MAX_OUTPUT_LINES = 15


class SubprocessChannel:
    """Exchanges lines of text with the tool that `start_subprocess` started.

    A line of the tool's output that starts with `@tunery ` is a message. The last other lines are kept for
    the error message, in case the tool exits early.
    """

    def __init__(self, name: str, reader: IO[str], writer: IO[str]) -> None:
        self._name, self._reader, self._writer = name, reader, writer
        self._recent_output: deque[str] = deque(maxlen=_MAX_OUTPUT_LINES)

    def receive(self) -> str:
        """Wait for the tool's next message.

        Returns:
            The message, without its prefix and newline.

        Raises:
            TunerError: If the tool exits first.
        """
        for line in self._reader:
            if line.startswith(_MESSAGE_PREFIX):
                return line.removeprefix(_MESSAGE_PREFIX).rstrip("\n")
            if line.strip():
                self._recent_output.append(line.rstrip())
        output = "\n".join(self._recent_output) or "(none)"
        raise TunerError(f"{self._name} ended unexpectedly. The runs are stored. Its last output:\n{output}")

    def send(self, text: str) -> None:
        """Write a line to the tool's standard input. If the tool has exited, the next `receive` raises.

        Args:
            text: The line, without a newline.
        """
        with suppress(BrokenPipeError):
            self._writer.write(text + "\n")
            self._writer.flush()


@contextmanager
def start_subprocess(
    name: str, command: Sequence[str], files: Mapping[str, str], environment: Mapping[str, str]
) -> Iterator[SubprocessChannel]:
    """Run an external tool in a new temporary directory, for the duration of a `with` block.

    When the block ends or this process dies, even by SIGKILL, the tool and its descendants are killed and the
    directory is removed. On Linux that includes daemons.

    Args:
        name: The tool's name, for error messages.
        command: The program and its arguments. No shell interprets them.
        files: The text of each file to create in the directory, by file name.
        environment: Variables to add to the tool's environment.

    Yields:
        The channel to the tool.
    """
    with tempfile.TemporaryDirectory(prefix=f"tunery-{name}-") as directory:
        for file_name, text in files.items():
            Path(directory, file_name).write_text(text, encoding="utf-8")
        process = SupervisedProcess(
            "supervise_command",
            [directory, list(map(os.fspath, command))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "TMPDIR": directory, "OMP_NUM_THREADS": "1", **environment},
            encoding="utf-8",
            errors="replace",
        )
        reader, writer = process.popen.stdout, process.popen.stdin
        assert reader is not None and writer is not None
        try:
            yield SubprocessChannel(name, reader, writer)
        finally:
            process.stop()
            reader.close()
            with suppress(BrokenPipeError):
                writer.close()
