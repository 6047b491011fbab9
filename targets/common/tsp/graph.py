"""An instance of n cities in the representation that the kernels read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.targets.common.tsp.cities import Cities, iterate_row_blocks

HEAD_SIZE = 8  # every construction step reads this many neighbours, so rows are at least this long


class Graph(NamedTuple):
    distances: NDArray[np.float64]  # (n, n)
    neighbours: NDArray[np.uint16]  # (n, max(n - 1, HEAD_SIZE)): the other cities, nearest first
    max_distance: float
    has_integer_distances: bool
    offset: float  # added to a distance before it is inverted, because it may be 0
    min_tour_length: float  # a positive lower bound, safe to divide by


def build_graph(cities: Cities) -> Graph:
    city_count = len(cities)
    distances = np.empty((city_count, city_count))
    neighbours = np.zeros((city_count, max(city_count - 1, HEAD_SIZE)), np.uint16)
    has_integer_distances, min_distance = True, np.inf
    for rows in iterate_row_blocks(city_count):
        block = distances[rows] = cities.compute_distances(rows)
        has_integer_distances = has_integer_distances and bool((block == np.floor(block)).all())
        min_distance = block.min(initial=min_distance, where=block > 0)
        # Sorting distances with the city index in their low bits is several times faster than a stable
        # argsort.
        keys = (block.view(np.int64) & ~0xFFFF) | np.arange(city_count)
        np.fill_diagonal(keys[:, rows], -1)
        keys.sort(axis=1)
        neighbours[rows, : city_count - 1] = keys[:, 1:] & 0xFFFF
    max_distance = float(distances.max())
    unit = 1.0 if has_integer_distances else float(min_distance)
    nearest_distance_sum = float(distances[np.arange(city_count), neighbours[:, 0]].sum())
    return Graph(
        distances,
        neighbours,
        max_distance,
        has_integer_distances,
        offset=0.1 * unit,
        min_tour_length=max(nearest_distance_sum, unit),
    )
