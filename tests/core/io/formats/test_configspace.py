"""ConfigSpace objects and files, including those from before version 1.0."""

import json

import numpy as np
import pytest
from support import write_file

import tunery
from tunery import TuneryError


def read_hyperparameter(**item):
    return tunery.read_space(write_file("s.json", json.dumps({"hyperparameters": [{"name": "p", **item}]})))


def test_not_equals_condition_is_true_for_an_inactive_parent():
    import ConfigSpace

    converted = ConfigSpace.ConfigurationSpace({"a": [1, 0], "b": [0, 1], "c": (0.0, 1.0)}, seed=0)
    converted.add(
        ConfigSpace.EqualsCondition(converted["b"], converted["a"], 1),
        ConfigSpace.NotEqualsCondition(converted["c"], converted["b"], 1),
    )
    space = tunery.from_configspace(converted)
    for sample in converted.sample_configuration(50):
        assert space.config(dict(sample)).keys() == dict(sample).keys()


def test_yaml_exponent_without_a_decimal_point_is_a_number():
    path = write_file(
        "s.yml", "hyperparameters:\n- {type: uniform_float, name: rate, lower: 1e-5, upper: 1, log: true}"
    )
    assert tunery.read_space(path)["rate"].low == 1e-5


@pytest.mark.parametrize(
    ("kind", "lower", "upper", "step", "expected"),
    [
        ("uniform_int", 10, 40, 10, [10, 20, 30, 40]),
        ("uniform_int", 1, 7, 3, [1, 4, 7]),
        ("uniform_int", 1, 3, None, [1, 2, 3]),
        ("uniform_float", 0.05, 0.2, 0.05, [0.05, 0.1, 0.15, 0.2]),
        ("uniform_float", 0.1, 0.3, 0.1, [0.1, 0.2, 0.3]),
    ],
)
def test_quantization_is_preserved(kind, lower, upper, step, expected):
    space = read_hyperparameter(type=kind, lower=lower, upper=upper, q=step, default=upper)
    assert sorted({config["p"] for config in space.sample(200, np.random.default_rng(0))}) == expected
    assert space.default["p"] == upper


def test_probabilities_are_rejected_like_weights():
    with pytest.raises(TuneryError, match="weights"):
        read_hyperparameter(type="categorical", choices=["a", "b"], probabilities=[0.9, 0.1])
