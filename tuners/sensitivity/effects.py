"""Sensitivity indices from the outputs of a design, corrected for the target's noise.

Outputs have shape (R, B, P): replicate, block, point. A variance component Q is a quadratic form in the
outputs. With signal S and noise N, its expectation is S + N for one replicate and S + N / R for the mean
of the replicates, so (R Q(mean) - mean(Q)) / (R - 1) is an unbiased estimate of S.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
lazy from scipy.special import ndtri, stdtrit

from tunery.plugins.sdk import Floats
from tunery.tuners.sensitivity.design import Design

type State = Literal["measured", "constant", "noise"]

# If noise is most of the variance, the signal variance must be positive at this confidence level.
_CONFIDENCE = 0.995


@dataclass(frozen=True)
class Effects:
    """The sensitivity of one output to each factor.

    Attributes:
        state: Whether the factors have a measurable effect, or the output is constant or only noise.
        noise: The share of noise in the variance of one replicate; NaN if it was not measured.
        share: The total index of each factor; for Morris, its share of the squared elementary effects.
        standard_error: The standard error of `share`.
        columns: The reported statistics, each with one value per factor.
        signal_std: The standard deviation that the factors cause, in the output's unit; 0 unless measured.
    """

    state: State
    noise: float
    share: Floats
    standard_error: Floats
    columns: dict[str, Floats]
    signal_std: float

    def to_data(self, factor_names: list[str]) -> dict[str, Any]:
        indices = {
            name: {key: column[factor] for key, column in self.columns.items()}
            for factor, name in enumerate(factor_names)
        }
        return {"indices": indices, "noise": self.noise, "state": self.state}


def estimate_effects(design: Design, replicates: Floats, *, deterministic: bool = False) -> Effects:
    """Estimate the indices from outputs of shape (R, B, P)."""
    replicate_count, factor_count = len(replicates), len(design.factors)
    total_columns = slice(1 + factor_count, None)
    is_varying = np.ptp(replicates) > 1e-13 * np.abs(replicates).max()
    scale = float(np.ptp(replicates)) if is_varying else 1.0
    scaled = (replicates - replicates.mean()) / scale if is_varying else np.zeros_like(replicates)

    mean_components = design.compute_components(scaled.mean(axis=0))
    components = single_components = mean_components
    noise = 0.0 if deterministic else np.nan
    variance_error, noise_errors = 0.0, np.zeros(factor_count)
    if replicate_count > 1:
        single_components = np.mean([design.compute_components(outputs) for outputs in scaled], axis=0)
        components = (replicate_count * mean_components - single_components) / (replicate_count - 1)
        noise = min(1.0, scaled.var(axis=0, ddof=1).mean() / scaled.var()) if is_varying else 0.0
        totals = components.mean(axis=0)[total_columns]
        variance_error, noise_errors = design.compute_noise_errors(scaled, totals)
    variance = components[:, 0].mean()
    state = _classify_output(components[:, 0], single_components[:, 0].mean(), variance_error, noise)

    # Row 0 of `shares` and `spreads` is first order, and row 1 is total.
    shares = np.zeros((2, factor_count))
    spreads = np.full((2, factor_count), np.nan)
    standard_error = np.full(factor_count, np.inf)
    total_with_noise = np.zeros(factor_count)
    signal_variance = 0.0
    if state == "measured":
        ratios = components[:, 1:].mean(axis=0) / variance
        shares = np.clip(ratios, 0, 1).reshape(2, factor_count)
        # The delta method for a ratio of means.
        linearized = components[:, 1:] - components[:, :1] * ratios
        spreads = (_compute_standard_error(linearized) / variance).reshape(2, factor_count)
        standard_error = np.fmax(spreads[1], noise_errors / variance)
        uncorrected = mean_components[:, total_columns].mean(axis=0) / mean_components[:, 0].mean()
        total_with_noise = np.clip(uncorrected, 0, 1)
        # Morris's variance is a sum of totals, which counts interactions repeatedly, so bound it.
        signal_variance = min(variance, scaled.mean(axis=0).var())
    first, total = _reconcile_indices(shares, spreads, is_paired=design.is_paired)

    if design.is_variance_based:
        columns = {
            "first": first,
            "total": total,
            "interaction": total - first,
            "first_spread": spreads[0],
            "total_spread": spreads[1],
            "total_with_noise": total_with_noise,
        }
    else:
        columns = {
            "first": np.full(factor_count, np.nan),
            "total": np.full(factor_count, np.nan),
            **{key: scale * column for key, column in design.compute_statistics(scaled).items()},
            "share": total,
        }
    return Effects(state, noise, total, standard_error, columns, scale * float(np.sqrt(signal_variance)))


def _classify_output(
    batch_variances: Floats, noisy_variance: float, variance_error: float, noise: float
) -> State:
    """Test whether the signal variance differs from zero. `variance_error` is 0 if it is not known."""
    if noisy_variance <= 1e-20:
        return "noise" if noise > 0 else "constant"
    variance = batch_variances.mean()
    if variance >= noisy_variance / 2:
        return "measured"
    if variance_error:
        critical_value = ndtri(_CONFIDENCE) * variance_error
    else:
        quantile = stdtrit(len(batch_variances) - 1, _CONFIDENCE)
        critical_value = quantile * _compute_standard_error(batch_variances)
    return "noise" if variance <= critical_value else "measured"


def _reconcile_indices(shares: Floats, spreads: Floats, *, is_paired: bool) -> tuple[Floats, Floats]:
    """Enforce first <= total. Where the estimates cross, both take the value of the more precise one."""
    first, total = shares
    more_precise = np.where(spreads[1] < spreads[0], total, first) if is_paired else first
    is_crossed = first > total
    return np.where(is_crossed, more_precise, first), np.where(is_crossed, more_precise, total)


def _compute_standard_error(batches: Floats) -> Floats:
    if len(batches) < 2:
        return np.full(batches.shape[1:], np.nan)
    return np.asarray(batches.std(axis=0, ddof=1) / len(batches) ** 0.5)
