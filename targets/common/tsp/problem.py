"""A loaded instance, and the cost of its tours."""

from dataclasses import dataclass
from pathlib import Path

from tunery.plugins.sdk import InputError, Instance, Measurement
from tunery.targets.common.tsp.cities import Cities
from tunery.targets.common.tsp.graph import Graph, build_graph
from tunery.targets.common.tsp.optima import find_published_optimum, find_user_optimum
from tunery.targets.common.tsp.sources import read_cities
lazy from tunery.targets.common.tsp.lower_bound import compute_lower_bound

_RELATIVE_TOLERANCE = 1e-9  # sums of fractional distances depend on their order


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    graph: Graph
    first_city_number: int
    reference: float  # the optimum if it is known, else a lower bound
    is_optimum_known: bool

    def to_measurement(self, length: float, tour_count: int) -> Measurement:
        """Return the measurement of a run. Its cost is the excess of `length` over the reference, in per cent."""
        if self.is_optimum_known and length < self.reference * (1 - _RELATIVE_TOLERANCE):
            raise InputError(
                f"{self.name}: a tour of length {length:.15g} is shorter than the optimum given for it, "
                f"{self.reference:.15g}. Correct or remove its row in the 'optima' table."
            )
        cost = 100 * max(length - self.reference, 0.0) / (self.reference or self.graph.min_tour_length)
        gap = {"gap": cost} if self.is_optimum_known else {}
        return Measurement(cost, {"length": length, **gap, "tours": tour_count})


def read_instance(instance: Instance, optima_path: Path | None) -> tuple[Cities, float | None]:
    """Return the cities and the user's optimum for them, without loading numba."""
    cities = read_cities(instance)
    if optima_path is None:
        return cities, None
    source = str(instance.value) if isinstance(instance.value, str | Path) else ""
    # The NAME inside a file is not used: an edited copy keeps it.
    return cities, find_user_optimum(Path(optima_path), [source, instance.name])


def load_problem(instance: Instance, optima_path: Path | None) -> Problem:
    cities, user_optimum = read_instance(instance, optima_path)
    graph = build_graph(cities)
    published_optimum = find_published_optimum(graph.distances)
    min_length = compute_lower_bound(graph) if published_optimum is None else published_optimum
    if user_optimum is not None and user_optimum < min_length * (1 - _RELATIVE_TOLERANCE):
        raise InputError(
            f"{optima_path}: the optimum of {instance.name} cannot be {user_optimum:.15g}, because no tour is "
            f"shorter than {min_length:.15g}. Correct or remove its row."
        )
    is_optimum_known = user_optimum is not None or published_optimum is not None
    return Problem(
        instance.name, graph, cities.first_city_number, user_optimum or min_length, is_optimum_known
    )
