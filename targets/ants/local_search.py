"""First-improvement 2-opt, 2.5-opt and 3-opt, with neighbour lists and don't-look bits.

Notation: n cities and k neighbours per city; a to f are cities; `direction` is 1 (forward) or -1 (backward).

A scan starts from a city `a` and the edge to `b`, its successor in either direction. It adds edges only while
the partial gain is positive. Every improving move satisfies this gain criterion from at least one of its
cities (Lin and Kernighan, 1973).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.targets.common.kernels import draw_integer, inlined
from tunery.targets.common.tsp.graph import Graph
from tunery.targets.common.tsp.tours import Tour

NO_SEARCH = 0
TWO_OPT = 1
TWO_AND_A_HALF_OPT = 2
THREE_OPT = 3

# Indices into `LocalSearch.operation_counts`.
CITY_SCANS = 0
MOVE_EVALUATIONS = 1
EXCHANGES = 2  # of two edges
SWAPS = 3  # of two cities, while a segment is reversed


class LocalSearch(NamedTuple):
    kind: int
    uses_dont_look_bits: bool
    neighbours: NDArray[np.uint16]  # (n, k)
    neighbour_distances: NDArray[np.float64]
    tolerance: float  # a smaller gain may be a rounding error, and accepting it could cycle
    order: Tour  # (n + 2,): the tour from index 1, between copies of its last and first city
    tour_indices: NDArray[np.uint16]
    queue: Tour  # (n,): a ring buffer of the cities to scan
    is_queued: NDArray[np.bool_]  # (n,): the negated don't-look bits
    move: NDArray[np.uint16]  # (3, 4): the improving move, as up to three 2-exchanges
    operation_counts: NDArray[np.int64]


def create_local_search(
    graph: Graph, kind: int, neighbour_count: int, uses_dont_look_bits: bool
) -> LocalSearch:
    city_count = len(graph.distances)
    row_width = 0 if kind == NO_SEARCH else min(neighbour_count, city_count - 1)
    neighbours = graph.neighbours[:, :row_width].copy()
    return LocalSearch(
        kind=kind,
        uses_dont_look_bits=uses_dont_look_bits,
        neighbours=neighbours,
        neighbour_distances=np.take_along_axis(graph.distances, neighbours, axis=1),
        tolerance=graph.max_distance * 2.0**-48,
        order=np.zeros(city_count + 2, np.uint16),
        tour_indices=np.zeros(city_count, np.uint16),
        queue=np.zeros(city_count, np.uint16),
        is_queued=np.zeros(city_count, np.bool_),
        move=np.zeros((3, 4), np.uint16),
        operation_counts=np.zeros(4, np.int64),
    )


@inlined
def improve_tour(
    graph: Graph, search: LocalSearch, kind: int, tour: Tour, rng_state: NDArray[np.uint64]
) -> None:
    """Apply improving moves to `tour` in place until none is found."""
    city_count, queue, is_queued = len(tour), search.queue, search.is_queued
    for step in range(city_count):
        city, other = tour[step], np.uint64(draw_integer(rng_state, step + 1))
        search.order[step + 1], search.tour_indices[city], is_queued[city] = city, step + 1, True
        queue[step] = queue[other]
        queue[other] = city
    search.order[0], search.order[city_count + 1] = tour[city_count - 1], tour[0]
    queue_start, queue_length, scan_count = 0, city_count, 0
    while queue_length > 0:
        city = queue[np.uint64(queue_start)]
        queue_start = queue_start + 1 if queue_start + 1 < city_count else 0
        queue_length, scan_count, is_queued[city] = queue_length - 1, scan_count + 1, False
        for index in range(_find_move(graph, search, kind, city)):
            move = search.move[index]
            _apply_exchange(search, move[0], move[1], move[2], move[3])
            if not search.uses_dont_look_bits:
                queue_length = city_count  # the buffer still holds all cities, so scan them all again
                continue
            for end in range(4):
                if not is_queued[move[end]]:
                    queue_end = queue_start + queue_length
                    queue[np.uint64(queue_end if queue_end < city_count else queue_end - city_count)] = move[
                        end
                    ]
                    queue_length, is_queued[move[end]] = queue_length + 1, True
    search.operation_counts[CITY_SCANS] += scan_count
    for step in range(city_count):
        tour[step] = search.order[step + 1]


@inlined
def _get_adjacent_city(search: LocalSearch, city: int, direction: int) -> int:
    """Return the successor of `city` if `direction` is 1, or its predecessor if it is -1."""
    other: int = search.order[np.uint64(search.tour_indices[city] + direction)]
    return other


@inlined
def _count_steps(search: LocalSearch, start: int, end: int, direction: int) -> int:
    """Return the number of tour edges from city `start` to city `end` in `direction`."""
    steps = (np.int64(search.tour_indices[end]) - np.int64(search.tour_indices[start])) * direction
    return int(steps + (len(search.tour_indices) & (steps >> 63)))


@inlined
def _record_exchange(search: LocalSearch, index: int, a: int, b: int, c: int, d: int) -> int:
    """Store exchange `index` of the current move, and return the move's exchange count so far."""
    search.move[index, 0], search.move[index, 1], search.move[index, 2], search.move[index, 3] = a, b, c, d
    return index + 1


