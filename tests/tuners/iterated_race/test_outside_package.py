"""A package outside the checkout can implement `iterated-race` with the SDK alone."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import read_stored_runs, tune_in_process, write_file

from tunery.tuners import iterated_race

PACKAGE = "outside_racing"
#: The scenario and the options of each tuning. "heavy-tailed" minimises run time, so its races are capped.
TUNINGS = {
    "synchronous": ("conditional", ""),
    "capped": ("heavy-tailed", ""),
    "asynchronous": ("heavy-tailed", ":asynchronous=true"),
}
SCRIPT = f"""
import sys
from support import tune_in_process

for name, (scenario, options) in {TUNINGS!r}.items():
    tune_in_process(scenario, None, tuner="outside-race" + options, runs=300, out=name)
assert "tunery.tuners.iterated_race.planning" not in sys.modules
"""


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    """A directory with a renamed copy of the built-in package, installed with an entry point."""
    directory = tmp_path_factory.mktemp("site")
    for file in Path(iterated_race.__file__).parent.glob("*.py"):
        source = file.read_text(encoding="utf-8").replace(iterated_race.__name__, PACKAGE)
        write_file(directory / PACKAGE / file.name, source.replace('"iterated-race"', '"outside-race"'))
    metadata_directory = directory / f"{PACKAGE}-1.0.dist-info"
    write_file(metadata_directory / "METADATA", f"Metadata-Version: 2.1\nName: {PACKAGE}\nVersion: 1.0\n")
    write_file(metadata_directory / "entry_points.txt", f"[tunery]\noutside-race = {PACKAGE}\n")
    return directory


@pytest.fixture(scope="module")
def output_directory(site_directory, tmp_path_factory):
    """The results of the copy, from a new process."""
    directory = tmp_path_factory.mktemp("results")
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(site_directory), str(Path(__file__).parents[2])]),
        "XDG_STATE_HOME": str(directory / "state"),
    }
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=directory, env=environment, check=True, timeout=300)
    return directory


def test_copy_imports_nothing_of_tunery_but_the_sdk(site_directory):
    modules = set()
    for file in (site_directory / PACKAGE).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    assert {module for module in modules if re.match(r"tunery\b", module)} == {"tunery.plugins.sdk"}


@pytest.mark.slow
@pytest.mark.parametrize("name", TUNINGS)
def test_copy_makes_the_same_runs_as_the_built_in_tuner(output_directory, name):
    scenario, options = TUNINGS[name]
    tune_in_process(scenario, None, tuner="iterated-race" + options, runs=300, out="built-in")
    expected = read_stored_runs("built-in")
    assert len(expected) > 200
    assert read_stored_runs(output_directory / name) == expected
