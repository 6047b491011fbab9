import os
import random

import pytest
from support import tune_in_process, write_file

import tunery
from tunery import TuneryError


def read_shift(x, y):
    return (x - float(os.environ["SHIFT"])) ** 2


def test_untracked_change_is_found_by_repeating_stored_runs(monkeypatch):
    monkeypatch.setenv("SHIFT", "1")
    call = {"target": read_shift, "runs": 30, "out": "result", "control_runs": True}
    tune_in_process(**call)
    monkeypatch.setenv("SHIFT", "2")
    with pytest.raises(TuneryError, match="Changed: the target's results"):
        tune_in_process(**call)
    monkeypatch.setenv("SHIFT", "1")
    assert len(tune_in_process(**call).made) == 2


def test_target_that_ignores_its_seed_still_resumes():
    call = {"target": lambda x, y: x + random.random(), "out": "result", "control_runs": True}
    tune_in_process(runs=30, tuner="random", **call)
    assert tune_in_process(runs=60, tuner="random", **call).runs > 30


def test_edited_data_file_is_refused_with_out_and_starts_a_new_default_directory():
    write_file("solver.py", "def cost(x):\n    return abs(x - float(open('optimum.txt').read()))\n")
    write_file(
        "s.toml", '[target]\nfunction = "solver.py:cost"\n[parameters]\nx = {type = "real", range = [0, 1]}\n'
    )
    call = {"runs": 40, "tuner": "random:trials=1", "workers": 1, "progress": False, "test_trials": 0}
    write_file("optimum.txt", "0.1")
    first = tunery.tune("s.toml", **call)
    write_file("optimum.txt", "0.9")
    with pytest.raises(TuneryError, match=r"Changed: .*optimum\.txt"):
        tunery.tune("s.toml", out=first.folder, **call)
    second = tunery.tune("s.toml", **call)
    assert first.best["x"] < 0.2 < 0.8 < second.best["x"]
    assert tunery.Result(first.folder).best == first.best
