"""Resolving instances and matching their features."""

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


def list_instance_names(source):
    return [instance.name for instance in load_toml(instances=source).instances]


@pytest.mark.parametrize(
    ("source", "message"),
    [("p/list.txt", "list.txt, line 2.*gone.cnf"), ("p/*.tsp", "no file matches"), ("trian", "do not exist")],
)
def test_missing_instances_are_an_error(source, message):
    write_file("p/list.txt", "données/b.cnf\ngone.cnf\n")
    with pytest.raises(TuneryError, match=message):
        list_instance_names(source)


@pytest.mark.parametrize("source", [None, "p/données"])
def test_directory_gives_its_visible_files_recursively(source):
    assert list_instance_names(source) == ["a 1.cnf", "b.cnf", "deep/b.cnf"]


@pytest.mark.parametrize("source", ["p/*/*.cnf", ["p/données/a 1.cnf", "p/données/b.cnf"]])
def test_glob_or_list_of_paths_gives_those_files(source):
    assert list_instance_names(source) == ["a 1.cnf", "b.cnf"]


def test_list_file_may_have_comments_and_arguments():
    write_file("p/list.txt", "\ufeff# mine\r\n\r\ndonnées/a 1.cnf\t\r\n  données/b.cnf --best 5 # note\r\n")
    assert list_instance_names("p/list.txt") == ["a 1.cnf", "b.cnf --best 5"]


def test_list_file_may_be_a_csv_table():
    write_file("p/list.csv", "données/a 1.cnf;\ndonnées/b.cnf;5\n")
    assert list_instance_names("p/list.csv") == ["a 1.cnf", "b.cnf 5"]


def test_text_file_without_paths_is_an_instance():
    write_file("p/matrix.txt", "3\n1 2.5 3\n")
    assert list_instance_names("p/matrix.txt") == ["matrix.txt"]


def test_features_match_instances_by_path_or_name():
    write_file("f.csv", "Instance;Size\nA 1;1,5\ndonnées/b.cnf;2\ndeep/b.cnf;3\n")
    assert load_toml(features="f.csv").features == {
        "a 1.cnf": {"Size": 1.5},
        "b.cnf": {"Size": 2},
        "deep/b.cnf": {"Size": 3},
    }


def test_instance_without_features_is_rejected():
    write_file("f.csv", "Instance,Size\nb.cnf,2\n")
    with pytest.raises(TuneryError, match="no row for the instance a 1"):
        load_toml(features="f.csv")


def load_features(cell):
    path = write_file("f.csv", f"instance,size,other\na,1,{cell}\nb,2,{cell}\n")
    loaded = tunery.load_scenario(
        lambda x, instance: x, [tunery.Real("x", 0, 1)], instances=["a", "b"], features=path
    )
    return loaded.scenario.features


def test_text_column_is_skipped_with_a_warning(caplog):
    assert load_features("easy") == {"a": {"size": 1}, "b": {"size": 2}}
    assert "'other' holds text" in caplog.text


def test_column_of_malformed_numbers_is_rejected():
    with pytest.raises(TuneryError, match="line 2: the column 'other' has '5 ms'"):
        load_features("5 ms")
