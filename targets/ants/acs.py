"""The `acs-tsp` target. Every command imports this module, so numpy and numba load lazily."""

import math
from dataclasses import dataclass
from typing import ClassVar

from tunery.plugins.sdk import Config
from tunery.targets.common.tsp.parameters import NumericSpec
from tunery.targets.common.tsp.target import IteratedTarget
lazy from tunery.targets.ants.colony_system import Settings, solve
lazy from tunery.targets.common.tsp.graph import Graph
lazy from tunery.targets.common.tsp.tours import SearchResult

# Ranges and defaults are those of Fallahi, Amiri and Yaghini (2014), Tables 6 and 2.
_PARAMETERS = {
    "iterations": NumericSpec(100, 400, default=250, limits=(1, 10**9), is_integer=True),
    "ants": NumericSpec(4, 30, default=10, limits=(1, 10_000), is_integer=True),
    "candidates": NumericSpec(0.1, 0.8, default=0.15, limits=(0, 1)),
    "alpha": NumericSpec(1, 13, default=1, limits=(0, 1e6)),
    "beta": NumericSpec(1, 13, default=2, limits=(0, 1e6)),
    "xi": NumericSpec(0.01, 0.99, default=0.1, limits=(0, 1)),
    "rho": NumericSpec(0.01, 0.99, default=0.1, limits=(0, 1)),
    "q0": NumericSpec(0.01, 0.99, default=0.9, limits=(0, 1)),
    "tau0": NumericSpec(1, 1.5, default=1, limits=(1e-6, 1e6)),
}


@dataclass(frozen=True)
class AcsTsp(IteratedTarget):
    """Ant Colony System on the symmetric travelling salesman problem."""

    parameters: ClassVar = _PARAMETERS
    tuning_tour_count: ClassVar = 2500  # the default `iterations` times the default `ants`

    def _warm_up(self, graph: Graph) -> None:
        AcsTsp(tours=1)._solve(graph, Config({"candidates": 0}), seed=0)

    def _solve(self, graph: Graph, config: Config, seed: int) -> SearchResult:
        values = self._parse_config(config)
        ant_count = values.pop("ants")
        max_tours = self._get_max_tours(values.pop("iterations") * ant_count)
        city_count = len(graph.distances)
        # The parameter `candidates` is a fraction of the cities.
        candidate_count = min(max(math.floor(values.pop("candidates") * city_count + 0.5), 1), city_count - 1)
        settings = Settings(ant_count, candidate_count, **values)
        return solve(graph, settings, seed, max_tours, self._start_deadline())
