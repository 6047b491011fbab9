"""Optuna: a sampler proposes a config, whose value is its mean cost on a fixed set of trials.

A trial of Optuna, which evaluates one config, is called a proposal here. A step is the index of one of our trials.
"""

import heapq
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

lazy import optuna

from tunery.plugins.sdk import Categorical, Config, Engine, IncumbentGuard, Integer, Real, option
from tunery.tuners.external.requirements import require_package
lazy from tunery.tuners.external.common import FailurePenalty, draw_seed, spend_remaining_budget
lazy from tunery.tuners.external.encoding import decode_config, encode_config, is_dependent

_MIN_VERSION = "5.0"
_SAMPLER_CLASS_NAMES = {
    "tpe": "TPESampler",
    "gp": "GPSampler",
    "cmaes": "CmaEsSampler",
    "nsgaii": "NSGAIISampler",
    "qmc": "QMCSampler",
    "random": "RandomSampler",
}
_SAMPLER_REQUIREMENTS = {"gp": ("torch", "2.0"), "cmaes": ("cmaes", "0.12")}
#: After this many consecutive proposals that are forbidden or known, a new random config is enqueued.
_MAX_IDLE_PROPOSALS = 10
#: For choosing the number of trials under a time budget, whose number of runs is unknown at the start.
_ASSUMED_RUN_COUNT = 1000
_MAX_FINALISTS = 16
_MAX_RUNNERS_UP = 4


@dataclass(frozen=True)
class Optuna:
    """Optuna's TPE, or another of its samplers, on the mean of several trials (needs optuna)."""

    sampler: Literal["tpe", "gp", "cmaes", "nsgaii", "qmc", "random"] = option("tpe", "Optuna's sampler.")
    pruner: Literal["none", "wilcoxon"] = option(
        "none", "Optuna's pruner; wilcoxon stops a config that is likely to be worse than the best."
    )
    trials: int | None = option(
        None,
        "The number of trials per config; by default sqrt(runs / 10), and twice that with the pruner.",
        ge=1,
    )
    p_threshold: float = option(
        0.1, "The p-value below which the Wilcoxon pruner stops a config.", gt=0, lt=1
    )

    def __post_init__(self) -> None:
        require_package("optuna", _MIN_VERSION)
        if self.sampler in _SAMPLER_REQUIREMENTS:
            require_package(*_SAMPLER_REQUIREMENTS[self.sampler])

    def tune(self, engine: Engine) -> None:
        with _silence_optuna():
            OptunaSearch(self, engine).run()


