import numpy as np
from engine_support import make_point
from support import SimulatedSolver, make_scripted_tuner, tune_in_process

from tunery import Config, Request
from tunery.core.engine.chain import Chain, Stage

CONFIGS = [Config(make_point(x)) for x in (0.0, 1.0, 2.0)]


def test_history_lists_each_run_once_in_request_order():
    def body(engine):
        requests = [Request(config, trial) for trial in engine.trials(2) for config in CONFIGS]
        runs = engine.run(requests)
        engine.run(requests[::-1])
        assert list(engine.history) == list(engine.own_history) == runs
        assert engine.history.configs == CONFIGS

    assert tune_in_process(tuner=make_scripted_tuner(body), runs=9).runs == 6


def test_submitted_run_appears_only_when_collected():
    def body(engine):
        history = engine.history
        engine.submit([Request(CONFIGS[0], trial) for trial in engine.trials(2)])
        engine.evaluate(CONFIGS[1:], engine.trials(4))
        assert history.get_runs(CONFIGS[0]) == {}
        run = engine.collect()
        assert history.get_runs(CONFIGS[0]) == {run.trial: run}

    assert tune_in_process(tuner=make_scripted_tuner(body), runs=20).runs == 10


def test_cost_matrix_has_nan_for_missing_and_capped_runs():
    def body(engine):
        trials = engine.trials(2)
        finished, _ = engine.run([Request(CONFIGS[0], trials[0]), Request(CONFIGS[1], trials[0], 0.001)])
        expected = [[finished.cost, np.nan], [np.nan, np.nan]]
        np.testing.assert_equal(engine.history.get_costs(CONFIGS[:2], trials), expected)

    result = tune_in_process(
        SimulatedSolver(), tuner=make_scripted_tuner(body), runs=9, instances=[0], cutoff=5
    )
    assert result.runs == 2


def test_own_history_leaves_out_unrequested_runs_of_an_earlier_stage():
    lengths = []

    def evaluate_all(engine):
        engine.evaluate(CONFIGS, engine.trials(2))

    def evaluate_first(engine):
        engine.evaluate(CONFIGS[:1], engine.trials(3))
        lengths.append((len(engine.history), len(engine.own_history)))

    stages = (Stage("a", make_scripted_tuner(evaluate_all)), Stage("b", make_scripted_tuner(evaluate_first)))
    tune_in_process(tuner=Chain(stages), runs=20)
    assert lengths == [(7, 3)]


def test_history_holds_the_runs_of_earlier_attempts():
    first = tune_in_process(tuner="random", runs=20, out="result")
    costs = []
    tuner = make_scripted_tuner(lambda engine: costs.extend(run.cost for run in engine.history))
    tune_in_process(tuner=tuner, runs=30, out="result", restart=True)
    assert costs == list(first.history.cost)
