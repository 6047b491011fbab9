from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from engine_support import fail_near_optimum, make_point
from scipy import stats
from support import (
    make_scripted_tuner,
    tune_in_process,
)

import tunery


@dataclass(frozen=True)
class SignRule:
    kind: ClassVar[str] = "sign"
    limit: float

    def choose(self, features):
        return make_point(1.0 if features["size"] > self.limit else -1.0)


def test_config_with_more_failures_is_not_called_better():
    tuner = make_scripted_tuner(
        lambda engine: (
            engine.evaluate([make_point(1.0, -2.0)], engine.trials(4)),
            engine.recommend(make_point(1.0, -2.0)),
        )
    )
    test = tune_in_process(fail_near_optimum, instances=range(4), tuner=tuner, runs=4, test_trials=20).test
    assert (test["verdict"], test["tuned_failure_rate"], test["trials_left_out"]) == (
        "fails more often",
        0.25,
        5,
    )


def test_interval_uses_instances_as_units_and_fresh_seeds():
    result = tune_in_process(runs=100, test_instances=[7, 8, 9], test_trials=12)
    history = result.history
    tested = history.query("phase == 'test'").assign(tuned=lambda frame: frame.x == result.best["x"])
    means = tested.pivot_table("cost", "instance", "tuned")
    expected = stats.ttest_rel(means[True], means[False]).confidence_interval()
    low, high = result.test["interval"]
    assert low <= expected.low < expected.high <= high < low + 1.5 * (expected.high - expected.low)
    assert (result.test["unit"], result.test["units"], result.test["held_out"]) == ("instance", 3, True)
    assert not set(tested.seed) & set(history.query("phase == 'tuning'").seed)


def test_summary_names_instances_that_are_not_held_out():
    assert "only the seeds are fresh" in str(tune_in_process(runs=50, test_trials=8))
    assert "1 of the 2 test instances" in str(tune_in_process(runs=50, test_trials=8, test_instances=[3, 4]))


def test_false_positive_rate_on_pure_noise_is_near_nominal():
    def noise(x, y, instance, seed):
        return np.random.default_rng([seed, int(abs(x) * 1e9)]).normal()

    tests = [
        tune_in_process(noise, instances=range(5), tuner="race", runs=20, seed=s, test_trials=10).test
        for s in range(60)
    ]
    assert sum(test["verdict"] != "no detectable difference" for test in tests) <= 8


def test_failed_test_keeps_the_result_and_can_be_repeated():
    def reject_some(x, y, instance):
        return x * x / (instance != "broken")

    call = {"target": reject_some, "instances": ["a"], "runs": 40, "out": "a", "test_trials": 4}
    first = tune_in_process(test_instances=["broken"], **call)
    assert "ZeroDivisionError" in first.test["error"]
    second = tune_in_process(test_instances=["b"], **call)
    assert (second.best, len(second.made), second.test["verdict"]) == (first.best, 8, "better")


def test_rule_is_stored_as_data_and_applied_to_each_test_instance():
    class Plugin:
        @tunery.hookimpl
        def tunery_rules(self):
            return {"sign": SignRule}

    def body(engine):
        assert engine.features == [{"size": 1.0}]
        engine.evaluate([make_point(0.0)], engine.trials(1))
        engine.recommend(make_point(0.0), rule=SignRule(0.0))

    features = {str(size): {"size": size} for size in (1, -2, 2)}
    result = tune_in_process(
        lambda x, y, instance: -x * instance,
        instances=[1],
        test_instances=[-2, 2],
        features=features,
        tuner=make_scripted_tuner(body),
        runs=5,
        test_trials=2,
        plugins=[Plugin()],
    )
    assert result.summary["rule"] == {"kind": "sign", "data": {"limit": 0.0}}
    assert result.test["tuned"] == -2
