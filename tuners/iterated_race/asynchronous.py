"""Iterated racing without barriers, for many workers.

There is one continuous race. A challenger is tested against the elites as soon as its own runs have finished,
and an idle worker starts a new challenger. So no run waits for another config's runs, and none is speculative.
"""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from tunery.plugins.sdk import (
    BudgetSpent,
    Config,
    Engine,
    Floats,
    InputError,
    Request,
    Run,
    Status,
    Trial,
    select_survivors,
    sort_by_race_score,
)
from tunery.tuners.iterated_race.options import IteratedRaceOptions
from tunery.tuners.iterated_race.planning import RacePlan
from tunery.tuners.iterated_race.sampling import Sampler, SamplingModel

_OUTSTANDING_RUNS_PER_WORKER = 1.25
#: With `final_race`, no challenger starts in this last fraction of the budget.
_FINAL_RACE_SHARE = 0.06
_CANDIDATE_BATCH_SIZE = 8
_RUNS_PER_PROGRESS_UPDATE = 8
#: With this, the elites' trials grow about as fast as in synchronous racing.
_ELITE_TRIALS_PER_ITERATION = 2


@dataclass(eq=False)
class Candidate:
    """A challenger or an elite."""

    config: Config
    #: The model of its ancestors after `model_iteration`. Each later iteration narrows it once, however many
    #: generations that iteration has.
    inherited_model: SamplingModel
    model_iteration: int = 1
    #: Its own model in the current iteration, once it has children.
    model: SamplingModel | None = None
    requested_trials: set[Trial] = field(default_factory=set)
    costs: dict[Trial, float] = field(default_factory=dict)
    #: For a readmitted config, the number of trials before its first test.
    min_trial_count: int = 0


