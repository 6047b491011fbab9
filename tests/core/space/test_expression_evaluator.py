"""Evaluating expressions with R's semantics."""

import itertools
import math

import numpy as np
import pytest

from tunery import Categorical, Integer, Ordinal, Real, Space
from tunery.core.space.expression_evaluator import evaluate_numbers, to_r_text
from tunery.core.space.expression_parser import parse_expression


def evaluate(text, **columns):
    return evaluate_numbers(
        parse_expression(text), {name: np.array([x], dtype=float) for name, x in columns.items()}
    )[0]


def test_inactive_value_follows_three_valued_logic():
    rank = {0.0: 0, math.nan: 1, 1.0: 2}  # Kleene: `and` is the minimum, `or` the maximum
    for a, b in itertools.product(rank, repeat=2):
        np.testing.assert_equal(evaluate("a & b", a=a, b=b), min(a, b, key=rank.get))
        np.testing.assert_equal(evaluate("a | b", a=a, b=b), max(a, b, key=rank.get))
    assert math.isnan(evaluate("!(a != 3)", a=math.nan))
    assert evaluate("!(a %in% c(3))", a=math.nan) == evaluate("is.na(a)", a=math.nan) == 1


@pytest.mark.parametrize(
    ("number", "text"),
    [(0.0001, "1e-04"), (0.001, "0.001"), (100000, "1e+05"), (123456, "123456"), (2.0, "2")],
)
def test_to_r_text_formats_numbers_as_r_does(number, text):
    assert to_r_text(number) == text


def test_ordinal_compares_by_its_declared_order():
    space = Space([Ordinal("level", ["low", "mid", "high"]), Real("x", 0, 1, when='"low" < level')])
    assert ["x" in space.config({"level": level}) for level in ("low", "mid", "high")] == [False, True, True]


def test_condition_can_test_bools_and_none():
    space = Space(
        [
            Categorical("on", [True, False]),
            Categorical("k", [None, 3]),
            Integer("n", 1, 2, when='on and k != "None"'),
        ]
    )
    assert [dict(c) for c in space.enumerate(10) if "n" in c] == [
        {"on": True, "k": 3, "n": n} for n in (1, 2)
    ]
