"""TOML scenarios."""

import pytest
from support import write_file

import tunery
from tunery import TuneryError

TOML = """instances = "données"
cutoff = 5
[target]
command = "echo {instance} {params}"
[parameters]
n = { type = "integer", range = [1, 9] }
q = { type = "real", range = [0, 1], when = "n > 5" }
[budget]
runs = 50
"""


@pytest.fixture(autouse=True)
def instance_files(isolate_working_directory):
    for name in ("a 1.cnf", "b.cnf", "deep/b.cnf", ".hidden"):
        write_file(f"p/données/{name}", f"p cnf {name}")


def load_toml(text=TOML, **overrides):
    return tunery.load_scenario(write_file("p/s.toml", text), **overrides).scenario


@pytest.mark.parametrize(
    "text",
    ["n q\n2 NA\n7 0.5\n", "My best\r\nN;Q\r\n2;\r\n7;0,5\r\n", 'q,n\n,2\n"0.5",7', "n\tq\n1 2 <NA>\n2 7 .5"],
)
def test_initial_configs_are_independent_of_the_table_dialect(text):
    assert load_toml(initial=write_file("first.csv", text)).initial == ({"n": 2}, {"n": 7, "q": 0.5})


def test_scenario_is_independent_of_line_ends_bom_and_letter_case():
    variant = "\ufeff" + TOML.replace("\n", "\r\n").replace("cutoff = ", "Cutoff\t=\t").replace(
        "[target]", "[Target]"
    )
    assert load_toml(variant) == load_toml()


def test_budget_override_replaces_the_whole_budget():
    assert load_toml(seconds=9).budget.limits == (float("inf"), 9, float("inf"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cutoff", "cutof", "line 2.*Did you mean 'cutoff'"),
        ("runs = 50", "run = 50", "line 9.*Did you mean 'runs'"),
        ("runs = 50", "runs = 0", "positive"),
        ("runs = 50", "runs = 50\ntest_instances = 'x'", "line 10.*Move it above"),
        ("command", "exit_code = 1\ncommand", "line 4.*Did you mean 'exit_codes'"),
        ("n > 5", "m > 5", "line 7.*'m' is not a parameter"),
        ("cutoff = 5", "initial = [{ n = 12 }]", "line 2.*12 is outside"),
        ("cutoff = 5", "tuner = 'iterated-rac'", "line 2.*Did you mean 'iterated-race'"),
        ("cutoff = 5", "features = ['f.csv']", "line 2.*must name a file"),
        ("cutoff = 5", "initial = 5", "line 2.*must name a file"),
        ('"données"', '["./trian"]', "line 1.*do not exist"),
        ("cutoff = 5", "cutoff = ", "not valid TOML.*line 2"),
    ],
)
def test_invalid_scenario_error_names_the_file_line_and_fix(old, new, message):
    with pytest.raises(TuneryError, match=f"s.toml.*{message}"):
        load_toml(TOML.replace(old, new))
