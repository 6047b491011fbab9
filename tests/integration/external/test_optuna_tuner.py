"""The wrapper of Optuna, with the real package."""

import math
from collections import Counter

import pytest
from support import tune_in_process
lazy import optuna

import tunery

pytestmark = pytest.mark.slow


def test_configs_equal_those_of_standalone_optuna(monkeypatch):
    def compute_value(trial):
        x = trial.suggest_float("x", -5, 5)
        return x * x + trial.suggest_float("y", -5, 5)

    monkeypatch.setattr("tunery.tuners.external.optuna_tuner.draw_seed", lambda engine: 7)
    result = tune_in_process(
        lambda x, y: x * x + y, tuner="optuna:trials=1", runs=40, executor={"workers": 1}
    )
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=7))
    study.optimize(compute_value, 40)
    assert [task.config for task in result.made] == [trial.params for trial in study.trials]
    assert result.best == study.best_params


def test_pruner_stops_bad_configs_early_but_not_the_best():
    result = tune_in_process(tuner="optuna:pruner=wilcoxon,trials=20", runs=500)
    run_counts = Counter(task.config for task in result.made)
    assert len(run_counts) > 1.5 * 500 / 20
    assert run_counts[tunery.Config(result.best)] == 20


@pytest.mark.parametrize("sampler", ["random", "qmc", "nsgaii"])
def test_named_sampler_tunes_and_depends_on_the_seed(sampler):
    first, second = (
        tune_in_process(tuner=f"optuna:sampler={sampler}", runs=400, seed=seed) for seed in (1, 2)
    )
    assert first.runs == 400 and math.dist((first.best["x"], first.best["y"]), (1, -2)) < 2
    assert first.best != second.best


def test_earlier_failures_stay_worse_than_all_later_successes(monkeypatch):
    studies, create_study = [], optuna.create_study

    def record_study(**options):
        studies.append(create_study(**options))
        return studies[-1]

    def compute_cost(is_checked, size, instance):
        if not is_checked and instance % 2:
            raise MemoryError
        return (500 if instance % 2 else 1) * (1 + size + is_checked)

    monkeypatch.setattr(optuna, "create_study", record_study)
    space = [tunery.Categorical("is_checked", [True, False]), tunery.Real("size", 0, 1)]
    initial = [{"is_checked": False, "size": 0.2}]
    tune_in_process(
        compute_cost, space, tuner="optuna:trials=2", runs=30, instances=range(2), initial=initial
    )
    values_by_choice = {0: [], 1: []}
    for trial in studies[-1].get_trials(states=[optuna.trial.TrialState.COMPLETE]):
        values_by_choice[trial.params["is_checked"]].append(trial.value)
    assert min(values_by_choice[1]) > max(values_by_choice[0])
