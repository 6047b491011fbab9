"""The acquisition functions against their definitions."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from tunery.core.algorithms.surrogate.acquisition import compute_expected_improvement


@pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (3, 0.5), (-2, 0.3), (1, 4)])
def test_expected_improvement_equals_its_integral(mean, deviation):
    integral, _ = quad(lambda y: (1 - y) * norm.pdf(y, mean, deviation), mean - 10 * deviation, 1)
    assert compute_expected_improvement(np.array(mean), np.array(deviation), 1) == pytest.approx(
        integral, rel=1e-6
    )


def test_expected_improvement_without_variance_equals_the_gain():
    assert compute_expected_improvement(np.array([-2.0, 3.0]), np.zeros(2), 1) == pytest.approx([3, 0])
