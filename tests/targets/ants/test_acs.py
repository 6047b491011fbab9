import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from support import write_file

from tunery.core.config import Config
from tunery.core.errors import InputError
from tunery.core.options import build_from_options
from tunery.core.target import Instance, Job
from tunery.targets.ants import AcsTsp, tunery_scenarios
from tunery.targets.common.tsp.sources import read_cities

RECTANGLE = "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n3 3 0\n4 0 4\n"


def run_target(value, target=None, seed=1, **config):
    target = target or AcsTsp()
    return target.run(Job(Config(config), target.load(Instance("x", value)), seed))


@pytest.mark.parametrize("city_count", range(1, 9))
def test_tiny_instances_are_solved_to_optimality(city_count):
    points = np.random.default_rng(city_count).random((city_count, 2))
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, city_count))])
    optimum = np.linalg.norm(points[tours] - points[np.roll(tours, 1, axis=1)], axis=2).sum(axis=1).min()
    assert run_target(points, candidates=1, q0=0.5).metrics["length"] == pytest.approx(optimum)


def test_space_includes_iterations_only_without_a_work_limit():
    names = ["iterations", "ants", "candidates", "alpha", "beta", "xi", "rho", "q0", "tau0"]
    assert list(AcsTsp().space().names) == names
    assert list(AcsTsp(seconds=1).space().names) == names[1:]


def test_with_fixed_work_sets_tours_only_if_no_limit_is_set():
    assert AcsTsp().with_fixed_work() == AcsTsp(tours=2500)
    assert AcsTsp(seconds=1).with_fixed_work() == AcsTsp(seconds=1)


def test_iterations_parameter_is_rejected_with_a_work_limit():
    with pytest.raises(InputError, match="'iterations' has no effect"):
        AcsTsp(tours=10).for_space(AcsTsp().space())


@pytest.mark.parametrize("ants", [1, 7, 30, 500])
def test_tour_limit_is_exact(ants):
    assert run_target("uniform:30:1", AcsTsp(tours=101), ants=ants).metrics["tours"] == 101
    assert run_target("uniform:30:1", iterations=3, ants=ants).metrics["tours"] == 3 * ants


def test_first_limit_reached_ends_the_run():
    assert run_target("uniform:30:1", AcsTsp(seconds=0.02, tours=10**12)).metrics["tours"] < 10**12
    assert run_target("uniform:30:1", AcsTsp(seconds=600, tours=25)).metrics["tours"] == 25


def test_time_limited_runs_are_not_reproducible():
    assert not AcsTsp(seconds=1).reproducible(Config({}))


def test_omitted_parameters_take_the_papers_defaults():
    defaults = dict(zip(AcsTsp().space().names, [250, 10, 0.15, 1, 2, 0.1, 0.1, 0.9, 1], strict=True))
    assert run_target("uniform:80:1") == run_target("uniform:80:1", **defaults)


def test_seed_changes_the_result():
    assert run_target("uniform:80:1") != run_target("uniform:80:1", seed=2)


def test_tour_is_not_stored_by_default():
    assert run_target(write_file("box.tsp", RECTANGLE)).details is None


def test_stored_tour_uses_the_files_city_numbers():
    measurement = run_target(write_file("box.tsp", RECTANGLE), build_from_options(AcsTsp, {"tour": "true"}))
    assert measurement.details == {"tour": [1, 3, 2, 4]}
    assert measurement.metrics["length"] == 14


@pytest.mark.parametrize(
    "config", [{"ants": 0}, {"ants": 2.5}, {"rho": 1.1}, {"beta": -1}, {"tau0": 0}, {"q0": "x"}, {"gamma": 1}]
)
def test_invalid_parameter_values_are_rejected(config):
    with pytest.raises(InputError, match=f"'{next(iter(config))}'"):
        run_target("uniform:10:1", **config)


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_cost_is_scale_invariant(scale):
    points = np.random.default_rng(0).random((80, 2))
    assert run_target(points * scale).cost == pytest.approx(run_target(points).cost)


def test_gap_is_omitted_without_a_known_optimum():
    assert "gap" not in run_target(np.random.default_rng(0).random((80, 2))).metrics


def test_coincident_cities_have_zero_cost():
    assert run_target(np.ones((12, 2))).cost == 0


def test_bundled_scenario_has_distinct_instances():
    scenario = tunery_scenarios()["acs-tsp"]
    recipes = scenario["instances"] + scenario["test_instances"]
    assert len({tuple(read_cities(Instance(recipe)).values[0]) for recipe in recipes}) == len(recipes)


@pytest.mark.parametrize(("name", "optimum"), [("burma14", 3323), ("gr17", 2085), ("ulysses22", 7013)])
def test_best_of_ten_seeds_reaches_published_optimum(shared, name, optimum):
    path = shared / f"data/tsp-formats/{name}.tsp"
    lengths = [run_target(path, seed=seed, candidates=1, q0=0.3).metrics["length"] for seed in range(10)]
    assert min(lengths) == optimum


def start_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def test_import_and_check_do_not_load_numba():
    process = start_python(
        "import sys; from tunery.targets.ants import AcsTsp; print('numpy' in sys.modules)\n"
        "from tunery.core.target import Instance; AcsTsp().check(Instance('uniform:9:1'))\n"
        "print('numba' in sys.modules)"
    )
    assert process.communicate()[0].split() == ["False", "False"]


@pytest.fixture(scope="module")
def compilation_reports(tmp_path_factory):
    """The output of two concurrent processes with an empty kernel cache, and of a third that starts later."""
    code = (
        "from numba.core import event; from tunery.core.target import Instance, Job\n"
        "from tunery.targets.ants import AcsTsp\n"
        "with event.install_recorder('numba:compile') as loading:\n"
        "    problem = AcsTsp().load(Instance('clustered:50:1'))\n"
        "with event.install_recorder('numba:compile') as running:\n"
        "    cost = AcsTsp(tours=50).run(Job({'alpha': 30, 'q0': 1}, problem, 1)).cost\n"
        "print(bool(loading.buffer), bool(running.buffer), cost)"
    )
    cache = {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    cold = [process.communicate()[0].split() for process in [start_python(code, **cache) for _ in range(2)]]
    warm = start_python(code, **cache).communicate()[0].split()
    return cold, warm


@pytest.mark.slow
def test_concurrent_compilation_leaves_a_usable_cache(compilation_reports):
    cold, warm = compilation_reports
    assert "True" in (cold[0][0], cold[1][0])
    assert warm[0] == "False"
    assert cold[0][2] == cold[1][2] == warm[2]


@pytest.mark.slow
def test_runs_compile_nothing_after_load(compilation_reports):
    cold, warm = compilation_reports
    assert cold[0][1] == cold[1][1] == warm[1] == "False"
