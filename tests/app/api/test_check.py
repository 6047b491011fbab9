import pytest
from app_support import TRADE_OFF_SPACE, compute_trade_off
from support import tune_in_process, write_file

import tunery

SETTINGS = {"instances": range(2), "runs": 20}


def test_limits_are_suggested_for_a_scenario_file():
    write_file("s.toml", 'target = "landscape"\ninstances = [1]\nobjective = ["cost", "expected*2"]\n')
    with pytest.raises(tunery.InputError, match=r"try: cost@.*,expected@.*\*2"):
        tunery.check("s.toml")


def test_suggested_limits_give_a_desirability_strictly_between_0_and_1():
    with pytest.raises(tunery.InputError, match="try: cost@") as error_info:
        tunery.check(compute_trade_off, TRADE_OFF_SPACE, objective="cost*2,seconds", **SETTINGS)
    objective = str(error_info.value).rpartition(" ")[2]
    result = tune_in_process(compute_trade_off, TRADE_OFF_SPACE, objective=objective, **SETTINGS)
    assert 0 < result.summary["evidence"]["mean"] < 1
