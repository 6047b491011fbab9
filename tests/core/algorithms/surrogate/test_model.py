"""The surrogate on several instances."""

import numpy as np

from tunery import Real, Space
from tunery.core.algorithms.surrogate.model import RunArrays, Surrogate

LINE = Space([Real("x", 0, 1)])


def test_posterior_is_uncertain_about_instances_without_runs():
    unit, model = np.array([[0.1], [0.5], [0.9]]), Surrogate(LINE, False, 2, is_deterministic=True)
    zeros = np.zeros(3, dtype=np.intp)
    model.fit(unit, RunArrays(np.arange(3), zeros, zeros, np.array([1.0, 2, 3]), zeros > 0), step_count=12)
    assert np.linalg.eigvalsh(model.compute_posterior(unit, np.arange(3)).compute_covariance()).min() > 0