@inlined
def _apply_exchange(search: LocalSearch, a: int, b: int, c: int, d: int) -> None:
    """Replace the equally directed edges a-b and c-d by a-c and b-d, by reversing the shorter segment."""
    order, tour_indices, city_count = search.order, search.tour_indices, len(search.tour_indices)
    if _get_adjacent_city(search, a, 1) != b:
        a, b, c, d = d, c, b, a
    low, high, size = np.int64(tour_indices[b]), np.int64(tour_indices[c]), _count_steps(search, b, c, 1) + 1
    if 2 * size > city_count:
        low, high, size = np.int64(tour_indices[d]), np.int64(tour_indices[a]), city_count - size
    swap_count = size >> 1
    search.operation_counts[EXCHANGES] += 1
    search.operation_counts[SWAPS] += swap_count
    while swap_count > 0:
        chunk_size = min(swap_count, city_count + 1 - int(low), int(high))  # up to the array's boundary
        for step in range(chunk_size):
            left, right = np.uint64(low + step), np.uint64(high - step)
            left_city, right_city = order[left], order[right]
            order[left], order[right], tour_indices[left_city], tour_indices[right_city] = (
                right_city,
                left_city,
                right,
                left,
            )
        swap_count, low, high = swap_count - chunk_size, low + chunk_size, high - chunk_size
        low, high = np.int64(1) if low > city_count else low, np.int64(city_count) if high == 0 else high
    order[0], order[city_count + 1] = order[city_count], order[1]


@inlined
def _find_move(graph: Graph, search: LocalSearch, kind: int, a: int) -> int:
    """Record the first improving move from city `a`. Return its exchange count, or 0 if there is none."""
    distances = graph.distances
    for attempt in range(2):
        direction = 1 - 2 * attempt
        b, predecessor = _get_adjacent_city(search, a, direction), _get_adjacent_city(search, a, -direction)
        # Few 3-opt moves are found only in the backward direction, and don't-look bits skip some moves
        # anyway.
        tries_three_opt = kind == THREE_OPT and (direction > 0 or not search.uses_dont_look_bits)
        removed_length = distances[a, b]
        for slot in range(search.neighbours.shape[1]):
            gain = removed_length - search.neighbour_distances[a, slot]
            if gain <= 0.0:
                break
            c = search.neighbours[a, slot]
            search.operation_counts[MOVE_EVALUATIONS] += 1
            d = _get_adjacent_city(search, c, direction)
            if gain + distances[c, d] - distances[b, d] > search.tolerance:
                return _record_exchange(search, 0, a, b, c, d)
            if kind == TWO_AND_A_HALF_OPT:
                search.operation_counts[MOVE_EVALUATIONS] += 1
                if gain - distances[b, c] + _compute_removal_gain(graph, search, c) > search.tolerance:
                    return _record_insertion(search, c, a, b, direction)
            elif tries_three_opt and c != predecessor:
                exchange_count = _find_three_opt_move(graph, search, a, b, c, direction, gain)
                if exchange_count > 0:
                    return exchange_count
    return _find_insertion_move(graph, search, a) if kind == TWO_AND_A_HALF_OPT else 0


