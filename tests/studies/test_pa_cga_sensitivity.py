import pandas as pd
import pytest

import tunery
from tunery.studies.pa_cga_sensitivity import INSTANCES, InstanceAnalysis, build_report


def make_analysis(instance, has_min_min, **first_order_indices):
    first = pd.Series(first_order_indices, dtype=float)
    indices = pd.DataFrame({"first": first, "interaction": 0.0, "total": first, "total_with_noise": first})
    return InstanceAnalysis(instance, has_min_min, is_search_fixed=False, indices=indices, noise=0.1)


@pytest.fixture(scope="module")
def synthetic_report():
    analyses = [
        make_analysis("u_c_hihi", has_min_min=False, iter_search=0.6, p_search=0.2, p_crossover=0.1),
        make_analysis("u_c_lolo", has_min_min=False, iter_search=0.6, p_search=0.2, p_crossover=0.1),
        make_analysis("u_c_hihi", has_min_min=True, p_search=0.6, iter_search=0.2),
        make_analysis("u_c_lolo", has_min_min=True, iter_search=0, p_search=0),
    ]
    return build_report(analyses, 100, is_quick=False)


def test_verdict_counts_the_instances_that_agree_with_the_paper(synthetic_report):
    without_min_min, with_min_min = synthetic_report.verdict.split("With the")
    assert "2 of 2" in without_min_min
    assert "0 of 2" in with_min_min


def test_verdict_names_the_largest_effect_per_instance(synthetic_report):
    _, with_min_min = synthetic_report.verdict.split("With the")
    assert "p_search 0.60 on u_c_hihi" in with_min_min
    assert "only noise on u_c_lolo" in with_min_min


def test_ranking_table_compares_the_order_with_the_paper(synthetic_report):
    assert list(synthetic_report.tables["Ranking"]["same order"]) == ["yes", "no", "no", "no"]


def test_full_study_names_the_missing_instance_file(tmp_path):
    with pytest.raises(tunery.InputError, match=r"u_c_hihi\.0"):
        tunery.study("pa-cga-sensitivity", data=tmp_path)


@pytest.fixture(scope="module")
def report(run_quick_study):
    return run_quick_study("pa-cga-sensitivity")


@pytest.mark.slow
class TestQuickStudy:
    def test_saves_the_report(self, report):
        assert report.path.exists()

    def test_ranks_each_variant_on_each_instance(self, report):
        assert len(report.tables["Ranking"]) == 8

    @pytest.mark.parametrize("instance", INSTANCES)
    def test_local_search_dominates_without_min_min(self, report, instance):
        condition = "instance == @instance and `Min-min` == 'no' and `local search` == 'varied'"
        rows = report.tables["Indices"].query(condition)
        assert set(rows.nlargest(2, "first")["parameter"]) == {"iter_search", "p_search"}
