"""Sobol and Latin hypercube designs."""

import numpy as np
import pytest
from scipy.stats import qmc

from tunery import Real, Space
from tunery.core.space.designs import sample_unit_cube


def make_rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("method", ["sobol", "latin"])
def test_design_has_one_point_per_stratum(method):
    configs = Space([Real("x", 0, 64), Real("y", 0, 64)]).sample(64, make_rng(), method)
    assert sorted(int(c["y"]) for c in configs) == list(range(64))


@pytest.mark.parametrize(("bits", "dimensions"), [(0, 2), (3, 1), (10, 60), (14, 5)])
def test_sobol_strata_are_a_digital_shift_of_the_unscrambled_sequence(bits, dimensions):
    expected = qmc.Sobol(dimensions, scramble=False).random_base2(bits)
    strata = (sample_unit_cube(2**bits, dimensions, make_rng(), "sobol") * 2**bits).astype(int)
    digital_shift = strata[0]  # the sequence starts at the origin
    assert ((strata ^ digital_shift) / 2**bits == expected).all()
