"""The full factorial grid of a conditional space, as numbers of shape (configs, parameters)."""

from collections.abc import Callable

import numpy as np

from tunery.core.space.dependency_graph import Structure
from tunery.core.space.parameters import Choice, Parameter, Real
from tunery.core.stats.ranking import Floats


def compute_levels(parameter: Parameter, count: int, low: float, high: float) -> Floats:
    """Compute the numbers of at most `count` distinct, evenly spaced values; for a choice, of all values."""
    return np.unique(parameter.from_unit(parameter.compute_unit_levels(count, low, high), low, high))


def build_grid(
    structure: Structure, get_level_count: Callable[[int], int | None], max_size: int
) -> Floats | None:
    """Build the valid rows of the grid, or return None once it exceeds `max_size` rows.

    A row is expanded by a parameter only if that is active in it. `get_level_count` returns the number of
    levels for a parameter's index, or None for all its values.
    """
    numbers = np.full((1, len(structure.parameters)), np.nan)
    for index in structure.order:
        parameter = structure.parameters[index]
        domain = structure.evaluate_domain(index, numbers)
        active = np.broadcast_to(domain.active, len(numbers))
        lows, highs = np.broadcast_to(domain.low, len(numbers)), np.broadcast_to(domain.high, len(numbers))
        blocks, row_count = [numbers[~active]], int((~active).sum())
        for low, high in sorted(set(zip(lows[active].tolist(), highs[active].tolist(), strict=True))):
            is_continuous = isinstance(parameter, Real) and low != high
            level_count = get_level_count(index) or (parameter.size if is_continuous else high - low + 1)
            if level_count > max_size and not isinstance(parameter, Choice):
                return None
            levels = compute_levels(parameter, int(level_count), low, high)
            rows = numbers[active & (lows == low) & (highs == high)]
            row_count += len(rows) * len(levels)
            if row_count > max_size:
                return None
            block = np.repeat(rows, len(levels), axis=0)
            block[:, index] = np.tile(levels, len(rows))
            blocks.append(block)
        numbers = np.concatenate(blocks)
    batch = structure.build_batch(len(numbers), lambda index, low, high: numbers[:, index])
    return batch.numbers[batch.valid]
