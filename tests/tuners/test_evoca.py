import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from support import PLANE, make_scripted_tuner, tune_in_process

import tunery
from tunery import Categorical, Integer, Real, Space
from tunery.tuners.evoca import Evoca, EvocaSearch, Fitness, compute_wheel_weights

ONE_WORKER = {"workers": 1}


def run_with_search(body, target=lambda config: 1.0, space=PLANE, options=None, **settings):
    def tune(engine):
        body(EvocaSearch(options or Evoca(), engine))
        engine.evaluate([engine.default], engine.trials(1))

    return tune_in_process(
        target, space, tuner=make_scripted_tuner(tune), runs=100_000, executor=ONE_WORKER, **settings
    )


@pytest.mark.parametrize(
    ("parameter", "size"),
    [(Integer("n", 1, 3), 10), (Integer("n", 1, 14), 14), (Integer("n", 1, 99), 20), (Real("x", 0, 1), 11)],
)
def test_population_size_is_the_largest_domain_size_clipped_to_10_to_20(parameter, size):
    def body(search):
        assert len(search.sample_initial_design()) == size

    run_with_search(body, space=[parameter, Categorical("c", ["a", "b"])])


@pytest.mark.parametrize("forbidden", [(), "c == 'a' and x > 0.45"])
def test_initial_design_is_a_latin_hypercube(forbidden):
    parameters = [Real("x", 0, 1), Real("y", 0, 1), Real("tiny", 0, 0.001), Categorical("c", ["a", "b", "c"])]
    space = Space([*parameters, Integer("n", 0, 4), Real("rate", 0.1, 1, log=True)], forbidden)

    def body(search):
        configs = [space.config(config) for _, config in search.sample_initial_design()]
        columns = {name: [config[name] for config in configs] for name in space.names}
        assert sorted(columns["x"]) == sorted(columns["y"]) == [n / 10 for n in range(11)]
        assert columns["x"] != columns["y"]
        assert sorted(columns["tiny"]) == [n / 10_000 for n in range(11)]
        assert sorted(Counter(columns["c"]).values()) == [3, 4, 4]
        assert sorted(Counter(columns["n"]).values()) == [2, 2, 2, 2, 3]
        assert {0.1, 0.2, 1} < set(columns["rate"]) <= {n / 10 for n in range(11)}

    for seed in range(5):
        run_with_search(body, space=space, seed=seed)


def compute_noisy_cost(x, y, seed):
    return x * x + y * y + seed % 100 / 10


@cache
def record_evaluations():
    """Return the result of a tuning, and its runs in groups of three."""
    result = tune_in_process(compute_noisy_cost, tuner="evoca", runs=600, executor=ONE_WORKER)
    return result, [result.made[start : start + 3] for start in range(0, 600, 3)]


def test_each_evaluation_runs_one_config_on_three_new_trials():
    result, evaluations = record_evaluations()
    assert len({task.seed for task in result.made}) == 600
    assert all(len({task.config for task in tasks}) == 1 for tasks in evaluations)


def test_config_of_the_best_evaluation_is_recommended():
    result, evaluations = record_evaluations()
    best = min(evaluations, key=lambda tasks: sum(compute_noisy_cost(**t.config, seed=t.seed) for t in tasks))
    assert result.best == best[0].config


def test_precision_rises_from_one_decimal_to_four_after_the_initial_design():
    _, evaluations = record_evaluations()
    values = [tasks[0].config["x"] for tasks in evaluations]
    assert all(x == round(x, 1) for x in values[:20]) and all(x == round(x, 4) for x in values)
    assert any(x != round(x, 3) for x in values[20:])


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ([1, 2, 4], [4, 3, 1]),
        ([-6, -3, 0], [8, 5, 2]),
        ([0, 0], [1, 1]),
        ([-2, -2], [1, 1]),
        ([1, math.inf, 3], [3, 0, 1]),
        ([math.inf, math.inf], [1, 1]),
    ],
)
def test_wheel_weight_is_min_plus_max_minus_cost(costs, expected):
    fitnesses = [Fitness(3, 0.0) if cost == math.inf else Fitness(0, cost) for cost in costs]
    assert compute_wheel_weights(fitnesses) == expected


