"""PA-CGA against the plain C implementation in benchmarks/pacga.c. Needs `cc`."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from tunery.targets.pacga.instances import generate_etc
from tunery.targets.pacga.problem import prepare_problem
from tunery.targets.pacga.settings import Settings
from tunery.targets.pacga.solver import evolve

BASELINE_SOURCE = Path(__file__).parents[3] / "benchmarks" / "pacga.c"


@pytest.fixture(scope="module")
def baseline_executable(tmp_path_factory):
    path = tmp_path_factory.mktemp("baseline") / "pacga"
    subprocess.run(["cc", "-O2", "-o", path, BASELINE_SOURCE, "-lm"], check=True)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("seeded", [0, 1])
@pytest.mark.parametrize("name", ["u_c_hihi", "u_i_lolo"])
@pytest.mark.parametrize(
    "values", [(8, 0.1, 0.1, 1, 0.1, 1, 0.1), (10, 0.55, 0.55, 3, 0.55, 5, 0.5), (8, 1, 1, 5, 1, 10, 0.9)]
)
def test_one_thread_matches_the_c_baseline_in_distribution(baseline_executable, name, values, seeded):
    etc, run_count, generations = generate_etc(name, 256, 16, seed=1), 200, 60
    np.savetxt("etc", etc.times.ravel(), header="256 16 0", comments="")
    command = [baseline_executable, "etc", *map(str, (*values, generations, run_count, seeded))]
    mean, deviation, _ = map(float, subprocess.check_output(command).split())
    problem, settings = prepare_problem(etc), Settings(*values, 1)
    makespans = np.array(
        [
            etc.compute_makespan(
                evolve(
                    problem, settings, seed, generations * values[0] ** 2, None, seeded
                ).get_best_schedule()
            )
            for seed in range(5 * run_count)
        ]
    )
    assert abs(makespans.mean() - mean) < 3.5 * np.sqrt(
        deviation**2 / run_count + makespans.var() / len(makespans)
    )
    assert makespans.std() == pytest.approx(deviation, rel=0.25)
