"""No parameter is called fixable, or leaves the space, unless direct runs confirm it."""

import math
import random

import pytest
from sensitivity_support import analyse_in_process
from support import tune_in_process

from tunery import Real

SPACE = [Real(name, 0, 1) for name in ("x", "valley", "unused")]


def compute_valley_cost(x, valley, unused):
    return x - 3 * (0.13 < valley < 0.18)


def analyse(target, space=SPACE, **settings):
    return analyse_in_process(target, space, **settings)


@pytest.mark.parametrize("method", ["morris", "morris:levels=4", "morris:levels=32"])
def test_periodic_parameter_of_ishigami_is_not_fixable(method):
    def compute_cost(a, b, c):
        return math.sin(a) * (1 + 0.1 * c**4) + 7 * math.sin(b) ** 2

    space = [Real(name, -math.pi, math.pi) for name in "abc"]
    assert analyse(compute_cost, space, method=method, deterministic=True).fixable == {}


@pytest.mark.parametrize("seed", range(3))
def test_narrow_valley_between_grid_levels_keeps_only_its_parameter_free(seed):
    result = analyse(compute_valley_cost, method="morris:levels=4", deterministic=True, seed=seed)
    assert result.indices.loc["valley", "share"] == 0
    assert result.summary["sensitivity"]["kept"] == {
        "valley": "fixing it changed the objective in direct runs"
    }
    assert result.fixable == {"unused": 0.5}
    assert [parameter.name for parameter in result.narrowed_space.tunable] == ["x", "valley"]


def test_narrow_valley_is_detected_under_noise_on_one_of_several_instances():
    def compute_cost(config, instance, seed):
        noise = random.Random(f"{seed}{config}").gauss(0, 0.1)
        return config["x"] - 6 * (instance == 2 and 0.13 < config["valley"] < 0.18) + noise

    settings = {"method": "morris:levels=4", "instances": [0, 1, 2]}
    fixables = [analyse(compute_cost, seed=seed, **settings).fixable for seed in range(4)]
    assert not any("valley" in fixable for fixable in fixables)
    # Noise can raise the unused parameter's share above the threshold, which only keeps it free.
    assert fixables.count({"unused": 0.5}) >= 3


@pytest.mark.parametrize("method", ["fast99:repeats=1,samples=129", "sobol:samples=64", "morris"])
@pytest.mark.parametrize("is_failure", [False, True])
def test_default_that_is_a_singular_point_is_not_fixable(method, is_failure):
    def compute_cost(x, valley, unused):
        return x if valley != 0.5 else math.nan if is_failure else 10

    assert analyse(compute_cost, method=method, deterministic=True).fixable == {"unused": 0.5}


def test_parameter_is_not_fixable_if_the_budget_does_not_cover_the_check():
    result = tune_in_process(lambda x, valley, unused: x, SPACE, tuner="morris", runs=60, deterministic=True)
    assert result.summary["fixable"] == {}
    assert len(result.narrowed_space.tunable) == 3
    assert "budget" in result.summary["sensitivity"]["kept"]["unused"]


@pytest.mark.parametrize("runs", [84, 150, 400])
def test_verification_runs_count_against_the_budget(runs):
    result = analyse(lambda x, valley, unused: x, method="morris", runs=runs, deterministic=True)
    summary = result.summary["sensitivity"]
    assert result.fixable == {"valley": 0.5, "unused": 0.5}
    assert summary["points"] + summary["check"]["runs"] == result.runs <= runs


@pytest.mark.parametrize("seed", range(3))
def test_reported_loss_bound_exceeds_the_true_loss(seed):
    result = analyse(
        lambda x, valley, unused: x + 0.09 * valley, method="morris", deterministic=True, seed=seed
    )
    assert set(result.fixable) == {"valley", "unused"}
    assert 0.09**2 / (1 + 0.09**2) < result.summary["sensitivity"]["check"]["loss_bound"] < 0.015
