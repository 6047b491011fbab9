"""Test functions and helpers that the tests of sensitivity analysis share."""

import random
from unittest import mock

import numpy as np

import tunery
from tunery import Real, Space
from tunery.api.tune import tune_from_config
from tunery.plugins.conformance import SimulatedExecutor
from tunery.tuners.sensitivity.effects import estimate_effects
from tunery.tuners.sensitivity.factors import Factors

#: The first-order and total indices of `compute_linear` in nine dimensions.
LINEAR_INDICES = np.array([1, 25, 25, 0, 0, 0, 0, 0, 0]) / 51


def make_unit_cube(dimension):
    return [Real(f"x{i}", 0, 1) for i in range(dimension)]


def compute_linear(x):
    return x[0] + 5 * (x[1] - x[2])


def compute_quadratic(config, seed):
    noise = random.Random(f"{seed}{config}").gauss(0, 0.01)
    return (config["x0"] - 0.2) ** 2 + (config["x1"] - 0.9) ** 2 + noise


def simulate_effects(method, parameters, function, *, noise=0.0, seed=0, max_points=None, distributions=None):
    """Estimate the effects of a vectorized function on a method's design, without an engine."""
    factors, rng = Factors(Space(parameters), {}, distributions or {}), np.random.default_rng(seed)
    design = method.build_design(factors, method.plan_design(len(factors), max_points), rng)
    outputs = function([factors.to_numbers(j, design.points[..., j]) for j in range(len(factors))])[None]
    if noise:
        outputs = outputs + noise * rng.normal(size=(2, *outputs.shape[1:]))
    return estimate_effects(design, outputs, deterministic=not noise)


def analyse_in_process(target, space, **settings):
    """Call `tunery.sensitivity` without worker processes."""

    def tune_simulated(config, **arguments):
        return tune_from_config(config, executor=SimulatedExecutor(config.scenario.target), **arguments)

    with mock.patch("tunery.api.sensitivity.tune_from_config", tune_simulated):
        return tunery.sensitivity(target, space, progress=False, **settings)
