"""Seeded simulations of the error rates of the tests that `doe` prints."""

from collections import defaultdict

import numpy as np
import pytest
from doe_support import build_runs, get_ranking, replace_costs, to_nested_table
from scipy import stats
from statsmodels.stats.power import TTestPower

from tunery.tuners.doe.characteristics import nested_anova
from tunery.tuners.doe.diagnostics import compute_power
from tunery.tuners.doe.screening import screen_parameters
from tunery.tuners.doe.surface import fit_surface

pytestmark = pytest.mark.slow

#: Each has mean 0 and variance 1.
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "log-normal": lambda rng, size: (rng.lognormal(size=size) - np.e**0.5) / (np.e**2 - np.e) ** 0.5,
    "rare outlier": lambda rng, size: (rng.normal(size=size) + 30 * (rng.random(size) < 0.02) - 0.6) / 4.32,
}
REPEAT_COUNT = 60


def screen_costs(runs, costs):
    return screen_parameters(replace_costs(runs, costs))


def assert_at_most_nominal_rate(p_values):
    """Fail if the rejection rate at 0.05 is significantly above 0.05, in a one-sided test at 0.01."""
    rejection_count = int((np.ravel(p_values) < 0.05).sum())
    assert stats.binomtest(rejection_count, np.size(p_values), 0.05, "greater").pvalue > 0.01, rejection_count


@pytest.fixture(scope="module", params=NOISES)
def sample_noise(request):
    return NOISES[request.param]


@pytest.fixture(scope="module", params=[3, 12])
def instance_count(request):
    return request.param


@pytest.fixture(scope="module")
def null_p_values(sample_noise, instance_count):
    """The p-values of each test of the models, on pure noise."""
    factorial, composite = build_runs(instance_count), build_runs(instance_count, faces=True)
    rng, p_values = np.random.default_rng(0), defaultdict(list)
    for _ in range(REPEAT_COUNT):
        screening = screen_costs(factorial, 20 + sample_noise(rng, len(factorial)))
        model = fit_surface(replace_costs(composite, 20 + sample_noise(rng, len(composite)))).models["cost"]
        p_values["terms"] += get_ranking(screening)["p"].tolist()
        p_values["curvature"].append(screening.curvature["cost"])
        p_values["lack of fit"].append(model.fit["lack of fit p"])
        selected = dict(zip(model.terms, model.effects["p"], strict=True))
        p_values["selected terms"] += [selected.get(term, 1.0) for term in model.matrix.columns_by_term]
    return p_values


@pytest.mark.parametrize("test_name", ["terms", "curvature", "lack of fit", "selected terms"])
def test_model_tests_keep_their_level(null_p_values, test_name):
    assert_at_most_nominal_rate(null_p_values[test_name])


def test_only_general_p_keeps_its_level_if_effects_vary_by_instance(sample_noise, instance_count):
    runs, rng, p_values = build_runs(instance_count), np.random.default_rng(0), []
    for _ in range(REPEAT_COUNT):
        # Random signs: the claim is about typical instances, not about a mean that rare ones cancel.
        slopes = sample_noise(rng, (instance_count, 3)) * rng.choice([-1, 1], (instance_count, 3))
        costs = 50 + (slopes[runs.blocks] * runs.points).sum(axis=1) + sample_noise(rng, len(runs))
        p_values.append(get_ranking(screen_costs(runs, costs)).loc[list("abc"), ["p", "general p"]])
    fixed_effect_p, general_p = np.moveaxis(p_values, -1, 0)
    assert_at_most_nominal_rate(general_p)
    assert np.mean(fixed_effect_p < 0.05) > 0.1


@pytest.mark.parametrize(("row", "instance_std"), [(0, 1), (1, 0)], ids=["levels", "instances"])
def test_nested_anova_keeps_its_level(sample_noise, instance_count, row, instance_std):
    rng, shape, p_values = np.random.default_rng(0), (3, instance_count, 4), []
    for _ in range(REPEAT_COUNT):
        costs = 20 + instance_std * sample_noise(rng, (*shape[:2], 1)) + sample_noise(rng, shape)
        p_values.append(nested_anova(to_nested_table(costs)).table["p"][row])
    assert_at_most_nominal_rate(p_values)


def test_reported_power_is_reached(sample_noise):
    runs, rng = build_runs(3, 2), np.random.default_rng(0)
    samples = (20 + 0.4 * runs.points.sum(axis=1) + sample_noise(rng, len(runs)) for _ in range(REPEAT_COUNT))
    p_values = np.array([get_ranking(screen_costs(runs, costs))["p"][list("abc")] for costs in samples])
    assert np.mean(p_values < 0.05) >= compute_power(48, 9, 0.8, 0.05) - 0.07


def test_general_p_detects_an_effect_that_instances_share():
    runs, rng, p_values = build_runs(12), np.random.default_rng(0), []
    for _ in range(40):
        slopes = 1 + rng.normal(size=(12, 3))
        costs = 50 + (slopes[runs.blocks] * runs.points).sum(axis=1) + rng.normal(size=len(runs))
        p_values.append(get_ranking(screen_costs(runs, costs))["general p"][list("abc")])
    t_test_power = TTestPower().power(1 / (1 + 1 / 8) ** 0.5, 12, 0.05)
    assert np.mean(np.less(p_values, 0.05)) >= t_test_power - 0.12
