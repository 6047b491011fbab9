"""Discrete particle swarm optimisation. A position is a tour, and a velocity a swap sequence (Wang et al. 2003).

Notation: p particles and n cities.
"""

from typing import Any, NamedTuple

import numpy as np

from tunery.targets.common.kernels import draw_integer, draw_uniform, inlined, kernel
from tunery.targets.common.tsp.deadline import Deadline
from tunery.targets.common.tsp.graph import Graph
from tunery.targets.common.tsp.tours import SearchResult

# The kernel returns after about this many city visits, so that Python checks the deadline and handles signals.
_STEPS_PER_CALL = 100_000


class Swarm(NamedTuple):
    tours: Any  # (p, n)
    tour_indices: Any  # (p, n): the index of each city in the particle's tour
    personal_best_tours: Any  # (p, n)
    personal_best_lengths: Any  # (p,)
    global_best: Any  # (1,): the particle with the shortest personal best
    rng_state: Any


def solve(
    graph: Graph,
    seed: int,
    max_tours: float,
    deadline: Deadline,
    *,
    population: int,
    alpha: float,
    beta: float,
) -> SearchResult:
    """Update the particles round-robin until `max_tours` tours are evaluated or `deadline` expires."""
    city_count = len(graph.distances)
    tours = np.random.default_rng(seed).permuted(np.tile(np.arange(city_count), (population, 1)), axis=1)
    lengths = graph.distances[tours, np.roll(tours, -1, axis=1)].sum(axis=1)
    swarm = Swarm(
        tours=tours,
        tour_indices=np.argsort(tours, axis=1),
        personal_best_tours=tours.copy(),
        personal_best_lengths=lengths,
        global_best=np.array([lengths.argmin()]),
        rng_state=np.array([seed], np.uint64),
    )
    tour_count = 0
    while tour_count < max_tours and not deadline.has_expired():
        batch_size = int(min(max(_STEPS_PER_CALL // city_count, 1), max_tours - tour_count))
        _update_particles(graph.distances, swarm, tour_count, batch_size, float(alpha), float(beta))
        tour_count += batch_size
    best = swarm.global_best[0]
    return SearchResult(swarm.personal_best_tours[best].astype(np.uint16), float(lengths[best]), tour_count)


@inlined
def _swap_cities(tour: Any, indices: Any, first: int, second: int) -> None:
    tour[first], tour[second] = tour[second], tour[first]
    indices[tour[first]], indices[tour[second]] = first, second


@inlined
def _move_towards(tour: Any, indices: Any, attractor: Any, probability: float, rng_state: Any) -> None:
    """Apply each swap of the sequence that turns `tour` into `attractor` with the given `probability`."""
    for index in range(len(tour)):
        if tour[index] != attractor[index] and draw_uniform(rng_state) < probability:
            _swap_cities(tour, indices, index, indices[attractor[index]])


@kernel
def _update_particles(
    distances: Any, swarm: Swarm, first_update: int, update_count: int, alpha: float, beta: float
) -> None:
    city_count = len(distances)
    for update in range(first_update, first_update + update_count):
        particle = update % len(swarm.tours)
        tour, indices = swarm.tours[particle], swarm.tour_indices[particle]
        _move_towards(tour, indices, swarm.personal_best_tours[particle], alpha, swarm.rng_state)
        _move_towards(tour, indices, swarm.personal_best_tours[swarm.global_best[0]], beta, swarm.rng_state)
        # Reverse a random segment. Without this mutation the swarm converges within a few iterations.
        first = draw_integer(swarm.rng_state, city_count)
        second = draw_integer(swarm.rng_state, city_count)
        for step in range((abs(first - second) + 1) // 2):
            _swap_cities(tour, indices, min(first, second) + step, max(first, second) - step)
        length = distances[tour[city_count - 1], tour[0]]
        for index in range(city_count - 1):
            length += distances[tour[index], tour[index + 1]]
        if length < swarm.personal_best_lengths[particle]:
            swarm.personal_best_lengths[particle] = length
            swarm.personal_best_tours[particle] = tour
            if length < swarm.personal_best_lengths[swarm.global_best[0]]:
                swarm.global_best[0] = particle
