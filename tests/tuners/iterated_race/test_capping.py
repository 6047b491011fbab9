"""irace's capping rules, against values worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from support import SimulatedSolver, make_scripted_tuner, tune_in_process

from tunery.plugins.sdk import Race, RaceEntry, RaceRules
from tunery.tuners.iterated_race import IteratedRace
from tunery.tuners.iterated_race.capping import EliteCapping

#: Three elites on two trials, with totals of 2, 4 and 12 seconds.
ELITE_SECONDS = np.array([[1.0, 1.0], [1.0, 3.0], [4.0, 8.0]])


def make_policy(**options):
    engine = SimpleNamespace(cutoff=50.0, block=1, objective=SimpleNamespace(par=10))
    return EliteCapping(IteratedRace(**options), engine)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 4 - 1.5 + 0.01),
        ({"capping_type": "mean"}, 6 - 1.5 + 0.01),
        ({"capping_type": "worst"}, 12 - 1.5 + 0.01),
        ({"capping_type": "best"}, 2 - 1.5 + 0.01),
        ({"bound_type": "instance"}, 3 + 0.01),
        ({"min_time": 0.25}, 4 - 1.5 + 0.25),
        ({"bound_digits": 1}, 2.6),
    ],
)
def test_both_kinds_of_race_compute_the_same_bound(options, expected):
    policy = make_policy(**options)
    assert policy.compute_bounds(np.array([[1.5]]), ELITE_SECONDS) == pytest.approx([expected])
    assert policy.compute_batch_bounds(1.5, ELITE_SECONDS, 1) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("bound_type", "expected"), [("candidate", [4.01, 4.01]), ("instance", [1.01, 3.01])]
)
def test_batch_shares_the_total_or_has_a_bound_per_trial(bound_type, expected):
    assert make_policy(bound_type=bound_type).compute_batch_bounds(0, ELITE_SECONDS, 2) == pytest.approx(
        expected
    )


def test_challenger_that_has_used_its_total_gets_the_mean_time_of_the_elites():
    assert make_policy().compute_bounds(np.array([[9.0]]), ELITE_SECONDS) == pytest.approx([2])


def test_capped_run_costs_its_bound_without_bound_as_timeout():
    assert make_policy(bound_as_timeout=False).get_capped_cost(3.0) == 3.0


@pytest.mark.parametrize(("after_first_test", "is_slow_kept"), [(False, False), (True, True)])
def test_dominated_challenger_is_eliminated_unless_the_first_test_must_come_first(
    after_first_test, is_slow_kept
):
    costs = np.vstack([ELITE_SECONDS, [1.0, 2.9], [1.0, 3.1]])
    policy = make_policy(capping_after_first_test=after_first_test)
    assert policy.select_survivors(costs, np.arange(5) < 3, 3)[3:].tolist() == [True, is_slow_kept]


def test_capped_run_cannot_hide_a_timeout():
    def body(engine):
        fast, slow = (engine.space.config({"x": x, "y": -2}) for x in (1, -5))
        (trial,) = engine.trials(1)
        rules = RaceRules("t", capping=EliteCapping(IteratedRace(), engine))
        race = Race(engine, [fast, slow], rules, {fast: {trial: RaceEntry(0.1, 0.1)}})
        race.run([trial], 10)
        assert race.records[1][trial].cost == 10 * 50
        engine.evaluate([fast], [trial])

    tune_in_process(SimulatedSolver(), instances=[0], cutoff=50.0, runs=9, tuner=make_scripted_tuner(body))
