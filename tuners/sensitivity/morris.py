"""Morris's method of elementary effects, which ranks many parameters with few runs.

Notation: k factors and N trajectories. Points have shape (N, k + 1, k) and outputs (N, k + 1). An elementary
effect is the change in the output at one step, divided by delta, the step's signed fraction of the range.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy from scipy.stats import qmc

from tunery.plugins.sdk import Choice, Floats, InputError, Integer, option
from tunery.tuners.sensitivity.design import Design, Plan
from tunery.tuners.sensitivity.factors import Factors
from tunery.tuners.sensitivity.method import SensitivityMethod
from tunery.tuners.sensitivity.screening import MIN_OBSERVATIONS

_DEFAULT_SAMPLES = 30
_QUANTILE_COUNT = 4096
# A constant step length misses an effect with that period, so the length is random within these bounds.
_MIN_STEP = 0.25
_MAX_STEP = 0.75


@dataclass(frozen=True)
class Morris(SensitivityMethod):
    """Ranks the parameters by mu*, the mean effect of changing one at a time."""

    label: ClassVar[str] = "Morris"
    budget_advice: ClassVar[str] = ""
    can_rotate_instances: ClassVar[bool] = True

    levels: int | None = option(
        None, "The number of grid levels per parameter; by default there is no grid.", ge=2, le=1000
    )

    def plan_design(self, factor_count: int, max_points: int | None) -> Plan:
        if self.samples is not None and self.samples < MIN_OBSERVATIONS:
            raise InputError(f"Morris needs at least {MIN_OBSERVATIONS} samples, got {self.samples}.")
        max_samples = _DEFAULT_SAMPLES if max_points is None else max_points // (factor_count + 1)
        samples = self.samples or max(max_samples, MIN_OBSERVATIONS)
        return Plan(samples, samples, factor_count + 1)

    def build_design(self, factors: Factors, plan: Plan, rng: np.random.Generator) -> Design:
        return MorrisDesign(factors, plan, rng, self.levels)


def _sample_trajectories(
    trajectory_count: int, factor_count: int, level_count: int | None, rng: np.random.Generator
) -> Floats:
    """Sample points of shape (N, k + 1, k). A smaller sample is a prefix of a larger one.

    A step wraps around the range, so that its end is uniformly distributed, like its start.
    """
    exponent = (trajectory_count - 1).bit_length()
    sample = qmc.Sobol(2 * factor_count, rng=rng).random_base2(exponent)[:trajectory_count]
    start = sample[:, :factor_count]
    length = _MIN_STEP + (_MAX_STEP - _MIN_STEP) * sample[:, factor_count:]
    if level_count is None:
        end = (start + length) % 1
    else:
        start_level = np.floor(start * level_count)
        end_level = (start_level + np.clip(np.round(length * level_count), 1, level_count - 1)) % level_count
        start, end = start_level / (level_count - 1), end_level / (level_count - 1)
    order = rng.random((trajectory_count, factor_count)).argsort(axis=1)
    has_moved = order[:, None, :] < np.arange(factor_count + 1)[:, None]
    return np.asarray(np.where(has_moved, end[:, None, :], start[:, None, :]))


class MorrisDesign(Design):
    """A one-at-a-time design. A block is a trajectory that changes each factor once."""

    is_paired = True
    min_blocks = MIN_OBSERVATIONS
    spread_description = "the standard error over the trajectories"
    is_variance_based = False

    def __init__(
        self, factors: Factors, plan: Plan, rng: np.random.Generator, level_count: int | None
    ) -> None:
        super().__init__(factors, plan)
        self.points = _sample_trajectories(plan.samples, len(factors), level_count, rng)
        differences = np.diff(self.points, axis=1)
        # Both have shape (N, k): the index of the step that changes a factor, and its delta.
        self._step_indices = np.abs(differences).argmax(axis=1)
        self._deltas = differences.sum(axis=1)
        # The output variance per squared elementary effect; 1/12 for a linear effect of a uniform factor.
        self._variance_weights = np.full(len(factors), 1 / 12)
        self._probability_grid = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
        for factor, parameter in enumerate(factors.parameters):
            if isinstance(parameter, Choice):
                self._resample_choice_steps(factor, rng)
            elif (
                isinstance(parameter, Integer)
                and not parameter.is_dependent
                and not factors.has_distribution(factor)
            ):
                self._round_integer_steps(factor, parameter, rng)

    def _round_integer_steps(self, factor: int, parameter: Integer, rng: np.random.Generator) -> None:
        """Resample the steps that round to zero, and set each delta to the change after rounding."""
        grid_values = self.factors.to_numbers(factor, self._probability_grid)
        rounded = self.factors.to_numbers(factor, self.points[:, [0, -1], factor])
        for block in np.flatnonzero(rounded[:, 0] == rounded[:, 1]):
            if (alternatives := self._probability_grid[grid_values != rounded[block, 0]]).size:
                self.points[block, self._step_indices[block, factor] + 1 :, factor] = rng.choice(alternatives)
        to_scale = np.log if parameter.log else np.asarray
        ends = to_scale(self.factors.to_numbers(factor, self.points[:, [0, -1], factor]))
        span = np.ptp(to_scale(np.array([parameter.low, parameter.high], dtype=float)))
        self._variance_weights[factor] *= (parameter.size + 1) / (parameter.size - 1)
        deltas = (ends[:, 1] - ends[:, 0]) / span
        self._deltas[:, factor] = np.where(deltas != 0, deltas, self._deltas[:, factor])

    def _resample_choice_steps(self, factor: int, rng: np.random.Generator) -> None:
        """Step between two random values of a choice, with a delta of +-1. A grid would skip some values."""
        grid = self._probability_grid
        values = self.factors.to_numbers(factor, grid)
        # The variance is half the mean squared difference of two draws, and these steps exclude equal draws.
        probabilities = np.unique(values, return_counts=True)[1] / _QUANTILE_COUNT
        self._variance_weights[factor] = (1 - np.sum(probabilities**2)) / 2
        self._deltas[:, factor] = np.sign(self._deltas[:, factor])
        for trajectory in self.points[:, :, factor]:
            index = rng.integers(_QUANTILE_COUNT)
            if (alternatives := np.flatnonzero(values != values[index])).size:
                low, high = sorted([grid[index], grid[rng.choice(alternatives)]])
                trajectory[:] = np.where(trajectory > trajectory.mean(), high, low)

    def _compute_elementary_effects(self, outputs: Floats) -> Floats:
        """Compute the elementary effects, of shape (N, k)."""
        step_indices, deltas = self._step_indices[: len(outputs)], self._deltas[: len(outputs)]
        return np.asarray(np.take_along_axis(np.diff(outputs, axis=1), step_indices, axis=1) / deltas)

    def compute_components(self, outputs: Floats) -> Floats:
        squares = self._variance_weights * self._compute_elementary_effects(outputs) ** 2
        return np.column_stack([squares.sum(axis=1), squares, squares])

    def compute_statistics(self, replicates: Floats) -> dict[str, Floats]:
        by_replicate = np.array([self._compute_elementary_effects(outputs) for outputs in replicates])
        effects = by_replicate.mean(axis=0)
        variance = effects.var(axis=0, ddof=1)
        mu_star_noise = np.full(len(self.factors), np.nan)
        if len(replicates) > 1:
            noise_variance = (by_replicate.var(axis=0, ddof=1) / len(replicates)).mean(axis=0)
            variance = np.maximum(variance - noise_variance, 0)
            # The expected mu* of a factor without effect: the mean of a half-normal distribution.
            mu_star_noise = np.sqrt(2 / np.pi * noise_variance)
        return {
            "mu_star": np.abs(effects).mean(axis=0),
            "mu_star_spread": np.abs(effects).std(axis=0, ddof=1) / len(effects) ** 0.5,
            "mu": effects.mean(axis=0),
            "sigma": np.sqrt(variance),
            "mu_star_noise": mu_star_noise,
        }
