import numpy as np
from sensitivity_support import LINEAR_INDICES, compute_linear, make_unit_cube, simulate_effects

from tunery.tuners.sensitivity import Sobol


def test_spread_of_the_smallest_design_covers_its_error():
    samples = [
        simulate_effects(Sobol(), make_unit_cube(9), compute_linear, max_points=0, seed=seed).columns
        for seed in range(20)
    ]
    for key in ("first", "total"):
        is_covered = [
            abs(columns[key] - LINEAR_INDICES) <= 2 * columns[f"{key}_spread"] for columns in samples
        ]
        assert np.mean(np.array(is_covered)[:, :3]) >= 0.9
