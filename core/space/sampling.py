"""Sampling valid configs: by rejection, then by resampling violated constraints, then by random walks.

`unit` and the results have shape (configs, parameters).
"""

import math

import numpy as np

from tunery.core.errors import SpaceError
from tunery.core.space.dependency_graph import Structure
from tunery.core.space.designs import SamplingMethod, sample_unit_cube
from tunery.core.stats.ranking import Floats

_MAX_REJECTION_ROUNDS = 12
_MAX_BATCH_SIZE = 50_000
_MAX_BATCH_ELEMENTS = 2_000_000
_MAX_REPAIR_ROUNDS = 200
_MIN_REPAIR_BATCH_SIZE = 256
_WALK_STEP_COUNT = 200


def sample_valid_numbers(
    structure: Structure,
    count: int,
    rng: np.random.Generator,
    method: SamplingMethod,
    valid_point: Floats | None = None,
) -> Floats:
    """Sample the numbers of `count` valid configs. `valid_point` has the unit coordinates of a known one."""
    dimensions = len(structure.parameters)
    max_batch_size = max(count, min(_MAX_BATCH_SIZE, _MAX_BATCH_ELEMENTS // dimensions))
    accepted = [np.empty((0, dimensions))]
    accepted_count, drawn_count, batch_size = 0, 0, count
    for round_index in range(_MAX_REJECTION_ROUNDS):
        if accepted_count >= count:
            break
        # Only the first round is a design; uniform points replace its rejected ones.
        unit = sample_unit_cube(batch_size, dimensions, rng, "uniform" if round_index else method)
        batch = structure.from_unit(unit)
        accepted.append(batch.numbers[batch.valid])
        accepted_count += len(accepted[-1])
        drawn_count += batch_size
        required_count = 8 + math.ceil(1.5 * (count - accepted_count) * drawn_count / max(accepted_count, 1))
        batch_size = min(required_count, max_batch_size)
    while (missing_count := count - accepted_count) > 0:
        numbers = _sample_with_repair(structure, max(missing_count, _MIN_REPAIR_BATCH_SIZE), rng)
        if not len(numbers):
            numbers = _sample_by_random_walk(structure, missing_count, rng, valid_point)
        accepted.append(numbers)
        accepted_count += len(numbers)
    return np.concatenate(accepted)[:count]


def _sample_with_repair(structure: Structure, count: int, rng: np.random.Generator) -> Floats:
    """Resample only the parameters of violated constraints, as with many clauses rejection never succeeds."""
    unit = rng.random((count, len(structure.parameters)))
    dependencies = [
        np.array(structure.collect_ancestors(constraint.reads), dtype=np.intp)
        for constraint in structure.constraints
    ]
    for _ in range(_MAX_REPAIR_ROUNDS):
        batch = structure.from_unit(unit)
        if batch.valid.all():
            break
        for constraint_index in np.flatnonzero(batch.broken.any(axis=0)):
            block = np.ix_(np.flatnonzero(batch.broken[:, constraint_index]), dependencies[constraint_index])
            unit[block] = rng.random(unit[block].shape)
    return batch.numbers[batch.valid]


def _sample_by_random_walk(
    structure: Structure, count: int, rng: np.random.Generator, valid_point: Floats | None
) -> Floats:
    """Run `count` random walks from `valid_point`, for a feasible region of almost no volume."""
    if valid_point is None:
        batch = structure.from_unit(rng.random((_MIN_REPAIR_BATCH_SIZE, len(structure.parameters))))
        most_violated = structure.constraints[int(batch.broken.sum(axis=0).argmax())]
        raise SpaceError(
            f"no valid config was found, most often because {most_violated.text}. "
            "Relax the constraints, or declare valid defaults to start from."
        )
    unit = np.tile(valid_point, (count, 1))
    for _ in range(_WALK_STEP_COUNT):
        proposals = np.where(rng.random(unit.shape) < 1 / len(valid_point), rng.random(unit.shape), unit)
        is_valid = structure.from_unit(proposals).valid
        unit[is_valid] = proposals[is_valid]
    return structure.from_unit(unit).numbers
