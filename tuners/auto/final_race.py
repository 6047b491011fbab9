"""`auto`'s final selection: uncapped runs of a few configs on the shared trials, compared by their raw costs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import bdtrc, stdtrit

from tunery.plugins.sdk import (
    Config,
    Engine,
    Floats,
    Request,
    Status,
    Table,
    Trial,
    best_first,
    compute_mean_costs,
    format_config,
)
from tunery.tuners.auto.proposer import Candidates

MIN_FINALIST_COUNT = 3
_MAX_FINALIST_COUNT = 6
#: There are more finalists than the minimum only if each can have this many runs.
_RUNS_PER_FINALIST = 50
#: The paired t statistic above which a finalist overrules the surrogate's first choice.
_MIN_OVERRULING_T = 1.5
#: Of the one-sided tests for a baseline's mean cost and for an excess of failures.
_SIGNIFICANCE_LEVEL = 0.025


class FinalRace:
    """Runs the predicted best config, the best evaluated one, the most promising others and `baselines`."""

    def __init__(
        self, engine: Engine, candidates: Candidates, run_count: int, baselines: Sequence[Config]
    ) -> None:
        self._engine, self._history = engine, engine.own_history
        count = int(np.clip(run_count // _RUNS_PER_FINALIST, MIN_FINALIST_COUNT, _MAX_FINALIST_COUNT))
        indices = candidates.posterior.select_finalists(count, required=[0])
        finalists = [candidates.configs[index] for index in indices]
        self._configs = list(dict.fromkeys([*finalists, *baselines, *find_best_fully_evaluated(engine)]))
        #: These run only for `is_beaten`: a few runs that are good by chance must not overrule the surrogate.
        self._baselines = set(baselines).difference(finalists)
        self._trials: list[Trial] = []

    def plan_requests(self, run_count: int) -> list[Request]:
        """Request whole trials, until there are `run_count` requests or no trial remains."""
        alive = [config for config in self._configs if not self._engine.rejected(config)]
        requests: list[Request] = []
        for trial in self._engine.more_trials(len(self._trials)):
            if len(requests) >= run_count or not alive:
                break
            self._trials.append(trial)
            requests += [Request(config, trial) for config in alive if not self._has_cost(config, trial)]
        return requests

    def rank_finalists(self, estimates: Mapping[Config, float], random_failure_rate: float) -> list[Config]:
        """Return the winner followed by all finalists, or nothing until they share a trial."""
        configs = self._sort_alive_configs(estimates)
        rows = [row for row, config in enumerate(configs) if config not in self._baselines]
        costs = self._get_shared_costs(configs)[rows]
        if not costs.size:
            return []
        finalists = [configs[row] for row in rows]
        return [finalists[select_winner(costs, self._is_exact(costs), random_failure_rate)], *finalists]

    def is_beaten(self, baseline: Config, challenger: Config, random_failure_rate: float) -> bool:
        """Return whether paired runs on the race's trials show that `challenger` is better than `baseline`."""
        costs = self._get_shared_costs([baseline, challenger])
        if not costs.size:
            return False
        min_t = float(stdtrit(max(costs.shape[1] - 1, 1), 1 - _SIGNIFICANCE_LEVEL))
        return select_winner(costs, self._is_exact(costs), random_failure_rate, min_t) == 1

    def build_table(self, estimates: Mapping[Config, float]) -> Table:
        configs = self._sort_alive_configs(estimates)
        costs = self._get_shared_costs(configs)
        mean_costs = compute_mean_costs(costs) if costs.size else np.empty(0)
        failure_counts = np.isinf(costs).sum(axis=1)
        rows = [
            [
                format_config(config),
                self._engine.objective.sign * mean_cost,
                failure_count,
                len(self._history.get_runs(config)),
                "yes" if config == self._engine.outcome.best else "",
            ]
            for config, mean_cost, failure_count in zip(configs, mean_costs, failure_counts, strict=False)
        ]
        text = (
            f"Mean cost on {costs.shape[1]:,} shared training trials, in the surrogate's order. Its first choice "
            "is overruled by fewer failures or a clearly lower mean. It replaces an initial config or the "
            "default only if it is significantly better."
        )
        return Table(
            "The final", ["config", "mean cost", "failures", "runs in all", "recommended"], rows, text
        )

    def _has_cost(self, config: Config, trial: Trial) -> bool:
        run = self._history.get_runs(config).get(trial)
        return run is not None and run.status is not Status.CAPPED

    def _sort_alive_configs(self, estimates: Mapping[Config, float]) -> list[Config]:
        """Return the configs that have run and are not rejected, in the surrogate's order."""
        alive = [
            config
            for config in self._configs
            if self._history.get_runs(config) and not self._engine.rejected(config)
        ]
        return sorted(alive, key=lambda config: estimates.get(config, math.inf))

    def _get_shared_costs(self, configs: Sequence[Config]) -> Floats:
        """Return the costs of `configs` on those trials of the race that all of them have run."""
        trials = [trial for trial in self._trials if all(self._has_cost(config, trial) for config in configs)]
        return self._history.get_costs(configs, trials)

    def _is_exact(self, costs: Floats) -> bool:
        return self._engine.deterministic and costs.shape[1] == len(self._engine.instances)


def find_best_fully_evaluated(engine: Engine) -> list[Config]:
    """Find the best config of a deterministic target that has run on every instance, as a list of at most one."""
    if not engine.deterministic:
        return []
    history, trials = engine.own_history, engine.trials(len(engine.instances))
    costs = {
        config: [runs[trial].cost for trial in trials]
        for config in history.configs
        if len(runs := history.get_runs(config)) == len(trials)
        and not any(run.status is Status.CAPPED for run in runs.values())
        and not engine.rejected(config)
    }
    if not costs:
        return []
    return [list(costs)[best_first(np.array(list(costs.values())))[0]]]


def select_winner(
    costs: Floats, is_exact: bool, random_failure_rate: float = 0.0, min_t: float = _MIN_OVERRULING_T
) -> int:
    """Select the winning row of `costs`, whose shape is (finalists in the surrogate's order, shared trials).

    The surrogate was fitted to these runs and many more. Its first choice is therefore overruled only by fewer
    failures, by a lower mean whose paired t statistic exceeds `min_t`, or by any lower mean if `is_exact`.
    Failures count only if `random_failure_rate` does not explain them.
    """
    is_failed = np.isinf(costs)
    failure_counts = is_failed.sum(axis=1)
    failure_counts[bdtrc(failure_counts - 1, costs.shape[1], random_failure_rate) > _SIGNIFICANCE_LEVEL] = 0
    challenger = int(np.lexsort((compute_mean_costs(costs), failure_counts))[0])
    if is_exact or failure_counts[challenger] < failure_counts[0]:
        return challenger
    is_paired = ~(is_failed[0] | is_failed[challenger])
    gains = costs[0, is_paired] - costs[challenger, is_paired]
    is_significant = len(gains) > 2 and gains.mean() * len(gains) ** 0.5 > min_t * gains.std(ddof=1)
    return challenger if is_significant else 0
