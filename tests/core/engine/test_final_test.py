"""The final test of a tuning, from `tune` to its verdict."""

import random
from dataclasses import dataclass

import pytest
from support import make_scripted_tuner, tune_in_process

import tunery

MODES = [tunery.Categorical("mode", ["slow", "fast"], default="slow")]
FAST = tunery.Config({"mode": "fast"})


@dataclass(frozen=True)
class TwoModeSolver(tunery.Target):
    """`fast` takes 1 s, and `slow` 4 s. `fast` times out on `timeout_instance`."""

    timeout_instance: int = -1
    timed = True

    def run(self, job):
        is_fast = job.config["mode"] == "fast"
        if is_fast and job.instance == self.timeout_instance:
            return tunery.Measurement(status=tunery.Status.TIMEOUT, seconds=10)
        seconds = (1 if is_fast else 4) * random.Random(f"{job.seed}{is_fast}").uniform(0.95, 1.05)
        return tunery.Measurement(seconds, seconds=seconds)


def make_point(x, y):
    return tunery.Config({"x": x, "y": y})


def recommend_after(config, run_count):
    return make_scripted_tuner(
        lambda engine: (engine.evaluate([config], engine.trials(run_count)), engine.recommend(config))
    )


def tune_modes(runs, target=None, **overrides):
    settings = {"instances": range(10), "test_instances": range(10, 20), "cutoff": 10, "test_trials": None}
    tuner = recommend_after(FAST, runs)
    return tune_in_process(target or TwoModeSolver(), MODES, tuner=tuner, runs=runs, **settings | overrides)


def get_verdict_line(result):
    return str(result).split("\n\n")[1].splitlines()[0]


def test_small_test_claims_only_speedup_rate_bound_and_break_even_rate():
    result = tune_modes(40)
    test, risk = result.test, result.test["failure_risk"]
    assert (test["verdict"], test["stages"]) == ("conditionally better", [10])
    assert risk["speedup"] == pytest.approx(4, rel=0.05)
    assert risk["break_even_rate"] == pytest.approx(3 / 99, rel=0.05)
    assert (1 - risk["rate_bound"]) ** 10 == pytest.approx(0.0125)  # the first stage has half of alpha
    assert test["interval"][0] < 0 < test["interval"][1] and risk["interval"][1] < 0
    assert all(
        text in get_verdict_line(result) for text in ("times as fast", "at most 35.5%", "would cancel")
    )
    assert "would cancel" in tunery.report(result).read_text()


def test_extension_settles_the_verdict_within_the_budget():
    test = tune_modes(600).test
    assert (test["verdict"], test["stages"]) == ("better on the test instances", [60, 130, 300])


def test_extended_test_resumes_without_repeating_runs():
    first = tune_modes(600, out="result", test_trials=100)
    assert (first.test["verdict"], first.test["stages"]) == ("conditionally better", [100])
    assert len(tune_modes(600, out="result").made) == 2 * (300 - 100)
    assert not tune_modes(600, out="result").made


def test_extension_keeps_to_a_budget_in_time():
    assert tune_modes(600, target_seconds=700).test["stages"] == [60]


def test_many_held_out_instances_support_an_unconditional_verdict():
    assert tune_modes(400, test_instances=range(10, 210)).test["verdict"] == "better"


def test_timeouts_in_tuning_count_against_the_result():
    result = tune_modes(400, TwoModeSolver(timeout_instance=3), test_instances=range(10, 210))
    assert (result.test["verdict"], result.test["tuned_failure_rate"]) == ("conditionally better", 0)
    assert result.test["failure_risk"]["rate_bound"] > 40 / 600
    assert "40 of its 400 runs" in get_verdict_line(result)


def test_failures_without_a_cost_in_tuning_make_the_verdict_conditional():
    def compute_cost(mode, instance):
        return 4.0 if mode == "slow" else 1 / (instance != 3)

    test = tune_modes(40, compute_cost, cutoff=None).test
    assert (test["verdict"], test["failure_risk"]["tuning_failures"]) == ("conditionally better", 4)


def test_verdict_line_says_that_no_instances_were_held_out():
    result = tune_modes(600, test_instances=None)
    assert result.test["verdict"] == "better"
    assert "No instances were held out" in get_verdict_line(result)


def test_verdict_names_an_initial_config_that_beats_the_result():
    initial, tuner = [make_point(1.0, -2.0), make_point(5.0, 5.0)], recommend_after(make_point(2.0, 0.0), 4)
    result = tune_in_process(
        tuner=tuner, runs=4, initial=initial, test_instances=range(4, 14), test_trials=10
    )
    assert result.test["verdict"] == "better"
    assert [each["beats_result"] for each in result.test["initial"]] == [True, False]
    assert "worse than the initial config (x=1" in get_verdict_line(result)
    assert "Initial configs" in tunery.report(result).read_text()


def compute_mode_cost(mode, instance):
    return float(mode == "slow")


def test_final_test_samples_many_instances_as_check_predicts():
    result = tune_modes(100, compute_mode_cost, instances=range(5000), test_instances=None, cutoff=None)
    plan = tunery.check(compute_mode_cost, MODES, instances=range(5000), runs=100)["test"]
    assert len(result.made) - result.runs == plan["runs"] == plan["max_runs"] == 100
    assert result.test["instances"] == plan["instances"] == 50


@pytest.mark.parametrize(("worst_cost", "expected"), [(2.0, "better"), (500.0, "no detectable difference")])
def test_outlier_in_tuning_counts_against_the_result(worst_cost, expected):
    costs = iter([1.0] * 39 + [worst_cost])

    def compute_cost(mode, instance):
        return 4.0 if mode == "slow" else next(costs, 1.0)

    assert tune_modes(40, compute_cost, cutoff=None).test["verdict"] == expected


def test_success_after_the_cutoff_counts_as_a_timeout():
    test = tune_modes(40, cutoff=2).test
    assert (test["tuned_failure_rate"], test["default_failure_rate"]) == (0, 1)


def test_ablation_qualifies_a_gain_that_timeouts_could_cancel():
    settings = {"instances": range(10), "test_instances": range(10, 20), "cutoff": 10, "workers": 1}
    result = tunery.tune(TwoModeSolver(), MODES, tuner="random", runs=20, progress=False, **settings)
    report = tunery.ablate(result, progress=False)
    assert report.data["steps"][1]["finding"] == "helps if failures are rare"
    assert "would cancel its gain" in report.verdict
