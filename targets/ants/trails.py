"""Pheromone trails and the selection weights `pheromone^alpha * (1 / distance)^beta`.

Notation: n cities, k = `candidate_count`, and w = `row_width` = max(k, HEAD_SIZE).

An edge's *level* is its pheromone divided by that of an edge that has had no deposit. Only edges with a
deposit have a record, so memory is O(n * w), not O(n^2).

A city's candidate list is a row of w *keys*, nearest candidate first. A key is the bit pattern of the weight,
with the complement of its *slot* (the column index) in the low 16 bits. The integer maximum of the keys thus
identifies the candidate of maximum weight, with ties broken by distance. An *entry* is a flat index into the
rows. Most selections fall in the first HEAD_SIZE slots, the *head*; upper bounds on the remaining slots, the
*tail*, show when it must be scanned. The records of edges outside a city's candidate list form a linked list,
its *far list*.

An *octave* is a factor of 2. If weights would overflow a float, all are stored as logarithms, which is slower.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import SpaceError
from tunery.targets.common.kernels import from_bits, inlined, kernel, to_bits
from tunery.targets.common.tsp.graph import HEAD_SIZE, Graph

MAX_CANDIDATE_EDGES = 200_000_000
SLOT_MASK = 0xFFFF
NO_EDGE = 0  # a sentinel record that absorbs updates to edges without a record, which saves a branch

# level^alpha is the product of a table value for the exponent, one for the leading 8 mantissa bits, and a
# cubic Taylor series for the remainder. The relative error is below 5e-7.
_MANTISSA_STEP_COUNT = 256
_OCTAVE_SHIFT = 52
_MANTISSA_STEP_SHIFT = 52 - 8
_MAX_TABLE_ALPHA = 16
_MAX_OCTAVES = 900

_EDGE_DTYPE = np.dtype(
    [
        ("level", np.float64),
        ("heuristic", np.float64),
        ("entry_a", np.uint32),  # the edge's entry in the row of each endpoint
        ("entry_b", np.uint32),
        ("next_a", np.uint32),  # the next edge in the far list of each endpoint
        ("next_b", np.uint32),
        ("a", np.uint32),
        ("b", np.uint32),
    ]
)


class Trails(NamedTuple):
    keys: NDArray[np.int64]  # (n * w + 1,): the rows, then a sentinel entry
    edge_indices: NDArray[np.uint32]  # (n * w + 1,): the edge record of each entry
    far_heads: NDArray[np.uint32]  # (n,): the first record of each far list
    edges: NDArray[Any]
    edge_count: NDArray[np.int64]
    tail_max: NDArray[np.int64]  # (n,): upper bounds on each tail's maximum key and total weight
    tail_sum: NDArray[np.float64]
    initial_tail_max: NDArray[np.int64]
    initial_tail_sum: NDArray[np.float64]
    powers: NDArray[np.float64]  # the power table: mantissa steps, then octaves
    first_octave: int
    candidate_count: int
    row_width: int
    alpha: float
    beta: float
    min_level: float
    is_logarithmic: bool


def create_trails(
    graph: Graph, candidate_count: int, alpha: float, beta: float, min_level: float, max_level: float
) -> Trails:
    """Create trails at level 1, whose levels must stay between `min_level` and `max_level`."""
    city_count, row_width = len(graph.distances), max(candidate_count, HEAD_SIZE)
    if city_count * row_width > MAX_CANDIDATE_EDGES:
        raise SpaceError(
            f"{candidate_count:,} candidates for each of {city_count:,} cities exceed the limit of "
            f"{MAX_CANDIDATE_EDGES:,} candidate edges. Use shorter candidate lists."
        )
    min_level, max_level = min(min_level, 1.0) / 2, max(max_level, 1.0) * 2  # a margin for rounding errors
    octaves = alpha * math.log2(max_level / min_level) + _compute_heuristic_octaves(graph, beta)
    is_logarithmic = alpha > _MAX_TABLE_ALPHA or octaves > _MAX_OCTAVES
    first_octave, last_octave = np.array([min_level, max_level]).view(np.int64) >> _OCTAVE_SHIFT
    octave_starts = (np.arange(first_octave, last_octave + 1) << _OCTAVE_SHIFT).view(np.float64)
    bases = np.concatenate([1 + np.arange(_MANTISSA_STEP_COUNT) / _MANTISSA_STEP_COUNT, octave_starts])
    edges = np.zeros(4 * city_count, _EDGE_DTYPE)
    edges[NO_EDGE] = (1.0, 1.0, city_count * row_width, city_count * row_width, NO_EDGE, NO_EDGE, 0, 0)
    trails = Trails(
        keys=np.zeros(city_count * row_width + 1, np.int64),
        edge_indices=np.zeros(city_count * row_width + 1, np.uint32),
        far_heads=np.zeros(city_count, np.uint32),
        edges=edges,
        edge_count=np.ones(1, np.int64),
        tail_max=np.zeros(city_count, np.int64),
        tail_sum=np.zeros(city_count),
        initial_tail_max=np.zeros(city_count, np.int64),
        initial_tail_sum=np.zeros(city_count),
        powers=np.empty(0) if is_logarithmic else bases**alpha,
        first_octave=int(first_octave),
        candidate_count=candidate_count,
        row_width=row_width,
        alpha=float(alpha),
        beta=float(beta),
        min_level=min_level,
        is_logarithmic=is_logarithmic,
    )
    _initialize_keys(graph, trails)
    return trails


def _compute_heuristic_octaves(graph: Graph, beta: float) -> float:
    return beta * math.log2((graph.max_distance + graph.offset) / graph.offset)


def compute_max_linear_level(graph: Graph, alpha: float, beta: float) -> float:
    """Return the maximum level that needs no logarithms if the minimum level is 1, but at least 2^64."""
    octaves = (_MAX_OCTAVES - _compute_heuristic_octaves(graph, beta)) / max(alpha, 1.0)
    return math.pow(2.0, max(octaves - 3, 64))


def reserve_edges(trails: Trails, extra_count: int) -> Trails:
    """Return the same trails with capacity for `extra_count` more edge records."""
    if trails.edge_count[0] + extra_count <= len(trails.edges):
        return trails
    grown = np.zeros(2 * len(trails.edges) + extra_count, _EDGE_DTYPE)
    grown[: trails.edge_count[0]] = trails.edges[: trails.edge_count[0]]
    return trails._replace(edges=grown)


@kernel
def _initialize_keys(graph: Graph, trails: Trails) -> None:
    for city in range(len(graph.distances)):
        previous_distance, weight = -1.0, 0.0
        for slot in range(trails.candidate_count):
            distance = graph.distances[city, graph.neighbours[city, slot]]
            if distance != previous_distance:
                previous_distance = distance
                weight = compute_weight(trails, 1.0, compute_heuristic(graph, trails, distance))
            key = (to_bits(weight) | SLOT_MASK) - slot
            trails.keys[city * trails.row_width + slot] = key
            if slot >= HEAD_SIZE:
                _add_to_tail_bounds(trails, city, key)
        trails.initial_tail_max[city] = trails.tail_max[city]
        trails.initial_tail_sum[city] = trails.tail_sum[city]


@inlined
def compute_heuristic(graph: Graph, trails: Trails, distance: float) -> float:
    visibility = (graph.max_distance + graph.offset) / (distance + graph.offset)
    # Bit patterns order like their floats only for positive values, hence the offset of 1.
    return (
        1.0 + trails.beta * math.log(visibility)
        if trails.is_logarithmic
        else math.pow(visibility, trails.beta)
    )


@inlined
def compute_weight(trails: Trails, level: float, heuristic: float) -> float:
    alpha = trails.alpha
    if trails.is_logarithmic:
        return heuristic + alpha * math.log(level / trails.min_level)
    if alpha == 1.0:
        return heuristic * level
    step = to_bits(level) >> _MANTISSA_STEP_SHIFT
    remainder = level / from_bits(step << _MANTISSA_STEP_SHIFT) - 1.0
    second_coefficient = alpha * (alpha - 1.0) / 2.0
    third_coefficient = second_coefficient * (alpha - 2.0) / 3.0
    octave = (to_bits(level) >> _OCTAVE_SHIFT) - trails.first_octave
    power: float = (
        trails.powers[np.uint64(step & (_MANTISSA_STEP_COUNT - 1))]
        * trails.powers[np.uint64(_MANTISSA_STEP_COUNT + octave)]
    )
    return (
        heuristic
        * power
        * (1.0 + remainder * (alpha + remainder * (second_coefficient + remainder * third_coefficient)))
    )


@inlined
def blend_level(trails: Trails, index: int, rate: float, target_level: float) -> None:
    """Set an edge's level to `(1 - rate) * level + rate * target_level`.

    Call `update_tail_bounds` after raising levels above 1.
    """
    edge = trails.edges[np.uint64(index)]
    level = edge["level"] * (1.0 - rate) + rate * target_level
    edge["level"] = level
    _write_keys(trails, edge, level)


@inlined
def _write_keys(trails: Trails, edge: Any, level: float) -> None:
    weight = to_bits(compute_weight(trails, level, edge["heuristic"])) & ~SLOT_MASK
    entry_a, entry_b = edge["entry_a"], edge["entry_b"]
    trails.keys[entry_a] = weight | (trails.keys[entry_a] & SLOT_MASK)
    trails.keys[entry_b] = weight | (trails.keys[entry_b] & SLOT_MASK)


@inlined
def _add_to_tail_bounds(trails: Trails, city: int, key: int) -> None:
    trails.tail_max[city] = max(trails.tail_max[city], key)
    trails.tail_sum[city] += from_bits(key)


@inlined
def update_tail_bounds(trails: Trails) -> None:
    """Recompute the upper bounds on the tails. They stay valid while levels only move towards 1."""
    for city in range(len(trails.far_heads)):
        trails.tail_max[city] = trails.initial_tail_max[city]
        trails.tail_sum[city] = trails.initial_tail_sum[city]
    for index in range(1, trails.edge_count[0]):
        edge = trails.edges[index]
        if HEAD_SIZE <= edge["entry_a"] - edge["a"] * trails.row_width < trails.candidate_count:
            _add_to_tail_bounds(trails, edge["a"], trails.keys[edge["entry_a"]])
        if HEAD_SIZE <= edge["entry_b"] - edge["b"] * trails.row_width < trails.candidate_count:
            _add_to_tail_bounds(trails, edge["b"], trails.keys[edge["entry_b"]])


@inlined
def follow_far_edge(trails: Trails, index: int, city: int) -> tuple[int, int]:
    """Return the other endpoint of an edge in the far list of `city`, and the next edge in that list."""
    edge = trails.edges[index]
    return (edge["b"], edge["next_a"]) if edge["a"] == city else (edge["a"], edge["next_b"])


@inlined
def find_far_edge(trails: Trails, city: int, other: int) -> int:
    """Return the record index of the edge to a city that is not a candidate, or NO_EDGE."""
    index: int = trails.far_heads[city]
    while index != NO_EDGE:
        end, next_index = follow_far_edge(trails, index, city)
        if end == other:
            break
        index = next_index
    return index


@inlined
def _find_entry(graph: Graph, trails: Trails, city: int, other: int) -> int:
    """Return the entry of `other` in the row of `city`, or the sentinel entry."""
    reverse_slot = 0
    for slot in range(HEAD_SIZE):  # branchless, because the slot is unpredictable
        reverse_slot = max(reverse_slot, (HEAD_SIZE - slot) * (graph.neighbours[city, slot] == other))
    if reverse_slot > 0 and HEAD_SIZE - reverse_slot < trails.candidate_count:
        return city * trails.row_width + HEAD_SIZE - reverse_slot
    for slot in range(HEAD_SIZE, trails.candidate_count):
        if graph.neighbours[city, slot] == other:
            return city * trails.row_width + slot
    return len(trails.keys) - 1


@inlined
def find_edge(graph: Graph, trails: Trails, a: int, b: int) -> int:
    """Return the record index of the edge a-b, or NO_EDGE."""
    entry = _find_entry(graph, trails, a, b)
    return find_far_edge(trails, a, b) if entry == len(trails.keys) - 1 else trails.edge_indices[entry]


@inlined
def get_or_create_edge(graph: Graph, trails: Trails, a: int, b: int) -> int:
    """Return the record index of the edge a-b, creating the record in space from `reserve_edges`."""
    index = find_edge(graph, trails, a, b)
    if index != NO_EDGE:
        return index
    index = int(trails.edge_count[0])
    trails.edge_count[0] += 1
    edge = trails.edges[index]
    edge["level"], edge["heuristic"] = 1.0, compute_heuristic(graph, trails, graph.distances[a, b])
    edge["a"], edge["b"] = a, b
    edge["entry_a"], edge["entry_b"] = _find_entry(graph, trails, a, b), _find_entry(graph, trails, b, a)
    edge["next_a"] = _link_edge(trails, index, a, edge["entry_a"])
    edge["next_b"] = _link_edge(trails, index, b, edge["entry_b"])
    return index


@inlined
def _link_edge(trails: Trails, index: int, city: int, entry: int) -> int:
    """Insert a record into the row or the far list of `city`. Return the previous head of the far list."""
    next_index: int = trails.far_heads[city]
    if entry == len(trails.keys) - 1:
        trails.far_heads[city] = index
    else:
        trails.edge_indices[entry] = index
    return next_index


@inlined
def scale_levels(trails: Trails, factor: float) -> None:
    """Multiply all levels by `factor`, clipping at 1. Call `refresh_keys` before the next construction."""
    if factor != 1.0:
        for index in range(1, trails.edge_count[0]):
            trails.edges[index]["level"] = max(trails.edges[index]["level"] * factor, 1.0)


@inlined
def deposit_pheromone(graph: Graph, trails: Trails, tour: NDArray[np.uint16], amount: float) -> None:
    """Add `amount` to the level of each edge of `tour`. Call `refresh_keys` before the next construction."""
    previous = tour[-1]
    for step in range(len(tour)):
        trails.edges[np.uint64(get_or_create_edge(graph, trails, previous, tour[step]))]["level"] += amount
        previous = tour[step]


@inlined
def refresh_keys(trails: Trails) -> None:
    """Recompute keys and tail bounds, and delete the records that have evaporated to level 1."""
    for city in range(len(trails.far_heads)):
        trails.far_heads[city] = NO_EDGE
    kept_count = 1
    for index in range(1, trails.edge_count[0]):
        edge = trails.edges[index]
        _write_keys(trails, edge, edge["level"])
        if edge["level"] == 1.0:
            trails.edge_indices[edge["entry_a"]] = trails.edge_indices[edge["entry_b"]] = NO_EDGE
            continue
        edge["next_a"] = _link_edge(trails, kept_count, edge["a"], edge["entry_a"])
        edge["next_b"] = _link_edge(trails, kept_count, edge["b"], edge["entry_b"])
        if kept_count != index:
            trails.edges[kept_count] = edge
        kept_count += 1
    trails.edge_count[0] = kept_count
    update_tail_bounds(trails)
