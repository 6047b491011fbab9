"""Sampling valid configs."""

import numpy as np
import pytest
from space_support import CONDITIONAL_SPACE, enumerate_by_brute_force, to_item_sets

from tunery import Integer, Space


def make_rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("method", ["uniform", "sobol", "latin"])
def test_sample_returns_every_valid_config_and_no_other(method):
    assert to_item_sets(CONDITIONAL_SPACE.sample(2000, make_rng(), method)) == enumerate_by_brute_force()


def test_sample_distinct_exhausts_a_small_space():
    samples = CONDITIONAL_SPACE.sample_distinct(1000, make_rng(), exclude=[CONDITIONAL_SPACE.default])
    assert len(samples) == len(enumerate_by_brute_force()) - 1
    assert CONDITIONAL_SPACE.default not in samples


def test_sample_satisfies_many_forbidden_clauses():
    space = Space(
        [Integer(f"b{i}", 0, 1) for i in range(120)], [f"b{i} == b{i + 1}" for i in range(0, 120, 2)]
    )
    configs = space.sample(50, make_rng())
    assert len(set(configs)) == 50
    assert all(c[f"b{i}"] != c[f"b{i + 1}"] for c in configs for i in range(0, 120, 2))
