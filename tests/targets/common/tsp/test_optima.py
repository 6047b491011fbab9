from pathlib import Path

import pytest
from support import write_file

from tunery import Config, Instance, Job
from tunery.core.errors import InputError
from tunery.targets.ants import AcsTsp

# The optimal tour has length 14.
RECTANGLE = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n3 3 0\n4 0 4\n"


def run_target(value, target=None):
    target = target or AcsTsp()
    return target.run(Job(Config({}), target.load(Instance("x", value)), 1))


def write_rectangle(name="box"):
    write_file(f"{name}.tsp", f"NAME: {name}\n{RECTANGLE}")
    return Path(f"{name}.tsp")


def make_target_with_optima(text):
    return AcsTsp(optima=write_file("optima.csv", text))


@pytest.mark.parametrize(
    "table", ["box,14", "BOX.tsp : 14", "name;cities;optimum\nbox;4;14", "box,99\nb/box,98\na/box.tsp.gz,14"]
)
def test_user_optimum_gives_a_gap(table):
    assert run_target(write_rectangle("a/box"), make_target_with_optima(table)).metrics["gap"] == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("box,15", "shorter than the optimum"),
        ("box,9", "no tour is shorter than 14"),
        ("box,0", "must be a finite number > 0"),
        ("box,4,14", "which column"),
    ],
)
def test_wrong_user_optimum_is_rejected(table, message):
    with pytest.raises(InputError, match=message):
        run_target(write_rectangle(), make_target_with_optima(table))


def test_published_optimum_is_matched_by_distances_not_by_name(shared):
    text = (shared / "data/tsp/eil51.tsp").read_text()
    Path("renamed.tsp").write_text(text.replace("eil51", "mine"))
    Path("eil51.tsp").write_text(text.replace("\n1 37 52", "\n1 38 52"))
    measurement = run_target("renamed.tsp")
    assert measurement.cost == measurement.metrics["gap"] == 100 * (measurement.metrics["length"] - 426) / 426
    assert "gap" not in run_target("eil51.tsp").metrics
