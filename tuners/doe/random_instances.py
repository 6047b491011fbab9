"""Tests of a model's terms with instances as a random factor.

The paper's F test compares a term with the noise between runs, so it holds only for the instances that were
run. A claim about other instances must compare the term with its own variation between instances.

Notation: b instances and p model columns. The jackknife estimates and their deviations have shape (b, p).
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import fdtrc

from tunery.plugins.sdk import Floats, mean_interval
from tunery.tuners.doe.regression import Model

GENERAL_P = "general p"
_SINGULARITY_TOLERANCE = 1e-8
# Outside this range a correction of a p-value changes no decision.
_MIN_P = 1e-9
_MAX_P = 0.5


def compute_general_p_values(model: Model) -> Floats:
    """Test for each term the null hypothesis that its mean over the population of instances is zero.

    The variance comes from a jackknife over the instances. If all points ran on all instances, that is the
    mixed model's F test of a term against its interaction with the instance. All values are NaN if there is
    only one instance, or if the model cannot be fitted without one of them.
    """
    p_values = np.full(len(model.terms), np.nan)
    instance_count = model.matrix.block_count
    if instance_count < 2 or not model.terms:
        return p_values
    matrix = model.matrix.values[:, model.matrix.get_columns(model.terms)[instance_count:]]
    grams, products = [], []
    for instance in range(instance_count):
        rows = model.runs.blocks == instance
        centred = matrix[rows] - matrix[rows].mean(axis=0)
        grams.append(centred.T @ centred)
        products.append(centred.T @ (model.values[rows] - model.values[rows].mean()))
    gram, product = np.sum(grams, axis=0), np.sum(products, axis=0)
    if np.linalg.eigvalsh(gram - grams).min() < _SINGULARITY_TOLERANCE * len(matrix):
        return p_values
    covariance = np.linalg.inv(gram)
    coefficients = covariance @ product
    jackknife_estimates = np.linalg.solve(gram - grams, (product - products)[..., None])[..., 0]
    deviations = (jackknife_estimates - jackknife_estimates.mean(axis=0)) * np.sqrt(
        (instance_count - 1) / instance_count
    )
    start = 0
    for index, term in enumerate(model.terms):
        span = slice(start, start + len(model.matrix.columns_by_term[term]))
        start = span.stop
        # Orthonormal contrasts, so that the test does not depend on the coding of the categories.
        whitening = np.linalg.cholesky(np.linalg.inv(covariance[span, span]))
        p_values[index] = _test_contrasts(coefficients[span] @ whitening, deviations[:, span] @ whitening)
        if len(whitening) == 1:
            scale = np.sqrt(instance_count * (instance_count - 1))
            pseudo_values = coefficients[span] - scale * deviations[:, span]
            p_values[index] = _correct_for_skew(p_values[index], pseudo_values[:, 0])
    # A few instances can agree by chance more closely than the noise allows, so the paper's test must pass too.
    return np.asarray(np.fmax(p_values, model.effects["p"].to_numpy()))


def _test_contrasts(estimates: Floats, deviations: Floats) -> float:
    """Compute the p-value of the F test, with the Greenhouse-Geisser correction for non-sphericity."""
    covariance = deviations.T @ deviations
    if not (variance := np.trace(covariance)) > 0:
        return 0.0
    df = 1 / ((covariance / variance) ** 2).sum()
    return float(fdtrc(df, df * (len(deviations) - 1), estimates @ estimates / variance))


def _correct_for_skew(p_value: float, effects: Floats) -> float:
    """Find the smallest level >= `p_value` at which the interval of the mean of `effects` excludes zero."""

    def compute_gap(level: float) -> float:
        interval = mean_interval(effects, 1 - level)
        return max(interval.low, -interval.high)

    min_level = max(p_value, _MIN_P)
    if min_level >= _MAX_P or compute_gap(min_level) >= 0:
        return p_value
    return _MAX_P if compute_gap(_MAX_P) <= 0 else float(brentq(compute_gap, min_level, _MAX_P, rtol=1e-6))
