"""A run history, encoded as the arrays to which a model is fitted."""

from collections.abc import Sequence

import numpy as np

from tunery.core.algorithms.surrogate.model import RunArrays
from tunery.core.config import Config
from tunery.core.engine.run_history import RunHistory
from tunery.core.runs import Trial
from tunery.core.space import Space
from tunery.core.stats.ranking import Floats
from tunery.core.target import Status


class TrainingData:
    """An encoded view of a run history, which follows the history as it grows.

    Each config and each run is encoded once. `config in training_data` tells whether a config has run.

    Args:
        space: The space in which the configs are encoded. It must contain those of `history`.
        history: Usually `engine.own_history`.
    """

    def __init__(self, space: Space, history: RunHistory) -> None:
        self._space, self._history = space, history
        self._config_indices: dict[Config, int] = {}
        self._points: list[Floats] = []
        #: By config index and trial: the run's index in the history, instance, seed, cost and whether it is capped.
        self._encoded_runs: list[dict[Trial, tuple[int, int, int, float, bool]]] = []
        self._encoded_run_count = 0

    def __contains__(self, config: object) -> bool:
        return isinstance(config, Config) and bool(self._history.get_runs(config))

    def select_configs(self, max_count: int, preferred: Sequence[Config] = ()) -> list[Config]:
        """Select a training set of limited size, so that the time of a fit stays bounded.

        Args:
            max_count: The maximum number of configs.
            preferred: Configs to include if they have run, most important first. They fill at most an eighth
                of the set. The most recent configs fill five eighths, and an even sample fills the rest.

        Returns:
            The configs, in the order of their first runs. These are all configs if `max_count` allows it.
        """
        configs = self._history.configs
        if len(configs) <= max_count:
            return list(configs)
        self._encode_new_runs()
        indices = [self._config_indices[config] for config in preferred if config in self._config_indices]
        is_selected = np.zeros(len(configs), dtype=bool)
        is_selected[indices[: max_count // 8]] = True
        is_selected[len(configs) - max_count * 5 // 8 :] = True
        remaining = np.flatnonzero(~is_selected)
        sample = np.linspace(0, len(remaining) - 1, max_count - is_selected.sum()).astype(int)
        is_selected[remaining[sample]] = True
        return [configs[index] for index in np.flatnonzero(is_selected).tolist()]

    def get_points(self, configs: Sequence[Config]) -> Floats:
        """Return configs as points of the unit cube, a row each.

        Args:
            configs: Configs that have run.
        """
        self._encode_new_runs()
        return np.array([self._points[self._config_indices[config]] for config in configs])

    def get_runs(self, configs: Sequence[Config]) -> RunArrays:
        """Return the latest run of each config on each of its trials, oldest first.

        Args:
            configs: One or more configs that have run. `config_rows` of the result indexes this sequence.
        """
        self._encode_new_runs()
        records = [
            (*encoded_run, row)
            for row, config in enumerate(configs)
            for encoded_run in self._encoded_runs[self._config_indices[config]].values()
        ]
        _, instances, seeds, costs, is_capped, rows = np.array(sorted(records)).T
        return RunArrays(
            rows.astype(np.intp), instances.astype(np.intp), seeds.astype(np.intp), costs, is_capped > 0
        )

    def _encode_new_runs(self) -> None:
        if new_configs := self._history.configs[len(self._points) :]:
            self._config_indices.update(
                (config, index) for index, config in enumerate(new_configs, len(self._points))
            )
            self._points.extend(self._space.encode(new_configs))
            self._encoded_runs.extend({} for _ in new_configs)
        for run in self._history[self._encoded_run_count :]:
            encoded_run = (self._encoded_run_count, *run.trial, run.cost, run.status is Status.CAPPED)
            self._encoded_runs[self._config_indices[run.config]][run.trial] = encoded_run
            self._encoded_run_count += 1
