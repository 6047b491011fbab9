import csv

import numpy as np
import pytest

from tunery import Instance
from tunery.core.errors import InputError
from tunery.targets.ants import AcsTsp
from tunery.targets.common.tsp.sources import compute_features
from tunery.targets.common.tsp.tsplib import read_tsplib


@pytest.mark.parametrize(
    "value", ["missing.tsp", "unifrom:9:1", "uniform:0:1", "uniform:99999999:1", [1, 2], [[0, np.nan]], {}]
)
def test_invalid_instance_is_rejected_by_name(value):
    with pytest.raises(InputError, match=r"^odd: "):
        AcsTsp().check(Instance("odd", value))


def test_features_of_a_rectangle():
    edges = np.array([3, 4, 5])
    expected = {"cities": 4, "edge_cv": 100 * edges.std() / 4, "nearest_cv": 0, "nearest_ratio": 75}
    assert AcsTsp().features(Instance("box", [[0, 0], [3, 4], [3, 0], [0, 4]])) == pytest.approx(expected)


def test_clustered_cities_have_nearer_neighbours_than_uniform_cities():
    ratios = [
        AcsTsp().features(Instance(f"{kind}:400:1"))["nearest_ratio"] for kind in ("uniform", "clustered")
    ]
    assert ratios[0] == pytest.approx(100 * 0.5 / 400**0.5 / 0.5214, rel=0.1)  # known means in a square
    assert ratios[1] < 0.6 * ratios[0]


def test_edge_cv_agrees_with_the_paper(shared):
    rows = [row for row in csv.DictReader((shared / "reference/tsp.csv").open()) if row["edge_cv_percent"]]
    assert len(rows) == 47
    for row in rows:
        features = compute_features(read_tsplib(shared / f"data/tsp/{row['instance']}.tsp"))
        assert features["cities"] == int(row["cities"])
        assert features["edge_cv"] == pytest.approx(float(row["edge_cv_percent"]), abs=0.1), row
