import pytest
from doe_support import SQUARE, compute_quadratic, draw_noise, tune_doe

SEEDS = pytest.mark.parametrize("seed", range(2))


@SEEDS
def test_confirmation_rejects_the_optimum_of_a_misspecified_model(seed):
    def compute_cost(x, y, seed):
        is_penalised = 0.55 < x < 0.95 and 0.05 < y < 0.48
        return 50 * is_penalised + compute_quadratic(x, y, seed)

    result = tune_doe(compute_cost, SQUARE, 200, seed=seed)
    assert compute_cost(**result.summary["doe"]["clusters"][0]["optimum"], seed=0) > 40
    assert compute_cost(**result.best, seed=0) <= compute_cost(0.5, 0.5, 0)


@SEEDS
def test_extreme_cost_at_one_corner_does_not_make_the_other_configs_tie(seed):
    def compute_cost(x, y, seed):
        return 1e30 if x > 0.9 and y > 0.9 else 2 + x - y + draw_noise(seed, 0.01)

    assert tune_doe(compute_cost, SQUARE, 150, seed=seed).best == pytest.approx({"x": 0, "y": 1}, abs=0.05)


@SEEDS
def test_initial_config_is_a_candidate_on_a_small_budget(seed):
    def compute_cost(x, y, seed):
        return (abs(x - 0.21) + abs(y - 0.77) > 0.01) + draw_noise(seed, 0.01)

    optimum = {"x": 0.21, "y": 0.77}
    assert tune_doe(compute_cost, SQUARE, 60, "surface=always", initial=[optimum], seed=seed).best == optimum
