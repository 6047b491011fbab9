"""Tour construction by the pseudorandom proportional rule of Ant Colony System.

With `q0` = `xi` = 0 it is the random proportional rule of Ant System and its variants.
Notation: m ants and n cities. trails.py defines levels, keys, slots, heads and tails.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.targets.ants.trails import (
    NO_EDGE,
    SLOT_MASK,
    Trails,
    blend_level,
    compute_heuristic,
    compute_weight,
    find_edge,
    find_far_edge,
    follow_far_edge,
)
from tunery.targets.common.kernels import draw_integer, draw_uniform, from_bits, inlined, kernel
from tunery.targets.common.tsp.graph import HEAD_SIZE, Graph
from tunery.targets.common.tsp.tours import Tour

# All bits set or none, so that `key & unvisited[city]` masks a visited city without a branch.
UNVISITED = -1
VISITED = 0
NO_SLOT = SLOT_MASK

type VisitMask = NDArray[np.int8]


class Ants(NamedTuple):
    tours: Tour  # (m, n)
    unvisited: VisitMask  # (m, n)
    rng_state: NDArray[np.uint64]


def create_ants(ant_count: int, city_count: int, seed: int) -> Ants:
    rng_state = np.random.SeedSequence(seed % 2**128).generate_state(1, np.uint64).astype(np.uint64)
    return Ants(
        np.zeros((ant_count, city_count), np.uint16), np.zeros((ant_count, city_count), np.int8), rng_state
    )


@inlined
def compute_tour_length(graph: Graph, tour: Tour) -> float:
    length, previous = 0.0, tour[-1]
    for step in range(len(tour)):
        length += graph.distances[previous, tour[step]]
        previous = tour[step]
    return length


@inlined
def _start_tour(ants: Ants, ant: int, start_city: int) -> None:
    for city in range(ants.unvisited.shape[1]):
        ants.unvisited[ant, city] = UNVISITED
    ants.tours[ant, 0] = start_city
    ants.unvisited[ant, start_city] = VISITED


@kernel
def build_nearest_neighbour_tour(graph: Graph, ants: Ants) -> float:
    """Build the nearest-neighbour tour from city 0 as the tour of ant 0, and return its length."""
    _start_tour(ants, 0, 0)
    tour, unvisited = ants.tours[0], ants.unvisited[0]
    for step in range(1, len(tour)):
        slot = 0
        while unvisited[graph.neighbours[tour[step - 1], slot]] == VISITED:
            slot += 1
        tour[step] = graph.neighbours[tour[step - 1], slot]
        unvisited[tour[step]] = VISITED
    return compute_tour_length(graph, tour)


@inlined
def build_tours(graph: Graph, trails: Trails, ants: Ants, ant_count: int, q0: float, xi: float) -> None:
    """Build one tour for each of `ant_count` ants, advancing the ants in lockstep.

    An ant selects the unvisited candidate of maximum weight with probability `q0`, and otherwise samples one in
    proportion to its weight. The local update moves the level of the traversed edge towards 1 at the rate `xi`.
    """
    city_count = len(graph.distances)
    uniform_scale = 1.0 / (1.0 - q0)
    for ant in range(ant_count):
        _start_tour(ants, ant, draw_integer(ants.rng_state, city_count))
    for step in range(1, city_count):
        for ant in range(ant_count):
            city, unvisited = ants.tours[ant, step - 1], ants.unvisited[ant]
            uniform = draw_uniform(ants.rng_state)
            if uniform < q0:
                slot = _select_greedy(graph, trails, city, unvisited)
            elif trails.is_logarithmic:
                slot = _select_by_log_roulette(graph, trails, city, unvisited, (uniform - q0) * uniform_scale)
            else:
                slot = _select_by_roulette(
                    graph, trails, city, unvisited, (uniform - q0) * uniform_scale, ants.rng_state
                )
            if slot != NO_SLOT:
                next_city = graph.neighbours[city, np.uint64(slot)]
                edge = trails.edge_indices[np.uint64(city * trails.row_width + slot)]
            else:
                next_city, edge = _select_non_candidate(graph, trails, city, unvisited)
            ants.tours[ant, step] = next_city
            unvisited[np.uint64(next_city)] = VISITED
            if xi > 0.0:
                blend_level(trails, edge, xi, 1.0)
    if xi > 0.0:
        for ant in range(ant_count):
            blend_level(trails, find_edge(graph, trails, ants.tours[ant, -1], ants.tours[ant, 0]), xi, 1.0)


@inlined
def _get_masked_key(graph: Graph, trails: Trails, city: int, unvisited: VisitMask, slot: int) -> int:
    """Return a candidate's key, or 0 if it is visited. Unsigned indices skip numba's wraparound check."""
    mask = unvisited[graph.neighbours[city, np.uint64(slot)]]
    key: int = trails.keys[np.uint64(city * trails.row_width + slot)] & mask
    return key


@inlined
def _select_greedy(graph: Graph, trails: Trails, city: int, unvisited: VisitMask) -> int:
    """Return the slot of the unvisited candidate of maximum weight, or NO_SLOT."""
    max_key = 0
    for slot in range(HEAD_SIZE):
        max_key = max(max_key, _get_masked_key(graph, trails, city, unvisited, slot))
    if max_key < trails.tail_max[city]:
        for slot in range(HEAD_SIZE, trails.candidate_count):
            max_key = max(max_key, _get_masked_key(graph, trails, city, unvisited, slot))
    return ~max_key & SLOT_MASK


@inlined
def _select_by_roulette(
    graph: Graph,
    trails: Trails,
    city: int,
    unvisited: VisitMask,
    uniform: float,
    rng_state: NDArray[np.uint64],
) -> int:
    """Sample the slot of an unvisited candidate in proportion to its weight, or return NO_SLOT.

    This is rejection sampling with the upper bound of the tail's weight. A sample beyond the true total is
    redrawn, so the probabilities are exact, and the tail is scanned only when a sample falls outside the head.
    """
    head_weight = 0.0
    for slot in range(HEAD_SIZE):
        head_weight += from_bits(_get_masked_key(graph, trails, city, unvisited, slot))
    threshold = uniform * (head_weight + trails.tail_sum[city])
    while threshold >= head_weight:
        cumulative_weight = head_weight
        for slot in range(HEAD_SIZE, trails.candidate_count):
            cumulative_weight += from_bits(_get_masked_key(graph, trails, city, unvisited, slot))
            if threshold < cumulative_weight:
                return slot
        if cumulative_weight == 0.0:
            return NO_SLOT
        threshold = draw_uniform(rng_state) * cumulative_weight
    selected_slot, cumulative_weight = 0, 0.0
    for slot in range(HEAD_SIZE - 1):
        cumulative_weight += from_bits(_get_masked_key(graph, trails, city, unvisited, slot))
        selected_slot += cumulative_weight <= threshold
    return selected_slot


@inlined
def _select_by_log_roulette(
    graph: Graph, trails: Trails, city: int, unvisited: VisitMask, uniform: float
) -> int:
    """Sample a slot like `_select_by_roulette`, from keys that hold log weights."""
    best_slot = _select_greedy(graph, trails, city, unvisited)
    if best_slot == NO_SLOT:
        return NO_SLOT
    max_log_weight = from_bits(_get_masked_key(graph, trails, city, unvisited, best_slot) & ~SLOT_MASK)
    threshold = math.inf
    for _ in range(2):  # the first pass sums the weights; the second finds the threshold
        cumulative_weight = 0.0
        for slot in range(trails.candidate_count):
            key = _get_masked_key(graph, trails, city, unvisited, slot)
            if key != 0:
                cumulative_weight += math.exp(from_bits(key & ~SLOT_MASK) - max_log_weight)
                if threshold < cumulative_weight:
                    return slot
        threshold = uniform * cumulative_weight
    return best_slot


@inlined
def _select_non_candidate(graph: Graph, trails: Trails, city: int, unvisited: VisitMask) -> tuple[int, int]:
    """Return the unvisited city of maximum weight and its edge, when all candidates are visited.

    It is either an endpoint in the far list or, since all other edges have level 1, the nearest other city.
    """
    next_city, next_edge, max_weight = city, NO_EDGE, 0.0
    index = trails.far_heads[city]
    while index != NO_EDGE:
        other, next_index = follow_far_edge(trails, index, city)
        if unvisited[other] != VISITED:
            weight = compute_weight(trails, trails.edges[index]["level"], trails.edges[index]["heuristic"])
            if weight > max_weight:
                next_city, next_edge, max_weight = other, index, weight
        index = next_index
    for slot in range(trails.candidate_count, len(unvisited) - 1):
        other = graph.neighbours[city, np.uint64(slot)]
        if unvisited[other] == VISITED:
            continue
        if next_edge == NO_EDGE:
            return other, NO_EDGE
        if (
            compute_weight(trails, 1.0, compute_heuristic(graph, trails, graph.distances[city, other]))
            <= max_weight
        ):
            break
        if find_far_edge(trails, city, other) == NO_EDGE:
            return other, NO_EDGE
    return next_city, next_edge
