"""The runs of one phase in memory, stored by column so that a million of them stay small."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable

import numpy as np

from tunery.core.config import Config
from tunery.core.execution.messages import STATUS_CODES, STATUSES
from tunery.core.runs import Run, Trial
from tunery.core.stats.ranking import best_first
from tunery.core.storage.records import load_metrics
from tunery.core.target import Status

# A finished run's state is the code of its status. These two states sort after all codes.
PENDING = 254
ABANDONED = 255
OK = STATUS_CODES[Status.OK]
FAILED = STATUS_CODES[Status.FAILED]
CAPPED = STATUS_CODES[Status.CAPPED]
REJECTED = STATUS_CODES[Status.REJECTED]


class RunCache:
    """Columns indexed by run id. A run is *delivered* once the tuner has received it."""

    def __init__(self) -> None:
        self.config_ids = array("q")
        self.trials: list[Trial | None] = []
        self.bounds = array("d")  # infinite for none
        self.states = bytearray()
        self.is_delivered = bytearray()
        self.costs = array("d")
        self.seconds = array("d")
        self.metrics_json: list[str | None] = []
        #: The target's own cost, where the objective is another metric.
        self.own_costs: dict[int, float] = {}
        #: For each config id, the id of the latest run on each trial.
        self.runs_by_config: dict[int, dict[Trial, int]] = {}
        self.rejected_config_ids: set[int] = set()
        self.delivery_order = array("q")

    def __len__(self) -> int:
        return len(self.states)

    def add_run(self, config_id: int, trial: Trial | None, bound: float) -> int:
        """Add a pending run and return its id. Without a `trial`, skip an id that an earlier attempt left unused."""
        run_id = len(self.states)
        self.config_ids.append(config_id)
        self.trials.append(trial)
        self.bounds.append(bound)
        self.states.append(ABANDONED if trial is None else PENDING)
        self.is_delivered.append(False)
        self.costs.append(math.nan)
        self.seconds.append(0.0)
        self.metrics_json.append(None)
        if trial is not None:
            self.runs_by_config.setdefault(config_id, {})[trial] = run_id
        return run_id

    def find_answer(self, config_id: int, trial: Trial, bound: float) -> int | None:
        """Return the id of the run that answers this request, if any.

        Only the outcomes of delivered runs count, so the answer never depends on timing.
        """
        runs = self.runs_by_config.get(config_id)
        run_id = None if runs is None else runs.get(trial)
        if run_id is None or self.states[run_id] == ABANDONED:
            return None
        if bound <= self.bounds[run_id] or (self.is_delivered[run_id] and self.states[run_id] != CAPPED):
            return run_id
        return None

    def mark_delivered(self, run_ids: Iterable[int]) -> None:
        for run_id in run_ids:
            if not self.is_delivered[run_id]:
                self.is_delivered[run_id] = True
                self.delivery_order.append(run_id)
                if self.states[run_id] == REJECTED:
                    self.rejected_config_ids.add(self.config_ids[run_id])

    def get_run(self, run_id: int, config: Config, hidden_metrics: Iterable[str] = ()) -> Run:
        trial, metrics = (
            self.trials[run_id],
            load_metrics(self.metrics_json[run_id], self.own_costs.get(run_id)),
        )
        assert trial is not None
        for name in hidden_metrics:
            metrics.pop(name, None)
        return Run(
            config, trial, STATUSES[self.states[run_id]], self.costs[run_id], self.seconds[run_id], metrics
        )

    def get_uncapped_runs(self, config_id: int) -> dict[Trial, int]:
        """Return a config's finished runs whose cost is known; that of a capped run is only a lower bound."""
        runs, states = self.runs_by_config.get(config_id, {}), self.states
        return {trial: i for trial, i in runs.items() if states[i] < PENDING and states[i] != CAPPED}

    def rank_on_shared_trials(self) -> list[int]:
        """Return config ids, best first, from the largest complete block of configs and trials."""
        runs_by_config, states = self.runs_by_config, self.states
        finished_trials = {
            config_id: {trial for trial, i in runs.items() if states[i] < PENDING}
            for config_id, runs in runs_by_config.items()
            if config_id not in self.rejected_config_ids
        }
        successful_ids = [
            c for c in finished_trials if any(states[i] == OK for i in runs_by_config[c].values())
        ]
        config_ids = successful_ids or list(finished_trials)
        trial_counts = Counter(
            trial for c in config_ids for trial in runs_by_config[c] if trial in finished_trials[c]
        )
        trials = [trial for trial, _ in trial_counts.most_common()]
        best_size, block_ids, block_trial_count = (False, 0), list[int](), 0
        for trial_count, trial in enumerate(trials, start=1):
            if not (config_ids := [c for c in config_ids if trial in finished_trials[c]]):
                break
            if (size := (len(config_ids) > 1, len(config_ids) * trial_count)) >= best_size:
                best_size, block_ids, block_trial_count = size, config_ids, trial_count
        if not block_ids:
            return []
        run_ids = np.array(
            [[runs_by_config[c][trial] for trial in trials[:block_trial_count]] for c in block_ids]
        )
        is_capped = np.frombuffer(bytes(states), dtype=np.uint8)[run_ids] == CAPPED
        return [block_ids[i] for i in best_first(np.where(is_capped, np.inf, np.array(self.costs)[run_ids]))]
