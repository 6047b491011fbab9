"""The Pareto front of quality against time, among the configs that have enough runs.

A cell is a pair of a config and an instance that has runs. Arrays over the cells have shape (cell_count,).
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tunery.core.algorithms.pareto import find_non_dominated
from tunery.core.desirability import Goal
from tunery.core.findings import Figure, Finding, Table
from tunery.core.io.figures import COLOURS, GREY, canvas
from tunery.core.io.formatting import format_config
from tunery.core.objective import Objective
from tunery.core.stats.ranking import Floats, Indices
from tunery.core.storage import StoreReader

_TITLE = "Pareto front"
_MIN_RUNS_PER_CONFIG = 5
_MAX_CONFIGS = 2000
_BACKFITTING_ITERATION_COUNT = 200
#: With one objective, the front is shown only if the slowest config takes this many times as long as the fastest.
_MIN_TIME_RATIO = 2.0
#: With one objective, shorter mean run times are treated as measurement noise.
_MIN_MEAN_SECONDS = 1e-3

type GoalPair = tuple[Goal, Goal]


class _Point(NamedTuple):
    config: dict[str, Any]
    #: The adjusted means of the two goals.
    means: tuple[float, float]
    run_count: int
    is_on_front: bool


def compute_adjusted_means(
    cell_means: Floats, run_counts: Floats, config_indices: Indices, instance_indices: Indices
) -> Floats:
    """Estimate each config's mean over all instances, by backfitting a two-way model to the cells.

    Configs ran on different instances, so their raw means are not comparable. The model is multiplicative
    (config effect * instance effect) if all `cell_means` are positive, and otherwise additive.
    """
    is_multiplicative = bool((cell_means > 0).all())
    cell_sums = cell_means * run_counts

    def fit_effects(indices: Indices, other_effects: Floats) -> Floats:
        other_sums = other_effects * run_counts
        if is_multiplicative:
            return np.asarray(np.bincount(indices, cell_sums) / np.bincount(indices, other_sums))
        return np.asarray(np.bincount(indices, cell_sums - other_sums) / np.bincount(indices, run_counts))

    config_effects = np.full(config_indices.max() + 1, 1.0 if is_multiplicative else 0.0)
    for _ in range(_BACKFITTING_ITERATION_COUNT):
        instance_effects = fit_effects(instance_indices, config_effects[config_indices])
        config_effects = fit_effects(config_indices, instance_effects[instance_indices])
    combine = np.multiply if is_multiplicative else np.add
    return np.asarray(combine(config_effects, instance_effects.mean()))


def build_front_table(store: StoreReader) -> Table:
    """Return the non-dominated configs of a tuning."""
    objective = store.get_info().objective
    goals = _select_goals(objective)
    return _tabulate_front(_compute_points(store, objective, goals), goals)


def build_front_findings(store: StoreReader, best: dict[str, Any] | None) -> list[Finding]:
    """Return the front's figure and table, or nothing if the runs show no trade-off."""
    objective, totals = store.get_info().objective, store.get_totals()
    mean_seconds = totals.target_seconds / max(totals.run_count, 1)
    if not objective.goals and (objective.timed or mean_seconds < _MIN_MEAN_SECONDS):
        return []
    goals = _select_goals(objective)
    points = _compute_points(store, objective, goals)
    if len(points) < 2:
        return []
    times = [point.means[1] for point in points]
    if not objective.goals and max(times) < _MIN_TIME_RATIO * min(times):
        return []
    return [_plot_front(points, goals, best), _tabulate_front(points, goals)]


def _select_goals(objective: Objective) -> GoalPair:
    """Return the first goal other than time, and time; or the first two goals if none of them is time."""
    goals = objective.goals or (Goal(objective.metric, "max" if objective.maximize else "min"),)
    time_last = sorted(goals, key=lambda goal: goal.metric == "seconds")
    if len(goals) > 1 and time_last[-1].metric != "seconds":
        return time_last[0], time_last[1]
    return time_last[0], Goal("seconds")


def _compute_points(store: StoreReader, objective: Objective, goals: GoalPair) -> list[_Point]:
    """Return a point for each config that has enough runs, all of them successful."""
    eligible = [
        totals
        for totals in store.get_config_totals()
        if totals.success_count == totals.run_count >= _MIN_RUNS_PER_CONFIG
    ]
    eligible.sort(key=lambda totals: -totals.run_count)
    values_by_cell: dict[tuple[int, int], list[list[float | None]]] = defaultdict(list)
    for run in store.get_config_runs([totals.config_id for totals in eligible[:_MAX_CONFIGS]]):
        metrics = {**run.get_metrics(objective), "cost": run.cost, "seconds": run.seconds}
        values_by_cell[run.config_id, run.instance].append([metrics.get(goal.metric) for goal in goals])
    cells = sorted(values_by_cell)
    cell_means = np.array([np.array(values_by_cell[cell], dtype=float).mean(axis=0) for cell in cells])
    if not cells or np.isnan(cell_means).any():
        return []
    run_counts = np.array([len(values_by_cell[cell]) for cell in cells], dtype=float)
    config_ids, config_indices = np.unique([config_id for config_id, _ in cells], return_inverse=True)
    _, instance_indices = np.unique([instance for _, instance in cells], return_inverse=True)
    means = np.column_stack(
        [
            compute_adjusted_means(column, run_counts, config_indices, instance_indices)
            for column in cell_means.T
        ]
    )
    losses = [
        goal.sign * column if goal.target is None else np.abs(column - goal.target)
        for goal, column in zip(goals, means.T, strict=True)
    ]
    is_on_front = find_non_dominated(np.column_stack(losses))
    config_run_counts = np.bincount(config_indices, run_counts)
    return [
        _Point(
            store.get_config(config_id),
            tuple(means[i].tolist()),
            int(config_run_counts[i]),
            bool(is_on_front[i]),
        )
        for i, config_id in enumerate(config_ids.tolist())
    ]


def _sort_front(points: list[_Point]) -> list[_Point]:
    return sorted((point for point in points if point.is_on_front), key=lambda point: point.means[1])


def _tabulate_front(points: list[_Point], goals: GoalPair) -> Table:
    rows = [(*point.means, point.run_count, format_config(point.config)) for point in _sort_front(points)]
    return Table(_TITLE, [goals[0].metric, goals[1].metric, "runs", "config"], rows)


def _plot_front(points: list[_Point], goals: GoalPair, best: dict[str, Any] | None) -> Figure:
    all_y, all_x = np.array([point.means for point in points]).T
    front_y, front_x = np.array([point.means for point in _sort_front(points)]).T
    with canvas(7, 3.6) as figure:
        axes = figure.subplots()
        axes.scatter(all_x, all_y, 14, color=GREY, label="a config")
        axes.plot(front_x, front_y, "o-", color=COLOURS[0], drawstyle="steps-post", label="the front")
        for point in points:
            if point.config == best:
                y, x = point.means
                axes.scatter(x, y, 160, facecolors="none", edgecolors=COLOURS[1], label="recommended")
        axes.set(xlabel=f"mean {goals[1].metric}", ylabel=f"mean {goals[0].metric}")
        axes.legend()
        caption = (
            f"The {len(points):,} configs with at least {_MIN_RUNS_PER_CONFIG} training runs and no failure. "
            "Their means are adjusted for the instances that each ran on. The front is optimistic."
        )
        return Figure.of("", figure, caption)
