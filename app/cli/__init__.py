"""The command line: one module per command, each a thin layer over the Python function of its name.

The modules import the API lazily, so that `tunery --help` loads no heavy library.
"""

import gc
import io
import logging
import os
import signal
import sys

# Importing a command's module registers the command. `--help` lists them in this order.
from tunery.cli import (  # noqa: F401
    ablate,
    check,
    compare,
    convert,
    export,
    init,
    new_plugin,
    plugins,
    recommend,
    report,
    run,
    sensitivity,
    study,
    tune,
)
from tunery.cli.flags import app
from tunery.core.errors import TuneryError, to_cli_message

__all__ = ["app", "main"]

_GC_THRESHOLD = 50_000
_USER_ERROR_STATUS = 2


class _MessageHandler(logging.Handler):
    """Prints log messages with flags in place of Python arguments."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # Look up sys.stderr each time: the progress bar replaces it, so that messages print above the bar.
            print(to_cli_message(self.format(record)), file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def main() -> None:
    """Run the command line. A TuneryError prints its message and exits with status 2."""
    gc.set_threshold(_GC_THRESHOLD)  # importing libraries and storing runs allocate much and free little
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # any name can be printed in any locale
    logger = logging.getLogger("tunery")
    logger.addHandler(_MessageHandler())
    logger.setLevel(logging.INFO)
    is_terminated = False

    def handle_sigterm(*_: object) -> None:
        """Unwind as for Ctrl-C, which flushes the store and kills the workers."""
        nonlocal is_terminated
        is_terminated = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, handle_sigterm)
    try:
        app(prog_name="tunery")
    except TuneryError as error:
        print(f"error: {to_cli_message(str(error))}", file=sys.stderr)
        sys.exit(_USER_ERROR_STATUS)
    except BrokenPipeError:  # the reader, such as `head`, has closed stdout
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except SystemExit:
        if is_terminated:
            sys.exit(128 + signal.SIGTERM)
        raise
    finally:
        gc.freeze()  # skips the collection at exit, which would traverse every loaded library
