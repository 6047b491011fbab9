"""The progress display, on stderr: a live bar in a terminal, and otherwise plain lines."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console, Group
lazy from rich.live import Live
lazy from rich.progress_bar import ProgressBar
lazy from rich.table import Table
lazy from rich.text import Text

from tunery.core.events import Event, Observer, Progress
from tunery.reporting.wording import format_config, format_count, format_duration

_LOG_INTERVAL_SECONDS = 10.0
_NOTEBOOK_INTERVAL_SECONDS = 0.5
_MAX_CONFIG_LENGTH = 200


@contextmanager
def open_progress_display(enabled: bool, noun: str = "run") -> Iterator[Observer]:
    """Yield an observer that displays `Progress` events. `noun` names the unit that they count."""
    if not enabled:
        yield lambda event: None
    elif sys.stderr.isatty():
        yield from _display_bar(noun)
    else:
        yield from _display_lines(noun, is_notebook="ipykernel" in sys.modules)


def _format_status(event: Progress, noun: str) -> str:
    parts = [format_count(event.runs, noun)]
    if event.seconds_left is not None:
        parts.append(f"{format_duration(event.seconds_left)} left")
    if event.best_cost is not None:
        parts.append(f"best so far {event.best_cost:.5g}")
    return ", ".join(parts)


def _display_lines(noun: str, *, is_notebook: bool) -> Iterator[Observer]:
    """Overwrite one line in a notebook, and append lines to a log."""
    interval = _NOTEBOOK_INTERVAL_SECONDS if is_notebook else _LOG_INTERVAL_SECONDS
    next_print_time = time.monotonic() + interval / 5
    overwritten_width = 0

    def print_line(event: Event) -> None:
        nonlocal next_print_time, overwritten_width
        if not isinstance(event, Progress) or time.monotonic() < next_print_time:
            return
        next_print_time = time.monotonic() + interval
        best = "" if event.best is None else f": {format_config(event.best)[:_MAX_CONFIG_LENGTH]}"
        line = f"{event.phase} {event.fraction:.0%}, {_format_status(event, noun)}{best}".ljust(
            overwritten_width
        )
        if is_notebook:
            overwritten_width = len(line)
        print(line, end="\r" if is_notebook else "\n", file=sys.stderr, flush=True)

    yield print_line
    if overwritten_width:
        print(" " * overwritten_width, end="\r", file=sys.stderr)


def _display_bar(noun: str) -> Iterator[Observer]:
    with Live(
        console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    ) as live:

        def draw_bar(event: Event) -> None:
            if isinstance(event, Progress):
                row = Table.grid(padding=(0, 1))
                bar = ProgressBar(total=1, completed=event.fraction, width=24)
                row.add_row(
                    Text(event.phase), bar, Text(f"{event.fraction:.0%}  {_format_status(event, noun)}")
                )
                best = Text(format_config(event.best or {}), style="dim", no_wrap=True, overflow="ellipsis")
                live.update(Group(row, best), refresh=True)

        yield draw_bar
