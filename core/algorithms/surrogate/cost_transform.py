"""The transform that normalises costs per instance and compresses bad results.

base_i, unit_i   the offset and the scale of instance i      (instances,)
e                the excess, (cost - base_i) / unit_i > -1   (runs,)
z                the transformed cost, log(1 + e)            (runs,)
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.core.algorithms.surrogate.sentinels import find_sentinels, has_mixed_group
from tunery.core.stats.ranking import Floats, Indices

#: The quantile of an instance's costs that counts as a good run.
_GOOD_QUANTILE = 0.25
#: The unit is this multiple of the distance from the best run to a good run, so noise is hardly compressed.
_UNIT_FACTOR = 2.0
_MIN_SECONDS = 1e-6
_MAX_EXCESS = 1e12
#: Some targets report the largest float for a failure, which would overflow the sums here.
_MAX_COST = 1e300
#: The units are estimated from the later half of the runs if it has this many successful ones.
_MIN_RECENT_RUN_COUNT = 9


class CostTransform(NamedTuple):
    """Costs normalised per instance. A surrogate models `log(1 + excess)`.

    Attributes:
        excess: Each run's cost minus its instance's base, divided by its instance's unit. It exceeds -1.
        units: The scale of each instance, which is proportional to its weight in the mean cost.
        bases: The offset of each instance. For run times it is a good run's time, which is also the unit. For
            other costs it is at most the lowest cost.
    """

    excess: Floats
    units: Floats
    bases: Floats

    @classmethod
    def from_costs(
        cls, costs: Floats, instances: Indices, is_timed: bool, configs: Indices | None = None
    ) -> CostTransform:
        """Estimate the transform from runs, oldest first.

        A failure gets a higher excess than any successful run. So does a sentinel cost, which would otherwise
        flatten all other differences. If a config has both sentinel and ordinary costs, sentinels are rare
        events whose magnitude matters to the mean. They then keep their excess, up to the value at which one
        of them outweighs all other runs together. Failures get that value if a config has both failed and
        succeeded on one instance.

        Args:
            costs: The cost of each run, with infinity for a failure.
            instances: The instance of each run, numbered from 0 without gaps.
            is_timed: Whether the costs are run times.
            configs: The config index of each run.

        Returns:
            The transform, with the excess of these runs.
        """
        is_sentinel = np.zeros(len(costs), dtype=bool) if is_timed else find_sentinels(costs, instances)
        is_failed = ~np.isfinite(costs) | is_sentinel
        instance_count = int(instances.max()) + 1
        if is_failed.all():
            return cls(np.zeros(len(costs)), np.ones(instance_count), np.ones(instance_count))
        valid_costs = np.clip(costs[~is_failed], -_MAX_COST, _MAX_COST)
        valid_instances = instances[~is_failed]
        if is_timed:
            valid_costs = np.maximum(valid_costs, _MIN_SECONDS)
            units = bases = _compute_quantiles(valid_costs, valid_instances, instance_count, _GOOD_QUANTILE)
        else:
            is_recent = np.flatnonzero(~is_failed) >= len(costs) // 2
            units, bases = _estimate_units_and_bases(valid_costs, valid_instances, instance_count, is_recent)
        excess = np.empty(len(costs))
        with np.errstate(over="ignore"):
            valid_excess = (valid_costs - bases[valid_instances]) / units[valid_instances]
        excess[~is_failed] = np.minimum(valid_excess, _MAX_EXCESS)
        excess[is_failed] = penalty = 2 * max(excess[~is_failed].max(), 0.0) + 1
        if configs is not None and (
            has_mixed_group(is_sentinel, configs)
            or has_mixed_group(is_failed, configs * instance_count + instances)
        ):
            failed_instances = instances[is_failed]
            with np.errstate(over="ignore"):
                true_excess = (costs[is_failed] - bases[failed_instances]) / units[failed_instances]
            excess[is_failed] = np.clip(true_excess, penalty, penalty * len(costs))
        return cls(excess, units, bases)

    @property
    def transformed_costs(self) -> Floats:
        """`log(1 + excess)` for each run."""
        return np.log1p(self.excess)

    def to_mean_costs(self, transformed_costs: Floats) -> Floats:
        """Invert the transform for the mean over the instances.

        Args:
            transformed_costs: Values on the transformed scale.

        Returns:
            The mean costs, in the target's own unit.
        """
        excess = np.expm1(np.minimum(transformed_costs, 100))
        return np.asarray(self.bases.mean() + self.units.mean() * excess)

    def compute_working_residual(self, fitted_values: Floats) -> Floats:
        """Compute the working residual of a generalised linear model with a log link.

        Args:
            fitted_values: The fitted value of each run, on the transformed scale.

        Returns:
            The residual of each run. Its expectation is 0 where the fitted value corresponds to the mean cost,
            for any distribution of the costs.
        """
        return np.asarray((1 + self.excess) * np.exp(-fitted_values) - 1)


def _compute_quantiles(values: Floats, groups: Indices, group_count: int, probability: float) -> Floats:
    """Compute a quantile per group. An empty group gets the median of the other groups' quantiles."""
    sorted_values = values[np.lexsort((values, groups))]
    sizes = np.bincount(groups, minlength=group_count)
    fractional_indices = np.cumsum(sizes) - sizes + probability * (sizes - 1)
    quantiles = np.interp(fractional_indices, np.arange(len(sorted_values)), sorted_values)
    return np.where(sizes > 0, quantiles, np.median(quantiles[sizes > 0]))


