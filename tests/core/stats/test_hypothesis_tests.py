"""P-values and their adjustment for multiple comparisons."""

import numpy as np
import pytest
from scipy import stats

from tunery.core.stats.hypothesis_tests import adjust_holm, compute_signed_rank_p_value


@pytest.mark.parametrize(
    ("count", "decimals", "method"), [(12, 9, "exact"), (30, 0, "approx"), (80, 9, "approx")]
)
def test_wilcoxon_p_value_equals_that_of_scipy(count, decimals, method):
    differences = np.random.default_rng(count).normal(1, 3, count).round(decimals)
    expected = stats.wilcoxon(differences, method=method, correction=True).pvalue
    assert compute_signed_rank_p_value(differences) == pytest.approx(expected)


def test_holm_adjustment_matches_a_worked_example():
    assert adjust_holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