@inlined
def _compute_removal_gain(graph: Graph, search: LocalSearch, city: int) -> float:
    """Return the length by which removing `city` shortens the tour."""
    previous_city, next_city = _get_adjacent_city(search, city, -1), _get_adjacent_city(search, city, 1)
    removal_gain: float = graph.distances[city, previous_city] + graph.distances[city, next_city]
    return removal_gain - float(graph.distances[previous_city, next_city])


@inlined
def _record_insertion(search: LocalSearch, city: int, a: int, b: int, direction: int) -> int:
    previous_city = _get_adjacent_city(search, city, -direction)
    next_city = _get_adjacent_city(search, city, direction)
    _record_exchange(search, 0, a, b, city, next_city)
    return _record_exchange(search, 1, city, previous_city, b, next_city)


@inlined
def _find_insertion_move(graph: Graph, search: LocalSearch, city: int) -> int:
    """Find an insertion that `_find_move` misses: one into an edge that is shorter than both new edges."""
    removal_gain = _compute_removal_gain(graph, search, city)
    for slot in range(search.neighbours.shape[1]):
        gain = removal_gain - search.neighbour_distances[city, slot]
        if gain <= 0.0:
            break
        a = search.neighbours[city, slot]
        search.operation_counts[MOVE_EVALUATIONS] += 2
        for attempt in range(2):
            b = _get_adjacent_city(search, a, 1 - 2 * attempt)
            if b != city and gain + graph.distances[a, b] - graph.distances[city, b] > search.tolerance:
                return _record_insertion(search, city, a, b, 1 - 2 * attempt)
    return 0


@inlined
def _find_three_opt_move(
    graph: Graph, search: LocalSearch, a: int, b: int, c: int, direction: int, partial_gain: float
) -> int:
    """With a-b removed and a-c added, try to remove c-d, add d-e, remove e-f and close the tour with f-b."""
    distances, steps_to_c = graph.distances, _count_steps(search, b, c, direction)

    # If d follows c, the remaining edges form a path from d to b, and only one f keeps it a path.
    d = _get_adjacent_city(search, c, direction)
    removed_length = partial_gain + distances[c, d]
    for slot in range(search.neighbours.shape[1]):
        gain = removed_length - search.neighbour_distances[d, slot]
        if gain <= 0.0:
            break
        e = search.neighbours[d, slot]
        search.operation_counts[MOVE_EVALUATIONS] += 1
        f = _get_adjacent_city(
            search, e, direction * (2 * (_count_steps(search, b, e, direction) <= steps_to_c) - 1)
        )
        if (gain + distances[e, f] - distances[b, f] > search.tolerance) & (e != c) & (e != b):
            _record_exchange(search, 0, a, b, c, d)
            return _record_exchange(search, 1, d, b, e, f)

    # A move can be traced in both directions, and the forward scan finds all of the moves below.
    if direction < 0:
        return 0

    # If d precedes c, the cities from c to a form a subtour, which removing any of its edges e-f opens.
    d = _get_adjacent_city(search, c, -direction)
    removed_length = partial_gain + distances[c, d]
    for slot in range(search.neighbours.shape[1]):
        gain = removed_length - search.neighbour_distances[d, slot]
        if gain <= 0.0:
            break
        e = search.neighbours[d, slot]
        search.operation_counts[MOVE_EVALUATIONS] += 1
        # Whether e is in the subtour is unpredictable, so it is tested without a separate branch.
        min_gain = search.tolerance if _count_steps(search, b, e, direction) > steps_to_c else np.inf
        f = _get_adjacent_city(search, e, direction)
        if (gain + distances[e, f] - distances[b, f] > min_gain) & (e != a):
            _record_exchange(search, 0, a, b, e, f)
            return _record_exchange(search, 1, a, e, c, d)
        f = _get_adjacent_city(search, e, -direction)
        if gain + distances[e, f] - distances[b, f] > min_gain:
            _record_exchange(search, 0, a, b, f, e)
            _record_exchange(search, 1, a, f, c, d)
            return _record_exchange(search, 2, f, d, b, e)
    return 0
