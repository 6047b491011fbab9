"""The conversion between configs and search states."""

import numpy as np
import pytest
from search_space_support import build_space

from tunery import Integer, Real, Space
from tunery.core.space.states import RelativePosition, SearchStateCodec


@pytest.mark.parametrize("kind", ["dependent", "forbidden", "thin"])
def test_config_survives_a_round_trip_through_its_state(kind):
    space = build_space(kind)
    codec, configs = SearchStateCodec(space), space.sample(100, np.random.default_rng(0))
    assert [codec.to_config(codec.to_state(config)) for config in configs] == configs


@pytest.mark.parametrize("kind", ["dependent", "forbidden", "thin"])
def test_arbitrary_state_gives_the_same_config_as_space_adapt(kind):
    space, rng = build_space(kind), np.random.default_rng(0)
    codec, configs = SearchStateCodec(space), space.sample(100, rng)
    columns = {name: [config[name] for config in configs if name in config] for name in space.names}
    rows = [{name: values[rng.integers(len(values))] for name, values in columns.items()} for _ in range(300)]
    assert [codec.to_config(tuple(row.values())) for row in rows] == space.adapt(rows)


def test_relative_position_follows_its_dependent_range():
    codec = SearchStateCodec(Space([Integer("n", 1, 20), Real("x", 0, "n")]))
    assert [codec.to_config((n, RelativePosition(0.25)))["x"] for n in (4, 8)] == [1, 2]
