"""Verdicts do not depend on labels or on the sample of test instances."""

import json
import random
import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from support import (
    write_file,
)

import tunery

ROOT = Path(__file__).parents[3]


@dataclass(frozen=True)
class ConstantTuner:
    choice: str

    def tune(self, engine):
        engine.evaluate([{"choice": self.choice}], engine.trials(1))
        engine.recommend({"choice": self.choice})


def compute_cost(choice, instance, seed):
    """Choices a and b have equal expected costs, but each instance favours one of them."""
    interaction = random.Random(f"{choice} {instance}").gauss(0, 1)
    return 20 + interaction + random.Random(f"{choice} {seed}").gauss(0, 0.1) + 8 * (choice == "c")


def write_manifest(costs, **description):
    """Store a comparison whose `costs` have shape (repeats, tuners, trials), based on the format 1 sample."""
    data = json.loads((ROOT / "tests/stored/comparison-1.json").read_text())
    template, data["repeats"] = data["cells"][0], len(costs)
    scenario = data["scenarios"][0]
    scenario |= {"budgets": scenario["budgets"][-1:], "median_random": 50}
    scenario |= {"default": {"costs": [50.0] * costs.shape[2], "failed": 0}, "random": []} | description
    data["cells"] = [
        template
        | {"repeat": repeat, "tuner": tuner, "budget": 0}
        | {"points": [template["points"][-1] | {"costs": costs[repeat, tuner].tolist()}]}
        for repeat, tuner in np.ndindex(costs.shape[:2])
    ]
    write_file("comparison.json", json.dumps(data))
    return tunery.Comparison(".")


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    scenario = {"target": compute_cost, "space": [tunery.Categorical("choice", list("abc"))]}
    scenario |= {"instances": [0], "test_instances": list(range(1, 13)), "median_random": 30}
    tuners, out = {name: ConstantTuner(name) for name in "abc"}, tmp_path_factory.mktemp("constant")
    return tunery.compare(
        scenario, tuners, runs=2, repeats=7, test_trials=24, workers=1, out=out, progress=False
    )


def test_instance_interaction_is_not_reported_as_a_difference(comparison):
    costs = comparison.test_costs.pivot_table("cost", "repeat", "tuner")
    assert abs(np.sign(costs.a - costs.b).sum()) == 7  # a test over repeats alone would name a winner
    rows = comparison.tables["Pairwise tests"][["A", "B", "finding"]].values
    findings = {frozenset(row[:2]): row[2] for row in rows}
    assert [findings[frozenset(pair)] == "different" for pair in ("ab", "ac", "bc")] == [False, True, True]


def test_test_seeds_are_shared_by_tuners_and_new_in_each_repeat(comparison):
    seeds = {
        (row.tuner, row.repeat): set(
            tunery.Result(comparison.folder / row.folder).history.query("phase == 'test'").seed
        )
        for row in comparison.tables["Tunings"].query("repeat <= 2").itertuples()
    }
    assert seeds["a", 1] == seeds["b", 1] and len(seeds["a", 1] | seeds["a", 2]) == 48


def test_labels_and_explicit_defaults_do_not_change_results():
    tuners = {"race": "race", "other name": "race", "explicit": "race:test=friedman"}
    comparison = tunery.compare(
        "smooth", tuners, runs=60, repeats=2, checkpoints=1, workers=1, progress=False
    )
    regrets = comparison.tables["Tunings"].pivot(index="repeat", columns="tuner", values="regret")
    assert list(regrets.nunique(axis=1)) == [1, 1] and regrets.race.nunique() == 2


@pytest.mark.parametrize("instance_count", [1, 20])
def test_format_1_shared_test_trials_are_not_counted_once_per_repeat(instance_count):
    trial_effects = np.linspace(-1, 1.2, 20)
    costs = np.broadcast_to(10 + np.array([0 * trial_effects, trial_effects]), (10, 2, 20))
    comparison = write_manifest(costs, test_instances=instance_count)
    assert "no detectable difference" in comparison.verdict
    shifted = write_manifest(costs + np.array([[0], [2]]), test_instances=instance_count)
    assert "better than race" in shifted.verdict


def test_format_1_trials_are_assigned_to_their_instances():
    shutil.copy(ROOT / "tests/stored/comparison-1.json", "comparison.json")
    description = tunery.Comparison(".")._scenarios[0].description
    landscape = tunery.load_scenario(description["name"]).scenario
    expected = [
        landscape.target.expected(landscape.default[0], [landscape.test.instances[index].value])
        for index in description["trial_instances"]
    ]
    assert description["default"]["costs"] == pytest.approx(expected, rel=0.35)  # the noise is 10%


def test_no_worse_margin_is_limited_by_the_tuned_cost():
    noise = np.random.default_rng(0).normal(0, 0.1, (10, 2, 20))
    noise[:, 1] += np.linspace(-0.25, 0.35, 10)[:, None]
    comparison = write_manifest(0.6 + noise, best_known=0.36, median_random=43.6)
    (pair,) = comparison.raw_tables["Pairwise tests"].records
    assert pair["A's margin"] * (43.6 - 0.36) == pytest.approx(0.05 * 0.65, rel=0.05)
    assert (pair["A is"], pair["B is"]) == ("inconclusive", "inconclusive")


@pytest.mark.slow
def test_claims_keep_their_error_rates_and_power():
    simulation = runpy.run_path(str(ROOT / "benchmarks/compare_error_rates.py"))
    rng, size, count = np.random.default_rng(1), (10, 10), 200
    limit = 0.07 + 2 * (0.07 * 0.93 / count) ** 0.5  # two standard errors of the simulation
    for distribution in simulation["DISTRIBUTIONS"]:
        rates = simulation["measure_error_rates"](rng, distribution, size, count)
        assert {claim: rate for claim, rate in rates.items() if rate > limit} == {}, distribution
    power, oracle_power = simulation["measure_power"](rng, size, count)
    assert power > 0.75 * oracle_power


def test_final_test_and_scoring_share_their_runs(comparison):
    tuning = comparison.tables["Tunings"].query("tuner == 'c' and repeat == 3").iloc[0]
    result = tunery.Result(comparison.folder / tuning.folder)
    assert result.history.query("phase == 'test'").choice.value_counts().tolist() == [24, 24]
    assert result.test["tuned"] == pytest.approx(tuning.test_cost)
