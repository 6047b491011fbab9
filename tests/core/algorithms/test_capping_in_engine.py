"""`evaluate_with_capping` against an uncapped evaluation of the same configs."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from engine_support import TIMED, make_point
from support import (
    SimulatedSolver,
    make_scripted_tuner,
    tune_in_process,
)

from tunery.core.algorithms.capping import evaluate_with_capping


def evaluate_random_configs(is_capping, **settings):
    """Return the cost matrix of 30 configs on 8 trials, and the target time."""
    evaluation = SimpleNamespace()

    def body(engine):
        configs, trials = engine.space.sample(30, engine.rng), engine.trials(8)
        max_total_cost = (
            engine.evaluate([make_point(1.5, -2.0)], trials).sum() * 3 if is_capping else math.inf
        )
        evaluation.costs = evaluate_with_capping(engine, configs, trials, max_total_cost)

    result = tune_in_process(
        SimulatedSolver(), tuner=make_scripted_tuner(body), runs=999, **TIMED, **settings
    )
    evaluation.target_seconds = result.summary["target_seconds"]
    return evaluation


@pytest.fixture(scope="module", params=range(3))
def evaluations(request, tmp_path_factory):
    return [
        evaluate_random_configs(is_capping, seed=request.param, out=tmp_path_factory.mktemp("capping"))
        for is_capping in (True, False)
    ]


def test_capping_does_not_change_uncensored_costs(evaluations):
    capped, uncapped = evaluations
    is_uncensored = np.isfinite(capped.costs)
    assert (capped.costs[is_uncensored] == uncapped.costs[is_uncensored]).all()


def test_capping_finds_the_same_best_config(evaluations):
    capped, uncapped = evaluations
    assert capped.costs.sum(axis=1).argmin() == uncapped.costs.sum(axis=1).argmin()


def test_capping_halves_the_target_time(evaluations):
    capped, uncapped = evaluations
    assert capped.target_seconds < uncapped.target_seconds / 2
