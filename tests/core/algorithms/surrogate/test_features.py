"""The table of instance features."""

import numpy as np

from tunery.core.algorithms.surrogate.features import build_feature_table


def test_feature_table_drops_incomplete_and_constant_features():
    names, table = build_feature_table(
        [{"n": 1, "same": 2, "gap": 3, "nan": 1}, {"n": 4, "same": 2, "nan": np.nan}]
    )
    assert names == ["n"] and table.tolist() == [[1], [4]]
