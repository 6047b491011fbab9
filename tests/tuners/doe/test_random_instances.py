import numpy as np
import pandas as pd
import pytest
from doe_support import build_runs, get_ranking, replace_costs
from scipy import stats
from statsmodels.stats.anova import AnovaRM

from tunery import Categorical, Space
from tunery.tuners.doe.runs import read_runs
from tunery.tuners.doe.screening import screen_parameters


def test_general_p_is_the_t_test_of_the_effects_on_each_instance():
    runs, rng = build_runs(4, 2), np.random.default_rng(0)
    levels = runs.points[:, 0]
    costs = 20 + np.array([1, 3, -0.5, 2])[runs.blocks] * levels + rng.normal(0, 0.1, len(runs))
    effects = [costs[runs.blocks == block] @ levels[runs.blocks == block] for block in range(4)]
    row = get_ranking(screen_parameters(replace_costs(runs, costs), transform=False)).loc["a"]
    assert row["general p"] == pytest.approx(stats.ttest_1samp(effects, 0).pvalue, rel=1e-4)
    assert row["p"] < 1e-9


def test_general_p_of_categories_is_the_corrected_repeated_measures_anova():
    costs = np.arange(4) + np.random.default_rng(0).normal(size=(6, 4)) * [1, 1, 1, 3]
    table = pd.DataFrame(
        [{"instance": i, "c": "pqrs"[j], "cost": cost} for (i, j), cost in np.ndenumerate(costs)]
    )
    f_value = AnovaRM(table, "cost", "instance", ["c"]).fit().anova_table["F Value"].iloc[0]
    covariance = np.cov((costs - costs.mean(axis=1, keepdims=True)).T)
    df = np.trace(covariance) ** 2 / (covariance**2).sum()
    runs = read_runs(pd.concat([table, table]), Space([Categorical("c", list("pqrs"))]))
    row = get_ranking(screen_parameters(runs, transform=False)).loc["c"]
    assert row["general p"] == pytest.approx(stats.f.sf(f_value, df, 5 * df))
