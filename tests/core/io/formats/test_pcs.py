"""The PCS format."""

import math

import pytest
from support import write_file

from tunery import read_space

OLD_PCS = """heur {rnd, best-fit, 0.0} [rnd] # a comment
depth [1, 100] [10]il
noise-rate [0, 1][0.5]

Conditionals:
noise-rate | heur in {rnd, 0.0}
noise-rate | depth in {10, 20}

Forbidden:
{heur=best-fit, depth=1}
"""
NEW_PCS = """heur categorical {rnd, best-fit, 0.0} [rnd]
depth integer [1, 100] [10] log
noise-rate real [0, 1] [0.5]
noise-rate | heur != best-fit && depth == 10 || heur != best-fit && depth == 20
{ heur == best-fit && depth * 2 < 3 }
"""


@pytest.mark.parametrize("text", [OLD_PCS, NEW_PCS])
def test_both_dialects_give_equivalent_spaces(text):
    space = read_space(write_file("p.pcs", text))
    assert space.default == {"heur": "rnd", "depth": 10, "noise-rate": 0.5}
    assert space["depth"].log
    points = [("0.0", 20), ("0.0", 21), ("best-fit", 10), ("best-fit", 1)]
    configs = space.adapt([{"heur": heur, "depth": depth} for heur, depth in points])
    assert [config and len(config) for config in configs] == [3, 2, 2, None]


@pytest.mark.parametrize(
    ("clause", "is_forbidden"),
    [
        ("{activity == 'swim' && x < 0.5}", lambda activity, x: activity == "swim" and x < 0.5),
        ('{activity in {"swim"} && x < 0.5}', lambda activity, x: activity == "swim" and x < 0.5),
        ("{activity > walk || x^2 > 0.5}", lambda activity, x: activity == "swim" or x * x > 0.5),
        ("{sin(4 * x) < 0 || acos(x) > 1.4}", lambda activity, x: math.sin(4 * x) < 0 or math.acos(x) > 1.4),
        (
            "{cosh(x) - atan(x) >= -exp(-1) + 1.2}",
            lambda _, x: math.cosh(x) - math.atan(x) >= 1.2 - 1 / math.e,
        ),
    ],
)
def test_forbidden_clause_supports_arithmetic_and_functions(clause, is_forbidden):
    space = read_space(
        write_file("p.pcs", f"activity ordinal {{walk, swim}} [walk]\nx real [0, 1] [0.6]\n{clause}")
    )
    points = [{"activity": activity, "x": x / 10} for activity in ("walk", "swim") for x in range(11)]
    assert [config is None for config in space.adapt(points)] == [is_forbidden(*p.values()) for p in points]
