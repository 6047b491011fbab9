"""The base tuner of the three methods: plan a design, run it, report the indices and narrow the space."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from tunery.plugins.sdk import (
    BudgetError,
    Engine,
    InputError,
    Request,
    Scenario,
    Space,
    option,
    run_successive_halving,
)
from tunery.tuners.sensitivity.analysis import analyse_observations, find_best_configs
from tunery.tuners.sensitivity.design import Design, Plan
from tunery.tuners.sensitivity.factors import Factors
from tunery.tuners.sensitivity.findings import build_findings, format_headline
from tunery.tuners.sensitivity.observations import run_design
from tunery.tuners.sensitivity.verification import MIN_CHECK_RUNS, count_check_runs, verify_screening

_MAX_RUNS = 5_000_000
_MAX_DESIGN_VALUES = 40_000_000  # points x factors
_DEFAULT_REPLICATES = 2
_PILOT_RUN_COUNT = 16
# The share of the budget that is reserved for verifying the fixable parameters.
_CHECK_SHARE = 0.3
# A time budget gives only an estimate of the remaining runs, and a truncated design is of little use, so
# plan for this share of the estimate.
_TIME_BUDGET_SHARE = 0.6


@dataclass(frozen=True)
class SensitivityMethod(ABC):
    """The options and the tuning sequence that all sensitivity methods share."""

    label: ClassVar[str]
    varies_work: ClassVar[bool] = True
    budget_advice: ClassVar[str] = "Morris needs far fewer runs: use the method or tuner 'morris'."
    #: Whether, on a small budget, blocks run on different instances instead of all on the same subset.
    can_rotate_instances: ClassVar[bool] = False

    samples: int | None = option(
        None, "The sample size; by default the largest that the budget allows.", ge=1
    )
    replicates: int | None = option(
        None,
        f"The number of seeds per point and instance; {_DEFAULT_REPLICATES} by default, to measure noise.",
        ge=1,
        le=1000,
    )
    max_instances: int = option(20, "The maximum number of instances per point.", ge=1)
    negligible: float = option(
        0.01, "The total share of the variance below which a parameter can be fixed.", ge=0, le=0.1
    )
    fixed: dict[str, Any] = field(
        default_factory=dict, metadata={"description": "Values to hold constant, by parameter name."}
    )
    distributions: dict[str, str] = field(
        default_factory=dict,
        metadata={"description": "Input distributions by parameter name, such as 'normal(0.5, 0.1)'."},
    )
    #: The design size that `bind_scenario` chose.
    _plan: Plan | None = None

    @abstractmethod
    def plan_design(self, factor_count: int, max_points: int | None) -> Plan:
        """Plan the largest design within `max_points`, but at least the minimum; the default size for None."""

    @abstractmethod
    def build_design(self, factors: Factors, plan: Plan, rng: np.random.Generator) -> Design:
        """Sample the points of a plan."""

    def minimum_runs(self, space: Space) -> int:
        """Return the runs of the smallest design."""
        factor_count = len(self._build_factors(space))
        return (self._plan or self._fit_plan(factor_count, 1, deterministic=False, max_runs=0)).run_count

    def bind_scenario(self, scenario: Scenario, max_runs: int | None) -> tuple[Self, int]:
        """Choose the design size for a scenario: the default, or the largest within `max_runs`.

        Returns:
            A copy of this method with that size, and an upper bound on its runs, verification included.
        """
        factor_count, instance_count = len(self._build_factors(scenario.space)), len(scenario.instances)
        plan = self._fit_plan(factor_count, instance_count, scenario.deterministic, max_runs)
        if not self.can_rotate_instances:
            plan = plan._replace(instances=min(instance_count, self.max_instances))
        if max_runs is not None and plan.run_count > max_runs:
            raise BudgetError(
                f"{self.label} needs at least {plan.run_count:,} runs here ({plan.point_count:,} points x "
                f"instances {plan.instances} x replicates {plan.replicates}), but the budget is {max_runs:,}. "
                f"Raise `runs=` or omit it. {self.budget_advice}".strip()
            )
        total_runs = plan.run_count + count_check_runs(plan, factor_count)
        return replace(self, _plan=plan), total_runs if max_runs is None else min(total_runs, max_runs)

    def tune(self, engine: Engine) -> None:
        """Run the analysis, recommend the best design point, and narrow the space."""
        factors = self._build_factors(engine.space)
        # `engine.rng` changes at a restart. This generator does not, so the design reuses its stored runs.
        rng = np.random.default_rng(engine.trials(1)[0].seed)
        if (plan := self._plan or self._plan_for_remaining_budget(engine, factors)) is None:
            return
        design = self.build_design(factors, plan, rng)
        configs, forbidden_count = factors.to_configs(design.points.reshape(-1, len(factors)), rng)
        observations = run_design(engine, design, configs, rotate_instances=self.can_rotate_instances)
        if observations is None:
            cause = f"The budget ended before {self.label} had enough of its {plan.run_count:,} runs."
            self._report_insufficient_budget(engine, cause)
            return
        analysis = analyse_observations(
            engine, self.label, design, observations, forbidden_count, self.negligible
        )
        best_configs = find_best_configs(observations)
        engine.recommend(best_configs[0], best_configs[1:])
        screening = verify_screening(engine, factors, plan, analysis.screening, rng)
        analysis = replace(analysis, screening=screening)
        engine.narrow(factors.space.fix(screening.fixable))
        engine.attach(*build_findings(analysis), **analysis.to_data())
        engine.conclude(format_headline(analysis))
        if self._plan is None and self.samples is None and not engine.time_limited():
            # Spend the remaining budget, and any that is added later, on the best configs.
            run_successive_halving(engine, best_configs, 0)

    def _build_factors(self, space: Space) -> Factors:
        return Factors(space, self.fixed, self.distributions)

    def _fit_plan(
        self, factor_count: int, instance_count: int, deterministic: bool, max_runs: int | None
    ) -> Plan:
        """Plan the design, its instances and its replicates within `max_runs`, reserving verification runs."""
        replicates = 1 if deterministic else self.replicates or _DEFAULT_REPLICATES
        instance_count = min(instance_count, self.max_instances)

        def build_plan(design_runs: int | None) -> Plan:
            max_points = None
            if design_runs is not None:
                runs_per_point = instance_count * replicates
                max_points = min(design_runs // runs_per_point, _MAX_DESIGN_VALUES // factor_count)
            plan = self.plan_design(factor_count, max_points)
            return plan._replace(instances=instance_count, replicates=replicates)

        if max_runs is None:
            plan = build_plan(None)
        else:
            max_runs = min(max_runs, _MAX_RUNS)
            # With rotation, drop instances to keep the default sample size; without, only to keep the minimum.
            min_points = self.plan_design(factor_count, None if self.can_rotate_instances else 0).point_count
            instance_count = min(instance_count, max(1, max_runs // (min_points * replicates)))
            plan = build_plan(max_runs)
            reserved_runs = min(
                count_check_runs(plan, factor_count),
                max(int(_CHECK_SHARE * max_runs), MIN_CHECK_RUNS),
                max_runs - build_plan(0).run_count,
            )
            if reserved_runs >= MIN_CHECK_RUNS:
                plan = build_plan(max_runs - reserved_runs)
        if plan.run_count > _MAX_RUNS or plan.point_count * factor_count > _MAX_DESIGN_VALUES:
            raise InputError(
                f"{plan.run_count:,} runs at {plan.point_count:,} points of {factor_count:,} factors are over "
                f"the limit of {_MAX_RUNS:,} runs or {_MAX_DESIGN_VALUES:,} values. Use fewer samples, "
                f"instances or factors. {self.budget_advice}".strip()
            )
        return plan

    def _plan_for_remaining_budget(self, engine: Engine, factors: Factors) -> Plan | None:
        if engine.time_limited():
            pilot_configs = factors.space.sample(_PILOT_RUN_COUNT, engine.rng)
            engine.run(map(Request, pilot_configs, engine.more_trials(), strict=False))
        remaining_runs = engine.runs_left()
        max_runs = int(remaining_runs * _TIME_BUDGET_SHARE) if engine.time_limited() else remaining_runs
        plan = self._fit_plan(len(factors), len(engine.instances), engine.deterministic, max_runs)
        # After a restart, a design with a fixed sample size finds its runs in the cache.
        cached_runs = engine.runs_spent if self.samples else 0
        if plan.run_count <= remaining_runs + cached_runs:
            return plan
        cause = f"{self.label} needs {plan.run_count:,} runs, but the budget allows about {remaining_runs:,}."
        self._report_insufficient_budget(engine, cause)
        return None

    def _report_insufficient_budget(self, engine: Engine, cause: str) -> None:
        engine.conclude(f"{cause} There are no indices. Raise the budget. {self.budget_advice}".strip())
