"""The selection of instances for `auto`'s runs."""

import math
from collections.abc import Mapping

import numpy as np

from tunery.plugins.sdk import Engine, Trial

# The surrogate needs a run to estimate each instance's effect, so the pool grows sublinearly with the runs.
_POOL_FACTOR = 0.4
_POOL_EXPONENT = 0.75
_MIN_POOL_SIZE = 2
_MAX_POOL_SIZE = 2000


class InstanceScheduler:
    """Selects instances by weighted round-robin from a pool that grows in the order of the shared trials."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._pool: list[Trial] = []
        self._credits = np.zeros(0)
        self._rates = np.zeros(0)

    def set_weights(self, weights: Mapping[int, float]) -> None:
        """Set the instances' weights, whose mean is 1. The square root keeps a low weight from starving one."""
        self._rates = np.sqrt([weights.get(trial.instance, 1.0) for trial in self._pool])

    def select_trial(self, run_count: int) -> Trial:
        """Select the trial that follows `run_count` runs."""
        engine = self._engine
        pool_size = min(max(_MIN_POOL_SIZE, _POOL_FACTOR * run_count**_POOL_EXPONENT), _MAX_POOL_SIZE)
        if len(self._pool) < min(len(engine.instances), engine.block * math.ceil(pool_size / engine.block)):
            self._pool += engine.trials(1, len(self._pool))
            self._credits = np.append(self._credits, -0.5)
            self._rates = np.append(self._rates, 1.0)
            return self._pool[-1]
        self._credits += self._rates / self._rates.sum()
        index = int(self._credits.argmax())
        self._credits[index] -= 1
        trial = self._pool[index]
        return trial if engine.deterministic else engine.fresh_trials(trial.instance)[0]
