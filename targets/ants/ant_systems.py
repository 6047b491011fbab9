"""The pheromone updates of Ant System (AS) and its elitist (EAS), rank-based (RAS) and MAX-MIN (MMAS) variants.

In these algorithms all edges evaporate. Levels are relative to the *base*, the pheromone of an edge that has
had no deposit. The base decays in each iteration until it reaches a lower limit, so only edges with a record
need an update. Pheromone is scaled so that the initial best tour deposits 1.

The trail limits tau_min and tau_max, the deposit schedule and the restarts of MMAS follow Stützle and
Hoos (2000), with the constants of ACOTSP.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.targets.ants.colony_system import BestTour, create_best_tour, update_best_tour
from tunery.targets.ants.trails import (
    Trails,
    compute_max_linear_level,
    create_trails,
    deposit_pheromone,
    refresh_keys,
    scale_levels,
)
from tunery.targets.common.kernels import inlined
from tunery.targets.common.tsp.graph import Graph
from tunery.targets.common.tsp.tours import Tour

AS = 0
MMAS = 1
EAS = 2
RAS = 3
ACS = 4
ALGORITHMS = {"as": AS, "mmas": MMAS, "eas": EAS, "ras": RAS, "acs": ACS}

# The probability that a converged colony constructs its best tour. It sets tau_min without local search.
_P_BEST = 0.05
# Pairs of (iterations since the last restart, period at which the restart-best tour deposits).
_DEPOSIT_SCHEDULE = ((31, 25), (62, 5), (125, 3), (250, 2))
# After this many iterations without improvement, the best-so-far tour replaces the restart-best tour.
_MAX_RESTART_BEST_AGE = 50
_RESTART_CHECK_PERIOD = 100
_MAX_STAGNANT_ITERATIONS = 250
_BRANCHING_LAMBDA = 0.05
_CONVERGED_BRANCHING_FACTOR = 1.00001

_STATE_DTYPE = np.dtype(
    [
        ("base", np.float64),
        ("iteration", np.int64),
        ("restart_iteration", np.int64),
        ("improvement_iteration", np.int64),
    ]
)


class UpdateRule(NamedTuple):
    algorithm: int
    rho: float
    elite_weight: float  # of the best-so-far tour in EAS and RAS
    has_local_search: bool
    initial_length: float
    lower_limit: float  # of the base; in MMAS, as a fraction of tau_max
    restart_best: BestTour
    state: NDArray[Any]


def create_update_rule(
    graph: Graph, algorithm: int, rho: float, elite_weight: int, has_local_search: bool, best: BestTour
) -> UpdateRule:
    state = np.array([(1 / rho, 1, 1, 1)], _STATE_DTYPE)
    initial_length = max(float(best.length[0]), graph.min_tour_length)
    return UpdateRule(
        algorithm,
        rho,
        float(elite_weight),
        has_local_search,
        initial_length,
        0.0,
        create_best_tour(best.tour, math.inf),
        state,
    )


def create_ant_system_trails(
    graph: Graph, rule: UpdateRule, ant_count: int, candidate_count: int, alpha: float, beta: float
) -> tuple[UpdateRule, Trails]:
    """Return `rule` with its lower limit set, and trails for the resulting range of levels."""
    city_count = len(graph.distances)
    if rule.algorithm == MMAS:
        step_probability, mean_choice_count = _P_BEST ** (1 / city_count), (candidate_count + 1) // 2
        lower_limit = (
            0.5 / city_count
            if rule.has_local_search
            else min((1 - step_probability) / step_probability / mean_choice_count, 1.0)
        )
        max_level = 1 / lower_limit
    else:
        # AS, EAS and RAS have no trail limits except the range of a float.
        total_weight = (
            rule.elite_weight * (rule.elite_weight + 1) / 2
            if rule.algorithm == RAS
            else ant_count + rule.elite_weight
        )
        max_deposit = total_weight * rule.initial_length / graph.min_tour_length
        max_level = max(compute_max_linear_level(graph, alpha, beta), max_deposit * 2.0**32)
        lower_limit = max_deposit / max_level / rule.rho
    return rule._replace(lower_limit=lower_limit), create_trails(
        graph, candidate_count, alpha, beta, 1.0, max_level
    )


@inlined
def _compute_deposit(graph: Graph, rule: UpdateRule, length: float) -> float:
    return rule.initial_length / max(length, graph.min_tour_length)


@inlined
def update_pheromone(
    graph: Graph, trails: Trails, rule: UpdateRule, tours: Tour, lengths: NDArray[np.float64], best: BestTour
) -> int:
    """Evaporate and deposit at the end of an iteration. Return the number of tours that deposited."""
    state, deposit_count = rule.state[0], 0
    upper_limit = _compute_deposit(graph, rule, best.length[0]) / rule.rho
    evaporated = state["base"] * (1.0 - rule.rho)
    state["base"] = max(evaporated, rule.lower_limit * (upper_limit if rule.algorithm == MMAS else 1.0))
    scale_levels(trails, evaporated / state["base"])
    elite, elite_weight = best, rule.elite_weight
    if rule.algorithm == MMAS:
        for ant in range(len(tours)):
            if update_best_tour(rule.restart_best, tours[ant], lengths[ant]):
                state["improvement_iteration"] = state["iteration"]
        period = _get_deposit_period(rule)
        elite_weight = 1.0 if state["iteration"] % period == 0 else 0.0
        if period > 1 or state["iteration"] - state["improvement_iteration"] <= _MAX_RESTART_BEST_AGE:
            elite = rule.restart_best
    for ant in range(len(tours) + 1):
        if ant == len(tours):
            tour, length, weight = elite.tour, elite.length[0], elite_weight
        else:
            tour, length, weight = tours[ant], lengths[ant], 1.0
            if rule.algorithm == RAS:
                weight = elite_weight - 1 - _compute_rank(lengths, ant)
            elif rule.algorithm == MMAS:
                weight = 1 - elite_weight - _compute_rank(lengths, ant)
        if weight > 0.0:
            deposit_pheromone(
                graph, trails, tour, weight * _compute_deposit(graph, rule, length) / state["base"]
            )
            deposit_count += 1
    state["iteration"] += 1
    if rule.algorithm == MMAS and _is_stagnating(trails, rule):
        scale_levels(trails, 0.0)
        state["base"] = upper_limit
        state["restart_iteration"] = state["iteration"]
        rule.restart_best.length[0] = math.inf
    refresh_keys(trails)
    return deposit_count


@inlined
def _compute_rank(lengths: NDArray[np.float64], ant: int) -> int:
    rank = 0
    for other in range(len(lengths)):
        rank += (lengths[other] < lengths[ant]) | ((lengths[other] == lengths[ant]) & (other < ant))
    return rank


@inlined
def _get_deposit_period(rule: UpdateRule) -> int:
    """Return the period, in iterations, at which the elite tour deposits instead of the iteration-best tour."""
    state = rule.state[0]
    age = state["iteration"] - 1 - state["restart_iteration"] if rule.has_local_search else 0
    for max_age, period in _DEPOSIT_SCHEDULE:
        if age < max_age:
            return period
    return 1


@inlined
def _is_stagnating(trails: Trails, rule: UpdateRule) -> bool:
    """Test for a long run without improvement in which the mean lambda-branching factor has fallen to 2."""
    state = rule.state[0]
    city_count = len(trails.far_heads)
    branch_count = 0
    if (
        state["iteration"] % _RESTART_CHECK_PERIOD != 0
        or state["iteration"] - state["improvement_iteration"] <= _MAX_STAGNANT_ITERATIONS
    ):
        return False
    for city in range(city_count):
        first_entry, min_level, max_level = city * trails.row_width, math.inf, 0.0
        for entry in range(first_entry, first_entry + trails.candidate_count):
            level = trails.edges[trails.edge_indices[entry]]["level"]
            min_level, max_level = min(min_level, level), max(max_level, level)
        for entry in range(first_entry, first_entry + trails.candidate_count):
            branch_count += trails.edges[trails.edge_indices[entry]][
                "level"
            ] > min_level + _BRANCHING_LAMBDA * (max_level - min_level)
    return branch_count < _CONVERGED_BRANCHING_FACTOR * 2 * city_count
