"""`per-instance`, where the best config depends on a feature and where it does not."""

import json
import random

import pytest
from support import tune_in_process

import tunery
from tunery.tuners.per_instance.rule import NetworkRule

SPACE = [tunery.Real("x", 0, 1), tunery.Categorical("mode", ["few", "many"]), tunery.Real("y", 0, 1)]
SETTINGS = {
    "tuner": "per-instance",
    "runs": 400,
    "instances": range(0, 101, 7),
    "test_instances": range(3, 100, 10),
    "test_trials": 30,
    "features": {str(n): {"size": n, "colour": random.Random(n).random()} for n in range(101)},
}


def compute_size_dependent_cost(x, mode, y, instance, seed):
    wrong_mode = (mode == "many") != (instance > 50)
    noise = random.Random(f"{seed}{x}").gauss(0, 0.05)
    return 4 * (x - instance / 100) ** 2 + 0.5 * wrong_mode + (y - 0.3) ** 2 + noise


def tune_size_dependent_target(seed, tmp_path_factory):
    return tune_in_process(
        compute_size_dependent_cost, SPACE, seed=seed, out=tmp_path_factory.mktemp("rule"), **SETTINGS
    )


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return tune_size_dependent_target(0, tmp_path_factory)


@pytest.fixture(scope="module", params=[0, pytest.param(1, marks=pytest.mark.slow)])
def seeded_result(request, result, tmp_path_factory):
    return tune_size_dependent_target(request.param, tmp_path_factory) if request.param else result


def test_run_budget_is_respected(result):
    assert result.runs <= 400


def test_rule_beats_the_single_best_config(seeded_result):
    assert seeded_result.summary["per_instance"]["rule"]
    comparison = seeded_result.test["against_best"]
    assert comparison["verdict"] == "better" and comparison["tuned"] < 0.2 and comparison["best"] > 0.5


def test_summary_text_states_the_verdict_of_the_rule(result):
    assert "The rule is better than the single best config" in str(result)


def test_rule_recovers_the_planted_dependence(seeded_result):
    for size, mode in ((12, "few"), (88, "many")):
        config = tunery.recommend(seeded_result.folder, "new", features={"size": size, "colour": 0.5})
        assert config["mode"] == mode and config["x"] == pytest.approx(size / 100, abs=0.15)


def test_stored_rule_rejects_inconsistent_weights(result):
    stored = json.loads((result.folder / "result.json").read_text())["rule"]
    assert stored["kind"] == "neural-network"
    with pytest.raises(tunery.TuneryError, match="do not fit"):
        NetworkRule(**stored["data"] | {"biases": [[0.0, 0.0], [0.0]]}).choose({"size": 1, "colour": 1})


def test_rule_requires_its_features(result):
    with pytest.raises(tunery.TuneryError, match="needs the feature 'size'"):
        tunery.recommend(result.folder, "new", features={"colour": 0.5})


@pytest.mark.slow
def test_uninformative_features_give_the_single_best_config():
    def compute_cost(x, mode, y, instance, seed):
        return compute_size_dependent_cost(x, mode, y, 70, seed)

    results = [tune_in_process(compute_cost, SPACE, seed=seed, **SETTINGS) for seed in range(4)]
    results_without_rule = [result for result in results if result.summary["rule"] is None]
    assert len(results_without_rule) >= 3  # the significance test has a false positive rate of 5%
    for result in results_without_rule:
        assert "no gain" in result.findings[0].text
        assert result.best["mode"] == "many" and result.best["x"] == pytest.approx(0.7, abs=0.1)
        assert tunery.recommend(result, "anything") == result.best


def test_missing_features_are_an_error():
    with pytest.raises(tunery.TuneryError, match="`features=`"):
        tune_in_process(tuner="per-instance", runs=200)
