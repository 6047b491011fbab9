"""Loading a comparison from a TOML file."""

import pytest
from support import (
    write_file,
)

import tunery
from tunery.comparison.plan import make_plan

SETTINGS = """scenarios = ["mine.toml"]
repeats = 1
[budget]
runs = 20
[tuners]
few = "random:trials=1"
race = { name = "race" }
"""


@pytest.fixture(autouse=True)
def write_scenario():
    write_file("study/f.py", "def cost(x, seed): return x + seed % 7")
    parameters = '[parameters]\nx = { type = "real", range = [0, 9] }'
    write_file("study/mine.toml", f'[target]\nfunction = "f.py:cost"\n{parameters}')


def test_toml_file_gives_labels_budgets_and_adjacent_scenarios():
    plan = make_plan(write_file("study/all.toml", SETTINGS), {}, "out", {})
    assert (plan.labels, plan.budgets[0][0].runs, plan.scenarios[0].space.names) == (
        ["few", "race"],
        20,
        ("x",),
    )


def test_scenario_without_test_instances_is_reported_as_not_held_out():
    comparison = tunery.compare(write_file("study/all.toml", SETTINGS), ["random"], workers=1, progress=False)
    assert "1 of them also tuned on" in comparison.tables["Anchors"].test[0]


def test_misspelt_key_is_reported_with_its_line():
    with pytest.raises(tunery.TuneryError, match=r"line 2.*Did you mean 'repeats'"):
        tunery.compare(write_file("study/all.toml", SETTINGS.replace("repeats", "repeat")))
