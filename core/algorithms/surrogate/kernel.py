"""The two kernels between configs: Matérn 5/2 with ARD and input warping, and an additive kernel.

    d          the number of tunable parameters
    c_j, φ_j   the coordinates and the basis functions of parameter j (see encoding.py)
    rho_j      its relevance, which is proportional to its inverse squared length scale
    θ_j        its warp rate, if it is ordered; a categorical parameter has g_j = c_j
    λ          the inverse squared length scale that all parameters share
    v_cos      the variance of the cosine basis functions, relative to the others

    g_j      = (exp(θ_j c_j) - 1) / (2 sinh(θ_j / 2))
    r²       = (λ / d) Σ_j rho_j ‖g_j(x) - g_j(x')‖²
    M(x, x') = (1 + √5 r + 5 r² / 3) exp(-√5 r)
    A(x, x') = (1 / d) Σ_j √rho_j φ_j(x) · φ_j(x'),  with each cosine multiplied by √v_cos

`ConfigKernel.scale_inputs` applies all hyperparameters. Between its results, the Euclidean distance of the
coordinates is √5 r, and the inner product of the basis functions is A.
"""

from typing import NamedTuple

import numpy as np

from tunery.core.algorithms.surrogate.encoding import EncodedConfigs, Encoding
from tunery.core.stats.ranking import Floats

#: Main effects scale with only this power of the relevance, so that weak ones are still detected.
_ADDITIVE_RELEVANCE_POWER = 0.5
#: θ for a warp of 1. The slope of g at one end of the range is then exp(2.5) times that at the other.
_RATE_PER_WARP = 2.5
_FINITE_DIFFERENCE_STEP = 1e-4


class KernelGradient(NamedTuple):
    """Derivatives with respect to log λ, log v_cos, each log rho_j and each warp."""

    inverse_squared_length: float
    cosine: float
    relevances: Floats
    warps: Floats


class ConfigKernel:
    """The kernels M and A for fixed hyperparameters."""

    def __init__(
        self,
        encoding: Encoding,
        relevances: Floats,
        warps: Floats,
        inverse_squared_length: float,
        cosine_variance: float,
    ) -> None:
        self._encoding, self._warps = encoding, warps
        dimension = max(encoding.parameter_count, 1)
        weights = (relevances / dimension)[encoding.coordinate_parameters]
        self._coordinate_scales = np.sqrt(5 * inverse_squared_length * weights)
        weights = (relevances**_ADDITIVE_RELEVANCE_POWER / dimension)[encoding.basis_parameters]
        self._basis_scales = np.sqrt(weights * np.where(encoding.is_cosine, cosine_variance, 1))

    def scale_inputs(self, inputs: EncodedConfigs) -> EncodedConfigs:
        """Warp the coordinates, and scale the basis functions by their prior deviations."""
        return EncodedConfigs(
            self._warp_coordinates(inputs, self._warps), inputs.basis_functions * self._basis_scales
        )

    def compute_gradient(
        self, inputs: EncodedConfigs, scaled: EncodedConfigs, by_squared_distance: Floats, by_additive: Floats
    ) -> KernelGradient:
        """Apply the chain rule to a scalar function of M and A between `inputs`, which scale to `scaled`.

        `by_squared_distance` and `by_additive` are its derivatives with respect to the matrices 5 r² and A.
        Two matrix products serve all parameters, where the usual formula needs a matrix for each.
        """
        encoding, (coordinates, basis) = self._encoding, scaled
        by_coordinates = 4 * (
            by_squared_distance.sum(axis=1)[:, None] * coordinates - by_squared_distance @ coordinates
        )
        by_coordinate_scale = (by_coordinates * coordinates).sum(axis=0) / 2
        by_basis_scale = (by_additive @ basis * basis).sum(axis=0)
        step = _FINITE_DIFFERENCE_STEP
        higher = self._warp_coordinates(inputs, self._warps + step)
        lower = self._warp_coordinates(inputs, self._warps - step)
        by_warp = (by_coordinates * (higher - lower)).sum(axis=0)[: encoding.ordered_count] / (2 * step)
        count = encoding.parameter_count
        through_matern = np.bincount(encoding.coordinate_parameters, by_coordinate_scale, count)
        through_additive = np.bincount(encoding.basis_parameters, by_basis_scale, count)
        return KernelGradient(
            inverse_squared_length=by_coordinate_scale.sum(),
            cosine=by_basis_scale[encoding.is_cosine].sum(),
            relevances=through_matern + _ADDITIVE_RELEVANCE_POWER * through_additive,
            warps=by_warp,
        )

    def _warp_coordinates(self, inputs: EncodedConfigs, warps: Floats) -> Floats:
        """Return the scaled g. The warp preserves the length of each range."""
        coordinates: Floats = inputs.coordinates * self._coordinate_scales
        rates = _RATE_PER_WARP * np.where(warps, warps, 1e-9)
        ordered = slice(len(warps))
        coordinates[:, ordered] = np.expm1(rates * inputs.coordinates[:, ordered])
        coordinates[:, ordered] *= self._coordinate_scales[ordered] / (2 * np.sinh(rates / 2))
        return coordinates


def compute_squared_norms(rows: Floats) -> Floats:
    """Return the squared Euclidean norm of each row."""
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def compute_matern(first: Floats, second: Floats) -> Floats:
    """Compute M between the rows of two arrays of scaled coordinates."""
    return _compute_matern_terms(first, second)[0]


def compute_matern_with_derivative(coordinates: Floats) -> tuple[Floats, Floats]:
    """Compute M among scaled coordinates, and its derivative with respect to their squared distance."""
    kernel, derivative = _compute_matern_terms(coordinates, coordinates)
    derivative *= -1 / 6
    return kernel, derivative


def _compute_matern_terms(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return M and (1 + s) exp(-s) for the distances s. This is the hot path, so it works in place."""
    squared_distances = (
        np.column_stack([-2 * first, compute_squared_norms(first), np.ones(len(first))])
        @ np.column_stack([second, np.ones(len(second)), compute_squared_norms(second)]).T
    )
    np.abs(squared_distances, out=squared_distances)  # rounding can make them slightly negative
    linear_term = np.sqrt(squared_distances)
    decay = np.negative(linear_term)
    np.exp(decay, out=decay)
    linear_term += 1
    linear_term *= decay
    kernel = squared_distances
    kernel *= decay
    kernel *= 1 / 3
    kernel += linear_term
    return kernel, linear_term
