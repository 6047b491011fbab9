"""`auto` on problems whose best config is known."""

import math
import random
import sys
from functools import partial

import pytest
import support
from support import SimulatedSolver, bowl, read_stored_runs

import tunery
from tunery.targets.landscapes import TEST_INSTANCES, Landscape

tune_auto = partial(support.tune_in_process, tuner=None)  # the default
LINE = [tunery.Real("x", 0, 1, default=0.1)]


def create_rng(*keys):
    return random.Random(str(keys))


def compute_distance(config):
    return math.dist((config["x"], config["y"]), (1, -2))


@pytest.fixture(scope="module", params=range(3))
def quadratic_result(request, tmp_path_factory):
    return tune_auto(runs=200, seed=request.param, out=tmp_path_factory.mktemp("quadratic"))


def test_auto_is_the_default_tuner(quadratic_result):
    assert quadratic_result.summary["tuner"] == "auto"


def test_auto_spends_the_whole_run_budget(quadratic_result):
    assert quadratic_result.runs == 200


def test_auto_minimizes_a_noisy_quadratic(quadratic_result):
    assert compute_distance(quadratic_result.best) < 0.3


def test_recommended_config_has_runs_on_every_instance(quadratic_result):
    evidence = quadratic_result.summary["evidence"]
    assert evidence["runs"] >= 5 and evidence["instances"] == 4


def test_final_race_table_marks_one_recommended_config(quadratic_result):
    (final_race,) = quadratic_result.findings
    assert [row["recommended"] for row in final_race.records].count("yes") == 1


@pytest.mark.slow
@pytest.mark.parametrize("tuning_seed", range(3))
def test_auto_minimizes_mean_cost_under_heavy_tailed_noise(tuning_seed):
    def compute_cost(x, seed):
        # Below 0.5 the median is 1 and the mean 10.9; above, both are about 3.
        rng = create_rng(x, seed)
        return (100 if rng.random() < 0.1 else 1) if x < 0.5 else 3 + rng.gauss(0, 0.1)

    assert tune_auto(compute_cost, LINE, runs=500, seed=tuning_seed).best["x"] >= 0.5


@pytest.mark.slow
@pytest.mark.parametrize("tuning_seed", range(3))
def test_capping_does_not_hide_rare_timeouts(tuning_seed):
    class RareTimeoutSolver(SimulatedSolver):
        def run(self, job):
            rng = create_rng(job.config["x"], job.seed)
            median_seconds = 0.3 if job.config["x"] >= 0.5 else 1000 if rng.random() < 0.1 else 0.1
            seconds = median_seconds * rng.lognormvariate(0, 0.2)
            if seconds > job.cutoff:
                return tunery.Measurement(status=tunery.Status.TIMEOUT)
            return tunery.Measurement(seconds, seconds=seconds)

    assert (
        tune_auto(RareTimeoutSolver(), LINE, runs=500, seed=tuning_seed, cutoff=10, instances=range(5)).best[
            "x"
        ]
        >= 0.5
    )


@pytest.mark.slow
@pytest.mark.parametrize("tuning_seed", range(3))
def test_auto_minimizes_the_mean_and_not_the_median(tuning_seed):
    def compute_cost(x, seed):
        # The median decreases with x. The mean, exp(-x + 2 x²), is lowest at 0.25 and e times higher at 1.
        return create_rng(x, seed).lognormvariate(-x, 2 * x)

    assert tune_auto(compute_cost, LINE, runs=600, seed=tuning_seed).best["x"] < 0.55


@pytest.mark.slow
@pytest.mark.parametrize("tuning_seed", range(3))
def test_auto_weights_instances_by_their_cost_scale(tuning_seed):
    def compute_scaled_cost(x, instance, seed):
        # Two of ten instances cost a thousand times more, and have a different optimal x.
        scale, optimal_x = (1000, 0.8) if instance < 2 else (1, 0.2)
        return scale * (1 + (x - optimal_x) ** 2 + create_rng(x, seed).gauss(0, 0.01))

    assert tune_auto(compute_scaled_cost, LINE, runs=300, seed=tuning_seed, instances=range(10)).best[
        "x"
    ] == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, -1e12), (-1, 5)])
@pytest.mark.parametrize("tuning_seed", range(2))
def test_auto_minimizes_a_scaled_shifted_or_negated_cost(factor, shift, tuning_seed):
    def compute_cost(x, y, instance, seed):
        return factor * bowl(x, y, instance, seed) + shift

    assert (
        compute_distance(
            tune_auto(compute_cost, runs=150, seed=tuning_seed, instances=range(4), maximize=factor < 0).best
        )
        < 0.4
    )


@pytest.mark.parametrize("tuning_seed", range(2))
def test_auto_finds_an_optimum_at_the_boundary_of_a_failing_region(tuning_seed):
    def compute_cost(x, y, instance, seed):
        if x > 0:
            raise ValueError
        return bowl(x, y, instance, seed)

    best = tune_auto(
        compute_cost, runs=250, seed=tuning_seed, instances=range(4), initial=[{"x": -4, "y": 4}]
    ).best
    assert -0.7 < best["x"] <= 0 and abs(best["y"] + 2) < 0.8


@pytest.fixture(scope="module", params=range(2))
def deterministic_result(request, tmp_path_factory):
    settings = {"runs": 200, "seed": request.param, "out": tmp_path_factory.mktemp("deterministic")}
    return tune_auto(lambda x, y: (x - 1) ** 2 + 10 * (y + 2 * x) ** 2, deterministic=True, **settings)


