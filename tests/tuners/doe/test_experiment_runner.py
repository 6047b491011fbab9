import pytest
from doe_support import SQUARE, compute_quadratic, draw_noise, get_finding, tune_doe

from tunery import Real
from tunery.core.errors import InputError


@pytest.fixture(scope="module", params=range(2))
def result_with_outliers(request, tmp_path_factory):
    def compute_cost(x, y, seed):
        return compute_quadratic(x, y, seed) + 20 + 5 * (seed % 97 == 0)

    return tune_doe(compute_cost, SQUARE, 600, seed=request.param, out=tmp_path_factory.mktemp("outliers"))


def test_outliers_are_rerun_and_counted(result_with_outliers):
    (cluster,) = result_with_outliers.summary["doe"]["clusters"]
    true_count = (result_with_outliers.history["seed"][: 8 * cluster["replicates"]] % 97 == 0).sum()
    assert cluster["outliers_rerun"] >= max(true_count - 1, 1)


def test_outliers_do_not_bias_the_optimum(result_with_outliers):
    assert result_with_outliers.best == pytest.approx({"x": 0.7, "y": 0.4}, abs=0.02)


def compute_cost_and_time(x, y):
    return {"cost": 1 - x, "seconds": x}


@pytest.fixture(scope="module")
def result_with_time(tmp_path_factory):
    out = tmp_path_factory.mktemp("time")
    return tune_doe(compute_cost_and_time, SQUARE, 100, "responses=cost*3,seconds", out=out)


def test_time_is_traded_off_as_a_second_response(result_with_time):
    assert result_with_time.best["x"] == pytest.approx(0.75, abs=0.01)


def test_time_as_a_response_makes_the_result_depend_on_timing(result_with_time):
    assert not result_with_time.summary["reproducible"]


def test_misspelt_response_gets_a_suggestion():
    with pytest.raises(InputError, match=r"no 'secnods'.*Did you mean 'seconds'"):
        tune_doe(compute_cost_and_time, SQUARE, 100, "responses=secnods")


@pytest.fixture(scope="module")
def result_with_penalties(tmp_path_factory):
    def compute_metrics(x, y, seed):
        if x > 0.9 and y > 0.9:
            raise RuntimeError("crashed")
        noise = draw_noise(seed, 0.005)
        return {"cost": 2 - x + noise, "work": 1 + x + noise}

    out = tmp_path_factory.mktemp("penalties")
    return tune_doe(compute_metrics, SQUARE, 150, "responses=cost*5,work", failure_cost=1e6, out=out)


def test_failure_penalty_does_not_widen_the_limits_of_a_response(result_with_penalties):
    # x^5 (1 - x) has its maximum at 5/6, and x = 0 has the worst cost.
    assert result_with_penalties.best["x"] >= 0.5


def test_penalised_failures_are_counted_for_every_response(result_with_penalties):
    failure_counts = get_finding(result_with_penalties, "Phase 3: fit").frame["failed runs"]
    assert failure_counts.nunique() == 1
    assert failure_counts[0] > 0


def test_failure_is_imputed_on_the_side_away_from_a_target_value():
    def compute_metrics(x, y, seed):
        if x < 0.1:
            raise RuntimeError("crashed")
        return {"cost": 1, "size": 10 + 40 * x + draw_noise(seed, 0.02)}

    result = tune_doe(compute_metrics, [Real("x", 0, 1), Real("y", 0, 1)], 150, "responses=size:100")
    assert result.summary["doe"]["clusters"][0]["optimum"]["x"] > 0.5
