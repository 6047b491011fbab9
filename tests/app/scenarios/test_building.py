"""Functions as targets."""

import pytest
from support import PLANE

import tunery
from tunery import TuneryError


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 0, "does not take the parameter 'y'"),
        (lambda x, y, sed: 0, "Did you mean 'seed'"),
        (lambda x, y: 0, "no argument named"),
    ],
)
def test_function_with_a_mismatched_signature_is_rejected(function, message):
    with pytest.raises(TuneryError, match=message):
        tunery.load_scenario(function, PLANE, instances=[1, 2])


@pytest.mark.parametrize(
    "function",
    [
        lambda c: c["x"],
        lambda config, seed: config["x"],
        lambda **values: values["x"],
        lambda x, /, y, k=1: x * k,
    ],
)
def test_function_may_take_a_config_keywords_or_positional_arguments(function):
    assert list(tunery.run(function, {"x": 3}, space=PLANE).cost) == [3]
