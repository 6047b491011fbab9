"""Phase 1: testing which instance features affect a response, with a two-stage nested design."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tunery.plugins.sdk import Floats, Indices, InputError
from tunery.tuners.doe.clustering import normalise_features, run_k_means
from tunery.tuners.doe.diagnostics import (
    ANOVA_COLUMNS,
    BoxCoxTransform,
    compute_f_test,
    compute_outlier_limit,
    compute_variance_floor,
    compute_within_sum_of_squares,
    fit_box_cox,
    studentise_residuals,
)
from tunery.tuners.doe.runs import impute_failures
from tunery.tuners.doe.tables import read_group_codes, read_numbers

_MAX_ANCHORS = 100


@dataclass(frozen=True)
class NestedDesign:
    """The instances that test one feature.

    Attributes:
        feature: The name of the feature.
        instances: For each level, in ascending order, the row indices of its instances.
        levels: The feature's mean over each level's instances.
        drift: The other feature that differs most between the levels, and that difference as a fraction of its
            range; None if there is no other feature.
    """

    feature: str
    instances: list[list[int]]
    levels: list[float]
    drift: tuple[str, float] | None


@dataclass(frozen=True, eq=False)
class NestedAnova:
    """The result of a two-stage nested analysis of variance.

    Attributes:
        table: The ANOVA table, with rows for the levels, the instances within levels and the residual.
        p: The p-value of the levels, tested against the variation between the instances of a level.
        transform: The Box-Cox transform that was applied.
        outliers: The row indices of the runs that are outliers among the runs on their instance.
    """

    table: pd.DataFrame
    p: float
    transform: BoxCoxTransform
    outliers: Indices


def nested_design(
    features: pd.DataFrame, feature: str, *, levels: int = 3, instances: int = 3, seed: int = 0
) -> NestedDesign | None:
    """Split one feature into levels by k-means, and select instances whose other features are most similar.

    Args:
        features: One row per instance and one column per feature.
        feature: The name of the feature to test.
        levels: The maximum number of levels.
        instances: The number of instances per level.
        seed: The seed of the clustering and the selection.

    Returns:
        The design, or None if the table does not give two levels with that many instances.

    Raises:
        InputError: If `feature` is not a column, or a value is missing or not a number.
    """
    raw_values, points = read_numbers(features, feature), normalise_features(features)
    column = list(features.columns).index(feature)
    values, others = points[:, column], np.delete(points, column, axis=1)
    if (labels := _assign_levels(values, levels, instances, seed)) is None:
        return None
    members_by_level = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    members_by_level.sort(key=lambda members: values[members[0]])

    def select_near(anchor: Floats) -> tuple[float, list[list[int]]]:
        """Select the instances nearest to their level's mean and, in the other features, to `anchor`."""
        total_distance, selection = 0.0, []
        for members in members_by_level:
            distances = (values[members] - values[members].mean()) ** 2
            distances += ((others[members] - anchor) ** 2).sum(axis=1)
            nearest = np.argsort(distances, kind="stable")[:instances]
            total_distance += distances[nearest].sum()
            selection.append(members[nearest].tolist())
        return total_distance, selection

    anchors = others[np.random.default_rng(seed).permutation(len(others))[:_MAX_ANCHORS]]
    _, selection = min(map(select_near, anchors))
    drifts = np.ptp([others[members].mean(axis=0) for members in selection], axis=0)
    other_names = [str(name) for name in features.columns if name != feature]
    drift = (other_names[int(drifts.argmax())], float(drifts.max())) if other_names else None
    level_means = [float(raw_values[members].mean()) for members in selection]
    return NestedDesign(feature, selection, level_means, drift)


def _assign_levels(values: Floats, max_levels: int, min_size: int, seed: int) -> Indices | None:
    """Label each value with a level, so that there are two or more levels of at least `min_size` values."""
    for level_count in range(min(max_levels, len(np.unique(values)), len(values) // min_size), 1, -1):
        labels = run_k_means(values[:, None], level_count, seed)
        if np.bincount(labels).min() >= min_size:
            return labels
    # A few extreme values form a cluster of their own, so split at the median instead.
    for is_high in (values > np.median(values), values >= np.median(values)):
        if min_size <= is_high.sum() <= len(values) - min_size:
            return is_high.astype(np.intp)
    return None


def nested_anova(
    table: pd.DataFrame,
    response: str = "cost",
    level: str = "level",
    instance: str = "instance",
    *,
    alpha: float = 0.05,
    transform: bool = True,
) -> NestedAnova:
    """Run a two-stage nested analysis of variance, with instances as a random factor within levels.

    Instance means have equal weights, even if the instances have different numbers of runs.

    Args:
        table: One row per run.
        response: The response column. An empty cell is a failed run, imputed as higher than all others.
        level: The column of the feature's level.
        instance: The column of the instance.
        alpha: The significance level of the outlier test.
        transform: Select a Box-Cox transform for the response.

    Returns:
        The ANOVA table, the p-value of the levels and the outliers.

    Raises:
        InputError: If a column is missing or invalid, there is one level, or no level has two instances.
    """
    raw_values, levels = read_numbers(table, response), read_group_codes(table, level)
    # A cell is one instance within one level.
    _, first_rows, cells, cell_sizes = np.unique(
        read_group_codes(table, instance) * len(table) + levels,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    level_count, cell_count = len(np.unique(levels)), len(cell_sizes)
    level_df, instance_df, residual_df = level_count - 1, cell_count - level_count, len(table) - cell_count
    if level_df < 1 or instance_df < 1:
        raise InputError("a nested ANOVA needs two or more levels, and a level with two or more instances.")
    values = impute_failures(raw_values)
    # Select the scale from the variation within instances or, without replicates, within levels.
    groups = cells if residual_df >= cell_count else levels
    box_cox = fit_box_cox(values, np.eye(groups.max() + 1)[groups]) if transform else BoxCoxTransform()
    values = box_cox(values)
    floor = compute_variance_floor(values)

    means = np.bincount(cells, weights=values) / cell_sizes
    harmonic_size = cell_count / (1 / cell_sizes).sum()
    instance_sum = harmonic_size * compute_within_sum_of_squares(means, levels[first_rows])
    level_sum = max(harmonic_size * float(((means - means.mean()) ** 2).sum()) - instance_sum, 0.0)
    residual_sum = compute_within_sum_of_squares(values, cells)
    level_square, instance_square = level_sum / level_df, instance_sum / instance_df
    residual_square = residual_sum / (residual_df or math.nan)
    level_f, level_p = compute_f_test(level_square, level_df, max(instance_square, floor), instance_df)
    instance_test = compute_f_test(instance_square, instance_df, max(residual_square, floor), residual_df)
    rows = [
        (level, level_sum, level_df, level_square, level_f, level_p),
        ("(instances within levels)", instance_sum, instance_df, instance_square, *instance_test),
        ("(residual)", residual_sum, residual_df, residual_square, math.nan, math.nan),
    ]

    residuals = studentise_residuals(values - means[cells], 1 / cell_sizes[cells], residual_df, floor)
    is_extreme = np.abs(residuals) > compute_outlier_limit(len(table), residual_df, alpha)
    outliers = np.flatnonzero(is_extreme & np.isfinite(raw_values))
    return NestedAnova(pd.DataFrame(rows, columns=ANOVA_COLUMNS), float(level_p), box_cox, outliers)
