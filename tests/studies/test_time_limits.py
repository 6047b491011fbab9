import itertools

import numpy as np
import pandas as pd
import pytest

from tunery.studies.time_limits import TARGET_LIMITS, TUNING_HOURS, build_report


@pytest.fixture(scope="module")
def synthetic_report():
    """Build a report from ratios that increase with the tuning time and do not depend on the target limit."""
    rows = itertools.product(TARGET_LIMITS, TUNING_HOURS, range(10), range(3))
    grid = pd.DataFrame(rows, columns=["t", "hours", "repeat", "round"]).assign(runs=100)
    grid["ratio"] = 0.9 + grid.hours / 1000 + np.random.default_rng(0).normal(0, 1e-4, len(grid))
    return build_report(grid.query("t == 30 and hours == 6"), grid, [], is_quick=False)


def test_detects_the_effect_of_tuning_time(synthetic_report):
    assert set(synthetic_report.tables["Tuning time"].finding) == {"larger is better"}


def test_estimates_the_gain_from_tuning_time(synthetic_report):
    gains = synthetic_report.tables["Tuning time"]["gain in ratio"]
    assert list(gains[:3]) == pytest.approx([0.006, 0.018, 0.012], abs=2e-4)


def test_detects_no_effect_of_the_target_limit(synthetic_report):
    assert set(synthetic_report.tables["Target time limit"].finding) == {"no detectable difference"}


@pytest.fixture(scope="module")
def report(run_quick_study):
    return run_quick_study("time-limits")


@pytest.mark.slow
class TestQuickStudy:
    def test_verdict_is_labelled_as_quick(self, report):
        assert report.verdict.startswith("Quick form.")

    def test_has_a_row_per_target_limit_and_tuning_time(self, report):
        assert len(report.tables["The grid"]) == 9

    def test_resumes_to_the_same_table(self, report, run_quick_study):
        assert run_quick_study("time-limits").tables["The grid"].equals(report.tables["The grid"])

    def test_page_contains_the_figure(self, report):
        assert "<img" in report.path.read_text()
