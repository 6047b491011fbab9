"""The selection of the winner among the finalists."""

from functools import partial

import numpy as np
import pytest
import support
from support import make_scripted_tuner

import tunery
from tunery.tuners.auto.final_race import find_best_fully_evaluated, select_winner

tune_auto = partial(support.tune_in_process, tuner=None)  # the default


@pytest.mark.parametrize(
    ("challenger_costs", "is_complete", "expected_index"),
    [
        ([1, 2, 3, 4], False, 1),
        ([5, 0, 7, 1], False, 0),
        ([5, 0, 7, 1], True, 1),
        ([0, 0, 0, np.inf], False, 0),
    ],
)
def test_challenger_wins_only_with_significant_or_complete_evidence(
    challenger_costs, is_complete, expected_index
):
    assert (
        select_winner(np.array([[2, 3, 4, 5.1], challenger_costs], dtype=float), is_complete)
        == expected_index
    )


def test_fully_evaluated_configs_are_ranked_when_an_instance_always_fails():
    def compute_cost(k, instance):
        if k == 1 and instance == 0:
            return tunery.Measurement(status=tunery.Status.REJECTED)
        return tunery.Measurement(status=tunery.Status.FAILED) if instance == 1 and k > 1 else k

    def body(engine):
        engine.run(tunery.Request({"k": k}, trial) for k in (4, 1, 2, 3) for trial in engine.trials(3))
        assert find_best_fully_evaluated(engine) == [engine.space.config({"k": 2})]

    space = [tunery.Integer("k", 1, 4)]
    tune_auto(
        compute_cost, space, tuner=make_scripted_tuner(body), runs=12, deterministic=True, instances=range(3)
    )
