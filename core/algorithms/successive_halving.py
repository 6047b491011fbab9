"""Successive halving, which spends the remaining budget when a tuner has no new config to try."""

import math
from collections.abc import Sequence

from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.stats.ranking import best_first

#: The remaining budget is divided among at most this many rounds at a time.
_MAX_PLANNED_ROUNDS = 4
#: A round may add this many trials even if that more than doubles them.
_MIN_TRIAL_STEP_LIMIT = 8
_MAX_RUNNERS_UP = 4


def run_successive_halving(engine: Engine, configs: Sequence[Config], trial_count: int) -> None:
    """Run configs on further trials, halve them after each round down to two, and recommend the best mean.

    It returns only when a deterministic target has no further trial, or when all configs are rejected.

    Args:
        engine: Makes the runs and receives the recommendations.
        configs: The finalists.
        trial_count: The number of shared trials that the best of them has already run.

    Raises:
        BudgetSpent: When the budget ends.
    """
    alive = list(configs)
    while alive:
        round_count = min(_MAX_PLANNED_ROUNDS, math.ceil(math.log2(max(len(alive), 2))))
        affordable_count = engine.runs_left() // (round_count * len(alive))
        # Under a time budget `runs_left` may be far too high, so the trials at most double.
        trial_count += max(1, min(affordable_count, max(trial_count, _MIN_TRIAL_STEP_LIMIT)))
        trials = engine.trials(trial_count)
        ranked = [alive[row] for row in best_first(engine.evaluate(alive, trials))]
        alive = [config for config in ranked if not engine.rejected(config)]
        if alive:
            engine.recommend(alive[0], alive[1 : 1 + _MAX_RUNNERS_UP])
        if len(trials) < trial_count:
            return
        alive = alive[: max(2, len(alive) // 2)]
