"""The extended Fourier amplitude sensitivity test (eFAST) of Saltelli, Tarantola and Chan (1999).

Notation: k factors, N samples per search curve, M harmonics, B repeats. A block is one repeat, with one curve
per factor, so outputs have shape (B, k N). On its own curve a factor has the frequency (N - 1) // (2 M).
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
lazy from SALib.analyze.fast import compute_orders
lazy from SALib.sample import fast_sampler
lazy from scipy import sparse

from tunery.plugins.sdk import Choice, Floats, InputError, option
from tunery.tuners.sensitivity.design import Design, Plan
from tunery.tuners.sensitivity.factors import Factors
from tunery.tuners.sensitivity.method import SensitivityMethod

_HARMONIC_COUNT = 4
_DEFAULT_SAMPLES = 513
_DEFAULT_REPEATS = 3
# A parameter with at most this many values is discrete: its main effect is fitted by least squares.
_MAX_DISCRETE_NUMBERS = 32
_MAX_DISCRETE_CHOICES = 256
_BIN_COUNT = 12


def _compute_min_samples(factor_count: int) -> int:
    """Compute the smallest N at which no two factors share a frequency."""
    return 4 * _HARMONIC_COUNT**2 * max(factor_count - 1, 1) + 1


@dataclass(frozen=True)
class Fast99(SensitivityMethod):
    """First-order, total and interaction effects from the spectrum of the cost along search curves."""

    label: ClassVar[str] = "Fast99"

    repeats: int | None = option(
        None, f"The number of repeats with random phases; {_DEFAULT_REPEATS} by default.", ge=1, le=1000
    )

    def plan_design(self, factor_count: int, max_points: int | None) -> Plan:
        min_samples = _compute_min_samples(factor_count)
        if self.samples is not None and self.samples < min_samples:
            raise InputError(
                f"Fast99 needs at least {min_samples:,} samples for {factor_count} factors, got "
                f"{self.samples:,}: with fewer, factors share a frequency and the indices are wrong. "
                f"{self.budget_advice}"
            )
        if max_points is None:
            repeats = self.repeats or _DEFAULT_REPEATS
            samples = self.samples or max(_DEFAULT_SAMPLES, min_samples)
        else:
            max_repeats = max_points // (factor_count * (self.samples or min_samples))
            repeats = self.repeats or min(_DEFAULT_REPEATS, max(1, max_repeats))
            samples = self.samples or max(min_samples, max_points // (factor_count * repeats))
        return Plan(samples, repeats, factor_count * samples)

    def build_design(self, factors: Factors, plan: Plan, rng: np.random.Generator) -> Design:
        return FastDesign(factors, plan, rng)


class _AdditiveModel(NamedTuple):
    """A sparse design matrix X of indicators, the pseudo-inverse of X'X, and each factor's columns."""

    matrix: Any
    gram_inverse: Floats
    columns: list[slice]


class FastDesign(Design):
    """The search curves of eFAST. On each curve, one factor has the highest frequency."""

    is_paired = False
    min_blocks = 1
    spread_description = "the standard error over repeats with random phases; it does not cover FAST's bias"

    def __init__(self, factors: Factors, plan: Plan, rng: np.random.Generator) -> None:
        super().__init__(factors, plan)
        self.points = np.array([self._sample_curves(rng) for _ in range(plan.blocks)])
        self._discrete_factors = [
            factor
            for factor, parameter in enumerate(factors.parameters)
            if parameter.size
            <= (_MAX_DISCRETE_CHOICES if isinstance(parameter, Choice) else _MAX_DISCRETE_NUMBERS)
        ]
        self._models_by_repeat_count: dict[int, _AdditiveModel] = {}

    def _sample_curves(self, rng: np.random.Generator) -> Floats:
        """Sample the points of one repeat, of shape (k N, k)."""
        factor_count, sample_count = len(self.factors), self.plan.samples
        curves = fast_sampler.sample(self.factors.salib_problem, sample_count, _HARMONIC_COUNT, seed=rng)
        # SALib assigns the low frequencies in order and uses one phase per curve. The paper uses one phase
        # per factor, and only then do repeats average out the spurious correlations between factors.
        order = rng.permutation(factor_count)
        curves = curves.reshape(factor_count, sample_count, factor_count)[order][:, :, order]
        phases = rng.integers(sample_count, size=(factor_count, 1, factor_count))
        shifted = (np.arange(sample_count)[:, None] + phases) % sample_count
        return np.take_along_axis(curves, shifted, axis=1).reshape(-1, factor_count)

    def compute_components(self, outputs: Floats) -> Floats:
        factor_count, sample_count = len(self.factors), self.plan.samples
        centred = outputs - outputs.mean()
        first, total = np.zeros((2, len(outputs), factor_count))
        effects = self._fit_main_effects(centred)
        residuals = centred - sum(effects)
        # The fit pools all repeats. The cross term sums to zero over them, and gives each one's deviation.
        main_variances = [(effect * (effect + 2 * residuals)).mean(axis=1) for effect in effects]
        # Low-frequency factors are spuriously correlated, and the sample variance would include that.
        variance = sum(main_variances) + (residuals**2).mean(axis=1)
        # A step function has infinitely many harmonics, which FAST would attribute to interactions.
        smooth = centred - sum(effects[factor] for factor in self._discrete_factors)
        for factor in self._discrete_factors:
            first[:, factor] = total[:, factor] = main_variances[factor]
        frequency = (sample_count - 1) // (2 * _HARMONIC_COUNT)
        for repeat, curves in enumerate(smooth.reshape(len(outputs), factor_count, sample_count)):
            for factor, curve in enumerate(curves):
                if (curve_variance := curve.var()) > 1e-20:
                    indices = compute_orders(curve, sample_count, _HARMONIC_COUNT, frequency)
                    first[repeat, factor] += indices[0] * curve_variance
                    total[repeat, factor] += indices[1] * curve_variance
        return np.column_stack([variance, first, total])

    def _fit_main_effects(self, outputs: Floats) -> list[Floats]:
        """Fit each factor's additive effect at every point, by least squares over all curves."""
        if (repeat_count := len(outputs)) not in self._models_by_repeat_count:
            self._models_by_repeat_count[repeat_count] = self._build_additive_model(repeat_count)
        model = self._models_by_repeat_count[repeat_count]
        coefficients = model.gram_inverse @ (model.matrix.T @ outputs.ravel())
        effects = [model.matrix[:, columns] @ coefficients[columns] for columns in model.columns]
        return [(effect - effect.mean()).reshape(outputs.shape) for effect in effects]

    def _build_additive_model(self, repeat_count: int) -> _AdditiveModel:
        """Build one indicator per value of a discrete factor, and per bin of a continuous one."""
        points = self.points[:repeat_count].reshape(-1, len(self.factors))
        indicators, columns, start = [], [], 0
        for factor, probabilities in enumerate(points.T):
            if factor in self._discrete_factors:
                levels = self.factors.to_numbers(factor, probabilities)
            else:
                levels = np.minimum(probabilities * _BIN_COUNT // 1, _BIN_COUNT - 1)
            codes = np.unique(levels, return_inverse=True)[1]
            indicators.append(sparse.csc_array((np.ones(len(codes)), (np.arange(len(codes)), codes))))
            end = start + indicators[-1].shape[1]
            columns.append(slice(start, end))
            start = end
        matrix = sparse.hstack(indicators, format="csc")
        gram_inverse = np.linalg.pinv((matrix.T @ matrix).toarray(), rtol=1e-10, hermitian=True)
        return _AdditiveModel(matrix, gram_inverse, columns)

    def compute_noise_errors(self, replicates: Floats, totals: Floats) -> tuple[float, Floats]:
        replicate_count = len(replicates)
        variances = replicates.var(axis=0, ddof=1)
        # The variances of the mean products noise x noise and noise x signal. The noise may be
        # heteroscedastic, so average the squared variances; the factor (R - 1) / (R + 1) removes their bias.
        noise_term = 2 * np.mean(variances**2) / (replicate_count * (replicate_count + 1))
        signal_term = 4 * variances.mean() * np.maximum(totals, 0) / replicate_count
        points_per_factor = variances.size / len(totals)
        variance_error = float(np.sqrt(noise_term / variances.size))
        return variance_error, np.sqrt((noise_term + signal_term) / points_per_factor)
