"""The mean of crossed repeats and instances."""

import math

import numpy as np
import pytest
from scipy import stats

from tunery.core.stats.crossed_effects import CrossedMean


@pytest.mark.parametrize("shape", [(12,), (12, 5), (5, 12)])
def test_crossed_mean_equals_t_test_if_one_symmetric_factor_varies(shape):
    values = np.linspace(-0.6, 1.4, 12)
    mean = CrossedMean(np.broadcast_to(values[:, None] if shape == (12, 5) else values, shape))
    expected = stats.ttest_1samp(values, 0)
    assert mean.compute_p_value() == pytest.approx(expected.pvalue, rel=1e-4)
    assert mean.compute_interval()[1:] == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize("count", [3, 6, 10, 20])
def test_interval_covers_the_mean_of_log_normal_values(count):
    samples = np.random.default_rng(count).lognormal(size=(2000, count))
    intervals = [CrossedMean(sample).compute_interval() for sample in samples]
    coverage = np.mean([low <= math.exp(0.5) <= high for _, low, high in intervals])
    assert coverage >= 0.93 - 2 * math.sqrt(0.93 * 0.07 / len(samples))  # the simulation's own error
