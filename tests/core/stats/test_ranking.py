"""The ranking of configs by their costs."""

import numpy as np
from hypothesis import given
from ranking_support import add_failures, cost_matrices
from scipy import stats

from tunery.core.stats.ranking import best_first, rank_by_trial, with_penalties


@given(cost_matrices.map(add_failures))
def test_only_config_without_failures_ranks_first(costs):
    assert best_first(costs)[0] == 0


@given(cost_matrices.map(add_failures))
def test_failure_penalty_exceeds_every_cost(costs):
    assert (with_penalties(costs)[1:, 0] > costs[np.isfinite(costs)].max()).all()


def test_failing_on_the_expensive_instance_is_no_advantage():
    assert best_first(np.array([[np.inf, 5, 2.0], [1000, np.inf, 1.0]])).tolist() == [1, 0]


@given(cost_matrices)
def test_ranks_equal_those_of_scipy(costs):
    assert (rank_by_trial(costs) == stats.rankdata(costs, axis=0)).all()
