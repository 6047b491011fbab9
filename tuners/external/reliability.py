"""A check of an external tuner's incumbent against the rule that fewer failures beat any mean cost."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tunery.plugins.sdk import Config, Run, Space, Status, Trial, best_first, estimate_failure_rates

#: Overruling a tool takes stronger evidence than steering a search does.
_MIN_SPLIT_GAIN = 4.0


class ReliabilityCheck:
    """An external tuner sees a failure as one bad cost or rank, which enough good ones can outweigh.

    `runs` is the growing sequence of the runs that the tool has requested.
    """

    def __init__(self, space: Space, runs: Sequence[Run]) -> None:
        self._space = space
        self._runs = runs
        self._indexed_count = 0
        self._costs: dict[Config, dict[Trial, float]] = defaultdict(dict)

    def select_config(self, incumbent: Config) -> Config:
        """Select `incumbent`, or the best config without a failure if it fails significantly more often."""
        self._index_new_runs()
        failed_trials = {trial for trial, cost in self._costs.get(incumbent, {}).items() if math.isinf(cost)}
        if not failed_trials:
            return incumbent
        rivals = [
            config
            for config, costs in self._costs.items()
            if not failed_trials.isdisjoint(costs) and all(map(math.isfinite, costs.values()))
        ]
        if not rivals:
            return incumbent
        rates = self._estimate_rates()
        rivals = [config for config in rivals if rates[config] < rates[incumbent] / 2]
        if not rivals:
            return incumbent
        # The tool gave its best configs the most trials.
        max_trial_count = max(len(self._costs[config]) for config in rivals)
        rivals = [config for config in rivals if len(self._costs[config]) == max_trial_count]
        trials = [t for t in self._costs[rivals[0]] if all(t in self._costs[config] for config in rivals)]
        if not trials:
            return rivals[0]
        costs = np.array([[self._costs[config][trial] for trial in trials] for config in rivals])
        return rivals[int(best_first(costs)[0])]

    def _index_new_runs(self) -> None:
        for run in self._runs[self._indexed_count :]:
            if run.status is not Status.CAPPED:
                self._costs[run.config][run.trial] = run.cost
        self._indexed_count = len(self._runs)

    def _estimate_rates(self) -> dict[Config, float]:
        """Estimate each config's failure rate on the trials on which some config has succeeded."""
        solved_trials = {
            t for costs in self._costs.values() for t, cost in costs.items() if math.isfinite(cost)
        }
        configs = list(self._costs)
        config_indices, is_failure = [], []
        for index, config in enumerate(configs):
            for trial, cost in self._costs[config].items():
                if trial in solved_trials:
                    config_indices.append(index)
                    is_failure.append(math.isinf(cost))
        rates = estimate_failure_rates(
            self._space.encode(configs), np.array(config_indices), np.array(is_failure), _MIN_SPLIT_GAIN
        )
        return dict(zip(configs, rates.tolist(), strict=True))
