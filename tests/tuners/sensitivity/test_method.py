"""The methods as tuners, alone and in chains."""

import pytest
from sensitivity_support import compute_quadratic, make_unit_cube
from support import tune_in_process

import tunery
from tunery.core.errors import BudgetError

SPACE = make_unit_cube(3)


def combine_with_seeds(*methods):
    """Return each method with two seeds, of which the second runs in the slow suite."""
    return [
        pytest.param((method, seed), id=f"{method}-{seed}", marks=[pytest.mark.slow] if seed else [])
        for method in methods
        for seed in range(2)
    ]


class TestAsTuner:
    @pytest.fixture(scope="class", params=combine_with_seeds("fast99", "sobol", "morris"))
    @staticmethod
    def summaries(request, tmp_path_factory):
        """The summaries of a tuning with 1,000 runs, and of its extension to 1,020."""
        method, seed = request.param
        settings = {"tuner": method, "seed": seed, "out": tmp_path_factory.mktemp("tuner"), "test_trials": 4}
        return [
            tune_in_process(compute_quadratic, SPACE, runs=runs, **settings).summary for runs in (1000, 1020)
        ]

    def test_design_is_fitted_to_the_budget(self, summaries):
        assert summaries[0]["runs"] == 1000
        assert summaries[0]["sensitivity"]["points"] * 2 > 600

    def test_unused_parameter_is_fixable(self, summaries):
        assert summaries[0]["fixable"] == {"x2": 0.5}

    def test_recommendation_beats_the_default(self, summaries):
        assert summaries[0]["test"]["verdict"] == "better"

    def test_extending_the_budget_keeps_the_indices(self, summaries):
        assert summaries[1]["indices"] == summaries[0]["indices"]


@pytest.mark.parametrize("tuning_seed", range(2))
def test_morris_rotates_through_all_instances_on_a_small_budget(tuning_seed):
    def compute_cost(config, instance):
        return 100 * instance + config["x0"] + 5 * config["x1"] * (instance == 7)

    result = tune_in_process(
        compute_cost, SPACE, tuner="morris", instances=list(range(12)), runs=200, seed=tuning_seed
    )
    assert result.summary["sensitivity"]["instances"] == 12
    assert result.summary["fixable"] == {"x2": 0.5}


@pytest.mark.parametrize("tuning_seed", range(2))
def test_design_is_fitted_to_a_time_budget(tuning_seed):
    def compute_metrics(config, seed):
        return {"cost": compute_quadratic(config, seed), "seconds": 1.0}

    result = tune_in_process(compute_metrics, SPACE, tuner="morris", target_seconds=1000, seed=tuning_seed)
    assert result.summary["fixable"] == {"x2": 0.5}


class TestChain:
    @pytest.fixture(scope="class", params=combine_with_seeds("morris", "fast99:share=0.9"))
    @staticmethod
    def result(request, tmp_path_factory):
        method, seed = request.param
        settings = {
            "runs": 600 if method == "morris" else 7000,
            "seed": seed,
            "test_trials": None,
            "out": tmp_path_factory.mktemp("chain"),
        }
        return tune_in_process(
            compute_quadratic, make_unit_cube(7), tuner=f"{method}+iterated-race", **settings
        )

    def test_second_stage_varies_only_the_free_parameters(self, result):
        stages = next(finding for finding in result.findings if finding.title == "Stages").rows
        assert [row[1] for row in stages] == [7, 2]
        race_runs = result.history.query("phase == 'tuning'").iloc[stages[0][2] :]
        assert (race_runs[[f"x{i}" for i in range(2, 7)]] == 0.5).all(axis=None)

    def test_budget_is_respected(self, result):
        assert result.runs <= result.summary["budget"]["runs"]

    def test_optimum_is_found(self, result):
        assert [result.best["x0"], result.best["x1"]] == pytest.approx([0.2, 0.9], abs=0.1)

    def test_summary_reports_the_final_test_and_no_analysis_headline(self, result):
        assert result.summary["headline"] is None
        assert result.test["verdict"] == "better"

    def test_narrowed_space_is_written(self, result):
        assert (result.folder / "narrowed-space.toml").exists()


def test_chain_refuses_a_budget_below_its_minimum():
    with pytest.raises(BudgetError, match=r"at least 3,096 runs.*Morris"):
        tunery.tune(compute_quadratic, SPACE, tuner="fast99:share=0.25+random", runs=3095, progress=False)


def test_chain_completes_the_design_on_its_minimum_budget():
    result = tune_in_process(compute_quadratic, SPACE, tuner="fast99:share=0.25+random", runs=3096)
    assert result.summary["sensitivity"]["samples"] == 129
