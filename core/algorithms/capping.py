"""Adaptive capping: stop a run once its config can no longer match the incumbent's run time."""

from collections.abc import Sequence

import numpy as np

from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.runs import Request, Run, Trial
from tunery.core.stats.ranking import Floats
from tunery.core.target import Status

#: The seconds to add to every bound, because shorter times cannot be measured reliably.
CAPPING_RESOLUTION = 0.01


def can_cap(engine: Engine) -> bool:
    """Return whether runs can be capped: the cost is a run time with a cutoff, and needs no evaluator.

    Args:
        engine: The tuner's engine.
    """
    return engine.objective.timed and engine.cutoff is not None and not engine.judged


def run_with_bounds(engine: Engine, configs: Sequence[Config], trial: Trial, bounds: Floats) -> list[Run]:
    """Run configs on one trial, each with its own bound.

    Args:
        engine: Makes the runs.
        configs: The configs.
        trial: The trial.
        bounds: One bound per config, in seconds and > 0.

    Returns:
        One run per config.

    Raises:
        BudgetSpent: If the budget ends.
    """
    return engine.run(
        Request(config, trial, bound) for config, bound in zip(configs, bounds.tolist(), strict=True)
    )


def evaluate_with_capping(
    engine: Engine, configs: Sequence[Config], trials: Sequence[Trial], max_total_cost: float
) -> Floats:
    """Run each config on each trial like `engine.evaluate`, but stop a config whose total cost gets too high.

    The best config is the same as without capping, provided that its total is within `max_total_cost`.

    Args:
        engine: Makes the runs. Nothing is capped unless `can_cap(engine)`.
        configs: The rows.
        trials: The columns.
        max_total_cost: The limit on each config's summed cost, usually the incumbent's total on `trials`.

    Returns:
        The matrix of costs. A row is infinite from its capped run on, so a censored cost never counts as a true one.

    Raises:
        BudgetSpent: If the budget ends.
    """
    if not can_cap(engine) or not np.isfinite(max_total_cost):
        return engine.evaluate(configs, trials)
    costs = np.full((len(configs), len(trials)), np.inf)
    remaining_seconds = np.full(len(configs), max_total_cost + CAPPING_RESOLUTION)
    for column, trial in enumerate(trials):
        rows = np.flatnonzero(remaining_seconds > 0)
        if not rows.size:
            break
        runs = run_with_bounds(
            engine, [configs[row] for row in rows.tolist()], trial, remaining_seconds[rows]
        )
        costs[rows, column] = [np.inf if run.status is Status.CAPPED else run.cost for run in runs]
        remaining_seconds[rows] -= costs[rows, column]
    return costs
