import subprocess
import sys

import pytest
import typer.main
from app_support import run_cli_in_process

from tunery.cli import app

HEAVY_LIBRARIES = {"numpy", "numba", "pandas", "scipy", "statsmodels", "sklearn", "matplotlib", "pydantic"}


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tunery", "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    loaded_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "tune" in process.stdout
    assert not loaded_modules & HEAVY_LIBRARIES


def test_every_command_and_flag_has_a_help_text():
    for name, command in typer.main.get_command(app).commands.items():
        assert command.help, name
        assert [parameter.name for parameter in command.params if not parameter.help] == [], name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", "acs-tps"], "Did you mean 'acs-tsp'"),
        (["tune", "acs-tsp", "--tuner", "random:trails=3"], "Did you mean 'trials'"),
        (["tune", "acs-tsp", "--tuner", "random:trials=0"], "greater than or equal to 1"),
        (["tune", "acs-tsp", "--with", "tours"], "KEY=VALUE"),
        (["tune", "acs-tsp", "--workers", "0"], "workers"),
        (["run", "acs-tsp", "--set", "alfa=1"], "Did you mean 'alpha'"),
        (["report", "nowhere"], "not a result directory"),
    ],
)
def test_user_error_exits_with_status_2_and_a_message(arguments, message):
    assert message in run_cli_in_process(*arguments, status=2).stderr
