from functools import cache

from support import tune_in_process


@cache
def race_initial_configs(seed=0):
    return tune_in_process(
        tuner="race", initial=[{"x": x, "y": -2} for x in (-3, 0.5, 1, 2)], runs=500, seed=seed
    )


def test_race_selects_the_best_initial_config():
    assert [race_initial_configs(seed).best["x"] for seed in range(3)] == [1] * 3


def test_race_samples_nothing_when_it_has_several_initial_configs():
    assert race_initial_configs().history.x.nunique() == 4


def test_race_eliminates_the_worst_config_at_the_first_test():
    assert (race_initial_configs().history.x == -3).sum() == 5
