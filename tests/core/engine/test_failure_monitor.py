import pytest
from engine_support import fail_near_optimum
from support import (
    make_scripted_tuner,
    read_stored_runs,
    tune_in_process,
)

from tunery import TuneryError


def test_one_failing_instance_does_not_stop_a_large_first_batch():
    def body(engine):
        engine.evaluate(engine.space.sample(600, engine.rng), sorted(engine.trials(2)))

    assert (
        tune_in_process(
            lambda x, y, instance: 1 / instance, instances=[0, 1], tuner=make_scripted_tuner(body), runs=1200
        ).runs
        == 1200
    )


def test_failed_run_costs_failure_cost():
    priced = tune_in_process(fail_near_optimum, instances=range(4), runs=100, failure_cost=1000).history
    assert set(priced.query("status == 'failed'").cost) == {1000}


def test_failure_cost_below_a_real_cost_is_refused():
    with pytest.raises(TuneryError, match="failing would look better"):
        tune_in_process(fail_near_optimum, instances=range(4), runs=100, failure_cost=0)


def test_tuning_stops_when_all_first_runs_fail_and_restarts_after_a_fix():
    with pytest.raises(TuneryError, match=r"first 30 runs all failed.*ZeroDivisionError"):
        tune_in_process(lambda x, y: 1 / 0, runs=5000, out="a")
    assert len(read_stored_runs("a")) < 40
    assert tune_in_process(runs=30, out="a").summary["statuses"].keys() == {"ok"}
