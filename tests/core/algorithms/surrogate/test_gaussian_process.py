"""The Gaussian process against finite differences, dense formulas and planted functions."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from tunery import Categorical, Integer, Ordinal, Real, Space
from tunery.core.algorithms.surrogate.encoding import Encoding
from tunery.core.algorithms.surrogate.gaussian_process import (
    _OFFSET_VARIANCE,
    GaussianProcess,
    TrainingPoints,
    compute_cholesky,
)
from tunery.core.algorithms.surrogate.hyperparameters import ScalarHyperparameters
from tunery.core.algorithms.surrogate.threads import limit_to_one_thread

MIXED = Space(
    [
        Real("rate", 0.01, 10, log=True, digits=3),
        Categorical("kind", ["a", "b", "c"]),
        Integer("n", 1, 9),
        Integer("m", 1, "n", when='kind != "c"'),
        Ordinal("depth", [1, 2, 4], when="m >= 2"),
        Categorical("constant", ["only"]),
    ],
    forbidden=['kind == "b" & depth == 2'],
)
LINE = Space([Real("x", 0, 1)])
INSTANCE_WEIGHTS = np.array([0.5, 0.3, 0.2])


class DenseReference:
    """One dense covariance of single runs, from which every other follows by averaging."""

    def __init__(self, config_count=12, new_count=5):
        rng = np.random.default_rng(1)
        self.encoding, self.config_count = Encoding(MIXED), config_count
        self.inputs = self.encoding.encode_points(
            MIXED.encode(MIXED.sample_distinct(config_count + new_count, rng))
        )
        self.config = np.concatenate([np.arange(config_count), rng.integers(config_count, size=config_count)])
        self.instance = rng.integers(3, size=2 * config_count)
        self.trial = 2 * self.instance + rng.integers(2, size=2 * config_count)
        self.levels, self.costs = rng.normal(size=(2, config_count))
        self.run_counts = np.bincount(self.config)
        self.average = np.eye(config_count)[self.config].T / self.run_counts[:, None]
        self.raw_values = rng.normal(GaussianProcess(self.encoding)._hyperparameters.raw_values, 0.5)

    def fit_process(self, rows=None):
        rows = np.arange(self.config_count) if rows is None else rows
        average = self.average[rows]
        overlaps = (
            average @ np.equal.outer(labels, labels) @ average.T for labels in (self.instance, self.trial)
        )
        weights = average @ INSTANCE_WEIGHTS[self.instance]
        process = GaussianProcess(self.encoding)
        process._hyperparameters.raw_values = self.raw_values.copy()
        process.set_training_points(
            TrainingPoints(
                self.inputs.select_rows(rows),
                1 / self.run_counts[rows],
                *overlaps,
                weights,
                self.levels[rows],
            )
        )
        process.set_observations(self.costs[rows])
        return process

    def compute_kernels(self, raw_values):
        """Return the scalar hyperparameters, the common kernel and the per-instance kernel."""
        scalars = dict(zip(ScalarHyperparameters._fields, np.exp(raw_values), strict=False))
        encoding, ordered_count = self.encoding, self.encoding.ordered_count
        relevance, rates = (
            np.exp(raw_values[len(ScalarHyperparameters._fields) : -ordered_count]),
            2.5 * raw_values[-ordered_count:],
        )
        warped = self.inputs.coordinates.copy()
        warped[:, :ordered_count] = np.expm1(rates * (warped[:, :ordered_count] + 0.5)) / np.expm1(rates)
        length_scales = (
            encoding.parameter_count
            / scalars["inverse_squared_length"]
            / relevance[encoding.coordinate_parameters]
        ) ** 0.5
        matern = Matern(length_scales, nu=2.5)(warped)
        basis_variances = relevance[encoding.basis_parameters] ** 0.5 * np.where(
            encoding.is_cosine, scalars["cosine"], 1
        )
        additive = (
            self.inputs.basis_functions
            * basis_variances
            @ self.inputs.basis_functions.T
            / encoding.parameter_count
        )
        common = (
            scalars["matern"] * matern
            + scalars["additive"] * additive
            + scalars["nugget"] * np.eye(len(matern))
            + 4
        )
        return (
            scalars,
            common,
            scalars["matern_by_instance"] * matern + scalars["additive_by_instance"] * additive,
        )

    def compute_covariance(self, raw_values):
        scalars, common, by_instance = self.compute_kernels(raw_values)
        pairs = np.ix_(self.config, self.config)
        runs = common[pairs] + np.equal.outer(self.instance, self.instance) * (
            by_instance[pairs] + scalars["instance"]
        )
        runs += scalars["trial"] * np.equal.outer(self.trial, self.trial)
        runs += np.diag(scalars["noise"] * scalars["noise_growth"] ** self.levels[self.config])
        return self.average @ runs @ self.average.T


@pytest.fixture(autouse=True)
def limit_threads():
    with limit_to_one_thread():
        yield


def test_gradient_equals_finite_differences_of_the_log_likelihood():
    reference = DenseReference()

    def compute_log_likelihood(raw_values):
        return multivariate_normal(cov=reference.compute_covariance(raw_values)).logpdf(reference.costs)

    steps = 1e-5 * np.eye(len(reference.raw_values))
    expected_gradient = [
        (
            compute_log_likelihood(reference.raw_values + step)
            - compute_log_likelihood(reference.raw_values - step)
        )
        / 2e-5
        for step in steps
    ]
    assert reference.fit_process()._compute_likelihood_gradient() == pytest.approx(
        expected_gradient, rel=1e-3, abs=1e-6
    )


def test_posterior_equals_the_dense_formula():
    reference = DenseReference()
    process, config_count, squared_weight_sum = (
        reference.fit_process(),
        reference.config_count,
        INSTANCE_WEIGHTS @ INSTANCE_WEIGHTS,
    )
    _, common, by_instance = reference.compute_kernels(reference.raw_values)
    cross = (
        common[:, reference.config] + by_instance[:, reference.config] * INSTANCE_WEIGHTS[reference.instance]
    ) @ reference.average.T
    gain = cross @ np.linalg.inv(reference.compute_covariance(reference.raw_values))
    mean, covariance = gain @ reference.costs, common + squared_weight_sum * by_instance - gain @ cross.T

    rows = np.arange(len(common))
    posterior = process.compute_posterior(
        reference.inputs, np.where(rows < config_count, rows, -1), squared_weight_sum
    )
    assert posterior.mean == pytest.approx(mean, abs=1e-4)
    assert posterior.compute_covariance() == pytest.approx(covariance, abs=1e-4)
    assert posterior.compute_std() == pytest.approx(np.diagonal(covariance) ** 0.5, abs=1e-4)
    assert process.compute_fitted_values() == pytest.approx(mean[:config_count], abs=1e-4)
    assert process.predict_mean(reference.inputs.select_rows(rows[config_count:])) == pytest.approx(
        mean[config_count:], abs=1e-4
    )


@pytest.mark.parametrize("index", [0, 4])
def test_unsmoothed_comparison_equals_a_process_with_an_offset_for_that_point(index):
    reference, indices = DenseReference(), np.array([index, 7])
    _, common, by_instance = reference.compute_kernels(reference.raw_values)
    cross = (
        common[:, reference.config] + by_instance[:, reference.config] * INSTANCE_WEIGHTS[reference.instance]
    ) @ reference.average.T
    observed = reference.compute_covariance(reference.raw_values)
    for matrix in (common, cross, observed):
        matrix[index, index] += _OFFSET_VARIANCE
    contrast = np.eye(len(common))[index] - np.eye(len(common))[7]
    gain = np.linalg.solve(observed, contrast @ cross)
    expected = gain @ reference.costs, contrast @ common @ contrast - gain @ (contrast @ cross)

    process = reference.fit_process()
    posterior = process.compute_posterior(reference.inputs.select_rows(indices), indices)
    assert np.ravel(process.compare_unsmoothed(posterior, indices)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_optimization_recovers_the_noise_variance(seed):
    rng, encoding = np.random.default_rng(seed), Encoding(LINE)
    x, process = rng.random((120, 1)), GaussianProcess(encoding)
    process.set_training_points(TrainingPoints.from_inputs(encoding.encode_points(x), np.ones(120)))
    process.set_observations(np.sin(6 * x[:, 0]) + rng.normal(0, 0.1, 120))
    process.optimize_hyperparameters(60)
    assert process.noise_variance**0.5 == pytest.approx(0.1, rel=0.35)


@pytest.mark.parametrize("steep_end", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_input_warping_stretches_the_steep_end_of_a_range(steep_end, seed):
    def compute_cost(x):
        return np.sin(12 * np.exp(-5 * np.abs(x[:, 0] - steep_end)))

    rng, encoding = np.random.default_rng(seed), Encoding(LINE)
    x, process, grid = rng.random((80, 1)), GaussianProcess(encoding), np.linspace(0.02, 0.98, 200)[:, None]
    process.set_training_points(TrainingPoints.from_inputs(encoding.encode_points(x), np.ones(80)))
    process.set_observations(compute_cost(x) + rng.normal(0, 0.05, 80))
    process.optimize_hyperparameters(80)
    assert process._hyperparameters.warps[0] * (2 * steep_end - 1) > 1
    assert np.abs(process.predict_mean(encoding.encode_points(grid)) - compute_cost(grid)).mean() < 0.03


def test_cholesky_regularizes_an_indefinite_matrix():
    indefinite = np.ones((3, 3)) - 1e-7 * np.eye(3)
    factor = compute_cholesky(indefinite)
    assert factor @ factor.T == pytest.approx(indefinite, abs=1e-5) and (np.diagonal(factor) > 0).all()


def test_cholesky_rejects_nan():
    with pytest.raises(np.linalg.LinAlgError):
        compute_cholesky(np.full((2, 2), np.nan))
