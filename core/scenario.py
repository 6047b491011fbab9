"""A scenario: target, space, instances, objective and budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tunery.core.config import Config
from tunery.core.errors import BudgetError, InputError
from tunery.core.objective import MissingLimitsError, Objective
from tunery.core.space import Space
from tunery.core.target import Instance, Target

MAX_RUNS = 100_000_000
MAX_INSTANCES = 1_000_000
_MAX_CUTOFF_SECONDS = 1e9


def check_instance_count(count: int) -> None:
    """Raise an InputError if `count` exceeds `MAX_INSTANCES`."""
    if count > MAX_INSTANCES:
        raise InputError(f"the scenario is over the limit of {MAX_INSTANCES:,} instances.")


@dataclass(frozen=True)
class FilePattern:
    """A glob that is relative to `directory`. By default it matches every file below it."""

    directory: Path
    pattern: str = "**/*"


@dataclass(frozen=True)
class Budget:
    """The limits of a tuning, which stops at the first one that it reaches. None means no limit.

    Attributes:
        runs: The number of target runs.
        seconds: The wall-clock time.
        target_seconds: The sum of the run times of all runs.

    Raises:
        BudgetError: A limit is not a positive number, or `runs` is not an integer of at most `MAX_RUNS`.
    """

    runs: int | None = None
    seconds: float | None = None
    target_seconds: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not (isinstance(limit, int | float) and 0 < limit < math.inf):
                raise BudgetError(f"the budget's {name} must be a positive number, not {limit!r}.")
        if self.runs is not None and (self.runs != int(self.runs) or self.runs > MAX_RUNS):
            raise BudgetError(
                f"the budget's runs must be a whole number of at most {MAX_RUNS:,}, not {self.runs!r}."
            )

    @property
    def limits(self) -> tuple[float, float, float]:
        """`(runs, seconds, target_seconds)`, with infinity for no limit."""
        return self.runs or math.inf, self.seconds or math.inf, self.target_seconds or math.inf


@dataclass(frozen=True)
class TestPlan:
    """The settings of the final test, which compares the tuned config with the default.

    Attributes:
        instances: The test instances. Without any, the training instances are used with new seeds.
        trials: The number of trials. None derives it from the budget, and 0 skips the test.
        target: The target of the test, if its options differ from those of the tuning.
        cutoff: The cutoff of the test in seconds, if it differs from the scenario's.
        runners_up: The number of runners-up to test as well.
        trajectory: Whether to test every earlier recommendation as well.
    """

    __test__ = False  # not a pytest class

    instances: tuple[Instance, ...] = ()
    trials: int | None = None
    target: Target | None = None
    cutoff: float | None = None
    runners_up: int = 0
    trajectory: bool = False


@dataclass(frozen=True)
class Scenario:
    """A tuning problem, independent of the tuner. `load_scenario` builds one from a file or from arguments.

    Attributes:
        target: The algorithm to tune.
        space: The parameters to tune.
        instances: The training instances. A problem without instances has one placeholder.
        budget: The limits of the tuning.
        objective: The metric to optimise, and the cost of a failed run.
        cutoff: The time limit of a run in seconds, or None.
        deterministic: Whether the cost is independent of the seed, so that a config runs once per instance.
        initial: The configs that tuners start from.
        features: The user's features by instance name. They add to and override the target's own.
        test: The settings of the final test, with the test instances. Tuners never see them.
        shuffle: Whether instances are used in random order.
        block: The size of the consecutive blocks of instances that are shuffled as units.
        best_known: The best known mean test cost, in the user's direction, at which regret is 0.
        median_random: The mean test cost of the median random config, at which regret is 1. A comparison
            measures this value and `best_known` if they are None.
        name: The name in reports and in the default output directory.
        target_name: The name under which the target's class is registered, if it is.
        instance_patterns: The directories and globs in which the training and test instances were found.

    Raises:
        InputError: There are no instances or over `MAX_INSTANCES`, a cutoff is not positive, the instances do
            not divide into blocks, or an objective of several metrics lacks limits or has a judged target.
    """

    target: Target
    space: Space
    instances: tuple[Instance, ...] = (Instance("none"),)
    budget: Budget = Budget()
    objective: Objective = Objective()
    cutoff: float | None = None
    deterministic: bool = False
    initial: tuple[Config, ...] = ()
    features: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    test: TestPlan = TestPlan()
    shuffle: bool = True
    block: int = 1
    best_known: float | None = None
    median_random: float | None = None
    name: str = "scenario"
    target_name: str | None = None
    instance_patterns: tuple[FilePattern, ...] = ()

    def __post_init__(self) -> None:
        if any(goal.low is None for goal in self.objective.goals):
            raise MissingLimitsError(self.objective.goals)
        if self.objective.goals and self.target.judged:
            raise InputError(
                "an evaluator's costs are relative, so they cannot be combined with other metrics."
            )
        if not self.instances:
            raise InputError("the scenario has no instances.")
        check_instance_count(max(len(self.instances), len(self.test.instances)))
        for cutoff in (self.cutoff, self.test.cutoff):
            if cutoff is not None and not 0 < cutoff < _MAX_CUTOFF_SECONDS:
                raise InputError(f"the cutoff must be a positive number of seconds, not {cutoff}.")
        if self.block < 1 or len(self.instances) % self.block:
            raise InputError(f"{len(self.instances)} instances do not divide into blocks of {self.block}.")

    @property
    def default(self) -> tuple[Config, str]:
        """The config that the result is tested against, and a description of its source.

        It is the space's default, unless that lacks a declared value and there is an initial config.
        """
        undeclared = [
            parameter.name
            for parameter in self.space.tunable
            if parameter.name in self.space.default and not parameter.has_default
        ]
        if not undeclared:
            return self.space.default, "declared"
        if self.initial:
            return self.initial[0], "the first initial config"
        if any(parameter.has_default for parameter in self.space.tunable):
            return self.space.default, f"declared, with the centre for {', '.join(undeclared)}"
        return self.space.default, "the centre of the space, as none is declared"

    def get_features(self, instance: Instance) -> dict[str, float]:
        """Return the features of an instance.

        Args:
            instance: A training or test instance.

        Returns:
            The target's features by name, updated with the user's.
        """
        return {**self.target.features(instance), **self.features.get(instance.name, {})}
