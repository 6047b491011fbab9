"""A chain of tuners: each starts from the best configs and the narrowed space of the one before."""

import math
from contextlib import suppress
from dataclasses import dataclass

from tunery.core.engine.engine import Engine
from tunery.core.errors import InputError
from tunery.core.findings import Note, Table
from tunery.core.runs import BudgetSpent
from tunery.core.space import Space
from tunery.core.tuner import Tuner, get_capabilities, get_minimum_runs


@dataclass(frozen=True)
class Stage:
    """One tuner of a chain.

    Attributes:
        name: Its name in the report.
        tuner: The tuner.
        share: Its fraction of the whole budget. Stages without one divide the rest equally.
    """

    name: str
    tuner: Tuner
    share: float | None = None


@dataclass(frozen=True)
class Chain:
    """A tuner that runs its stages in order."""

    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        if min(self.shares) <= 0 or sum(self.shares) > 1 + 1e-9:
            raise InputError("the shares of a chain must be positive, and leave some budget for each stage.")

    @property
    def shares(self) -> list[float]:
        explicit_shares = [stage.share for stage in self.stages if stage.share is not None]
        equal_share = (1 - sum(explicit_shares)) / max(len(self.stages) - len(explicit_shares), 1)
        return [equal_share if stage.share is None else stage.share for stage in self.stages]

    @property
    def varies_work(self) -> bool:
        return all(get_capabilities(stage.tuner).varies_work for stage in self.stages)

    @property
    def budget_advice(self) -> str:
        advice = (get_capabilities(stage.tuner).budget_advice for stage in self.stages)
        return " ".join(dict.fromkeys(filter(None, advice)))

    def minimum_runs(self, space: Space) -> int:
        return max(
            math.ceil(get_minimum_runs(stage.tuner, space) * sum(self.shares) / share - 1e-9)
            for stage, share in zip(self.stages, self.shares, strict=True)
        )

    def tune(self, engine: Engine) -> None:
        space, initial, shares, rows = engine.space, engine.initial, self.shares, []
        for index, stage in enumerate(self.stages):
            earlier_run_count = engine.runs_spent
            # A share of the remainder, so that budget that a stage does not spend passes on.
            inner = engine.stage(shares[index] / sum(shares[index:]), space, initial)
            with suppress(BudgetSpent):
                stage.tuner.tune(inner)
            with suppress(BudgetSpent):
                while inner.outstanding:
                    inner.collect()
            outcome = inner.outcome
            rows.append((stage.name, len(space.tunable), engine.runs_spent - earlier_run_count))
            if outcome.headline is not None and index == len(self.stages) - 1:
                engine.conclude(outcome.headline)
            elif outcome.headline is not None:
                engine.attach(Note(f"What {stage.name} found", outcome.headline))
            engine.attach(*outcome.findings, **outcome.data)
            best = [outcome.best, *outcome.runners_up] if outcome.best is not None else inner.best_seen()
            if outcome.best is not None:
                engine.recommend(outcome.best, outcome.runners_up, outcome.rule)
            if outcome.space is not None:
                engine.narrow(space := outcome.space)
            adapted = dict.fromkeys(space.adapt([*best, *engine.initial]))
            initial = [config for config in adapted if config is not None and not engine.rejected(config)]
        engine.attach(Table("Stages", ["tuner", "parameters tuned", "runs"], rows))
