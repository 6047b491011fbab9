"""The tuner interface."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol, runtime_checkable

lazy from tunery.core.engine.engine import Engine
lazy from tunery.core.space import Space


@runtime_checkable
class Tuner(Protocol):
    """A tuning method: a frozen dataclass whose fields are its options.

    All randomness must come from `engine.rng` and all clock readings from the engine, because a tuning
    resumes by replay. A tuner declares a capability by defining the attribute of that name in
    `TunerCapabilities`. It may also define `minimum_runs(space)`, so that a smaller budget is refused before
    the first run.
    """

    def tune(self, engine: Engine) -> None:
        """Search for the best config, and report it with `engine.recommend`.

        Args:
            engine: Makes the runs, and raises `BudgetSpent` when the budget ends.
        """


@dataclass(frozen=True)
class TunerCapabilities:
    """What a tuner can declare, with the values that hold if it does not.

    Attributes:
        varies_work: It studies the target's work and threads too, so they are not fixed.
        handles_judged: It takes its costs from `engine.judge` when `engine.judged` is true.
        budget_advice: A sentence to add to the refusal of a budget below `minimum_runs`.
    """

    varies_work: bool = False
    handles_judged: bool = False
    budget_advice: str = ""


def get_capabilities(tuner: Tuner) -> TunerCapabilities:
    """Return the capabilities that `tuner` declares."""
    declared = (field.name for field in fields(TunerCapabilities) if hasattr(tuner, field.name))
    return TunerCapabilities(**{name: getattr(tuner, name) for name in declared})


@runtime_checkable
class HasMinimumRuns(Protocol):
    """A tuner that declares its smallest budget."""

    def minimum_runs(self, space: Space) -> int:
        """Return the smallest number of runs with which the tuner works on `space`."""


def get_minimum_runs(tuner: Tuner, space: Space) -> int:
    """Return the smallest budget in runs that `tuner` accepts for `space`."""
    return int(tuner.minimum_runs(space)) if isinstance(tuner, HasMinimumRuns) else 1


class Rule(Protocol):
    """A mapping from instance features to a config: a frozen dataclass of JSON data.

    It may also define `explain(features)`, which returns a sentence for `tunery recommend`.

    Attributes:
        kind: The name under which the hook `tunery_rules` registers the class.
    """

    kind: ClassVar[str]

    def choose(self, features: Mapping[str, float]) -> Mapping[str, Any]:
        """Return the config for an instance with these `features`."""
