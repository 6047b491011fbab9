"""Batch selection from the joint posterior."""

import numpy as np
import pytest

from tunery.tuners.auto.joint_posterior import JointPosterior


@pytest.fixture
def linear_posterior():
    """Costs are slope * coordinate. Candidate 2 is never optimal, but is most informative about the slope."""
    coordinates, mean = np.array([-1.0, 1.0, 10.0]), np.array([0.0, 0.01, 100.0])
    covariance = np.outer(coordinates, coordinates) + 1e-9 * np.eye(3)
    return JointPosterior(mean, covariance, np.random.default_rng(0), 1.0)


def select_two_candidates(posterior, noise_variances):
    is_eligible = np.ones(3, dtype=bool)
    return posterior.select_by_variance_reduction(2, np.array(noise_variances), is_eligible, can_repeat=True)


def test_variance_reduction_selects_an_informative_suboptimal_candidate(linear_posterior):
    assert select_two_candidates(linear_posterior, [100.0, 100.0, 100.0]) == [0, 2]


def test_variance_reduction_skips_a_candidate_with_high_noise(linear_posterior):
    assert 2 not in select_two_candidates(linear_posterior, [100.0, 100.0, 1e6])


def test_posterior_accepts_a_slightly_indefinite_covariance():
    posterior = JointPosterior(
        np.array([1.0, 0.0]), np.ones((2, 2)) - 1e-9 * np.eye(2), np.random.default_rng(0), 1.0
    )
    assert posterior.contenders.tolist() == [1]
