"""irace's parameter table."""

import numpy as np
from support import write_file

from tunery import Categorical, Integer, Ordinal, Real, Space, read_space

IRACE = """# name switch type values condition
mode  "--mode=" c ("a b", plain, "x,y")
size  "--size " i,log (1, 100) # a comment
rate  "-r"      r (0.5, "size / 2") | mode %in% c("a b", "x,y") & size > 2
level "--l "    o (2, 10, 30)

[forbidden]
mode == "plain" && size > 50

[global]
digits = 2
"""


def test_reads_all_types_conditions_and_sections():
    assert read_space(write_file("p.txt", IRACE)) == Space(
        [
            Categorical("mode", ["a b", "plain", "x,y"], switch="--mode="),
            Integer("size", 1, 100, log=True, switch="--size "),
            Real("rate", 0.5, "size / 2", digits=2, switch="-r", when='mode %in% c("a b", "x,y") & size > 2'),
            Ordinal("level", ["2", "10", "30"], switch="--l "),
        ],
        ['mode == "plain" && size > 50'],
    )


def test_ordinal_compares_lexicographically_as_in_r():
    space = read_space(write_file("p.txt", 'n "" o (2, 10, 30)\nx "" r (0, 1) | n > 2'))
    assert ["x" in space.config({"n": n}) for n in ("2", "10", "30")] == [False, False, True]


def test_bound_with_many_decimals_is_not_rounded_to_zero():
    space = read_space(write_file("p.txt", 'x "" r,log (1e-5, 1)'))
    assert min(config["x"] for config in space.sample(500, np.random.default_rng(0))) == 1e-5
