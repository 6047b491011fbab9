import numpy as np
import pytest
from app_support import TRADE_OFF_OBJECTIVE, TRADE_OFF_SPACE, compute_trade_off
from support import tune_in_process

import tunery
from tunery.core.desirability import compute_desirability, parse_goals


def tune_trade_off(objective, **overrides):
    return tune_in_process(
        compute_trade_off, TRADE_OFF_SPACE, instances=range(2), objective=objective, **overrides
    )


def compute_mean_desirability(effort):
    goals = parse_goals(TRADE_OFF_OBJECTIVE)
    return np.mean(
        [compute_desirability(goals, compute_trade_off(effort, 0, instance)) for instance in range(2)]
    )


@pytest.mark.parametrize("tuner", ["auto", "iterated-race", "paramils", "doe:figures=false"])
@pytest.mark.parametrize("seed", [0, 1])
def test_tuner_finds_the_most_desirable_config(tuner, seed):
    result = tune_trade_off(TRADE_OFF_OBJECTIVE, runs=300, tuner=tuner, seed=seed)
    desirability = compute_mean_desirability(result.best["effort"])
    assert result.best["waste"] == 0
    assert desirability > max(map(compute_mean_desirability, range(1, 11))) - 0.01
    assert result.summary["evidence"]["mean"] == pytest.approx(desirability, abs=0.03)
    assert result.summary["maximize"] and not result.summary["reproducible"]


def test_missing_limits_are_refused():
    with pytest.raises(tunery.TuneryError, match="limits for cost"):
        tune_trade_off("cost*2,seconds", runs=20)


def test_unknown_metric_is_refused():
    with pytest.raises(tunery.TuneryError, match="no 'sise'"):
        tune_trade_off("cost@0..1,sise@0..1", runs=20)
