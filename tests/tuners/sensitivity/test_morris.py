from itertools import pairwise

import numpy as np
import pytest
from sensitivity_support import analyse_in_process, compute_linear, make_unit_cube, simulate_effects
from support import tune_in_process

from tunery import Categorical, Integer, Real, Space
from tunery.tuners.sensitivity import Morris
from tunery.tuners.sensitivity.effects import estimate_effects
from tunery.tuners.sensitivity.factors import Factors


@pytest.fixture(scope="module", params=range(3))
def columns(request):
    """The statistics of a function with three linear terms and one interaction."""
    return simulate_effects(
        Morris(), make_unit_cube(6), lambda x: compute_linear(x) + x[3] * x[4], seed=request.param
    ).columns


def test_mu_is_the_slope_of_a_linear_term(columns):
    assert columns["mu"][[0, 1, 2, 5]] == pytest.approx([1, 5, -5, 0])
    assert columns["mu_star"][:3] == pytest.approx([1, 5, 5])


def test_sigma_separates_interactions_from_linear_terms(columns):
    assert columns["sigma"][:3] == pytest.approx(0, abs=1e-9)
    assert columns["sigma"][3] == pytest.approx(12**-0.5, abs=0.05)


def test_statistics_are_those_of_the_elementary_effects():
    def compute_cost(x):
        return np.exp(x[..., 0] * x[..., 1]) - x[..., 2] ** 2

    factors = Factors(Space(make_unit_cube(4)), {}, {})
    design = Morris().build_design(factors, Morris().plan_design(4, None), np.random.default_rng(0))
    slopes = [[] for _ in range(4)]
    for trajectory in design.points:
        for start, end in pairwise(trajectory):
            (j,) = np.flatnonzero(start != end)
            slopes[j].append((compute_cost(end) - compute_cost(start)) / (end[j] - start[j]))
    columns = estimate_effects(design, compute_cost(design.points)[None]).columns
    assert columns["mu"] == pytest.approx(np.mean(slopes, axis=1))
    assert columns["mu_star"] == pytest.approx(np.abs(slopes).mean(axis=1))
    assert columns["sigma"] == pytest.approx(np.std(slopes, axis=1, ddof=1))


@pytest.mark.parametrize("levels", [None, 32])
@pytest.mark.parametrize("frequency", range(1, 9))
def test_periodic_effect_is_detected_at_any_frequency(frequency, levels):
    def compute_cost(x):  # both terms have a variance of 1
        return 12**0.5 * x[0] + 2**0.5 * np.cos(2 * np.pi * frequency * x[1])

    for seed in range(3):
        effects = simulate_effects(Morris(levels=levels), make_unit_cube(2), compute_cost, seed=seed)
        assert effects.share[1] == pytest.approx(0.5, abs=0.25)


@pytest.mark.parametrize("value_index", range(8))
def test_design_samples_every_value_of_a_choice(value_index):
    parameters = [Categorical("c", list("abcdefgh")), *make_unit_cube(1)]
    assert (
        simulate_effects(Morris(), parameters, lambda x: 1.0 * (x[0] == value_index)).columns["mu_star"][0]
        > 0
    )


def test_effect_of_a_small_integer_accounts_for_rounding():
    space = [Integer("a", 0, 1), Integer("b", 0, 2), Real("c", 0, 3)]
    result = tune_in_process(
        lambda a, b, c: a + b + c, space, tuner="morris:samples=20", runs=999, deterministic=True
    )
    indices = result.summary["indices"]
    assert [indices[name]["mu_star"] for name in "abc"] == pytest.approx([1, 2, 3])
    assert indices["b"]["sigma"] == pytest.approx(0, abs=1e-9)


def test_shares_are_variance_shares_for_choices_and_small_integers():
    space = [Real("x", 0, 1), Categorical("flag", [0, 1]), Integer("steps", 0, 2)]
    result = analyse_in_process(
        lambda x, flag, steps: 6 * x + flag + steps, space, method="morris", deterministic=True
    )
    variances = {"x": 36 / 12, "flag": 1 / 4, "steps": 2 / 3}
    expected = {name: variance / sum(variances.values()) for name, variance in variances.items()}
    assert result.indices["share"].to_dict() == pytest.approx(expected, rel=0.01)
