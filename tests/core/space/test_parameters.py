"""The distributions of sampled values."""

from collections import Counter

import numpy as np
import pytest

from tunery import Integer, Real, Space


def make_rng(seed=0):
    return np.random.default_rng(seed)


def test_integer_bounds_are_as_likely_as_inner_values():
    counts = Counter(c["n"] for c in Space([Integer("n", 1, 4)]).sample(20_000, make_rng()))
    assert all(abs(count - 5000) < 250 for count in counts.values())


@pytest.fixture(scope="module")
def log_scale_values():
    space = Space([Real("r", 1e-5, 1e-1, log=True, digits=4)])
    return np.array([config["r"] for config in space.sample(8000, make_rng())])


def test_log_scale_samples_decades_uniformly(log_scale_values):
    assert np.mean(log_scale_values > 1e-2) == pytest.approx(0.25, abs=0.02)


def test_rounding_keeps_a_bound_with_more_decimals(log_scale_values):
    assert log_scale_values.min() == 1e-5
