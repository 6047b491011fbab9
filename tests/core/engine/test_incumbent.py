"""Starting a tuner again on stored runs."""

import pytest
from support import SimulatedKill, make_scripted_tuner, tune_in_process

OPTIMUM = {"x": 1.0, "y": -2.0}
POOR = {"x": 3.0, "y": 0.0}


def recommend_after(config, trial_count):
    def body(engine):
        engine.evaluate([config], engine.trials(trial_count))
        engine.recommend(config)

    return make_scripted_tuner(body)


@pytest.mark.parametrize(
    ("first", "second", "second_trial_count", "expected"),
    [
        (OPTIMUM, POOR, 1, OPTIMUM),
        (OPTIMUM, POOR, 30, OPTIMUM),
        (POOR, OPTIMUM, 1, POOR),
        (POOR, OPTIMUM, 5, OPTIMUM),
        (POOR, OPTIMUM, 30, OPTIMUM),
    ],
)
def test_restart_replaces_the_incumbent_only_on_evidence(first, second, second_trial_count, expected):
    tune_in_process(tuner=recommend_after(first, 20), runs=100, out="result")
    result = tune_in_process(
        tuner=recommend_after(second, second_trial_count), runs=100, out="result", restart=True
    )
    assert result.best == expected
    assert result.trajectory.x.iloc[-1] == expected["x"]


@pytest.mark.parametrize("tuner", ["random", "iterated-race", "auto"])
def test_restart_with_few_runs_left_is_no_worse_than_the_stored_result(tuner):
    def compute_distance(config):
        return (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2

    for seed in range(3):
        call = {"tuner": tuner, "seed": seed, "out": f"result-{seed}"}
        before = compute_distance(tune_in_process(runs=150, **call).best)
        assert compute_distance(tune_in_process(runs=160, restart=True, **call).best) < before + 0.2


def test_diverged_replay_keeps_the_incumbent_even_if_the_tuner_catches_exceptions():
    def first_version(engine):
        recommend_after(OPTIMUM, 20).body(engine)
        engine.evaluate([POOR], engine.trials(9))

    def second_version(engine):
        engine.recommend(POOR)
        try:
            engine.evaluate([POOR], engine.trials(3))
        except Exception:
            pytest.fail("the divergence reached the tuner as an Exception")

    with pytest.raises(SimulatedKill):
        tune_in_process(
            tuner=make_scripted_tuner(first_version), runs=30, out="result", executor={"die_after": 25}
        )
    result = tune_in_process(tuner=make_scripted_tuner(second_version), runs=30, out="result")
    assert (result.best, result.summary["earlier_runs"]) == (OPTIMUM, 25)
