"""The main loop of `aco-tsp`: any of the five ant algorithms, with or without local search."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.targets.ants.ant_systems import (
    ACS,
    ALGORITHMS,
    MMAS,
    UpdateRule,
    create_ant_system_trails,
    create_update_rule,
    update_pheromone,
)
from tunery.targets.ants.colony_system import (
    BestTour,
    apply_global_update,
    create_acs_trails,
    create_best_tour,
    update_best_tour,
)
from tunery.targets.ants.construction import (
    Ants,
    build_nearest_neighbour_tour,
    build_tours,
    compute_tour_length,
    create_ants,
)
from tunery.targets.ants.local_search import (
    CITY_SCANS,
    EXCHANGES,
    MOVE_EVALUATIONS,
    NO_SEARCH,
    SWAPS,
    TWO_OPT,
    LocalSearch,
    create_local_search,
    improve_tour,
)
from tunery.targets.ants.trails import Trails, reserve_edges
from tunery.targets.common.kernels import inlined, kernel
from tunery.targets.common.tsp.deadline import NO_DEADLINE, Deadline
from tunery.targets.common.tsp.graph import Graph
from tunery.targets.common.tsp.tours import SearchResult

_MAX_CANDIDATE_COUNT = 20
_ACS_XI = 0.1  # the local evaporation rate of Ant Colony System

# The cost of each counted operation in construction steps, fitted to CPU times of random configs.
_CITY_SCAN_COST = 0.3
_MOVE_EVALUATION_COST = 0.23
_EXCHANGE_COST = 2.0
_SWAP_COST = 0.12
_DEPOSIT_COST = 0.5
_REFRESH_COST = 0.5

# The kernel returns after about this many construction steps, so that Python checks the deadline and handles
# signals.
_STEPS_PER_CALL = 50_000

_PROGRESS_DTYPE = np.dtype(
    [
        ("built_count", np.int64),  # tours built in this iteration
        ("evaluated_count", np.int64),  # of those, the tours that are improved and evaluated
        ("tour_count", np.int64),  # tours evaluated in all iterations
        ("step_count", np.int64),
        ("deposit_count", np.int64),
        ("refresh_count", np.int64),
    ]
)


class Settings(NamedTuple):
    algorithm: str
    localsearch: int
    alpha: float
    beta: float
    rho: float
    ants: int
    q0: float
    rasrank: int
    elitistants: int
    nnls: int
    dlb: int


class _Colony(NamedTuple):
    ants: Ants
    lengths: NDArray[np.float64]
    best: BestTour
    q0: float
    deposit_scale: float  # used only by Ant Colony System
    max_new_edges: int  # edge records that one iteration can create
    progress: NDArray[Any]


def solve(
    graph: Graph,
    settings: Settings,
    seed: int,
    max_tours: float = math.inf,
    max_work: float = math.inf,
    deadline: Deadline = NO_DEADLINE,
) -> SearchResult:
    """Search until any limit is reached. One unit of `max_work` is the construction of one tour."""
    city_count = len(graph.distances)
    if city_count == 1:
        return SearchResult(np.zeros(1, np.uint16), 0.0, 0)
    algorithm, candidate_count = ALGORITHMS[settings.algorithm], min(_MAX_CANDIDATE_COUNT, city_count - 1)
    ants = create_ants(settings.ants, city_count, seed)
    search = create_local_search(graph, settings.localsearch, settings.nnls, bool(settings.dlb))
    length = build_nearest_neighbour_tour(graph, ants)
    if search.kind != NO_SEARCH:
        length = run_local_search(graph, search, TWO_OPT, ants.tours[0], ants.rng_state)
    best = create_best_tour(ants.tours[0], length)
    elite_weight = {"eas": settings.elitistants, "ras": settings.rasrank}.get(settings.algorithm, 0)
    rule = create_update_rule(
        graph, algorithm, float(settings.rho), elite_weight, search.kind != NO_SEARCH, best
    )
    if algorithm == ACS:
        trails, deposit_scale = create_acs_trails(
            graph, length, candidate_count, settings.alpha, settings.beta, 1
        )
    else:
        rule, trails = create_ant_system_trails(
            graph, rule, settings.ants, candidate_count, settings.alpha, settings.beta
        )
        deposit_scale = 0.0
    max_new_edges = city_count * (1 if algorithm in (ACS, MMAS) else min(settings.ants + 1, city_count // 2))
    progress = np.zeros(1, _PROGRESS_DTYPE)
    colony = _Colony(
        ants, np.zeros(settings.ants), best, float(settings.q0), deposit_scale, max_new_edges, progress
    )
    steps_per_call = _STEPS_PER_CALL * (1.0 if deadline.is_set else 40.0)
    while True:
        trails = reserve_edges(trails, max_new_edges)
        is_finished = _advance_colony(
            graph,
            trails,
            rule,
            search,
            colony,
            float(max_tours),
            float(max_work) * city_count,
            steps_per_call,
        )
        if is_finished or deadline.has_expired():
            return SearchResult(best.tour, float(best.length[0]), int(progress[0]["tour_count"]))


@kernel
def run_local_search(graph: Graph, search: LocalSearch, kind: int, tour: Any, rng_state: Any) -> float:
    """Improve `tour` in place, and return its length."""
    improve_tour(graph, search, kind, tour, rng_state)
    return compute_tour_length(graph, tour)


@inlined
def _compute_work(search: LocalSearch, colony: _Colony) -> float:
    """Return the work done so far, in construction steps."""
    progress, operation_counts = colony.progress[0], search.operation_counts
    search_work = (
        _CITY_SCAN_COST * operation_counts[CITY_SCANS]
        + _MOVE_EVALUATION_COST * operation_counts[MOVE_EVALUATIONS]
    )
    search_work += _EXCHANGE_COST * operation_counts[EXCHANGES] + _SWAP_COST * operation_counts[SWAPS]
    pheromone_work = _DEPOSIT_COST * progress["deposit_count"] + _REFRESH_COST * progress["refresh_count"]
    return float(progress["step_count"] + search_work + pheromone_work)


@kernel
def _advance_colony(
    graph: Graph,
    trails: Trails,
    rule: UpdateRule,
    search: LocalSearch,
    colony: _Colony,
    max_tours: float,
    max_steps: float,
    steps_per_call: float,
) -> bool:
    """Build and evaluate tours one at a time.

    Return True at `max_tours` or `max_steps`. Return False after `steps_per_call` more steps, or if the edge
    records may overflow.
    """
    ants, best, progress = colony.ants, colony.best, colony.progress[0]
    city_count = len(graph.distances)
    return_threshold = steps_per_call + _compute_work(search, colony)
    while trails.edge_count[0] + colony.max_new_edges <= len(trails.edges):
        if progress["evaluated_count"] == progress["built_count"]:
            remaining_tours = max(np.ceil((max_steps - _compute_work(search, colony)) / city_count), 1.0)
            ant_count = int(min(len(ants.tours), max_tours - progress["tour_count"], remaining_tours))
            build_tours(graph, trails, ants, ant_count, colony.q0, _ACS_XI if rule.algorithm == ACS else 0.0)
            progress["built_count"], progress["evaluated_count"] = ant_count, 0
        tour = ants.tours[progress["evaluated_count"]]
        if search.kind == NO_SEARCH:
            length = compute_tour_length(graph, tour)
        else:
            length = run_local_search(graph, search, search.kind, tour, ants.rng_state)
        update_best_tour(best, tour, length)
        colony.lengths[progress["evaluated_count"]] = length
        progress["evaluated_count"] += 1
        progress["tour_count"] += 1
        progress["step_count"] += city_count
        if progress["evaluated_count"] == len(ants.tours):
            if rule.algorithm == ACS:
                apply_global_update(graph, trails, best, colony.deposit_scale, rule.rho)
            else:
                progress["deposit_count"] += city_count * update_pheromone(
                    graph, trails, rule, ants.tours, colony.lengths, best
                )
            progress["refresh_count"] += trails.edge_count[0]
        work = _compute_work(search, colony)
        if progress["tour_count"] >= max_tours or work >= max_steps:
            return True
        if work >= return_threshold:
            break
    return False
