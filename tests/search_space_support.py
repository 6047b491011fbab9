"""Edge-case spaces for the tests of search states and local searches."""

from functools import cache

from tunery import Categorical, Integer, Ordinal, Real, Space

SPACES = {
    "dependent": lambda: Space(
        [
            Integer("n", 1, 20),
            Integer("k", 3, "n"),
            Real("x", 0.1, "k / 2", log=True, default=0.7),
            Real("y", "x", 20, when="n > 9"),
        ]
    ),
    "forbidden": lambda: Space(
        [
            Categorical("c", [None, True, "a"]),
            Ordinal("o", ["low", "mid", "high"]),
            Real("x", 0, 1, digits=2, when="o > 'low'"),
            Real("y", 0, 1),
        ],
        ["x + y > 1", "c == 'a' and o == 'high'"],
    ),
    "thin": lambda: Space([Real("x", 0, 1, default=0.3), Real("y", 0, 1, default=0.3)], "abs(x - y) > 0.001"),
    "one parameter": lambda: Space([Real("x", 1e-9, 1e-5, log=True)]),
    "one config": lambda: Space([Integer("n", 3, 3), Real("x", 1, 1)]),
    "wide": lambda: Space(
        [Real("x", -1e300, 1e300), Integer("n", 0, 2**52), Categorical("c", list(range(50)))]
    ),
    "1000 parameters": lambda: Space([Real(f"x{index}", 0, 1) for index in range(1000)]),
    "nested conditions": lambda: Space(
        [
            Categorical(f"c{index}", [0, 1], when=f"c{index - 1} == 1" if index else None)
            for index in range(40)
        ]
    ),
}


@cache
def build_space(kind):
    return SPACES[kind]()
