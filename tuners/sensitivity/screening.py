"""Factor fixing: selecting the candidates from the indices. If in doubt, a parameter stays free."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tunery.plugins.sdk import Choice, Config, Floats, Numeric, Value
from tunery.tuners.sensitivity.effects import Effects
from tunery.tuners.sensitivity.factors import Factors

#: A factor that was varied fewer times than this while active is never fixed.
MIN_OBSERVATIONS = 6
# A confidence bound lies this many standard errors from the estimate.
_Z_SCORE = 2.0
# The limit on the upper confidence bound of one share, as a multiple of the threshold.
_MAX_BOUND_RATIO = 3
# The limit on the sum of the shares of all fixed parameters, as a multiple of the threshold.
_MAX_JOINT_RATIO = 5


@dataclass(frozen=True)
class Evidence:
    """The verification of the fixable parameters. The field names are JSON keys.

    Attributes:
        pairs: The number of config pairs.
        runs: The number of runs.
        loss_bound: The upper confidence bound of the mean squared change, as a share of the variance.
    """

    pairs: int
    runs: int
    loss_bound: float


@dataclass(frozen=True)
class Screening:
    """The parameters that can be fixed.

    Attributes:
        fixable: Their values. They are only candidates until `verify_screening` has added `evidence`.
        kept: For each parameter with a small index that stays free, the reason.
        signal_std: The standard deviation of the objective, without noise.
        max_loss: The limit on the mean squared change from fixing, as a share of the variance.
        evidence: The result of the verification.
    """

    fixable: dict[str, Value]
    kept: dict[str, str]
    signal_std: float
    max_loss: float
    evidence: Evidence | None = None


def screen_factors(
    factors: Factors,
    cost: Effects,
    *,
    failure_rate: Effects | None,
    unpenalized_cost: Effects | None,
    active_fractions: Floats,
    change_count: int,
    configs: Sequence[Config],
    threshold: float,
    default: Config,
) -> Screening:
    """Select the candidates for fixing.

    Args:
        factors: The factors.
        cost: The effects on the objective.
        failure_rate: The effects on the failure rate; None if no run failed.
        unpenalized_cost: The effects on the objective with failures imputed; None if no run failed.
        active_fractions: The fraction of the points at which each factor is active.
        change_count: The number of times that the design varies each factor.
        configs: The configs of the design.
        threshold: The share of the variance below which a factor is negligible.
        default: The config that supplies the fixed values.
    """
    if cost.state != "measured":
        return Screening({}, {}, 0.0, 0.0)
    kept: dict[str, str] = {}
    candidates: list[int] = []
    for j, parameter in enumerate(factors.parameters):
        name, share, active = parameter.name, cost.share[j], active_fractions[j]
        if share >= threshold:
            continue
        if active * change_count < MIN_OBSERVATIONS:
            kept[name] = "it was too rarely active to judge"
        elif isinstance(parameter, Choice) and _count_distinct_values(name, configs) < parameter.size:
            kept[name] = "some of its values were never tried"
        elif share >= threshold * active:
            kept[name] = "it matters where it is active"
        elif share + _Z_SCORE * cost.standard_error[j] >= _MAX_BOUND_RATIO * threshold * active:
            kept[name] = "its effect is too uncertain"
        elif failure_rate and failure_rate.share[j] - _Z_SCORE * failure_rate.standard_error[j] >= threshold:
            kept[name] = "it affects which runs fail"
        elif unpenalized_cost and unpenalized_cost.share[j] >= threshold * active:
            kept[name] = "only the penalty for failures makes it look small"
        elif isinstance(parameter, Numeric) and parameter.is_dependent:
            kept[name] = "its range depends on other parameters"
        elif not _is_default_in_distribution(factors, j, default):
            kept[name] = "its default lies outside its distribution"
        else:
            candidates.append(j)
    max_loss = _MAX_JOINT_RATIO * threshold
    by_share = sorted(candidates, key=lambda j: cost.share[j])
    for j, joint_share in zip(by_share, np.cumsum(cost.share[by_share]), strict=True):
        if joint_share >= max_loss:
            kept[factors.names[j]] = "with the other small effects it adds up"
    names = [factors.names[j] for j in candidates]
    values = {name: factors.space.get_value_or_default(name, default) for name in names}
    # A large failure penalty inflates the variance, relative to which any other change would be small.
    signal_std = cost.signal_std
    if unpenalized_cost and unpenalized_cost.signal_std:
        signal_std = min(signal_std, unpenalized_cost.signal_std)
    return reject_candidates(factors, Screening(values, {}, signal_std, max_loss), kept)


def reject_candidates(factors: Factors, screening: Screening, reasons: Mapping[str, str]) -> Screening:
    """Remove the candidates in `reasons` from a screening, and those that a free parameter then depends on."""
    kept = {**screening.kept, **reasons}
    while dependencies := _find_dependencies_of_free(factors, set(screening.fixable) - set(kept)):
        kept |= dependencies
    fixable = {name: value for name, value in screening.fixable.items() if name not in kept}
    return replace(screening, fixable=fixable, kept=kept)


def _is_default_in_distribution(factors: Factors, factor: int, default: Config) -> bool:
    """Test whether the default lies in the central 99%. The indices say nothing about values outside it."""
    if not factors.has_distribution(factor):
        return True
    low, high = factors.to_numbers(factor, np.array([0.005, 0.995]))
    value = factors.space.get_value_or_default(factors.names[factor], default)
    return bool(low <= factors.parameters[factor].to_number(value) <= high)


def _count_distinct_values(name: str, configs: Sequence[Config]) -> int:
    return len({config[name] for config in configs if name in config})


def _find_dependencies_of_free(factors: Factors, candidates: set[str]) -> dict[str, str]:
    """Find the candidates whose fixing would deactivate or restrict a free parameter, with the reasons."""
    space, structure = factors.space, factors.space.structure
    free = {structure.position[name] for name in factors.names if name not in candidates}
    reasons: dict[int, str] = {}
    for constraint in structure.constraints:
        if free.intersection(inputs := structure.collect_ancestors(constraint.reads)):
            reasons |= dict.fromkeys(inputs, "it shares a constraint with a free parameter")
    for child in sorted(free):
        parents = structure.collect_ancestors(structure.parents[child])
        reasons |= dict.fromkeys(parents, f"'{space.names[child]}' depends on it")
    return {space.names[j]: reason for j, reason in reasons.items() if space.names[j] in candidates}
