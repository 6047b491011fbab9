"""Protecting the incumbent of a tuning's earlier attempts when its tuner starts again."""

import numpy as np
lazy from scipy.special import stdtr

from tunery.core.engine.run_cache import RunCache
from tunery.core.stats.ranking import Floats, with_penalties

_ONE_SIDED_ALPHA = 0.05


def is_incumbent_kept(
    cache: RunCache,
    incumbent_id: int,
    challenger_id: int,
    *,
    has_larger_search: bool,
    exact_pair_count: int | None,
) -> bool:
    """Decide between the incumbent and a new attempt's recommendation, on their paired costs.

    The result of the smaller search needs a significant advantage: `has_larger_search` says that the new
    attempt has made at least as many runs as the earlier ones. `exact_pair_count` pairs cover all instances
    of a deterministic target, so that their mean decides without a test.
    """
    if incumbent_id in cache.rejected_config_ids:
        return False
    costs = with_penalties(_pair_costs(cache, incumbent_id, challenger_id))
    differences = costs[:, 1] - costs[:, 0]
    if len(differences) == exact_pair_count:
        return bool(differences.mean() >= 0)
    return _is_positive(differences) if has_larger_search else not _is_positive(-differences)


def _pair_costs(cache: RunCache, *config_ids: int) -> Floats:
    """Return shape (pair_count, 2): the costs on shared trials, or the means on shared instances if they are more."""
    first, second = map(cache.get_uncapped_runs, config_ids)
    by_trial = [(cache.costs[first[trial]], cache.costs[second[trial]]) for trial in first if trial in second]
    groups: dict[int, tuple[list[float], list[float]]] = {}
    for column, runs in enumerate((first, second)):
        for trial, run_id in runs.items():
            groups.setdefault(trial.instance, ([], []))[column].append(cache.costs[run_id])
    by_instance = [(sum(a) / len(a), sum(b) / len(b)) for a, b in groups.values() if a and b]
    pairs = np.array(max(by_trial, by_instance, key=len), dtype=float).reshape(-1, 2)
    return pairs[~np.isnan(pairs).any(axis=1)]


def _is_positive(differences: Floats) -> bool:
    if len(differences) < 2 or differences.mean() <= 0:
        return False
    standard_error = differences.std(ddof=1) / len(differences) ** 0.5
    return bool(
        standard_error == 0
        or stdtr(len(differences) - 1, -differences.mean() / standard_error) < _ONE_SIDED_ALPHA
    )
