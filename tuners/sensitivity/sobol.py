"""Sobol' indices on Saltelli's design, which does not assume a smooth output.

Notation: k factors and N samples. Outputs have shape (N, k + 2): f(A), then f(AB_j) for each factor j, then
f(B), where AB_j is the point A with coordinate j taken from B.
"""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
lazy from SALib.analyze.sobol import first_order, total_order
lazy from SALib.sample import sobol

from tunery.plugins.sdk import Floats, InputError
from tunery.tuners.sensitivity.design import Design, Plan
from tunery.tuners.sensitivity.factors import Factors
from tunery.tuners.sensitivity.method import SensitivityMethod

_DEFAULT_SAMPLES = 2048
_MIN_SAMPLES = 64
_BATCH_COUNT = 16


@dataclass(frozen=True)
class Sobol(SensitivityMethod):
    """First-order, total and interaction effects for any space, with choices and conditions too."""

    label: ClassVar[str] = "Sobol"

    def plan_design(self, factor_count: int, max_points: int | None) -> Plan:
        if self.samples is not None and self.samples < _MIN_SAMPLES:
            raise InputError(
                f"Sobol needs at least {_MIN_SAMPLES} samples, got {self.samples}. {self.budget_advice}"
            )
        block_points = factor_count + 2
        if max_points is None:
            max_samples = _DEFAULT_SAMPLES
        else:
            max_samples = max_points // block_points // _BATCH_COUNT * _BATCH_COUNT
        samples = self.samples or max(max_samples, _MIN_SAMPLES)
        return Plan(samples, samples, block_points)

    def build_design(self, factors: Factors, plan: Plan, rng: np.random.Generator) -> Design:
        return SaltelliDesign(factors, plan, rng)


class SaltelliDesign(Design):
    """Saltelli's design. A block holds the points A, AB_1, ..., AB_k and B."""

    is_paired = True
    min_blocks = _MIN_SAMPLES
    spread_description = f"the standard error over {_BATCH_COUNT} batches of the sample"

    def __init__(self, factors: Factors, plan: Plan, rng: np.random.Generator) -> None:
        super().__init__(factors, plan)
        power_of_two = 1 << (plan.samples - 1).bit_length()
        points = sobol.sample(factors.salib_problem, power_of_two, calc_second_order=False, seed=rng)
        self.points = points.reshape(power_of_two, plan.block_points, len(factors))[: plan.samples]

    def compute_components(self, outputs: Floats) -> Floats:
        rows = []
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # SALib warns of a constant batch
            for batch in np.array_split(outputs - outputs[:, [0, -1]].mean(), _BATCH_COUNT):
                mixed, base = batch[:, 1:-1], batch[:, [0, -1]]
                a = np.broadcast_to(base[:, [0]], mixed.shape)
                b = np.broadcast_to(base[:, [1]], mixed.shape)
                # SALib divides by the batch's variance. Undo that: the indices use the whole sample's.
                first = first_order(a, mixed, b) * base.var()
                total = total_order(a, mixed, b) * base.var()
                rows.append([np.mean(base**2), *first, *total])
        return np.array(rows)
