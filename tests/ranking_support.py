"""Cost matrices of shape (configs, trials) for the tests of rankings."""

import numpy as np
from hypothesis import strategies as st

cost_matrices = st.builds(
    lambda seed, rows, columns: np.random.default_rng(seed).integers(0, 6, (rows, columns)).astype(float),
    st.integers(0, 10**6),
    st.integers(2, 7),
    st.integers(2, 12),
)


def add_failures(costs):
    """Make row 0 the most expensive one, and the only one without a failure."""
    costs[0] += 100
    costs[1:, 0] = np.inf
    return costs
