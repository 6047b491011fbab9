import numpy as np
import pandas as pd
import pytest
from doe_support import has_nominal_rate, to_nested_table
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from tunery.tuners.doe.characteristics import nested_anova, nested_design

# Purity of four batches from each of three suppliers: Montgomery, Design and Analysis of Experiments, ch. 14.
PURITY = to_nested_table(
    [
        [[1, -1, 0], [-2, -3, -4], [-2, 0, 1], [1, 4, 0]],
        [[1, -2, -3], [0, 4, 2], [-1, 0, -2], [0, 3, 2]],
        [[2, 4, 0], [-2, 0, 2], [1, -1, 2], [3, 2, 1]],
    ]
)
GRID = pd.DataFrame(
    [(a + offset, b) for a in (0, 50, 100) for b in (1, 2, 3) for offset in range(3)], columns=["a", "b"]
)


def test_nested_anova_matches_the_textbook_example():
    table = nested_anova(PURITY, transform=False).table
    assert table["sum of squares"].tolist() == pytest.approx([15.06, 69.92, 63.33], abs=0.005)
    assert table["df"].tolist() == [2, 9, 24]
    assert table["F"][:2].tolist() == pytest.approx([0.97, 2.94], abs=0.005)
    assert table["p"][:2].tolist() == pytest.approx([0.42, 0.02], abs=0.005)


def test_nested_anova_matches_statsmodels():
    expected = anova_lm(ols("cost ~ C(level) / C(instance)", PURITY).fit())["sum_sq"].tolist()
    assert nested_anova(PURITY, transform=False).table["sum of squares"].tolist() == pytest.approx(expected)


def test_random_instance_effects_reject_at_the_nominal_rate():
    rng = np.random.default_rng(1)
    samples = (20 + rng.normal(0, 3, (3, 3, 1)) + rng.normal(size=(3, 3, 5)) for _ in range(300))
    assert has_nominal_rate([nested_anova(to_nested_table(costs)).p for costs in samples])


@pytest.fixture(params=[2, 3, 4])
def anova_with_outlier(request):
    costs = (
        50 + np.random.default_rng(request.param).normal(size=(3, 3, 8)) + np.array([0, 3, 6])[:, None, None]
    )
    costs[0, 0, 4] += 12
    return nested_anova(to_nested_table(costs), transform=False)


def test_nested_anova_detects_a_level_effect(anova_with_outlier):
    assert anova_with_outlier.p < 0.001


def test_nested_anova_detects_an_outlier(anova_with_outlier):
    assert anova_with_outlier.outliers.tolist() == [4]


def test_nested_design_holds_the_other_feature_constant():
    design = nested_design(GRID, "a")
    assert design.levels == [1, 51, 101]
    assert GRID["b"].iloc[np.ravel(design.instances)].nunique() == 1


def test_nested_design_is_none_for_too_few_instances():
    assert nested_design(GRID[:5], "a") is None


def test_nested_design_fills_its_levels_despite_an_extreme_instance():
    sizes = [1, 2, 3, 4, 5, 6, 7, 1000]
    design = nested_design(pd.DataFrame({"a": sizes, "copy": sizes}), "a")
    assert [len(members) for members in design.instances] == [3, 3]


def test_nested_design_reports_confounding():
    assert nested_design(pd.DataFrame({"a": range(12), "copy": range(12)}), "a").drift[1] > 0.6