class AsynchronousSearch:
    """The state of one tuning."""

    def __init__(self, options: IteratedRaceOptions, engine: Engine) -> None:
        if engine.judged:
            raise InputError(
                "'asynchronous' cannot be combined with an evaluator, which scores whole trials."
            )
        self._options = options
        self._engine = engine
        self._plan = RacePlan(options, engine)
        self._rules = self._plan.rules
        self._max_elites = max(self._rules.min_survivors, 2)
        self._sampler = Sampler(engine.space, engine.rng, is_elitist=True)
        self._alive: dict[Config, Candidate] = {}
        self._elites: list[Candidate] = []
        self._seen: set[Config] = set()
        #: The trial counts of the configs that were eliminated without a significant test.
        self._readmittable: dict[Config, int] = {}
        self._inherited_trial_count = 0
        self._inherit_incumbent()
        self._waiting = deque(
            Candidate(config, self._sampler.initial_model)
            for config in engine.initial
            if config not in self._seen
        )
        self._requests: deque[Request] = deque()
        self._trials: list[Trial] = []
        self._earlier_run_count = engine.runs_spent
        #: The trials that the elites got beyond the schedule, because there was no challenger to run.
        self._extra_trial_count = 0
        self._update_progress()

    def run(self) -> None:
        engine, collected_count = self._engine, 0
        with suppress(BudgetSpent):
            while self._submit_requests():
                self._handle_run(engine.collect(asynchronous=True))
                collected_count += 1
                if collected_count % _RUNS_PER_PROGRESS_UPDATE == 0:
                    self._update_progress()
        with suppress(BudgetSpent):
            while engine.outstanding:
                self._handle_run(engine.collect(asynchronous=True))

    def _inherit_incumbent(self) -> None:
        """Start the first initial config as an elite if it has results. A challenger must match its trials."""
        engine = self._engine
        if not engine.initial or not (trial_count := self._plan.count_inherited_trials(engine.initial[0])):
            return
        config, trials = engine.initial[0], engine.trials(trial_count)
        costs = dict(zip(trials, engine.evaluate([config], trials)[0].tolist(), strict=True))
        elite = Candidate(config, self._sampler.initial_model, requested_trials=set(trials), costs=costs)
        self._alive[config] = elite
        self._elites.append(elite)
        self._seen.add(config)
        self._inherited_trial_count = trial_count
        engine.recommend(config)

    def _update_progress(self) -> None:
        """Derive the iteration, and from it the elites' number of trials, from the spent share of the budget."""
        engine, plan = self._engine, self._plan
        spent_runs = engine.runs_spent - self._earlier_run_count
        self._total_runs = max(spent_runs + engine.runs_left(), 1)
        self._progress = spent_runs / self._total_runs
        self._iteration = 1 + min(int(self._progress * plan.iteration_count), plan.iteration_count - 1)
        scheduled_count = (
            self._rules.first_test + _ELITE_TRIALS_PER_ITERATION * self._iteration * engine.block
        )
        #: The number of trials after which a challenger becomes an elite.
        self._full_trial_count = min(max(scheduled_count, self._inherited_trial_count), plan.max_trial_count)
        self._max_outstanding = math.ceil(_OUTSTANDING_RUNS_PER_WORKER * engine.workers())
        for elite in self._elites:
            self._request_trials(elite, self._elite_trial_count)

    @property
    def _elite_trial_count(self) -> int:
        return self._full_trial_count + self._extra_trial_count

    # Requests

    def _submit_requests(self) -> bool:
        """Keep the workers busy. Return whether any run is outstanding."""
        free_slots = self._max_outstanding - self._engine.outstanding
        while len(self._requests) < free_slots and (self._start_challenger() or self._add_elite_trial()):
            pass
        if requests := [self._requests.popleft() for _ in range(min(free_slots, len(self._requests)))]:
            self._engine.submit(requests)
        return bool(self._engine.outstanding)

    def _request_trials(self, candidate: Candidate, trial_count: int) -> None:
        """Queue the runs that bring `candidate` to `trial_count` of the elites' trials."""
        pool_size = self._elite_trial_count if candidate in self._elites else self._full_trial_count
        pool_size = min(max(pool_size, candidate.min_trial_count), self._plan.max_trial_count)
        self._trials += self._engine.trials(max(pool_size - len(self._trials), 0), len(self._trials))
        batch_size = min(trial_count, pool_size) - len(candidate.requested_trials)
        if batch_size <= 0:
            return
        order = (
            self._engine.rng.permutation(pool_size).tolist() if self._options.shuffle else range(pool_size)
        )
        # Trials that all elites have finished come first, so that the candidate can be tested at once.
        batch = sorted(
            (self._trials[index] for index in order if self._trials[index] not in candidate.requested_trials),
            key=lambda trial: not all(trial in elite.costs for elite in self._elites),
        )[:batch_size]
        candidate.requested_trials.update(batch)
        for trial, bound in zip(batch, self._compute_bounds(candidate, batch), strict=True):
            self._requests.append(Request(candidate.config, trial, bound))

    def _find_comparable_elites(self, challenger: Candidate) -> list[Candidate]:
        return [elite for elite in self._elites if elite.costs.keys() >= challenger.requested_trials]

    def _compute_bounds(self, candidate: Candidate, batch: list[Trial]) -> list[float | None]:
        capping = self._plan.capping
        if (
            capping is None
            or candidate in self._elites
            or len(candidate.costs) < capping.min_trial_count  # a capped run would eliminate it
            or not (elites := self._find_comparable_elites(candidate))
        ):
            return [None] * len(batch)
        elite_seconds = _make_cost_matrix(elites, [*candidate.costs, *batch])
        bounds = capping.compute_batch_bounds(sum(candidate.costs.values()), elite_seconds, len(batch))
        return list(bounds.tolist())

    def _add_elite_trial(self) -> bool:
        """Give the elites another trial, if one could change the result. Return whether runs were queued."""
        queued_count = len(self._requests)
        is_undecided = len(self._elites) > 1 or bool(self._elites and self._readmittable)
        if is_undecided and self._elite_trial_count < self._plan.max_trial_count:
            self._extra_trial_count += 1
            for elite in self._elites:
                self._request_trials(elite, self._elite_trial_count)
        return len(self._requests) > queued_count

    # Challengers

    def _start_challenger(self) -> bool:
        """Queue the first runs of a new challenger. Return whether there was one."""
        if self._options.final_race and self._progress > 1 - _FINAL_RACE_SHARE and len(self._elites) > 1:
            return False
        if not self._waiting:
            self._waiting.extend(self._sample_candidates() or self._readmit_candidates())
        if not self._waiting:
            return False
        challenger = self._waiting.popleft()
        self._alive[challenger.config] = challenger
        self._seen.add(challenger.config)
        self._request_trials(challenger, max(self._rules.first_test, challenger.min_trial_count))
        return True

    def _sample_candidates(self) -> list[Candidate]:
        engine, sampler, plan = self._engine, self._sampler, self._plan
        if self._iteration > 1 and self._elites:
            iteration_runs = self._total_runs // plan.iteration_count
            new_config_count = max(iteration_runs // plan.compute_expected_trial_count(self._iteration), 2)
            models = [self._update_model(elite, new_config_count) for elite in self._elites]
            parents = {
                config: self._elites[parent_index]
                for config, parent_index in sampler.sample_children(models, _CANDIDATE_BATCH_SIZE)
                if config not in self._seen
            }
            if parents:
                return [
                    Candidate(config, parent.inherited_model, parent.model_iteration)
                    for config, parent in parents.items()
                ]
            if self._options.soft_restart:
                for elite in self._elites:
                    elite.inherited_model = sampler.widen_model(elite.inherited_model, new_config_count)
                    elite.model = None
        design = engine.space.sample_distinct(_CANDIDATE_BATCH_SIZE, engine.rng, "latin", exclude=self._seen)
        return [Candidate(config, sampler.initial_model) for config in design]

    def _update_model(self, elite: Candidate, new_config_count: int) -> SamplingModel:
        """Bring the sampling model of `elite` to the current iteration, and return it."""

        def narrow_inherited_model() -> SamplingModel:
            progress = elite.model_iteration / self._plan.iteration_count
            return self._sampler.narrow_model(elite.inherited_model, elite.config, progress, new_config_count)

        while elite.model_iteration + 1 < self._iteration:
            elite.inherited_model = narrow_inherited_model()
            elite.model = None
            elite.model_iteration += 1
        if elite.model is None:
            elite.model = narrow_inherited_model()
        return elite.model

    def _readmit_candidates(self) -> list[Candidate]:
        """In an exhausted space, give configs that no test has rejected twice their previous trials."""
        max_trial_count = self._plan.max_trial_count
        elite_trial_count = min((len(elite.costs) for elite in self._elites), default=max_trial_count)
        candidates = []
        for config, trial_count in list(self._readmittable.items()):
            doubled_count = min(2 * trial_count, max_trial_count)
            if trial_count < doubled_count <= elite_trial_count:
                candidates.append(
                    Candidate(config, self._sampler.initial_model, min_trial_count=doubled_count)
                )
                del self._readmittable[config]
        return candidates

    # Results

    def _handle_run(self, run: Run) -> None:
        candidate = self._alive.get(run.config)
        if candidate is None or run.trial not in candidate.requested_trials:
            return
        if run.status in (Status.CAPPED, Status.REJECTED):
            self._eliminate(candidate, is_final=run.status is Status.REJECTED)
            return
        candidate.costs[run.trial] = run.cost
        if len(candidate.costs) < len(candidate.requested_trials):
            return
        if candidate in self._elites:
            self._rank_elites()
        else:
            self._test_challenger(candidate)

    def _test_challenger(self, challenger: Candidate) -> None:
        """Eliminate `challenger`, give it more trials, or make it an elite."""
        rules, trial_count = self._rules, len(challenger.costs)
        elites = self._find_comparable_elites(challenger)
        costs = _make_cost_matrix([*elites, challenger], list(challenger.costs))
        is_significantly_worse = not select_survivors(costs, rules.test, rules.confidence)[-1]
        # A test among so few configs has little power, so ranking behind all elites also eliminates.
        is_last = len(elites) >= self._max_elites and sort_by_race_score(costs, rules.test)[-1] == len(elites)
        is_behind = any(len(elite.costs) > trial_count for elite in self._elites)
        if is_significantly_worse or is_last:
            self._eliminate(challenger, is_final=is_significantly_worse)
        elif is_behind and trial_count < self._full_trial_count:
            # The batches grow, because each one waits for its slowest run.
            next_count = trial_count + max(rules.each_test, trial_count // 2)
            self._request_trials(challenger, min(next_count, self._full_trial_count))
        else:
            self._elites.append(challenger)
            self._rank_elites()
            if challenger in self._elites:
                self._request_trials(challenger, self._elite_trial_count)

    def _rank_elites(self) -> None:
        """Sort the elites on the trials that all of them have finished, and eliminate the surplus."""
        elites = self._elites
        trials = [trial for trial in elites[-1].costs if all(trial in elite.costs for elite in elites)]
        if not trials:
            return
        order = sort_by_race_score(_make_cost_matrix(elites, trials), self._rules.test)
        self._elites = [elites[index] for index in order]
        for elite in self._elites[self._max_elites :]:
            self._eliminate(elite, is_final=False)
        self._engine.recommend(self._elites[0].config, [elite.config for elite in self._elites[1:]])

    def _eliminate(self, candidate: Candidate, *, is_final: bool) -> None:
        del self._alive[candidate.config]
        if not is_final:
            self._readmittable[candidate.config] = len(candidate.requested_trials)
        self._elites = [elite for elite in self._elites if elite is not candidate]
        self._requests = deque(
            request for request in self._requests if request.config is not candidate.config
        )


def _make_cost_matrix(candidates: list[Candidate], trials: list[Trial]) -> Floats:
    return np.array([[candidate.costs[trial] for trial in trials] for candidate in candidates])
