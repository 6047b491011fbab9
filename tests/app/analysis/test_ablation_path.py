from app_support import PLANTED_OPTIMUM, PLANTED_SPACE

import tunery
from tunery.analysis.ablation_path import find_candidate_steps


def find_first_steps():
    return find_candidate_steps(PLANTED_SPACE, PLANTED_SPACE.default, PLANTED_SPACE.config(PLANTED_OPTIMUM))


def test_inactive_parameter_is_not_a_step():
    assert sorted(find_first_steps().values()) == [("idle",), ("large",), ("mode",), ("small",)]


def test_activated_parameter_starts_at_its_default():
    assert [config.get("child") for config, change in find_first_steps().items() if change == ("mode",)] == [
        1
    ]


def test_two_parameters_change_together_if_single_changes_are_forbidden():
    space = tunery.Space([tunery.Integer(name, 0, 1, default=0) for name in "ab"], "a != b")
    goal = space.config({"a": 1, "b": 1})
    assert find_candidate_steps(space, space.default, goal) == {goal: ("a", "b")}
