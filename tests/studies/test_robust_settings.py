import itertools

import pandas as pd
import pytest

from tunery.studies.robust_settings import CENTRE, CORNERS, FACTORS, MAPS, RUN_COLUMNS, build_report


@pytest.fixture(scope="module")
def synthetic_report():
    """Build a report from runs in which a high alpha is best only on the map "uniform"."""
    rows = []
    for name, point in itertools.product(MAPS, [*CORNERS, CENTRE]):
        population, iterations, alpha, beta = point
        alpha_effect = -100 if name == "uniform" else 100
        length = 1000 - population - iterations / 10 - 10 * beta + alpha_effect * alpha
        seconds = population * iterations * (1 + alpha + beta) / 1e6
        for stage, noise in itertools.product(("design", "check"), (-1, 0, 1)):
            rows.append([name, stage, *point, length + noise * alpha, seconds])
    return build_report(pd.DataFrame(rows, columns=RUN_COLUMNS), is_quick=False)


@pytest.fixture(scope="module")
def circle_categories(synthetic_report):
    return synthetic_report.tables["Settings"].query("map == 'circle'").set_index("category")


def test_robust_setting_is_worse_where_another_is_optimal(synthetic_report):
    findings = synthetic_report.tables["Beside the slides"]["robust is"]
    assert list(findings) == ["worse", "worse", "no detectable difference"]


@pytest.mark.parametrize(
    ("category", "expected"), [("best found", (150, 500, 0.5, 0.99)), ("fastest", (50, 100, 0.5, 0.5))]
)
def test_category_selects_the_known_optimum(circle_categories, category, expected):
    assert tuple(circle_categories.loc[category, FACTORS]) == expected


def test_quality_is_relative_to_the_best_setting(circle_categories):
    assert circle_categories.loc["robust", "quality against best, %"] == round(100 * (840.1 / 889.1 - 1), 1)


def test_verdict_counts_the_maps_where_robust_is_worse(synthetic_report):
    assert "on 2 of 3 maps" in synthetic_report.verdict


def test_verdict_states_the_slowdown_against_the_fastest_setting(synthetic_report):
    assert f"takes {150 * 500 * 2.98 / (50 * 100 * 2):.1f} or more times" in synthetic_report.verdict


@pytest.fixture(scope="module")
def report(run_quick_study):
    return run_quick_study("robust-settings")


@pytest.mark.slow
class TestQuickStudy:
    def test_verdict_is_labelled_as_quick(self, report):
        assert report.verdict.startswith("Quick form.")

    def test_has_a_row_per_map_and_category(self, report):
        assert len(report.tables["Settings"]) == 15

    def test_resumes_to_the_same_table(self, report, run_quick_study):
        assert run_quick_study("robust-settings").tables["Settings"].equals(report.tables["Settings"])

    def test_page_contains_the_figure(self, report):
        assert "<img" in report.path.read_text()
