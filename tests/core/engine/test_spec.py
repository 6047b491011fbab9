import pytest
from engine_support import make_point
from support import (
    PLANE,
    tune_in_process,
)

import tunery
from tunery import TuneryError


def test_default_is_declared_or_first_initial_config_or_centre():
    bare = tunery.Space([tunery.Real("x", 0, 2), tunery.Real("y", 0, 4)])
    found = [
        tune_in_process(space=s, initial=i, runs=9).summary
        for s, i in ((PLANE, [make_point(0)]), (bare, [make_point(0)]), (bare, None))
    ]
    assert [summary["default"] for summary in found] == [make_point(4, 4), make_point(0), make_point(1, 2)]
    assert "centre" in found[2]["default_source"]


def test_minimum_budget_is_refused_before_the_first_run():
    with pytest.raises(TuneryError, match="at least 100 runs"):
        tune_in_process(tuner="random+race:configs=50", runs=99)
