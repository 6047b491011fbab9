"""The face-centred central composite design: a two-level fractional factorial, centre points and face centres."""

import operator
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import combinations

import numpy as np
import pydoe

from tunery.plugins.sdk import Config, Floats, Space
from tunery.tuners.doe.factors import Factors

# These limits on the number of two-level factors keep a fraction within 512 points.
_MAX_FACTORS_BY_RESOLUTION = {6: 18, 5: 23}
_REPAIR_SAMPLE_COUNT = 400
_AUGMENTATION_SAMPLE_COUNT = 2000


@dataclass(frozen=True)
class Design:
    """The configs of a central composite design.

    Attributes:
        corners: The points of the two-level factorial, for phase 3.
        centres: The centre points, for the test of curvature in phase 3.
        faces: The face centres (axial points), for phase 4.
        resolution: The resolution of the fraction; None for a full factorial.
        adjusted_count: The number of forbidden points that were moved, plus the points that were added to make
            all main effects estimable.
    """

    corners: list[Config]
    centres: list[Config]
    faces: list[Config]
    resolution: int | None
    adjusted_count: int

    def __len__(self) -> int:
        return len(self.corners) + len(self.centres) + len(self.faces)


def build_design(space: Space, resolution: int = 5, centre_points: int = 4) -> Design:
    """Build a face-centred central composite design.

    The design depends only on the arguments, so its size is known before a budget is accepted.

    Args:
        space: The parameters. Forbidden points are moved to the nearest valid point that a sample finds.
        resolution: The minimum resolution of the factorial, from 3 to 6. It is lowered to 5 for more than 18
            two-level factors, and to 4 for more than 23.
        centre_points: The number of centre points; at most half the number of corners are used.

    Returns:
        The corners, centre points and face centres.
    """
    factors, rng = Factors(space), np.random.default_rng(0)
    bit_counts = count_two_level_factors(factors)
    while sum(bit_counts) > _MAX_FACTORS_BY_RESOLUTION.get(resolution, sum(bit_counts)):
        resolution -= 1
    fraction = build_fractional_factorial(sum(bit_counts), resolution)
    corner_points = np.empty((len(fraction), len(factors)))
    for j, bits in enumerate(np.split(fraction, np.cumsum(bit_counts)[:-1], axis=1)):
        code = (bits > 0) @ 2 ** np.arange(bit_counts[j])
        corner_points[:, j] = bits[:, 0] if factors.is_ordered[j] else code % factors.category_counts[j]

    centred = np.flatnonzero(factors.has_centre)
    # A factor without a centre takes its levels from the corners, so that the other points cover them all.
    midpoints = corner_points[rng.permutation(len(corner_points))]
    midpoints[:, centred] = 0.0
    centre_count = min(centre_points, max(1, len(corner_points) // 2)) if centred.size else 0
    # With one such factor, the face centres are the corners.
    axial = pydoe.star(len(centred), alpha="faced")[0] if len(centred) > 1 else np.empty((0, len(centred)))
    face_points = midpoints[np.arange(len(axial)) // 2 % len(midpoints)]
    face_points[:, centred] = axial

    corners, moved_corner_count = _decode_with_repair(factors, corner_points, rng)
    centres, moved_centre_count = _decode_with_repair(factors, midpoints[:centre_count], rng)
    faces, moved_face_count = _decode_with_repair(factors, face_points, rng)
    corners = list(dict.fromkeys(corners))
    added_corners = _augment_design(factors, corners, rng, include_squares=False)
    factorial = [*corners, *added_corners, *centres]
    faces = [config for config in dict.fromkeys(faces) if config not in factorial]
    added_faces = _augment_design(factors, factorial + faces, rng, include_squares=True)
    moved_count = moved_corner_count + moved_centre_count + moved_face_count
    adjusted_count = moved_count + len(added_corners) + len(added_faces)
    return Design(
        corners + added_corners, centres, faces + added_faces, compute_resolution(fraction), adjusted_count
    )


@lru_cache(maxsize=32)
def build_fractional_factorial(factor_count: int, resolution: int) -> Floats:
    """Build the smallest regular fraction of at least `resolution`, with the levels -1 and 1."""
    if factor_count < resolution:
        return np.asarray(pydoe.ff2n(factor_count), float)
    return np.asarray(pydoe.fracfact_by_res(factor_count, resolution), float)


def compute_resolution(fraction: Floats) -> int | None:
    """Compute the length of the shortest word in the defining relation; None for a full factorial."""
    row_count, factor_count = fraction.shape
    if row_count == 2**factor_count:
        return None
    # With a column as a bit mask, a product of columns is an exclusive or.
    columns = [int("".join("01"[int(bit)] for bit in column != column[0]), 2) for column in fraction.T]
    # Meet in the middle: a word is two equal products of about half its length.
    shorter_products = {0}
    for half_length in range(1, (factor_count + 1) // 2 + 1):
        products = [reduce(operator.xor, word) for word in combinations(columns, half_length)]
        distinct_products = set(products)
        if distinct_products & shorter_products:
            return 2 * half_length - 1
        if len(distinct_products) < len(products):
            return 2 * half_length
        shorter_products = distinct_products
    return None


def count_two_level_factors(factors: Factors) -> list[int]:
    """Count the two-level factors that encode each parameter: more than one for three or more categories."""
    return [max(1, int(count - 1).bit_length()) for count in factors.category_counts]


def _decode_with_repair(
    factors: Factors, points: Floats, rng: np.random.Generator
) -> tuple[list[Config], int]:
    """Convert points to configs, and count the forbidden ones, which are replaced by a near valid config."""
    configs = factors.decode(points)
    repaired = [
        _find_nearest_valid(factors, point, rng) if config is None else config
        for point, config in zip(points, configs, strict=True)
    ]
    return repaired, configs.count(None)


def _find_nearest_valid(factors: Factors, point: Floats, rng: np.random.Generator) -> Config:
    """Return the nearest valid one among random mutations of `point`, or else the default."""
    count = _REPAIR_SAMPLE_COUNT
    is_mutated = rng.random((count, len(factors))) < rng.random((count, 1)) ** 2
    candidates = np.where(is_mutated, factors.sample_points(count, rng, level_count=9), point)
    candidates = candidates[factors.apply_conditions(candidates)[1]]
    distances = np.where(factors.is_ordered, (candidates - point) ** 2, 4.0 * (candidates != point)).sum(
        axis=1
    )
    config = factors.decode(candidates[[distances.argmin()]])[0] if len(candidates) else None
    return factors.space.default if config is None else config


def _augment_design(
    factors: Factors, configs: list[Config], rng: np.random.Generator, *, include_squares: bool
) -> list[Config]:
    """Select further configs until all main effects, and optionally all squares, are estimable.

    The selection is greedy: the candidate with the largest component outside the row space comes next.
    """

    def build_model_matrix(row_configs: list[Config]) -> Floats:
        points = factors.encode(row_configs)
        squares = np.nan_to_num(points[:, factors.has_centre & include_squares]) ** 2
        return np.column_stack([np.ones(len(row_configs)), factors.to_columns(points), squares])

    matrix = build_model_matrix(configs)
    if np.linalg.matrix_rank(matrix) == matrix.shape[1]:
        return []
    grid_points = factors.sample_points(_AUGMENTATION_SAMPLE_COUNT, rng, 3 if include_squares else 2)
    candidates = [config for config in factors.decode(grid_points) if config is not None]
    candidates += factors.space.sample(_AUGMENTATION_SAMPLE_COUNT // 4, rng)
    rows = build_model_matrix(candidates)
    residuals = rows - rows @ np.linalg.pinv(matrix, rtol=1e-10) @ matrix
    added = []
    while (norms := np.linalg.norm(residuals, axis=1).round(6)).max() > 1e-3:
        best = int(norms.argmax())
        added.append(candidates[best])
        direction = residuals[best] / np.linalg.norm(residuals[best])
        residuals -= np.outer(residuals @ direction, direction)
    return added
