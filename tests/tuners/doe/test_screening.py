from collections import defaultdict

import numpy as np
import pytest
from doe_support import (
    build_runs,
    compute_quadratic_surface,
    has_nominal_rate,
    make_cube,
    replace_costs,
    simulate_experiment,
)

from tunery.tuners.doe.runs import read_runs
from tunery.tuners.doe.screening import screen_parameters


@pytest.fixture(scope="module", params=range(3))
def screening(request):
    space = make_cube("abcde")
    table = simulate_experiment(space, lambda t: 30 + 3 * t.a + 2 * t.b * t.c - t.b, seed=request.param)
    return screen_parameters(read_runs(table, space), alpha=0.001)


def test_terms_are_ranked_by_their_true_effects(screening):
    assert screening.rankings["cost"]["term"][:3].tolist() == ["a", "b * c", "b"]


def test_main_effects_of_an_interaction_are_kept(screening):
    assert screening.kept == ["a", "b", "c"]
    assert screening.models["cost"].effects["term"].tolist() == ["a", "b", "c", "(curvature)", "b * c"]


def test_response_without_squares_is_not_curved(screening):
    assert not screening.is_curved


@pytest.mark.parametrize("seed", range(2))
def test_squared_term_shows_as_curvature_but_not_as_a_main_effect(seed):
    space = make_cube("abcd")
    table = simulate_experiment(space, compute_quadratic_surface, seed=seed)
    screening = screen_parameters(read_runs(table, space), alpha=0.001)
    assert screening.is_curved
    assert screening.kept == ["a", "b"]


def test_parameter_is_kept_if_any_response_needs_it():
    space = make_cube("abc")
    table = simulate_experiment(space, lambda t: 9 + t.a)
    table["time"] = simulate_experiment(space, lambda t: 9 + t.c, seed=1)["cost"]
    assert screen_parameters(read_runs(table, space, "cost,time"), alpha=0.001).kept == ["a", "c"]


@pytest.fixture(scope="module")
def null_p_values():
    """The p-values of each test in 200 experiments with only noise."""
    runs, rng, p_values = build_runs(3, 2), np.random.default_rng(3), defaultdict(list)
    for _ in range(200):
        screening = screen_parameters(replace_costs(runs, 20 + rng.normal(size=len(runs))))
        model = screening.models["cost"]
        p_values["effects"] += screening.rankings["cost"]["p"].tolist()
        p_values["curvature"].append(screening.curvature["cost"])
        p_values["outliers"].append(0.0 if screening.outliers.size else 1.0)
        p_values["lack of fit"].append(
            model.refit_with(list(model.matrix.columns_by_term)).fit["lack of fit p"]
        )
    return p_values


@pytest.mark.parametrize("test_name", ["effects", "curvature", "outliers", "lack of fit"])
def test_pure_noise_rejects_at_the_nominal_rate(null_p_values, test_name):
    assert has_nominal_rate(null_p_values[test_name])


def test_aliased_interactions_are_reported_and_not_fitted():
    space = make_cube("abcd")
    table = simulate_experiment(space, lambda t: 20 + t.a + 3 * t.a * t.b, resolution=4)
    screening = screen_parameters(read_runs(table, space))
    assert {"a * b", "c * d"} <= set(screening.aliased)
    assert not screening.rankings["cost"]["term"].str.contains("*", regex=False).any()
