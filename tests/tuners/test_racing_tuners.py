"""What `random`, `race` and `iterated-race` must all do."""

import random

import pytest
from support import tune_in_process

import tunery

TUNERS = ["random", "race", "iterated-race"]
SMALL_SPACE = tunery.Space([tunery.Integer("x", 0, 2), tunery.Categorical("y", [-2, 0])])


@pytest.mark.parametrize("tuner", ["random", "iterated-race"])
@pytest.mark.parametrize("tuning_seed", range(2))
def test_small_space_is_enumerated_and_the_remaining_budget_goes_to_trials(tuner, tuning_seed):
    result = tune_in_process(space=SMALL_SPACE, tuner=tuner, runs=1000, seed=tuning_seed)
    assert (result.runs, len({task.config for task in result.made})) == (1000, 6)
    assert result.best == {"x": 1, "y": -2}


@pytest.mark.parametrize("tuner", ["random", "iterated-race"])
def test_small_deterministic_space_ends_after_each_run_is_made_once(tuner):
    assert tune_in_process(space=SMALL_SPACE, tuner=tuner, runs=2000, deterministic=True).runs == 6 * 4


@pytest.mark.parametrize("tuner", TUNERS)
@pytest.mark.parametrize("runs", [2, 3, 7, 25])
def test_tuner_scales_down_to_a_tiny_budget(tuner, runs):
    result = tune_in_process(tuner=tuner, runs=runs)
    assert runs // 3 < result.runs <= runs
    assert result.best in {task.config for task in result.made}


@pytest.mark.parametrize("tuner", [*TUNERS, "iterated-race:elitist=false"])
@pytest.mark.parametrize("tuning_seed", range(2))
def test_tuner_solves_a_space_with_conditions_dependent_bounds_and_forbidden_configs(tuner, tuning_seed):
    space = tunery.Space(
        [
            tunery.Categorical("kind", ["a", "b"]),
            tunery.Integer("n", 1, 100, log=True),
            tunery.Real("r", 0, "n", when='kind == "a"'),
            tunery.Ordinal("level", ["low", "mid", "high"]),
        ],
        forbidden=['level == "mid" & n > 10'],
    )

    def compute_cost(kind, n, level, seed, r=None):
        assert (r is not None) == (kind == "a") and (r or 0) <= n and not (level == "mid" and n > 10)
        noise = random.Random(seed + n).gauss(0, 0.05)
        return (1 if r is None else abs(r - 20) / 40) + (level != "high") + noise

    initial = [{"kind": "b", "n": 77, "level": "low"}]
    result = tune_in_process(compute_cost, space, tuner=tuner, runs=800, seed=tuning_seed, initial=initial)
    assert result.summary["statuses"] == {"ok": result.runs}
    assert (result.best["kind"], result.best["level"]) == ("a", "high")
    assert result.history.n[0] == 77
