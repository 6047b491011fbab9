import numpy as np
import pandas as pd
import pytest
from support import PLANE, make_scripted_tuner, tune_in_process

import tunery
from tunery.studies.tuner_setups import BASELINE, SET_UP_LABELS, TUNERS, SetUp, build_report


def capture_inner_engine(space=PLANE, **fields):
    """Tune with a `SetUp` of these fields, and return the engine that its inner tuner received."""
    engines = []

    def evaluate_default(engine):
        engines.append(engine)
        engine.evaluate([engine.default], engine.trials(1))

    tune_in_process(space=space, tuner=SetUp(make_scripted_tuner(evaluate_default), **fields), runs=5)
    (engine,) = engines
    return engine


@pytest.fixture(scope="module")
def synthetic_regrets():
    labels = [BASELINE, *SET_UP_LABELS, *(f"starting from {name}" for name in TUNERS)]
    repeat_effects = np.random.default_rng(0).normal(0.3, 0.05, 12)
    regrets = pd.DataFrame({f"{name}, {label}": repeat_effects for name in TUNERS for label in labels})
    regrets["evoca, a coarse grid"] += 0.2
    regrets["paramils, a good initial config"] -= 0.1
    return regrets


def test_guidelines_follow_the_known_effects(synthetic_regrets):
    guidelines = build_report(synthetic_regrets, "x", is_quick=False).data["guidelines"]
    assert [line for line in guidelines if "No advice" not in line] == [
        "Avoid: a coarse grid. It harms evoca (+0.20).",
        "Use: a good initial config. It helps paramils (-0.10).",
    ]


def test_around_narrows_each_range_to_a_quarter():
    engine = capture_inner_engine(around={"x": 0.1, "y": -5})
    assert [(parameter.low, parameter.high) for parameter in engine.space] == [(-1.25, 1.25), (-5, -2.5)]


def test_levels_discretises_the_ranges_and_the_default():
    engine = capture_inner_engine(levels=3)
    assert engine.space["x"].values == (-5, 0, 5)
    assert engine.default == {"x": 5, "y": 5}


@pytest.mark.parametrize("initial", [[], [{"x": 0, "y": 5}]])
def test_inner_tuner_receives_only_the_specified_initial_configs(initial):
    assert list(capture_inner_engine(levels=3, initial=initial).initial) == initial


def test_forbidden_default_is_replaced_by_the_nearest_valid_config():
    engine = capture_inner_engine(tunery.Space(PLANE, "x == 5 & y == 5"), levels=3)
    assert sorted(engine.default.values()) == [0, 5]


@pytest.fixture(scope="module")
def report(run_quick_study):
    return run_quick_study("tuner-setups")


@pytest.mark.slow
class TestQuickStudy:
    def test_verdict_is_labelled_as_quick(self, report):
        assert report.verdict.startswith("Quick form.")

    def test_has_a_row_per_tuner_and_set_up(self, report):
        assert len(report.tables["Effects"]) == 24

    def test_resumes_to_the_same_table(self, report, run_quick_study):
        assert run_quick_study("tuner-setups").tables["Effects"].equals(report.tables["Effects"])

    def test_page_contains_the_figure(self, report):
        assert "<img" in report.path.read_text()