def test_crossover_draws_each_parameter_independently_by_roulette_wheel():
    def body(search):
        search.initialize_population()
        children = np.array([search.create_child()[0] for _ in range(4000)])
        states = np.array([member.state for member in search.members])
        weights = 3 - (1 + states[:, 0])
        probabilities = weights / weights.sum()
        for column in range(2):
            shares = (children[:, column, None] == states[:, column]).mean(axis=0)
            assert shares == pytest.approx(probabilities, abs=0.02)
        clone_share = (children[:, None] == states).all(axis=2).any(axis=1).mean()
        assert clone_share == pytest.approx((probabilities**2).sum(), abs=0.02)

    run_with_search(body, lambda x, y: 1 + x, [Real("x", 0, 1), Real("y", 0, 1)])


def compute_exact_cost(config):
    return (config["x"] - 0.33) ** 2 + (config["n"] - 1) ** 2


@cache
def record_generations():
    """Return 150 generations, each as the population before it, its child, its mutants and the population after."""
    evaluated, generations = [], []

    def target(config):
        evaluated.append(tunery.Config(config))
        return compute_exact_cost(config)

    def body(search):
        search.initialize_population()
        for _ in range(150):
            before = [member.config for member in search.members]
            evaluated.clear()
            search.run_generation()
            generations.append(
                (before, evaluated[0], evaluated[1:], [member.config for member in search.members])
            )

    run_with_search(body, target, [Real("x", 0, 1), Integer("n", 0, 2)], Evoca(trials=1))
    assert len(generations) == 150
    return generations


def is_improvement(child, mutants):
    return bool(mutants) and compute_exact_cost(mutants[-1]) < compute_exact_cost(child)


def test_population_stays_sorted():
    for before, *_ in record_generations():
        assert before == sorted(before, key=compute_exact_cost)


def test_mutation_changes_one_parameter_at_most_once_per_level():
    for _, child, mutants, _ in record_generations():
        changed_names = {name for mutant in mutants for name in child if mutant[name] != child[name]}
        assert len(changed_names) <= 1 and len(mutants) <= (3 if changed_names == {"n"} else 11)


def test_mutation_stops_at_the_first_improvement():
    outcomes = set()
    for _, child, mutants, _ in record_generations():
        assert all(compute_exact_cost(mutant) >= compute_exact_cost(child) for mutant in mutants[:-1])
        outcomes.add((is_improvement(child, mutants), len(mutants) == 11))
    assert outcomes >= {(True, False), (False, True)}


def test_child_replaces_the_worst_member_and_a_better_mutant_the_second_worst():
    for before, child, mutants, after in record_generations():
        expected = [*before[:-2], mutants[-1] if is_improvement(child, mutants) else before[-2], child]
        assert Counter(after) == Counter(expected)


def test_initial_config_joins_the_first_batch_without_enlarging_the_population():
    def body(search):
        batch_sizes, run = [], search.engine.run

        def record_and_run(requests):
            batch_sizes.append(len(requests))
            return run(requests)

        search.engine.run = record_and_run
        search.initialize_population()
        assert (batch_sizes, len(search.members)) == ([3 * 21], 20)

    run_with_search(body, lambda x, y: x * x + y * y, initial=[{"x": 0.012345, "y": 0.0}])


def test_initial_config_is_not_rounded():
    start = {"x": 0.012345, "y": 0.0}
    result = run_with_search(EvocaSearch.initialize_population, lambda x, y: x * x + y * y, initial=[start])
    assert result.best == start


def test_config_that_is_rejected_later_loses_its_fitness():
    rejected_states = []

    def target(x, y):
        return tunery.Measurement(status=tunery.Status.REJECTED) if (x, y) in rejected_states else x + y

    def body(search):
        search.initialize_population()
        best, second = search.members[:2]
        rejected_states.append(best.state)
        search.create_child = lambda: (best.state, best.config)
        search.find_better_mutant = lambda child: None
        search.run_generation()
        assert search.engine.outcome.best == second.config

    run_with_search(body, target)


def test_precision_below_initial_precision_is_refused():
    with pytest.raises(tunery.InputError, match="initial_precision"):
        tune_in_process(tuner="evoca:precision=0", runs=10)
