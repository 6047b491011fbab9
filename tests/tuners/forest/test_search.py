"""The rules of `forest`, checked is_capping the runs that it requests."""

import itertools
import math
import random
from collections import defaultdict

import numpy as np
import pytest
from support import PLANE, SimulatedSolver, tune_in_process

import tunery
from tunery import Integer, Measurement, Status
from tunery.tuners.forest import Forest, search as forest

ONE_WORKER = {"workers": 1}


def compute_regret(config):
    return (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2


def compute_exact_cost(x, y, seed):
    return compute_regret({"x": x, "y": y})


def record_runs(tuner, target=compute_exact_cost, **settings):
    return tune_in_process(target, tuner=tuner, executor=ONE_WORKER, **settings).made


def group_seeds_by_config(tasks):
    """Return the seeds of each config, in the order of the configs' first runs."""
    seeds = defaultdict(list)
    for task in tasks:
        seeds[task.config].append(task.seed)
    return seeds


def compute_noisy_cost(x, y, seed):
    return compute_exact_cost(x, y, seed) + random.Random(f"{seed}{x}{y}").gauss(0, 5)


def test_forest_races_each_challenger_on_doubling_batches_of_the_incumbents_trials():
    first, *tasks = record_runs("forest", compute_noisy_cost, runs=400)
    incumbent, seeds, elimination_counts, replacement_count = first.config, [first.seed], set(), 0
    while len(tasks) > len(seeds) + 2:
        incumbent_task = tasks.pop(0)
        assert incumbent_task.config == incumbent and incumbent_task.seed not in seeds
        seeds.append(incumbent_task.seed)
        challenger, challenger_seeds = tasks[0].config, []
        for size in (2**power for power in itertools.count()):
            batch = [tasks.pop(0) for _ in range(min(size, len(seeds) - len(challenger_seeds)))]
            assert {task.config for task in batch} == {challenger}
            challenger_seeds += [task.seed for task in batch]
            assert len(set(challenger_seeds) & set(seeds)) == len(challenger_seeds)
            if (
                sum(
                    compute_noisy_cost(**challenger, seed=seed) - compute_noisy_cost(**incumbent, seed=seed)
                    for seed in challenger_seeds
                )
                > 0
            ):
                elimination_counts.add(len(challenger_seeds))
                break
            if len(challenger_seeds) == len(seeds):
                incumbent, replacement_count = challenger, replacement_count + 1
                break
    assert elimination_counts >= {1, 3, 7} and replacement_count > 1


@pytest.mark.parametrize("seed", range(2))
def test_forest_interleaves_model_based_and_random_challengers(seed):
    challengers = list(group_seeds_by_config(record_runs("forest:most_trials=1", runs=121, seed=seed)))[41:]
    model_regret, random_regret = (
        np.median([compute_regret(config) for config in challengers[offset::2]]) for offset in (0, 1)
    )
    assert model_regret < 3 and random_regret > 10


@pytest.fixture(scope="module")
def training_samples(tmp_path_factory):
    """The task, input row, log cost and uncapped run time of each sample in the last fit of the forest."""
    fits = []

    class RecordingRegressor(forest.RandomForestRegressor):
        def fit(self, rows, costs):
            fits.append((rows, costs))
            return super().fit(rows, costs)

    features = {str(i): {"size": 100 + i, "same": 1} for i in range(3)}
    settings = {"runs": 80, "cutoff": 100, "instances": range(3), "out": tmp_path_factory.mktemp("fits")}
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(forest, "RandomForestRegressor", RecordingRegressor)
        tasks = record_runs("forest", SimulatedSolver(), features=features, **settings)
    return [
        (task, row, cost, SimulatedSolver().run(tunery.Job(task.config, task.instance, task.seed)).seconds)
        for task, row, cost in zip(tasks, *fits[-1], strict=False)
    ]


def test_forest_inputs_are_the_parameters_and_the_varying_features(training_samples):
    assert {len(row) for _, row, _, _ in training_samples} == {3}
    for task, row, _, _ in training_samples:
        assert row == pytest.approx([task.config["x"] / 10, task.config["y"] / 10, 100 + task.instance])


def test_forest_imputes_censored_runs_above_their_bounds(training_samples):
    censored = [(cost, task.bound) for task, _, cost, seconds in training_samples if seconds > task.bound]
    assert len(censored) > 5
    assert all(math.exp(cost) > 2 * bound for cost, bound in censored)


def test_forest_fits_the_log_run_time_of_finished_runs(training_samples):
    costs, run_times = np.transpose(
        [(cost, seconds) for task, _, cost, seconds in training_samples if seconds <= task.bound]
    )
    assert np.exp(costs) == pytest.approx(run_times)


def tune_with_and_without_capping(seed, tmp_path_factory):
    # The initial configs are the first challengers, so the surrogate proposes none.
    initial = [dict(config) for config in PLANE.sample(40, np.random.default_rng(seed))]
    settings = {"runs": 80, "cutoff": 100, "instances": range(3), "initial": initial, "executor": ONE_WORKER}
    return [
        tune_in_process(
            SimulatedSolver(),
            tuner=Forest(capping=is_capping),
            out=tmp_path_factory.mktemp("capping"),
            seed=seed,
            **settings,
        )
        for is_capping in (True, False)
    ]


@pytest.fixture(scope="module", params=range(2))
def capped_and_uncapped(request, tmp_path_factory):
    return tune_with_and_without_capping(request.param, tmp_path_factory)


def test_forest_capping_changes_no_decision(capped_and_uncapped):
    capped, uncapped = capped_and_uncapped
    assert [(task.config, task.seed) for task in capped.made] == [
        (task.config, task.seed) for task in uncapped.made
    ]
    assert capped.best == uncapped.best


def test_forest_without_capping_censors_no_run(capped_and_uncapped):
    _, uncapped = capped_and_uncapped
    assert not uncapped.summary["statuses"].get("capped")


@pytest.mark.slow
def test_forest_capping_halves_the_target_time_for_most_seeds(tmp_path_factory):
    pairs = [tune_with_and_without_capping(seed, tmp_path_factory) for seed in range(10)]
    ratios = [
        capped.summary["target_seconds"] / uncapped.summary["target_seconds"] for capped, uncapped in pairs
    ]
    assert max(ratios) < 1
    assert sum(ratio < 0.5 for ratio in ratios) >= 6


def test_forest_restores_the_previous_incumbent_after_a_rejection():
    calls = itertools.count(1)

    def target(k, seed):
        return Measurement(status=Status.REJECTED) if k == 0 and next(calls) == 3 else k

    initial = [{"k": k} for k in (1, 0, 9, 8, 7)]
    result = tune_in_process(
        target, [Integer("k", 0, 9)], tuner="forest", initial=initial, runs=12, executor=ONE_WORKER
    )
    assert [task.config["k"] for task in result.made] == [1, 1, 0, 0, 0, 1, 9, 1, 8, 1, 7, 1]
    assert result.best["k"] == 1
