"""Acquisition functions for minimisation, and their optimisation by local search.

μ, sd  the posterior mean and standard deviation of the cost, each of shape (points,)
f*     the cost to improve on
Φ, φ   the distribution function and the density of the standard normal distribution

EI  = sd (z Φ(z) + φ(z)),  z = (f* - μ) / sd     expected improvement (Jones, Schonlau and Welch 1998)
LCB = μ - β sd                                  lower confidence bound
"""

from collections.abc import Callable, Container

import numpy as np
from scipy.special import ndtr

from tunery.core.algorithms.surrogate.candidates import CandidateGenerator
from tunery.core.config import Config
from tunery.core.space import Space
from tunery.core.stats.ranking import Floats, with_penalties

_MIN_STD = 1e-12
_RANDOM_START_COUNT = 150
#: This many points are decoded for each requested config, since some are duplicates or excluded.
_OVERSAMPLING_FACTOR = 8


def standardize_costs(costs: Floats) -> Floats:
    """Scale costs of any magnitude to mean 0 and standard deviation 1.

    Args:
        costs: The costs, with infinity for a failure.

    Returns:
        Finite values in the same order. A failure gets a higher value than every successful run.
    """
    # Squares of the raw costs might overflow or underflow.
    magnitude = np.abs(costs[np.isfinite(costs)]).max(initial=0.0) or 1.0
    scaled = with_penalties(costs / magnitude)
    return np.asarray((scaled - scaled.mean()) / (scaled.std() or 1.0))


def compute_expected_improvement(mean: Floats, std: Floats, best_cost: float) -> Floats:
    """Compute the expected improvement (EI) of normally distributed costs.

    Args:
        mean: The posterior mean of each candidate's cost.
        std: Its posterior standard deviation.
        best_cost: The cost to improve on, in the units of `mean`.

    Returns:
        The expectation of `max(best_cost - cost, 0)` for each candidate. Higher is better.
    """
    std = np.maximum(std, _MIN_STD)
    z = (best_cost - mean) / std
    return np.asarray(std * (z * ndtr(z) + np.exp(-(z**2) / 2) / (2 * np.pi) ** 0.5))


def compute_lower_confidence_bound(mean: Floats, std: Floats, beta: float) -> Floats:
    """Compute the lower confidence bound (LCB) of costs.

    Args:
        mean: The posterior mean of each candidate's cost.
        std: Its posterior standard deviation.
        beta: The weight of exploration, in standard deviations.

    Returns:
        `mean - beta * std` for each candidate. Lower is better.
    """
    return mean - beta * std


def maximize_expected_improvement(
    space: Space,
    generator: CandidateGenerator,
    predict: Callable[[Floats], tuple[Floats, Floats]],
    best_cost: float,
    starts: Floats,
    excluded: Container[Config],
    count: int,
) -> list[Config]:
    """Search for the configs with the highest expected improvement.

    Args:
        space: The space to search.
        generator: A candidate generator for that space.
        predict: Returns the posterior mean and standard deviation at points, as `Surrogate.predict` does.
        best_cost: The cost to improve on, in the units of `predict`.
        starts: The points at which the local search starts, in addition to random ones.
        excluded: Configs that must not be returned, such as those that have run.
        count: The maximum number of configs.

    Returns:
        Distinct valid configs, best first. There are fewer than `count` if the search finds no more.
    """
    points = generator.minimize_score(
        lambda candidates: -compute_expected_improvement(*predict(candidates), best_cost),
        np.vstack([starts, generator.sample_uniform(_RANDOM_START_COUNT)]),
        round_count=3,
        neighbor_count=60,
        parent_count=10,
    )
    configs = dict.fromkeys(space.decode(points[: len(starts) + _OVERSAMPLING_FACTOR * count]))
    return [config for config in configs if config is not None and config not in excluded][:count]
