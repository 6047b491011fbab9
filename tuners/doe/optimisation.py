"""Phase 5: maximising the desirability of the predicted responses, by multi-start Nelder-Mead.

Points are coded as in `factors`. The merit of a point is the quantity that the search maximises; see
`compute_merit` in the SDK.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from tunery.plugins.sdk import Config, Floats, Goal, compute_desirability, compute_merit, compute_sort_keys
from tunery.tuners.doe.factors import fill_inactive
from tunery.tuners.doe.regression import Model
from tunery.tuners.doe.runs import Runs

_RANDOM_POINT_COUNT = 2000
_MAX_EVALUATIONS_PER_FACTOR = 120
# Optima within this Chebyshev distance, in coded units, are duplicates.
_DUPLICATE_DISTANCE = 0.1
_FORBIDDEN_MERIT = -1e100


@dataclass(frozen=True)
class Optimum:
    """A local optimum of the models.

    Attributes:
        config: The config.
        desirability: The weighted geometric mean of the responses' desirabilities, from 0 to 1.
        predicted: The predicted value of each response.
    """

    config: Config
    desirability: float
    predicted: dict[str, float]


class ResponsePredictor:
    """Predicts all responses, from one cluster's models or as a weighted mean over several clusters.

    Attributes:
        factors: The factors.
        goals: The responses, with their limits averaged over the clusters.
        design_points: The distinct points of the first cluster's runs, with inactive factors filled.
        is_free: Whether each factor affects a prediction.
    """

    def __init__(self, *cluster_models: Mapping[str, Model], weights: Sequence[float] | None = None) -> None:
        weights = weights or [1] * len(cluster_models)
        self._cluster_models = cluster_models
        self._weights = np.divide(weights, sum(weights)).tolist()
        cluster_runs = [next(iter(models.values())).runs for models in cluster_models]
        self.factors = cluster_runs[0].factors
        goals_by_response = zip(*(runs.bounded_goals for runs in cluster_runs), strict=True)
        self.goals = [self._average_limits(goals) for goals in goals_by_response]
        self.design_points = fill_inactive(self.factors.encode(cluster_runs[0].treatments.configs))
        names = {name for models in cluster_models for model in models.values() for name in model.parameters}
        structure = self.factors.space.structure
        # A parameter that activates or bounds one in a model affects the prediction too.
        relevant = structure.collect_ancestors([structure.position[name] for name in names])
        self.is_free = np.array([structure.position[name] in relevant for name in self.factors.names])

    def _average_limits(self, goals: Sequence[Goal]) -> Goal:
        limits = [(goal.low, goal.high) for goal in goals]
        if len(set(limits)) == 1:
            return goals[0]
        low, high = np.array(self._weights) @ np.array(limits)
        return replace(goals[0], low=float(low), high=float(high))

    def predict_responses(self, points: Floats) -> dict[str, Any]:
        """Predict each response at `points`."""
        columns = self.factors.to_columns(points)
        return {
            goal.metric: sum(
                weight * models[goal.metric].polynomial(columns)
                for weight, models in zip(self._weights, self._cluster_models, strict=True)
            )
            for goal in self.goals
        }

    def predict_merits(self, points: Floats) -> Floats:
        """Predict the merit of `points`. Higher is better, and a forbidden point is worst."""
        points, is_valid = self.factors.apply_conditions(points)
        return np.where(is_valid, compute_merit(self.goals, self.predict_responses(points)), _FORBIDDEN_MERIT)

    def to_optimum(self, config: Config) -> Optimum:
        """Return `config` with its predictions."""
        predicted = self.predict_responses(self.factors.encode([config]))
        values = {metric: float(value[0]) for metric, value in predicted.items()}
        return Optimum(config, float(compute_desirability(self.goals, predicted)[0]), values)


def optimise(
    models: Mapping[str, Model] | ResponsePredictor,
    *,
    default: Mapping[str, Any] | None = None,
    starts: int = 5,
    seed: int = 0,
) -> list[Optimum]:
    """Maximise the desirability of the models' predictions, by Nelder-Mead from several start points.

    The optima are only predictions, so confirm them with runs.

    Args:
        models: The model of each response, from `fit_surface` or `screen_parameters`.
        default: The values of the parameters that are in no model; by default the space's defaults.
        starts: The number of start points.
        seed: The seed of the start points.

    Returns:
        The distinct local optima, best first.

    Raises:
        SpaceError: If `default` is not a valid config.
    """
    predictor = models if isinstance(models, ResponsePredictor) else ResponsePredictor(models)
    factors, rng = predictor.factors, np.random.default_rng(seed)
    candidates = _sample_start_candidates(predictor, default, rng)
    merits = predictor.predict_merits(candidates)
    order = np.argsort(-merits, kind="stable")[: int((merits > _FORBIDDEN_MERIT).sum())]
    # Half of the starts are the best candidates. The rest are random ones from the better half, for diversity.
    random_starts = rng.permutation(order[: (len(order) + 1) // 2])[: starts // 2]
    start_indices = [*order[: starts - starts // 2], *random_starts]
    end_points = np.array([_run_local_search(predictor, candidates[index]) for index in start_indices])
    decoded = factors.decode(np.vstack([end_points.round(3), end_points, candidates[order[:1]]]))
    configs = [config for config in decoded if config is not None]
    points = factors.encode(configs)
    scores = predictor.predict_merits(points)
    # Prefer a rounded point if it is nearly as good.
    scores[: len(end_points)] += 1e-4 * np.abs(scores - np.median(merits[order])).max()
    distinct: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        distances = np.abs(fill_inactive(points[index] - points[distinct])).max(axis=1)
        if (distances > _DUPLICATE_DISTANCE).all():
            distinct.append(index)
    return [predictor.to_optimum(configs[index]) for index in distinct]


def _sample_start_candidates(
    predictor: ResponsePredictor, default: Mapping[str, Any] | None, rng: np.random.Generator
) -> Floats:
    """Return the design points and random points, with the factors that are in no model at `default`."""
    factors, space = predictor.factors, predictor.factors.space
    # A parameter that is inactive in the default config may be active at the optimum.
    declared = {parameter.name: parameter.default for parameter in space if parameter.has_default}
    default_point = fill_inactive(factors.encode([{**declared, **space.config(default or space.default)}]))
    points = np.vstack([predictor.design_points, factors.sample_points(_RANDOM_POINT_COUNT, rng)])
    points = np.where(predictor.is_free, points, default_point)
    # The unchanged design points are valid, even if the default values make all other points forbidden.
    return np.vstack([points, predictor.design_points]) if space.structure.constraints else points


def _run_local_search(predictor: ResponsePredictor, start: Floats) -> Floats:
    """Alternate Nelder-Mead with coordinate search over the discrete factors, until that changes nothing."""
    point = _run_nelder_mead(predictor, start)
    for _ in range(len(point)):
        improved = _optimise_discrete_factors(predictor, point)
        if (improved == point).all():
            break
        point = _run_nelder_mead(predictor, improved)
    return point


def _optimise_discrete_factors(predictor: ResponsePredictor, point: Floats) -> Floats:
    factors = predictor.factors
    for j in np.flatnonzero(predictor.is_free & ~factors.has_centre).tolist():
        levels = factors.get_levels(j, 2)
        neighbours = np.tile(point, (1 + len(levels), 1))
        neighbours[1:, j] = levels
        point = neighbours[predictor.predict_merits(neighbours).argmax()]
    return point


def _run_nelder_mead(predictor: ResponsePredictor, start: Floats) -> Floats:
    factors = predictor.factors
    variables = np.flatnonzero(predictor.is_free & factors.has_centre)
    is_two_level = factors.is_ordered & ~factors.has_centre
    point = np.where(is_two_level, np.where(start < 0, -1, 1), start)[None]
    if not variables.size:
        return np.asarray(point[0])

    # A coordinate is the sine of an unbounded angle. Clipping would collapse the simplex on the bounds.
    def compute_loss(angles: Floats) -> float:
        point[0, variables] = np.sin(angles)
        return -float(predictor.predict_merits(point)[0])

    start_angles = np.arcsin(np.clip(start[variables], -1, 1))
    inward_steps = -0.6 * np.diag(np.where(start_angles < 0, -1, 1))
    options = {
        "initial_simplex": np.vstack([start_angles, start_angles + inward_steps]),
        "maxfev": _MAX_EVALUATIONS_PER_FACTOR * len(variables),
        "xatol": 2e-3,
        "fatol": np.inf,
        "adaptive": len(variables) > 2,
    }
    point[0, variables] = np.sin(
        minimize(compute_loss, start_angles, method="Nelder-Mead", options=options).x
    )
    # The simplex only approaches a bound, so try each factor at its nearer bound.
    for j in variables:
        pair = np.vstack([point, point])
        pair[1, j] = 1.0 if pair[1, j] > 0 else -1.0
        point = pair[[predictor.predict_merits(pair).argmax()]]
    return np.asarray(point[0])


def rank_observed_configs(runs: Runs) -> list[Config]:
    """Rank the configs of `runs` without a model: by failure rate, and then by their mean responses."""
    configs, config_indices = runs.treatments
    cell_count = len(np.unique(config_indices * len(runs) + runs.blocks))
    is_crossed = cell_count == len(configs) * len(np.unique(runs.blocks))
    means, is_missing = {}, np.zeros(len(runs), bool)
    for goal in runs.goals:
        values = pd.Series(runs.impute_response(goal))
        if not is_crossed:
            # The configs ran on different instances, so standardise each instance's mean and spread.
            by_block = values.groupby(runs.blocks)
            stds = by_block.transform("std").fillna(0.0)
            z_scores = ((values - by_block.transform("mean")) / stds).where(stds > 0, 0.0)
            values = values.mean() + z_scores * stds.mean()
        means[goal.metric] = values.groupby(config_indices).mean().to_numpy()
        is_missing |= runs.find_missing(goal)
    failure_rates = np.bincount(config_indices, weights=is_missing) / np.bincount(config_indices)
    order = np.lexsort((*compute_sort_keys(runs.bounded_goals, means), failure_rates))
    return [configs[index] for index in order]
