"""The comparison of two configs on the first shared trials, with adaptive capping, and the incumbent."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field

import numpy as np

from tunery.plugins.sdk import (
    CAPPING_RESOLUTION,
    Config,
    Engine,
    IncumbentGuard,
    Request,
    Run,
    Status,
    Trial,
    can_cap,
    compute_mean_costs,
)
from tunery.tuners.paramils.options import ParamIlsOptions

_MAX_RUNNERS_UP = 4


@dataclass(slots=True, eq=False)
class ConfigRecord:
    """One config's uncensored costs on the first shared trials, with prefix sums for O(1) comparisons.

    It holds only the runs of the search. `engine.own_history` also has those of the `IncumbentGuard`.
    """

    config: Config
    #: The number of trials that it has been compared on. After a capped run, fewer costs are known.
    trial_count: int = 0
    costs: list[float] = field(default_factory=list)
    #: Entry n covers the first n trials. The totals exclude failures.
    total_costs: list[float] = field(default_factory=lambda: [0.0])
    failure_counts: list[int] = field(default_factory=lambda: [0])
    #: The run on the next trial is known to take longer than this.
    capped_seconds: float = 0.0
    is_rejected: bool = False

    def add_run(self, run: Run) -> None:
        if run.status is Status.CAPPED:
            self.capped_seconds = run.cost
            return
        is_failure = run.cost == math.inf
        self.costs.append(run.cost)
        self.total_costs.append(self.total_costs[-1] + (0.0 if is_failure else run.cost))
        self.failure_counts.append(self.failure_counts[-1] + is_failure)
        self.capped_seconds = 0.0
        self.is_rejected |= run.status is Status.REJECTED


def _compute_difference(first: ConfigRecord, second: ConfigRecord, trial_count: int) -> float:
    """Return a negative number if `first` is better on `trial_count` trials, whose costs must be known."""
    if failure_difference := first.failure_counts[trial_count] - second.failure_counts[trial_count]:
        return failure_difference
    if not first.failure_counts[trial_count]:
        return first.total_costs[trial_count] - second.total_costs[trial_count]
    means = compute_mean_costs(np.array([first.costs[:trial_count], second.costs[:trial_count]]))
    return float(means[0] - means[1])


class ConfigComparator:
    """Makes the runs that comparisons need, and keeps the incumbent: the best config with the most trials."""

    def __init__(self, options: ParamIlsOptions, engine: Engine) -> None:
        self._engine = engine
        self._guard = IncumbentGuard(engine)
        self._is_capping = options.capping != "off" and can_cap(engine)
        self._bound_multiplier = options.bound_multiplier if options.capping == "aggressive" else None
        self._trials: list[Trial] = []
        self._records: dict[str, ConfigRecord] = {}
        self._previous_incumbents: list[ConfigRecord] = []
        self.incumbent: ConfigRecord | None = None
        self.request_count = 0

    def get_record(self, config: Config) -> ConfigRecord:
        if (record := self._records.get(config.key)) is None:
            record = self._records[config.key] = ConfigRecord(config)
        return record

    def compare_configs(self, first: ConfigRecord, second: ConfigRecord, trial_count: int) -> float:
        """Return a negative number if `first` is better on `trial_count` trials. `second` bounds its time."""
        if self._is_capping:
            second_count = self._run_capped(second, trial_count, math.inf)
            second_total = second.total_costs[trial_count] if second_count == trial_count else math.inf
            first_count = self._run_capped(first, trial_count, second_total)
        else:
            self._run_uncapped([second, first], trial_count)
            first_count = second_count = trial_count
        if first.is_rejected or second.is_rejected:
            return first.is_rejected - second.is_rejected
        if first_count == second_count == trial_count:
            return _compute_difference(first, second, trial_count)
        return second_count - first_count  # more finished trials within the bound are better

    def evaluate_config(self, record: ConfigRecord, trial_count: int) -> None:
        """Bring a config to `trial_count` trials. Only the incumbent bounds its time."""
        if self._is_capping:
            self._run_capped(record, trial_count, math.inf)
        else:
            self._run_uncapped([record], trial_count)

    def rank_records(self) -> list[ConfigRecord]:
        """Return the incumbent, and then the others by number of runs, failures and total cost."""
        return sorted(
            (record for record in self._records.values() if record.costs and not record.is_rejected),
            key=lambda r: (r is not self.incumbent, -len(r.costs), r.failure_counts[-1], r.total_costs[-1]),
        )

    def _run_uncapped(self, records: list[ConfigRecord], trial_count: int) -> None:
        """Bring `records` and the incumbent to `trial_count` trials in one batch, the incumbent first."""
        for record in records:
            record.trial_count = max(record.trial_count, trial_count)
        incomplete = [
            record
            for record in dict.fromkeys((self.incumbent, *records))
            if record is not None and len(record.costs) < trial_count and not record.is_rejected
        ]
        if not incomplete:
            return
        trials = self._get_trials(trial_count)
        missing = [
            (record, trial) for record in incomplete for trial in trials[len(record.costs) : trial_count]
        ]
        self.request_count += len(missing)
        runs = self._engine.run([Request(record.config, trial) for record, trial in missing])
        for (record, _), run in zip(missing, runs, strict=True):
            record.add_run(run)
        for record in incomplete:
            record.trial_count = max(record.trial_count, trial_count)
            self._update_incumbent(record, trial_count)

    def _run_capped(self, record: ConfigRecord, trial_count: int, rival_total: float) -> int:
        """Run up to `trial_count` trials within the bound on the total time. Return how many finish in it."""
        while self.incumbent is not None and len(self.incumbent.costs) < trial_count:
            self._run_uncapped([], trial_count)  # repeats only if these runs reject the incumbent
        max_total = rival_total
        if self._bound_multiplier is not None and self.incumbent is not None:
            max_total = min(max_total, self._bound_multiplier * self.incumbent.total_costs[trial_count])
        max_total += CAPPING_RESOLUTION
        if max_total == math.inf:
            self._run_uncapped([record], trial_count)
        record.trial_count = max(record.trial_count, trial_count)
        trials = self._get_trials(trial_count)
        while (index := len(record.costs)) < trial_count and not record.is_rejected:
            bound = max_total - record.total_costs[index]
            if bound <= record.capped_seconds:
                break
            self.request_count += 1
            (run,) = self._engine.run([Request(record.config, trials[index], bound)])
            record.add_run(run)
            self._update_incumbent(record, trial_count)
            if run.status is Status.CAPPED:
                break
        return min(trial_count, bisect_right(record.total_costs, max_total) - 1)

    def _update_incumbent(self, record: ConfigRecord, trial_count: int) -> None:
        """Make a config the incumbent if it has run all of the incumbent's trials and is better on them."""
        incumbent = self.incumbent
        if record.is_rejected:
            if record is incumbent:
                self._set_incumbent(next(iter(self.rank_records()), None))
        elif len(record.costs) == trial_count and (
            incumbent is None
            or len(incumbent.costs) < trial_count
            or (
                len(incumbent.costs) == trial_count
                and _compute_difference(record, incumbent, trial_count) < 0
            )
        ):
            self._set_incumbent(record)

    def _set_incumbent(self, record: ConfigRecord | None) -> None:
        self._previous_incumbents = [
            previous
            for previous in (self.incumbent, *self._previous_incumbents)
            if previous is not None and previous is not record and not previous.is_rejected
        ][:_MAX_RUNNERS_UP]
        self.incumbent = record
        if record is not None:
            self._guard.recommend(record.config, [previous.config for previous in self._previous_incumbents])

    def _get_trials(self, min_count: int) -> list[Trial]:
        if len(self._trials) < min_count:
            self._trials += self._engine.trials(min_count - len(self._trials), len(self._trials))
        return self._trials
