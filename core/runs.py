"""What a tuner requests from the engine, and what it gets back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tunery.core.config import Config
from tunery.core.target import Status


class Trial(NamedTuple):
    """An instance with a seed: the unit on which configs are compared.

    Attributes:
        instance: The index among the scenario's instances.
        seed: The target's random seed.
    """

    instance: int
    seed: int


class Request(NamedTuple):
    """A request for one run.

    Attributes:
        config: The parameter values.
        trial: A trial from the engine.
        bound: Caps the run at this many seconds. The scenario's cutoff applies in any case.
    """

    config: Mapping[str, Any]
    trial: Trial
    bound: float | None = None


class Run(NamedTuple):
    """A finished run.

    Attributes:
        config: The config that ran.
        trial: The trial that it ran on.
        status: How it ended.
        cost: Lower is better. It is infinite for a failure without a cost. For a capped run it is the bound,
            and the true cost is higher.
        seconds: The run time.
        metrics: The target's other metrics.
    """

    config: Config
    trial: Trial
    status: Status
    cost: float
    seconds: float
    metrics: Mapping[str, float]

    @property
    def censored(self) -> bool:
        """Whether the run was stopped at its bound or at the cutoff."""
        return self.status in (Status.TIMEOUT, Status.CAPPED)


class BudgetSpent(Exception):
    """Raised by the engine when the budget ends. Catch it to recommend or to attach findings.

    Attributes:
        reason: The limit that was reached, such as "runs".
        runs: The runs for the first requests of the batch that did not fit.
    """

    def __init__(self, reason: str, runs: Sequence[Run] = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.runs = list(runs)
