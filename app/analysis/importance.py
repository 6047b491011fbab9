"""Parameter importance (Sobol indices) and marginal effects, from a surrogate fitted to a tuning's stored runs.

For parameter j, each of B random base points in which j is active is moved through L levels of j:

    f_bl   the predicted cost                                           (B, L)
    d_bl = f_bl - mean_l f_bl                                           (B, L)
    a      the fraction of the space in which j is active
    V      the variance of the predicted cost over the whole space

    main index = a mean_l (mean_b d_bl)² / V        total index = a mean_bl d_bl² / V
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.core.algorithms.surrogate.model import RunArrays, Surrogate
from tunery.core.algorithms.surrogate.threads import limit_to_one_thread
from tunery.core.errors import InputError
from tunery.core.findings import Table
from tunery.core.io.formats.native import load_space
from tunery.core.objective import Objective
from tunery.core.space import Categorical, Numeric, Parameter, Space
from tunery.core.stats.ranking import Floats
from tunery.core.storage import StoreReader
from tunery.core.target import Status

_MIN_CONFIG_COUNT = 12
_MAX_CONFIG_COUNT = 400
_MAX_RUNS_PER_CONFIG = 20
_MAX_PARAMETER_COUNT = 60
_BASE_POINT_COUNT = 256
_VARIANCE_SAMPLE_COUNT = 2048
_MAX_ORDERED_LEVEL_COUNT = 16
_MAX_CATEGORICAL_LEVEL_COUNT = 24
_FOLD_COUNT = 4
# The optimisation steps for the hyperparameters: in the fit to all runs, and in the fit of each fold.
_FIT_STEP_COUNT = 35
_FOLD_STEP_COUNT = 20
#: The last of those steps belong to a second fit, which takes heavy tails into account.
_REFIT_STEP_COUNT = 3


class Effect(NamedTuple):
    parameter: Parameter
    #: The Sobol indices: the fraction of the variance due to the parameter alone, and with its interactions.
    main: float
    total: float
    #: The fraction of the space in which the parameter is active.
    active_share: float
    #: Levels in its unit interval, and the mean cost at each, with the sign of the user's objective.
    levels: Floats
    costs: Floats

    @property
    def values(self) -> list[object]:
        """The parameter's value at each level. A dependent range has no fixed values, so it gives the levels."""
        parameter = self.parameter
        if isinstance(parameter, Numeric) and parameter.is_dependent:
            return list(self.levels.tolist())
        bounds = (parameter.low, parameter.high) if isinstance(parameter, Numeric) else (0, 0)
        numbers = parameter.from_unit(self.levels, *map(float, bounds))
        return [parameter.to_value(number) for number in numbers.tolist()]


class Importance(NamedTuple):
    #: In descending order of the total index.
    effects: list[Effect]
    #: The cross-validated R² of the surrogate over the configs.
    r_squared: float
    config_count: int
    objective: Objective
    omitted_parameter_count: int


def estimate_importance(store: StoreReader) -> Importance | None:
    """Estimate the effects of the parameters, or return None if too few configs have different costs."""
    info = store.get_info()
    space, objective = load_space(info.space), info.objective
    points, runs = _sample_runs(store, space, objective, info.cutoff)
    finite_costs = runs.costs[np.isfinite(runs.costs)]
    if len(points) < _MIN_CONFIG_COUNT or not finite_costs.size or not np.ptp(finite_costs):
        return None
    instance_count = len(np.unique(runs.instances))
    # Run times differ by factors, so the analysis is of their logarithms.
    transform: Callable[[Floats], Floats] = np.log if objective.timed else np.asarray

    def fit_surrogate(run_mask: NDArray[np.bool_], step_count: int) -> Surrogate:
        rows, selected_runs = runs.select_runs(run_mask)
        surrogate = Surrogate(space, objective.timed, instance_count)
        surrogate.fit(points[rows], selected_runs, step_count - _REFIT_STEP_COUNT, tail_weight=0.0)
        surrogate.fit(points[rows], selected_runs, _REFIT_STEP_COUNT, tail_weight=float(not objective.timed))
        return surrogate

    with limit_to_one_thread():
        surrogate = fit_surrogate(np.ones(len(runs.costs), dtype=bool), _FIT_STEP_COUNT)
        folds, predicted = np.arange(len(points)) % _FOLD_COUNT, np.empty(len(points))
        for fold in range(_FOLD_COUNT):
            fold_surrogate = fit_surrogate(folds[runs.config_rows] != fold, _FOLD_STEP_COUNT)
            predicted[folds == fold] = fold_surrogate.predict_cost(points[folds == fold])
        relevances = surrogate.relevances
        indices = sorted(relevances, key=lambda index: -relevances[index])[:_MAX_PARAMETER_COUNT]
        effects = compute_effects(space, lambda samples: transform(surrogate.predict_cost(samples)), indices)
    effects = [
        effect._replace(costs=np.exp(effect.costs) if objective.timed else objective.sign * effect.costs)
        for effect in effects
    ]
    r_squared = _compute_r_squared(runs, transform(surrogate.compute_adjusted_costs()), transform(predicted))
    return Importance(effects, r_squared, len(points), objective, len(relevances) - len(indices))


