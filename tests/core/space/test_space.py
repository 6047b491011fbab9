"""Validation, enumeration, neighbourhoods and the unit cube."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from space_support import CONDITIONAL_SPACE, enumerate_by_brute_force, to_item_sets

from tunery import Categorical, Integer, Real, Space, SpaceError
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.io.formats.native import load_space


def make_rng(seed=0):
    return np.random.default_rng(seed)


@st.composite
def generate_spaces(draw):
    parameters = []
    for index in range(draw(st.integers(1, 6))):
        name, when = f"p{index}", None
        if parameters and draw(st.booleans()):
            parent = draw(st.sampled_from(parameters))
            when = (
                f'{parent.name} != "a"'
                if parent.kind == "categorical"
                else f"{parent.name} >= {parent.low + 1}"
            )
        low, width, log = draw(st.integers(1, 1000)), draw(st.integers(0, 10**6)), draw(st.booleans())
        kinds = [
            Real(name, low / 7, low / 7 + width, log=log, when=when),
            Integer(name, low, low + width, log=log, when=when),
            Categorical(name, list("abcd")[: 1 + width % 4], when=when),
        ]
        parameters.append(draw(st.sampled_from(kinds)))
    return Space(draw(st.permutations(parameters)))


def test_neighbours_change_one_parameter_and_are_valid():
    start = CONDITIONAL_SPACE.config({"kind": "a", "n": 4, "m": 1})
    neighbours = CONDITIONAL_SPACE.neighbours(start)
    assert to_item_sets(neighbours) <= enumerate_by_brute_force()
    assert {(c["kind"], c["n"], c.get("m")) for c in neighbours} >= {
        ("b", 4, 1),
        ("c", 4, None),
        ("a", 2, 1),
        ("a", 4, 2),
    }
    assert all(sum(start[name] != c[name] for name in start if name in c) == 1 for c in neighbours)


def test_grid_includes_both_bounds_on_each_scale():
    grid = Space([Real("r", 0.01, 100, log=True), Integer("n", 0, 100)]).grid({"r": 5, "n": 3})
    assert sorted({c["r"] for c in grid}) == pytest.approx([0.01, 0.1, 1, 10, 100])
    assert sorted({c["n"] for c in grid}) == [0, 50, 100]
    assert len(grid) == 15


def test_configs_that_differ_in_an_inactive_value_are_equal():
    first, second = (CONDITIONAL_SPACE.config({"kind": "c", "n": 2, "m": m}) for m in (1, 3))
    assert first == second == {"kind": "c", "n": 2}
    assert len({first, second}) == 1


def test_forbidden_centre_is_replaced_by_a_valid_default():
    space = Space([Real("x", 0, 1), Real("y", 0, 1, default=0.2)], forbidden=["x > 0.4 & x < 0.7"])
    assert space.default["y"] == 0.2
    assert 0.3 < space.default["x"] <= 0.4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Space([]), "empty"),
        (lambda: Space([Real("a", 0, 1, when="b > 0"), Real("b", 0, "a")]), "cycle"),
        (lambda: Space([Real("a", 0, 1)], ["a >= 0"]), "no valid config.*a >= 0"),
        (lambda: Space([Real("a", 0, 1), Real("b", 2, "a")]), "no valid config.*range of 'b'"),
        (lambda: Space([Real("a", 0, 1, default=1)], ["a == 1"]), "defaults cannot be used"),
        (lambda: Space([Real("a", 0, 1, default=2)]), "outside"),
        (lambda: Space([Real("a", 0, 1), Integer("a", 0, 1)]), "twice"),
        (lambda: Real("a", 1, 0), "empty"),
        (lambda: Real("a", 0, 1, log=True), "positive"),
        (lambda: Real("a", 0, float("inf")), "finite"),
        (lambda: Integer("a", 0.5, 3), "whole"),
        (lambda: Categorical("a", []), "empty"),
        (lambda: Categorical("a", "xy"), "list"),
        (lambda: Categorical("a", [len]), "cannot be stored"),
        (lambda: Space([Integer(f"p{i}", 0, 9) for i in range(9)]).grid(10), "limit"),
    ],
)
def test_invalid_space_or_parameter_raises_space_error(build, message):
    with pytest.raises(SpaceError, match=message):
        build()


def test_enumerate_equals_brute_force():
    assert to_item_sets(CONDITIONAL_SPACE.enumerate(100)) == enumerate_by_brute_force()


def test_enumerate_returns_none_above_its_limit():
    assert CONDITIONAL_SPACE.enumerate(len(enumerate_by_brute_force()) - 1) is None


@given(generate_spaces(), st.integers(0, 1000))
def test_valid_configs_round_trip_through_the_unit_cube(space, seed):
    corners = space.decode(np.array([[0.0] * len(space), [1.0] * len(space)]))
    configs = [*space.sample(10, make_rng(seed)), *corners]
    unit = space.encode(configs)
    assert np.nanmin(unit) >= 0
    assert np.nanmax(unit) <= 1 + 1e-12
    for config, decoded in zip(configs, space.decode(unit), strict=True):
        assert space.config(config) == config
        assert dict(decoded) == pytest.approx(dict(config))


@given(generate_spaces())
def test_space_round_trips_through_plain_data(space):
    assert load_space(space.to_data()) == space


def test_config_may_leave_the_range_if_in_range_is_false():
    assert Space([Real("x", 1, 2, limits=(0, 10))]).config({"x": "7"}, in_range=False) == {"x": 7.0}


@pytest.mark.parametrize(("value", "in_range"), [(7, True), (11, False)])
def test_config_rejects_a_value_outside_the_range_or_the_limits(value, in_range):
    with pytest.raises(SpaceError, match="outside"):
        Space([Real("x", 1, 2, limits=(0, 10))]).config({"x": value}, in_range=in_range)


def test_fingerprint_equals_that_of_format_1():
    # A user's target that refers to a Space has this digest in its own, so a change prevents resuming.
    parameters = [
        Categorical("kind", ["a", "b"], default="a"),
        Integer("n", 1, 4),
        Real("x", 0, "n", when='kind == "a"'),
    ]
    assert compute_fingerprint(Space(parameters, ["n == 4 & x > 3"])) == "51cc65f4b54fb6f650c3"
