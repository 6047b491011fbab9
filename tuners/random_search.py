"""Random search: the baseline that every other tuner has to beat."""

import math
from dataclasses import dataclass

import numpy as np

from tunery.plugins.sdk import (
    Config,
    Engine,
    IncumbentGuard,
    best_first,
    evaluate_with_capping,
    hookimpl,
    option,
    run_successive_halving,
)

#: A small budget gets fewer trials per config, so that it covers this many configs.
_MIN_CONFIG_COUNT = 10
_MIN_BATCH_SIZE = 4
_MAX_BATCH_SIZE = 256
_MAX_ENUMERATED_CONFIGS = 100_000
_MAX_FINALISTS = 16
_MAX_RUNNERS_UP = 4


@dataclass(frozen=True)
class RandomSearch:
    """Uniform random configs, each on the same trials; the lowest mean cost wins."""

    trials: int = option(
        10, "The number of trials per config; fewer if the budget would not cover ten configs.", ge=1
    )
    capping: bool = option(
        True, "When run time is the objective, stop a config that cannot beat the incumbent."
    )

    def tune(self, engine: Engine) -> None:
        guard = IncumbentGuard(engine)
        trial_count = self.trials
        if not engine.time_limited():
            trial_count = min(trial_count, max(1, engine.runs_left() // _MIN_CONFIG_COUNT))
        trials = engine.trials(trial_count)
        # A space that the budget could exhaust is sampled without replacement.
        all_configs = engine.space.enumerate(min(_MAX_ENUMERATED_CONFIGS, 4 * engine.runs_left() + 1000))
        queue = list(engine.initial)
        if all_configs is not None:
            queue += [all_configs[index] for index in engine.rng.permutation(len(all_configs))]
        finalists: list[Config] = []
        finalist_costs = np.empty((0, len(trials)))
        tried_count = 0
        while all_configs is None or tried_count < len(queue):
            # Batches grow slowly, and shrink to fit the end of the budget.
            affordable_count = max(1, engine.runs_left() // len(trials))
            batch_size = min(max(_MIN_BATCH_SIZE, tried_count // 4), _MAX_BATCH_SIZE, affordable_count)
            batch = queue[tried_count : tried_count + batch_size] or engine.space.sample(
                batch_size, engine.rng
            )
            tried_count += len(batch)
            batch = [config for config in dict.fromkeys(batch) if config not in finalists]
            max_total_cost = finalist_costs[0].sum() if finalists and self.capping else math.inf
            costs = np.vstack([finalist_costs, evaluate_with_capping(engine, batch, trials, max_total_cost)])
            configs = [*finalists, *batch]
            rows = [row for row in best_first(costs) if not engine.rejected(configs[row])][:_MAX_FINALISTS]
            finalists = [configs[row] for row in rows]
            finalist_costs = costs[rows]
            if finalists:
                guard.recommend(finalists[0], finalists[1 : 1 + _MAX_RUNNERS_UP])
        run_successive_halving(engine, finalists, len(trials))


@hookimpl
def tunery_tuners() -> dict[str, type[RandomSearch]]:
    return {"random": RandomSearch}
