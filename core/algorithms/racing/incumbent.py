"""Protection of an incumbent that enters a tuning with results, as after a restart or in a chain."""

from collections.abc import Iterable

import numpy as np

from tunery.core.algorithms.capping import evaluate_with_capping
from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.stats.ranking import best_first

_MIN_TRIAL_COUNT = 2
#: Bounds the cost of checking one recommendation.
_MAX_TRIAL_COUNT = 32


class IncumbentGuard:
    """Replaces `engine.recommend` in a tuner that may prefer a config after very few runs.

    If the first initial config already has results, another config is recommended only after it has beaten
    that incumbent on the same trials. The tuner's own state is not affected. Create the guard before the
    tuner's first run.

    Args:
        engine: The tuner's engine.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._incumbent = next(iter(engine.initial), engine.default)
        trial_count = min(engine.trials_run(self._incumbent), _MAX_TRIAL_COUNT) if engine.initial else 0
        self._trials = engine.trials(trial_count) if trial_count >= _MIN_TRIAL_COUNT else []
        self._accepted = self._incumbent
        if self._trials and not engine.rejected(self._incumbent):
            engine.recommend(self._incumbent)

    def recommend(self, config: Config, runners_up: Iterable[Config] = ()) -> None:
        """Recommend a config unless it loses to the incumbent.

        Args:
            config: The tuner's best config.
            runners_up: The next best configs, in order.

        Raises:
            BudgetSpent: If the budget ends during the comparison.
        """
        if config == self._accepted or self._engine.rejected(self._incumbent) or self._is_better(config):
            self._accepted = config
            self._engine.recommend(config, runners_up)

    def _is_better(self, challenger: Config) -> bool:
        """Run 1, 3, 7, ... of the incumbent's trials, and stop as soon as the challenger's mean is worse."""
        engine, trial_count = self._engine, 0
        while trial_count < len(self._trials):
            trial_count = min(2 * trial_count + 1, len(self._trials))
            trials = self._trials[:trial_count]
            incumbent_costs = engine.evaluate([self._incumbent], trials)
            costs = evaluate_with_capping(engine, [challenger], trials, incumbent_costs.sum())
            if engine.rejected(challenger) or best_first(np.vstack([costs, incumbent_costs]))[0] != 0:
                return False
        return True
