"""GGA, the gender-based genetic algorithm (Ansótegui, Sellmann and Tierney 2009)."""

import math
from dataclasses import dataclass

import numpy as np

from tunery.plugins.sdk import (
    Categorical,
    Config,
    Engine,
    Floats,
    IncumbentGuard,
    Race,
    RaceRules,
    Space,
    Trial,
    best_first,
    can_cap,
    evaluate_with_capping,
    hookimpl,
    option,
    run_successive_halving,
)

_RUNS_PER_MEMBER = 15
_MIN_DEFAULT_POPULATION = 6
_MAX_DEFAULT_POPULATION = 200
#: As a fraction of a parameter's range.
_MUTATION_STD = 0.1
#: For producing a child that is not forbidden.
_MAX_MATING_ATTEMPTS = 20
#: After this many consecutive generations without a new run, the space counts as exhausted.
_MAX_IDLE_GENERATIONS = 20
_FIRST_TEST = 5
_MAX_RUNNERS_UP = 4


@dataclass(frozen=True)
class Gga:
    """A genetic algorithm with two genders, of which only the competitive one is raced."""

    population: int | None = option(
        None, "The population size over both genders; by default one member per 15 runs.", ge=2, le=10_000
    )
    tournament: int = option(
        10, "The tournament size. Only winners mate, so 10 selects the best tenth.", ge=2
    )
    mutation: float = option(0.1, "The mutation probability per gene.", ge=0, le=1)
    age: int = option(3, "The number of generations after which a member is removed.", ge=1)
    trials: int = option(2, "The number of trials in the first generation; each later one adds one.", ge=1)

    def tune(self, engine: Engine) -> None:
        GgaSearch(self, engine).run()


@dataclass
class Member:
    #: A point of the unit cube, with values for inactive parameters too.
    genes: Floats
    config: Config
    age: int


def recombine_genes(space: Space, first: Floats, second: Floats, rng: np.random.Generator) -> Floats:
    """Apply uniform crossover. A conditional parameter comes from the same genome as its first parent parameter."""
    is_from_first = rng.random(len(space)) < 0.5
    for index in space.structure.order:
        if parent_indices := space.structure.parents[index]:
            is_from_first[index] = is_from_first[parent_indices[0]]
    return np.where(is_from_first, first, second)


def mutate_genes(space: Space, genes: Floats, probability: float, rng: np.random.Generator) -> Floats:
    """Mutate each gene with `probability`: resample a categorical one, and add Gaussian noise to any other."""
    is_categorical = [isinstance(parameter, Categorical) for parameter in space]
    perturbed = np.clip(genes + rng.normal(0, _MUTATION_STD, len(genes)), 0, 1)
    is_mutated = rng.random(len(genes)) < probability
    resampled = rng.random(len(genes))
    return np.where(is_mutated, np.where(is_categorical, resampled, perturbed), genes)


class GgaSearch:
    """The state of one tuning."""

    def __init__(self, options: Gga, engine: Engine) -> None:
        self._options = options
        self._engine = engine
        self._guard = IncumbentGuard(engine)
        self._gender_size = math.ceil((options.population or self._compute_default_size()) / 2)
        self.competitive = self._create_members(engine.initial)
        self.noncompetitive = self._create_members([])
        self.best: Member | None = None

    def _compute_default_size(self) -> int:
        engine = self._engine
        if engine.time_limited():
            # `runs_left` needs a measured run time.
            engine.evaluate([next(iter(engine.initial), engine.default)], engine.trials(1))
        return min(
            max(engine.runs_left() // _RUNS_PER_MEMBER, _MIN_DEFAULT_POPULATION), _MAX_DEFAULT_POPULATION
        )

    def _create_members(self, initial: list[Config]) -> list[Member]:
        """Create one gender. The ages are spread evenly, so that each generation replaces an equal share."""
        space, rng = self._engine.space, self._engine.rng
        configs = [*initial, *space.sample(max(self._gender_size - len(initial), 0), rng)]
        points = space.encode(configs)
        genes = np.where(np.isnan(points), rng.random(points.shape), points)
        return [
            Member(genes[index], config, index % self._options.age) for index, config in enumerate(configs)
        ]

    def run(self) -> None:
        engine = self._engine
        trial_count, idle_count = self._options.trials, 0
        while idle_count < _MAX_IDLE_GENERATIONS:
            earlier_run_count = engine.runs_spent
            self.run_generation(engine.trials(trial_count))
            trial_count += 1
            idle_count = 0 if engine.runs_spent > earlier_run_count else idle_count + 1
        run_successive_halving(engine, engine.best_seen(), trial_count)

    def run_generation(self, trials: list[Trial]) -> None:
        engine, options = self._engine, self._options
        order = engine.rng.permutation(len(self.competitive))
        groups = np.array_split(order, max(round(len(order) / options.tournament), 1))
        winners = [
            self._run_tournament([self.competitive[index] for index in group], trials) for group in groups
        ]
        best = self._update_best(winners, trials)
        mates = list(self.noncompetitive)
        for gender in (self.competitive, self.noncompetitive):
            for member in gender:
                member.age += 1
            gender[:] = [member for member in gender if member.age < options.age or member is best]
            # The best member outlives the age limit without displacing a child.
            has_extra_member = gender is self.competitive and best.age >= options.age
            while len(gender) < self._gender_size + has_extra_member:
                gender.append(self._create_child(winners, mates))

    def _run_tournament(self, members: list[Member], trials: list[Trial]) -> Member:
        engine = self._engine
        members_by_config = {member.config: member for member in members}
        if can_cap(engine):
            # The same winner as if all ran in parallel and the first to finish ended the tournament.
            winner, min_total = members[0], math.inf
            for member in sorted(members_by_config.values(), key=lambda member: member is not self.best):
                total = evaluate_with_capping(engine, [member.config], trials, min_total).sum()
                if total < min_total:
                    winner, min_total = member, total
            return winner
        race = Race(engine, list(members_by_config), RaceRules(first_test=min(_FIRST_TEST, len(trials))))
        race.run(trials, math.inf)
        return members_by_config[next(iter(race.rank_survivors()), members[0].config)]

    def _update_best(self, winners: list[Member], trials: list[Trial]) -> Member:
        """Compare the winners and the best member so far on `trials`, and recommend and return the best."""
        engine = self._engine
        finalists = winners if self.best is None else [self.best, *winners]
        costs = engine.evaluate([member.config for member in finalists], trials)
        ranked: list[Member] = [finalists[row] for row in best_first(costs)]
        ranked.sort(key=lambda member: engine.rejected(member.config))
        self.best = ranked[0]
        self._guard.recommend(self.best.config, [member.config for member in ranked[1 : 1 + _MAX_RUNNERS_UP]])
        return self.best

    def _create_child(self, winners: list[Member], mates: list[Member]) -> Member:
        space, rng = self._engine.space, self._engine.rng
        for _ in range(_MAX_MATING_ATTEMPTS):
            winner = winners[rng.integers(len(winners))]
            mate = mates[rng.integers(len(mates))]
            genes = recombine_genes(space, winner.genes, mate.genes, rng)
            genes = mutate_genes(space, genes, self._options.mutation, rng)
            if (config := space.decode(genes)[0]) is not None:
                return Member(genes, config, age=0)
        return Member(winner.genes, winner.config, age=0)


@hookimpl
def tunery_tuners() -> dict[str, type[Gga]]:
    return {"gga": Gga}
