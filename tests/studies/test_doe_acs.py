import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import tunery
from tunery.studies import doe_acs


def test_instances_are_the_47_of_the_paper(shared):
    expected = pd.read_csv(shared / "reference" / "tsp.csv").dropna()["instance"]
    assert sorted(doe_acs.INSTANCES.split()) == sorted(expected)


def test_full_study_requires_a_data_directory(monkeypatch):
    monkeypatch.delenv("TUNERY_DATA", raising=False)
    with pytest.raises(tunery.InputError, match="`data=`"):
        tunery.study("doe-acs")


@pytest.mark.slow
@pytest.mark.parametrize("instance_count", [10, 32])
@pytest.mark.parametrize("distribution", ["normal", "log-normal", "rare outliers"])
def test_robust_interval_covers_the_mean_difference(distribution, instance_count):
    rng = np.random.default_rng(0)
    approaches = [doe_acs.METHODOLOGY, doe_acs.UNCLUSTERED, doe_acs.DORIGO, doe_acs.RANDOM]
    columns = pd.MultiIndex.from_product([list(doe_acs.RESPONSES), approaches])
    shape = (instance_count, len(columns))
    is_covered = []
    for _ in range(60):
        means = rng.lognormal(size=shape) if distribution == "log-normal" else rng.normal(10, 1, shape)
        is_outlier = rng.random(shape) < 0.02
        if distribution == "rare outliers":
            means += 30 * is_outlier
        rows = doe_acs.build_difference_table(pd.DataFrame(means, columns=columns)).records
        is_covered += [row["robust low"] <= 0 <= row["robust high"] for row in rows]
    assert np.mean(is_covered) >= 0.93


@pytest.fixture(scope="module")
def report(run_quick_study):
    return run_quick_study("doe-acs")


@pytest.fixture(scope="module")
def clustered(report):
    return tunery.Result(report.path.parent / "clustered")


@pytest.fixture(scope="module")
def unclustered(report):
    return tunery.Result(report.path.parent / "unclustered")


@pytest.fixture(scope="module")
def representatives(clustered, unclustered):
    clusters = clustered.summary["doe"]["clusters"] + unclustered.summary["doe"]["clusters"]
    return {name for cluster in clusters for name in cluster["representatives"]}


@pytest.mark.slow
class TestQuickStudy:
    @pytest.mark.parametrize("number", [4, 7, 8, 11, 12])
    def test_reproduces_table_of_the_paper(self, report, number):
        assert any(title.startswith(f"Table {number}:") for title in report.tables)

    def test_designs_run_only_on_representatives(self, unclustered, representatives):
        # The first run only checks that the target reports the responses.
        assert set(unclustered.history["instance"][1:]) <= representatives

    def test_validates_on_all_other_instances(self, report, representatives):
        gaps = report.tables["Mean gap on each unused instance"]
        assert set(gaps["instance"]) == set(doe_acs.QUICK_INSTANCES) - representatives

    def test_p_value_is_that_of_the_paired_t_test(self, report):
        gaps = report.tables["Mean gap on each unused instance"]
        row = report.tables["Table 12: the methodology less each other setting"].iloc[2]
        assert row["p"] == pytest.approx(ttest_rel(gaps["methodology"], gaps["Dorigo's values"]).pvalue)

    def test_recommends_the_config_of_the_instance_cluster(self, clustered):
        for cluster in clustered.summary["doe"]["clusters"]:
            assert all(
                tunery.recommend(clustered, name) == cluster["config"] for name in cluster["instances"]
            )

    def test_resumes_to_the_same_report(self, report, run_quick_study):
        assert run_quick_study("doe-acs").to_data() == report.to_data()
