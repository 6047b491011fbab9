"""The plan of an iterated race: its rules, its number of iterations, and the size of each race."""

import math
from dataclasses import replace

from tunery.plugins.sdk import (
    MAX_RUNS,
    Config,
    Engine,
    InputError,
    RaceRules,
    can_cap,
    compute_irace_default_size,
)
from tunery.tuners.iterated_race.capping import EliteCapping
from tunery.tuners.iterated_race.options import IteratedRaceOptions

MAX_RACE_SIZE = 1024
#: The expected number of trials per config stops growing after this iteration.
_MAX_GROWING_ITERATIONS = 5


class RacePlan:
    """The options, resolved for one scenario. All trial counts are multiples of the scenario's block."""

    def __init__(self, options: IteratedRaceOptions, engine: Engine) -> None:
        self._options = options
        self._engine = engine
        default_size = compute_irace_default_size(engine.space)
        self.iteration_count = options.iterations or default_size
        self.capping = _make_capping_policy(options, engine)
        self.rules = RaceRules(
            test=options.test or ("friedman" if self.capping is None else "t"),
            confidence=options.confidence,
            first_test=options.first_test * engine.block,
            each_test=options.each_test * engine.block,
            min_survivors=options.survivors or default_size,
            max_idle_tests=options.patience if options.elitist else 0,
            capping=self.capping,
        )
        #: A deterministic target has one trial per instance.
        self.max_trial_count = len(engine.instances) if engine.deterministic else MAX_RUNS
        self.mu = min(max(options.mu, self.rules.first_test), self.max_trial_count)
        self.new_trial_count = options.new_trials * engine.block

    def count_inherited_trials(self, config: Config) -> int:
        """Count the trials with which an initial config starts as an elite; 0 if it starts as a challenger.

        It has results after a budget increase, or from an earlier stage of a chain.
        """
        trial_count = self._engine.trials_run(config)
        is_elite = trial_count >= self.rules.first_test and not self._engine.rejected(config)
        return trial_count if is_elite else 0

    def compute_expected_trial_count(self, iteration: int) -> int:
        """Compute the mean number of trials per config that the race of `iteration` is sized for."""
        return self.mu + self.rules.each_test * min(iteration, _MAX_GROWING_ITERATIONS)

    def fit_to_budget(self, run_count: int) -> None:
        """Reduce the iterations, and then the survivors, where irace would refuse a budget of `run_count`."""
        while self.iteration_count > 1 and self._compute_min_budget() > run_count:
            self.iteration_count -= 1
        while self.rules.min_survivors > 1 and self._compute_min_budget() > run_count:
            self.rules = replace(self.rules, min_survivors=self.rules.min_survivors - 1)

    def _compute_min_budget(self) -> int:
        step = max(self.rules.each_test, self.new_trial_count)
        trial_count = self.mu + self.rules.each_test + (self.iteration_count - 1) * step
        return (self.rules.min_survivors + 1) * self.iteration_count * min(trial_count, self.max_trial_count)

    def plan_race_size(self, budget: int, iteration: int, elite_count: int, old_trial_count: int) -> int:
        """Return the number of configs for a race of `budget` runs.

        If the budget leaves no room for a challenger, this and all later races get no new trials.
        """
        each_test, min_survivors = self.rules.each_test, self.rules.min_survivors
        if not self._options.elitist:
            elite_count = old_trial_count = 0

        def compute_size(expected_trial_count: int, new_trial_count: int) -> int:
            required_trial_count = each_test * math.ceil((old_trial_count + new_trial_count) / each_test)
            trial_count = min(max(expected_trial_count, required_trial_count), self.max_trial_count)
            size = (budget + elite_count * old_trial_count) // trial_count
            return min(size, self._options.configs or MAX_RACE_SIZE)

        expected_trial_count = self.compute_expected_trial_count(iteration)
        if not elite_count:
            return compute_size(expected_trial_count, 0)
        if (size := compute_size(expected_trial_count, self.new_trial_count)) > min_survivors:
            return size
        self.new_trial_count = 0
        if (size := compute_size(expected_trial_count, 0)) > min_survivors:
            return size
        return compute_size(1 + each_test, 0)

    def can_race(self, size: int, budget: int, elite_count: int, old_trial_count: int) -> bool:
        """Return whether a race of `size` configs has challengers, and all reach the first test in `budget`."""
        runs_per_elite = self.mu
        if self._options.elitist:
            runs_per_elite = min(self.new_trial_count, self.mu, self.max_trial_count - old_trial_count)
        run_count = (size - elite_count) * self.mu + elite_count * runs_per_elite
        return size > max(self.rules.min_survivors, elite_count) and run_count <= budget


def _make_capping_policy(options: IteratedRaceOptions, engine: Engine) -> EliteCapping | None:
    is_possible = can_cap(engine) and options.elitist
    if options.capping and not is_possible:
        raise InputError("'capping' needs run time as the objective, a cutoff and elitist races.")
    return EliteCapping(options, engine) if is_possible and options.capping is not False else None
