"""Parsing and formatting expressions."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tunery import Categorical, Integer, Real, Space, SpaceError
from tunery.core.space.expression_evaluator import evaluate_numbers
from tunery.core.space.expression_parser import Call, Constant, Name, format_expression, parse_expression


def evaluate(text, **columns):
    return evaluate_numbers(
        parse_expression(text), {name: np.array([x], dtype=float) for name, x in columns.items()}
    )[0]


syntax_trees = st.recursive(
    st.one_of(
        st.builds(Name, st.text("ab.-_ é", min_size=1)),
        st.builds(
            Constant, st.one_of(st.integers(-99, 99), st.floats(allow_nan=False), st.booleans(), st.text())
        ),
    ),
    lambda inner: st.one_of(
        st.builds(
            Call, st.sampled_from(["&", "|", "+", "-", "^", "<=", "%in%", "min"]), st.tuples(inner, inner)
        ),
        st.builds(Call, st.just("!"), st.tuples(inner)),
    ),
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("7 %% 4 * 2", 6),
        ("-7 %/% 2", -4),
        ("10 - 3 - 2", 5),
        ("!1 == 2", 1),
        ("1 | 0 & 0", 1),
        ("3 %in% 1:4", 1),
        ("not 3 in [1, 2] and True", 1),
        ("min(4, 2, 3) + max(1, 5) + round(2.567, 1) + ceiling(0.2)", 10.6),
        ("ifelse(2 > 1, 5L, 6)", 5),
    ],
)
def test_operator_precedence_is_that_of_r(text, expected):
    assert evaluate(text) == pytest.approx(expected)


@given(syntax_trees)
def test_formatted_tree_parses_to_the_same_tree(tree):
    assert parse_expression(format_expression(tree)) == tree


@given(st.text("ax1 ()&|!=<\"'%c,.-`in", max_size=15))
def test_arbitrary_condition_gives_a_space_or_a_space_error(text):
    try:
        space = Space([Integer("a", 0, 3), Real("x", 0, 1, when=text)])
    except SpaceError as error:
        assert str(error)
    else:
        assert "a" in space.default


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').system('x')", "cannot read"),
        ("system('touch x')", "unknown function"),
        ("a = 1", "Compare with '=='"),
        ("aa > 1", "Did you mean 'a'"),
        ("kind + 1 > 2", "is text"),
        ("abs(a, a) > 1", "number of arguments"),
        ("!" * 500 + "a", "limit of 100 levels"),
        ("a %in% 1:999999999", "limit"),
    ],
)
def test_invalid_expression_error_names_the_cause(text, message):
    with pytest.raises(SpaceError, match=message):
        Space([Integer("a", 0, 3), Categorical("kind", ["u", "v"]), Real("x", 0, 1, when=text)])
