import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tunery

EXAMPLE_DIRECTORY = Path(__file__).parents[3] / "examples" / "minisat"


@pytest.mark.slow
def test_example_tunes_minisat_with_capping():
    subprocess.run([sys.executable, EXAMPLE_DIRECTORY / "generate.py", "."], check=True)
    result = tunery.tune(shutil.copy(EXAMPLE_DIRECTORY / "scenario.toml", "."), runs=400, test_trials=10)
    assert {"ok", "capped"} <= result.summary["statuses"].keys() <= {"ok", "capped", "timeout"}
    assert (result.test["objective"], result.test["held_out"]) == ("PAR10", True)
