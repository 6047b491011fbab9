"""The run history: the finished runs that a tuner can learn from."""

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import overload

import numpy as np

from tunery.core.config import Config
from tunery.core.engine.run_cache import RunCache
from tunery.core.runs import Run, Trial
from tunery.core.stats.ranking import Floats
from tunery.core.target import Status


class RunHistory(Sequence[Run]):
    """A read-only, growing sequence of runs, each once, in the order in which the tuner first received them.

    A submitted run appears only when it is collected, so the history never depends on timing. A capped run
    that is repeated with a higher bound appears twice, and lookups by trial give the later run.
    """

    def __init__(self, load_run: Callable[[int], Run], run_ids: Sequence[int]) -> None:
        # `run_ids` keeps growing. It is read on demand, so a tuner pays only if it looks.
        self._load_run, self._run_ids = load_run, run_ids
        self._runs: list[Run] = []
        self._runs_by_config: dict[Config, dict[Trial, Run]] = {}
        self._configs: list[Config] = []

    def _update(self) -> None:
        while len(self._runs) < len(self._run_ids):
            self._runs.append(run := self._load_run(self._run_ids[len(self._runs)]))
            if run.config not in self._runs_by_config:
                self._configs.append(run.config)
            self._runs_by_config.setdefault(run.config, {})[run.trial] = run

    def __len__(self) -> int:
        self._update()
        return len(self._runs)

    def __iter__(self) -> Iterator[Run]:
        return iter(self[:])

    @overload
    def __getitem__(self, index: int) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> list[Run]: ...
    def __getitem__(self, index: int | slice) -> Run | list[Run]:
        self._update()
        return self._runs[index]

    @property
    def configs(self) -> Sequence[Config]:
        """The distinct configs, in the order of their first runs."""
        self._update()
        return self._configs

    def get_runs(self, config: Config) -> Mapping[Trial, Run]:
        """Return the latest run of a config on each trial.

        Args:
            config: Any config; one that has not run gives an empty mapping.
        """
        self._update()
        return self._runs_by_config.get(config, {})

    def get_costs(self, configs: Sequence[Config], trials: Sequence[Trial]) -> Floats:
        """Return the known costs of configs on trials.

        Args:
            configs: The rows.
            trials: The columns.

        Returns:
            The matrix of costs, with NaN where a run is missing or capped.
        """
        costs = np.full((len(configs), len(trials)), np.nan)
        for row, runs in enumerate(map(self.get_runs, configs)):
            for column, trial in enumerate(trials):
                if (run := runs.get(trial)) is not None and run.status is not Status.CAPPED:
                    costs[row, column] = run.cost
        return costs


class DeliveryLog:
    """The ids of the runs that one engine has delivered, each once, including those answered from the cache."""

    def __init__(self, cache: RunCache) -> None:
        self._cache, self._is_logged = cache, bytearray()
        self.run_ids = array("q")

    def add_runs(self, run_ids: Sequence[int]) -> None:
        """Mark these runs as delivered, and log those that are new to this engine."""
        is_logged, first_new_index = self._is_logged, len(self.run_ids)
        is_logged.extend(bytes(len(self._cache) - len(is_logged)))
        for run_id in run_ids:
            if not is_logged[run_id]:
                is_logged[run_id] = True
                self.run_ids.append(run_id)
        if len(self.run_ids) > first_new_index:
            self._cache.mark_delivered(self.run_ids[first_new_index:])
