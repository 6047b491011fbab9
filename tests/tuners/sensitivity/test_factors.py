from types import SimpleNamespace

import numpy as np
import pytest

from tunery import Real, Space
from tunery.tuners.sensitivity.factors import Factors

SPACE = Space([Real(name, 0, 1) for name in "abcde"], ["a + b > 1", "c > d"])


@pytest.fixture(scope="module")
def repair():
    rng = np.random.default_rng(0)
    before = rng.random((500, 5))
    configs, forbidden_count = Factors(SPACE, {}, {}).to_configs(before, rng)
    return SimpleNamespace(
        before=before,
        after=SPACE.encode(configs),
        forbidden_count=forbidden_count,
        violates_sum=before[:, 0] + before[:, 1] > 1,
    )


def test_forbidden_points_are_counted(repair):
    violates_order = repair.before[:, 2] > repair.before[:, 3]
    assert repair.forbidden_count == (repair.violates_sum | violates_order).sum()


def test_repaired_points_are_valid(repair):
    assert None not in SPACE.decode(repair.after)


def test_repair_changes_only_parameters_of_violated_constraints(repair):
    assert (repair.after[:, 4] == repair.before[:, 4]).all()
    assert (repair.after[~repair.violates_sum, :2] == repair.before[~repair.violates_sum, :2]).all()


def test_repair_moves_a_point_about_the_minimum_distance(repair):
    before, after = repair.before[repair.violates_sum, :2], repair.after[repair.violates_sum, :2]
    min_distances = (before.sum(axis=1) - 1) / 2**0.5
    assert np.linalg.norm(after - before, axis=1) == pytest.approx(min_distances, abs=0.06)
