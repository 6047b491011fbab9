from engine_support import make_point
from support import (
    SimulatedSolver,
    make_scripted_tuner,
    tune_in_process,
)

from tunery import Request, Status


def test_censored_run_answers_only_an_equal_or_lower_bound():
    def body(engine):
        (trial,) = engine.trials(1)
        seen = [
            (engine.run([Request(make_point(3.0), trial, b)])[0], engine.runs_spent)
            for b in (0.2, 0.2, 0.1, 0.3, None, 0.1)
        ]
        assert [spent for _, spent in seen] == [1, 1, 1, 2, 3, 3]
        assert [run.censored for run, _ in seen] == [True] * 4 + [False] * 2
        assert seen[3][0].cost == 0.3 < seen[4][0].cost
        (slow,) = engine.run([Request(make_point(-5.0, 5.0), trial, 100)])
        assert (slow.status, slow.cost, slow.seconds) == (Status.TIMEOUT, 50, 5)

    result = tune_in_process(
        SimulatedSolver(), tuner=make_scripted_tuner(body), runs=10, instances=[0], cutoff=5.0
    )
    assert result.history.query("status == 'capped'").cost.isna().all()


def test_engine_selects_on_shared_trials_without_a_recommendation():
    def body(engine):
        trials = sorted(engine.trials(4))
        engine.evaluate([make_point(0.0), make_point(1.0, -2.0), make_point(4.0)], trials)
        engine.evaluate([make_point(-1.0)], trials[:1])  # the lowest mean, but only on the easiest instance

    result = tune_in_process(tuner=make_scripted_tuner(body), runs=50)
    assert result.best == make_point(1.0, -2.0)
    assert "engine" in result.summary["chosen_by"]
