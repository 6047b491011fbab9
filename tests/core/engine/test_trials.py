import pytest
from engine_support import make_point
from support import (
    make_scripted_tuner,
    tune_in_process,
)


def test_shared_trials_are_independent_of_the_tuner_and_cover_all_instances():
    sequences = []

    def body(engine):
        engine.rng.random(len(sequences) * 7)
        fresh = engine.fresh_trials(2, 3 * len(sequences))
        sequences.append(trials := engine.trials(12))
        assert {trial.instance for trial in fresh} <= {2}
        assert len({*fresh, *trials}) == len(fresh) + 12
        engine.evaluate([make_point(0.0)], trials[:1])

    for _ in range(2):
        tune_in_process(tuner=make_scripted_tuner(body), runs=5)
    assert sequences[0] == sequences[1]
    assert all({trial.instance for trial in sequences[0][i : i + 4]} == {0, 1, 2, 3} for i in (0, 4, 8))


@pytest.mark.parametrize("tuner", ["auto", "iterated-race"])
def test_deterministic_target_runs_a_config_once_per_instance(tuner):
    result = tune_in_process(tuner=tuner, runs=300, deterministic=True)
    assert len({(task.config, task.instance) for task in result.made}) == len(result.made) > 280
