"""Designs in the unit cube: uniform, Sobol and Latin hypercube. Points have shape (count, dimensions)."""

import math
from typing import Literal

import numpy as np

from tunery.core.errors import make_unknown_name_error
from tunery.core.space.sobol import compute_sobol_strata
from tunery.core.stats.ranking import Floats

type SamplingMethod = Literal["uniform", "sobol", "latin"]


def sample_unit_cube(count: int, dimensions: int, rng: np.random.Generator, method: SamplingMethod) -> Floats:
    """Sample `count` points. The design assigns each point a stratum, within which it is uniform."""
    jitter = rng.random((count, dimensions))
    if method == "uniform":
        return jitter
    if method == "latin":
        strata = rng.permuted(np.tile(np.arange(count)[:, None], dimensions), axis=0)
        return np.asarray((strata + jitter) / count)
    if method != "sobol":
        raise make_unknown_name_error("sampling method", method, ("uniform", "sobol", "latin"))
    # SciPy's scrambling could change with its version, and a stored tuning resumes only with the same points.
    # So the unscrambled sequence is randomised here, by a digital shift.
    bits = math.ceil(math.log2(max(count, 1)))
    digital_shift = rng.integers(2**bits, size=dimensions)
    strata = compute_sobol_strata(bits, dimensions)[:count] ^ digital_shift
    return np.asarray((strata + jitter) / 2**bits)
