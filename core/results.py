"""The typed records that describe a tuning and its result."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum, auto
from typing import Any, Self

from tunery.core.findings import Finding, dump_finding, load_finding
from tunery.core.objective import Constraint, Fidelity, Objective


class StopReason(StrEnum):
    """Why a tuning ended."""

    RUNS = auto()
    SECONDS = auto()
    TARGET_SECONDS = auto()
    REPEATS = auto()
    REQUESTED = auto()
    FINISHED = auto()


class Selector(StrEnum):
    """What chose a result's best config."""

    TUNER = auto()
    ENGINE = auto()
    EARLIER_ATTEMPT = auto()


@dataclass(frozen=True)
class TuningInfo:
    """What a reader of a store needs to know without the scenario."""

    scenario: str
    tuner: str | None
    seed: int
    workers: int
    #: The result of `Space.to_data`.
    space: dict[str, Any]
    objectives: tuple[Objective, ...]
    cutoff: float | None
    default: dict[str, Any]
    default_source: str
    versions: dict[str, str]
    target_name: str | None = None
    #: The options that differ from their defaults. Text may be a command or a secret, so it is stored as None.
    target_options: dict[str, float | None] = field(default_factory=dict)
    user_features: tuple[str, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    fidelity: Fidelity | None = None

    @property
    def objective(self) -> Objective:
        """The first objective."""
        return self.objectives[0]

    def to_data(self) -> dict[str, Any]:
        """Return the record as JSON data."""
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild the record from the result of `to_data`."""
        nested: dict[str, Any] = {
            "objectives": tuple(Objective(**values) for values in data["objectives"]),
            "constraints": tuple(Constraint(**values) for values in data.get("constraints", ())),
            "fidelity": Fidelity(**data["fidelity"]) if data.get("fidelity") else None,
            "user_features": tuple(data.get("user_features", ())),
        }
        return cls(**{**data, **nested})


@dataclass(frozen=True)
class Evidence:
    """The tuning runs of the best config. The field names are keys of the result's JSON."""

    runs: int
    instances: int
    capped: int
    of_instances: int
    mean: float | None
    failure_rate: float | None


@dataclass(frozen=True)
class StoredRule:
    """A rule as its registered kind and its fields."""

    kind: str
    data: dict[str, Any]


@dataclass(frozen=True)
class TuningResult:
    """The outcome of a finished tuning, before its final test."""

    best: dict[str, Any]
    runners_up: list[dict[str, Any]]
    selector: Selector
    evidence: Evidence
    run_count: int
    #: The runs that were made before the tuner last started.
    earlier_run_count: int
    stop_reason: StopReason
    #: Whether the tuner ended by itself, so that added budget has to start it again.
    has_tuner_returned: bool
    seconds: float
    target_seconds: float
    busy_seconds: float
    utilisation: float
    is_reproducible: bool
    rule: StoredRule | None = None
    #: The result of `Space.to_data`.
    narrowed_space: dict[str, Any] | None = None
    findings: list[Finding] = field(default_factory=list)
    attached_data: dict[str, Any] = field(default_factory=dict)
    headline: str | None = None

    def to_data(self) -> dict[str, Any]:
        """Return the record as JSON data."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "evidence": asdict(self.evidence),
            "rule": self.rule and asdict(self.rule),
            "findings": [dump_finding(finding) for finding in self.findings],
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild the record from the result of `to_data`."""
        nested: dict[str, Any] = {
            "selector": Selector(data["selector"]),
            "stop_reason": StopReason(data["stop_reason"]),
            "evidence": Evidence(**data["evidence"]),
            "rule": data["rule"] and StoredRule(**data["rule"]),
            "findings": [load_finding(finding) for finding in data["findings"]],
        }
        return cls(**{**data, **nested})


#: The text of the JSON keys `stop` and `chosen_by`.
STOP_DESCRIPTIONS = {
    StopReason.RUNS: "the budget of runs is spent",
    StopReason.SECONDS: "the budget of wall-clock seconds is spent",
    StopReason.TARGET_SECONDS: "the budget of target seconds is spent",
    StopReason.REPEATS: "the tuner only repeated earlier requests",
    StopReason.REQUESTED: "it was told to stop",
    StopReason.FINISHED: "the tuner finished",
}
SELECTOR_DESCRIPTIONS = {
    Selector.TUNER: "the tuner",
    Selector.ENGINE: "the engine, as the best on shared trials",
    Selector.EARLIER_ATTEMPT: "the tuner before it last started, as no later config proved better",
}
