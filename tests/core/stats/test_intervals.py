"""Confidence intervals."""

import numpy as np
import pytest
from scipy import stats

from tunery.core.stats.intervals import mean_interval


def test_mean_interval_without_a_skew_estimate_is_the_t_interval():
    values = np.array([-1.0, 2.5, 2.0, 4.0])  # too few values, of both signs, to estimate a skew
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    assert mean_interval(values)[1:] == pytest.approx(expected)
