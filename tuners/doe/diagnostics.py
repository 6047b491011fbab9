"""Diagnostics for an analysis of variance: Box-Cox, outliers, lack of fit and power.

Notation: n runs, a model matrix of shape (n, p) with independent columns, and `df` degrees of freedom.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from statsmodels.stats.power import TTestIndPower

from tunery.plugins.sdk import Floats, Indices

ANOVA_COLUMNS = ["term", "sum of squares", "df", "mean square", "F", "p"]

_POWERS = np.arange(-40, 41) / 20
# In order of preference: the first one inside the 95% confidence interval is used.
_PREFERRED_POWERS = (1.0, 0.0, 0.5, -0.5, -1.0, 2.0, -2.0)
_MIN_BOX_COX_DF = 4
_MAX_BOX_COX_EXPONENT = 25
_MAX_REPLICATES = 100_000
_PERMUTATION_COUNT = 499
_HUBER_ITERATION_COUNT = 10


class LikelihoodProfile(NamedTuple):
    """The log-likelihood of each Box-Cox power relative to the maximum, and its 95% confidence limit."""

    powers: Floats
    log_likelihoods: Floats
    limit: float


@dataclass(frozen=True, eq=False)
class BoxCoxTransform:
    """The Box-Cox transform of value + shift, scaled to keep the response's unit. Call it to apply it.

    Attributes:
        power: The exponent, lambda; 1 is the identity and 0 the logarithm.
        shift: The offset that makes all values positive.
        scale: The geometric mean of the shifted values.
        observed_range: The minimum and maximum of the transformed values.
        profile: The profile likelihood, if the power was estimated.
    """

    power: float = 1.0
    shift: float = 0.0
    scale: float = 1.0
    observed_range: tuple[float, float] = (-math.inf, math.inf)
    profile: LikelihoodProfile | None = field(default=None, repr=False)

    def __call__(self, values: Floats) -> Floats:
        if self.power == 1:
            return values
        logs = np.log((values + self.shift) / self.scale)
        return self.scale * (np.expm1(self.power * logs) / self.power if self.power else logs)

    def invert(self, transformed: Floats) -> Floats:
        """Invert the transform, linearly outside `observed_range`, where a prediction can leave its domain."""
        if self.power == 1:
            return transformed
        clipped = np.minimum(np.maximum(transformed, self.observed_range[0]), self.observed_range[1])
        scaled = clipped / self.scale
        ratio = np.exp(np.log1p(self.power * scaled) / self.power if self.power else scaled)
        return np.asarray(
            self.scale * ratio - self.shift + (transformed - clipped) * ratio ** (1 - self.power)
        )

    def __str__(self) -> str:
        name = {1.0: "none", 0.0: "log"}.get(self.power, f"power {self.power:g}")
        return f"{name}, after adding {self.shift:.4g}" if self.shift and self.power != 1 else name


def compute_variance_floor(values: Floats) -> float:
    """Compute the variance below which residuals are only rounding error."""
    return float(1e-14 * np.var(values) + (1e-14 * np.abs(values).max()) ** 2 + 1e-300)


def compute_within_sum_of_squares(values: Floats, groups: Indices) -> float:
    """Compute the sum of squared deviations from the group means."""
    codes = np.unique(groups, return_inverse=True)[1]
    means = np.bincount(codes, weights=values) / np.bincount(codes)
    return float(((values - means[codes]) ** 2).sum())


def fit_box_cox(values: Floats, model_matrix: Floats) -> BoxCoxTransform:
    """Select the power by profile likelihood under a linear model."""
    residual_df = len(values) - model_matrix.shape[1]
    if residual_df < _MIN_BOX_COX_DF or np.ptp(values) == 0:
        return BoxCoxTransform()
    shift = 0.0 if values.min() > 0 else float(0.01 * np.ptp(values) - values.min())
    scale = float(np.exp(np.log(values + shift).mean()))
    with np.errstate(all="ignore"):
        by_power = np.column_stack([BoxCoxTransform(power, shift, scale)(values) for power in _POWERS])
        by_power -= by_power.mean(axis=0)
        basis = np.linalg.qr(model_matrix)[0]
        variances = ((by_power - basis @ (basis.T @ by_power)) ** 2).mean(axis=0)
        # The residual degrees of freedom, in place of n, keep a small experiment from overfitting.
        log_likelihoods = -residual_df / 2 * np.log(np.maximum(variances, compute_variance_floor(values)))
        # A large exponent maps distinct values to one float, which cannot be inverted.
        log_range = np.log((np.array([values.min(), values.max()]) + shift) / scale)
        exponents = np.abs(np.outer(_POWERS, log_range)).max(axis=1)
    is_usable = (np.isfinite(log_likelihoods) & (exponents < _MAX_BOX_COX_EXPONENT)) | (_POWERS == 1)
    log_likelihoods = np.where(is_usable, log_likelihoods, -np.inf)
    log_likelihoods -= log_likelihoods.max()
    limit = -float(stats.chi2.ppf(0.95, 1)) / 2
    plausible_powers = _POWERS[log_likelihoods >= limit]
    best_power = float(_POWERS[log_likelihoods.argmax()])
    power = next((power for power in _PREFERRED_POWERS if power in plausible_powers), best_power)
    transformed = BoxCoxTransform(power, shift, scale)(values)
    observed_range = float(transformed.min()), float(transformed.max())
    profile = LikelihoodProfile(_POWERS, log_likelihoods, limit)
    return BoxCoxTransform(power, shift, scale, observed_range, profile)


def studentise_residuals(
    residuals: Floats, leverage: Floats, residual_df: int, variance_floor: float
) -> Floats:
    """Compute the externally studentised residuals, with 0 for a run of leverage 1."""
    if residual_df < 2:
        return np.zeros(len(residuals))
    complement = np.maximum(1 - leverage, 1e-9)
    deleted_variances = (residuals @ residuals - residuals**2 / complement) / (residual_df - 1)
    standard_errors = np.sqrt(np.maximum(deleted_variances, variance_floor) * complement)
    return np.where(complement > 1e-8, residuals / standard_errors, 0.0)


def compute_outlier_limit(run_count: int, residual_df: int, alpha: float) -> float:
    """Compute the Bonferroni limit, which any studentised residual exceeds with probability <= `alpha`."""
    return float(stats.t.isf(alpha / (2 * run_count), residual_df - 1)) if residual_df >= 2 else math.inf


def compute_f_test(mean_square: Any, df: Any, error_mean_square: float, error_df: int) -> tuple[Any, Any]:
    """Compute F and its p-value, for scalars or arrays. Both are NaN if `error_df` is 0."""
    f_value = mean_square / error_mean_square if error_df > 0 else mean_square * math.nan
    return f_value, stats.f.sf(f_value, df, error_df)


def _compute_huber_residuals(residuals: Floats, model_matrix: Floats) -> Floats:
    """Refit by reweighted least squares. Ordinary least squares spreads an outlier over the other residuals."""
    for _ in range(_HUBER_ITERATION_COUNT):
        if not (threshold := float(np.median(np.abs(residuals)))) > 0:
            break
        weighted = model_matrix.T * (threshold / np.clip(np.abs(residuals), threshold, 1e6 * threshold))
        residuals = residuals - model_matrix @ np.linalg.solve(weighted @ model_matrix, weighted @ residuals)
    return residuals


def compute_permutation_lack_of_fit(residuals: Floats, model_matrix: Floats, cells: Indices) -> float:
    """Compute the permutation p-value of lack of fit. Replicates have the same value in `cells`."""
    residuals = _compute_huber_residuals(residuals, model_matrix)
    samples = np.tile(residuals, (1 + _PERMUTATION_COUNT, 1))
    samples[1:] = np.random.default_rng(0).permuted(samples[1:], axis=1)
    weights = np.bincount(cells)[cells] ** -0.5
    cell_basis = sparse.csr_array(
        (weights, (np.arange(len(cells)), np.unique(cells, return_inverse=True)[1]))
    )
    total = residuals @ residuals
    residual_sums = total - ((samples @ np.linalg.qr(model_matrix)[0]) ** 2).sum(axis=1)
    pure_error_sums = total - ((samples @ cell_basis) ** 2).sum(axis=1)
    return float(np.mean(pure_error_sums * residual_sums[0] <= pure_error_sums[0] * residual_sums))


def compute_power(run_count: int, term_count: int, effect: float, alpha: float) -> float:
    """Compute the power of a two-level factorial for a difference of `effect` standard deviations."""
    if run_count <= term_count:
        return 0.0
    power = float(TTestIndPower().power(effect, run_count / 2, alpha, df=run_count - term_count))
    return 1.0 if math.isnan(power) else power  # the far tail underflows


def compute_min_replicates(run_count: int, term_count: int, effect: float, alpha: float, power: float) -> int:
    """Compute the smallest number of replicates, of `run_count` runs each, that reaches `power`."""
    normal_approximation = (2 * (stats.norm.isf(alpha / 2) + stats.norm.ppf(power)) / effect) ** 2
    count = max(1, int(0.95 * normal_approximation / run_count))
    while count < _MAX_REPLICATES and compute_power(count * run_count, term_count, effect, alpha) < power:
        count += 1 + count // 100
    return count
