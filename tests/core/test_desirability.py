"""Goals and their desirability."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tunery.core.desirability import Goal, compute_desirability, compute_merit, parse_goals
from tunery.core.errors import TuneryError


def test_desirability_is_linear_between_the_limits():
    values = {"v": np.array([-5, 0, 2, 6, 10, 15, math.nan])}
    for text, expected in [
        ("v@0..10", [1, 1, 0.8, 0.4, 0, 0, 0]),
        ("v:max@0..10", [0, 0, 0.2, 0.6, 1, 1, 0]),
        ("v:2@0..10", [0, 0, 1, 0.5, 0, 0, 0]),
    ]:
        assert compute_desirability(parse_goals(text), values) == pytest.approx(expected)


def test_goals_combine_as_a_weighted_geometric_mean():
    goals = parse_goals("gap@0..10*5, time@0..1")
    assert compute_desirability(goals, {"gap": 2.0, "time": 0.5}) == pytest.approx((0.8**5 * 0.5) ** (1 / 6))
    assert compute_desirability(goals, {"gap": 0.0, "time": 1.0}) == 0


def test_merit_is_monotonic_beyond_the_limits_and_lowest_for_nan():
    merits = compute_merit(parse_goals("v@0..10"), {"v": np.array([-9, -1, 0, 5, 10, 11, 99, math.nan])})
    assert (np.diff(merits) < 0).all()


@pytest.mark.parametrize("observed", [[3, 7, math.inf], [4, 4], [0], [], [-2, -1]])
@pytest.mark.parametrize("text", ["v", "v:max", "v:4", "v:100", "v:-1"])
def test_with_limits_gives_valid_limits_for_any_observations(text, observed):
    goal = parse_goals(text)[0].with_limits(np.array(observed, float))
    assert goal.low < goal.high
    best = {"min": goal.low, "max": goal.high, "target": goal.target}[goal.aim]
    assert compute_desirability([goal], {"v": best}) == 1


def test_aim_defaults_to_max_for_a_maximized_metric():
    assert parse_goals(["a*2", Goal("b")], maximized=["a"]) == [Goal("a", "max", 2), Goal("b")]


@pytest.mark.parametrize(
    "text", ["", "a,a", "a*0", "a*x", "a:best", "a@1", "a@2..1", "a:5@0..1", "a:nan", "*2"]
)
def test_invalid_goal_is_rejected(text):
    with pytest.raises(TuneryError):
        parse_goals(text)


@given(st.text("ab:*@.,-01e minax", max_size=14))
def test_arbitrary_text_gives_goals_or_an_error(text):
    try:
        goals = parse_goals(text)
    except TuneryError as error:
        assert str(error)
    else:
        assert all(goal.metric and goal.weight > 0 for goal in goals)
