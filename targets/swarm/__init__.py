"""The `pso-tsp` target. Every command imports this module, so numpy and numba load lazily."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tunery.plugins.sdk import Config, Target, hookimpl
from tunery.targets.common.tsp.parameters import NumericSpec
from tunery.targets.common.tsp.target import IteratedTarget
lazy from tunery.targets.common.tsp.graph import Graph
lazy from tunery.targets.common.tsp.tours import SearchResult
lazy from tunery.targets.swarm.solver import solve

_INSTANCE_KINDS = ("circle", "colonies", "uniform")

# The ranges are those of Dobslaw's slides (2010), and the defaults their centre.
_PARAMETERS = {
    "iterations": NumericSpec(100, 500, default=300, limits=(1, 10**9), is_integer=True),
    "population": NumericSpec(50, 150, default=100, limits=(1, 10_000), is_integer=True),
    "alpha": NumericSpec(0.5, 0.99, default=0.75, limits=(0, 1)),
    "beta": NumericSpec(0.5, 0.99, default=0.75, limits=(0, 1)),
}


@dataclass(frozen=True)
class PsoTsp(IteratedTarget):
    """A discrete particle swarm on the symmetric travelling salesman problem."""

    parameters: ClassVar = _PARAMETERS
    tuning_tour_count: ClassVar = 10_000

    def _warm_up(self, graph: Graph) -> None:
        PsoTsp(tours=1)._solve(graph, Config({}), seed=0)

    def _solve(self, graph: Graph, config: Config, seed: int) -> SearchResult:
        values = self._parse_config(config)
        max_tours = self._get_max_tours(values.pop("iterations") * values["population"])
        return solve(graph, seed, max_tours, self._start_deadline(), **values)


@hookimpl
def tunery_targets() -> Mapping[str, type[Target]]:
    return {"pso-tsp": PsoTsp}


@hookimpl
def tunery_scenarios() -> Mapping[str, Mapping[str, Any]]:
    return {
        "pso-tsp": {
            "description": "A particle swarm on circle, colony and uniform maps of 50 cities",
            "target": "pso-tsp",
            "instances": [f"{kind}:50:{seed}" for seed in range(1, 7) for kind in _INSTANCE_KINDS],
            "test_instances": [f"{kind}:50:{seed}" for seed in range(101, 107) for kind in _INSTANCE_KINDS],
            "budget": {"runs": 1000},
        }
    }
