"""The `aco-tsp` target. Every command imports this module, so numpy and numba load lazily."""

import math
from dataclasses import dataclass, replace
from typing import Any

from tunery.plugins.sdk import Config, make_unknown_name_error, option
from tunery.targets.common.tsp.parameters import CategoricalSpec, NumericSpec
from tunery.targets.common.tsp.target import TspTarget
lazy from tunery.plugins.sdk import Space
lazy from tunery.targets.ants.aco_solver import Settings, solve
lazy from tunery.targets.common.tsp.graph import Graph
lazy from tunery.targets.common.tsp.tours import SearchResult

TUNING_WORK = 4000


_LOCAL_SEARCH_CONDITION = "localsearch != 0"

# Names, ranges and conditions are those of the field's standard scenario for ACOTSP.
_PARAMETERS: dict[str, NumericSpec | CategoricalSpec] = {
    "algorithm": CategoricalSpec(("as", "mmas", "eas", "ras", "acs"), default="mmas"),
    "localsearch": CategoricalSpec((0, 1, 2, 3), default=3),
    "alpha": NumericSpec(0, 5, default=1, limits=(0, 1e6)),
    "beta": NumericSpec(0, 10, default=2, limits=(0, 1e6)),
    "rho": NumericSpec(0.01, 1, default=0.2, limits=(1e-6, 1)),
    "ants": NumericSpec(5, 100, default=25, limits=(1, 1000), is_integer=True),
    "q0": NumericSpec(0, 1, default=0.9, limits=(0, 1), when="algorithm == 'acs'"),
    "rasrank": NumericSpec(1, 100, default=6, limits=(1, 10**6), is_integer=True, when="algorithm == 'ras'"),
    "elitistants": NumericSpec(
        1, 750, default=25, limits=(0, 10**6), is_integer=True, when="algorithm == 'eas'"
    ),
    "nnls": NumericSpec(5, 50, default=20, limits=(1, 1000), is_integer=True, when=_LOCAL_SEARCH_CONDITION),
    "dlb": CategoricalSpec((0, 1), default=1, when=_LOCAL_SEARCH_CONDITION),
}


@dataclass(frozen=True)
class AcoTsp(TspTarget):
    """Five ant colony algorithms with local search, on the symmetric travelling salesman problem."""

    work: int | None = option(None, "Stop after this much work, in units of one tour construction.", ge=1)

    def _get_limits(self) -> dict[str, float | None]:
        return {**super()._get_limits(), "work": self.work}

    def space(self) -> Space:
        parameters = [spec.to_parameter(name) for name, spec in _PARAMETERS.items()]
        return Space(parameters, forbidden="alpha == 0 & beta == 0")

    def with_fixed_work(self) -> AcoTsp:
        return self if self._has_fixed_work else replace(self, work=TUNING_WORK)

    def _warm_up(self, graph: Graph) -> None:
        AcoTsp(tours=1)._solve(graph, Config({"localsearch": 1}), seed=0)

    def _solve(self, graph: Graph, config: Config, seed: int) -> SearchResult:
        limited = self.with_fixed_work()
        return solve(
            graph,
            Settings(**_parse_config(config)),
            seed,
            max_tours=limited.tours or math.inf,
            max_work=limited.work or math.inf,
            deadline=self._start_deadline(),
        )


def _parse_config(config: Config) -> dict[str, Any]:
    """Return a validated value for every parameter, with defaults for those that `config` omits."""
    for name in config:
        if name not in _PARAMETERS:
            raise make_unknown_name_error("parameter", name, _PARAMETERS)
    values = {name: spec.parse(name, config.get(name, spec.default)) for name, spec in _PARAMETERS.items()}
    if (
        "q0" not in config and values["algorithm"] != "acs"
    ):  # a user's space may activate it for any algorithm
        values["q0"] = 0.0
    return values
