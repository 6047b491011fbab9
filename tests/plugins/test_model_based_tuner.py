"""The tuner in the manual's page on model-based tuners."""

import re
import runpy
import statistics
from pathlib import Path

import pytest
from support import tune_in_process, write_file

from tunery.plugins.conformance import TunerChecks
from tunery.targets.landscapes import TEST_INSTANCES, Landscape

PAGE = Path(__file__).parents[2] / "docs/how-to/model-based-tuner.md"
SOURCE = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]


@pytest.fixture
def tuner():
    return runpy.run_path(str(write_file("bayesian_optimizer.py", SOURCE)))["BayesianOptimizer"]()


def test_tuner_has_at_most_60_lines():
    assert len(SOURCE.splitlines()) <= 60


def test_tuner_imports_only_numpy_the_standard_library_and_the_sdk():
    expected = ["from dataclasses import dataclass", "import numpy as np", "from tunery.plugins import sdk"]
    assert [line for line in SOURCE.splitlines() if "import " in line] == expected


@pytest.mark.slow
def test_tuner_passes_the_conformance_checks(tuner):
    assert TunerChecks(tuner, runs=60).failures() == {}


@pytest.mark.slow
def test_tuner_beats_random_search(tuner):
    landscape = Landscape("conditional")

    def compute_true_cost(tuner, seed):
        best = tune_in_process("conditional", None, tuner=tuner, runs=100, seed=seed).best
        return landscape.expected(best, TEST_INSTANCES)

    gains = [compute_true_cost("random", seed) - compute_true_cost(tuner, seed) for seed in range(6)]
    assert sum(gain > 0 for gain in gains) >= 5
    assert statistics.mean(gains) > 0
