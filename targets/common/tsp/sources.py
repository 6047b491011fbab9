"""Load an instance's cities from a file, a generator recipe or an array, and compute its features."""

import math
import re
from pathlib import Path

import numpy as np

from tunery.plugins.sdk import InputError, Instance, make_unknown_name_error, prefix_errors_with
from tunery.targets.common.tsp.cities import (
    EXACT_EUCLIDEAN,
    MAX_VALUE,
    TSPLIB_METRICS,
    Cities,
    Floats,
    check_city_count,
    iterate_row_blocks,
)
from tunery.targets.common.tsp.tsplib import read_tsplib

_SQUARE_SIDE = 1_000_000
_COLONY_COUNT = 5
_RECIPE = re.compile(r"([a-z]+):([0-9]{1,18}):([0-9]{1,38})", re.IGNORECASE)


def _sample_uniform(city_count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(0, _SQUARE_SIDE, (city_count, 2))


def _sample_clustered(city_count: int, rng: np.random.Generator) -> Floats:
    centres = _sample_uniform(max(2, round(math.sqrt(city_count) / 2)), rng)
    return rng.normal(
        centres[rng.integers(len(centres), size=city_count)], _SQUARE_SIDE / 2 / math.sqrt(city_count)
    )


def _sample_circle(city_count: int, rng: np.random.Generator) -> Floats:
    angles = rng.uniform(0, 2 * math.pi, city_count)
    points: Floats = _SQUARE_SIDE / 2 * (1 + np.column_stack([np.cos(angles), np.sin(angles)]))
    return points


def _sample_colonies(city_count: int, rng: np.random.Generator) -> Floats:
    return rng.normal(
        _sample_uniform(_COLONY_COUNT, rng)[np.arange(city_count) % _COLONY_COUNT], _SQUARE_SIDE / 25
    )


_GENERATORS = {
    "uniform": _sample_uniform,
    "clustered": _sample_clustered,
    "circle": _sample_circle,
    "colonies": _sample_colonies,
}


def read_cities(instance: Instance) -> Cities:
    value = instance.name if instance.value is None else instance.value
    if isinstance(value, Path):
        return read_tsplib(value)
    if isinstance(value, str) and Path(value).is_file():
        return read_tsplib(Path(value))
    with prefix_errors_with(instance.name):
        return _generate_cities(value) if isinstance(value, str) else _from_coordinates(value)


def _generate_cities(recipe: str) -> Cities:
    if not (match := _RECIPE.fullmatch(recipe.strip())):
        raise InputError("this is neither a file nor a recipe like 'uniform:200:7' (kind:cities:seed).")
    kind, city_count, seed = match[1].lower(), int(match[2]), int(match[3])
    if kind not in _GENERATORS:
        raise make_unknown_name_error("kind of instance", kind, _GENERATORS)
    check_city_count(city_count)
    # The whole recipe seeds the generator, so that instances with the same seed share no cities.
    rng = np.random.default_rng([*kind.encode(), city_count, seed])
    return Cities(np.floor(_GENERATORS[kind](city_count, rng)), TSPLIB_METRICS["EUC_2D"])


def _from_coordinates(value: object) -> Cities:
    try:
        points = np.array(value, dtype=np.float64)
    except TypeError, ValueError:
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(
            "expected a TSPLIB file, a recipe like 'uniform:200:7' or an (n, 2) array of numbers."
        )
    check_city_count(len(points))
    if not (np.abs(points) <= MAX_VALUE).all():
        raise InputError(f"every coordinate must be a number within ±{MAX_VALUE:g}.")
    return Cities(points, EXACT_EUCLIDEAN)


def compute_features(cities: Cities) -> dict[str, float]:
    """Return the city count and three ratios in per cent.

    These are the coefficients of variation of all distances and of the nearest-neighbour distances, and the
    ratio of their means.
    """
    city_count = len(cities)
    if city_count == 1:
        return {"cities": 1.0, "edge_cv": 0.0, "nearest_cv": 0.0, "nearest_ratio": 0.0}
    means, variances, nearest_distances = np.empty((3, city_count))
    for rows in iterate_row_blocks(city_count):
        block = cities.compute_distances(rows)
        off_diagonal = block[~np.eye(len(block), city_count, k=rows.start, dtype=bool)].reshape(
            len(block), city_count - 1
        )
        means[rows], variances[rows] = off_diagonal.mean(axis=1), off_diagonal.var(axis=1)
        nearest_distances[rows] = off_diagonal.min(axis=1)
    return {
        "cities": float(city_count),
        "edge_cv": _to_percentage(math.sqrt(variances.mean() + means.var()), means.mean()),
        "nearest_cv": _to_percentage(nearest_distances.std(), nearest_distances.mean()),
        "nearest_ratio": _to_percentage(nearest_distances.mean(), means.mean()),
    }


def _to_percentage(part: float, total: float) -> float:
    return float(100 * part / total) if total else 0.0
