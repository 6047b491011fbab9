import inspect
import re
import subprocess
import sys

from support import write_file

import tunery
from tunery.api.scenarios import Overrides

SCRIPT = """
import tunery
print("started")
shift = 2
def compute_cost(x):
    print("output of the target")
    return (x - shift) ** 2
result = tunery.tune(compute_cost, [tunery.Real("x", -5, 5)], runs=100, deterministic=True, workers=2)
print(round(result.best["x"]))
"""


def test_workers_do_not_rerun_a_script_without_a_main_guard():
    process = subprocess.run(
        [sys.executable, write_file("script.py", SCRIPT)], capture_output=True, text=True
    )
    assert process.stdout == "started\n2\n"


def test_docstring_documents_every_override():
    documented_names = re.findall(r"^    (\w+) \(.+\): ", inspect.getdoc(tunery.tune), re.MULTILINE)
    assert sorted(documented_names) == sorted(Overrides.__annotations__)
