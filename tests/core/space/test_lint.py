"""Warnings about suspicious expressions."""

from tunery import Categorical, Real, Space
from tunery.core.space.lint import find_space_warnings


def test_lexicographic_comparison_with_a_number_gives_a_warning():
    assert "as.numeric(m)" in next(
        find_space_warnings(Space([Categorical("m", ["auto", 2, 10]), Real("q", 0, 1, when="m > 5")]))
    )


def test_misspelt_value_gives_a_warning():
    space = Space([Categorical("kind", ["acs", "mmas"]), Real("q", 0, 1, when='kind == "asc"')])
    assert "Did you mean 'acs'" in next(find_space_warnings(space))
