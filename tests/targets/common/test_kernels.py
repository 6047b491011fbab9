import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import write_file

from tunery.targets.common import kernels

HELPER_SOURCE = "from common.kernels import inlined\n@inlined\ndef get_value():\n    return {}\n"
MAIN_SOURCE = (
    "from {} import get_value\nfrom common.kernels import kernel\n"
    "@kernel\ndef main():\n    return get_value()\nprint(main(), sum(main.stats.cache_hits.values()))"
)


@pytest.fixture(autouse=True)
def copy_kernels_module():
    """Put a copy of kernels.py in a package `common` that the tests may edit."""
    Path("common").mkdir()
    shutil.copy(kernels.__file__, "common")


def run_kernel(helper_module, value, **environment):
    """Run a kernel that inlines a function of `helper_module`. Return its result and cache hit count."""
    write_file(helper_module.replace(".", "/") + ".py", HELPER_SOURCE.format(value))
    if not Path("main.py").exists():  # numba recompiles when this file's modification time changes
        write_file("main.py", MAIN_SOURCE.format(helper_module))
    output = subprocess.check_output([sys.executable, "main.py"], env=os.environ | environment, text=True)
    return [int(word) for word in output.split()]


@pytest.mark.parametrize("helper_module", ["helper", "common.tsp.helper"])
def test_kernel_is_cached_until_an_inlined_function_changes(helper_module):
    outputs = [run_kernel(helper_module, value, NUMBA_CACHE_DIR="cache") for value in (1, 1, 20)]
    assert outputs == [[1, 0], [1, 1], [20, 0]]


def test_kernel_loads_without_a_writable_cache_directory():
    # A directory cannot be created in or as a regular file, even by root.
    Path("__pycache__").touch()
    unwritable = dict.fromkeys(
        ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], os.path.abspath("main.py/cache")
    )
    assert run_kernel("helper", 3, **unwritable) == [3, 0]
