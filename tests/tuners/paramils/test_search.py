import math
import random
from collections import Counter

import pytest
from support import PLANE, SimulatedSolver, make_scripted_tuner, tune_in_process

import tunery
from tunery import Integer, Real, Space
from tunery.tuners.paramils import ParamIls
from tunery.tuners.paramils.grid import Grid
from tunery.tuners.paramils.search import ParamIlsSearch

CUBE = Space([Real(f"x{index}", 0, 1) for index in range(10)])


def test_local_optimum_gets_the_bonus_runs():
    def body(engine):
        search = ParamIlsSearch(ParamIls(), engine)
        start = search.grid.to_point(engine.default)
        record = search.comparator.get_record(start.config)
        search.criterion.run_initial_trials(record)
        assert search.run_local_search(start) == start
        assert record.trial_count == 1 + 4

    tune_in_process(lambda n: n, [Integer("n", 0, 4, default=0)], tuner=make_scripted_tuner(body), runs=100)


def record_decisions(options, **settings):
    decisions = []

    class RecordingSearch(ParamIlsSearch):
        def _is_better(self, challenger, current):
            is_better = super()._is_better(challenger, current)
            decisions.append((challenger.config, is_better, self.comparator.incumbent.config))
            return is_better

    tuner = make_scripted_tuner(lambda engine: RecordingSearch(options, engine).run())
    tune_in_process(SimulatedSolver(), PLANE, tuner=tuner, instances=range(4), cutoff=8, **settings)
    return decisions


@pytest.mark.parametrize("variant", ["focused", "basic"])
@pytest.mark.parametrize("seed", range(3))
def test_trajectory_preserving_capping_makes_the_same_decisions_in_less_time(variant, seed):
    uncapped, capped = (
        record_decisions(ParamIls(variant, levels=25, capping=capping), target_seconds=800, seed=seed)
        for capping in ("off", "preserving")
    )
    assert 10 < len(uncapped) < len(capped)
    assert capped[: len(uncapped)] == uncapped


def test_incumbent_runs_first_on_every_trial():
    seen_trials = set()

    def body(engine):
        search, run = ParamIlsSearch(ParamIls(), engine), engine.run

        def check_and_run(requests):
            for config, trial, _ in requests:
                assert trial in seen_trials or not seen_trials or config == search.comparator.incumbent.config
                seen_trials.add(trial)
            return run(requests)

        engine.run = check_and_run
        search.run()

    tune_in_process(tuner=make_scripted_tuner(body), runs=600)
    assert len(seen_trials) > 20


def test_best_config_has_the_most_runs():
    result = tune_in_process(tuner="paramils", runs=600)
    run_counts = Counter(task.config for task in result.made)
    assert run_counts[result.best] == max(run_counts.values()) > 20


def test_basic_ils_runs_every_config_on_the_same_trials_in_one_batch():
    batch_sizes = []

    def body(engine):
        run = engine.run

        def record_and_run(requests):
            batch_sizes.append(len(requests))
            return run(requests)

        engine.run = record_and_run
        ParamIls("basic", trials=5, levels=50).tune(engine)

    result = tune_in_process(tuner=make_scripted_tuner(body), runs=200)
    assert set(batch_sizes) == {5}
    assert len({task.seed for task in result.made}) == 5


@pytest.mark.parametrize(("option", "message"), [("trials=5", "variant=basic"), ("variant=fast", "focused")])
def test_invalid_option_is_refused_with_the_alternative(option, message):
    with pytest.raises(tunery.TuneryError, match=message):
        tune_in_process(tuner=f"paramils:{option}", runs=10)


def test_local_search_moves_on_a_plateau_and_terminates():
    def body(engine):
        search = ParamIlsSearch(ParamIls("basic", trials=1), engine)
        start = search.grid.to_point(engine.default)
        assert search.run_local_search(start) != start

    assert tune_in_process(lambda x, y: 0.0, tuner=make_scripted_tuner(body), runs=1000).runs <= 8 * 8


def record_moves(monkeypatch, restart, runs):
    """Tune a random landscape. Return the result, and the moves: "random", or a perturbation's length."""
    moves, perturb_point, sample_point = [], Grid.perturb_point, Grid.sample_point

    def record_perturbation(grid, point, step_count, rng):
        moves.append(step_count)
        return perturb_point(grid, point, step_count, rng)

    def record_sample(grid, point, rng):
        moves.append("random")
        return sample_point(grid, point, rng)

    monkeypatch.setattr(Grid, "perturb_point", record_perturbation)
    monkeypatch.setattr(Grid, "sample_point", record_sample)
    tuner = ParamIls("basic", 1, levels=2, restart=restart)
    return tune_in_process(
        lambda config: random.Random(str(config)).random(), CUBE, tuner=tuner, runs=runs
    ), moves


def test_search_starts_with_the_default_and_ten_random_configs_and_perturbs_by_three_steps(monkeypatch):
    result, moves = record_moves(monkeypatch, restart=0.2, runs=80)
    assert result.made[0].config == CUBE.default
    assert moves[:11] == [*["random"] * 10, 3]


@pytest.mark.parametrize(("restart", "min_rate", "max_rate"), [(0, 0, 0), (0.2, 0.1, 0.3), (1, 0.95, 1)])
def test_search_restarts_with_the_configured_probability(monkeypatch, restart, min_rate, max_rate):
    _, moves = record_moves(monkeypatch, restart, runs=700)
    iteration_count = moves.count(3)
    assert math.floor(min_rate * iteration_count) <= moves[10:].count("random") <= max_rate * iteration_count
