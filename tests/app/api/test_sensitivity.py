import random
from pathlib import Path

import pytest
from sensitivity_support import analyse_in_process, compute_quadratic, make_unit_cube
from support import run_cli_json, write_file

import tunery
from tunery import Categorical, Real, Space
from tunery.api.sensitivity import select_default_method
from tunery.core.errors import BudgetError, InputError, ResumeError
from tunery.core.events import RunFinished

SPACE = make_unit_cube(3)
CATEGORICAL_SPACE = Space([*make_unit_cube(2), Categorical("c", ["a", "b"])])


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (Space(make_unit_cube(30)), "fast99"),
        (Space(make_unit_cube(31)), "morris"),
        (Space([*make_unit_cube(2), Real("y", 0, 1, when="x0 > 0.5")]), "sobol"),
        (CATEGORICAL_SPACE, "sobol"),
        (CATEGORICAL_SPACE.fix({"c": "a"}), "fast99"),
    ],
)
def test_default_method_depends_on_the_space(space, expected):
    assert select_default_method(space) == expected


class TestSeveralInstancesAndMetrics:
    @pytest.fixture(scope="class")
    @staticmethod
    def result(tmp_path_factory):
        def compute_metrics(x0, x1, x2, instance):
            return {"cost": x0 if instance == "p" else 2 * x1, "memory": x2}

        out = tmp_path_factory.mktemp("metrics")
        return analyse_in_process(
            compute_metrics, SPACE, instances=["p", "q"], deterministic=True, repeats=1, out=out
        )

    def test_one_design_serves_all_analyses(self, result):
        check_runs = result.summary["sensitivity"]["check"]["runs"]
        assert result.runs == len(result.history) == 3 * 513 * 2 + check_runs

    def test_indices_describe_the_mean_over_the_instances(self, result):
        assert result.indices["total"].to_dict() == pytest.approx({"x0": 0.2, "x1": 0.8, "x2": 0}, abs=0.01)

    def test_table_selects_an_instance_and_a_metric(self, result):
        assert result.table(instance="p").loc["x0", "first"] > 0.99
        assert result.table("memory", "q").loc["x2", "first"] > 0.99

    def test_narrowed_space_file_fixes_the_fixable_parameter(self, result):
        assert result.fixable == {"x2": 0.5}
        assert tunery.read_space(result.folder / "narrowed-space.toml") == Space(SPACE).fix({"x2": 0.5})

    def test_unknown_metric_gets_a_suggestion(self, result):
        with pytest.raises(InputError, match="Did you mean 'memory'"):
            result.table("memry")


def compute_cost_with_seed_effect(x0, x1, x2, seed):
    return 2 * x0 + x1 + random.Random(seed).gauss(0, 2)


@pytest.mark.parametrize("method", ["fast99", "sobol", "morris"])
def test_one_replicate_cancels_a_seed_effect_without_measuring_it(method):
    result = analyse_in_process(compute_cost_with_seed_effect, SPACE, method=method, replicates=1, runs=2000)
    assert not {"x0", "x1"} & set(result.fixable)
    assert list(result.indices.index) == ["x0", "x1", "x2"]
    assert result.noise is None
    assert "Noise was not measured" in result.summary["headline"]


@pytest.mark.parametrize("method", ["fast99", "sobol", "morris"])
def test_two_replicates_measure_a_seed_effect_as_noise(method):
    result = analyse_in_process(compute_cost_with_seed_effect, SPACE, method=method, replicates=2, runs=2000)
    assert not {"x0", "x1"} & set(result.fixable)
    assert result.noise == pytest.approx(4 / (4 + 5 / 12), abs=0.12)


class TestFailures:
    @pytest.fixture(scope="class")
    @staticmethod
    def result(tmp_path_factory):
        def compute_cost(x0, x1, x2):
            if x1 > 0.8 and x0 > 0.9:
                raise RuntimeError("diverged")
            return x0

        out = tmp_path_factory.mktemp("failures")
        return analyse_in_process(
            compute_cost, SPACE, method="sobol", samples=512, deterministic=True, out=out
        )

    def test_failure_rate_is_reported(self, result):
        assert result.summary["sensitivity"]["failure_rate"] == pytest.approx(0.02, abs=0.005)

    def test_imputed_costs_do_not_distort_the_indices(self, result):
        assert result.indices.loc["x0", "total"] == pytest.approx(1, abs=0.02)
        assert "imputed" in repr(result)

    def test_parameter_that_causes_failures_stays_free(self, result):
        assert result.summary["sensitivity"]["kept"] == {"x1": "it affects which runs fail"}


def test_constant_output_is_reported_and_fixes_nothing():
    result = analyse_in_process(lambda config: 3.0, make_unit_cube(2), runs=300)
    assert result.summary["headline"].startswith("No parameter changed the cost")
    assert result.fixable == {}
    assert not result.indices["total"].any()


