import json

from app_support import run_cli_in_process
from support import write_file


def test_json_counts_the_parameters_of_a_parameter_file():
    path = write_file("space.pcs", "a [0, 1] [0]\nb {x, y} [x]")
    assert json.loads(run_cli_in_process("check", path, "--json").stdout)["parameters"] == 2
