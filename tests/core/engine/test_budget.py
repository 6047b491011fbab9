from engine_support import TIMED
from support import (
    SimulatedSolver,
    tune_in_process,
)


def test_target_seconds_budget_is_spent_and_not_exceeded():
    for tuner in ("auto", "iterated-race", "random"):
        result = tune_in_process(SimulatedSolver(), tuner=tuner, target_seconds=200, **TIMED)
        assert 0.9 * 200 < result.summary["target_seconds"] < 200 + 5


def test_first_limit_reached_stops_the_tuning():
    assert tune_in_process(SimulatedSolver(), tuner="random", runs=20, target_seconds=1e4, **TIMED).runs == 20
    assert (
        "target seconds"
        in tune_in_process(SimulatedSolver(), tuner="random", runs=999, target_seconds=50, **TIMED).stop
    )
