"""Parameter importance, on a function with planted effects."""

import itertools
import random

import numpy as np
import pytest
from app_support import PLANTED_SPACE, compute_planted_cost, enter_empty_directory
from support import tune_in_process

import tunery
from tunery.analysis.importance import compute_effects

# The variance of mode is (5 - 1)² / 4, and that of child is half of 4 / 12.
VARIANCES = {"large": 64 / 12, "mode": 4, "child": 2 / 12, "small": 1 / 12, "idle": 0}
MAIN_EFFECTS = {name: variance / sum(VARIANCES.values()) for name, variance in VARIANCES.items()}


def test_main_effects_of_a_known_function_are_the_analytic_ones():
    def predict_costs(unit):
        return 8 * unit[:, 4] + np.where(unit[:, 2] < 0.5, 5, 2 * unit[:, 3]) + unit[:, 0]

    effects = compute_effects(PLANTED_SPACE, predict_costs, range(5))
    assert {effect.parameter.name: effect.main for effect in effects} == pytest.approx(MAIN_EFFECTS, rel=0.12)


@pytest.fixture(
    scope="module", params=list(itertools.product(["auto", "iterated-race", "random"], [0, 1])), ids=str
)
def result(request, tmp_path_factory):
    tuner, seed = request.param
    with enter_empty_directory(tmp_path_factory):
        return tune_in_process(
            compute_planted_cost, PLANTED_SPACE, instances=range(6), runs=500, tuner=tuner, seed=seed
        )


def test_importance_recovers_the_planted_effects(result):
    table = result.importance
    assert list(table.index[:2]) == ["large", "mode"]
    assert table.cross_validated_r2.iloc[0] > 0.85
    assert list(table.main[:2]) == pytest.approx([MAIN_EFFECTS["large"], MAIN_EFFECTS["mode"]], abs=0.12)
    assert table.total["idle"] < 0.01 and table.total["child"] < 0.06
    assert table.active["child"] == pytest.approx(0.5, abs=0.02)


def test_marginal_effect_recovers_the_planted_slope(result):
    marginal = tunery.export(result, table="marginals").query("parameter == 'large'")
    assert np.polyfit(marginal.value.astype(float), marginal.cost, 1)[0] == pytest.approx(8, abs=1.5)


def test_report_omits_importance_if_the_cost_is_only_noise():
    def compute_noise(config, seed):
        return random.Random(f"{seed}{config}").random()

    result = tune_in_process(compute_noise, PLANTED_SPACE, runs=150, tuner="random:trials=1")
    page = tunery.report(result).read_text()
    assert "too little to tell" in page and "Marginal effects" not in page
