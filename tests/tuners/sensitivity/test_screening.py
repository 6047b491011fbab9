import pytest
from sensitivity_support import analyse_in_process, make_unit_cube
from support import tune_in_process

from tunery import Categorical, Real, Space


def run_morris(target, space, tuner="morris:samples=20", **settings):
    return tune_in_process(target, space, tuner=tuner, runs=999, deterministic=True, **settings).summary


def test_parameter_is_not_fixed_at_a_default_outside_its_distribution():
    space = [Real("x", 0, 1, default=0), Real("y", 0, 1)]
    tuner = {"name": "morris", "samples": 20, "distributions": {"x": "uniform(0.799, 0.801)"}}
    summary = run_morris(lambda x, y: 100 * (x - 0.8) ** 2 + y, space, tuner)
    assert summary["fixable"] == {}
    assert list(summary["sensitivity"]["kept"]) == ["x"]


def test_failure_penalty_does_not_make_important_parameters_fixable():
    space = [Real(name, 0, 1) for name in ("x", "y", "z", "unused")]
    summary = run_morris(lambda x, y, z, unused: 10 * (x + y) / (z <= 0.9), space, failure_cost=1000)
    assert list(summary["fixable"]) == ["unused"]


@pytest.fixture(scope="module", params=["sobol", "morris"])
def conditional_result(request, tmp_path_factory):
    def compute_cost(config):
        return config["x0"] + 0.14 * (config.get("depth", 0.5) - 0.5)

    space = [
        *make_unit_cube(2),
        Categorical("mode", list("abcd"), default="a"),
        Real("depth", 0, 1, when="mode == 'd'"),
        Real("unused", 0, 1, when="mode == 'c'"),
    ]
    out = tmp_path_factory.mktemp("conditional")
    return analyse_in_process(
        compute_cost, space, method=request.param, samples=256, deterministic=True, out=out
    )


def test_rarely_active_parameter_stays_free_if_it_matters_while_active(conditional_result):
    assert conditional_result.summary["sensitivity"]["kept"]["depth"] == "it matters where it is active"
    assert set(conditional_result.fixable) == {"x1", "unused"}


def test_parent_of_a_free_parameter_stays_free(conditional_result):
    assert conditional_result.summary["sensitivity"]["kept"]["mode"] == "'depth' depends on it"


@pytest.fixture(scope="module")
def constrained_result(tmp_path_factory):
    space, out = Space(make_unit_cube(3), "x0 > 0.98 && x1 < 0.6"), tmp_path_factory.mktemp("constrained")
    return analyse_in_process(lambda config: config["x0"], space, deterministic=True, repeats=1, out=out)


def test_parameter_that_shares_a_constraint_with_a_free_one_stays_free(constrained_result):
    assert set(constrained_result.fixable) == {"x2"}


def test_forbidden_points_are_counted_and_never_run(constrained_result):
    assert constrained_result.summary["sensitivity"]["forbidden_points"] > 0
    assert not constrained_result.history.eval("x0 > 0.98 and x1 < 0.6").any()


def test_joint_share_of_the_fixed_parameters_is_limited():
    result = analyse_in_process(
        lambda config: sum(config.values()), make_unit_cube(150), samples=6, deterministic=True
    )
    assert result.summary["sensitivity"]["method"] == "morris"
    assert 1 <= len(result.fixable) <= 7  # 7 / 150 is just under 5%
