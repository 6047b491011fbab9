import math

import numpy as np
import pytest
from sensitivity_support import make_unit_cube, simulate_effects

from tunery import Integer
from tunery.tuners.sensitivity import Fast99


@pytest.mark.parametrize("factor_count", [1, 2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_smallest_design_is_accurate_for_few_factors(factor_count, seed):
    slopes = np.arange(1, factor_count + 1)
    effects = simulate_effects(
        Fast99(), make_unit_cube(factor_count), lambda x: np.tensordot(slopes, x, 1), max_points=0, seed=seed
    )
    assert effects.columns["first"] == pytest.approx(slopes**2 / (slopes**2).sum(), abs=0.05)


def test_spread_is_nan_with_one_repeat():
    effects = simulate_effects(Fast99(repeats=1), make_unit_cube(3), math.prod)
    assert np.isnan(effects.columns["total_spread"]).all()


def test_spread_is_positive_with_several_repeats():
    assert (simulate_effects(Fast99(), make_unit_cube(3), math.prod).columns["total_spread"] > 0).all()


def test_spread_of_an_integer_matches_its_standard_deviation_over_seeds():
    method, parameters = Fast99(samples=129), [Integer("n", 1, 5), *make_unit_cube(2)]
    samples = [
        simulate_effects(method, parameters, lambda x: x[0] + 4 * x[1], noise=1.0, seed=seed).columns
        for seed in range(30)
    ]
    reported_spread = np.sqrt(np.mean([columns["first_spread"][0] ** 2 for columns in samples]))
    assert 0.6 < reported_spread / np.std([columns["first"][0] for columns in samples]) < 1.6
