from collections import Counter

import numpy as np
import pytest
from support import tune_in_process

import tunery
from tunery import Categorical, Config, Integer, Real, Space
from tunery.tuners.paramils import ParamIls
from tunery.tuners.paramils.grid import Grid

CONDITIONAL_SPACE = Space(
    [
        Categorical("kind", ["a", "b"], default="a"),
        Real("rate", 0.001, 1, log=True, default=0.01, when="kind == 'a'"),
        Integer("count", 1, 100, default=7),
    ],
    "kind == 'b' and count == 100",
)


@pytest.fixture
def grid():
    return Grid(CONDITIONAL_SPACE, CONDITIONAL_SPACE.default, 4, None)


def test_automatic_grid_is_evenly_spaced_and_includes_the_default(grid):
    kinds, _, counts = grid.levels
    assert (kinds, counts) == (["a", "b"], [1, 34, 67, 100, 7])


def test_automatic_grid_of_a_log_parameter_is_log_spaced(grid):
    assert grid.levels[1] == pytest.approx([0.001, 0.01, 0.1, 1])


def test_neighbours_change_one_active_parameter_and_restore_inactive_values(grid):
    rng = np.random.default_rng(0)
    start = grid.to_point(CONDITIONAL_SPACE.config({"rate": 1}))
    without_rate = next(point for point in grid.iterate_neighbours(start, rng) if point.config["kind"] == "b")
    expected = [start.config, *(Config({"kind": "b", "count": count}) for count in (1, 34, 67))]
    assert Counter(point.config for point in grid.iterate_neighbours(without_rate, rng)) == Counter(expected)


def test_every_neighbour_can_come_first(grid):
    rng = np.random.default_rng(0)
    start = grid.to_point(CONDITIONAL_SPACE.config({"rate": 1}))
    assert len({next(grid.iterate_neighbours(start, rng)).config for _ in range(100)}) == 1 + 3 + 4


@pytest.mark.parametrize(
    "tuner", [ParamIls(grid={"x": [0, 1, 4], "y": [-2, 4]}), "paramils:grid=x 0 1 4; y -2,4"]
)
def test_search_covers_exactly_the_user_grid(tuner):
    result = tune_in_process(tuner=tuner, runs=200)
    assert {tuple(task.config.values()) for task in result.made} == {
        (x, y) for x in (0, 1, 4) for y in (-2, 4)
    }
    assert result.best == {"x": 1, "y": -2}


@pytest.mark.parametrize(
    ("text", "message"),
    [("z 1", "parameter 'z'"), ("x", "no values"), ("x 9", "outside"), ("x one", "not a finite number")],
)
def test_invalid_grid_is_refused_with_the_cause(text, message):
    with pytest.raises(tunery.TuneryError, match=message):
        tune_in_process(tuner=f"paramils:grid={text}", runs=10)
