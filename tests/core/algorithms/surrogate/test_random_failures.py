"""The separation of random failures."""

from types import SimpleNamespace

import numpy as np
import pytest

from tunery.core.algorithms.surrogate.model import RunArrays
from tunery.core.algorithms.surrogate.random_failures import find_random_failures


def simulate_runs(seed, random_failure_rate):
    """Return 200 points, two runs of each, and the mask of the runs in the failing region."""
    rng = np.random.default_rng(seed)
    points, config_indices = rng.random((200, 3)), np.arange(400) // 2
    is_in_region = points[config_indices, 1] > 0.7
    costs = np.where(is_in_region | (rng.random(400) < random_failure_rate), np.inf, 1.0)
    runs = RunArrays(
        config_indices, np.zeros(400, dtype=int), np.arange(400), costs, np.zeros(400, dtype=bool)
    )
    return points, runs, is_in_region


@pytest.fixture(scope="module", params=range(3))
def detection(request):
    points, runs, is_in_region = simulate_runs(request.param, 0.2)
    mask, rate = find_random_failures(points, runs)
    return SimpleNamespace(mask=mask, rate=rate, is_in_region=is_in_region, is_failed=np.isinf(runs.costs))


def test_random_failures_exclude_those_of_a_failing_region(detection):
    assert not detection.mask[detection.is_in_region].any()


def test_most_random_failures_are_detected(detection):
    assert detection.mask.sum() > 0.8 * (detection.is_failed & ~detection.is_in_region).sum()


def test_random_failure_rate_is_recovered(detection):
    assert detection.rate == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_failing_region_alone_gives_no_random_failures(seed):
    points, runs, _ = simulate_runs(seed, 0)
    assert not find_random_failures(points, runs).mask.any()
