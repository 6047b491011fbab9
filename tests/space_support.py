"""A small conditional space, with its valid configs enumerated independently."""

import itertools

from tunery import Categorical, Integer, Ordinal, Space

CONDITIONAL_SPACE = Space(
    [
        Integer("m", 1, "n - 1", when='kind != "c"'),
        Categorical("kind", ["a", "b", "c"]),
        Integer("n", 1, 4, default=3),
        Ordinal("depth", [1, 2], when="m >= 2"),
    ],
    forbidden=['kind == "b" & depth == 2'],
)


def enumerate_by_brute_force():
    configs = set()
    for kind, n, m, depth in itertools.product("abc", range(1, 5), range(1, 4), (1, 2)):
        values = {"kind": kind, "n": n}
        if kind != "c":
            values |= {"m": m} | ({"depth": depth} if m >= 2 else {})
        if values.get("m", 0) < n and not (kind == "b" and values.get("depth") == 2):
            configs.add(frozenset(values.items()))
    return configs


def to_item_sets(configs):
    return {frozenset(config.items()) for config in configs}
