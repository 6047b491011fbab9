import pytest
from doe_support import get_finding, tune_doe

from tunery import Real, Space
from tunery.core.errors import BudgetError, SpaceError
from tunery.tuners.doe import Doe
from tunery.tuners.doe.planning import Planner


def make_space(parameter_count):
    return Space(Real(f"x{i}", 0, 1) for i in range(parameter_count))


def test_plan_reduces_replicates_then_instances_then_resolution():
    planner = Planner(make_space(9), Doe(), 20, deterministic=False)
    plans = [planner.build_plan(budget, 1) for budget in (5000, 600, 200, 130, 45)]
    sizes = [(plan.replicate_count, plan.blocks_per_point, plan.design.resolution) for plan in plans]
    assert sizes == [(2, 3, 6), (1, 3, 6), (1, 1, 6), (1, 2, 4), (1, 1, 3)]
    assert [len(plan.reductions) for plan in plans] == [0, 1, 2, 3, 3]


def test_plan_leaves_confirmation_runs_on_any_accepted_budget():
    space = make_space(9)
    planner = Planner(space, Doe(), 20, deterministic=False)
    for budget in range(Doe().minimum_runs(space), 3000, 37):
        assert planner.build_plan(budget, planner.compute_max_clusters(budget)).run_count <= budget - 6


def test_minimum_budget_suffices_for_a_resolution_iii_design():
    space = make_space(20)
    result = tune_doe(lambda config: sum(config.values()), space, Doe().minimum_runs(space), "responses=cost")
    assert set(result.best.values()) == {0}
    assert "from resolution V to resolution III" in get_finding(result, "Plan").text


def test_budget_below_the_minimum_is_refused():
    space = make_space(20)
    min_runs = Doe().minimum_runs(space)
    with pytest.raises(BudgetError, match=f"at least {min_runs} runs"):
        tune_doe(lambda config: 0, space, min_runs - 1)


def test_space_over_the_limit_is_refused():
    with pytest.raises(SpaceError, match="at most 40 parameters"):
        tune_doe(lambda config: 0, make_space(41), 1000)
