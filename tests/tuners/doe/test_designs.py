from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from doe_support import make_cube

from tunery import Categorical, Integer, Ordinal, Real, Space
from tunery.tuners.doe.designs import build_design, build_fractional_factorial, compute_resolution
from tunery.tuners.doe.factors import Factors
from tunery.tuners.doe.runs import read_runs
from tunery.tuners.doe.surface import fit_surface

STRUCTURED_SPACE = Space(
    [
        Categorical("kind", ["a", "b", "c", "d", "e"]),
        Real("x", 0, 1),
        Real("y", 0, 1),
        Real("rare", 0, 1, when="kind == 'e' and x > 0.3 and x < 0.7"),
    ],
    "x + y > 1.5",
)


@pytest.mark.parametrize("factor_count", [1, 2, 4, 5, 6, 8, 9, 12, 17, 20])
def test_main_effects_and_interactions_are_orthogonal(factor_count):
    space = make_cube([f"x{i}" for i in range(factor_count)])
    points = Factors(space).encode(build_design(space).corners)
    products = [points[:, i] * points[:, j] for i, j in combinations(range(factor_count), 2)]
    matrix = np.column_stack([np.ones(len(points)), points, *products])
    assert np.array_equal(matrix.T @ matrix, len(points) * np.eye(matrix.shape[1]))


@pytest.mark.parametrize(
    ("factor_count", "min_resolution"), [(3, 3), (7, 3), (4, 4), (9, 4), (5, 5), (6, 5), (9, 5), (8, 6)]
)
def test_resolution_is_the_length_of_the_shortest_constant_product(factor_count, min_resolution):
    fraction = build_fractional_factorial(factor_count, min_resolution)
    words = (word for size in range(1, factor_count + 1) for word in combinations(range(factor_count), size))
    expected = next(len(word) for word in words if np.ptp(fraction[:, word].prod(axis=1)) == 0)
    assert compute_resolution(fraction) == expected >= min_resolution


def test_papers_design_has_147_points():
    design = build_design(make_cube("abcdefghj"), 6, centre_points=1)
    assert (len(design.corners), len(design), design.resolution) == (128, 147, 6)


def test_levels_are_the_bounds_and_the_midpoint_of_each_scale():
    space = Space([Real("rate", 1e-4, 1, log=True), Integer("n", 4, 30), Ordinal("o", ["s", "m", "l"])])
    design = build_design(space)
    assert {config["rate"] for config in design.corners} == {1e-4, 1}
    assert {config["n"] for config in design.corners} == {4, 30}
    assert design.centres[0] == {"rate": 0.01, "n": 17, "o": "m"}


@pytest.fixture(scope="module")
def structured_configs():
    design = build_design(STRUCTURED_SPACE)
    return [*design.corners, *design.centres, *design.faces]


def test_design_of_a_structured_space_is_valid(structured_configs):
    assert all(STRUCTURED_SPACE.config(config) == config for config in structured_configs)


def test_design_of_a_structured_space_estimates_all_main_effects_and_squares(structured_configs):
    table = pd.DataFrame(map(dict, structured_configs)).assign(cost=np.arange(len(structured_configs)))
    aliased = fit_surface(read_runs(table, STRUCTURED_SPACE, instance=None)).aliased
    assert not [term for term in aliased if "*" not in term]
