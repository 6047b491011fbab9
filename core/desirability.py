"""Derringer and Suich's desirability, which combines several metrics into one number.

Goal g maps its metric to a ramp r_g, which is 1 at the best value and 0 at the worst limit. With weights w_g
that sum to 1, the desirability is the product of clip(r_g, 0, 1) ^ w_g. `values` maps each metric to a scalar
or an array; all broadcast to the shape of the result.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from tunery.core.errors import InputError, prefix_errors_with
from tunery.core.stats.ranking import Floats

type Aim = Literal["min", "max", "target"]

_GOAL = re.compile(r"(?P<metric>[^:*@]+)(:(?P<aim>[^:*@]+))?(@(?P<limits>[^:*@]+))?(\*(?P<weight>[^:*@]+))?")
_SYNTAX_HINT = "Write METRIC[:min|:max|:TARGET][@LOW..HIGH][*WEIGHT], such as cost*5,seconds."
_TIE_BREAK_WEIGHT = 1e-6


@dataclass(frozen=True)
class Goal:
    """The desirability function of one metric, which is piecewise linear between `low` and `high`.

    Attributes:
        metric: The name of the metric.
        aim: "min", "max", or "target" to approach the value `target`.
        weight: The goal's relative weight in the geometric mean.
        target: The best value, if `aim` is "target".
        low: The lower limit, or None if it is not yet known.
        high: The upper limit, or None if it is not yet known.

    Raises:
        InputError: `aim` is unknown or does not match `target`, `weight` is not positive, or `low`, `target`
            and `high` are not finite and increasing.
    """

    metric: str
    aim: Aim = "min"
    weight: float = 1.0
    target: float | None = None
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if self.aim not in ("min", "max", "target"):
            raise InputError(f"the aim is {self.aim!r}. Use min, max or target.")
        if not 0 < self.weight < math.inf:
            raise InputError(f"the weight must be positive and finite, not {self.weight:g}.")
        if (self.aim == "target") != (self.target is not None):
            raise InputError("a target value is required with the aim 'target', and allowed with no other.")
        breakpoints = self._get_breakpoints()
        if not all(map(math.isfinite, breakpoints)) or breakpoints != sorted(set(breakpoints)):
            raise InputError("the low limit, the target and the high limit must be finite and increasing.")

    def _get_breakpoints(self) -> list[float]:
        return [value for value in (self.low, self.target, self.high) if value is not None]

    @property
    def sign(self) -> float:
        """-1 if the metric is maximised, and otherwise 1."""
        return -1.0 if self.aim == "max" else 1.0

    def __str__(self) -> str:
        """Format the goal in the syntax of `parse_goals`."""
        aim = {"min": "", "max": ":max"}.get(self.aim, f":{self.target or 0:g}")
        limits = "" if self.low is None else f"@{self.low:g}..{self.high:g}"
        weight = "" if self.weight == 1 else f"*{self.weight:g}"
        return f"{self.metric}{aim}{limits}{weight}"

    def with_limits(self, observed: Floats) -> Goal:
        """Return a copy whose missing limits are taken from the range of observed values.

        Args:
            observed: Values of the metric. Those that are not finite are ignored.

        Returns:
            A goal with both limits.
        """
        values = np.append(observed[np.isfinite(observed)], self._get_breakpoints())
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
        # A limit must not coincide with the target or with the other limit.
        padding = (high - low) or abs(low) or 1.0
        if low in (high, self.target):
            low -= padding
        if high in (self.target, self.low):
            high += padding
        return replace(
            self, low=low if self.low is None else self.low, high=high if self.high is None else self.high
        )

    def compute_ramp(self, values: Any) -> Floats:
        """Compute the desirability before it is clipped to [0, 1].

        Args:
            values: A value of the metric, or an array of them.

        Returns:
            1 at the best value and 0 at the worst limit, extrapolated linearly beyond the limits.

        Raises:
            InputError: The goal has no limits.
        """
        if self.low is None or self.high is None:
            raise InputError(f"the goal for '{self.metric}' has no limits. Give them as @LOW..HIGH.")
        if self.target is not None:
            rising = (values - self.low) / (self.target - self.low)
            return np.asarray(np.minimum(rising, (self.high - values) / (self.high - self.target)))
        distance = values - self.low if self.aim == "max" else self.high - values
        return np.asarray(distance / (self.high - self.low))


def compute_desirability(goals: Sequence[Goal], values: Mapping[str, Any]) -> Floats:
    """Compute the weighted geometric mean of the goals' desirabilities.

    Args:
        goals: Goals with limits.
        values: A scalar or an array for each goal's metric.

    Returns:
        The desirability, from 0 to 1. It is 0 where a value is NaN.
    """
    return _compute_geometric_mean(goals, [goal.compute_ramp(values[goal.metric]) for goal in goals])


def compute_merit(goals: Sequence[Goal], values: Mapping[str, Any]) -> Floats:
    """Compute the desirability plus a small linear term, so that a search has a gradient beyond the limits.

    Args:
        goals: Goals with limits.
        values: A scalar or an array for each goal's metric.

    Returns:
        The merit; higher is better. It is minus infinity where a value is NaN.
    """
    ramps = [goal.compute_ramp(values[goal.metric]) for goal in goals]
    weighted_sum = sum(goal.weight * ramp for goal, ramp in zip(goals, ramps, strict=True))
    total_weight = sum(goal.weight for goal in goals)
    merit = _compute_geometric_mean(goals, ramps) + _TIE_BREAK_WEIGHT * weighted_sum / total_weight
    return np.asarray(np.fmax(merit, -np.inf))


def compute_sort_keys(goals: Sequence[Goal], values: Mapping[str, Any]) -> list[Floats]:
    """Compute the keys with which `np.lexsort` puts the most desirable first.

    Between very wide limits, different values round to the same merit, so the values themselves break ties.

    Args:
        goals: Goals with limits.
        values: An array for each goal's metric.

    Returns:
        The keys, with the primary one last.
    """
    losses = [
        goal.sign * values[goal.metric] if goal.target is None else np.abs(values[goal.metric] - goal.target)
        for goal in sorted(goals, key=lambda goal: goal.weight)
    ]
    return [*losses, -compute_merit(goals, values)]


def _compute_geometric_mean(goals: Sequence[Goal], ramps: Sequence[Floats]) -> Floats:
    total_weight = sum(goal.weight for goal in goals)
    product: Any = 1.0
    for goal, ramp in zip(goals, ramps, strict=True):
        product = product * np.fmin(np.fmax(ramp, 0.0), 1.0) ** (goal.weight / total_weight)
    return np.asarray(product)


def parse_goals(text: str | Sequence[str | Goal], maximized: Sequence[str] = ()) -> list[Goal]:
    """Parse goals of the form `METRIC[:min|:max|:TARGET][@LOW..HIGH][*WEIGHT]`.

    Args:
        text: Comma-separated goals, such as `cost*5,accuracy:max,size:100@0..300`, or a list of goals.
        maximized: The metrics that are maximised if they have no aim. The others are minimised.

    Returns:
        The goals, in order.

    Raises:
        InputError: There is no goal, a goal is invalid, or a metric is repeated.
    """
    items = [item for item in text.split(",") if item.strip()] if isinstance(text, str) else text
    goals = [item if isinstance(item, Goal) else _parse_goal(item.strip(), maximized) for item in items]
    if not goals:
        raise InputError(f"no response is named. {_SYNTAX_HINT}")
    metrics = [goal.metric for goal in goals]
    if duplicates := [metric for metric in metrics if metrics.count(metric) > 1]:
        raise InputError(f"the response '{duplicates[0]}' is named twice. Keep one.")
    return goals


@lru_cache(maxsize=64)
def parse_objective_goals(metric: str) -> tuple[Goal, ...]:
    """Parse the goals of an objective that combines metrics; return none for a single metric's name."""
    return tuple(parse_goals(metric)) if re.search(r",|@.*\.\.", metric) else ()


def _parse_goal(text: str, maximized: Sequence[str]) -> Goal:
    with prefix_errors_with(f"response '{text}'"):
        if not (match := _GOAL.fullmatch(text)):
            raise InputError(_SYNTAX_HINT)
        metric = match["metric"].strip()
        aim = (match["aim"] or ("max" if metric in maximized else "min")).strip().lower()
        try:
            weight = float(match["weight"] or 1)
            low, high = map(float, match["limits"].split("..")) if match["limits"] else (None, None)
            if aim in ("min", "max"):
                return Goal(metric, "min" if aim == "min" else "max", weight, None, low, high)
            return Goal(metric, "target", weight, float(aim), low, high)
        except ValueError:
            raise InputError(_SYNTAX_HINT) from None
