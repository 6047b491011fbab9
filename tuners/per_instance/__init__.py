"""A config for each instance, after the framework in Dobslaw's slides (2010). The details are tunery's design."""

from dataclasses import dataclass

from tunery.plugins.sdk import Engine, Space, hookimpl, option
from tunery.tuners.per_instance.rule import NetworkRule
lazy from tunery.tuners.per_instance.search import PerInstanceSearch


@dataclass(frozen=True)
class PerInstance:
    """Trains a neural network from instance features to parameters, on designed experiments per instance."""

    hidden: int = option(8, "Units in the network's hidden layer.", ge=1, le=1000)
    folds: int = option(5, "Folds of the cross-validation over instances.", ge=2, le=100)
    validation: float = option(0.25, "The share of the budget for the cross-validation's runs.", gt=0, lt=1)

    def minimum_runs(self, space: Space) -> int:
        return 100

    def tune(self, engine: Engine) -> None:
        PerInstanceSearch(self, engine).run()


@hookimpl
def tunery_tuners() -> dict[str, type[PerInstance]]:
    return {"per-instance": PerInstance}


@hookimpl
def tunery_rules() -> dict[str, type[NetworkRule]]:
    return {NetworkRule.kind: NetworkRule}
