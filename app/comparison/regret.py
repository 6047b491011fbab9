"""Normalising test costs to regret: 0 at the best known cost, and 1 at the median random config's.

A *tuning* is an entry of the manifest's "cells". A *point* is a tested config: a mapping whose "costs" has one
cost per test trial, lower for better, and None for a failure without a cost. Arrays have the leading axes
(budget, repeat, tuner), and are NaN where the tuning failed. Regrets have a last axis of test instances,
because the trials on one instance are not independent.
"""

import bisect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tunery.comparison.ranking import TunerRanking
from tunery.core.stats.pairwise import MARGIN
from tunery.core.stats.ranking import Floats, with_penalties

type Record = Mapping[str, Any]

_PENALTY_NOTE = ", with penalties for failures"


class ScenarioScores:
    """The regrets of all tunings on the scenario that the manifest's `description` describes."""

    def __init__(
        self, description: Record, tunings: Sequence[Record], labels: list[str], repeat_count: int
    ) -> None:
        self.description, self.tunings, self.labels = description, tunings, labels
        self.name, self.unit = str(description["name"]), str(description["unit"])
        self.budgets = np.array([budget[self.unit] for budget in description["budgets"]], dtype=float)
        self.finished = [tuning for tuning in tunings if "error" not in tuning]
        self._shape = (len(self.budgets), repeat_count, len(labels))
        self._set_anchors()
        # With one instance, seeds that all repeats share are the factor that is crossed with the repeats.
        instances, has_shared_seeds = (
            np.array(description["trial_instances"]),
            description["shared_test_seeds"],
        )
        is_by_seed = has_shared_seeds and description["test_instances"] == 1 and len(instances) > 1
        self._test_unit = "test seed" if is_by_seed else "test instance"
        self.regret_scope = f" on these test {'trials' if has_shared_seeds else 'instances'}"
        self._trial_columns = np.arange(len(instances)) if is_by_seed else instances
        self._trial_counts = np.bincount(self._trial_columns)
        self.final_regrets = self.tabulate(
            lambda tuning: self._compute_instance_regrets(tuning["points"][-1]), len(self._trial_counts)
        )
        self.failure_rates = self.tabulate(lambda tuning: tuning["points"][-1]["failed"])
        # A tuner that failed at any budget has failed on this scenario.
        has_failed = np.isnan(self.final_regrets).any(axis=(0, 1, 3))
        #: Shape (repeat, tuner, instance).
        self.full_budget_regrets = np.where(has_failed[:, None], np.nan, self.final_regrets[-1])
        # Timeouts of random configs can make the scale many times a tuned cost, so that cost limits the margin.
        relative_costs = np.abs(self.full_budget_regrets.mean(axis=(0, 2)) + self.best_cost / self._scale)
        self.margins = MARGIN * np.minimum(relative_costs, 1.0)
        self.ranking = self.rank_tuners(self.full_budget_regrets)

    def _set_anchors(self) -> None:
        """Set the failure penalty, the costs at regret 0 and 1, and the description of their sources."""
        description, random_points = self.description, self.description["random"]
        points = [description["default"], *(point for tuning in self.finished for point in tuning["points"])]
        costs = [cost for point in (*points, *random_points) for cost in point["costs"] if cost is not None]
        # A failure without a cost counts as worse than any observed run.
        self._penalty = float(with_penalties(np.array([*costs, np.inf]))[-1])
        if description["best_known"] is None:
            best_point = min(points, key=self._compute_mean_cost)
            self.best_cost = self._compute_mean_cost(best_point)
            self.best_source = "measured" + (_PENALTY_NOTE if None in best_point["costs"] else "")
        else:
            self.best_cost = description["sign"] * description["best_known"]
            self.best_source = "given"
        if description["median_random"] is None:
            # The penalty is arbitrary, so it must not set the scale where some random configs succeed.
            min_failure_count = min(point["costs"].count(None) for point in random_points)
            reliable_points = [
                point for point in random_points if point["costs"].count(None) == min_failure_count
            ]
            self.median_cost = float(np.median(list(map(self._compute_mean_cost, reliable_points))))
            self.median_source = f"measured on {len(reliable_points)} configs"
            self.median_source += _PENALTY_NOTE if min_failure_count else ""
        else:
            self.median_cost = description["sign"] * description["median_random"]
            self.median_source = "given"
        self._scale = self.median_cost - self.best_cost
        if self._scale <= 0:
            self._scale = float(np.ptp(list(map(self._compute_mean_cost, points)))) or 1.0
            self.median_source += "; no worse than the best, so the range of the costs is the scale"

    def rank_tuners(self, regrets: Floats) -> TunerRanking:
        """Rank the tuners by `regrets` of shape (repeat, tuner, instance)."""
        return TunerRanking(regrets, self.labels, "repeat", self.margins, self._test_unit, self.regret_scope)

    def _get_penalised_costs(self, point: Record) -> Floats:
        return np.asarray(np.nan_to_num(np.array(point["costs"], dtype=float), nan=self._penalty))

    def _compute_instance_regrets(self, point: Record) -> Floats:
        costs = np.bincount(self._trial_columns, self._get_penalised_costs(point)) / self._trial_counts
        return np.asarray((costs - self.best_cost) / self._scale)

    def _compute_mean_cost(self, point: Record) -> float:
        return float(self._get_penalised_costs(point).mean())

    def compute_reported_cost(self, point: Record) -> float:
        """Return the mean cost in the user's direction, or NaN if it would include a penalty."""
        return float(self.description["sign"] * np.array(point["costs"], dtype=float).mean())

    def compute_regret(self, point: Record) -> float:
        return (self._compute_mean_cost(point) - self.best_cost) / self._scale

    def tabulate(self, get_value: Callable[..., Any], *value_shape: int) -> Floats:
        """Return `get_value` of each finished tuning, with shape (budget, repeat, tuner, *value_shape)."""
        values = np.full((*self._shape, *value_shape), np.nan)
        for tuning in self.finished:
            values[tuning["budget"], tuning["repeat"], tuning["tuner"]] = get_value(tuning)
        return values

    def compute_anytime_regrets(self, unit: str, steps: Floats) -> Floats:
        """Return the incumbent's regret at `steps` of the largest budget, as (repeat, tuner, step, instance).

        The default is the incumbent until the first recommendation.
        """
        default_regrets = self._compute_instance_regrets(self.description["default"])

        def compute_curve(tuning: Record) -> list[Floats]:
            regrets = [default_regrets, *map(self._compute_instance_regrets, tuning["points"])]
            # The last recommendation may come just after a time limit, but it is that budget's result.
            limit = self.budgets[tuning["budget"]] if unit == self.unit else np.inf
            usages = [min(point[unit], limit) for point in tuning["points"]]
            return [regrets[bisect.bisect_right(usages, step)] for step in steps]

        return np.asarray(self.tabulate(compute_curve, len(steps), len(default_regrets))[-1])

    def compute_budget_curves(self, checkpoint_count: int) -> tuple[Floats, Floats]:
        """Return budgets, and the regrets at them as (repeat, tuner, budget, instance).

        They come from separate tunings if there are several budgets, and otherwise from the checkpoints.
        """
        if len(self.budgets) > 1:
            return self.budgets, self.final_regrets.transpose(1, 2, 0, 3)
        steps = np.linspace(0, self.budgets[0], checkpoint_count + 1)[1:]
        return steps, self.compute_anytime_regrets(self.unit, steps)
