import itertools
import json
import subprocess
import sys

import numpy as np
import pytest

from tunery.core.config import Config
from tunery.core.errors import InputError
from tunery.core.io.formats import read_space
from tunery.core.target import Instance, Job
from tunery.targets.ants import AcoTsp, tunery_scenarios
from tunery.targets.common.tsp.sources import read_cities

ALGORITHMS = ["as", "mmas", "eas", "ras", "acs"]


def run_target(value, target=None, seed=1, **config):
    target = target or AcoTsp(tours=200)
    return target.run(Job(Config(config), target.load(Instance("x", value)), seed))


def run_python(*arguments):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True)


@pytest.mark.parametrize("city_count", range(1, 10))
def test_every_algorithm_and_local_search_solves_tiny_instances(city_count):
    points = np.random.default_rng(city_count).random((city_count, 2))
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, city_count))])
    optimum = np.linalg.norm(points[tours] - points[np.roll(tours, 1, axis=1)], axis=2).sum(axis=1).min()
    for algorithm, search in itertools.product(ALGORITHMS, range(4)):
        config = {"algorithm": algorithm, "localsearch": search, "alpha": 0.5, "q0": 0.2}
        assert run_target(points, AcoTsp(tours=2000), **config).metrics["length"] == pytest.approx(optimum)


@pytest.mark.parametrize(("name", "optimum"), [("eil51", 426), ("kroA100", 21282), ("ch150", 6528)])
def test_default_config_reaches_published_optimum(shared, name, optimum):
    problem = AcoTsp().load(Instance(name, shared / f"data/tsp/{name}.tsp"))
    lengths = [AcoTsp().run(Job(Config({}), problem, seed)).metrics["length"] for seed in (1, 2, 3)]
    assert lengths[0] == optimum
    assert max(lengths) <= 1.01 * optimum


def test_random_configs_give_valid_tours_of_the_reported_length():
    target = AcoTsp(work=400, tour=True)
    problem = target.load(Instance("clustered:120:1"))
    distances = read_cities(Instance("clustered:120:1")).compute_distances()
    for seed, config in enumerate(target.space().sample(300, np.random.default_rng(0))):
        measurement = target.run(Job(config, problem, seed))
        tour = np.array(measurement.details["tour"])
        assert sorted(tour) == list(range(120))
        assert measurement.metrics["length"] == distances[tour, np.roll(tour, 1)].sum()


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({}, {"algorithm": "as"}),
        ({}, {"localsearch": 2}),
        ({}, {"alpha": 2}),
        ({}, {"beta": 3}),
        ({}, {"rho": 0.5}),
        ({}, {"ants": 10}),
        ({}, {"nnls": 5}),
        ({}, {"dlb": 0}),
        ({}, {"q0": 0.9}),
        ({"algorithm": "acs"}, {"q0": 0.5}),
        ({"algorithm": "ras"}, {"rasrank": 2}),
        ({"algorithm": "eas"}, {"elitistants": 2}),
    ],
)
def test_each_parameter_affects_an_otherwise_deterministic_run(base, change):
    before = run_target("uniform:200:1", **base | {"localsearch": 1})
    assert before == run_target("uniform:200:1", **base | {"localsearch": 1})
    assert before != run_target("uniform:200:1", **base | {"localsearch": 1} | change)


def test_space_matches_the_irace_parameter_file(shared):
    own_space, file_space = AcoTsp().space(), read_space(shared / "data/spaces/acotsp-irace.txt")
    assert own_space.names == file_space.names
    unit = np.random.default_rng(0).random((200, 11))
    unit[:20, 2] = unit[10:30, 3] = 0
    target = AcoTsp(work=50).for_space(file_space)
    problem = target.load(Instance("uniform:40:1"))
    assert own_space.decode(unit).count(None) == 10
    for own_config, file_config in zip(own_space.decode(unit), file_space.decode(unit), strict=True):
        assert (own_config is None) == (file_config is None)
        if own_config is not None:
            typed = own_space.config(file_config)
            assert dict(typed) == pytest.approx(dict(own_config), abs=1e-4)
            assert target.run(Job(file_config, problem, 1)) == target.run(Job(typed, problem, 1))


@pytest.mark.parametrize(
    "config",
    [{"algorithm": "bwas"}, {"localsearch": "4"}, {"dlb": 0.5}, {"rho": 0}, {"nnls": 0}, {"xi": 0.1}],
)
def test_invalid_parameter_values_are_rejected(config):
    with pytest.raises(InputError, match=f"'{next(iter(config))}'"):
        run_target("uniform:10:1", **config)


