"""Gaussian process regression over configs whose runs were made on different instances and seeds.

Notation, with array shapes for n training points and m query configs:

    a, b       training points; each is one config with the mean of its runs
    y          the standardised observations                                               (n,)
    M, A       the Matérn and the additive kernel between configs (see kernel.py)          (n, n)
    I, T       the probability that two points' runs share their instance, or their trial  (n, n)
    w_a        the noise weight, 1 / (number of runs)                                      (n,)
    l_a        the cost level, a standardised earlier prediction                           (n,)
    s_a        the mean weight in the objective of the instances of a's runs               (n,)
    C          the sum of the instances' squared weights
    v_…, gamma hyperparameters (see hyperparameters.py)

The covariance of the observations:

    K_ab = 4                                 the unknown constant mean
         + v_M M_ab + v_A A_ab               the effect of the config
         + I_ab (v_MI M_ab + v_AI A_ab)      config-instance interaction
         + I_ab v_I + T_ab v_T               random effects per instance and per trial
         + δ_ab v_nugget                     a non-smooth effect per config
         + δ_ab v_noise gamma^l_a w_a        heteroscedastic observation noise

Predictions are of the objective, the weighted mean over the instances, up to a constant:

    k_a(x)     = 4 + (v_M + s_a v_MI) M(x, a) + (v_A + s_a v_AI) A(x, a) + v_nugget [x = a]       (m, n)
    k(x, x')   = 4 + (v_M + C v_MI) M(x, x') + (v_A + C v_AI) A(x, x') + v_nugget [x = x']        (m, m)
    μ(x)       = k_•(x)ᵀ alpha,  alpha = K⁻¹ y                                                            (m,)
    cov(x, x') = k(x, x') - (L⁻¹ k_•(x))ᵀ (L⁻¹ k_•(x')),  K = L Lᵀ                                (m, m)

The hyperparameters are maximum a posteriori estimates. For each of them, h:

    ∂ log p(y) / ∂h = ½ Σ_ab Q_ab ∂K_ab / ∂h,  Q = alpha alphaᵀ - K⁻¹                                     (n, n)

scikit-learn's Gaussian process has no terms for instances, and its gradient needs a matrix per parameter.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from tunery.core.algorithms.surrogate.encoding import EncodedConfigs, Encoding
from tunery.core.algorithms.surrogate.hyperparameters import Hyperparameters, ScalarHyperparameters
from tunery.core.algorithms.surrogate.kernel import (
    ConfigKernel,
    compute_matern,
    compute_matern_with_derivative,
    compute_squared_norms,
)
from tunery.core.stats.ranking import Floats, Indices

_MEAN_VARIANCE = 4.0
_JITTER = 1e-7
_OFFSET_VARIANCE = 0.25
_RELATIVE_RIDGES = (0.0, 1e-8, 1e-6, 1e-4, 1e-2, 1.0, 100.0)


class TrainingPoints(NamedTuple):
    """The inputs of a `GaussianProcess`. A training point is one config with the mean of its runs.

    Attributes:
        inputs: The encoded configs.
        noise_weights: The fraction of one run's noise variance in each point: 1 / its number of runs.
        instance_overlap: For each pair of points, the probability that a random run of each has the same instance.
        trial_overlap: The same probability for the trial.
        instance_weights: For each point, the mean weight in the objective of its runs' instances.
        cost_levels: A standardised estimate of each point's cost, on which its noise may depend.
    """

    inputs: EncodedConfigs
    noise_weights: Floats
    instance_overlap: Floats
    trial_overlap: Floats
    instance_weights: Floats
    cost_levels: Floats

    @classmethod
    def from_inputs(cls, inputs: EncodedConfigs, noise_weights: Floats) -> TrainingPoints:
        """Return training points without effects of instances or trials, for ordinary Kriging.

        Args:
            inputs: The encoded configs.
            noise_weights: 1 / the number of runs of each.
        """
        zeros = np.zeros((len(noise_weights), len(noise_weights)))
        return cls(inputs, noise_weights, zeros, zeros, zeros[0], zeros[0])


class GaussianProcess:
    """A Gaussian process over encoded configs. `Surrogate` builds its inputs from individual runs.

    To fit it, call `set_training_points`, `set_observations` and `optimize_hyperparameters`, in that order.
    Each fit continues from the previous hyperparameters, so a few steps suffice when the data grows.

    Args:
        encoding: The encoding of all inputs.
    """

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._hyperparameters = Hyperparameters(encoding)
        # Freeing a large block raises glibc's mmap threshold, so that it reuses the memory of the matrices.
        np.empty(2**24, dtype=np.uint8)

    # Fitting

    def set_training_points(self, points: TrainingPoints) -> None:
        """Compute and factorise the covariance of the observations.

        Args:
            points: The training points.

        Raises:
            numpy.linalg.LinAlgError: If the covariance is not finite.
        """
        self._points = points
        self._scalars = scalars = self._hyperparameters.scalars
        self._kernel = ConfigKernel(
            self._encoding,
            self.relevances,
            self._hyperparameters.warps,
            scalars.inverse_squared_length,
            scalars.cosine,
        )
        self._scaled = scaled = self._kernel.scale_inputs(points.inputs)
        self._matern, self._matern_derivative = compute_matern_with_derivative(scaled.coordinates)
        self._additive = scaled.basis_functions @ scaled.basis_functions.T
        self._noise = scalars.noise * scalars.noise_growth**points.cost_levels * points.noise_weights
        covariance = scalars.matern_by_instance * self._matern + scalars.additive_by_instance * self._additive
        covariance += scalars.instance
        covariance *= points.instance_overlap
        for variance, term in (
            (scalars.matern, self._matern),
            (scalars.additive, self._additive),
            (scalars.trial, points.trial_overlap),
        ):
            blas.daxpy(term.ravel(), covariance.ravel(), a=variance)  # covariance += variance * term
        covariance += _MEAN_VARIANCE
        diagonal = _view_diagonal(covariance)
        diagonal += self._noise + scalars.nugget + _JITTER * diagonal.mean()
        self._cholesky = compute_cholesky(covariance)

    def set_observations(self, observations: Floats) -> None:
        """Condition the process on observations. This is cheap, since it reuses the factorisation.

        Args:
            observations: The mean cost of each training point, standardised to a variance of about 1.
        """
        self._observations = observations
        self._alpha = lapack.dpotrs(self._cholesky, observations, lower=True)[0]

    def optimize_hyperparameters(self, step_count: int) -> None:
        """Move the hyperparameters toward their maximum a posteriori estimate.

        Args:
            step_count: The number of steps of Adam. Each takes time cubic in the number of training points.
        """
        for _ in range(step_count):
            self._hyperparameters.apply_gradient(self._compute_likelihood_gradient())
            self.set_training_points(self._points)
            self.set_observations(self._observations)

    def _compute_precision(self) -> Floats:
        lower = lapack.dpotri(self._cholesky, lower=True)[0]
        precision = lower + lower.T
        _view_diagonal(precision)[:] /= 2
        return np.asarray(precision.T)

    def _compute_likelihood_gradient(self) -> Floats:
        """Compute the gradient of the log marginal likelihood with respect to the raw hyperparameters."""
        points, scalars = self._points, self._scalars
        q = np.outer(self._alpha, self._alpha) - self._compute_precision()
        q_by_instance, q_diagonal = q * points.instance_overlap, np.diagonal(q)
        kernel_gradient = self._kernel.compute_gradient(
            points.inputs,
            self._scaled,
            (scalars.matern * q + scalars.matern_by_instance * q_by_instance) * self._matern_derivative,
            scalars.additive * q + scalars.additive_by_instance * q_by_instance,
        )
        scalar_gradient = ScalarHyperparameters(
            matern=scalars.matern * np.vdot(q, self._matern),
            additive=scalars.additive * np.vdot(q, self._additive),
            cosine=kernel_gradient.cosine,
            matern_by_instance=scalars.matern_by_instance * np.vdot(q_by_instance, self._matern),
            additive_by_instance=scalars.additive_by_instance * np.vdot(q_by_instance, self._additive),
            instance=scalars.instance * q_by_instance.sum(),
            trial=scalars.trial * np.vdot(q, points.trial_overlap),
            nugget=scalars.nugget * q_diagonal.sum(),
            noise=q_diagonal @ self._noise,
            inverse_squared_length=kernel_gradient.inverse_squared_length,
            noise_growth=q_diagonal @ (self._noise * points.cost_levels),
        )
        return np.asarray(
            np.array([*scalar_gradient, *kernel_gradient.relevances, *kernel_gradient.warps]) / 2
        )

    # Prediction

    @property
    def relevances(self) -> Floats:
        """The relative inverse squared length scale of each encoded parameter."""
        return self._hyperparameters.relevances

    @property
    def noise_variance(self) -> float:
        """The variance of one run at the lowest cost level of the training points."""
        return float(self.predict_noise_variance(self._points.cost_levels.min(keepdims=True))[0])

    def predict_noise_variance(self, cost_levels: Floats) -> Floats:
        """Return the variance of one run at each cost level.

        Args:
            cost_levels: Levels as in `TrainingPoints`.
        """
        scalars, is_noisy = self._scalars, self._points.noise_weights.any()
        variances = is_noisy * scalars.noise * scalars.noise_growth**cost_levels
        return np.asarray(variances + _JITTER * _MEAN_VARIANCE)

    def compute_fitted_values(self) -> Floats:
        """Return the posterior mean at the training points, including their nugget effects."""
        alpha, (matern_weights, additive_weights) = self._alpha, self._compute_cross_weights()
        smooth = self._matern @ (matern_weights * alpha) + self._additive @ (additive_weights * alpha)
        return np.asarray(smooth + self._scalars.nugget * alpha + _MEAN_VARIANCE * alpha.sum())

    def predict_mean(self, inputs: EncodedConfigs) -> Floats:
        """Return the posterior mean at new configs. This is much faster than `compute_posterior`.

        Args:
            inputs: The encoded configs.
        """
        alpha, (matern_weights, additive_weights) = self._alpha, self._compute_cross_weights()
        scaled = self._kernel.scale_inputs(inputs)
        matern = compute_matern(scaled.coordinates, self._scaled.coordinates) @ (matern_weights * alpha)
        additive = scaled.basis_functions @ (additive_weights * alpha @ self._scaled.basis_functions)
        return np.asarray(matern + additive + _MEAN_VARIANCE * alpha.sum())

    def compute_posterior(
        self, inputs: EncodedConfigs, training_rows: Indices | None = None, squared_weight_sum: float = 0.0
    ) -> Posterior:
        """Return the joint posterior of the objective at distinct configs.

        Args:
            inputs: The encoded configs.
            training_rows: The index of each among the training points, or -1. By default all count as new.
            squared_weight_sum: The sum of the squares of the instances' weights in the objective.
        """
        scalars, scaled = self._scalars, self._kernel.scale_inputs(inputs)
        matern_weights, additive_weights = self._compute_cross_weights()
        cross = compute_matern(scaled.coordinates, self._scaled.coordinates) * matern_weights
        cross += scaled.basis_functions @ (self._scaled.basis_functions.T * additive_weights)
        cross += _MEAN_VARIANCE
        if training_rows is not None:
            is_known = training_rows >= 0
            cross[np.flatnonzero(is_known), training_rows[is_known]] += scalars.nugget
        mean = cross @ self._alpha
        return Posterior(
            mean,
            scaled,
            lapack.dtrtrs(self._cholesky, cross.T, lower=True, overwrite_b=True)[0].T,
            scalars.matern + squared_weight_sum * scalars.matern_by_instance,
            scalars.additive + squared_weight_sum * scalars.additive_by_instance,
            scalars.nugget,
        )

    def compare_unsmoothed(self, posterior: Posterior, rows: Indices) -> tuple[Floats, Floats]:
        """Compare training points with a reference point, each mainly by its own runs.

        In its own comparison a point gets an independent offset with a wide prior, so a few of its own runs
        outweigh its neighbours.

        Args:
            posterior: The posterior at the training points `rows`.
            rows: The indices of the points, with the reference point last.

        Returns:
            The mean and the variance of each other point's cost minus that of the reference point.
        """
        selectors = np.zeros((len(self._alpha), len(rows) - 1))
        selectors[rows[:-1], np.arange(len(rows) - 1)] = 1
        whitened = lapack.dtrtrs(self._cholesky, selectors, lower=True)[0].T
        precisions = compute_squared_norms(whitened) + 1 / _OFFSET_VARIANCE
        contrasts = posterior.whitened_cross[:-1] - posterior.whitened_cross[-1]
        loadings = 1 - np.einsum("ij,ij->i", contrasts, whitened)
        covariance = posterior.compute_covariance()
        variances = np.diagonal(covariance)[:-1] + covariance[-1, -1] - 2 * covariance[-1, :-1]
        return (
            posterior.mean[:-1] - posterior.mean[-1] + loadings * self._alpha[rows[:-1]] / precisions,
            np.maximum(variances, 0) + loadings**2 / precisions,
        )

    def _compute_cross_weights(self) -> tuple[Floats, Floats]:
        """Return the factors of M and A in k_a(x)."""
        scalars, instance_weights = self._scalars, self._points.instance_weights
        return (
            scalars.matern + scalars.matern_by_instance * instance_weights,
            scalars.additive + scalars.additive_by_instance * instance_weights,
        )


class Posterior(NamedTuple):
    """The joint normal distribution of the objective at some configs.

    Attributes:
        mean: The posterior mean of each config.
        scaled_inputs: Their inputs, scaled by the kernel.
        whitened_cross: Their covariances with the observations, divided by the Cholesky factor of the latter.
        matern_variance: The prior variance of the Matérn term.
        additive_variance: The factor of the additive term in the prior covariance.
        nugget: The prior variance of each config's non-smooth effect.
    """

    mean: Floats
    scaled_inputs: EncodedConfigs
    whitened_cross: Floats
    matern_variance: float
    additive_variance: float
    nugget: float

    def compute_std(self) -> Floats:
        """Return the posterior standard deviation of each config."""
        additive = self.additive_variance * compute_squared_norms(self.scaled_inputs.basis_functions)
        prior_variances = self.matern_variance + self.nugget + _MEAN_VARIANCE + additive
        return np.sqrt(np.maximum(prior_variances - compute_squared_norms(self.whitened_cross), 1e-12))

    def compute_covariance(self) -> Floats:
        """Return the posterior covariance matrix."""
        coordinates, basis = self.scaled_inputs
        covariance = self.matern_variance * compute_matern(coordinates, coordinates)
        covariance += self.additive_variance * (basis @ basis.T)
        covariance += _MEAN_VARIANCE - self.whitened_cross @ self.whitened_cross.T
        jitter = 1e-9 * (self.matern_variance + self.additive_variance + _MEAN_VARIANCE)
        _view_diagonal(covariance)[:] += self.nugget + jitter
        return np.asarray(covariance)


def compute_cholesky(covariance: Floats) -> Floats:
    """Factorise a covariance matrix, adding a ridge if rounding has made it indefinite.

    Args:
        covariance: A symmetric matrix.

    Returns:
        The lower triangular Cholesky factor.

    Raises:
        numpy.linalg.LinAlgError: If no ridge makes the matrix positive definite, as when it contains NaN.
    """
    magnitude = float(np.abs(np.diagonal(covariance)).max()) or 1.0
    for ridge in _RELATIVE_RIDGES:
        regularized = covariance + ridge * magnitude * np.eye(len(covariance)) if ridge else covariance
        factor, error_code = lapack.dpotrf(regularized.T, lower=True)
        if not error_code and np.isfinite(np.diagonal(factor)).all():  # some LAPACK builds accept NaN
            return np.asarray(factor)
    raise np.linalg.LinAlgError("the covariance matrix is not positive definite, even with a ridge")


def _view_diagonal(matrix: Floats) -> Floats:
    """Return a writable view of the diagonal."""
    return np.asarray(np.einsum("ii->i", matrix))
