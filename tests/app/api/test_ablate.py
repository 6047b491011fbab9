"""Ablation, on a function with planted effects."""

import pytest
from app_support import (
    PLANTED_OPTIMUM,
    PLANTED_SPACE,
    compute_planted_cost,
    enter_empty_directory,
    make_constant_tuner,
)
from support import read_stored_runs

import tunery

ONE_QUIET_WORKER = {"workers": 1, "progress": False}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    settings = {"instances": range(6), "test_instances": range(10, 20), "runs": 1, **ONE_QUIET_WORKER}
    with enter_empty_directory(tmp_path_factory):
        return tunery.tune(
            compute_planted_cost, PLANTED_SPACE, tuner=make_constant_tuner(PLANTED_OPTIMUM), **settings
        )


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    with enter_empty_directory(tmp_path_factory):
        return tunery.ablate(result, **ONE_QUIET_WORKER)


@pytest.fixture(scope="module")
def steps(report):
    return report.data["steps"][1:]


@pytest.fixture(scope="module")
def limited_report(result, tmp_path_factory):
    with enter_empty_directory(tmp_path_factory):
        return tunery.ablate(result, steps=1, runs=12, **ONE_QUIET_WORKER)


def test_path_follows_the_planted_order_to_the_tuned_config(steps):
    assert [step["parameters"] for step in steps] == [["large"], ["mode"], ["child"], ["small"], ["idle"]]
    assert steps[-1]["config"] == PLANTED_OPTIMUM


def test_means_are_measured_on_the_test_instances(report):
    assert report.data["steps"][0]["mean"] == pytest.approx(14 + 3 * 14.5, abs=0.1)


def test_differences_are_the_planted_gains(steps):
    assert [step["difference"] for step in steps] == pytest.approx([-8, -3, -2, -1, 0], abs=0.1)
    assert all(step["low"] < step["difference"] < step["high"] for step in steps)
    assert [step["finding"] for step in steps[:4]] == ["helps"] * 4


def test_shares_sum_to_one(steps):
    assert sum(step["share"] for step in steps) == pytest.approx(1)


def test_saved_report_names_the_largest_share(report):
    assert "large (57%)" in report.verdict
    assert report.path.exists()


def test_changes_beyond_the_step_limit_form_one_last_step(limited_report):
    assert [len(step["parameters"]) for step in limited_report.data["steps"]] == [0, 1, 3]


def test_budget_limits_the_races(limited_report):
    assert len(read_stored_runs(limited_report.path.parent)) <= 12


def test_reopened_result_of_a_function_needs_its_scenario(result):
    with pytest.raises(tunery.InputError, match="Name its scenario"):
        tunery.ablate(result.folder)


def test_scenario_with_other_instances_is_refused(result):
    with pytest.raises(tunery.ResumeError, match="Changed: the instances"):
        tunery.ablate(result.folder, compute_planted_cost, PLANTED_SPACE, instances=range(5))
