"""The records that the store reads and writes."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple, Self

from tunery.core.objective import Objective
from tunery.core.scenario import Budget

#: For each aspect of a tuning, the digests of its named parts, so that a change can be named.
type Identity = dict[str, dict[str, str]]


class StoreKind(StrEnum):
    """The command that a store belongs to."""

    TUNING = auto()
    RUN = auto()


class PhaseKind(StrEnum):
    """The purpose of a group of runs."""

    TUNING = auto()
    TEST = auto()
    RUN = auto()


class Observation(StrEnum):
    """What a tuner can observe besides its runs."""

    RUNS_LEFT = auto()
    BUDGET_LEFT = auto()
    IS_TIME_LIMITED = auto()
    CLOCK = auto()
    WORKER_COUNT = auto()
    NEXT_RUN = auto()
    SCORES = auto()
    STAGE_LIMITS = auto()
    TIME_LIMIT = auto()


class RunRecord(NamedTuple):
    """A finished run, with its metrics as the target reported them."""

    phase: int
    #: Runs are numbered in the order of their requests.
    id: int
    config_id: int
    instance: int
    seed: int
    bound: float | None
    #: The value of a `Status`.
    status: str
    #: The target's own cost, whatever the objective is.
    cost: float | None
    seconds: float
    metrics_json: str | None
    message: str | None
    details_json: str | None
    busy_seconds: float
    finished_at: float
    #: None stands for the maximum fidelity.
    fidelity: float | None = None
    #: The source of an imported run, or None for one that this tuning made.
    source_id: int | None = None

    def get_value(self, objective: Objective) -> float | None:
        """Return the value of `objective` in the user's direction, without penalties."""
        return objective.extract_value(self.cost, self.seconds, self.metrics_json)

    def get_metrics(self, objective: Objective) -> dict[str, float]:
        """Return the metrics to show beside the value of `objective`."""
        return load_metrics(self.metrics_json, None if objective.metric == "cost" else self.cost)


def load_metrics(metrics_json: str | None, cost: float | None) -> dict[str, float]:
    """Parse a run's metrics, and add the target's own `cost` unless it is None."""
    metrics: dict[str, float] = json.loads(metrics_json) if metrics_json else {}
    return metrics if cost is None else metrics | {"cost": cost}


class PhaseRecord(NamedTuple):
    """A group of runs that share a target, instances and a cutoff."""

    id: int
    kind: PhaseKind
    instance_names: list[str]
    cutoff: float | None
    #: A retired phase keeps its runs, but no longer answers requests.
    is_retired: bool


class PhaseTotals(NamedTuple):
    """Sums over the stored runs of a phase."""

    next_run_id: int
    run_count: int
    target_seconds: float
    busy_seconds: float
    last_finished_at: float


class ConfigTotals(NamedTuple):
    """The tuning runs of one config."""

    config_id: int
    first_run_id: int
    run_count: int
    success_count: int


class FailureGroup(NamedTuple):
    """Failed runs whose messages start alike."""

    run_count: int
    status: str
    message: str | None


class TrajectoryPoint(NamedTuple):
    """A recommendation, with the budget that was spent when it was made."""

    runs: int
    seconds: float
    target_seconds: float
    config_id: int


class JournalEntry(NamedTuple):
    """An observation, tied to its position by the number of runs requested before it."""

    run_count: int
    #: The value of an `Observation`.
    kind: str
    value_json: str


@dataclass(frozen=True)
class Attempt:
    """One execution of the tuner from its start. Runs of earlier attempts answer its requests free of charge."""

    number: int = 0
    first_run: int = 0
    #: The best configs of the earlier attempts, incumbent first.
    initial: list[dict[str, Any]] = field(default_factory=list)
    #: Whether a restart began it, so that repeating that command resumes it.
    by_restart: bool = False


@dataclass(frozen=True)
class ResumeState:
    """What decides whether and how a tuning resumes."""

    run_identity: Identity
    search_identity: Identity
    attempt: Attempt
    budget: Budget
    elapsed_seconds: float = 0.0
    processor: str | None = None
    #: Digests cannot be converted without the scenario, so those of format 1 stay until the first resume.
    identity_format: int = 2

    def to_data(self) -> dict[str, Any]:
        """Return the record as JSON data."""
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild the record from the result of `to_data`."""
        return cls(**{**data, "attempt": Attempt(**data["attempt"]), "budget": Budget(**data["budget"])})
