"""Simulated experiments and helpers that the tests of the tuner `doe` share."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats
from support import tune_in_process

from tunery import Real, Space
from tunery.tuners.doe.designs import build_design
from tunery.tuners.doe.runs import read_runs

SQUARE = [Real("x", 0, 1, default=0.05), Real("y", 0, 1, default=0.05)]


def make_cube(names):
    return Space([Real(name, -1, 1) for name in names])


def build_run_table(space, instance_count, replicate_count, *, faces=False, resolution=5):
    design = build_design(space, resolution)
    points = [*design.corners, *design.centres, *(design.faces if faces else [])]
    rows = [{**point, "instance": instance} for point in points for instance in range(instance_count)]
    return pd.DataFrame(rows * replicate_count)


def simulate_experiment(space, compute_mean, *, seed=0, **design_settings):
    """Return two replicates on three instances, with an effect per instance and normal noise."""
    table = build_run_table(space, 3, 2, **design_settings)
    errors = np.random.default_rng(seed).normal(0, 0.1, len(table))
    return table.assign(cost=compute_mean(table) + 2 * table["instance"] + errors)


def build_runs(instance_count, replicate_count=1, *, faces=False):
    """Return the runs of a design in the parameters a, b and c, for `replace_costs`."""
    space = make_cube("abc")
    table = build_run_table(space, instance_count, replicate_count, faces=faces)
    return read_runs(table.assign(cost=0.0), space)


def replace_costs(runs, costs):
    return replace(runs, responses={"cost": costs})


def get_ranking(screening):
    return screening.rankings["cost"].set_index("term")


def to_nested_table(costs):
    """Convert costs indexed by level, instance and replicate to the input of `nested_anova`."""
    costs = np.asarray(costs, float)
    level, instance, _ = np.indices(costs.shape).reshape(3, -1)
    return pd.DataFrame({"level": level, "instance": instance, "cost": costs.ravel()})


def has_nominal_rate(p_values):
    """Test, two-sided at 0.005, whether the rejection rate at 0.05 is consistent with 0.05."""
    rejection_count = int((np.array(p_values) < 0.05).sum())
    return stats.binomtest(rejection_count, len(p_values), 0.05).pvalue > 0.005


def compute_quadratic_surface(table):
    """Return a quadratic with its minimum of 5 at a = 0.3, b = -0.4 and c = 0."""
    a, b = table.a - 0.3, table.b + 0.4
    return 5 + 4 * a**2 + 3 * b**2 + 2 * a * b + 2 * table.c**2


def draw_noise(seed, std):
    return random.Random(seed).gauss(0, std)


def compute_quadratic(x, y, seed):
    return 10 * (x - 0.7) ** 2 + 10 * (y - 0.4) ** 2 + draw_noise(seed, 0.05)


def tune_doe(target, space, runs, tuner_options="", **settings):
    tuner = f"doe:figures=false,{tuner_options}".strip(",")
    return tune_in_process(target, space, tuner=tuner, runs=runs, **settings)


def get_finding(result, title):
    return next(finding for finding in result.findings if finding.title == title)
