"""Seeded simulations of how often the claims of a sensitivity analysis are wrong."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from tunery import Real, Space
from tunery.plugins.sdk import Status, Trial
from tunery.tuners.sensitivity import Fast99, Morris, Sobol
from tunery.tuners.sensitivity.design import Plan
from tunery.tuners.sensitivity.effects import estimate_effects
from tunery.tuners.sensitivity.factors import Factors
from tunery.tuners.sensitivity.screening import Screening
from tunery.tuners.sensitivity.verification import verify_screening

pytestmark = pytest.mark.slow

#: Each has mean 0 and variance 1.
NOISES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "log-normal": lambda rng, size: (rng.lognormal(size=size) - np.e**0.5) / (np.e**2 - np.e) ** 0.5,
    "rare outlier": lambda rng, size: (rng.normal(size=size) + 30 * (rng.random(size) < 0.02) - 0.6) / 4.32,
}
METHODS = {"fast99": Fast99(samples=129), "sobol": Sobol(samples=128), "morris": Morris()}
FACTORS = Factors(Space([Real(name, 0, 1) for name in "xyz"]), {}, {})


def simulate_linear_effects(method, noise, instance_count, slopes, repeat_count):
    rng = np.random.default_rng(0)
    for _ in range(repeat_count):
        design = METHODS[method].build_design(FACTORS, METHODS[method].plan_design(3, None), rng)
        signal = design.points @ slopes
        errors = NOISES[noise](rng, (instance_count, 2, *signal.shape)).mean(axis=0)
        yield estimate_effects(design, signal + 0.3 * errors)


def simulate_checks(noise, instance_count, compute_change, repeat_count):
    """Return the screenings for the cost x + compute_change(y) + noise, where y is the candidate."""
    rng, seeds = np.random.default_rng(0), count()

    def run_requests(requests):
        x, y = np.array([(request.config["x"], request.config["y"]) for request in requests]).T
        costs = x + 12**-0.5 * (compute_change(y) + 0.2 * NOISES[noise](rng, len(x)))
        return [SimpleNamespace(cost=cost, status=Status.OK) for cost in costs]

    class CachingEngine:
        instances, deterministic = range(instance_count), False

        def __init__(self):
            self.runs = {}

        def runs_left(self):
            return 10**6

        def fresh_trials(self, instance):
            return [Trial(instance, next(seeds))]

        def run(self, requests):
            if missing := [request for request in requests if request not in self.runs]:
                self.runs.update(zip(missing, run_requests(missing), strict=True))
            return [self.runs[request] for request in requests]

    plan = Plan(30, 30, 4, instance_count, 2)
    candidates = Screening({"y": 0.5}, {}, 12**-0.5, 0.05)
    return [verify_screening(CachingEngine(), FACTORS, plan, candidates, rng) for _ in range(repeat_count)]


@pytest.mark.parametrize("instance_count", [1, 10])
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("method", METHODS)
def test_pure_noise_is_rarely_reported_as_an_effect(method, noise, instance_count):
    samples = simulate_linear_effects(method, noise, instance_count, np.zeros(3), 30)
    assert np.mean([effects.state == "measured" for effects in samples]) <= 0.07


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("method", "degrees"), [("fast99", 2), ("sobol", 15), ("morris", 29)])
def test_spreads_are_standard_errors_with_their_degrees_of_freedom(method, degrees, noise):
    expected = {"mu_star": [1, 2]} if method == "morris" else {"first": [0.2, 0.8], "total": [0.2, 0.8]}
    quantile = stats.t.ppf(0.975, degrees)
    is_covered = [
        abs(effects.columns[key][:2] - values) <= quantile * effects.columns[f"{key}_spread"][:2]
        for instance_count in (1, 10)
        for effects in simulate_linear_effects(method, noise, instance_count, np.array([1.0, 2, 0]), 30)
        for key, values in expected.items()
    ]
    assert np.mean(is_covered) >= 0.93


@pytest.mark.parametrize("instance_count", [1, 5])
@pytest.mark.parametrize("noise", NOISES)
class TestVerification:
    @staticmethod
    def compute_acceptance_rate(noise, instance_count, compute_change):
        screenings = simulate_checks(noise, instance_count, compute_change, 30)
        return np.mean([bool(screening.fixable) for screening in screenings])

    # Both changes have a mean square of 0.05.
    @pytest.mark.parametrize(
        "compute_change",
        [lambda y: 0.6**0.5 * (y - 0.5), lambda y: abs(y - 0.2) < 0.025],
        ids=["linear", "narrow"],
    )
    def test_loss_at_the_limit_is_rejected(self, noise, instance_count, compute_change):
        assert self.compute_acceptance_rate(noise, instance_count, compute_change) <= 0.07

    def test_zero_loss_is_accepted(self, noise, instance_count):
        assert self.compute_acceptance_rate(noise, instance_count, np.zeros_like) >= 0.7
