from functools import cache

import numpy as np
import pytest
from support import SimulatedSolver, make_scripted_tuner, tune_in_process

from tunery.core.algorithms.racing import Race, RaceEntry, RaceRules
from tunery.core.runs import Request


class HalfTimeCapping:
    """A policy unlike irace's: challengers get half of the elite's time, and a capped run costs 777."""

    def __init__(self):
        self.shapes = []

    def compute_bounds(self, challenger_seconds, elite_seconds):
        self.shapes.append((challenger_seconds.shape, elite_seconds.shape))
        return np.full(len(challenger_seconds), elite_seconds[0, -1] / 2)

    def get_capped_cost(self, bound):
        return 777

    def select_survivors(self, costs, is_elite, min_survivors):
        return (costs[:, -1] < 777) | (costs.shape[1] < 2)


@cache
def run_capped_race():
    """Race an elite with three trials against a faster and a slower challenger."""
    policy, races = HalfTimeCapping(), []

    def body(engine):
        elite, fast, slow = (engine.space.config({"x": x, "y": -2}) for x in (4, 1, -5))
        trials = engine.trials(3)
        runs = engine.run(Request(elite, trial) for trial in trials)
        record = {run.trial: RaceEntry(run.cost, run.seconds) for run in runs}
        races.append(Race(engine, [elite, fast, slow], RaceRules("t", capping=policy), {elite: record}))
        races[0].run(trials, 100)

    result = tune_in_process(
        SimulatedSolver(), instances=[0], cutoff=50.0, runs=100, tuner=make_scripted_tuner(body)
    )
    return policy, races[0], result


def test_capping_policy_gets_the_run_times_of_challengers_and_elites():
    policy, _, _ = run_capped_race()
    assert policy.shapes == [((2, 0), (1, 1)), ((2, 1), (1, 2)), ((1, 2), (1, 3))]


def test_capping_policy_sets_the_bounds():
    _, race, result = run_capped_race()
    bounds = [task.bound for task in result.made if task.config["x"] == 1]
    assert bounds == pytest.approx([seconds / 2 for _, seconds in race.records[0].values()])


def test_capping_policy_sets_the_cost_of_capped_runs():
    _, race, _ = run_capped_race()
    assert [cost for cost, _ in race.records[2].values()] == [777, 777]


def test_capping_policy_eliminates_before_the_first_test():
    _, race, _ = run_capped_race()
    assert [config["x"] for config in race.rank_survivors()] == [1, 4]


def test_long_race_of_tied_configs_makes_few_tests(monkeypatch):
    trial_counts = []

    def keep_all(costs, test, confidence):
        trial_counts.append(costs.shape[1])
        return np.ones(len(costs), bool)

    monkeypatch.setattr("tunery.core.algorithms.racing.race.select_survivors", keep_all)
    assert tune_in_process(tuner="race:configs=2", runs=8000).runs == 8000
    assert 0 < len(trial_counts) < 300
