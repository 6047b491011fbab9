"""The whole tuner, on targets with known optima."""

import json
import math
import shutil
import sqlite3
from contextlib import closing

import pytest
from doe_support import SQUARE, compute_quadratic, draw_noise, get_finding, tune_doe
from support import run_cli_json, tune_in_process, write_file

import tunery
from tunery import Categorical, Integer, Ordinal, Real, Space, TuneryError
from tunery.core.storage.schema import FILE_NAME, MetaKey

FEATURES = {
    f"i{n}": {"size": (10, 100)[n % 2] + n / 10, "colour": n * 7 % 24, "same": 1.0} for n in range(24)
}
OPTIMAL_X_BY_GROUP = (0.25, 0.8)
SIZED_PLUGIN = """
from dataclasses import dataclass
import tunery

@dataclass(frozen=True)
class Sized(tunery.Target):
    scale: int = 1
    label: str = ""
    def features(self, instance):
        return {"size": self.scale * float(instance.value)}
    def run(self, job):
        size = float(job.instance)
        return size + (job.config["x"] - (size > 50)) ** 2

@tunery.hookimpl
def tunery_targets():
    return {"sized": Sized}
"""


def compute_two_group_cost(x, y, instance, seed):
    number = int(instance[1:])
    instance_effect = 0.1 * (-1) ** (number // 2)  # independent of all features
    return 5 + instance_effect + 10 * (x - OPTIMAL_X_BY_GROUP[number % 2]) ** 2 + y + draw_noise(seed, 0.05)


def tune_two_groups(tuner, **settings):
    names = list(FEATURES)
    return tune_in_process(
        compute_two_group_cost,
        SQUARE,
        instances=names[:20],
        test_instances=names[20:],
        features=FEATURES,
        tuner=tuner,
        runs=900,
        test_trials=None,
        **settings,
    )


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    return tune_two_groups("doe", out=tmp_path_factory.mktemp("clustered"))


class TestTwoInstanceGroups:
    @pytest.fixture(scope="class", params=range(2))
    @staticmethod
    def result(request, clustered, tmp_path_factory):
        if request.param == 0:
            return clustered
        return tune_two_groups("doe:figures=false", seed=request.param, out=tmp_path_factory.mktemp("groups"))

    def test_only_the_true_feature_is_significant(self, result):
        assert result.summary["doe"]["significant_features"] == ["size"]

    def test_each_group_is_a_cluster_with_its_optimum(self, result):
        clusters = result.summary["doe"]["clusters"]
        assert len(clusters) == 2
        for cluster in clusters:
            (group,) = {int(name[1:]) % 2 for name in cluster["instances"]}
            assert cluster["config"] == pytest.approx({"x": OPTIMAL_X_BY_GROUP[group], "y": 0}, abs=0.03)

    def test_best_config_is_optimal_over_all_instances(self, result):
        assert result.best["x"] == pytest.approx(sum(OPTIMAL_X_BY_GROUP) / 2, abs=0.03)

    def test_final_test_runs_each_instance_with_its_clusters_config(self, result):
        assert result.test["by_rule"]
        assert result.test["tuned"] == pytest.approx(5, abs=0.2)  # the overall config would cost 5.76


def test_whole_budget_is_used(clustered):
    assert clustered.runs == 900


def test_intermediate_recommendations_are_made(clustered):
    assert len(clustered.trajectory) > 2


def test_finding_titles_are_unique(clustered):
    titles = [finding.title for finding in clustered.findings]
    assert len(set(titles)) == len(titles)


@pytest.mark.parametrize(
    "title", ["nested ANOVA", "cluster map", "3: ranking", "4: ANOVA", "checks", "main effects", "contours"]
)
def test_findings_include_each_table_and_figure(clustered, title):
    assert any(title in finding.title for finding in clustered.findings)


def test_constant_feature_is_reported_as_unusable(clustered):
    assert "same" in get_finding(clustered, "Features left out").text


class TestRecommend:
    @pytest.fixture
    def feature_file(self):
        return write_file("f.csv", "Instance;Size\r\nnew.cnf;12,5\r\n")

    def test_features_come_from_a_mapping(self, clustered):
        assert tunery.recommend(clustered, "new", features={"size": 95})["x"] == pytest.approx(0.8, abs=0.03)

    def test_command_reads_features_from_a_table(self, clustered, feature_file):
        output = run_cli_json("recommend", clustered.folder, "new.cnf", "--features", feature_file)
        assert output["config"]["x"] == pytest.approx(0.25, abs=0.03)

    def test_missing_feature_is_named(self, clustered):
        with pytest.raises(TuneryError, match=r"needs the feature 'size'.*(--features|`features=`)"):
            tunery.recommend(clustered, "new")

    def test_missing_table_row_is_named(self, clustered, feature_file):
        with pytest.raises(TuneryError, match="no row for the instance other"):
            tunery.recommend(clustered, "other", features=feature_file)

    @pytest.mark.parametrize(
        ("target_name", "target_options"), [("function", {"function": "code.py:f"}), ("code.py", {})]
    )
    def test_code_that_the_store_names_is_not_executed(
        self, clustered, tmp_path, target_name, target_options
    ):
        write_file("code.py", "open('executed', 'w')\ndef f(): pass\n")
        directory = shutil.copytree(clustered.folder, tmp_path / "edited")
        with closing(sqlite3.connect(directory / FILE_NAME)) as store, store:
            (text,) = store.execute("SELECT value FROM meta WHERE key = ?", [MetaKey.INFO]).fetchone()
            info = json.loads(text) | {"target_name": target_name, "target_options": target_options}
            store.execute("UPDATE meta SET value = ? WHERE key = ?", [json.dumps(info), MetaKey.INFO])
        assert tunery.recommend(directory, "new", features={"size": 95})["x"] > 0.7
        assert not (tmp_path / "executed").exists()

    def test_registered_target_is_rebuilt_for_its_features(self, caplog):
        write_file("sized.py", SIZED_PLUGIN)
        result = tune_doe(
            "sized",
            SQUARE[:1],
            200,
            instances=[str(size) for size in (1, 2, 3, 4, 96, 97, 98, 99)],
            plugins=["sized.py"],
            options={"scale": 1000, "label": "a"},
            deterministic=True,
        )
        assert [tunery.recommend(result, size, plugins=["sized.py"])["x"] for size in ("9", "90")] == [0, 1]
        assert "label" in caplog.text


class Interrupter:
    """Raises KeyboardInterrupt at the 130th event."""

    event_count = 0

    @tunery.hookimpl
    def tunery_event(self, event):
        self.event_count += 1
        if self.event_count == 130:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def single_cluster(tmp_path_factory):
    return tune_doe(
        compute_quadratic, SQUARE, 200, out=tmp_path_factory.mktemp("single"), executor={"workers": 2}
    )


def test_optimum_of_a_quadratic_is_found(single_cluster):
    for result in (single_cluster, *(tune_doe(compute_quadratic, SQUARE, 200, seed=seed) for seed in (1, 2))):
        assert result.best == pytest.approx({"x": 0.7, "y": 0.4}, abs=0.02)


def test_result_without_a_rule_recommends_its_best_config(single_cluster):
    assert tunery.recommend(single_cluster, "anything") == single_cluster.best


def test_interrupted_tuning_resumes_to_the_same_result_with_another_worker_count(single_cluster):
    settings = {"out": "out", "executor": {"workers": 1}}
    with pytest.raises(KeyboardInterrupt):
        tune_doe(compute_quadratic, SQUARE, 200, plugins=[Interrupter()], **settings)
    resumed = tune_doe(compute_quadratic, SQUARE, 200, **settings)
    assert resumed.best == single_cluster.best
    assert resumed.history["seed"].tolist() == single_cluster.history["seed"].tolist()
    assert resumed.findings == single_cluster.findings


def test_finished_tuning_uses_an_extended_budget():
    tune_doe(compute_quadratic, SQUARE, 200, out="out")
    assert tune_doe(compute_quadratic, SQUARE, 230, out="out").runs == 230


@pytest.mark.parametrize("seed", range(2))
def test_maximisation_over_a_structured_space_with_failures_nears_the_optimum(seed):
    space = Space(
        [
            Categorical("kind", ["a", "b", "c"]),
            Real("rate", 1e-4, 1, log=True),
            Integer("depth", 1, 9, when="kind == 'c'"),
            Ordinal("effort", ["low", "mid", "high"]),
            Categorical("flag", [True, False]),
        ],
        "kind == 'a' and effort == 'high'",
    )

    def compute_score(kind, rate, depth, effort, flag, seed):
        if kind == "b" and seed % 7 == 0:
            raise RuntimeError("crashed")
        loss = (math.log10(rate) + 2.5) ** 2 + (3 if depth is None else (depth - 6) ** 2 / 8) + 2 * flag
        return -loss - (effort != "mid") + draw_noise(seed, 0.05)

    result = tune_doe(compute_score, space, 1000, maximize=True, seed=seed)
    assert result.summary["statuses"]["failed"] > 0
    assert compute_score(**result.best, seed=1) > -0.6


@pytest.mark.parametrize("tuning_seed", range(3))
def test_linear_response_skips_phase_4(tuning_seed):
    result = tune_doe(lambda x, y, seed: x - y + draw_noise(seed, 0.05), SQUARE, 150, seed=tuning_seed)
    assert result.best == {"x": 0, "y": 1}
    assert "phase 4 is skipped" in get_finding(result, "Phase 3: screening").text


def test_constant_response_keeps_no_parameter():
    result = tune_in_process(lambda x, y: 0.0, SQUARE, tuner="doe", runs=60, deterministic=True)
    assert result.summary["doe"]["clusters"][0]["kept"] == []


def compute_one_second_metrics(x, y, seed):
    return {"cost": compute_quadratic(x, y, seed), "seconds": 1.0}


@pytest.mark.parametrize("tuning_seed", range(3))
def test_design_is_planned_for_a_time_budget(tuning_seed):
    result = tune_doe(
        compute_one_second_metrics,
        SQUARE,
        None,
        target_seconds=400,
        seed=tuning_seed,
        executor={"workers": 1},
    )
    assert result.runs == 400
    assert result.best == pytest.approx({"x": 0.7, "y": 0.4}, abs=0.03)


def test_time_budget_below_the_smallest_design_is_spent_on_confirmation():
    result = tune_doe(compute_one_second_metrics, SQUARE, None, target_seconds=5, executor={"workers": 1})
    assert result.runs == 5
    assert "no phase ran" in get_finding(result, "Plan").text
