import numpy as np
import pytest
from scipy import stats
from support import PLANE

import tunery
from tunery.tuners.iterated_race.sampling import Sampler

MIXED_SPACE = tunery.Space([tunery.Categorical("c", list("abcd")), tunery.Real("x", 0, 1)])


def make_sampler(space):
    return Sampler(space, np.random.default_rng(0), is_elitist=True)


@pytest.fixture(scope="module")
def children():
    sampler = make_sampler(PLANE)
    elites = [PLANE.config({"x": x, "y": 0}) for x in (4, 0, -4)]
    models = [sampler.narrow_model(sampler.initial_model, elite, 0.5, 16) for elite in elites]
    return sampler.sample_children(models, 6000)


def test_parents_are_selected_linearly_by_rank(children):
    shares = np.bincount([child.parent_index for child in children]) / len(children)
    assert shares == pytest.approx([3 / 6, 2 / 6, 1 / 6], abs=0.02)


def test_children_follow_a_truncated_normal_around_their_parent(children):
    std = 5 * (1 / 16) ** (1 / 2)
    expected = stats.truncnorm(-9 / std, 1 / std, 4, std)
    values = [child.config["x"] for child in children if child.parent_index == 0]
    assert stats.kstest(values, expected.cdf).pvalue > 0.01


def test_categorical_probability_moves_to_the_parent_up_to_a_limit():
    sampler = make_sampler(MIXED_SPACE)
    model = sampler.narrow_model(sampler.initial_model, MIXED_SPACE.config({"c": "b"}), 0.6, 100)
    weights = np.array([0.1, 0.2**0.5, 0.1, 0.1])
    assert model.probabilities[0] == pytest.approx(weights / weights.sum())


def test_soft_restart_widens_the_standard_deviation():
    sampler = make_sampler(MIXED_SPACE)
    model = sampler.initial_model
    for _ in range(2):
        model = sampler.narrow_model(model, MIXED_SPACE.config({"c": "b"}), 0.6, 100)
    assert (model.stds[1], sampler.widen_model(model, 100).stds[1]) == pytest.approx((0.005, 0.05))


def test_duplicates_equal_those_found_by_brute_force():
    configs = PLANE.sample(200, np.random.default_rng(0))
    points = PLANE.encode(configs)
    is_close = np.abs(points[:, None] - points).max(axis=2) <= 0.02
    expected = np.flatnonzero(is_close.sum(axis=1) > 1).tolist()
    assert make_sampler(PLANE).find_duplicates(configs, 0.02) == expected
