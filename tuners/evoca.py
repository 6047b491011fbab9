"""Evoca (Riff and Montero, CEC 2013): a steady-state evolutionary tuner with a small population."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from tunery.plugins.sdk import (
    BudgetSpent,
    Config,
    Engine,
    Floats,
    IncumbentGuard,
    InputError,
    Numeric,
    Parameter,
    Real,
    RelativePosition,
    Request,
    Run,
    SearchState,
    SearchStateCodec,
    Space,
    Status,
    Trial,
    Value,
    hookimpl,
    option,
    run_successive_halving,
)

type Level = Value | RelativePosition
type Individual = tuple[SearchState, Config]

_MIN_DEFAULT_POPULATION = 10
_MAX_DEFAULT_POPULATION = 20
#: For replacing a forbidden member or child.
_MAX_SAMPLING_ATTEMPTS = 30
_VALUE_BATCH_SIZE = 64
#: In a space of at most this many configs, the evolution ends once it has tried all of them.
_MAX_ENUMERATED_CONFIGS = 256
_MAX_RUNNERS_UP = 4


@dataclass(frozen=True)
class Evoca:
    """An evolutionary tuner: a stratified initial population, wheel crossover and first-improvement mutation."""

    trials: int = option(3, "The number of runs per evaluation, each on a new trial.", ge=1, le=1_000_000)
    population: int | None = option(
        None, "The population size; by default the largest domain size, clipped to 10 to 20.", ge=3, le=10_000
    )
    initial_precision: int = option(1, "The decimals of real values in the initial population.", ge=0, le=12)
    precision: int = option(4, "The decimals of real values in all later steps.", ge=0, le=12)

    def __post_init__(self) -> None:
        if self.precision < self.initial_precision:
            raise InputError(
                f"'precision' must be >= 'initial_precision' ({self.initial_precision}), got {self.precision}."
            )

    def tune(self, engine: Engine) -> None:
        EvocaSearch(self, engine).run()


class Domain:
    """The values of one parameter, with reals rounded to `precision` decimals."""

    def __init__(self, space: Space, parameter: Parameter, precision: int) -> None:
        self._space = space
        self._parameter = parameter
        self._precision = precision
        self._is_dependent = isinstance(parameter, Numeric) and parameter.is_dependent
        self._bounds = (0.0, 1.0)
        self._decimals = precision
        self._samples: list[Level] = []
        self.size = 10**precision + 1 if self._is_dependent else parameter.size
        if isinstance(parameter, Numeric) and not self._is_dependent:
            low, high = float(parameter.low), float(parameter.high)
            self._bounds = (low, high)
            if isinstance(parameter, Real) and low < high:
                # A narrow range such as 0 to 0.001 would round to a single value.
                self._decimals -= min(0, round(math.log10(high - low)))
                if parameter.log:
                    step_count = 9 * 10 ** max(precision - 1, 0) * math.log10(high / low)
                else:
                    step_count = (high - low) * 10.0 ** min(self._decimals, 300)
                self.size = min(self.size, max(2, round(min(step_count, 1e18)) + 1))

    def compute_levels(self, max_count: int) -> list[Level]:
        """Return at most `max_count` distinct values, evenly spaced over the whole domain."""
        count = int(min(max_count, self.size))
        if self._is_dependent:
            return [RelativePosition(unit) for unit in np.linspace(0, 1, count).tolist()]
        levels = self._space.get_levels(self._parameter.name, count)
        if len(levels) > count:  # a choice lists all its values
            levels = [levels[round(index)] for index in np.linspace(0, len(levels) - 1, count).tolist()]
        return list(dict.fromkeys(map(self._round_value, levels)))

    def sample_value(self, rng: np.random.Generator) -> Level:
        if not self._samples:
            parameter, units = self._parameter, rng.random(_VALUE_BATCH_SIZE)
            if self._is_dependent:
                self._samples = [RelativePosition(round(unit, self._precision)) for unit in units.tolist()]
            else:
                numbers = parameter.from_unit(units, *self._bounds).tolist()
                self._samples = [self._round_value(parameter.to_value(number)) for number in numbers]
        return self._samples.pop()

    def _round_value(self, value: Value) -> Value:
        if not isinstance(self._parameter, Real) or value in self._bounds:
            return value
        assert isinstance(value, float)
        # On a log scale the precision counts significant digits.
        rounded = (
            float(f"{value:.{self._precision}g}") if self._parameter.log else round(value, self._decimals)
        )
        low, high = self._bounds
        return min(max(rounded, low), high) + 0.0  # converts -0.0 to 0.0


class Fitness(NamedTuple):
    """The result of one evaluation; lower is better."""

    #: Infinite for a rejected config.
    failure_count: float
    #: Over the runs that did not fail.
    mean_cost: float


class Member(NamedTuple):
    state: SearchState
    config: Config
    fitness: Fitness


_REJECTED_FITNESS = Fitness(math.inf, 0.0)


def compute_wheel_weights(fitnesses: Sequence[Fitness]) -> list[float]:
    """Compute roulette-wheel weights: min + max - cost for those with the fewest failures, and 0 for the rest."""
    min_failures = min(fitnesses).failure_count
    costs = [cost for failure_count, cost in fitnesses if failure_count == min_failures]
    min_cost, max_cost = min(costs), max(costs)
    # The formula gives the worst member the weight `min_cost`, which is valid only if that is positive.
    min_weight = min_cost if min_cost > 0 else (max_cost - min_cost) / len(costs) or 1.0
    return [
        min_weight + (max_cost - cost) if failure_count == min_failures else 0.0
        for failure_count, cost in fitnesses
    ]


class EvocaSearch:
    """The state of one tuning."""

    def __init__(self, options: Evoca, engine: Engine) -> None:
        space = engine.space
        self.engine = engine
        self._guard = IncumbentGuard(engine)
        self._codec = SearchStateCodec(space)
        coarse_domains = [Domain(space, parameter, options.initial_precision) for parameter in space]
        max_domain_size = max(domain.size for domain in coarse_domains)
        default_size = int(min(max(max_domain_size, _MIN_DEFAULT_POPULATION), _MAX_DEFAULT_POPULATION))
        self._population_size = options.population or default_size
        self._levels = [domain.compute_levels(self._population_size) for domain in coarse_domains]
        self._domains = [Domain(space, parameter, options.precision) for parameter in space]
        self._tunable = [
            (index, parameter.name) for index, parameter in enumerate(space) if parameter.size > 1
        ]
        self._trial_count = (
            min(options.trials, len(engine.instances)) if engine.deterministic else options.trials
        )
        self._trials = self._generate_trials()
        self._all_configs = space.enumerate(_MAX_ENUMERATED_CONFIGS)
        self._untried = set(self._all_configs or ())
        self._rejected: set[Config] = set()
        #: Sorted best first.
        self.members: list[Member] = []

    def run(self) -> None:
        self.initialize_population()
        while self._all_configs is None or self._untried:
            self.run_generation()
        # Further generations could only repeat configs, and would keep the luckiest evaluation.
        ranked = dict.fromkeys([*(member.config for member in self.members), *self._all_configs])
        run_successive_halving(self.engine, [config for config in ranked if config not in self._rejected], 0)

    def initialize_population(self) -> None:
        """Evaluate the initial configs and the initial design in one batch, and keep the best."""
        initial = [(self._codec.to_state(config), config) for config in self.engine.initial]
        individuals = [*initial, *self.sample_initial_design()]
        requests = [request for _, config in individuals for request in self._make_requests(config)]
        try:
            self._add_members(individuals, self.engine.run(requests))
        except BudgetSpent as spent:
            # An incomplete evaluation counts only if there is no complete one.
            complete_runs = spent.runs[: len(spent.runs) - len(spent.runs) % self._trial_count]
            self._add_members(individuals, complete_runs or spent.runs)
            raise

    def _add_members(self, individuals: list[Individual], runs: list[Run]) -> None:
        for (state, config), start in zip(individuals, range(0, len(runs), self._trial_count), strict=False):
            fitness = self._compute_fitness(runs[start : start + self._trial_count])
            self.members.append(Member(state, config, fitness))
        self._rank_members()

    def sample_initial_design(self) -> list[Individual]:
        """Sample a Latin hypercube on the coarse levels."""
        rng, size = self.engine.rng, self._population_size
        columns = []
        for levels in self._levels:
            # Whole permutations, so that no level is used twice before all are used.
            indices = np.concatenate(
                [rng.permutation(len(levels)) for _ in range(math.ceil(size / len(levels)))]
            )
            columns.append([levels[index] for index in rng.permutation(indices[:size]).tolist()])
        states: list[SearchState] = list(zip(*columns, strict=True))
        for index in range(size):
            self._repair_state(states, index)
        individuals = []
        for state in states:
            if (config := self._codec.to_config(state)) is None:
                config = self.engine.space.sample(1, rng)[0]
                state = self._codec.to_state(config)
            individuals.append((state, config))
        return individuals

    def _repair_state(self, states: list[SearchState], index: int) -> None:
        """Make `states[index]` valid by swapping values with another state, which keeps the stratification."""
        rng = self.engine.rng
        if self._is_valid(states[index]):
            return
        for _ in range(_MAX_SAMPLING_ATTEMPTS):
            other_index = int(rng.integers(len(states)))
            state, other_state = list(states[index]), list(states[other_index])
            for column in np.flatnonzero(rng.random(len(state)) < 0.5).tolist():
                state[column], other_state[column] = other_state[column], state[column]
            # A later state may become invalid, because it is still to be repaired.
            if self._is_valid(tuple(state)) and (other_index > index or self._is_valid(tuple(other_state))):
                states[index], states[other_index] = tuple(state), tuple(other_state)
                return

    def _is_valid(self, state: SearchState) -> bool:
        return self._codec.to_config(state) is not None

    def run_generation(self) -> None:
        """Replace the worst member with a child, and the second worst with a mutant that beats the child."""
        child = self._evaluate_individual(*self.create_child())
        self.members[-1] = child
        try:
            mutant = self.find_better_mutant(child)
        except BudgetSpent:
            self._rank_members()
            raise
        if mutant is not None:
            self.members[-2] = mutant
        self._rank_members()

    def create_child(self) -> Individual:
        """Apply wheel crossover: take each parameter from a member chosen by roulette wheel."""
        members, rng = self.members, self.engine.rng
        cumulative_weights: Floats = np.cumsum(compute_wheel_weights([member.fitness for member in members]))
        for _ in range(_MAX_SAMPLING_ATTEMPTS):
            draws = rng.random(len(self._levels)) * cumulative_weights[-1]
            parent_indices = cumulative_weights[:-1].searchsorted(draws, side="right").tolist()
            state = tuple([members[index].state[column] for column, index in enumerate(parent_indices)])
            if (config := self._codec.to_config(state)) is not None:
                return state, config
        parent: Member = members[parent_indices[0]]
        return parent.state, parent.config

    def find_better_mutant(self, child: Member) -> Member | None:
        """Try random values for one active parameter of `child`, and return the first improvement."""
        rng = self.engine.rng
        active_indices = [index for index, name in self._tunable if name in child.config]
        if not active_indices:
            return None
        index = active_indices[int(rng.random() * len(active_indices))]
        for _ in self._levels[index]:
            state = (*child.state[:index], self._domains[index].sample_value(rng), *child.state[index + 1 :])
            config = self._codec.to_config(state)
            if config is None or config == child.config:
                continue
            if (mutant := self._evaluate_individual(state, config)).fitness < child.fitness:
                return mutant
        return None

    def _evaluate_individual(self, state: SearchState, config: Config) -> Member:
        return Member(state, config, self._compute_fitness(self.engine.run(self._make_requests(config))))

    def _make_requests(self, config: Config) -> list[Request]:
        return [Request(config, trial) for trial in islice(self._trials, self._trial_count)]

    def _generate_trials(self) -> Iterator[Trial]:
        """Yield new trials; for a deterministic target, a new sample of its instances for each evaluation."""
        engine = self.engine
        if not engine.deterministic:
            yield from engine.more_trials()
        trials = engine.trials(len(engine.instances))
        while True:
            for index in engine.rng.choice(len(trials), self._trial_count, replace=False).tolist():
                yield trials[index]

    def _compute_fitness(self, runs: Sequence[Run]) -> Fitness:
        config = runs[0].config
        costs = [run.cost for run in runs if run.cost < math.inf]
        if self._untried:
            self._untried.discard(config)
        if len(costs) < len(runs) and any(run.status is Status.REJECTED for run in runs):
            self._rejected.add(config)
        if self._rejected and config in self._rejected:
            return _REJECTED_FITNESS
        return Fitness(len(runs) - len(costs), sum(costs) / len(costs) if costs else 0.0)

    def _rank_members(self) -> None:
        """Sort and truncate the population, and recommend its best member."""
        members = self.members
        if self._rejected:  # a later evaluation can reject a member that has a good fitness
            members = [
                member._replace(fitness=_REJECTED_FITNESS) if member.config in self._rejected else member
                for member in members
            ]
        self.members = sorted(members, key=lambda member: member.fitness)[: self._population_size]
        configs_by_key = {m.config.key: m.config for m in self.members if m.fitness.failure_count < math.inf}
        if configs := list(configs_by_key.values()):
            self._guard.recommend(configs[0], configs[1 : 1 + _MAX_RUNNERS_UP])


@hookimpl
def tunery_tuners() -> dict[str, type[Evoca]]:
    return {"evoca": Evoca}
