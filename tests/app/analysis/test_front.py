import numpy as np
import pytest
from app_support import TRADE_OFF_OBJECTIVE, TRADE_OFF_SPACE, compute_trade_off, enter_empty_directory
from support import tune_in_process

import tunery
from tunery.analysis.front import compute_adjusted_means


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    settings = {"instances": range(2), "runs": 180, "objective": TRADE_OFF_OBJECTIVE.split(",")}
    with enter_empty_directory(tmp_path_factory):
        return tune_in_process(compute_trade_off, TRADE_OFF_SPACE, tuner="random:trials=6", **settings)


def test_front_is_the_analytic_one(result):
    front = tunery.export(result, table="front")
    assert list(front.config) == [f"effort={effort} waste=0" for effort in range(1, 11)]
    assert list(front.cost) == pytest.approx([15 / effort for effort in range(1, 11)])


def test_report_shows_the_front(result):
    assert "Pareto front" in tunery.report(result).read_text()


@pytest.mark.parametrize(("combine", "expected"), [(np.multiply, [11, 22]), (np.subtract, [-10, -9])])
def test_adjusted_means_remove_the_instance_effects(combine, expected):
    config_indices, instance_indices = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 2])
    cell_means = combine(np.array([1.0, 2.0])[config_indices], np.array([1.0, 2.0, 30.0])[instance_indices])
    means = compute_adjusted_means(cell_means, np.ones(4), config_indices, instance_indices)
    assert means == pytest.approx(expected, rel=1e-3)
