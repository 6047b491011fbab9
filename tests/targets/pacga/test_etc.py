import csv

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from tunery.core.errors import InputError
from tunery.targets.pacga.etc import make_etc
from tunery.targets.pacga.etc_file import read_etc
from tunery.targets.pacga.instances import generate_etc
from tunery.targets.pacga.settings import INSTANCE_CLASSES


def solve_lp_relaxation(etc):
    task_count, machine_count = etc.times.shape
    loads = sparse.hstack([*(sparse.diags(row) for row in etc.times), -np.ones((machine_count, 1))])
    assignments = sparse.hstack(
        [sparse.kron(sparse.eye(task_count), np.ones((1, machine_count))), np.zeros((task_count, 1))]
    )
    return linprog(
        [0] * (task_count * machine_count) + [1], loads, -etc.ready, assignments, np.ones(task_count)
    ).fun


def test_makespan_and_flowtime_of_a_worked_example():
    etc = make_etc([[5, 9], [2, 9], [9, 4], [3, 9]], ready=[1, 10])
    schedule = np.array([0, 0, 1, 0])
    assert etc.compute_makespan(schedule) == 14
    assert etc.compute_flowtime(schedule) == 3 + 6 + 11 + 14


def test_lower_bound_equals_the_reference_lp_bound(shared):
    for row in csv.DictReader((shared / "reference" / "etc.csv").read_text().splitlines()):
        bound = read_etc(shared / "data" / "etc" / row["instance"]).compute_lower_bound()
        exact = row["lp_lower_bound"]
        assert (
            float(exact) * (1 - 1e-5) - 0.05 <= bound <= float(exact) + 0.05
        )  # the reference has one decimal


@pytest.mark.parametrize("ready_scale", [0, 1])
@pytest.mark.parametrize("name", INSTANCE_CLASSES)
def test_lower_bound_is_just_below_the_lp_relaxation(name, ready_scale):
    times = generate_etc(name, 80, 7, seed=3).times
    etc = make_etc(times, ready_scale * np.linspace(0, 2 * times.mean(), 7))
    exact = max(solve_lp_relaxation(etc), etc.compute_simple_bound())
    assert exact * (1 - 1e-4) <= etc.compute_lower_bound() <= exact * (1 + 1e-9)


def test_lower_bound_is_at_least_the_longest_task():
    assert make_etc([[100, 100], [1, 1]]).compute_lower_bound() == 100


def test_features_of_a_worked_example():
    features = make_etc([[1, 3], [9, 3]]).compute_features()
    assert features == pytest.approx(
        {
            "tasks": 2,
            "machines": 2,
            "task_heterogeneity": 0.5,
            "machine_heterogeneity": 0.5,
            "consistency": 0,
            "log_mean_time": np.log10(4),
        }
    )


@pytest.mark.parametrize("name", INSTANCE_CLASSES)
def test_generated_classes_have_their_ranges_and_consistency(name):
    etc = generate_etc(name, 400, 16, seed=1)
    max_time = {"hihi": 3000 * 1000, "hilo": 3000 * 10, "lohi": 100 * 1000, "lolo": 100 * 10}[name[-4:]]
    assert etc.times.min() >= 1
    assert 0.9 * max_time < etc.times.max() < max_time
    assert etc.compute_features()["consistency"] == {"c": 1, "i": 0, "s": 28 / 120}[name[2]]


@pytest.mark.parametrize("name", INSTANCE_CLASSES)
def test_generated_classes_resemble_brauns_files(shared, name):
    expected = read_etc(shared / "data" / "etc" / f"{name}.0").compute_features()
    assert generate_etc(name, 512, 16, seed=1).compute_features() == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize(
    ("times", "ready", "cause"),
    [
        ([1, 2], None, "2-D"),
        ([[1, 2], [3]], None, "2-D"),
        ([[1, np.nan]], None, "finite"),
        ([[1, -2]], None, "finite"),
        ([[1, 2]], [0], "one ready time"),
        ([[0, 2]], None, "nothing to schedule"),
        ([[1, 1e18]], None, "too wide"),
        (np.ones((0, 3)), None, "at least one"),
        (np.ones((1, 5000)), None, "exceeds the limit"),
    ],
)
def test_invalid_times_are_rejected(times, ready, cause):
    with pytest.raises(InputError, match=cause):
        make_etc(times, ready)
