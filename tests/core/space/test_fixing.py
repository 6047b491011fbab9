"""`Space.fix`."""

import pytest
from space_support import CONDITIONAL_SPACE, enumerate_by_brute_force, to_item_sets

from tunery import Integer, Ordinal, Space


@pytest.mark.parametrize(
    "fixed", [{"m": 2}, {"level": "mid"}, {"level": "high", "other": "low"}, {"other": "mid"}]
)
def test_fix_preserves_ordinal_comparisons_and_dependent_ranges(fixed):
    levels = ["low", "mid", "high"]
    space = Space(
        [
            Ordinal("level", levels, when="n != 3"),
            Ordinal("other", levels),
            Integer("n", 1, 4, when='other != "high"'),
            Integer("m", 1, "n"),
            Integer("x", 0, 1, when='!(level < "mid") | "high" <= other'),
        ],
        ["level > other & n == 4"],
    )
    expected = [
        c for c in space.enumerate(999) if all(c.get(name, value) == value for name, value in fixed.items())
    ]
    assert to_item_sets(space.fix(fixed).enumerate(999)) == to_item_sets(expected)


def test_fixed_parameter_stays_in_the_configs():
    expected = {items for items in enumerate_by_brute_force() if ("n", 4) in items}
    assert to_item_sets(CONDITIONAL_SPACE.fix({"n": 4}).enumerate(100)) == expected


def test_fixed_parameter_is_not_tunable():
    assert "n" not in [parameter.name for parameter in CONDITIONAL_SPACE.fix({"n": 4}).tunable]
