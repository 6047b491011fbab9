"""Cities and the distances between them, as TSPLIB defines them (Reinelt, 1995)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import InputError

MAX_CITIES = 20_000
MAX_VALUE = 1e15
MIN_DISTANCE = 1e-100  # shorter distances become 0, so that ratios of distances stay finite

type Floats = NDArray[np.float64]


class Metric(NamedTuple):
    """A distance function. It takes two broadcastable arrays of points, whose first axis is the coordinate."""

    dimension_count: int
    compute_distances: Callable[[Floats, Floats], Floats]


def _round_half_up(values: Floats) -> Floats:
    return np.floor(values + 0.5)


def _compute_squared_euclidean(a: Floats, b: Floats) -> Floats:
    squares: Floats = np.square(a - b).sum(axis=0)
    return squares


def _compute_euclidean(a: Floats, b: Floats) -> Floats:
    return _round_half_up(np.sqrt(_compute_squared_euclidean(a, b)))


def _compute_manhattan(a: Floats, b: Floats) -> Floats:
    return _round_half_up(np.abs(a - b).sum(axis=0))


def _compute_chebyshev(a: Floats, b: Floats) -> Floats:
    return _round_half_up(np.abs(a - b).max(axis=0))


def _to_radians(degrees_and_minutes: Floats) -> Floats:
    # The published optima assume this 6-decimal pi, and truncated rather than rounded degrees.
    degrees = np.trunc(degrees_and_minutes)
    return 3.141592 * (degrees + 5.0 * (degrees_and_minutes - degrees) / 3.0) / 180.0


def _compute_geographical(a: Floats, b: Floats) -> Floats:
    a, b = _to_radians(a), _to_radians(b)
    cos_longitude_difference = np.cos(np.abs(a[1] - b[1]))
    cos_latitude_difference = np.cos(np.abs(a[0] - b[0]))
    cos_latitude_sum = np.cos(a[0] + b[0])
    cosine = np.clip(
        0.5
        * (
            (1.0 + cos_longitude_difference) * cos_latitude_difference
            - (1.0 - cos_longitude_difference) * cos_latitude_sum
        ),
        -1.0,
        1.0,
    )
    kilometres: Floats = np.floor(6378.388 * np.arccos(cosine) + 1.0)
    return kilometres


def _make_diffractometer_metric(*speeds: float) -> Metric:
    """Return the metric of positioning time: the slowest of three motors, of which the first wraps at 360°."""

    def compute_distances(a: Floats, b: Floats) -> Floats:
        angles = np.abs(a - b)
        angles[0] = np.minimum(angles[0], np.abs(angles[0] - 360.0))
        return _round_half_up(100.0 * (angles / np.reshape(speeds, (3, 1, 1))).max(axis=0))

    return Metric(3, compute_distances)


TSPLIB_METRICS = {
    "EUC_2D": Metric(2, _compute_euclidean),
    "EUC_3D": Metric(3, _compute_euclidean),
    "MAN_2D": Metric(2, _compute_manhattan),
    "MAN_3D": Metric(3, _compute_manhattan),
    "MAX_2D": Metric(2, _compute_chebyshev),
    "MAX_3D": Metric(3, _compute_chebyshev),
    "CEIL_2D": Metric(2, lambda a, b: np.ceil(np.sqrt(_compute_squared_euclidean(a, b)))),
    "ATT": Metric(2, lambda a, b: np.ceil(np.sqrt(_compute_squared_euclidean(a, b) / 10.0))),
    "GEO": Metric(2, _compute_geographical),
    "XRAY1": _make_diffractometer_metric(1.0, 1.0, 1.0),
    "XRAY2": _make_diffractometer_metric(1.25, 1.5, 1.15),
}
EXACT_EUCLIDEAN = Metric(2, lambda a, b: np.sqrt(_compute_squared_euclidean(a, b)))


@dataclass(frozen=True, eq=False)
class Cities:
    """The n cities of an instance. `values` holds (n, d) coordinates or, without a metric, (n, n) distances."""

    values: Floats
    metric: Metric | None = None
    first_city_number: int = 0  # the number of the first city in the source

    def __len__(self) -> int:
        return len(self.values)

    def compute_distances(self, rows: slice = slice(None)) -> Floats:
        """Return the given `rows` of the distance matrix."""
        if self.metric is None:
            block = self.values[rows]
        else:
            points = np.ascontiguousarray(self.values.T)
            block = self.metric.compute_distances(points[:, rows, None], points[:, None, :])
        block = np.where(block < MIN_DISTANCE, 0.0, block)
        np.fill_diagonal(block[:, rows], 0.0)
        return block


def iterate_row_blocks(city_count: int) -> Iterator[slice]:
    """Split the rows of the distance matrix into blocks that fit in the CPU cache."""
    block_size = max(1, 2**15 // city_count)
    return (slice(start, start + block_size) for start in range(0, city_count, block_size))


def check_city_count(city_count: int) -> None:
    if not 1 <= city_count <= MAX_CITIES:
        raise InputError(f"an instance must have 1 to {MAX_CITIES:,} cities, got {city_count:,}.")
