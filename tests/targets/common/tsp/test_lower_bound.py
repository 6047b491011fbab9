import csv
import itertools

import numpy as np
import pytest

from tunery import Instance
from tunery.targets.common.tsp.lower_bound import compute_lower_bound
from tunery.targets.common.tsp.problem import load_problem


@pytest.mark.parametrize("city_count", range(1, 9))
def test_reference_is_just_below_the_brute_force_optimum(city_count):
    points = np.random.default_rng(city_count).random((city_count, 2))
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, city_count))])
    optimum = np.linalg.norm(points[tours] - points[np.roll(tours, 1, axis=1)], axis=2).sum(axis=1).min()
    assert 0.9 * optimum <= load_problem(Instance("x", points), None).reference <= optimum + 1e-12


def test_bound_is_just_below_the_published_optima(shared):
    gaps = []
    for row in csv.DictReader((shared / "reference/tsp.csv").read_text().splitlines()):
        (path,) = shared.glob(f"data/*/{row['instance']}.tsp")
        problem = load_problem(Instance(path.name, path), None)
        assert problem.is_optimum_known and problem.reference == int(row["optimum"])
        gaps.append(1 - compute_lower_bound(problem.graph) / problem.reference)
    assert min(gaps) >= 0
    assert np.median(gaps) < 0.012
    assert max(gaps) < 0.13
