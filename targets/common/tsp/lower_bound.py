"""The Held-Karp lower bound on the tour length, by subgradient ascent over 1-trees (Held and Karp, 1971).

Notation: n cities. `distances` is (n, n), and every other array is (n,). `penalties` are the Lagrange
multipliers of the constraints that each city has degree 2.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tunery.targets.common.kernels import kernel
from tunery.targets.common.tsp.cities import Floats
from tunery.targets.common.tsp.graph import Graph

# The budget counts operations, not time, so that the bound is deterministic.
_EDGE_READ_BUDGET = 500_000_000
_MIN_ITERATIONS = 20
_MAX_ITERATIONS = 300


def compute_lower_bound(graph: Graph) -> float:
    city_count = len(graph.distances)
    if city_count <= 3:
        return float(graph.distances[np.arange(city_count), np.arange(city_count) - 1].sum())
    iteration_count = min(max(_EDGE_READ_BUDGET // city_count**2, _MIN_ITERATIONS), _MAX_ITERATIONS)
    penalties, direction, costs = np.zeros((3, city_count))
    degrees, non_tree_cities, parents = np.zeros((3, city_count), np.uint32)
    initial_bound = best_bound = _compute_one_tree_bound(
        graph.distances, penalties, degrees, non_tree_cities, parents, costs
    )
    # An isolated city needs a larger penalty than one in a cluster, so its step size is larger.
    step_sizes = np.maximum(
        graph.distances[np.arange(city_count), graph.neighbours[:, 1]], initial_bound / city_count
    )
    for _ in range(iteration_count):
        if (degrees == 2).all():  # the tree is a tour
            break
        direction = 0.3 * np.minimum(degrees - 2.0, 2.0) + 0.7 * direction
        penalties += step_sizes * direction
        length = _compute_one_tree_bound(graph.distances, penalties, degrees, non_tree_cities, parents, costs)
        best_bound = max(best_bound, length)
        step_sizes *= iteration_count ** (-1 / iteration_count) * (0.8 if length < initial_bound else 1.0)
    best_bound *= 1 - 1e-12  # rounding errors must not raise it above the optimum
    return float(math.ceil(best_bound)) if graph.has_integer_distances else best_bound


@kernel
def _compute_one_tree_bound(
    distances: Floats,
    penalties: Floats,
    degrees: NDArray[np.uint32],
    non_tree_cities: NDArray[np.uint32],
    parents: NDArray[np.uint32],
    costs: Floats,
) -> float:
    """Return the bound for `penalties`: Prim's spanning tree without city 0, plus the two cheapest edges of 0."""
    city_count = len(distances)
    for city in range(city_count):
        degrees[city], non_tree_cities[city], costs[city] = 0, city_count - 1 - city, math.inf
    length, last_added = 0.0, 1
    for remaining_count in range(city_count - 2, 0, -1):
        min_cost, argmin = math.inf, 0
        for index in range(remaining_count):
            other = non_tree_cities[index]
            cost = distances[last_added, other] + penalties[last_added] + penalties[other]
            if cost < costs[index]:
                costs[index], parents[index] = cost, last_added
            if costs[index] < min_cost:
                min_cost, argmin = costs[index], index
        last_added, last = non_tree_cities[argmin], remaining_count - 1
        length += distances[parents[argmin], last_added]
        degrees[last_added] += 1
        degrees[parents[argmin]] += 1
        non_tree_cities[argmin], parents[argmin], costs[argmin] = (
            non_tree_cities[last],
            parents[last],
            costs[last],
        )
    first_neighbour = 0
    for _ in range(2):
        min_cost, argmin = math.inf, 0
        for city in range(1, city_count):
            if city != first_neighbour and distances[0, city] + penalties[city] < min_cost:
                min_cost, argmin = distances[0, city] + penalties[city], city
        first_neighbour = argmin
        length += distances[0, argmin]
        degrees[argmin] += 1
    for city in range(1, city_count):
        length += penalties[city] * (degrees[city] - 2.0)
    degrees[0] = 2
    return length