@pytest.mark.parametrize("ants", [1, 7, 500])
def test_tour_limit_is_exact(ants):
    assert run_target("uniform:30:1", AcoTsp(tours=101), ants=ants).metrics["tours"] == 101


def test_work_limit_allows_fewer_tours_with_costlier_local_search():
    configs = [{"localsearch": 0}, {"localsearch": 1}, {"localsearch": 3}, {"localsearch": 3, "dlb": 0}]
    tours = [
        run_target("uniform:200:1", AcoTsp(work=500), ants=100, **config).metrics["tours"]
        for config in configs
    ]
    assert 500 >= tours[0] > 450 > tours[1] > tours[2] > tours[3] and tours[3] < 100


def test_with_fixed_work_sets_work_only_if_no_limit_is_set():
    assert AcoTsp().with_fixed_work() == AcoTsp(work=4000)
    assert AcoTsp(seconds=1).with_fixed_work() == AcoTsp(seconds=1)


def test_only_time_limited_runs_are_not_reproducible():
    assert AcoTsp(work=9).reproducible(Config({}))
    assert not AcoTsp(seconds=1).reproducible(Config({}))


def test_zero_work_is_rejected():
    with pytest.raises(InputError, match="'work'"):
        AcoTsp(work=0)


def test_first_limit_reached_ends_the_run():
    assert run_target("uniform:30:1", AcoTsp(seconds=0.02, tours=10**12)).metrics["tours"] < 10**12
    assert run_target("uniform:30:1", AcoTsp(seconds=600, work=10**9, tours=25)).metrics["tours"] == 25
    assert run_target("uniform:30:1", AcoTsp(work=1, tours=25)).metrics["tours"] == 1


@pytest.mark.parametrize("name", ["aco-tsp", "aco-tsp-mini"])
def test_bundled_scenario_has_held_out_test_instances(name):
    scenario = tunery_scenarios()[name]
    assert not {*scenario["instances"]} & {*scenario["test_instances"]}


@pytest.mark.parametrize("name", ["aco-tsp", "aco-tsp-mini"])
def test_bundled_scenario_runs(name):
    output = run_python("-m", "tunery", "run", name, "--set", "localsearch=2", "--workers", 1, "--json")
    runs = json.loads(output)["runs"]
    assert len(runs) == 20 and all(run["status"] == "ok" and 0 < run["cost"] < 8 for run in runs)


@pytest.fixture(scope="module")
def compilation_report():
    """Whether `acs-tsp` imports the solver, then its kernels' signature counts after `load` and after runs."""
    code = (
        "import sys, numpy; from tunery.core.target import Instance, Job\n"
        "from tunery.targets.ants import AcoTsp, AcsTsp\n"
        "AcsTsp().load(Instance('uniform:9:1')); print('tunery.targets.ants.aco_solver' in sys.modules)\n"
        "from tunery.targets.ants import aco_solver\n"
        "target = AcoTsp(work=30); problem = target.load(Instance('uniform:30:1'))\n"
        "kernels = aco_solver._advance_colony, aco_solver.run_local_search\n"
        "print(*[len(kernel.signatures) for kernel in kernels])\n"
        "for config in target.space().sample(60, numpy.random.default_rng(0)):\n"
        "    target.run(Job(config, problem, 1))\n"
        "print(*[len(kernel.signatures) for kernel in kernels])"
    )
    return run_python("-c", code).split()


def test_acs_tsp_does_not_import_the_aco_solver(compilation_report):
    assert compilation_report[0] == "False"


def test_load_compiles_every_kernel_signature_that_runs_use(compilation_report):
    assert compilation_report[1:] == ["1", "1", "1", "1"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the unit of ru_maxrss differs")
def test_ten_thousand_cities_use_less_than_2_gb():
    code = (
        "import resource; from tunery.core.target import Instance, Job\n"
        "from tunery.targets.ants import AcoTsp\n"
        "target = AcoTsp(tours=201); problem = target.load(Instance('uniform:10000:1'))\n"
        "cost = target.run(Job({'algorithm': 'eas', 'ants': 100}, problem, 1)).cost\n"
        "print(cost, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)"
    )
    cost, memory = map(float, run_python("-c", code).split())
    assert cost < 8 and memory < 2e9
