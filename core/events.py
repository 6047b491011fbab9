"""The events that observers receive while a tuning runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tunery.core.config import Config
from tunery.core.runs import Run


@dataclass(frozen=True)
class TuningStarted:
    """The tuner starts or resumes.

    Attributes:
        folder: The result directory.
        tuner: The tuner's name.
        stored_runs: The number of runs that the directory already holds.
    """

    folder: Path
    tuner: str
    stored_runs: int


@dataclass(frozen=True)
class RunFinished:
    """A new run has finished. Replayed runs send no event.

    Attributes:
        phase: "tuning" or "test".
        run: The run.
    """

    phase: str
    run: Run


@dataclass(frozen=True)
class Recommended:
    """The incumbent has changed.

    Attributes:
        config: The new incumbent.
        runs: The number of runs spent so far.
    """

    config: Config
    runs: int


@dataclass(frozen=True)
class Progress:
    """Sent a few times a second.

    Attributes:
        phase: "tuning" or "test".
        runs: The number of finished runs.
        fraction: The fraction of the budget that is spent.
        seconds_left: An estimate of the remaining wall time.
        best: The incumbent.
        best_cost: Its mean cost so far, in the user's direction.
    """

    phase: str
    runs: int
    fraction: float
    seconds_left: float | None
    best: Config | None
    best_cost: float | None


@dataclass(frozen=True)
class TuningFinished:
    """The result is saved and tested.

    Attributes:
        summary: What `--json` prints.
    """

    summary: Mapping[str, Any]


Event = TuningStarted | RunFinished | Recommended | Progress | TuningFinished
type Observer = Callable[[Event], None]
