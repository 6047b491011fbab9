"""What a tuning optimises. Runs store raw metrics, and an objective turns them into a cost."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from tunery.core.desirability import Goal, compute_merit, parse_objective_goals
from tunery.core.errors import InputError
from tunery.core.target import Status


class MissingLimitsError(InputError):
    """An objective of several metrics lacks the limits of one."""

    def __init__(self, goals: tuple[Goal, ...]) -> None:
        name = next(goal.metric for goal in goals if goal.low is None)
        super().__init__(
            f"the objective needs limits for {name}, as in {name}@LOW..HIGH: its desirability is 1 at the better "
            "limit and 0 at the other. `tunery check` with this objective suggests some."
        )
        self.goals = goals


@dataclass(frozen=True)
class Objective:
    """The quantity to optimise, and the cost of a failed run.

    Attributes:
        metric: The target's own `cost`, the run's `seconds`, or another metric by name. Several metrics with
            limits, as in `cost@0..20*3,seconds@0..5`, stand for their desirability.
        maximize: Higher values are better.
        failure_cost: The value that a failed run counts with; without it, failures rank last.
        par: A timeout of a run-time objective costs `par` times the cutoff.
        timed: The metric is a run time, so that PAR-k and capping apply. `seconds` implies it.
    """

    metric: str = "cost"
    maximize: bool = False
    failure_cost: float | None = None
    par: float = 10.0
    timed: bool = False

    def __post_init__(self) -> None:
        if self.goals:
            object.__setattr__(self, "maximize", True)
        object.__setattr__(self, "timed", self.timed or self.metric == "seconds")
        if self.timed and self.maximize:
            raise InputError("a run time can only be minimised.")
        if self.timed and self.failure_cost is not None:
            raise InputError("when time is the objective a failure costs par x cutoff. Remove failure_cost.")
        if not self.par >= 1:
            raise InputError(
                f"par is {self.par}, but a timeout must cost at least the cutoff: use 1 or more."
            )

    @property
    def goals(self) -> tuple[Goal, ...]:
        """The goals of a desirability; empty for a single metric."""
        return parse_objective_goals(self.metric)

    @property
    def depends_on_timing(self) -> bool:
        """Whether a run's cost depends on its measured time."""
        return self.timed or any(goal.metric == "seconds" for goal in self.goals)

    @property
    def sign(self) -> float:
        """The factor that converts between the user's direction and lower-is-better."""
        return -1.0 if self.maximize else 1.0

    def extract_value(self, cost: float | None, seconds: float, metrics_json: str | None) -> float | None:
        """Compute the objective's value from a run's raw metrics.

        Args:
            cost: The target's own cost.
            seconds: The run time.
            metrics_json: The other metrics, as a JSON object.

        Returns:
            The value in the user's direction, or None if a metric that it needs is missing.
        """
        if self.metric == "cost":
            return cost
        if self.metric == "seconds":
            return seconds
        metrics = json.loads(metrics_json) if metrics_json else {}
        if self.metric in metrics or not self.goals:
            return metrics.get(self.metric)
        metrics |= {"seconds": seconds} if cost is None else {"seconds": seconds, "cost": cost}
        has_all_metrics = all(goal.metric in metrics for goal in self.goals)
        return float(compute_merit(self.goals, metrics)) if has_all_metrics else None

    def describe_missing_value(self, cost: float | None, metrics: Mapping[str, float]) -> str:
        """Say why a run with this `cost` and these `metrics`, which may be non-finite, has no value."""
        metrics = metrics if cost is None else {**metrics, "cost": cost}
        names = [goal.metric for goal in self.goals if goal.metric != "seconds"] or [self.metric]
        name = next((name for name in names if not math.isfinite(metrics.get(name, math.nan))), self.metric)
        if name in metrics:
            return f"the run's {name} is {metrics[name]}"
        return f"the run gave no '{name}'" + f"; its metrics are {', '.join([*metrics, 'seconds'])}" * bool(
            metrics
        )

    def compute_cost(
        self, status: Status, value: float | None, bound: float | None, cutoff: float | None
    ) -> float:
        """Compute a run's cost as tuners see it.

        Args:
            status: How the run ended.
            value: The result of `extract_value`.
            bound: The time limit that the run had.
            cutoff: The scenario's time limit.

        Returns:
            The cost, lower for better. It is infinite for a failure without a cost, and NaN for a run that an
            evaluator has yet to score.
        """
        if status is Status.OK:
            if value is None:
                return math.nan
            if not (self.timed and cutoff is not None and value > cutoff):
                return self.sign * value
        if status is Status.REJECTED:
            return math.inf
        if not self.timed:
            return math.inf if self.failure_cost is None else self.sign * self.failure_cost
        if status is Status.CAPPED and bound is not None:
            return bound
        return math.inf if cutoff is None else max(self.par * cutoff, value or 0.0)

    def get_label(self, cutoff: float | None) -> str:
        """Return the objective's name for display, such as "PAR10" under a `cutoff`."""
        if self.goals:
            return "desirability"
        return f"PAR{self.par:g}" if self.timed and cutoff is not None else self.metric


@dataclass(frozen=True)
class Constraint:
    """The stored form of a limit on a statistic of a metric."""

    metric: str
    operator: Literal["<=", ">="]
    limit: float
    #: The quantile that is limited, or None for the mean.
    quantile: float | None = None


@dataclass(frozen=True)
class Fidelity:
    """The stored form of a target setting that trades cost for accuracy."""

    name: str
    low: float
    high: float
