import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tunery.core.config import Config
from tunery.core.errors import TuneryError
from tunery.core.options import build_from_options
from tunery.core.space import Categorical, Integer, Real, Space
from tunery.core.target import Instance, Job
from tunery.targets.pacga import PaCga, tunery_scenarios
from tunery.targets.pacga.instances import load_etc

RECIPE = Instance("small", "u_c_hihi:100x8:7")


@pytest.fixture(scope="module")
def problem():
    return PaCga().load(RECIPE)


def run_target(target, problem, seed=1, **values):
    return target.run(Job(Config(values), problem, seed))


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_metrics_equal_those_recomputed_from_the_schedule(problem, threads):
    times = load_etc(RECIPE).times
    for seed in range(5):
        result = run_target(PaCga(schedule=True), problem, seed, threads=threads)
        schedule = result.details["schedule"]
        completion_times = [
            np.cumsum(sorted(times[t, m] for t in range(100) if schedule[t] == m)) for m in range(8)
        ]
        makespan = np.concatenate(completion_times).max()
        assert result.metrics["makespan"] == pytest.approx(makespan, rel=1e-12)
        assert result.metrics["flowtime"] == pytest.approx(np.concatenate(completion_times).sum(), rel=1e-12)
        gap = 100 * (makespan / result.details["lower_bound"] - 1)
        assert result.cost == result.metrics["gap"] == pytest.approx(gap)


def test_seed_determines_a_single_threaded_run(problem):
    assert (
        run_target(PaCga(), problem, 1) == run_target(PaCga(), problem, 1) != run_target(PaCga(), problem, 2)
    )


def test_only_single_threaded_runs_without_a_time_limit_are_reproducible():
    assert PaCga().reproducible(Config({}))
    assert not PaCga().reproducible(Config({"threads": 2}))
    assert not PaCga(seconds=1).reproducible(Config({}))


def test_core_count_equals_the_thread_count():
    assert PaCga().cores(Config({"threads": 3})) == 3


@pytest.mark.parametrize(
    ("options", "offspring"),
    [
        ({}, 8100),
        ({"generations": 3}, 243),
        ({"offspring": 10_001}, 10_001),
        ({"generations": 2, "offspring": 999}, 162),
        ({"generations": 2, "seconds": 60}, 162),
    ],
)
@pytest.mark.parametrize("threads", [1, 4])
def test_first_limit_reached_ends_the_run(problem, options, offspring, threads):
    assert (
        run_target(build_from_options(PaCga, options), problem, side=9, threads=threads).metrics["offspring"]
        == offspring
    )


def test_min_min_option_controls_seeding(problem):
    seeded = run_target(PaCga(generations=0), problem).metrics["makespan"]
    assert seeded == problem.etc.compute_makespan(problem.min_min_schedule)
    assert run_target(PaCga(generations=0, min_min=False), problem).metrics["makespan"] > 1.5 * seeded


def test_fixed_work_does_not_depend_on_the_grid_size(problem):
    small, large = (run_target(PaCga().with_fixed_work(), problem, side=side) for side in (8, 32))
    assert small.metrics["offspring"] == large.metrics["offspring"]


def test_fixed_work_removes_threads_from_the_space():
    assert set(PaCga().space().names) - set(PaCga().with_fixed_work().space().names) == {"threads"}


def test_fixed_work_keeps_the_users_limits():
    assert PaCga(offspring=5).with_fixed_work().offspring == 5
    assert PaCga(seconds=1).with_fixed_work().offspring is None


def test_missing_parameters_take_the_spaces_defaults(problem):
    assert run_target(PaCga(), problem) == run_target(PaCga(), problem, **PaCga().space().default)


@pytest.mark.parametrize(
    "values",
    [{"side": 1}, {"side": 8.5}, {"p_search": 1.1}, {"threads": 0}, {"sides": 9}, {"side": 2, "threads": 5}],
)
def test_invalid_parameter_values_are_rejected(problem, values):
    with pytest.raises(TuneryError, match=r"side|threads|p_search"):
        run_target(PaCga(), problem, **values)


@pytest.mark.parametrize(
    "parameter",
    [Real("p_search", 0, 2), Real("side", 8, 16), Categorical("side", [8, "big"]), Integer("x", 1, 2)],
)
def test_invalid_space_is_rejected_before_any_run(parameter):
    with pytest.raises(TuneryError, match=parameter.name):
        PaCga().for_space(Space([parameter]))


def test_files_arrays_and_recipes_give_the_same_run(problem):
    times = load_etc(RECIPE).times
    np.savetxt("times.csv", times, delimiter=",")
    for value in (Path("times.csv"), "times.csv", times, times.tolist(), np.asfortranarray(times)):
        assert run_target(PaCga(), PaCga().load(Instance("x", value))) == run_target(PaCga(), problem)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("u_c_hihj:8x2:1", "Did you mean"),
        ("u_c_hihi:0x2:1", "at least one"),
        ("u_c_hihi:99999999x999:1", "exceeds the limit"),
        ("missing.txt", "recipe"),
        (None, "recipe"),
        (Path("missing.txt"), "cannot be read"),
    ],
)
def test_check_rejects_an_invalid_instance(value, message):
    with pytest.raises(TuneryError, match=message):
        PaCga().check(Instance("x", value))


def test_bundled_scenario_has_distinct_instances():
    scenario = tunery_scenarios()["pa-cga"]
    recipes = scenario["instances"] + scenario["test_instances"]
    assert len({load_etc(Instance(recipe, recipe)).times.sum() for recipe in recipes}) == len(recipes)


def test_checking_an_instance_does_not_load_numba():
    script = (
        "import sys; from tunery.core.target import Instance; from tunery.targets.pacga import PaCga\n"
        "PaCga().check(Instance('x', 'u_c_hihi:8x2:1')); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
