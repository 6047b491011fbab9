import pytest
from engine_support import fail_near_optimum
from support import (
    bowl,
    tune_in_process,
)

from tunery import Measurement, Status


def test_maximization_mirrors_minimization():
    high = tune_in_process(
        lambda x, y, instance, seed: -bowl(x, y, instance, seed),
        instances=range(4),
        maximize=True,
        runs=200,
        test_trials=8,
    )
    low = tune_in_process(runs=200, test_trials=8)
    assert high.best == low.best
    assert high.test["verdict"] == low.test["verdict"] == "better"
    assert high.test["interval"] == [-end for end in reversed(low.test["interval"])]


@pytest.mark.parametrize("tuner", ["auto", "random", "race", "iterated-race", "iterated-race:test=t"])
def test_failed_runs_never_improve_the_rank_of_a_config(tuner):
    for seed in range(3):
        result = tune_in_process(fail_near_optimum, instances=range(4), tuner=tuner, runs=400, seed=seed)
        assert abs(result.best["x"] - 1) >= 2
        assert result.history.query("status == 'failed'").message.str.contains("ValueError: diverged").all()


@pytest.mark.parametrize("tuner", ["auto", "random", "race", "iterated-race"])
def test_rejected_config_is_never_recommended(tuner):
    def reject_some(x, y, instance, seed):
        return Measurement(status=Status.REJECTED) if x > 0 and instance == 2 else bowl(x, y, instance, seed)

    assert (
        tune_in_process(reject_some, instances=range(4), tuner=tuner, runs=300, failure_cost=500).best["x"]
        <= 0
    )
