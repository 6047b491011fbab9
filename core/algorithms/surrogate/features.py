"""Instance features as numeric arrays."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tunery.core.errors import InputError
from tunery.core.stats.ranking import Floats


def build_feature_table(rows: Sequence[Mapping[str, float]]) -> tuple[list[str], Floats]:
    """Tabulate the features that are finite for every instance and are not constant.

    Args:
        rows: The features of each instance, such as `engine.features`.

    Returns:
        The sorted feature names, and their values, of shape (instances, features).
    """
    names = sorted(name for name in rows[0] if all(math.isfinite(row.get(name, math.nan)) for row in rows))
    names = [name for name in names if any(row[name] != rows[0][name] for row in rows)]
    return names, np.array([[row[name] for name in names] for row in rows], dtype=float)


def select_required_features(features: Mapping[str, float], names: Sequence[str]) -> Floats:
    """Select the feature values that a rule needs.

    Args:
        features: The features of one instance.
        names: The required features.

    Returns:
        Their values, in the order of `names`.

    Raises:
        InputError: If one is missing or not finite.
    """
    for name in names:
        if not math.isfinite(features.get(name, math.nan)):
            raise InputError(f"the rule needs the feature '{name}'. Give it in a table, with `features=`.")
    return np.array([features[name] for name in names], dtype=float)
