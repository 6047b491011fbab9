"""Workers are new interpreters, so `multiprocessing`'s start method makes no difference."""

import subprocess
import sys

import pytest
from support import (
    write_file,
)

SCRIPT = """
import multiprocessing, sys
import tunery

def tuned():
    space = [tunery.Integer("x", 0, 5)]
    return tunery.tune(lambda x: abs(x - 2), space, tuner="random", runs=6, deterministic=True, progress=False).best

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    with multiprocessing.Pool(1) as pool:  # its processes are daemons, which may not start others of their kind
        print(tuned(), pool.apply(tuned))
"""


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_tuning_works_under_any_multiprocessing_start_method(method):
    completed = subprocess.run(
        [sys.executable, write_file("script.py", SCRIPT), method], capture_output=True, text=True
    )
    assert completed.stdout.strip() == "{'x': 2} {'x': 2}", completed.stderr
