"""The elimination tests and the ranking of a race."""

import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from ranking_support import add_failures, cost_matrices
from scipy import stats

from tunery.core.algorithms.racing import select_survivors, sort_by_race_score


@pytest.mark.parametrize("test", ["friedman", "t"])
def test_survivors_equal_those_of_irace(shared, test):
    lines = (shared / "reference/race-survivors.jsonl").read_text().splitlines()
    assert len(lines) == 80
    for case in map(json.loads, lines):
        survivors = select_survivors(np.array(case["costs"]).T, test)
        assert np.flatnonzero(survivors).tolist() == sorted(case[test])


def test_friedman_eliminates_nothing_unless_its_omnibus_test_rejects():
    rng = np.random.default_rng(0)
    for _ in range(100):
        costs = rng.normal(size=(4, 8)) + np.arange(4)[:, None] * 0.4
        if stats.friedmanchisquare(*costs).pvalue >= 0.05:
            assert select_survivors(costs).all()


@given(cost_matrices.map(add_failures), st.sampled_from(["friedman", "t", "t-holm", "t-bonferroni"]))
def test_only_config_without_failures_survives(costs, test):
    assert select_survivors(costs, test)[0]


@given(cost_matrices.map(add_failures))
def test_only_config_without_failures_ranks_first(costs):
    assert sort_by_race_score(costs, "friedman")[0] == 0


@pytest.mark.parametrize(("test", "expected"), [("friedman", [0, 1]), ("t", [1, 0])])
def test_friedman_sorts_by_rank_sum_and_t_by_mean(test, expected):
    assert sort_by_race_score(np.array([[1, 1, 100.0], [2, 2, 2]]), test).tolist() == expected