def _sample_runs(
    store: StoreReader, space: Space, objective: Objective, cutoff: float | None
) -> tuple[Floats, RunArrays]:
    """Return the points of an even sample of the configs, and their first runs in random order."""
    config_ids = np.array([totals.config_id for totals in store.get_config_totals()], dtype=int)
    sample = np.linspace(0, len(config_ids) - 1, min(len(config_ids), _MAX_CONFIG_COUNT)).astype(int)
    records = [
        (
            run.config_id,
            run.instance,
            run.seed,
            objective.compute_cost(Status(run.status), run.get_value(objective), run.bound, cutoff),
            run.status == Status.CAPPED,
        )
        for run in store.get_config_runs(config_ids[sample].tolist(), _MAX_RUNS_PER_CONFIG)
    ]
    columns = np.array(records, dtype=float).reshape(-1, 5).T
    run_config_ids, instances, seeds = columns[:3].astype(np.intp)
    runs = RunArrays(run_config_ids, instances, seeds, costs=columns[3], is_capped=columns[4] > 0)
    # The runs of a target with an evaluator have no cost of their own.
    indices_with_cost = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(runs.costs)))
    config_ids, runs = runs.select_runs(indices_with_cost)
    return space.encode([store.get_config(config_id) for config_id in config_ids.tolist()]), runs


def _compute_r_squared(runs: RunArrays, observed: Floats, predicted: Floats) -> float:
    """Compute R² over the configs' means, without capped runs and after subtracting each instance's mean.

    `observed` has a value per run, and `predicted` a value per config.
    """
    is_uncapped = ~runs.is_capped
    instances = np.unique(runs.instances[is_uncapped], return_inverse=True)[1]
    configs = np.unique(runs.config_rows[is_uncapped], return_inverse=True)[1]

    def sum_squares(errors: Floats) -> float:
        errors = errors[is_uncapped]
        errors = errors - (np.bincount(instances, errors) / np.bincount(instances))[instances]
        return float(np.sum((np.bincount(configs, errors) / np.bincount(configs)) ** 2))

    total = sum_squares(observed)
    return 1 - sum_squares(observed - predicted[runs.config_rows]) / total if total else 0.0


def compute_effects(
    space: Space, predict: Callable[[Floats], Floats], parameter_indices: Iterable[int]
) -> list[Effect]:
    """Compute the Sobol indices and marginal effects of the function `predict` over the valid configs.

    A parameter varies only in configs where it is active, so it gets none of its parent's effect. A parent's
    effect includes that of activating its children, at random values.
    """
    rng = np.random.default_rng(0)
    base_points = space.encode(space.sample(_BASE_POINT_COUNT, rng, "sobol"))
    variance = predict(space.encode(space.sample(_VARIANCE_SAMPLE_COUNT, rng, "sobol"))).var()
    imputed_points = np.where(np.isnan(base_points), rng.random(base_points.shape), base_points)
    effects = []
    for index in parameter_indices:
        parameter, is_active = space.parameters[index], ~np.isnan(base_points[:, index])
        is_categorical = isinstance(parameter, Categorical)
        max_level_count = _MAX_CATEGORICAL_LEVEL_COUNT if is_categorical else _MAX_ORDERED_LEVEL_COUNT
        level_count = int(min(parameter.size, max_level_count))
        levels = (np.arange(level_count) + 0.5) / level_count
        points = np.repeat(imputed_points[is_active], level_count, axis=0)
        points[:, index] = np.tile(levels, is_active.sum())
        points = space.snap(points)
        costs, is_valid = np.full(len(points), np.nan), ~np.isnan(points[:, index])
        if not is_valid.any():
            effects.append(Effect(parameter, 0.0, 0.0, 0.0, np.empty(0), np.empty(0)))
            continue
        costs[is_valid] = predict(points[is_valid])
        grid = np.ma.masked_invalid(costs.reshape(-1, level_count))
        deviations = grid - grid.mean(axis=1, keepdims=True)
        marginal = deviations.mean(axis=0)
        weight = is_active.mean() / (variance or 1.0)
        main = min(weight * np.ma.average(marginal**2, weights=deviations.count(axis=0)), 1.0)
        total = min(weight * (deviations**2).mean(), 1.0)
        mean_costs = (marginal + grid.mean()).filled(np.nan)
        effects.append(Effect(parameter, main, total, is_active.mean(), levels, mean_costs))
    return sorted(effects, key=lambda effect: -effect.total)


def _require_importance(store: StoreReader) -> Importance:
    if (importance := estimate_importance(store)) is None:
        raise InputError(
            f"{store.directory}: importance needs {_MIN_CONFIG_COUNT} configs with different costs."
        )
    return importance


def build_importance_table(store: StoreReader) -> Table:
    importance = _require_importance(store)
    rows = [
        (effect.parameter.name, effect.main, effect.total, effect.active_share, importance.r_squared)
        for effect in importance.effects
    ]
    return Table("importance", ["parameter", "main", "total", "active", "cross_validated_r2"], rows)


def build_marginal_table(store: StoreReader) -> Table:
    rows = [
        (effect.parameter.name, value, cost)
        for effect in _require_importance(store).effects
        for value, cost in zip(effect.values, effect.costs, strict=True)
    ]
    return Table("marginals", ["parameter", "value", "cost"], rows)
