import itertools
import math
from contextlib import suppress
from dataclasses import dataclass

from engine_support import TIMED, make_point
from hypothesis import HealthCheck, given, settings, strategies as st
from support import (
    SimulatedKill,
    SimulatedSolver,
    read_stored_runs,
    tune_in_process,
)

from tunery import BudgetSpent, Request
from tunery.core.engine.chain import Chain, Stage

output_directories = (f"out-{number}" for number in itertools.count())


few_examples = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


@dataclass(frozen=True)
class Pipeline:
    """Keeps several runs in flight, and steers by all that the engine lets it observe."""

    asynchronous: bool = False

    def tune(self, engine):
        best = (math.inf, engine.space.config(make_point(0.0)))
        while True:
            with suppress(BudgetSpent):
                while engine.outstanding < 4:
                    step = engine.rng.normal(0, 0.3 + engine.runs_left() / 100, 2)
                    (moved,) = engine.space.adapt(
                        [make_point(best[1]["x"] + step[0], best[1]["y"] + step[1])]
                    )
                    engine.submit([Request(moved, engine.trials(1)[0])])
            if not engine.outstanding:
                return
            run = engine.collect(asynchronous=self.asynchronous)
            best = min(best, (run.cost, run.config), key=lambda pair: pair[0])
            engine.recommend(best[1])


TUNERS = st.sampled_from(
    ["auto", "random", "race", "iterated-race", "random:share=0.3+iterated-race", Pipeline()]
)


@few_examples
@given(TUNERS, st.integers(10, 250), st.lists(st.integers(0, 120), min_size=1, max_size=3), st.booleans())
def test_interrupted_tuning_equals_uninterrupted_one_at_any_worker_count(tuner, runs, kill_counts, timed):
    call = {"target": SimulatedSolver(), **TIMED} if timed else {}
    uninterrupted = tune_in_process(tuner=tuner, runs=runs, executor={"workers": 1}, **call)
    out = next(output_directories)
    for seed, kill_count in enumerate(kill_counts):
        with suppress(SimulatedKill):
            tune_in_process(
                tuner=tuner,
                runs=runs,
                out=out,
                executor={"workers": 7, "seed": seed, "die_after": kill_count},
                **call,
            )
    before = len(read_stored_runs(out))
    resumed = tune_in_process(tuner=tuner, runs=runs, out=out, **call)
    assert (resumed.best, resumed.runs, resumed.stop) == (
        uninterrupted.best,
        uninterrupted.runs,
        uninterrupted.stop,
    )
    assert read_stored_runs(out) == read_stored_runs(uninterrupted.folder)
    assert list(resumed.trajectory.runs) == list(uninterrupted.trajectory.runs)
    assert len(resumed.made) == uninterrupted.runs - before <= runs - before


@few_examples
@given(st.integers(1, 70), st.integers(0, 99))
def test_timing_dependent_observations_are_replayed(kill_count, seed):
    chain = Chain((Stage("first", Pipeline(True)), Stage("second", Pipeline(True))))
    call = {
        "target": SimulatedSolver(),
        "tuner": chain,
        "target_seconds": 60,
        "out": next(output_directories),
        **TIMED,
    }
    with suppress(SimulatedKill):
        tune_in_process(executor={"seed": seed, "die_after": kill_count}, **call)
    before = read_stored_runs(call["out"])
    result = tune_in_process(executor={"seed": seed + 1}, **call)
    assert set(before) <= set(read_stored_runs(call["out"]))
    assert 55 < result.summary["target_seconds"] < 65
