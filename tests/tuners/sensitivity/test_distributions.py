import numpy as np
import pytest
from hypothesis import given, strategies as st

from tunery import Categorical, Integer, Real, Space
from tunery.core.errors import InputError
from tunery.tuners.sensitivity.distributions import build_quantile_function
from tunery.tuners.sensitivity.factors import Factors

PROBABILITIES = (np.arange(6000) + 0.5) / 6000


def compute_quantiles(parameter, text):
    return Factors(Space([parameter]), {}, {parameter.name: text}).to_numbers(0, PROBABILITIES)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("uniform(2, 4)", 3),
        ("uniform(50, 500)", 75),
        (" Normal( 30,2 ) ", 30),
        ("triangular(1, 2, 9)", 4),
        ("log-uniform(1, 100)", 99 / np.log(100)),
        ("lognormal(10, 0.2)", 10 * np.exp(0.02)),
        ("beta(1, 2)", 34),
    ],
)
@pytest.mark.parametrize("log", [False, True])
def test_distribution_applies_to_values_and_is_truncated_to_the_range(text, mean, log):
    assert compute_quantiles(Real("x", 1, 100, log=log), text).mean() == pytest.approx(mean, rel=1e-3)


@pytest.mark.parametrize(
    ("parameter", "text", "expected_counts"),
    [
        (Categorical("c", list("abc")), "weights(1, 0, 2)", [2000, 0, 4000]),
        (Integer("n", 0, 9), "uniform(1, 3)", [0, 2000, 2000, 2000]),
    ],
)
def test_discrete_values_get_their_exact_weights(parameter, text, expected_counts):
    assert np.bincount(compute_quantiles(parameter, text).astype(int)).tolist() == expected_counts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal", "not a name with numbers"),
        ("normal(nan, 1)", "not a name with numbers"),
        ("nromal(0, 1)", "Did you mean 'normal'"),
        ("normal(1)", r"normal\(mean, sd\)"),
        ("normal(0.5, 0)", "sd must be positive"),
        ("normal(50, 1)", "almost none"),
        ("uniform(1, 0)", "ascending order"),
        ("weights(1, 2)", "choices and integers"),
    ],
)
def test_invalid_distribution_names_the_cause(text, message):
    with pytest.raises(InputError, match=f"the distribution of 'x'.*{message}"):
        build_quantile_function(Real("x", 0, 1), text)


NAMES = st.sampled_from(["uniform", "loguniform", "triangular", "normal", "lognormal", "beta", "weights"])
CALLS = st.builds(
    lambda name, arguments: f"{name}({','.join(map(str, arguments))})",
    NAMES,
    st.lists(st.floats(-2, 9), max_size=3),
)


@given(CALLS | st.text(max_size=20), st.sampled_from([Real("x", 1, 3), Integer("x", 1, 3)]))
def test_any_text_gives_values_in_range_or_an_error(text, parameter):
    try:
        values = compute_quantiles(parameter, text)
    except InputError:
        return
    assert ((values >= 1) & (values <= 3)).all()