def test_auto_spends_the_whole_budget_on_a_deterministic_target(deterministic_result):
    assert deterministic_result.runs == 200


def test_auto_converges_on_a_deterministic_quadratic(deterministic_result):
    assert compute_distance(deterministic_result.best) < 0.02


def test_lowest_cost_run_of_a_deterministic_target_is_recommended(deterministic_result):
    min_cost = min(cost for (cost,) in read_stored_runs(deterministic_result.folder, "cost"))
    assert deterministic_result.summary["evidence"]["mean"] == min_cost


@pytest.mark.parametrize("tuning_seed", range(3))
def test_small_deterministic_space_is_searched_exhaustively(tuning_seed):
    def compute_cost(k, instance):
        return create_rng(k, instance).random()

    space = [tunery.Integer("k", 1, 12)]
    result = tune_auto(
        compute_cost, space, runs=500, seed=tuning_seed, deterministic=True, instances=range(3)
    )
    assert result.runs == 36
    assert result.best["k"] == min(range(1, 13), key=lambda k: sum(compute_cost(k, i) for i in range(3)))


@pytest.mark.slow
class TestTimeBudget:
    @pytest.fixture(scope="class", params=range(2))
    @staticmethod
    def result(request, tmp_path_factory):
        # The first bounds derive from the initial config's run time; the default config is too slow.
        settings = {
            "initial": [{"x": 0, "y": -1}],
            "seed": request.param,
            "out": tmp_path_factory.mktemp("timed"),
        }
        return tune_auto(SimulatedSolver(), target_seconds=300, cutoff=30, instances=range(4), **settings)

    def test_whole_budget_is_spent(self, result):
        assert result.summary["target_seconds"] >= 300

    def test_slow_configs_are_capped(self, result):
        assert result.summary["statuses"]["capped"] > 0

    def test_recommended_config_is_near_the_optimum(self, result):
        assert compute_distance(result.best) < 0.5

    def test_recommended_config_has_at_least_five_runs(self, result):
        assert result.summary["evidence"]["runs"] >= 5


def test_extended_budget_is_spent_on_new_configs():
    first = tune_auto(runs=60, out="r")
    configs = {config for (config,) in read_stored_runs("r", "config")}
    second = tune_auto(runs=200, out="r")
    assert (first.runs, second.runs, len(second.made)) == (60, 200, 140)
    assert len({config for (config,) in read_stored_runs("r", "config")}) > len(configs) + 50


@pytest.mark.parametrize(
    ("shape", "max_gap_fraction"), [("conditional", 0.1), ("irrelevant", 0.05), ("categorical", 0.15)]
)
@pytest.mark.slow
@pytest.mark.parametrize("tuning_seed", range(3))
def test_auto_closes_most_of_the_gap_from_the_default_to_the_optimum(shape, max_gap_fraction, tuning_seed):
    landscape, result = Landscape(shape), tune_auto(shape, None, runs=330, seed=tuning_seed)
    best, default, optimum = (
        landscape.expected(config, TEST_INSTANCES)
        for config in (result.best, result.summary["default"], landscape.optimum)
    )
    assert best - optimum < max_gap_fraction * (default - optimum)


class TestResumedAsynchronousTuning:
    @pytest.fixture(scope="class", params=range(2))
    @staticmethod
    def result(request, tmp_path_factory):
        settings = {
            "tuner": "auto:asynchronous=true",
            "runs": 300,
            "seed": request.param,
            "out": tmp_path_factory.mktemp("asynchronous"),
        }
        with pytest.raises(support.SimulatedKill):
            tune_auto(**settings, executor={"workers": 16, "die_after": 170})
        return tune_auto(**settings, executor={"workers": 16})

    def test_exactly_the_remaining_budget_is_spent(self, result):
        assert len(read_stored_runs(result.folder)) == result.runs == 300
        assert len(result.made) == 130

    def test_recommended_config_is_near_the_optimum(self, result):
        assert compute_distance(result.best) < 0.3

    def test_result_is_reported_as_not_reproducible(self, result):
        assert not result.summary["reproducible"]


def test_single_config_space_uses_the_whole_budget():
    result = tune_auto(lambda k, seed: seed % 3, [tunery.Categorical("k", ["a"])], runs=20)
    assert result.runs == 20 and result.best["k"] == "a"


def test_initial_design_may_cover_only_one_instance():
    space = [tunery.Integer("k", 1, 3)]
    result = tune_auto(lambda k, instance: k, space, runs=60, deterministic=True, instances=range(2))
    assert result.runs == 6 and result.best["k"] == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("tuning_seed", range(3))
class TestExtremeCosts:
    def test_auto_finds_a_region_of_huge_negative_costs(self, tuning_seed):
        def compute_cost(x, seed):
            return -1e200 if x > 0.9 else x

        assert tune_auto(compute_cost, LINE, runs=60, seed=tuning_seed).best["x"] > 0.9

    def test_auto_avoids_a_region_of_maximal_float_costs(self, tuning_seed):
        def compute_cost(x, seed):
            return sys.float_info.max if x < 0.7 else x

        assert tune_auto(compute_cost, LINE, runs=60, seed=tuning_seed).best["x"] >= 0.7
