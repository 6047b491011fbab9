import numpy as np
import pytest
from doe_support import build_runs, compute_quadratic_surface, make_cube, replace_costs, simulate_experiment
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.outliers_influence import OLSInfluence

from tunery.tuners.doe.runs import read_runs
from tunery.tuners.doe.surface import fit_surface

SPACE = make_cube("abcd")


def fit_model(table):
    return fit_surface(read_runs(table, SPACE), alpha=0.001).models["cost"]


@pytest.mark.parametrize("seed", range(3))
def test_stepwise_selection_recovers_the_true_terms(seed):
    model = fit_model(simulate_experiment(SPACE, compute_quadratic_surface, faces=True, seed=seed))
    assert model.effects["term"].tolist() == ["a", "b", "c", "a²", "b²", "c²", "a * b"]


@pytest.fixture(scope="module")
def table():
    return simulate_experiment(SPACE, compute_quadratic_surface, faces=True)


@pytest.fixture(scope="module")
def model(table):
    return fit_model(table)


@pytest.fixture(scope="module")
def reference(table):
    return ols("cost ~ C(instance) + a + b + c + I(a**2) + I(b**2) + I(c**2) + a:b", table).fit()


def test_f_values_match_statsmodels(model, reference):
    assert model.effects["F"].tolist() == pytest.approx((reference.tvalues[3:] ** 2).tolist())


def test_predicted_r_squared_matches_statsmodels(table, model, reference):
    within_sum = ols("cost ~ C(instance)", table).fit().ssr
    assert model.fit["predicted R²"] == pytest.approx(1 - OLSInfluence(reference).ess_press / within_sum)


def test_studentised_residuals_match_statsmodels(model, reference):
    assert model.studentised_residuals == pytest.approx(reference.outlier_test()["student_resid"].to_numpy())


def test_lack_of_fit_matches_statsmodels(table, model, reference):
    cell_means = ols("cost ~ C(cell)", table.assign(cell=table.groupby([*"abcd", "instance"]).ngroup())).fit()
    assert model.fit["lack of fit p"] == pytest.approx(cell_means.compare_f_test(reference)[1])


def test_lack_of_fit_detects_a_three_factor_interaction():
    space = make_cube("abc")
    table = simulate_experiment(space, lambda t: 20 + t.a * t.b * t.c, faces=True)
    assert fit_surface(read_runs(table, space)).models["cost"].fit["lack of fit p"] < 1e-6


def test_permutation_test_of_lack_of_fit_is_about_as_powerful_as_the_f_test_on_normal_noise():
    runs, rng, p_values = build_runs(3, faces=True), np.random.default_rng(0), []
    for _ in range(20):
        costs = 20 + 2.5 * runs.points.prod(axis=1) + rng.normal(size=len(runs))
        anova = fit_surface(replace_costs(runs, costs)).models["cost"].anova.set_index("term")
        lack, pure = anova.loc["(lack of fit)"], anova.loc["(pure error)"]
        p_values.append([lack["p"], stats.f.sf(lack["F"], lack["df"], pure["df"])])
    power, f_test_power = np.less(p_values, 0.05).mean(axis=0)
    assert power >= 0.8 * f_test_power > 0.3
