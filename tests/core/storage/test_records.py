"""Format 2 stores raw metrics, and has room for several objectives, constraints, fidelity and imported runs."""

from dataclasses import replace
from pathlib import Path

import pytest
from support import PLANE, tune_in_process

from tunery.core.objective import Constraint, Fidelity, Objective
from tunery.core.storage import RunRecord, Store, StoreReader
from tunery.core.storage.records import TrajectoryPoint


def report_metrics(x, y):
    return {"cost": x, "size": y, "seconds": 2.0}


@pytest.mark.parametrize("objective", ["cost", "size", "cost@-5..5,size@-5..5"])
def test_runs_store_raw_metrics_whatever_the_objective(objective):
    tune_in_process(report_metrics, PLANE, tuner="random", runs=10, objective=objective, out="result")
    with StoreReader(Path("result")) as store:
        runs = list(store.iterate_runs())
        configs = [store.get_config(run.config_id) for run in runs]
    values = [[run.get_value(Objective(metric)) for metric in ("cost", "size", "seconds")] for run in runs]
    assert values == [[config["x"], config["y"], 2.0] for config in configs]
    assert len(runs) == 10


def test_info_keeps_objectives_constraints_and_fidelity():
    info = replace(
        tune_in_process(tuner="random", runs=5).info,
        objectives=(Objective("accuracy", maximize=True), Objective("seconds")),
        constraints=(Constraint("seconds", "<=", 3.0, quantile=0.9),),
        fidelity=Fidelity("epochs", 1, 81),
    )
    with Store(Path("result")) as store:
        store.start_runs(info)
    with StoreReader(Path("result")) as store:
        assert store.get_info() == info


def test_run_keeps_its_fidelity_and_source():
    with Store(Path("result")) as store:
        source_id = store.add_source({"path": "earlier"})
        store.add_run(
            run := RunRecord(0, 0, 1, 0, 7, None, "ok", 1.5, 0.1, None, None, None, 0.1, 0.2, 9.0, source_id)
        )
    with StoreReader(Path("result")) as store:
        assert (list(store.iterate_runs()), store.get_sources()) == ([run], {source_id: {"path": "earlier"}})


def test_recommendation_of_several_configs_has_its_first_as_incumbent():
    with Store(Path("result")) as store:
        for rank, config_id in enumerate([5, 6]):
            store.add_trajectory_point(TrajectoryPoint(10, 1.0, 1.0, config_id), rank)
        assert store.get_incumbent_id() == 5
