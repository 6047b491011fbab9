"""`Race` repeats each race of a real irace tuning, given the same configs and trials."""

import random
from dataclasses import dataclass, field
from itertools import pairwise

import pytest
from support import PLANE, make_scripted_tuner, tune_in_process

from tunery.core.algorithms.racing import Race, RaceRules
from tunery.tuners.external.irace_tuner import IraceSession

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("rscript")]

RUN_COUNT = 400
ITERATION_COUNT = 3
MIN_SURVIVORS = 3


def compute_cost(x, y, instance, seed):
    return (x - 1) ** 2 + (y + 2) ** 2 + 10 * instance + random.Random(f"{seed}{x}{y}").gauss(0, 0.03)


@dataclass
class RecordedRace:
    """One of irace's races: the elites that entered it, and its runs as pairs of config and trial."""

    elites: list
    runs: list = field(default_factory=list)


def record_irace_races(monkeypatch, test, seed):
    races, run_experiments = [], IraceSession.run_experiments

    def run_and_record(session, experiments):
        results = run_experiments(session, experiments)
        runs = [(experiment.config, experiment.trial) for experiment in experiments]
        known_configs = {config for race in races for config, _ in race.runs}
        if any(config not in known_configs for config, _ in runs):
            outcome = session.engine.outcome
            races.append(RecordedRace([outcome.best, *outcome.runners_up] if races else []))
        races[-1].runs += runs
        return results

    monkeypatch.setattr(IraceSession, "run_experiments", run_and_record)
    tune_in_process(
        compute_cost, PLANE, instances=range(4), tuner=f"irace:test={test}", runs=RUN_COUNT, seed=seed
    )
    return races


@pytest.mark.parametrize("test", ["friedman", "t"])
@pytest.mark.parametrize("seed", range(3))
def test_race_has_the_same_runs_and_elites_as_irace(monkeypatch, test, seed):
    races = record_irace_races(monkeypatch, test, seed)
    assert len(races) >= ITERATION_COUNT
    rules = RaceRules(test=test, min_survivors=MIN_SURVIVORS, max_idle_tests=2)
    compared_indices = []

    def repeat_races(engine):
        records, remaining_runs, trial_count = {}, RUN_COUNT, 0
        # The last race is skipped, because it cannot be distinguished from the post-selection race.
        for index, (recorded, following) in enumerate(pairwise(races)):
            configs = list(dict.fromkeys([*recorded.elites, *(config for config, _ in recorded.runs)]))
            trials = dict.fromkeys(
                [*(trial for _, trial in recorded.runs), *engine.trials(trial_count + 200)]
            )
            race = Race(engine, configs, rules, {elite: records[elite] for elite in recorded.elites})
            race.run(trials, remaining_runs // max(ITERATION_COUNT - index, 1))
            records = dict(zip(race.configs, race.records, strict=True))
            runs = {(config, trial) for config in configs for trial in records[config]}
            earlier_runs = {run for earlier in races[:index] for run in earlier.runs}
            assert runs - earlier_runs == set(recorded.runs), f"race {index + 1}"
            assert race.rank_survivors()[:MIN_SURVIVORS] == following.elites, f"race {index + 1}"
            remaining_runs -= len(recorded.runs)
            trial_count = len({trial for _, trial in earlier_runs | runs})
            compared_indices.append(index)

    tuner = make_scripted_tuner(repeat_races)
    tune_in_process(compute_cost, PLANE, instances=range(4), tuner=tuner, runs=10 * RUN_COUNT, seed=seed)
    assert len(compared_indices) == len(races) - 1
