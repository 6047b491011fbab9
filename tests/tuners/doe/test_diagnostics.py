import numpy as np
import pytest
from scipy import stats

from tunery.tuners.doe.diagnostics import compute_min_replicates, compute_power, fit_box_cox

INVERSES_BY_POWER = {0: np.exp, 0.5: np.square, -1: np.reciprocal, 1: np.abs}
POWERS = pytest.mark.parametrize("power", INVERSES_BY_POWER)


def simulate_box_cox(power, seed=0):
    """Return values that are linear under `power`, and the transform fitted to them."""
    rng = np.random.default_rng(seed)
    matrix = np.column_stack([np.ones(300), rng.uniform(-1, 1, 300)])
    values = INVERSES_BY_POWER[power](matrix @ [3, 2] + rng.normal(0, 0.1, 300))
    return values, fit_box_cox(values, matrix)


@POWERS
def test_box_cox_recovers_the_true_power(power):
    assert [simulate_box_cox(power, seed)[1].power for seed in range(3)] == [power] * 3


@POWERS
def test_box_cox_inverse_restores_the_values(power):
    values, transform = simulate_box_cox(power)
    assert transform.invert(transform(values)) == pytest.approx(values)


@POWERS
def test_box_cox_inverse_is_increasing_outside_the_observed_range(power):
    _, transform = simulate_box_cox(power)
    assert (np.diff(transform.invert(np.linspace(-1e3, 1e3, 99))) > 0).all()


def test_replicate_count_is_the_minimum_that_reaches_the_power():
    count = compute_min_replicates(16, 2, 0.5, 0.05, 0.8)
    assert compute_power(16 * (count - 1), 2, 0.5, 0.05) < 0.8 <= compute_power(16 * count, 2, 0.5, 0.05)


def test_power_matches_a_simulated_t_test():
    count = compute_min_replicates(16, 2, 0.5, 0.05, 0.8)
    low, high = np.random.default_rng(0).normal(size=(2, 4000, 8 * count))
    rejection_rate = (stats.ttest_ind(low, high + 0.5, axis=1).pvalue < 0.05).mean()
    assert rejection_rate == pytest.approx(compute_power(16 * count, 2, 0.5, 0.05), abs=0.02)
