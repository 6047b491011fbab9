"""Iterated racing with one race per iteration, and a final race among the elites."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from tunery.plugins.sdk import (
    BudgetSpent,
    Config,
    Engine,
    Race,
    RaceEntry,
    RaceRecord,
    RaceRules,
    Request,
    Table,
    Trial,
    run_successive_halving,
)
from tunery.tuners.iterated_race.options import IteratedRaceOptions
from tunery.tuners.iterated_race.planning import MAX_RACE_SIZE, RacePlan
from tunery.tuners.iterated_race.sampling import Sampler, SamplingModel

_MAX_FINALISTS = 16
#: For replacing duplicate children, before uniform samples fill the race.
_MAX_RESAMPLING_ROUNDS = 3
_RACE_TABLE_COLUMNS = ("iteration", "configs", "trials", "runs so far", "survivors", "soft restart")


class SynchronousSearch:
    """The state of one tuning."""

    def __init__(self, options: IteratedRaceOptions, engine: Engine) -> None:
        self._options = options
        self._engine = engine
        self._plan = RacePlan(options, engine)
        self._sampler = Sampler(engine.space, engine.rng, is_elitist=options.elitist)
        self._elites: list[Config] = []
        #: The elites of all iterations, the latest first.
        self._all_elites: list[Config] = []
        self._records: dict[Config, RaceRecord] = {}
        self._models: dict[Config, SamplingModel] = {}
        #: An evaluator may delete the output of an eliminated config, so such a config never races again.
        self._excluded: set[Config] = set()
        #: The number of shared trials that the races have used.
        self._trial_count = 0
        self._race_rows: list[tuple[str, int, int, int, int, str]] = []

    def run(self) -> None:
        with suppress(BudgetSpent):
            self._run_iterations()
        self._engine.attach(Table("Races", list(_RACE_TABLE_COLUMNS), self._race_rows))

    def _run_iterations(self) -> None:
        engine, options, plan = self._engine, self._options, self._plan
        self._inherit_elites()
        initial = self._estimate_run_time() if engine.time_limited() and not self._elites else engine.initial
        plan.fit_to_budget(engine.runs_left())
        iteration = 1
        while options.iterations is None or iteration <= plan.iteration_count:
            plan.iteration_count = max(plan.iteration_count, iteration)
            remaining_runs = engine.runs_left()
            equal_share = remaining_runs // (plan.iteration_count - iteration + 1)
            budget = min(options.runs_per_iteration or equal_share, remaining_runs)
            size = plan.plan_race_size(budget, iteration, len(self._elites), self._trial_count)
            if self._elites and not plan.can_race(size, budget, len(self._elites), self._trial_count):
                break
            if iteration == 1:
                size = max(size, 2)
                if (all_configs := engine.space.enumerate(size)) is not None and not engine.judged:
                    self._race_whole_space(all_configs, remaining_runs)
                    return
                design = engine.space.sample_distinct(
                    max(size - len(initial), 0), engine.rng, "sobol", initial
                )
                configs, is_restarted = [*initial, *design], False
            else:
                configs, is_restarted = self._sample_race(size, iteration)
            earlier_run_count = engine.runs_spent
            self._run_race(configs, budget, str(iteration), plan.rules, is_restarted=is_restarted)
            is_stalled = engine.runs_spent == earlier_run_count and iteration >= plan.iteration_count
            if not self._elites or is_stalled:
                break
            iteration += 1
        if options.final_race and self._elites:
            self._run_final_race()

    def _inherit_elites(self) -> None:
        """Start the initial configs that already have results as elites."""
        engine = self._engine
        if not self._options.elitist or engine.judged:
            return
        for config in engine.initial:
            if trial_count := self._plan.count_inherited_trials(config):
                runs = engine.run(Request(config, trial) for trial in engine.trials(trial_count))
                self._records[config] = {run.trial: RaceEntry(run.cost, run.seconds) for run in runs}
        self._elites = list(self._records)[: self._plan.rules.min_survivors]
        if self._elites:
            self._trial_count = max(len(self._records[elite]) for elite in self._elites)
            self._all_elites = [
                config for config, record in self._records.items() if len(record) <= self._trial_count
            ]
            engine.recommend(self._elites[0], self._elites[1:])

    def _estimate_run_time(self) -> list[Config]:
        """Run a few configs so that a time budget can be converted to runs. Return them for the first race."""
        engine, plan = self._engine, self._plan
        trials = engine.trials(plan.rules.first_test)
        configs, evaluated_count = list(engine.initial), 0
        while evaluated_count < 2 or engine.runs_spent < self._options.estimation * (
            engine.runs_spent + engine.runs_left()
        ):
            next_count = min(max(2, evaluated_count + evaluated_count // 2), MAX_RACE_SIZE)
            configs += engine.space.sample_distinct(
                max(next_count - len(configs), 0), engine.rng, "sobol", configs
            )
            next_count = min(next_count, len(configs))
            if next_count == evaluated_count:
                break
            engine.evaluate(configs[evaluated_count:next_count], trials)
            evaluated_count = next_count
            first_race_size = engine.runs_left() // (plan.iteration_count * (plan.mu + 1))
            if evaluated_count > first_race_size:
                break
        return configs

    def _race_whole_space(self, configs: list[Config], budget: int) -> None:
        # No later race samples an eliminated config again, so only the statistical test may eliminate one.
        rules = replace(self._plan.rules, max_idle_tests=0, min_survivors=2, capping=None)
        self._run_race(configs, budget, "all configs", rules)
        run_successive_halving(self._engine, self._elites, self._trial_count)

    def _sample_race(self, size: int, iteration: int) -> tuple[list[Config], bool]:
        """Return the elites and new challengers, `size` configs in all, and whether a soft restart occurred."""
        engine, sampler = self._engine, self._sampler
        new_count = size - len(self._elites)
        progress = (iteration - 1) / self._plan.iteration_count
        models = [
            sampler.narrow_model(self._models.get(elite, sampler.initial_model), elite, progress, new_count)
            for elite in self._elites
        ]
        children = sampler.sample_children(models, new_count)
        converged_indices: set[int] = set()
        if self._options.soft_restart:
            configs = [*self._elites, *(child.config for child in children)]
            model_indices = [*range(len(self._elites)), *(child.parent_index for child in children)]
            duplicates = sampler.find_duplicates(configs, self._options.restart_threshold)
            converged_indices = {model_indices[index] for index in duplicates}
        if converged_indices:
            for index in converged_indices:
                models[index] = sampler.widen_model(models[index], new_count)
            children = sampler.sample_children(models, new_count)
        self._models = dict(zip(self._elites, models, strict=True))
        for _ in range(_MAX_RESAMPLING_ROUNDS):
            for config, parent_index in children:
                if not engine.rejected(config) and config not in self._excluded:
                    self._models.setdefault(config, models[parent_index])
            children = sampler.sample_children(models, size - len(self._models))
        configs = list(self._models)
        configs += engine.space.sample_distinct(
            size - len(configs), engine.rng, exclude=[*configs, *self._excluded]
        )
        return configs, bool(converged_indices)

    def _run_race(
        self,
        configs: Sequence[Config],
        budget: int,
        name: str,
        rules: RaceRules,
        *,
        is_restarted: bool = False,
        is_final: bool = False,
    ) -> None:
        """Run one race, and make its survivors the elites. In the final race, all configs bring their records."""
        engine, options = self._engine, self._options
        elites = configs if is_final else self._elites
        records = {elite: self._records[elite] for elite in elites} if options.elitist else {}
        new_trials: list[Trial] = []
        old_trials: list[Trial] = []
        if records:
            old_trials = engine.trials(self._trial_count)
            new_trials = engine.trials(0 if is_final else self._plan.new_trial_count, start=len(old_trials))
            if options.shuffle:
                old_trials = [old_trials[index] for index in engine.rng.permutation(len(old_trials))]
        start = 0 if engine.deterministic and not records else self._trial_count + len(new_trials)
        race = Race(engine, configs, rules, records, on_leader=None if self._elites else engine.recommend)
        try:
            race.run(chain(new_trials, old_trials, engine.more_trials(start)), budget, new_trials=new_trials)
        finally:
            if records:  # a race can end among the old trials, which follow its new ones
                reached_count = len(old_trials) + min(len(race.trials), len(new_trials))
            else:
                reached_count = start + len(race.trials)
            self._trial_count = max(self._trial_count, len(race.trials), reached_count)
            ranking = race.rank_survivors()
            self._update_elites(race, ranking)
            restart_label = "yes" if is_restarted else ""
            self._race_rows.append(
                (name, len(configs), len(race.trials), engine.runs_spent, len(ranking), restart_label)
            )

    def _update_elites(self, race: Race, ranking: list[Config]) -> None:
        min_survivors = self._plan.rules.min_survivors
        self._elites = ranking[:min_survivors]
        if self._engine.judged:
            self._excluded |= set(race.configs).difference(self._elites)
        all_elites = dict.fromkeys([*self._elites, *self._all_elites])
        self._all_elites = [elite for elite in all_elites if elite not in self._excluded]
        records = self._records | dict(zip(race.configs, race.records, strict=True))
        self._records = {elite: records[elite] for elite in self._all_elites}
        if ranking:
            self._engine.recommend(ranking[0], self._all_elites[1 : max(min_survivors, 2)])

    def _run_final_race(self) -> None:
        """Race the best config against as many other elites as the remaining runs can bring to its trials."""
        engine, rules = self._engine, self._plan.rules
        if engine.time_limited() or (budget := engine.runs_left()) < 2 * rules.each_test:
            return
        has_unused_trial = bool(engine.trials(1, self._trial_count))
        final_trial_count = self._trial_count + (rules.each_test if has_unused_trial else 0)

        def count_missing_runs(config: Config) -> int:
            return final_trial_count - len(self._records[config])

        best, *others = [elite for elite in self._all_elites if not engine.rejected(elite)][:_MAX_FINALISTS]
        finalists, remaining_runs = [], budget
        for config in [best, *sorted(others, key=count_missing_runs)]:
            if count_missing_runs(config) <= remaining_runs:
                finalists.append(config)
                remaining_runs -= count_missing_runs(config)
        if len(finalists) > 1:
            first_test = self._trial_count if self._options.elitist else rules.first_test
            rules = replace(rules, min_survivors=1, max_idle_tests=0, first_test=first_test)
            self._run_race(finalists, budget, "final", rules, is_final=True)