class TestMaximizationWithFixedParameter:
    @pytest.fixture(scope="class")
    @staticmethod
    def result(tmp_path_factory):
        settings = {"fixed": {"x2": 0.25}, "maximize": True, "out": tmp_path_factory.mktemp("fixed")}
        return analyse_in_process(lambda x0, x1, x2: x0 * x2 - x1, SPACE, method="morris", **settings)

    def test_effects_have_the_sign_of_the_metric(self, result):
        assert result.indices["mu"].to_dict() == pytest.approx({"x0": 0.25, "x1": -1})

    def test_fixed_parameter_is_constant_in_all_runs(self, result):
        assert set(result.history["x2"]) == {0.25}

    def test_best_config_maximizes_the_metric(self, result):
        assert result.best["x1"] < 0.1


@pytest.mark.parametrize(
    ("arguments", "error_type", "message"),
    [
        ({"runs": 500}, BudgetError, "9,234 runs.*`runs=`.*Morris"),
        ({"samples": 65}, InputError, "at least 513 samples.*Morris"),
        ({"samples": 10**9}, InputError, "over the limit"),
        ({"method": "random"}, InputError, "not a method"),
        ({"tuner": "morris"}, InputError, "takes `method=`"),
        ({"method": "sobol", "repeats": 2}, InputError, "unknown option 'repeats'"),
        ({"fixed": {"x99": 1}}, InputError, "unknown parameter"),
        ({"replicates": 0}, tunery.TuneryError, "replicates"),
    ],
)
def test_invalid_design_is_refused_before_any_run(arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        analyse_in_process(compute_quadratic, make_unit_cube(9), out="out", **arguments)
    assert not Path("out").exists()


class TestLargerSample:
    @staticmethod
    def analyse(samples, **settings):
        return analyse_in_process(
            compute_quadratic, SPACE, method="morris", samples=samples, out="out", **settings
        )

    @pytest.fixture(autouse=True)
    def store_small_sample(self):
        assert self.analyse(10).runs == 80 + 200

    def test_needs_a_restart(self):
        with pytest.raises(ResumeError, match="restart=True"):
            self.analyse(20)

    def test_reuses_the_stored_runs(self):
        result = self.analyse(20, restart=True)
        assert result.runs == 160 + 2 * 200
        assert result.summary["sensitivity"]["samples"] == 20

    def test_resumes_unchanged_after_the_restart(self):
        expected = self.analyse(20, restart=True).summary
        assert self.analyse(20).summary == expected


class Interrupter:
    """Raises KeyboardInterrupt after a number of runs."""

    def __init__(self, run_count):
        self.remaining_runs = run_count

    @tunery.hookimpl
    def tunery_event(self, event):
        self.remaining_runs -= isinstance(event, RunFinished)
        if self.remaining_runs == 0:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("function", "settings", "interruptions"),
    [
        (tunery.sensitivity, {"runs": 800}, [300]),
        (tunery.tune, {"tuner": "morris+iterated-race", "runs": 400}, [90, 200]),
    ],
)
def test_interrupted_analysis_resumes_to_the_same_result_with_more_workers(function, settings, interruptions):
    def compute_cost(x0, x1, x2, seed):
        return (x0 - 0.2) ** 2 + (x1 - 0.9) ** 2 + random.Random(f"{seed}{x0}{x1}{x2}").gauss(0, 0.01)

    def analyse(**arguments):
        return function(compute_cost, SPACE, progress=False, **settings, **arguments)

    uninterrupted = analyse(workers=1)
    for run_count in interruptions:
        with pytest.raises(KeyboardInterrupt):
            analyse(workers=1, out="out", plugins=[Interrupter(run_count)])
    resumed = analyse(workers=2, out="out")
    for key in ("indices", "best", "runs"):
        assert resumed.summary[key] == uninterrupted.summary[key]


class TestCommand:
    @pytest.fixture(scope="class")
    @staticmethod
    def directory(tmp_path_factory):
        return tmp_path_factory.mktemp("command")

    @pytest.fixture(scope="class")
    @staticmethod
    def output(directory):
        write_file(directory / "f.py", "def f(a, b, c): return {'cost': a + 2 * b + c, 'size': a}")
        ranges = "".join(f"{name} = {{type = 'real', range = [0, 1]}}\n" for name in "abc")
        scenario = write_file(
            directory / "s.toml",
            f"deterministic = true\n[target]\nfunction = 'f.py:f'\n[budget]\nruns = 10\n[parameters]\n{ranges}",
        )
        return run_cli_json(
            "sensitivity", scenario, "--fix", "c=0", "--workers", 1, "--out", directory / "out"
        )

    def test_json_holds_the_indices(self, output):
        assert output["indices"]["b"]["first"] == pytest.approx(0.8, abs=0.01)
        assert output["indices"]["a"]["total"] == pytest.approx(0.2, abs=0.01)

    def test_tuning_budget_and_final_test_are_ignored(self, output):
        assert output["runs"] == 2 * 513 * 3
        assert output["test"] is None

    def test_report_opens_with_the_headline(self, output, directory):
        page = tunery.report(directory / "out").read_text()
        assert 'class="verdict">By total effect, the cost depends most on b' in page
        assert "against the default" not in page
        assert "random phases" in page
