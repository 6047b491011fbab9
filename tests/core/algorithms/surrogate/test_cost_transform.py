"""The cost transform on planted units."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tunery.core.algorithms.surrogate.cost_transform import CostTransform


@pytest.mark.parametrize("levels", [(10, 1000, 1e5), (0, 0, 0), (-1e4, 50, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_transform_recovers_planted_units(levels, seed):
    units, instance = np.array([1, 100, 1e4]), np.arange(3000) % 3
    excess = np.random.default_rng(seed).exponential(size=3000)
    transform = CostTransform.from_costs(
        np.array(levels)[instance] + units[instance] * excess, instance, is_timed=False
    )
    assert transform.units / transform.units[0] == pytest.approx(units, rel=0.25)
    assert np.corrcoef(transform.excess, excess)[0, 1] > 0.98


@given(st.lists(st.tuples(st.floats(-1e9, 1e9), st.integers(0, 3)), min_size=1))
def test_transform_is_nonnegative_and_monotonic_per_instance(runs):
    costs, instance = np.array(runs).T
    instance = np.unique(instance, return_inverse=True)[1]
    transformed = CostTransform.from_costs(costs, instance, is_timed=False).transformed_costs
    assert np.isfinite(transformed).all() and transformed.min() >= 0
    order = np.lexsort((costs, instance))
    assert (np.diff(transformed[order])[np.diff(instance[order]) == 0] >= 0).all()


@pytest.fixture
def timed_transform():
    costs = np.array([1, 2, 3, 4, 5, 10, 20, 30, 40, 50, np.inf])
    return CostTransform.from_costs(costs, np.array([0] * 5 + [1] * 6), is_timed=True)


def test_run_times_are_log_ratios_to_the_lower_quartile_of_their_instance(timed_transform):
    assert timed_transform.units.tolist() == [2, 20]
    assert timed_transform.transformed_costs[:10] == pytest.approx(np.log([0.5, 1, 1.5, 2, 2.5] * 2))


def test_failure_has_a_higher_excess_than_all_finished_runs(timed_transform):
    assert timed_transform.excess[10] > timed_transform.excess[:10].max()