def _estimate_units_and_bases(
    costs: Floats, instances: Indices, instance_count: int, is_recent: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Estimate the transform of costs that are not run times."""
    minima = _compute_quantiles(costs, instances, instance_count, 0.0)
    gaps = costs - minima[instances]
    magnitudes = _compute_quantiles(np.abs(costs), instances, instance_count, _GOOD_QUANTILE)
    if is_recent.sum() < _MIN_RECENT_RUN_COUNT:
        is_recent = np.ones_like(is_recent)
    units = _estimate_units(gaps, instances, is_recent, magnitudes)
    # If an instance's lowest costs lie far apart, no good config has run on it yet, so its base is lowered.
    good_gaps = _compute_quantiles(gaps, instances, instance_count, _GOOD_QUANTILE)
    return units, minima - np.maximum(good_gaps - units, 0)


def _estimate_units(
    gaps: Floats, instances: Indices, is_recent: NDArray[np.bool_], magnitudes: Floats
) -> Floats:
    """Estimate each instance's spread from the recent runs' `gaps` to its lowest cost.

    This is a random-effects model of the log gap. It shrinks each instance's spread toward a power of the
    magnitude of its costs.
    """
    if not (is_positive := gaps > 0).any():
        return np.ones(len(magnitudes))
    is_used = is_recent & is_positive if (is_recent & is_positive).any() else is_positive
    log_gaps, groups = np.log(gaps[is_used]), instances[is_used]
    sizes = np.bincount(groups, minlength=len(magnitudes))
    means = np.bincount(groups, log_gaps, len(magnitudes)) / np.maximum(sizes, 1)
    # The prior adds three observations of variance 1.
    squared_error = np.sum((log_gaps - means[groups]) ** 2)
    within_variance = (squared_error + 3) / (len(log_gaps) - np.count_nonzero(sizes) + 3)
    log_magnitudes = np.log(magnitudes + np.exp(np.quantile(log_gaps, 0.1)))
    between_variance = 0.1
    for _ in range(4):
        weights = sizes / (within_variance + between_variance * sizes)
        log_magnitudes -= np.average(log_magnitudes, weights=weights)
        centered_means = means - np.average(means, weights=weights)
        # The prior of the exponent has mean 1 and precision 4: spreads proportional to the costs.
        exponent = (weights * log_magnitudes @ centered_means + 4) / (weights @ log_magnitudes**2 + 4)
        residuals = centered_means - exponent * log_magnitudes
        excess_variances = residuals**2 - within_variance / np.maximum(sizes, 1)
        between_variance = max(float(np.average(excess_variances, weights=weights)), 0.0)
    spreads = np.exp(exponent * log_magnitudes + between_variance * weights * residuals)
    good_gap = np.quantile((gaps / spreads[instances])[is_positive], _GOOD_QUANTILE)
    return np.asarray(_UNIT_FACTOR * spreads * good_gap)
