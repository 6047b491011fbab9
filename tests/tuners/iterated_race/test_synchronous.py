import math
import shutil
from functools import cache

import numpy as np
import pytest
from support import SimulatedSolver, tune_in_process

import tunery


def get_race_table(result):
    return next(finding.frame for finding in result.findings if finding.title == "Races")


def compute_distance(result):
    return math.dist((result.best["x"], result.best["y"]), (1, -2))


@cache
def tune_with_workers(workers):
    """With two parameters there are three iterations and three survivors."""
    return tune_in_process(runs=1800, executor={"workers": workers})


@cache
def tune_run_time():
    return tune_in_process(
        SimulatedSolver(), instances=range(4), cutoff=50.0, runs=900, executor={"workers": 1}
    )


def test_iterated_racing_beats_random_search_at_an_equal_budget():
    racing_distance, random_distance = (
        np.mean([compute_distance(tune_in_process(tuner=tuner, runs=600, seed=seed)) for seed in range(10)])
        for tuner in ("iterated-race", "random")
    )
    assert racing_distance < 0.5
    assert racing_distance < 0.7 * random_distance


def test_race_sizes_follow_the_formula_of_irace():
    table = get_race_table(tune_with_workers(1))
    assert table.configs[0] == 600 // 6
    elite_count, old_trial_count = min(3, table.survivors[0]), table.trials[0]
    budget = (1800 - table["runs so far"][0]) // 2
    assert table.configs[1] == (budget + elite_count * old_trial_count) // max(7, old_trial_count + 1)


def test_second_race_runs_one_new_trial_and_then_all_old_ones():
    result = tune_with_workers(1)
    first_end, second_end = get_race_table(result)["runs so far"][:2]
    old_seeds = {task.seed for task in result.made[:first_end]}
    seeds = list(dict.fromkeys(task.seed for task in result.made[first_end:second_end]))
    assert seeds[0] not in old_seeds
    assert set(seeds[1 : len(old_seeds) + 1]) == old_seeds


def test_no_run_is_repeated():
    tasks = tune_with_workers(1).made
    assert len({(task.config, task.seed) for task in tasks}) == len(tasks)


def test_all_runs_up_to_the_first_test_are_one_batch():
    result = tune_with_workers(500)
    assert len({task.seed for task in result.made[:100]}) == 5
    assert 0 < result.summary["utilisation"] <= 1


def test_summary_describes_the_runs_of_the_best_config():
    result = tune_with_workers(500)
    evidence, runs = result.summary["evidence"], result.history.query(f"x == {result.best['x']}")
    assert (evidence["runs"], evidence["instances"]) == (len(runs), 4)
    assert evidence["mean"] == pytest.approx(runs.cost.mean())


def test_final_race_spends_the_remaining_runs():
    with_race, without_race = (
        tune_in_process(runs=1000, tuner=f"iterated-race:iterations=2,final_race={flag}") for flag in (1, 0)
    )
    assert list(get_race_table(with_race).iteration) == ["1", "2", "final"]
    assert without_race.runs < with_race.runs <= 1000


@pytest.mark.parametrize("soft_restart", [True, False])
def test_duplicate_children_cause_a_soft_restart_if_it_is_enabled(soft_restart):
    space = tunery.Space([tunery.Integer("x", -20, 20), tunery.Integer("y", -20, 20)])
    result = tune_in_process(space=space, runs=1500, tuner=f"iterated-race:soft_restart={soft_restart}")
    assert ("yes" in list(get_race_table(result)["soft restart"])) is soft_restart


def test_capping_bounds_a_challenger_by_the_median_time_of_the_elites():
    result = tune_run_time()
    table = get_race_table(result)
    second_race = result.history.iloc[table["runs so far"][0] : table["runs so far"][1]]
    new_trial = second_race[second_race.seed == second_race.seed.iloc[0]]
    elites, challengers = new_trial[new_trial.bound == 50], new_trial[new_trial.bound < 50]
    assert len(elites) == min(3, table.survivors[0])
    expected = [elites.seconds.median() + 0.01] * (table.configs[1] - len(elites))
    assert list(challengers.bound) == pytest.approx(expected)


def test_capped_racing_finds_the_optimum():
    others = [
        tune_in_process(SimulatedSolver(), instances=range(4), cutoff=50.0, runs=900, seed=seed)
        for seed in (1, 2)
    ]
    assert max(map(compute_distance, [tune_run_time(), *others])) < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_added_budget_keeps_the_elites_and_their_runs(seed):
    run_count = tune_in_process(runs=600, seed=seed, out="first").summary["evidence"]["runs"]
    for added_runs in (6, 40, 400):
        output_directory = shutil.copytree("first", f"extended{added_runs}")
        extended = tune_in_process(runs=600 + added_runs, seed=seed, out=output_directory)
        assert len(extended.made) < 600
        assert extended.summary["evidence"]["runs"] >= run_count


@pytest.mark.parametrize("seed", range(2))
def test_deterministic_function_without_instances_is_solved_with_one_run_per_config(seed):
    result = tune_in_process(
        lambda x, y: (x - 1) ** 2 + (y + 2) ** 2, deterministic=True, runs=200, seed=seed
    )
    assert len({task.config for task in result.made}) == result.runs > 190
    assert compute_distance(result) < 0.1
