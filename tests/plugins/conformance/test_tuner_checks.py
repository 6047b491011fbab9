"""Each planted fault of a tuner fails its own check, and no other."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from app_support import get_failure_message

import tunery
from tunery import Config, Real, TuneryError
from tunery.plugins.conformance import NotApplicableError


class CorrectTuner:
    def tune(self, engine):
        trials, best = engine.trials(2), engine.default
        for _ in range(self.count_iterations(engine)):
            configs = [best, *self.propose_configs(engine)]
            best = configs[self.select_best(engine.evaluate(configs, trials))]
            engine.recommend(best)

    def count_iterations(self, engine):
        return 12

    def propose_configs(self, engine):
        return engine.space.sample(5, engine.rng)

    def select_best(self, costs):
        return tunery.best_first(costs)[0]


def make_faulty_tuner(**methods):
    return type("Faulty", (CorrectTuner,), methods)()


def raise_refusal(message):
    raise TuneryError(message)


def ignore_budget_spent(self, engine):
    while True:
        try:
            CorrectTuner.tune(self, engine)
        except Exception:
            continue


def keep_checkpoint(self, engine):
    if Path("unfinished").exists():
        engine.rng.random()
    Path("unfinished").touch()
    with suppress(tunery.BudgetSpent):
        CorrectTuner.tune(self, engine)
    Path("unfinished").unlink()


def keep_state(self, engine):
    self.call_count = getattr(self, "call_count", 0) + 1
    engine.rng.random(self.call_count)
    CorrectTuner.tune(self, engine)


def sample_until_distinct(self, engine):
    configs = {}
    while len(configs) < 5:
        configs[engine.space.sample(1, engine.rng)[0]] = None
    return list(configs)


def keep_inactive_values(self, engine):
    return [Config({**engine.default, **config}) for config in CorrectTuner.propose_configs(self, engine)]


def sample_forbidden_configs(self, engine):
    return tunery.Space(engine.space.parameters).sample(5, engine.rng)


def assume_constant_bounds(self, engine):
    numeric = [parameter for parameter in engine.space if parameter.kind in ("real", "integer")]
    engine.rng.random(len([parameter.high - parameter.low for parameter in numeric]))
    return CorrectTuner.propose_configs(self, engine)


def sample_with_own_generator(self, engine):
    return engine.space.sample(5, np.random.default_rng())


def require_eight_runs(self, engine):
    return 12 if engine.runs_left() >= 8 else raise_refusal("it needs at least eight runs.")


TUNER_FAULTS = {
    "ignores BudgetSpent": (
        make_faulty_tuner(tune=ignore_budget_spent),
        "budget",
        "Let BudgetSpent propagate",
    ),
    "does nothing": (make_faulty_tuner(tune=lambda self, engine: None), "budget", "no run finished"),
    "refuses all": (
        make_faulty_tuner(tune=lambda self, engine: raise_refusal("I cannot tune this.")),
        "budget",
        "refuses every space",
    ),
    "huge minimum": (
        make_faulty_tuner(minimum_runs=lambda self, space: 10**7),
        "budget",
        "refuses every space",
    ),
    "bad request": (
        make_faulty_tuner(propose_configs=lambda self, engine: [{"x": 99}]),
        "budget",
        "99.0 is outside",
    ),
    "invalid trial": (
        make_faulty_tuner(tune=lambda self, engine: engine.evaluate([engine.default], [tunery.Trial(99, 1)])),
        "budget",
        "failed after 0 runs",
    ),
    "divides by zero": (
        make_faulty_tuner(
            count_iterations=lambda self, engine: 12 + 0 // (engine.runs_left() // 5 + engine.time_limited())
        ),
        "tiny-budgets",
        "ZeroDiv",
    ),
    "false minimum": (
        make_faulty_tuner(minimum_runs=lambda self, space: 2, count_iterations=require_eight_runs),
        "tiny-budgets",
        "returns 2",
    ),
    "needs runs": (
        make_faulty_tuner(count_iterations=lambda self, engine: {False: 12}[engine.time_limited()]),
        "time-budget",
        "estimate",
    ),
    "inactive": (
        make_faulty_tuner(propose_configs=keep_inactive_values),
        "valid-configs mixed-space conditional-space",
        "canonical form",
    ),
    "forbidden": (
        make_faulty_tuner(propose_configs=sample_forbidden_configs),
        "valid-configs mixed-space forbidden-space",
        "is invalid",
    ),
    "fixed bounds": (
        make_faulty_tuner(propose_configs=assume_constant_bounds),
        "dependent-space",
        "test_tuner_checks.py, line",
    ),
    "needs two parameters": (
        make_faulty_tuner(count_iterations=lambda self, engine: engine.space.names[1] and 12),
        "single-space",
        "IndexError",
    ),
    "short refusal": (
        make_faulty_tuner(
            count_iterations=lambda self, engine: 12 if len(engine.space) > 1 else raise_refusal("no")
        ),
        "single-space",
        "Say what",
    ),
    "endless": (make_faulty_tuner(propose_configs=sample_until_distinct), "tiny-space", "sample_distinct"),
    "second trial": (
        make_faulty_tuner(select_best=lambda self, costs: costs[:, 1].argmin()),
        "few-trials",
        "fewer than count",
    ),
    "maximises": (
        make_faulty_tuner(
            select_best=lambda self, costs: np.nan_to_num(costs, posinf=0).sum(axis=1).argmax()
        ),
        "direction",
        "lower",
    ),
    "failure is free": (
        make_faulty_tuner(
            select_best=lambda self, costs: np.nan_to_num(costs, posinf=0).sum(axis=1).argmin()
        ),
        "failed-runs",
        "always fails",
    ),
    "finite only": (
        make_faulty_tuner(select_best=lambda self, costs: np.asarray_chkfinite(costs).sum(axis=1).argmin()),
        "failed-runs",
        "with_penalties",
    ),
    "no run time objective": (
        make_faulty_tuner(count_iterations=lambda self, engine: {False: 12}[engine.objective.timed]),
        "timeouts",
        "KeyError",
    ),
    "own random": (
        make_faulty_tuner(propose_configs=sample_with_own_generator),
        "determinism",
        "engine.rng",
    ),
    "set order": (
        make_faulty_tuner(
            propose_configs=lambda self, engine: list(set(CorrectTuner.propose_configs(self, engine)))
        ),
        "determinism",
        "over a set",
    ),
    "state": (make_faulty_tuner(tune=keep_state), "determinism", "no state on the tuner"),
    "batch by workers": (
        make_faulty_tuner(
            propose_configs=lambda self, engine: engine.space.sample(4 + engine.workers(), engine.rng)
        ),
        "workers",
        "asynchronous",
    ),
    "checkpoint": (make_faulty_tuner(tune=keep_checkpoint), "resume", "no checkpoint"),
}


@pytest.mark.parametrize("fault", TUNER_FAULTS)
def test_faulty_tuner_fails_the_expected_checks_with_a_hint(fault):
    tuner, expected_checks, expected_text = TUNER_FAULTS[fault]
    checks = tunery.TunerChecks(tuner, runs=40, patience=0.5 if fault == "endless" else 30)
    for name in expected_checks.split():
        assert expected_text in (get_failure_message(checks, name) or "it passed")


@pytest.mark.slow
@pytest.mark.parametrize("fault", TUNER_FAULTS)
def test_faulty_tuner_fails_no_other_check(fault):
    tuner, expected_checks, _ = TUNER_FAULTS[fault]
    assert set(tunery.TunerChecks(tuner, runs=40, patience=2).failures()) == set(expected_checks.split())


test_correct_tuner_passes = tunery.tuner_tests(CorrectTuner, runs=40)


def make_real_only_tuner(error_class=TuneryError, **methods):
    def count_iterations(self, engine):
        if not all(isinstance(parameter, Real) for parameter in engine.space):
            raise error_class("it takes real parameters only.")
        return 12

    return make_faulty_tuner(count_iterations=count_iterations, **methods)


@pytest.mark.parametrize(
    "error_class", [TuneryError, tunery.InputError, tunery.SpaceError, tunery.BudgetError, tunery.TunerError]
)
def test_clear_refusal_skips_the_check_of_its_space(error_class):
    with pytest.raises(NotApplicableError, match="real parameters only"):
        tunery.TunerChecks(make_real_only_tuner(error_class), runs=40).verify("discrete-space")


@pytest.mark.parametrize("error_class", [tunery.StorageError, tunery.ExecutionError])
def test_error_that_reports_a_failure_is_not_a_refusal(error_class):
    checks = tunery.TunerChecks(make_real_only_tuner(error_class), runs=40)
    assert "failed after 0 runs" in get_failure_message(checks, "discrete-space")


def test_general_checks_use_a_space_that_the_tuner_accepts():
    checks = tunery.TunerChecks(make_real_only_tuner(propose_configs=sample_with_own_generator), runs=40)
    assert "engine.rng" in get_failure_message(checks, "determinism")
