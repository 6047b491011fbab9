"""irace's default sizes and minimum budget, which its scenario reader and its wrapper both need."""

import math

from tunery.core.space import Space

#: The expected number of trials per config stops growing after this iteration.
_MAX_GROWING_ITERATIONS = 5


def compute_irace_default_size(space: Space) -> int:
    """Compute irace's default for both the number of iterations and the number of survivors.

    Args:
        space: A space with d tunable parameters.

    Returns:
        floor(2 + log2(d)).
    """
    return int(2 + math.log2(max(len(space.tunable), 1)))


def compute_irace_min_budget(
    iteration_count: int,
    min_survivors: int,
    mu: int,
    each_test: int,
    new_trial_count: int,
    is_elitist: bool = True,
) -> int:
    """Compute the smallest budget that irace accepts.

    Args:
        iteration_count: irace's `nbIterations`.
        min_survivors: Its `minNbSurvival`.
        mu: Its `mu`.
        each_test: The number of trials between tests.
        new_trial_count: The number of new trials at the start of each race.
        is_elitist: Whether the races are elitist.

    Returns:
        The number of runs.
    """
    step = max(each_test, new_trial_count)
    if not is_elitist:
        added_trial_count = _MAX_GROWING_ITERATIONS * each_test
    elif iteration_count > _MAX_GROWING_ITERATIONS:
        late_iteration_count = iteration_count - _MAX_GROWING_ITERATIONS
        added_trial_count = (
            each_test + _MAX_GROWING_ITERATIONS * step + late_iteration_count * new_trial_count
        )
    else:
        added_trial_count = each_test + (iteration_count - 1) * step
    return (min_survivors + 1) * iteration_count * (mu + added_trial_count)
