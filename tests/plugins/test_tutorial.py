"""Run the tutorial's code blocks in a new virtual environment that has tunery installed from a wheel."""

import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from support import write_file

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/how-to/write-a-tuner.md").read_text()
BLOCKS = re.findall(r"^```(sh|python)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
SOURCE_DIRECTORIES = ("app", "core", "plugins", "studies", "targets", "tuners")


def run_command(*arguments, **options):
    process = subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, timeout=900, **options
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_tutorial_tuner_has_at_most_30_lines():
    (code,) = (code for language, code in BLOCKS if language == "python")
    assert len(code.splitlines()) <= 30


@pytest.fixture
def clean_environment(tmp_path):
    """Return the environment variables of a venv that links every installed library except tunery."""
    source, venv_path, libraries = tmp_path / "source", tmp_path / "venv", tmp_path / "libraries"
    for directory in SOURCE_DIRECTORIES:  # a copy, because a build leaves files behind
        shutil.copytree(ROOT / directory, source / directory, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    venv.create(venv_path)
    libraries.mkdir()
    for entry in Path(pytest.__file__).parents[1].iterdir():  # site-packages
        if "tunery" not in entry.name:
            (libraries / entry.name).symlink_to(entry)
    write_file(next(venv_path.glob("lib/*/site-packages")) / "libraries.pth", f"{libraries}\n")
    variables = {**os.environ, "PATH": f"{venv_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    variables.pop("PYTHONPATH", None)
    run_command("python", "-m", "pip", "install", "--no-deps", *tmp_path.glob("tunery-*.whl"), env=variables)
    assert run_command("python", "-c", "import tunery; print(tunery.__file__)", env=variables).startswith(
        str(venv_path)
    )
    return variables


@pytest.mark.slow
def test_tutorial_runs_from_an_empty_directory_to_a_comparison(clean_environment):
    (working_directory := Path("empty")).mkdir()
    outputs = []
    for language, code in BLOCKS:
        if language == "python":
            module_path = working_directory / re.search(r"Replace `(.+?)`", PAGE)[1]
            assert module_path.is_file()
            module_path.write_text(code)
        else:
            outputs.append(run_command("sh", "-ec", code, cwd=working_directory, env=clean_environment))
    _, pytest_output, tune_output, compare_output = outputs
    assert "passed" in pytest_output and "skipped" not in pytest_output
    assert "climber:children=4 made 300 runs" in tune_output
    assert all(name in compare_output for name in ("climber", "random", "iterated-race"))
