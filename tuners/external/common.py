"""What the wrappers share: the seed, the choice of capping, the failure penalty, and an exhausted space."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from tunery.plugins.sdk import (
    Config,
    Engine,
    InputError,
    Note,
    can_cap,
    run_successive_halving,
    with_penalties,
)


def draw_seed(engine: Engine) -> int:
    return int(engine.rng.integers(1, 2**31 - 1))


def resolve_capping(engine: Engine, capping: bool | None, default: bool) -> bool:
    """Return whether to cap runs. `default` applies if the option `capping` is None and capping is possible."""
    if capping and not can_cap(engine):
        raise InputError("'capping' needs run time as the objective, and a cutoff.")
    return can_cap(engine) and (default if capping is None else capping)


class FailurePenalty:
    """The cost of a failed run for a tool that needs a finite number: higher than any observed cost."""

    def __init__(self) -> None:
        self._min_cost = math.inf
        self.max_cost = -math.inf
        #: Infinite until a run has succeeded.
        self.value = math.inf

    def add_costs(self, costs: Iterable[float]) -> None:
        if finite_costs := list(filter(math.isfinite, costs)):
            self._min_cost = min(self._min_cost, *finite_costs)
            self.max_cost = max(self.max_cost, *finite_costs)
            self.value = float(with_penalties(np.array([self._min_cost, self.max_cost, math.inf]))[-1])


def spend_remaining_budget(engine: Engine, tool: str, finalists: Sequence[Config], trial_count: int) -> None:
    """Run `finalists` on more trials, because `tool` has no new config to propose."""
    text = (
        f"{tool} had no new config to propose after {engine.runs_spent:,} runs. "
        "The rest of the budget went to more trials of the best ones."
    )
    engine.attach(Note("The space is exhausted", text))
    run_successive_halving(engine, finalists, trial_count)
