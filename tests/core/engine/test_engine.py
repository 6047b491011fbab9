import pytest
from engine_support import make_point
from support import (
    PLANE,
    bowl,
    make_scripted_tuner,
    tune_in_process,
)

import tunery
from tunery import BudgetSpent, Request


def test_batch_over_budget_runs_its_prefix_and_raises_budget_spent():
    def body(engine):
        (trial,) = engine.trials(1)
        with pytest.raises(BudgetSpent) as end:
            engine.run([Request(make_point(x / 10), trial) for x in range(10)])
        assert [run.config["x"] for run in end.value.runs] == [x / 10 for x in range(7)]
        assert engine.runs_left() == 0
        assert engine.evaluate([make_point(0.0)], [trial]).shape == (1, 1)

    result = tune_in_process(tuner=make_scripted_tuner(body), runs=7)
    assert result.runs == len(result.made) == 7
    assert result.stop == "the budget of runs is spent"


def test_endless_repeated_requests_are_free_and_stop_the_tuner():
    def body(engine):
        configs = [engine.space.default] * 50
        while True:
            engine.evaluate(configs, engine.trials(3))

    result = tune_in_process(tuner=make_scripted_tuner(body), runs=100)
    assert len(result.made) == 3
    assert "repeated" in result.stop


def test_hidden_metric_is_stored_but_not_shown_to_the_tuner():
    def body(engine):
        request = tunery.Request(engine.default, engine.trials(1)[0])
        engine.submit([request])
        assert [dict(run.metrics) for run in (engine.collect(), *engine.run([request]))] == [{}, {}]

    assert (
        tune_in_process("smooth", None, tuner=make_scripted_tuner(body), runs=5)
        .history["expected"]
        .notna()
        .all()
    )


def test_attached_data_with_a_reserved_key_is_kept_beside_the_results_own():
    def body(engine):
        engine.evaluate([make_point(1.0)], engine.trials(2))
        engine.attach(runs=[1, 2, 3], depth=4)

    summary = tune_in_process(bowl, PLANE, tuner=make_scripted_tuner(body), runs=5).summary
    assert (summary["runs"], summary["depth"], summary["attached"]) == (2, 4, {"runs": [1, 2, 3]})
