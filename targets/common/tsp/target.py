"""The base classes of the TSP targets. Every command imports this module, so numpy and numba load lazily."""

import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from tunery.plugins.sdk import (
    Config,
    InputError,
    Instance,
    Job,
    Measurement,
    SpaceError,
    Target,
    make_unknown_name_error,
    option,
)
from tunery.targets.common.tsp.deadline import Deadline
from tunery.targets.common.tsp.parameters import NumericSpec
lazy from tunery.plugins.sdk import Space
lazy from tunery.targets.common.tsp.graph import Graph
lazy from tunery.targets.common.tsp.problem import Problem, load_problem, read_instance
lazy from tunery.targets.common.tsp.sources import compute_features, read_cities
lazy from tunery.targets.common.tsp.tours import SearchResult


@dataclass(frozen=True)
class TspTarget(Target):
    """A solver for the symmetric TSP. The cost is the gap, in per cent, to the optimum or to a lower bound."""

    tours: int | None = option(None, "Stop after this many tours.", ge=1)
    seconds: float | None = option(None, "Stop after this many seconds.", gt=0)
    optima: Path | None = option(None, "A table of instance names and their optimal lengths.")
    tour: bool = option(False, "Store the best tour in the details of each run.")
    cpu_time: bool = option(False, "Measure and limit a run's seconds in CPU time, not wall time.")

    def __post_init__(self) -> None:
        for name, value in self._get_limits().items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"the option '{name}' must be a finite number > 0, got {value}.")

    def _get_limits(self) -> dict[str, float | None]:
        """Return the options that end a run, by name."""
        return {"tours": self.tours, "seconds": self.seconds}

    @property
    def _has_fixed_work(self) -> bool:
        return any(value is not None for value in self._get_limits().values())

    def _start_deadline(self) -> Deadline:
        return Deadline(self.seconds, time.thread_time if self.cpu_time else time.perf_counter)

    @abstractmethod
    def _solve(self, graph: Graph, config: Config, seed: int) -> SearchResult:
        """Run the algorithm once, within the target's limits."""

    def reproducible(self, config: Config) -> bool:
        return self.seconds is None

    def check(self, instance: Instance) -> None:
        read_instance(instance, self.optima)

    def features(self, instance: Instance) -> dict[str, float]:
        return compute_features(read_cities(instance))

    def load(self, instance: Instance) -> Problem:
        problem = load_problem(instance, self.optima)
        self._warm_up(problem.graph)
        return problem

    @abstractmethod
    def _warm_up(self, graph: Graph) -> None:
        """Compile the kernels or load them from the cache, so that this is not part of a run's time."""

    def run(self, job: Job) -> Measurement:
        problem: Problem = job.instance
        start_time = time.thread_time()
        result = self._solve(problem.graph, job.config, job.seed)
        measurement = problem.to_measurement(result.length, result.tour_count)
        if self.cpu_time:
            measurement.seconds = time.thread_time() - start_time
        if self.tour:
            measurement.details = {
                "tour": [city + problem.first_city_number for city in result.tour.tolist()]
            }
        return measurement


@dataclass(frozen=True)
class IteratedTarget(TspTarget):
    """A solver with numeric parameters, of which `iterations` sets the work unless an option fixes it."""

    parameters: ClassVar[Mapping[str, NumericSpec]]
    tuning_tour_count: ClassVar[int]

    def space(self) -> Space:
        return Space(
            spec.to_parameter(name)
            for name, spec in self.parameters.items()
            if not (name == "iterations" and self._has_fixed_work)
        )

    def for_space(self, space: Space) -> Target:
        self._check_names(list(space.names))
        return self

    def with_fixed_work(self) -> Self:
        return self if self._has_fixed_work else replace(self, tours=self.tuning_tour_count)

    def _get_max_tours(self, iteration_tour_count: int) -> float:
        return (self.tours or math.inf) if self._has_fixed_work else iteration_tour_count

    def _check_names(self, names: list[str]) -> None:
        for name in names:
            if name not in self.parameters:
                raise make_unknown_name_error("parameter", name, self.parameters)
        if "iterations" in names and self._has_fixed_work:
            raise SpaceError(
                "'iterations' has no effect when the option 'tours' or 'seconds' fixes the work of a run, "
                "as it does in tuning. Remove the parameter, and set one of those options."
            )

    def _parse_config(self, config: Config) -> dict[str, Any]:
        """Return a validated value for every parameter, with defaults for those that `config` omits."""
        self._check_names(list(config))
        return {
            name: spec.parse(name, config.get(name, spec.default)) for name, spec in self.parameters.items()
        }
