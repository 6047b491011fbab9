import pytest
from engine_support import make_point
from support import (
    PLANE,
    SimulatedKill,
    make_scripted_tuner,
    read_stored_runs,
    tune_in_process,
)

import tunery
from tunery import TuneryError


def test_added_budget_continues_a_tuner_that_ran_out_of_budget():
    def body(engine):
        while True:
            engine.evaluate(engine.space.sample(4, engine.rng), engine.trials(4))

    tune_in_process(tuner=make_scripted_tuner(body), runs=50, out="a")
    assert len(tune_in_process(tuner=make_scripted_tuner(body), runs=120, out="a").made) == 70
    assert read_stored_runs("a") == read_stored_runs(
        tune_in_process(tuner=make_scripted_tuner(body), runs=120).folder
    )


def test_added_budget_restarts_a_finished_tuner_from_its_incumbent():
    starts = []

    def body(engine):
        starts.append((engine.initial, engine.runs_left()))
        engine.evaluate([make_point(1.0), make_point(len(starts) + 1.0)], engine.trials(2))
        engine.recommend(make_point(1.0))

    assert tune_in_process(tuner=make_scripted_tuner(body), runs=10, out="a").runs == 4
    assert tune_in_process(tuner=make_scripted_tuner(body), runs=10, out="a").made == []
    assert tune_in_process(tuner=make_scripted_tuner(body), runs=20, out="a").runs == 6
    assert starts == [([], 10), ([make_point(1.0)], 16)]


def test_diverged_replay_continues_from_the_stored_runs():
    def make_sweep_tuner(xs):
        return make_scripted_tuner(
            lambda engine: [engine.evaluate([make_point(x)], engine.trials(3)) for x in xs]
        )

    with pytest.raises(SimulatedKill):
        tune_in_process(tuner=make_sweep_tuner([0.0, 1.0, 2.0]), runs=50, out="a", executor={"die_after": 6})
    result = tune_in_process(tuner=make_sweep_tuner([0.0, 3.0, 1.0]), runs=50, out="a")
    assert [task.config["x"] for task in result.made] == [3.0] * 3
    assert result.runs == 9


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"space": tunery.Space([PLANE["x"], tunery.Real("y", -5, 6, default=4)])}, r"the space \(y\)"),
        ({"instances": [0, 1, 2, 9]}, r"the instances \(9"),
        ({"target": lambda x, y, instance: x, "instances": range(4)}, r"the target \(function\)"),
        ({"seed": 5}, "seed"),
        ({"maximize": True}, "objective"),
        ({"tuner": "random"}, "tuner.*restart=True"),
        ({"runs": 10}, "already spent"),
    ],
)
def test_changed_scenario_is_refused_by_name_and_keeps_the_stored_runs(change, named):
    tune_in_process(runs=40, out="a")
    before = read_stored_runs("a")
    with pytest.raises(TuneryError, match=named):
        tune_in_process(**{"runs": 40, "out": "a", **change})
    assert read_stored_runs("a") == before
    assert tune_in_process(runs=40, out="a").made == []


def test_restart_without_remaining_budget_is_refused():
    tune_in_process(tuner="random", runs=100, out="a")
    with pytest.raises(tunery.BudgetError, match="whole budget"):
        tune_in_process(runs=100, out="a", restart=True)


def test_repeated_restart_resumes_its_attempt():
    tune_in_process(tuner="random", runs=100, out="a")
    with pytest.raises(SimulatedKill):
        tune_in_process(runs=300, out="a", restart=True, executor={"die_after": 50})
    result = tune_in_process(runs=300, out="a", restart=True)
    assert (result.summary["earlier_runs"], len(result.made)) == (100, result.runs - 150)
    assert tune_in_process(runs=300, out="a", restart=True).made == []
