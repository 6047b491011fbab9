"""Each built-in tuner repeats its recorded runs, so that a refactoring cannot change a result unnoticed.

After a deliberate change of an algorithm, record again with `RECORD_SEQUENCES=1`, without parallel workers.
"""

import hashlib
import json
import os
from pathlib import Path

import pytest
from support import tune_in_process

from tunery.plugins.registry import Registry

RECORD_FILE = Path(os.environ.get("SEQUENCE_FILE") or Path(__file__).with_name("run-sequences.json"))
BUDGET_FACTOR = int(os.environ.get("SEQUENCE_BUDGET_FACTOR", 1))
# Model-based tuners get short budgets, because BLAS kernels round differently and long sequences then diverge.
BUDGETS = {
    "auto": 40,
    "auto:asynchronous=true": 40,
    "spo": 60,
    "forest": 60,
    "random": 150,
    "race": 150,
    "iterated-race": 400,
    "iterated-race:test=t,elitist=false": 400,
    "iterated-race:asynchronous=true": 300,
    "paramils": 200,
    "paramils:variant=basic,trials=3": 200,
    "evoca": 200,
    "gga": 300,
    "random:share=0.3+iterated-race": 300,
}
CASES = [
    *(
        (tuner, scenario, seed, runs)
        for tuner, runs in BUDGETS.items()
        for seed, scenario in enumerate(["conditional", "heavy-tailed"])
    ),
    ("per-instance", "smooth", 0, 100),
    ("doe:figures=false", "smooth", 0, 1500),
    ("morris", "smooth", 0, 500),
    ("sobol", "smooth", 0, 2000),
    ("fast99", "smooth", 0, 7200),
]
# These depend on the versions of their tools, whose own tests compare them with the tools.
EXTERNAL_TUNERS = {"irace", "optuna", "smac"}


def describe_config(config):
    return {
        name: f"{value:.5g}" if isinstance(value, float) else value for name, value in sorted(config.items())
    }


@pytest.mark.parametrize(("tuner", "scenario", "seed", "runs"), CASES)
def test_tuner_repeats_its_recorded_runs(tuner, scenario, seed, runs):
    result = tune_in_process(
        scenario, None, tuner=tuner, seed=seed, runs=runs * (BUDGET_FACTOR if runs < 500 else 1)
    )
    requests = [
        (describe_config(task.config), task.instance, task.seed, task.bound and f"{task.bound:.5g}")
        for task in sorted(result.made, key=lambda task: task.id)
    ]
    actual = {
        "runs": len(requests),
        "requests": hashlib.sha256(repr(requests).encode()).hexdigest()[:16],
        "best": hashlib.sha256(repr(describe_config(result.best)).encode()).hexdigest()[:16],
    }
    recorded, key = json.loads(RECORD_FILE.read_text()), f"{tuner} on {scenario}"
    if "RECORD_SEQUENCES" in os.environ:
        recorded[key] = actual
        RECORD_FILE.write_text(json.dumps(recorded, indent=1) + "\n")
    assert actual == recorded[key]


def test_every_built_in_tuner_has_a_recorded_sequence():
    entries = Registry().entries["tuner"]
    built_in = {name for name, entry in entries.items() if entry.source.startswith("tunery.")}
    assert built_in - EXTERNAL_TUNERS == {tuner.partition(":")[0] for tuner, *_ in CASES}