@contextmanager
def _silence_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            # The pruner warns when the best config so far is a failed one.
            warnings.filterwarnings("ignore", message=".*WilcoxonPruner")
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class OptunaSearch:
    """The state of one tuning."""

    def __init__(self, options: Optuna, engine: Engine) -> None:
        self._engine = engine
        self._space = engine.space
        self._guard = IncumbentGuard(engine)
        self._is_pruning = options.pruner == "wilcoxon"
        default_trial_count = self._compute_default_trial_count()
        self._trials = engine.trials(options.trials or default_trial_count)
        self._create_study = partial(
            optuna.create_study,
            study_name="tunery",
            sampler=self._create_sampler(options.sampler),
            pruner=optuna.pruners.WilcoxonPruner(p_threshold=options.p_threshold),
        )
        self._study = self._create_study()
        #: Only the study's runs: `engine.own_history` also has those of the guard. A failure is infinite.
        self._costs: dict[Config, list[float]] = {}
        #: Each config's value in the study.
        self._values: dict[Config, float] = {}
        self._failed_steps: dict[Config, list[int]] = {}
        #: The configs with a failure, by proposal number.
        self._failed_proposals: dict[int, Config] = {}
        self._penalty = FailurePenalty()
        #: The cost of a failure in the study. It follows `_penalty` only when a cost reaches it.
        self._failure_cost = math.inf
        self._is_study_stale = False
        engine.attach(optuna={"version": optuna.__version__, "trials": len(self._trials)})

    def _compute_default_trial_count(self) -> int:
        engine = self._engine
        run_count = engine.budget_left().runs
        if engine.time_limited():
            run_count = min(run_count, _ASSUMED_RUN_COUNT)
        trial_count = max(1, round(math.sqrt(run_count / 10) * (2 if self._is_pruning else 1)))
        return engine.block * math.ceil(trial_count / engine.block)

    def _create_sampler(self, name: str) -> Any:
        arguments: dict[str, Any] = {"seed": draw_seed(self._engine)}
        if name == "tpe":
            # Without groups, the multivariate model omits every parameter that is ever inactive.
            arguments |= {"multivariate": True, "group": any(self._space.structure.parents)}
        elif name == "qmc":
            arguments["scramble"] = True  # or else every seed gives the same points
        return getattr(optuna.samplers, _SAMPLER_CLASS_NAMES[name])(**arguments)

    def run(self) -> None:
        engine = self._engine
        queue, idle_count = list(engine.initial), 0
        while True:
            if idle_count >= _MAX_IDLE_PROPOSALS and not queue:
                queue = self._space.sample_distinct(1, engine.rng, exclude=self._values)
                if not queue:
                    break
            known_count = len(self._values)
            self._evaluate_proposal(queue.pop(0) if queue else None)
            idle_count = 0 if len(self._values) > known_count else idle_count + 1
        spend_remaining_budget(engine, "Optuna", self._find_best_configs(), len(self._trials))

    def _evaluate_proposal(self, fixed_config: Config | None) -> None:
        """Ask for a proposal, evaluate it and tell the result. A `fixed_config` replaces the sampler's choice."""
        if fixed_config is not None:
            self._enqueue_config(fixed_config)
        proposal = self._study.ask()
        proposed_config = decode_config(self._space, partial(self._suggest_number, proposal))
        config = proposed_config if fixed_config is None else fixed_config
        if self._space.structure.constraints:
            proposal.set_constraint("forbidden", float(config is None))
        if config is None:
            self._study.tell(proposal, math.inf)
            return
        if config not in self._values:
            if self._is_pruning:
                self._run_until_pruned(config, proposal)
            else:
                self._run_steps(config, list(range(len(self._trials))))
            self._values[config] = self._compute_value(config)
        self._study.tell(proposal, self._values[config])
        if config in self._failed_steps:
            self._failed_proposals[proposal.number] = config
        if self._is_study_stale:
            self._rebuild_study()
        if best_configs := self._find_best_configs():
            self._guard.recommend(best_configs[0], best_configs[1 : 1 + _MAX_RUNNERS_UP])

    def _enqueue_config(self, config: Config) -> None:
        self._study.enqueue_trial(
            {
                parameter.name: number
                if isinstance(parameter, Real) or is_dependent(parameter)
                else int(number)
                for parameter, number in zip(self._space, encode_config(self._space, config), strict=True)
                if parameter.name in config and parameter.size > 1
            }
        )

    def _rebuild_study(self) -> None:
        """Copy the study with failures at the current `_failure_cost`, since a finished proposal is immutable."""
        self._is_study_stale = False
        self._values |= {config: self._compute_value(config) for config in self._failed_steps}
        proposals = self._study.get_trials()
        for number, config in self._failed_proposals.items():
            proposal = proposals[number]
            proposal.value = self._values[config]
            if self._is_pruning and math.isfinite(proposal.value):
                proposal.intermediate_values |= dict.fromkeys(self._failed_steps[config], self._failure_cost)
        self._study = self._create_study()
        self._study.add_trials(proposals)

    def _suggest_number(self, proposal: Any, index: int) -> float:
        parameter = self._space.parameters[index]
        name = parameter.name
        if is_dependent(parameter):  # the joint model would omit a parameter whose range changes
            return float(proposal.suggest_float(name, 0, 1))
        if isinstance(parameter, Real | Integer):
            suggest = proposal.suggest_float if isinstance(parameter, Real) else proposal.suggest_int
            return float(suggest(name, parameter.low, parameter.high, log=parameter.log))
        if isinstance(parameter, Categorical):
            return float(proposal.suggest_categorical(name, list(range(parameter.size))))
        return float(proposal.suggest_int(name, 0, int(parameter.size) - 1))

    def _find_best_configs(self) -> list[Config]:
        """Sort the best configs by failure rate, then by value. The pruner never stops the lowest value."""

        def get_rank_key(config: Config) -> tuple[float, float]:
            return len(self._failed_steps.get(config, ())) / len(self._costs[config]), self._values[config]

        configs = (config for config, value in self._values.items() if math.isfinite(value))
        return heapq.nsmallest(_MAX_FINALISTS, configs, key=get_rank_key)

    def _run_steps(self, config: Config, steps: list[int]) -> None:
        """Run `config` on the trials at `steps`, and keep `_failure_cost` above every cost."""
        costs = self._engine.evaluate([config], [self._trials[step] for step in steps])[0].tolist()
        self._costs.setdefault(config, []).extend(costs)
        self._penalty.add_costs(costs)
        is_valid = self._penalty.max_cost < self._failure_cost < math.inf
        if not is_valid or not self._failed_steps:
            self._is_study_stale |= bool(self._failed_steps) and self._failure_cost != self._penalty.value
            self._failure_cost = self._penalty.value
        if failed_steps := [step for step, cost in zip(steps, costs, strict=True) if math.isinf(cost)]:
            self._failed_steps.setdefault(config, []).extend(failed_steps)

    def _compute_value(self, config: Config) -> float:
        costs = self._costs[config]
        failure_cost = math.inf if self._engine.rejected(config) else self._failure_cost
        return sum(cost if math.isfinite(cost) else failure_cost for cost in costs) / len(costs)

    def _run_until_pruned(self, config: Config, proposal: Any) -> None:
        """Run the trials in a new random order, as the pruner's manual advises, until it stops `config`."""
        for step in self._engine.rng.permutation(len(self._trials)).tolist():
            self._run_steps(config, [step])
            if math.isinf(self._compute_value(config)):
                break
            costs = self._costs[config]
            proposal.report(costs[-1] if math.isfinite(costs[-1]) else self._failure_cost, step)
            if len(costs) < len(self._trials) and proposal.should_prune():
                break
