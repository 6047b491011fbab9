"""The estimators against analytic indices."""

import math

import numpy as np
import pytest
from sensitivity_support import LINEAR_INDICES, compute_linear, make_unit_cube, simulate_effects

from tunery import Categorical, Integer, Real
from tunery.tuners.sensitivity import Fast99, Morris, Sobol

VARIANCE_METHODS = pytest.mark.parametrize("method", [Fast99(), Sobol()], ids=["fast99", "sobol"])
ALL_METHODS = pytest.mark.parametrize(
    "method", [Fast99(), Sobol(), Morris()], ids=["fast99", "sobol", "morris"]
)
SEEDS = pytest.mark.parametrize("seed", range(3))


@VARIANCE_METHODS
@SEEDS
def test_indices_of_the_ishigami_function_are_analytic(method, seed):
    def compute_ishigami(x):
        return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2

    parameters = [Real(name, -math.pi, math.pi) for name in "abc"]
    columns = simulate_effects(method, parameters, compute_ishigami, seed=seed).columns
    assert columns["first"] == pytest.approx([0.3139, 0.4424, 0], abs=0.025)
    assert columns["total"] == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.05)


@VARIANCE_METHODS
@SEEDS
def test_indices_of_sobols_g_function_are_analytic(method, seed):
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])

    def compute_g(x):
        return math.prod((abs(4 * x[i] - 2) + a[i]) / (1 + a[i]) for i in range(8))

    main_variances = 1 / 3 / (1 + a) ** 2
    variance = np.prod(1 + main_variances) - 1
    total_variances = main_variances / (1 + main_variances) * (variance + 1)
    columns = simulate_effects(method, make_unit_cube(8), compute_g, seed=seed).columns
    assert columns["first"] == pytest.approx(main_variances / variance, abs=0.03)
    assert columns["total"] == pytest.approx(total_variances / variance, abs=0.045)


@pytest.mark.parametrize(("method", "max_points"), [(Fast99(), None), (Fast99(), 0), (Sobol(), None)])
@SEEDS
def test_opposite_slopes_among_nine_factors_do_not_cancel(method, max_points, seed):
    effects = simulate_effects(method, make_unit_cube(9), compute_linear, max_points=max_points, seed=seed)
    assert effects.columns["first"] == pytest.approx(LINEAR_INDICES, abs=0.01)
    assert effects.columns["total"] == pytest.approx(LINEAR_INDICES, abs=0.01)


@VARIANCE_METHODS
@SEEDS
def test_additive_categorical_factor_has_no_interaction(method, seed):
    levels = np.array([0, 3, 1, 4, 2.0])  # their variance is 2, and that of 3 x is 0.75
    parameters = [Categorical("c", list("abcde")), *make_unit_cube(2)]
    effects = simulate_effects(method, parameters, lambda x: levels[x[0].astype(int)] + 3 * x[1], seed=seed)
    assert effects.columns["first"] == pytest.approx([2 / 2.75, 0.75 / 2.75, 0], abs=0.02)
    assert effects.columns["interaction"].max() < 0.02


@VARIANCE_METHODS
@SEEDS
def test_integer_factor_keeps_its_true_interaction(method, seed):
    parameters = [Integer("n", 0, 1), *make_unit_cube(2)]
    columns = simulate_effects(method, parameters, lambda x: (2 * x[0] - 1) * x[1], seed=seed).columns
    assert columns["first"] == pytest.approx([0.75, 0, 0], abs=0.02)
    assert columns["total"] == pytest.approx([1, 0.25, 0], abs=0.03)


@VARIANCE_METHODS
@SEEDS
def test_input_distribution_changes_the_index(method, seed):
    distributions = {"x0": "normal(0.5, 0.1)"}
    effects = simulate_effects(method, make_unit_cube(2), sum, distributions=distributions, seed=seed)
    assert effects.columns["first"][0] == pytest.approx(0.01 / (0.01 + 1 / 12), abs=0.015)


@pytest.fixture(scope="module", params=[Fast99(), Sobol()], ids=["fast99", "sobol"])
def noisy_effects(request):
    """The effects of a linear function with a noise share of 0.25, for three seeds."""
    noise = math.sqrt(51 / 12 / 3)
    return [
        simulate_effects(request.param, make_unit_cube(9), compute_linear, noise=noise, seed=seed)
        for seed in range(3)
    ]


def test_noise_share_is_measured(noisy_effects):
    assert [effects.noise for effects in noisy_effects] == pytest.approx([0.25] * 3, abs=0.02)


def test_noise_inflates_only_the_uncorrected_total_index(noisy_effects):
    for effects in noisy_effects:
        assert effects.columns["total"] == pytest.approx(LINEAR_INDICES, abs=0.05)
        assert effects.columns["total_with_noise"][3:].min() > 0.1


@ALL_METHODS
@SEEDS
def test_pure_noise_has_no_effects(method, seed):
    effects = simulate_effects(method, make_unit_cube(4), lambda x: 0 * x[0], noise=1.0, seed=seed)
    assert effects.state == "noise"
    assert effects.noise > 0.8
    assert not effects.share.any()


@ALL_METHODS
def test_constant_output_has_no_effects(method):
    effects = simulate_effects(method, make_unit_cube(4), lambda x: 0 * x[0] + 0.1)
    assert effects.state == "constant"
    assert not effects.share.any()


@VARIANCE_METHODS
@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e160, 0), (1, 1e9)])
def test_indices_are_invariant_to_scale_and_offset(method, scale, offset):
    effects = simulate_effects(method, make_unit_cube(3), lambda x: offset + scale * compute_linear(x))
    assert effects.columns["total"] == pytest.approx(LINEAR_INDICES[:3], abs=0.01)
