"""The analysis of a design's runs: for each metric, on the mean over the instances and on each instance."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tunery.plugins.sdk import Config, Engine, Floats
from tunery.tuners.sensitivity.design import Design
from tunery.tuners.sensitivity.effects import Effects, estimate_effects
from tunery.tuners.sensitivity.observations import Observations
from tunery.tuners.sensitivity.screening import Screening, screen_factors

_BEST_CONFIG_COUNT = 5
_FAILURE_METRIC = "failure rate"


@dataclass(frozen=True)
class MetricEffects:
    """The effects on one metric: on its mean over the instances, and on each instance."""

    overall: Effects
    by_instance: dict[str, Effects]

    def to_data(self, factor_names: list[str]) -> dict[str, Any]:
        instances = {name: effects.to_data(factor_names) for name, effects in self.by_instance.items()}
        return {**self.overall.to_data(factor_names), "instances": instances}


@dataclass(frozen=True)
class Analysis:
    """A finished sensitivity analysis.

    Attributes:
        method_label: The display name of the method.
        design: The design.
        observations: Its outputs.
        by_metric: The effects on each metric, the objective first.
        screening: The parameters that can be fixed.
        active_fractions: The fraction of the points at which each factor is active.
        forbidden_count: The number of forbidden points that were repaired.
        scenario_instance_count: The number of training instances, including those that were not run.
        threshold: The share of the variance below which a factor is negligible.
    """

    method_label: str
    design: Design
    observations: Observations
    by_metric: dict[str, MetricEffects]
    screening: Screening
    active_fractions: Floats
    forbidden_count: int
    scenario_instance_count: int
    threshold: float

    @property
    def metric(self) -> str:
        """The name of the objective's metric."""
        return next(iter(self.by_metric))

    @property
    def objective_effects(self) -> Effects:
        return self.by_metric[self.metric].overall

    def to_data(self) -> dict[str, Any]:
        design, factors, observations = self.design, self.design.factors, self.observations
        metrics = {name: effects.to_data(factors.names) for name, effects in self.by_metric.items()}
        return {
            "indices": metrics[self.metric]["indices"],
            "noise": metrics[self.metric]["noise"],
            "fixable": self.screening.fixable,
            "sensitivity": {
                "method": self.method_label.lower(),
                "metric": self.metric,
                "samples": observations.block_count if design.is_paired else design.plan.samples,
                "repeats": None if design.is_paired else observations.block_count,
                "points": len(observations.configs),
                "replicates": len(observations.costs),
                "instances": observations.instance_count,
                "spread": design.spread_description,
                "held": factors.fixed_values,
                "kept": self.screening.kept,
                "check": self.screening.evidence and asdict(self.screening.evidence),
                "active": dict(zip(factors.names, self.active_fractions, strict=True)),
                "forbidden_points": self.forbidden_count,
                "failure_rate": observations.is_failed.mean(),
                "metrics": metrics,
            },
        }


def analyse_observations(
    engine: Engine,
    method_label: str,
    design: Design,
    observations: Observations,
    forbidden_count: int,
    threshold: float,
) -> Analysis:
    """Estimate the effects on every metric, and select the candidates for fixing."""
    objective, factors = engine.objective, design.factors
    outputs_by_metric = {objective.metric: objective.sign * observations.impute_costs()}
    outputs_by_metric |= {name: observations.impute_metric(name) for name in observations.metrics}
    if observations.is_failed.any():
        outputs_by_metric[_FAILURE_METRIC] = observations.is_failed.astype(float)
    by_metric = {
        metric: _estimate_metric_effects(engine, design, observations, metric, outputs)
        for metric, outputs in outputs_by_metric.items()
    }
    failure_rate = unpenalized_cost = None
    if _FAILURE_METRIC in by_metric:
        failure_rate = by_metric[_FAILURE_METRIC].overall
        costs = observations.impute_costs(keep_penalties=False)
        unpenalized_cost = _estimate_metric_effects(
            engine, design, observations, objective.metric, costs
        ).overall
    active_fractions = np.array(
        [np.mean([name in config for config in observations.configs]) for name in factors.names]
    )
    free_defaults = {
        name: value for name, value in engine.default.items() if name not in factors.fixed_values
    }
    screening = screen_factors(
        factors,
        by_metric[objective.metric].overall,
        failure_rate=failure_rate,
        unpenalized_cost=unpenalized_cost,
        active_fractions=active_fractions,
        change_count=observations.block_count * (1 if design.is_paired else design.plan.samples),
        configs=observations.configs,
        threshold=threshold,
        default=factors.space.adapt([free_defaults])[0] or factors.space.default,
    )
    return Analysis(
        method_label,
        design,
        observations,
        by_metric,
        screening,
        active_fractions,
        forbidden_count,
        len(engine.instances),
        threshold,
    )


def _estimate_metric_effects(
    engine: Engine, design: Design, observations: Observations, metric: str, outputs: Floats
) -> MetricEffects:
    is_time = metric == "seconds" or (metric == engine.objective.metric and engine.objective.timed)
    deterministic = engine.deterministic and not is_time
    if not observations.is_crossed:
        # Blocks ran on different instances, whose means are not variance that a parameter causes.
        centred = observations.centre_by_instance(outputs)
        return MetricEffects(estimate_effects(design, centred.mean(axis=-1), deterministic=deterministic), {})
    overall = estimate_effects(design, outputs.mean(axis=-1), deterministic=deterministic)
    labels, instances = _make_unique_labels(engine.instances), observations.instances[0]
    if len(instances) == 1:
        return MetricEffects(overall, {labels[instances[0]]: overall})
    by_instance = {
        labels[instance]: estimate_effects(design, outputs[..., slot], deterministic=deterministic)
        for slot, instance in enumerate(instances)
    }
    return MetricEffects(overall, by_instance)


def _make_unique_labels(names: list[str]) -> list[str]:
    if len(set(names)) == len(names):
        return names
    return [f"{name} ({number})" for number, name in enumerate(names, start=1)]


def find_best_configs(observations: Observations) -> list[Config]:
    """Find the design's best configs, by failure rate and then by mean cost, centred on each instance."""
    costs = observations.centre_by_instance(observations.impute_costs()).mean(axis=(0, 3)).ravel()
    failure_rates = np.isinf(observations.costs).mean(axis=(0, 3)).ravel()
    ids_by_config: dict[Config, int] = {}
    ids = np.array([ids_by_config.setdefault(config, len(ids_by_config)) for config in observations.configs])
    sort_keys = [np.bincount(ids, values) / np.bincount(ids) for values in (costs, failure_rates)]
    configs = list(ids_by_config)
    return [configs[index] for index in np.lexsort(sort_keys)[:_BEST_CONFIG_COUNT]]
