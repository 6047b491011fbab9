"""Seeded simulations of the error rates and the power of a single tuning's intervals and verdicts."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import tunery
from tunery.core.engine import validation
from tunery.core.engine.final_test import run_stages
from tunery.core.engine.verdict import TuningEvidence
from tunery.core.objective import Objective
from tunery.core.scenario import Scenario, TestPlan as Plan
from tunery.core.stats.intervals import compute_paired_interval, compute_rate_bound, mean_interval
from tunery.core.target import Instance

PENALTY = 100.0


def sample_lognormal(rng, sigma, shape):
    return rng.lognormal(-(sigma**2) / 2, sigma, shape)


#: Each has mean 1.
DISTRIBUTIONS = {
    "normal": lambda rng, shape: rng.normal(1, 1, shape),
    "lognormal": lambda rng, shape: sample_lognormal(rng, 1, shape),
    "disaster": lambda rng, shape: rng.normal(-1, 1, shape) + 20 * (rng.random(shape) < 0.1),
}


@pytest.mark.parametrize(
    ("name", "count"),
    # Without a known penalty no interval covers a disaster that the sample is likely to miss.
    [
        (name, count)
        for name in DISTRIBUTIONS
        for count in (5, 10, 30, 100)
        if name != "disaster" or count >= 30
    ],
)
def test_mean_interval_coverage(name, count):
    samples = DISTRIBUTIONS[name](np.random.default_rng(count), (1500, count))
    _, low, high = np.array([mean_interval(sample) for sample in samples]).T
    assert np.mean((low <= 1) & (high >= 1)) >= 0.93


@pytest.mark.parametrize(("count", "min_ratio"), [(5, 0.7), (10, 0.8), (30, 0.9), (100, 0.95)])
def test_mean_interval_power_is_near_students_on_normal_data(count, min_ratio):
    samples = np.random.default_rng(count).normal(3.2 / count**0.5, 1, (1000, count))
    power = np.mean([mean_interval(sample).low > 0 for sample in samples])
    assert power >= min_ratio * np.mean(stats.ttest_1samp(samples, 0, axis=1).confidence_interval().low > 0)


def test_mean_interval_is_students_for_symmetric_values_of_both_signs():
    values = np.array([-2.0, 0.0, 1.0, 2.0, 4.0])
    assert mean_interval(values)[1:] == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )


@pytest.mark.parametrize("count", [5, 10, 50])
@pytest.mark.parametrize("instance_sigma", [0, 1])
def test_paired_interval_coverage_when_one_tail_is_heavier(count, instance_sigma):
    rng, shape = np.random.default_rng(count), (600, count)
    sizes = sample_lognormal(rng, instance_sigma, shape)
    pairs = zip(
        sizes * sample_lognormal(rng, 1, shape), sizes * sample_lognormal(rng, 0.5, shape), strict=True
    )
    _, low, high = np.array([compute_paired_interval(*pair) for pair in pairs]).T
    assert np.mean((low <= 0) & (high >= 0)) >= 0.93


def test_paired_interval_ignores_an_additive_instance_effect():
    sizes = np.array([0.3, 10.0, 20.0, 30.0])
    _, low, high = compute_paired_interval(sizes, sizes + np.array([44.5, 45.0, 45.2, 45.6]))
    assert -50 < low < high < -40


def test_rate_bound_matches_the_exact_binomial_interval():
    assert compute_rate_bound(3, 40) == pytest.approx(stats.binomtest(3, 40).proportion_ci().high)
    assert compute_rate_bound(4, 4) == 1


def simulate_tests(repeat_count, instance_count, tuning_runs, timeout_rate, *, by_instance=False):
    """Return the summaries of final tests of a 0.5 s config with timeouts against a 2 s default."""
    instances = tuple(Instance(str(index), index) for index in range(instance_count + 1))
    space, objective = tunery.Space([tunery.Real("x", 0, 1)]), Objective(timed=True)
    scenario = Scenario(
        SimpleNamespace(), space, instances[:1], objective=objective, cutoff=10, test=Plan(instances[1:])
    )
    validator, rng = validation.Validator(scenario, 0), np.random.default_rng(instance_count)
    stages = validator.plan_stages(tuning_runs)
    trials = validator.take_trials(stages[-1])
    unit_of = [trial.instance for trial in trials] if by_instance else np.arange(len(trials))
    summaries = []
    for _ in range(repeat_count):
        failed = (rng.random(len(trials))[unit_of] < timeout_rate) & np.array([[True], [False]])
        costs = np.where(failed, PENALTY, [[0.5], [2.0]] * sample_lognormal(rng, 0.3, failed.shape))

        def run_trials(count, costs=costs, failed=failed):
            return validation.TestRuns(trials[:count], costs[:, :count], failed[:, :count])

        runs = run_trials(stages[0])
        summaries.append(
            run_stages(runs, run_trials, stages, validator, same_config=False, tuning=TuningEvidence())
        )
    return summaries


@pytest.mark.slow
@pytest.mark.parametrize("by_instance", [False, True])
@pytest.mark.parametrize(("instance_count", "tuning_runs"), [(10, 40), (10, 2000), (300, 2000)])
def test_verdict_error_rate_at_the_break_even_timeout_rate(instance_count, tuning_runs, by_instance):
    rate = 1.5 / (PENALTY - 0.5)  # both configs have PAR10 2
    tests = simulate_tests(300, instance_count, tuning_runs, rate, by_instance=by_instance)
    # Where timeouts depend on the instance, a claim about the test instances can be true.
    false_verdicts = ("better",) if by_instance else ("better", "better on the test instances")
    assert np.mean([test["verdict"] in false_verdicts for test in tests]) <= 0.025
    assert np.mean([test["interval"][0] <= 0 <= test["interval"][1] for test in tests]) >= 0.93
    bounds = [
        test["failure_risk"]["rate_bound"] for test in tests if test["failure_risk"]["config"] == "tuned"
    ]
    assert np.mean(np.array(bounds) >= rate) >= 0.975


@pytest.mark.parametrize(
    ("instance_count", "tuning_runs", "expected"),
    [(10, 40, "conditionally better"), (10, 2000, "better on the test instances"), (400, 2000, "better")],
)
def test_verdict_power_without_timeouts(instance_count, tuning_runs, expected):
    tests = simulate_tests(20, instance_count, tuning_runs, 0)
    assert np.mean([test["verdict"] == expected for test in tests]) >= 0.9
