"""The wrapper of SMAC3, with the real package."""

import math

import pytest
from support import SimulatedSolver, make_scripted_tuner, tune_in_process

import tunery
from tunery.tuners.external.smac_tuner import build_instance_features

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("use_features", "scale"), [(True, 10.0), (False, 1)])
def test_smac_gets_the_informative_features_or_else_the_indices(use_features, scale):
    def body(engine):
        engine.features = [
            {"size": 10.0 * i, "constant": 1.0, "partial": [1.0, math.nan][i % 2]} for i in range(4)
        ]
        assert build_instance_features(engine, use_features) == {str(i): [scale * i] for i in range(4)}
        engine.evaluate([engine.default], engine.trials(1))

    assert tune_in_process(tuner=make_scripted_tuner(body), runs=1).runs == 1


@pytest.mark.parametrize("instance_count", [3, 20])
def test_smac_accepts_more_features_than_pca_components(instance_count):
    assert (
        tune_in_process("conditional", None, tuner="smac", runs=40, instances=range(instance_count)).runs
        == 40
    )


def test_first_run_of_a_challenger_is_bounded_by_the_time_of_an_incumbent():
    result = tune_in_process(
        SimulatedSolver(), instances=range(20), cutoff=100.0, tuner="smac:capping=true", runs=30
    )
    history = result.history
    capped = history[history.status == "capped"]
    assert len(capped) > 3
    first_runs = capped[~history.duplicated(["x", "y"])[capped.index]]
    assert len(first_runs) > 0
    for run in first_runs.itertuples():
        finished = history[(history.seed == run.seed) & (history.status == "ok")]
        assert (finished.seconds + 0.01 - run.bound).abs().min() < 1e-9


def test_incumbent_that_is_rejected_late_is_replaced():
    default_runs = []

    def compute_cost(x, y, instance):
        if (x, y) != (4, 4):
            return 10 + x * x
        default_runs.append(instance)
        return tunery.Measurement(status=tunery.Status.REJECTED) if len(default_runs) == 5 else -1000

    result = tune_in_process(compute_cost, instances=range(20), tuner="smac", runs=30)
    assert (len(default_runs), result.runs, result.summary["chosen_by"]) == (5, 30, "the tuner")
    assert result.best != {"x": 4, "y": 4}
