import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from app_support import run_cli_in_process
from support import write_file

import tunery


def read_project(directory):
    return tomllib.loads(Path(directory, "pyproject.toml").read_text())


def test_command_prints_an_install_command_with_a_path():
    assert "pip install -e ./my-own pytest" in run_cli_in_process("new-plugin", "My_Own").stdout


@pytest.mark.parametrize("kind", ["tuner", "target"])
def test_package_never_makes_pip_download_tunery(kind):
    project = read_project(tunery.new_plugin("mine", kind))
    requirements = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    assert not any("tunery" in requirement for requirement in requirements)


def test_package_requires_python_3_15():
    assert read_project(tunery.new_plugin("mine"))["project"]["requires-python"] == ">=3.15"


@pytest.mark.parametrize("kind", ["tuner", "target"])
def test_package_passes_its_own_tests(kind):
    run_cli_in_process("new-plugin", "My_Own", "--kind", kind)
    # Write the metadata of an installation. The tutorial's test makes a real one.
    ((name, module),) = read_project("my-own")["project"]["entry-points"]["tunery"].items()
    write_file("my-own/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    write_file("my-own/mine-1.dist-info/entry_points.txt", f"[tunery]\n{name} = {module}\n")
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "my-own"],
        env={
            **os.environ,
            "PYTHONPATH": str(Path("my-own").absolute()),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        },
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("../up", "tuner", "cannot name"),
        ("2opt", "tuner", "cannot name"),
        ("a\n", "tuner", "cannot name"),
        ("a" * 41, "tuner", "cannot name"),
        ("random", "tuner", "already comes from"),
        ("command", "target", "already comes from"),
        ("mine", "tunner", "Did you mean 'tuner'"),
    ],
)
def test_invalid_name_or_kind_is_refused_before_anything_is_written(name, kind, message):
    with pytest.raises(tunery.InputError, match=message):
        tunery.new_plugin(name, kind)
    assert not os.listdir()


def test_no_file_is_overwritten():
    write_file("existing/README.md", "mine")
    with pytest.raises(tunery.InputError, match=r"README\.md already exists"):
        tunery.new_plugin("mine", folder="existing")
    assert [path.read_text() for path in Path("existing").iterdir()] == ["mine"]
