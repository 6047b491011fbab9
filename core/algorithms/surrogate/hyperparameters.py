"""The hyperparameters of the Gaussian process, their priors, and their optimisation with Adam."""

from typing import NamedTuple

import numpy as np

from tunery.core.algorithms.surrogate.encoding import Encoding
from tunery.core.stats.ranking import Floats

_LEARNING_RATE = 0.15
_ADAM_BETA1 = 0.6
_ADAM_BETA2 = 0.9
_ADAM_EPSILON = 0.05
_MIN_RAW_VALUE = -18
_MAX_RAW_VALUE = 8


class ScalarHyperparameters[T](NamedTuple):
    """A value for each hyperparameter that all parameters share, in the notation of gaussian_process.py."""

    matern: T  # v_M
    additive: T  # v_A
    cosine: T  # v_cos
    matern_by_instance: T  # v_MI
    additive_by_instance: T  # v_AI
    instance: T  # v_I
    trial: T  # v_T
    nugget: T  # v_nugget
    noise: T  # v_noise
    inverse_squared_length: T  # λ
    noise_growth: T  # gamma


# Each prior is normal, given as (mean, standard deviation) of the raw value, for observations of variance 1.
_SCALAR_PRIORS = ScalarHyperparameters(
    matern=(-1.0, 1.5),
    additive=(0.0, 1.5),
    cosine=(-4.0, 1.5),
    matern_by_instance=(-3.0, 1.5),
    additive_by_instance=(-3.0, 1.5),
    instance=(-1.5, 2.0),
    trial=(-5.0, 2.0),
    nugget=(-6.0, 2.0),
    noise=(-2.0, 3.0),
    inverse_squared_length=(0.7, 1.0),
    noise_growth=(0.0, 0.5),
)
_RELEVANCE_PRIOR = (0.0, 2.0)
_WARP_PRIOR = (0.0, 1.0)


class Hyperparameters:
    """The current estimates, which start at the means of their priors, and the state of Adam."""

    def __init__(self, encoding: Encoding) -> None:
        relevance_priors = [_RELEVANCE_PRIOR] * encoding.parameter_count
        warp_priors = [_WARP_PRIOR] * encoding.ordered_count
        self._prior_means, self._prior_stds = np.array([*_SCALAR_PRIORS, *relevance_priors, *warp_priors]).T
        self._warp_start = len(_SCALAR_PRIORS) + encoding.parameter_count
        #: The logarithms of the scalars, the logarithms of the relevances, and the warps.
        self.raw_values: Floats = self._prior_means.copy()
        self._first_moments, self._second_moments = np.zeros((2, len(self.raw_values)))
        self._step_count = 0

    @property
    def scalars(self) -> ScalarHyperparameters[float]:
        """The hyperparameters that all parameters share."""
        return ScalarHyperparameters(*np.exp(self.raw_values)[: len(_SCALAR_PRIORS)].tolist())

    @property
    def relevances(self) -> Floats:
        """The automatic relevance determination weight of each parameter."""
        return np.exp(self.raw_values[len(_SCALAR_PRIORS) : self._warp_start])

    @property
    def warps(self) -> Floats:
        """The coefficients of the input warping."""
        return self.raw_values[self._warp_start :]

    def apply_gradient(self, likelihood_gradient: Floats) -> None:
        """Take one step of Adam up the log posterior density, given the gradient of the log likelihood."""
        gradient = likelihood_gradient - (self.raw_values - self._prior_means) / self._prior_stds**2
        self._step_count += 1
        self._first_moments += (1 - _ADAM_BETA1) * (gradient - self._first_moments)
        # The running mean of the first steps takes the place of Adam's bias correction.
        update_rate = max(1 - _ADAM_BETA2, 1 / self._step_count)
        self._second_moments += update_rate * (gradient**2 - self._second_moments)
        step = _LEARNING_RATE * self._first_moments / (np.sqrt(self._second_moments) + _ADAM_EPSILON)
        self.raw_values = np.clip(self.raw_values + step, _MIN_RAW_VALUE, _MAX_RAW_VALUE)
