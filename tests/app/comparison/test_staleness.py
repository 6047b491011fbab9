"""A comparison does not reuse tunings whose tuner or target has changed."""

from pathlib import Path

import pytest
from support import (
    run_cli_json,
    write_file,
)

PLUGIN = """
from dataclasses import dataclass
import tunery

@dataclass(frozen=True)
class Lazy:
    def tune(self, engine):
        import choice
        engine.evaluate([{"x": choice.X}], engine.trials(1))
        engine.recommend({"x": choice.X})

@tunery.hookimpl
def tunery_tuners():
    return {"lazy": Lazy}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "text", "expected_costs"), [("choice.py", "X = 2.25", (3.25, 6)), ("offset.txt", "4.0", (5, 9))]
)
def test_edit_to_tuner_module_or_target_data_invalidates_results(file, text, expected_costs):
    write_file("choice.py", "X = 1.0")
    write_file("offset.txt", "1")
    write_file("lazy_tuner.py", PLUGIN)
    write_file(
        "f.py", "def cost(x):\n    with open('offset' + '.txt') as file: return x + float(file.read())"
    )
    parameters = '[parameters]\nx = { type = "real", range = [0, 9], default = 5 }'
    write_file("s.toml", f'best_known = 0\nmedian_random = 1\n[target]\nfunction = "f.py:cost"\n{parameters}')

    def run_comparison():
        flags = ["--plugin", "lazy_tuner.py", "--tuner", "lazy", "--runs", 2, "--repeats", 1, "--out", "out"]
        summary = run_cli_json("compare", "s.toml", *flags)
        return summary["ranking"][0]["regret"], summary["tables"]["Anchors"][0]["default's regret"]

    assert run_comparison() == (2, 6)
    write_file(file, text)
    assert run_comparison() == expected_costs
    assert len(list(Path("out").glob("tunings/*/lazy-*/*/1/runs.sqlite"))) == 2
