"""Ablation analysis (Fawcett and Hoos 2016): a greedy path from a source config to a target config."""

import itertools
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from tunery.core.algorithms.racing import Race, RaceRules
from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.runs import BudgetSpent
from tunery.core.space import Space

_FIRST_TEST_TRIAL_COUNT = 5
_MAX_PAIRS = 500


def list_changed_parameters(source: Config, target: Config) -> list[str]:
    """Return the parameters that are active in both configs and have different values."""
    return [name for name in target if name in source and source[name] != target[name]]


def find_candidate_steps(space: Space, current: Config, goal: Config) -> dict[Config, tuple[str, ...]]:
    """Return the configs that take one value from `goal`, or two if every single change is forbidden.

    Each config maps to the parameters that it changes. A parameter that a change activates starts at its
    declared default, so that its own effect shows in a later step. Without one it takes the goal's value.
    """
    names = list_changed_parameters(current, goal)
    fallback_values = {name: value for name, value in goal.items() if not space[name].has_default}
    for change_size in (1, 2):
        changes = list(itertools.islice(itertools.combinations(names, change_size), len(names) + _MAX_PAIRS))
        configs = space.adapt(
            [{**fallback_values, **current, **{name: goal[name] for name in change}} for change in changes]
        )
        steps = {
            config: change
            for config, change in zip(configs, changes, strict=True)
            if config is not None and all(config.get(name) == goal[name] for name in change)
        }
        if steps:
            return steps
    return {}


@dataclass(frozen=True)
class Walk:
    """The search for the ablation path. It is a tuner, so that its races are budgeted, stored and resumed.

    The names of this class and of its fields are part of the identity of stored ablations.

    Attributes:
        start: The source config.
        goal: The target config.
        steps: The maximum number of raced steps.
        trials: The maximum number of trials per race.
    """

    start: Config
    goal: Config
    steps: int
    trials: int

    handles_judged: ClassVar[bool] = True

    def tune(self, engine: Engine) -> None:
        path = [self.start]
        # Run the goal first, so that a target that no longer works fails at once.
        engine.evaluate([self.goal], engine.trials(self.trials)[:1])
        with suppress(BudgetSpent):
            while len(path) <= self.steps and path[-1] != self.goal:
                steps = find_candidate_steps(engine.space, path[-1], self.goal)
                candidates = [config for config in steps if config not in path]
                ranking = self._rank_candidates(engine, candidates, len(path))
                if not ranking:
                    break
                path.append(ranking[0])
        engine.recommend(self.goal)
        engine.attach(path=[dict(config) for config in dict.fromkeys([*path, self.goal])])

    def _rank_candidates(self, engine: Engine, candidates: list[Config], step: int) -> list[Config]:
        """Race the candidates with the t-test, because the gain in the mean is what the ablation explains."""
        count = len(candidates)
        if count < 2:
            return candidates
        # Each later step has one candidate less. The budget is divided in proportion to the candidates.
        remaining_candidate_count = sum(range(count, max(count - 1 - self.steps + step, 1), -1))
        budget = max(
            engine.runs_left() * count // remaining_candidate_count, min(2 * count, engine.runs_left())
        )
        if budget < count:
            return []
        rules = RaceRules("t", first_test=min(_FIRST_TEST_TRIAL_COUNT, budget // count))
        race = Race(engine, candidates, rules)
        race.run(engine.trials(self.trials), budget)
        return race.rank_survivors()
