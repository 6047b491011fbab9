"""Each planted fault of a target fails its own check, and no other."""

import json
import math
import os
import random
import threading
import time
from dataclasses import dataclass, field

import numpy as np
import pytest
from app_support import get_failure_message

import tunery
from tunery import Real


@dataclass(frozen=True)
class LinearTarget(tunery.Target):
    def space(self):
        return tunery.Space([Real("x", 0, 1), Real("extra", 0, 1, when="x > 0.2")])

    def load(self, instance):
        return [instance.value]

    def run(self, job):
        return job.config["x"] + job.instance[0] + random.Random(job.seed).random()


def make_faulty_target(**methods):
    return type("Faulty", (LinearTarget,), methods)()


@dataclass(frozen=True)
class UnpicklableTarget(LinearTarget):
    lock: object = field(default_factory=threading.Lock)


def mutate_instance(self, job):
    job.instance[0] += 1
    return LinearTarget.run(self, job)


def ignore_cutoff(self, job):
    time.sleep(0.25 * (job.config["x"] == 0.5 and job.seed == 12345))
    return 1.0


TARGET_FAULTS = {
    "no space": (make_faulty_target(space=lambda self: None), "space", "Return a Space"),
    "no return": (
        make_faulty_target(for_space=lambda self, space: None),
        "space",
        "must each return a target",
    ),
    "no cores": (make_faulty_target(cores=lambda self, config: 0), "space", "integer of at least 1"),
    "cannot load": (make_faulty_target(load=lambda self, i: json.loads("")), "instances", "JSONDecodeError"),
    "nan feature": (make_faulty_target(features=lambda self, i: {"size": math.nan}), "features", "finite"),
    "ragged features": (make_faulty_target(features=lambda self, i: {i.name: 1}), "features", "same names"),
    "no cost": (make_faulty_target(run=lambda self, job: None), "default", "must return a finite"),
    "inactive": (make_faulty_target(run=lambda self, job: job.config["extra"]), "configs", "is absent"),
    "upper end": (
        make_faulty_target(run=lambda self, job: 1 / (1 - job.config["x"])),
        "configs",
        "ZeroDivisionError",
    ),
    "short seeds": (make_faulty_target(run=lambda self, job: np.int16(job.seed)), "seeds", "2^31"),
    "own random": (make_faulty_target(run=lambda self, job: random.random()), "determinism", "job.seed"),
    "changes instance": (make_faulty_target(run=mutate_instance), "independence", "copy it"),
    "process": (make_faulty_target(run=lambda self, job: os.getpid()), "workers", "in a worker"),
    "lock": (UnpicklableTarget(), "workers", "only options"),
    "clock": (make_faulty_target(identity=lambda self: time.monotonic_ns()), "resume", "no time, counter"),
    "no cutoff": (make_faulty_target(external=True, run=ignore_cutoff), "cutoff", "Status.TIMEOUT"),
}


@pytest.mark.parametrize("fault", TARGET_FAULTS)
def test_faulty_target_fails_only_the_expected_check(fault):
    target, expected_check, expected_text = TARGET_FAULTS[fault]
    checks = tunery.TargetChecks(target, instances=[1, 2])
    # The check `workers` starts a process, so it runs only where it is expected to fail.
    names = [name for name in checks.list_names() if name != "workers" or name == expected_check]
    messages = {name: get_failure_message(checks, name) for name in names}
    assert [name for name, message in messages.items() if message] == [expected_check]
    assert expected_text in messages[expected_check]


test_correct_target_passes = tunery.target_tests(LinearTarget, instances=[1, 2])
