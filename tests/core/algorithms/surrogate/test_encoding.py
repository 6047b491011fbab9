"""The encoding of configs as model inputs."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist, pdist

from tunery import Categorical, Integer, Ordinal, Real, Space
from tunery.core.algorithms.surrogate.encoding import Encoding

MIXED = Space(
    [
        Real("rate", 0.01, 10, log=True, digits=3),
        Categorical("kind", ["a", "b", "c"]),
        Integer("n", 1, 9),
        Integer("m", 1, "n", when='kind != "c"'),
        Ordinal("depth", [1, 2, 4], when="m >= 2"),
        Categorical("constant", ["only"]),
    ],
    forbidden=['kind == "b" & depth == 2'],
)
LINE = Space([Real("x", 0, 1)])


def encode_coordinates(space, configs):
    return Encoding(space).encode_points(space.encode(configs)).coordinates


@given(st.lists(st.lists(st.floats(-0.5, 1.5) | st.just(np.nan), min_size=6, max_size=6), min_size=1))
def test_snapping_equals_decoding_and_encoding(points):
    unit = np.array(points)
    expected = [[np.nan] * 6 if c is None else MIXED.encode([c])[0] for c in MIXED.decode(unit)]
    np.testing.assert_array_equal(MIXED.snap(unit), expected)


def test_distance_between_categories_equals_the_length_of_a_range():
    assert pdist(encode_coordinates(LINE, [{"x": 0}, {"x": 1}])) == pytest.approx(1)
    for size in (2, 5, 32):
        space = Space([Categorical("c", range(size))])
        assert pdist(encode_coordinates(space, space.enumerate(size))) == pytest.approx(1)


def test_1000_categories_get_32_coordinates_with_near_unit_distances():
    space = Space([Categorical("c", range(1000))])
    codes = encode_coordinates(space, space.enumerate(1000))
    assert codes.shape == (1000, 32) and pdist(codes).min() > 0.3
    assert np.quantile(pdist(codes), [0.05, 0.95]) == pytest.approx(1, abs=0.2)


def test_inactive_parameter_is_encoded_as_the_centre_with_zero_basis_functions():
    encoding = Encoding(Space([Real("x", 0, 1), Categorical("c", ["a", "b"]), Categorical("constant", [0])]))
    inputs = encoding.encode_points(np.array([[np.nan, np.nan, 0.5], [0, 0.25, 0.5], [1, 0.75, 0.5]]))
    assert encoding.parameter_count == 2 and not inputs.basis_functions[0].any()
    assert cdist(inputs.coordinates[:1], inputs.coordinates[1:]) == pytest.approx(0.5**0.5)
