"""Ant Colony System (Dorigo and Gambardella, 1997)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.targets.ants.construction import (
    Ants,
    build_nearest_neighbour_tour,
    build_tours,
    compute_tour_length,
    create_ants,
)
from tunery.targets.ants.trails import (
    NO_EDGE,
    Trails,
    blend_level,
    create_trails,
    get_or_create_edge,
    reserve_edges,
    update_tail_bounds,
)
from tunery.targets.common.kernels import inlined, kernel
from tunery.targets.common.tsp.deadline import NO_DEADLINE, Deadline
from tunery.targets.common.tsp.graph import Graph
from tunery.targets.common.tsp.tours import SearchResult, Tour

# The kernel returns after about this many construction steps, so that Python checks the deadline and handles
# signals.
_STEPS_PER_CALL = 2_000_000
_STEPS_PER_TIMED_CALL = 50_000


class Settings(NamedTuple):
    ant_count: int
    candidate_count: int
    alpha: float
    beta: float
    xi: float
    rho: float
    q0: float
    tau0: float


class BestTour(NamedTuple):
    tour: Tour
    edges: NDArray[np.uint32]  # record indices; edges[0] is NO_EDGE until they are looked up
    length: NDArray[np.float64]


def create_best_tour(tour: Tour, length: float) -> BestTour:
    return BestTour(tour.copy(), np.full(len(tour), NO_EDGE, np.uint32), np.array([length]))


def create_acs_trails(
    graph: Graph, initial_length: float, candidate_count: int, alpha: float, beta: float, tau0: float
) -> tuple[Trails, float]:
    """Return the trails and `deposit_scale`: a tour moves its edges towards level `deposit_scale / length`."""
    # A tour deposits 1 / length, and level 1 is the initial pheromone tau0 / (city_count * initial_length).
    city_count = len(graph.distances)
    deposit_scale = city_count * max(initial_length, graph.min_tour_length) / tau0
    return create_trails(
        graph, candidate_count, alpha, beta, city_count / tau0, deposit_scale / graph.min_tour_length
    ), deposit_scale


def solve(
    graph: Graph, settings: Settings, seed: int, max_tours: float = math.inf, deadline: Deadline = NO_DEADLINE
) -> SearchResult:
    """Search until `max_tours` tours are built or `deadline` expires."""
    city_count = len(graph.distances)
    if city_count == 1:
        return SearchResult(np.zeros(1, np.uint16), 0.0, 0)
    ants = create_ants(settings.ant_count, city_count, seed)
    initial_length = build_nearest_neighbour_tour(graph, ants)
    best = create_best_tour(ants.tours[0], initial_length)
    trails, deposit_scale = create_acs_trails(
        graph, initial_length, settings.candidate_count, settings.alpha, settings.beta, settings.tau0
    )
    steps_per_call = _STEPS_PER_TIMED_CALL if deadline.is_set else _STEPS_PER_CALL
    batch_size = settings.ant_count * max(1, steps_per_call // (city_count * settings.ant_count))
    q0, xi, rho = float(settings.q0), float(settings.xi), float(settings.rho)
    tour_count = 0
    while True:
        trails = reserve_edges(trails, city_count)
        requested_count = int(min(batch_size, max_tours - tour_count))
        tour_count += _run_iterations(graph, trails, ants, best, requested_count, deposit_scale, q0, xi, rho)
        if tour_count >= max_tours or deadline.has_expired():
            return SearchResult(best.tour, float(best.length[0]), tour_count)


@kernel
def _run_iterations(
    graph: Graph,
    trails: Trails,
    ants: Ants,
    best: BestTour,
    max_tours: int,
    deposit_scale: float,
    q0: float,
    xi: float,
    rho: float,
) -> int:
    """Build `max_tours` tours, or fewer if the edge records may overflow. Return the number built."""
    city_count, tour_count = len(best.tour), 0
    while tour_count < max_tours and trails.edge_count[0] + city_count <= len(trails.edges):
        ant_count = min(len(ants.tours), max_tours - tour_count)
        build_tours(graph, trails, ants, ant_count, q0, xi)
        tour_count += ant_count
        for ant in range(ant_count):
            update_best_tour(best, ants.tours[ant], compute_tour_length(graph, ants.tours[ant]))
        apply_global_update(graph, trails, best, deposit_scale, rho)
    return tour_count


@inlined
def update_best_tour(best: BestTour, tour: Tour, length: float) -> bool:
    """Copy `tour` to `best` if it is shorter, and return whether it was."""
    if length >= best.length[0]:
        return False
    best.length[0], best.edges[0] = length, NO_EDGE
    for step in range(len(tour)):
        best.tour[step] = tour[step]
    return True


@inlined
def apply_global_update(
    graph: Graph, trails: Trails, best: BestTour, deposit_scale: float, rho: float
) -> None:
    """Apply the global pheromone update, which changes only the edges of the best-so-far tour."""
    if best.edges[0] == NO_EDGE:
        for step in range(len(best.tour)):
            best.edges[step] = get_or_create_edge(graph, trails, best.tour[step - 1], best.tour[step])
    target_level = deposit_scale / max(best.length[0], graph.min_tour_length)
    for step in range(len(best.tour)):
        blend_level(trails, best.edges[step], rho, target_level)
    update_tail_bounds(trails)
