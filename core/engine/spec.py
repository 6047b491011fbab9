"""What to tune, and how the caller follows the tuning."""

import math
import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, Protocol

import numpy as np
import scipy

from tunery.core.engine.engine import Engine
from tunery.core.engine.identity import compute_run_identity, compute_search_identity
from tunery.core.errors import BudgetError, InputError
from tunery.core.events import Observer
from tunery.core.jsonable import to_jsonable
from tunery.core.options import get_changed_options
from tunery.core.results import TuningInfo
from tunery.core.scenario import Budget, Scenario
from tunery.core.storage.records import Identity
from tunery.core.tuner import Rule, Tuner, get_capabilities, get_minimum_runs


class PluginResolver(Protocol):
    """What the core needs of the plugin registry."""

    def find_tuner_name(self, tuner: object) -> str | None:
        """Return the name under which the class of `tuner` is registered, if it is."""

    def build_rule(self, kind: str, data: Mapping[str, Any]) -> Rule:
        """Rebuild a stored rule."""


def _do_nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class TuningHooks:
    """Callbacks of a tuning."""

    #: Receives all events but `RunFinished`.
    observe: Observer = _do_nothing
    #: Receives `RunFinished`. It is separate because an event for each run adds overhead.
    observe_runs: Observer | None = None
    #: Receives the engine each time before the tuner starts.
    on_tuner_start: Callable[[Engine], None] = _do_nothing
    #: Is called each time before the engine raises `BudgetSpent`.
    on_budget_spent: Callable[[], None] = _do_nothing
    #: Is called when the result is stored, before its final test.
    on_test_start: Callable[[], None] = _do_nothing


@dataclass(frozen=True)
class TuningSpec:
    """A scenario, a tuner and a seed. Construction raises if the tuner cannot take the scenario."""

    scenario: Scenario
    tuner: Tuner
    tuner_name: str
    seed: int
    plugins: PluginResolver
    #: If set, the final test orders its instances by this seed, which the tunings of a comparison share.
    test_order_seed: int | None = None

    def __post_init__(self) -> None:
        scenario, capabilities = self.scenario, get_capabilities(self.tuner)
        if scenario.budget == Budget():
            raise BudgetError(
                "there is no budget. Give runs, seconds or target seconds, such as `runs=1000`."
            )
        if scenario.target.judged and not capabilities.handles_judged:
            raise InputError(
                f"the target's costs come from an evaluator, which the tuner '{self.tuner_name}' cannot use. "
                "Use iterated-race."
            )
        if (scenario.budget.runs or math.inf) < (min_runs := get_minimum_runs(self.tuner, scenario.space)):
            raise BudgetError(
                f"the tuner '{self.tuner_name}' needs at least {min_runs:,} runs for this space, but the budget is "
                f"{scenario.budget.runs:,}. Raise `runs=`, or choose another tuner. "
                f"{capabilities.budget_advice}".strip()
            )

    @cached_property
    def identities(self) -> tuple[Identity, Identity]:
        """The run identity and the search identity, in the current format."""
        return self.compute_identities(2)

    def compute_identities(self, identity_format: int) -> tuple[Identity, Identity]:
        return (
            compute_run_identity(self.scenario, self.seed, identity_format),
            compute_search_identity(self.scenario, self.tuner, self.plugins.find_tuner_name, identity_format),
        )


def build_info(scenario: Scenario, seed: int, workers: int, tuner_name: str | None = None) -> TuningInfo:
    default, default_source = scenario.default
    options = get_changed_options(scenario.target)
    return TuningInfo(
        scenario=scenario.name,
        tuner=tuner_name,
        seed=seed,
        workers=workers,
        space=scenario.space.to_data(),
        objectives=(scenario.objective,),
        cutoff=scenario.cutoff,
        default=dict(default),
        default_source=default_source,
        versions={
            "python": platform.python_version(),
            "tunery": version("tunery"),
            "numpy": np.__version__,
            "scipy": scipy.__version__,
        },
        target_name=scenario.target_name,
        target_options={
            name: to_jsonable(value) if isinstance(value, int | float) else None
            for name, value in options.items()
        },
        user_features=tuple(sorted({name for row in scenario.features.values() for name in row})),
    )
