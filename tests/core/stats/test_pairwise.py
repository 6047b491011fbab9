"""Pairwise comparisons of tuners."""

import math

import numpy as np
import pytest
from scipy import stats

from tunery.core.stats.pairwise import (
    compute_mean_ranks,
    compute_min_unit_count,
    compute_omnibus_p_value,
    estimate_budget_to_match,
    pairwise,
)


@pytest.mark.parametrize("tuner_count", [2, 3, 6])
def test_min_unit_count_is_the_smallest_with_a_significant_difference(tuner_count):
    required = compute_min_unit_count(tuner_count)
    for units in (required - 1, required):
        scores = np.arange(tuner_count) + np.random.default_rng(0).random((units, tuner_count)) / 2
        assert any(pair.different for pair in pairwise(scores)) == (units == required)


def test_standing_separates_no_worse_from_inconclusive_and_worse():
    offsets = np.linspace(-1, 1, 20)

    def standing(shift, spread):
        return pairwise(np.column_stack([shift + spread * offsets, np.zeros(20)]))[0].standing

    actual = [standing(-0.1, 0.05), standing(0.01, 0.05), standing(0.01, 0.5), standing(0.2, 0.1)]
    assert actual == ["better", "no worse", "inconclusive", "worse"]


@pytest.mark.parametrize("tuner_count", [2, 6])
@pytest.mark.parametrize("losses", [np.linspace(0.001, 0.002, 6), [0, 0, 0, 0.001, 0.001, 0.002]])
def test_tuner_that_loses_and_never_wins_is_not_no_worse(tuner_count, losses):
    scores = np.column_stack([losses, *[np.zeros(6)] * (tuner_count - 1)])
    assert pairwise(scores)[0].standing in ("worse", "inconclusive")


SCORES = np.random.default_rng(0).normal(size=(15, 4)) + np.array([0, 0.2, 1, 2])
BUDGETS = np.array([100.0, 400, 1600])
CURVES = np.array([0.8, 0.4, 0.2]) + np.linspace(-0.1, 0.1, 12)[:, None]


def test_omnibus_p_value_equals_scipy_friedman():
    assert compute_omnibus_p_value(SCORES) == pytest.approx(stats.friedmanchisquare(*SCORES.T).pvalue)


def test_smallest_p_value_is_scipy_wilcoxon_times_the_pair_count():
    pairs = pairwise(SCORES)
    raw_p_values = [stats.wilcoxon(SCORES[:, pair.first], SCORES[:, pair.second]).pvalue for pair in pairs]
    assert min(pair.p_value for pair in pairs) == pytest.approx(6 * min(raw_p_values))


def test_mean_ranks_equal_scipy_rankdata():
    assert compute_mean_ranks(SCORES) == pytest.approx(stats.rankdata(SCORES, axis=1).mean(axis=0))


def test_p_value_is_exact_with_ties():
    (pair,) = pairwise(np.column_stack([np.zeros(10), [0.01] * 5 + [0] * 5]))
    assert (pair.p_value, pair.different) == (2 / 2**5, False)


def test_two_tied_units_are_inconclusive():
    assert pairwise(np.zeros((2, 2)))[0].standing == "inconclusive"


def test_budget_to_match_is_interpolated_on_a_log_scale():
    budget, low, high = estimate_budget_to_match(BUDGETS, CURVES, np.full(12, 0.6))
    assert low < budget == pytest.approx(200)
    assert budget < high < 400


def test_budget_to_match_is_infinite_if_the_curve_leaves_the_goal_again():
    assert estimate_budget_to_match(BUDGETS, CURVES[:, [0, 2, 1]], np.full(12, 0.3)).mean == math.inf


@pytest.mark.parametrize(("goal", "expected"), [(0, math.inf), (1, 0)])
def test_budget_to_match_a_goal_outside_the_curve(goal, expected):
    assert estimate_budget_to_match(BUDGETS, CURVES, np.full(12, goal)).mean == expected
