"""Input distributions, such as `normal(0.5, 0.1)`, truncated to a factor's range."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy import stats

from tunery.plugins.sdk import (
    Choice,
    Floats,
    InputError,
    Integer,
    Numeric,
    Parameter,
    make_unknown_name_error,
    prefix_errors_with,
)

#: The inverse CDF: maps probabilities to the parameter's unit coordinates.
type QuantileFunction = Callable[[Floats], Floats]

_ARGUMENT_NAMES = {
    "uniform": ("low", "high"),
    "loguniform": ("low", "high"),
    "triangular": ("low", "mode", "high"),
    "normal": ("mean", "sd"),
    "lognormal": ("median", "sigma"),
    "beta": ("a", "b"),
}
_MAX_ARGUMENT = 1e150
_MIN_MASS_IN_RANGE = 1e-6


def build_quantile_function(parameter: Parameter, text: str) -> QuantileFunction:
    """Build the quantile function of the distribution that `text` specifies for `parameter`."""
    with prefix_errors_with(f"the distribution of '{parameter.name}'"):
        name, arguments = _parse_distribution(text)
        if name == "weights":
            return _build_discrete_quantiles(parameter, arguments)
        if name not in _ARGUMENT_NAMES:
            raise make_unknown_name_error("distribution", name, [*_ARGUMENT_NAMES, "weights"])
        if not isinstance(parameter, Numeric):
            raise InputError("a choice takes weights(...), with one number for each of its values.")
        if len(arguments) != len(_ARGUMENT_NAMES[name]):
            raise InputError(f"expected {_format_signature(name)}, got '{text[:80]}'.")
        return _build_truncated_quantiles(parameter, name, arguments)


def _format_signature(name: str) -> str:
    return f"{name}({', '.join(_ARGUMENT_NAMES[name])})"


def _parse_distribution(text: str) -> tuple[str, list[float]]:
    match = re.fullmatch(r"([A-Za-z_-]+)\s*\(([^()]*)\)", text.strip())
    try:
        arguments = [float(argument) for argument in match[2].split(",")] if match else []
    except ValueError:
        arguments = []
    if not (match and arguments and all(abs(argument) < _MAX_ARGUMENT for argument in arguments)):
        raise InputError(f"'{text[:80]}' is not a name with numbers, such as normal(0.5, 0.1).")
    return re.sub("[_-]", "", match[1].lower()), arguments


def _get_range(parameter: Parameter) -> tuple[float, float]:
    if not isinstance(parameter, Numeric):
        return 0, parameter.size - 1
    if parameter.is_dependent:
        raise InputError("its range depends on other parameters, so it can only be uniform.")
    return float(parameter.low), float(parameter.high)


def _build_discrete_quantiles(parameter: Parameter, weights: list[float]) -> QuantileFunction:
    low, high = _get_range(parameter)
    if not isinstance(parameter, Choice | Integer):
        raise InputError("weights(...) applies only to choices and integers.")
    if len(weights) != parameter.size:
        raise InputError(f"the parameter has {parameter.size} values, but there are {len(weights)} weights.")
    if min(weights) < 0 or np.count_nonzero(weights) < 2:
        raise InputError("all weights must be >= 0, and at least two > 0. For one value, fix the parameter.")
    support = np.flatnonzero(weights)
    edges = np.cumsum(np.array(weights)[support])[:-1] / sum(weights)
    units = parameter.to_unit(low + support.astype(float), low, high)
    return lambda probabilities: units[np.searchsorted(edges, probabilities, side="right")]


def _build_truncated_quantiles(parameter: Numeric, name: str, arguments: list[float]) -> QuantileFunction:
    low, high = _get_range(parameter)
    # Continuity correction: an integer covers +-0.5, so that the bounds are as likely as their neighbours.
    margin = 0.5 if isinstance(parameter, Integer) else 0.0
    distribution = _build_distribution(name, arguments, low - margin, high + margin, margin)
    with np.errstate(all="ignore"):
        low_cdf, high_cdf = distribution.cdf([low - margin, high + margin])
    mass = high_cdf - low_cdf
    if not mass > _MIN_MASS_IN_RANGE:
        raise InputError(f"almost none of its probability lies in the range {low:g} to {high:g}.")

    def compute_quantiles(probabilities: Floats) -> Floats:
        values = distribution.ppf(low_cdf + np.clip(probabilities, 1e-9, 1 - 1e-9) * mass)
        return parameter.to_unit(np.clip(np.round(values) if margin else values, low, high), low, high)

    return compute_quantiles


def _build_distribution(name: str, arguments: list[float], low: float, high: float, margin: float) -> Any:
    """Validate the arguments, and return the frozen SciPy distribution."""
    first, last = arguments[0], arguments[-1]
    if name in ("uniform", "loguniform", "triangular"):
        if first >= last or sorted(arguments) != arguments:
            raise InputError(f"the arguments of {_format_signature(name)} must be in ascending order.")
        first, last = first - margin, last + margin
    elif last <= 0:
        raise InputError(f"{_ARGUMENT_NAMES[name][-1]} must be positive, got {arguments[-1]:g}.")
    if first <= 0 and name in ("loguniform", "lognormal", "beta"):
        raise InputError(f"{_ARGUMENT_NAMES[name][0]} must be positive, got {arguments[0]:g}.")
    match name:
        case "uniform":
            return stats.uniform(first, last - first)
        case "loguniform":
            return stats.loguniform(first, last)
        case "triangular":
            return stats.triang((arguments[1] - first) / (last - first), first, last - first)
        case "normal":
            return stats.norm(first, last)
        case "lognormal":
            return stats.lognorm(last, scale=first)
        case _:
            return stats.beta(first, last, low, high - low)
