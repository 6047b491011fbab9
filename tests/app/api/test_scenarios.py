"""The result of `load_scenario` is accepted wherever a scenario is."""

from dataclasses import replace

import pytest
from support import write_file

import tunery
from tunery.core.scenario import Budget

SPACE = [tunery.Real("x", 0, 1, default=0.9), tunery.Real("y", 0, 1, default=0.9)]
QUIET = {"workers": 1, "progress": False}


def compute_cost(x, y, instance):
    return (x - 0.2) ** 2 + y + instance


@pytest.fixture
def tuning_config():
    return tunery.load_scenario(compute_cost, SPACE, instances=iter([1, 2]), runs=20, seed=3, tuner="random")


def test_tune_accepts_a_loaded_scenario(tuning_config):
    result = tunery.tune(tuning_config, runs=12, **QUIET)
    expected = tunery.tune(compute_cost, SPACE, instances=[1, 2], runs=12, seed=3, tuner="random", **QUIET)
    assert (result.best, result.history.cost.tolist()) == (expected.best, expected.history.cost.tolist())


def test_ablate_accepts_the_result_of_a_loaded_scenario(tuning_config):
    result = tunery.tune(tuning_config, runs=12, **QUIET)
    assert tunery.ablate(result, **QUIET) is not None


def test_run_accepts_a_loaded_scenario(tuning_config):
    assert tunery.run(tuning_config, {"x": 0.2, "y": 0}, instances=[5], workers=1).cost.tolist() == [5]


def test_check_accepts_a_loaded_scenario(tuning_config):
    assert tunery.check(tuning_config)["budget"]["runs"] == 20


@pytest.mark.slow
def test_compare_accepts_a_loaded_scenario(tuning_config):
    tunery.compare(tuning_config, ["random", "race"], repeats=2, out="comparison", **QUIET)
    assert tunery.Comparison("comparison").summary


@pytest.mark.slow
def test_sensitivity_accepts_a_loaded_scenario(tuning_config):
    assert tunery.sensitivity(tuning_config, method="morris", runs=None, **QUIET).indices.index[0] in (
        "x",
        "y",
    )


@pytest.mark.parametrize(
    "overrides",
    [
        {"fixed_work": False},
        {"tuner": "doe"},
        {"instances": ["uniform:20:1"]},
        {"cutoff": 3, "seed": 4},
        {"runs": 9},
    ],
)
def test_overrides_apply_as_they_do_to_the_source(overrides):
    actual = tunery.load_scenario(tunery.load_scenario("acs-tsp-mini"), **overrides)
    expected = tunery.load_scenario("acs-tsp-mini", **overrides)
    assert actual.scenario.space.to_data() == expected.scenario.space.to_data()
    assert replace(actual.scenario, space=expected.scenario.space) == expected.scenario
    assert (actual.tuner, actual.seed) == (expected.tuner, expected.seed)


def test_paths_survive_a_change_of_working_directory(monkeypatch):
    write_file("project/data/a", "")
    write_file("project/first.csv", "x,y\n0.25,0.5\n")
    monkeypatch.chdir("project")
    tuning_config = tunery.load_scenario(compute_cost, SPACE, instances="data", initial="first.csv")
    monkeypatch.chdir("..")
    assert dict(tunery.load_scenario(tuning_config, runs=5).scenario.initial[0]) == {"x": 0.25, "y": 0.5}


def test_replaced_fields_are_kept_unless_overridden(tuning_config):
    edited = replace(
        tuning_config, seed=8, scenario=replace(tuning_config.scenario, cutoff=2.0, budget=Budget(runs=5))
    )
    loaded = tunery.load_scenario(edited, runs=7)
    assert (loaded.seed, loaded.scenario.cutoff, loaded.scenario.budget.runs) == (8, 2.0, 7)
