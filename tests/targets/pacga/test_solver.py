import itertools
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from tunery.core.errors import InputError
from tunery.targets.pacga.etc import make_etc
from tunery.targets.pacga.instances import generate_etc
from tunery.targets.pacga.problem import prepare_problem
from tunery.targets.pacga.settings import Settings, parse_settings
from tunery.targets.pacga.solver import evolve, get_neighbourhoods


def assert_loads_match_genes(problem, population):
    """Assert that every individual's loads and makespan are exactly those of its genes."""
    task_count, machine_count = problem.etc.times.shape
    for genes, loads, makespan in zip(population.genes, population.loads, population.makespans, strict=True):
        expected = problem.initial_loads[:machine_count].copy()
        np.add.at(expected, genes, problem.times[np.arange(task_count), genes])
        assert loads.tolist() == expected.tolist()
        assert makespan == expected.max() & ~problem.machine_mask


def test_neighbourhoods_are_l5_on_a_torus():
    neighbourhoods = get_neighbourhoods(4)
    assert sorted(neighbourhoods[0]) == [0, 1, 3, 4, 12]
    assert sorted(neighbourhoods[6]) == [2, 5, 6, 7, 10]
    assert sorted(neighbourhoods[15]) == [3, 11, 12, 14, 15]


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(
    "size", [(1, 1), (1, 3), (2, 2), (9, 1), (63, 15), (64, 16), (65, 17), (300, 40), (130, 255), (70, 256)]
)
def test_loads_match_genes_at_sizes_around_the_vector_widths(size, threads):
    times = generate_etc("u_i_hihi", *size, seed=1).times
    problem = prepare_problem(make_etc(times, np.linspace(0, times.min(), size[1])))
    population = evolve(problem, parse_settings({"side": 5, "threads": threads}), 3, 2001)
    assert population.offspring_count == 2001
    assert_loads_match_genes(problem, population)


@pytest.mark.parametrize("threads", [2, 4])
def test_concurrent_reads_of_individuals_are_never_torn(threads):
    # Every cell is on a border, and from a random start it is replaced often.
    problem = prepare_problem(generate_etc("u_i_hihi", 4096, 16, seed=1))
    settings = Settings(2, 0.1, 0.5, 1, 1.0, 1, 0.5, threads)
    for seed in range(20):
        assert_loads_match_genes(problem, evolve(problem, settings, seed, 6000, use_min_min=False))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_many_threads_finish_on_one_core():
    problem, cores = prepare_problem(generate_etc("u_c_lolo", 512, 16, seed=1)), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        population = evolve(problem, parse_settings({"side": 8, "threads": 8}), 1, 6400, use_min_min=False)
    finally:
        os.sched_setaffinity(0, cores)
    assert population.offspring_count == 6400
    assert_loads_match_genes(problem, population)


def test_genes_cross_block_borders():
    problem = prepare_problem(generate_etc("u_c_hihi", 128, 8, seed=1))
    # Selection alone, for long enough that every thread gets a core.
    population = evolve(problem, Settings(4, 0, 0, 0, 0, 0, 0, 4), 1, 2**62, max_seconds=0.3)
    assert (population.genes == problem.min_min_schedule).all()


@pytest.mark.parametrize("seed", range(3))
def test_small_instance_is_solved_to_optimality(seed):
    etc = generate_etc("u_i_lolo", 7, 3, seed)
    optimum = min(etc.compute_makespan(np.array(genes)) for genes in itertools.product(range(3), repeat=7))
    assert (
        etc.compute_makespan(
            evolve(
                prepare_problem(etc), parse_settings({}), seed, 20_000, use_min_min=False
            ).get_best_schedule()
        )
        == optimum
    )


def test_cell_makespans_never_increase():
    problem, settings = prepare_problem(generate_etc("u_s_hilo", 100, 6, seed=2)), parse_settings({"side": 4})
    history = np.array(
        [
            evolve(problem, settings, 5, 16 * generations, use_min_min=False).makespans
            for generations in range(30)
        ]
    )
    assert (np.diff(history, axis=0) <= 0).all()
    assert (history[-1] < history[0]).all()


def test_crossover_joins_a_head_and_a_tail_of_two_neighbours():
    problem = prepare_problem(generate_etc("u_i_hihi", 150, 9, seed=1))
    settings = Settings(3, 1, 0, 0, 0, 0, 0, 1)
    crossover_count = 0
    for seed in range(60):
        parents = evolve(problem, settings, seed, 0, use_min_min=False).genes[get_neighbourhoods(3)[0]]
        agrees = parents == evolve(problem, settings, seed, 1, use_min_min=False).genes[0]
        head, tail = (np.cumprod(a, axis=1).sum(axis=1).max() for a in (agrees, agrees[:, ::-1]))
        assert head + tail >= 150
        crossover_count += head < 150
    assert crossover_count > 10


@pytest.mark.parametrize("machine_count", [5, 40])
@pytest.mark.parametrize("load_search", [0.0, 0.3, 1.0])
def test_local_search_moves_a_task_from_the_most_loaded_to_the_best_machine(machine_count, load_search):
    etc = generate_etc("u_i_hihi", 200, machine_count, seed=1)
    problem, settings, move_count = prepare_problem(etc), Settings(2, 0, 0, 0, 1, 1, load_search, 1), 0
    for seed in range(40):
        parents = evolve(problem, settings, seed, 0, use_min_min=False).genes
        child = evolve(problem, settings, seed, 1, use_min_min=False).genes[0]
        parent = min(parents, key=lambda genes: (genes != child).sum())
        changed = np.flatnonzero(parent != child)
        assert len(changed) <= 1
        for task in changed:
            loads = np.bincount(parent, etc.times[np.arange(200), parent], machine_count)
            candidates = np.argsort(loads, kind="stable")[: max(1, int(load_search * machine_count + 0.5))]
            assert parent[task] == loads.argmax()
            assert child[task] == candidates[(loads + etc.times[task])[candidates].argmin()]
            move_count += 1
    assert move_count > 10


def test_late_ready_time_determines_the_makespan():
    etc = make_etc(np.ones((6, 3)), [0, 100, 0])
    assert (
        etc.compute_makespan(
            evolve(prepare_problem(etc), parse_settings({}), 1, 2000, use_min_min=False).get_best_schedule()
        )
        == 100
    )


def test_time_limit_ends_an_unbounded_run():
    problem, start_time = prepare_problem(generate_etc("u_c_hihi", 64, 4, seed=1)), time.perf_counter()
    population = evolve(problem, parse_settings({"threads": 3}), 1, 2**62, max_seconds=0.1)
    assert time.perf_counter() - start_time >= 0.1
    assert_loads_match_genes(problem, population)


def test_oversized_population_is_rejected():
    with pytest.raises(InputError, match="Lower 'side'"):
        evolve(
            prepare_problem(generate_etc("u_c_hihi", 5000, 2, seed=1)), parse_settings({"side": 1000}), 1, 1
        )


def test_generic_cpu_gives_the_same_schedule(tmp_path):
    script = (
        "from tunery.targets.pacga import instances, problem, settings, solver\n"
        "prepared = problem.prepare_problem(instances.generate_etc('u_s_hihi', 200, 20, 1))\n"
        "print(solver.evolve(prepared, settings.parse_settings({}), 1, 20000).get_best_schedule().tolist())"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    native = evolve(prepare_problem(generate_etc("u_s_hihi", 200, 20, 1)), parse_settings({}), 1, 20_000)
    assert output.strip() == str(native.get_best_schedule().tolist())
