"""The ranges, defaults and limits of PA-CGA's parameters. Every command imports this, so it loads no numpy."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from tunery.plugins.sdk import SpaceError, make_unknown_name_error

#: Braun et al.'s instance classes: consistency, then the heterogeneity of tasks and of machines.
INSTANCE_CLASSES = tuple(
    f"u_{consistency}_{heterogeneity}"
    for consistency in "cis"
    for heterogeneity in ("hihi", "hilo", "lohi", "lolo")
)


class ParameterSpec(NamedTuple):
    """A numeric parameter, whose type is that of its default."""

    default: float
    tuning_range: tuple[float, float]
    limits: tuple[float, float]


PARAMETERS = {
    "side": ParameterSpec(16, (8, 32), (2, 1000)),
    "p_crossover": ParameterSpec(0.55, (0.1, 1.0), (0.0, 1.0)),
    "p_mutation": ParameterSpec(0.55, (0.1, 1.0), (0.0, 1.0)),
    "iter_mutation": ParameterSpec(3, (1, 5), (0, 10_000)),
    "p_search": ParameterSpec(0.55, (0.1, 1.0), (0.0, 1.0)),
    "iter_search": ParameterSpec(5, (1, 10), (0, 10_000)),
    "load_search": ParameterSpec(0.5, (0.1, 0.9), (0.0, 1.0)),
    "threads": ParameterSpec(1, (1, 4), (1, 256)),
}


class Settings(NamedTuple):
    side: int
    p_crossover: float
    p_mutation: float
    iter_mutation: int
    p_search: float
    iter_search: int
    load_search: float
    threads: int


def parse_parameter(name: str, value: Any) -> Any:
    """Convert `value` to the type of the parameter `name`, or raise a SpaceError."""
    if name not in PARAMETERS:
        raise make_unknown_name_error("parameter", name, PARAMETERS)
    value_type, (low, high) = type(PARAMETERS[name].default), PARAMETERS[name].limits
    try:
        # A categorical parameter of a user's space may hold numbers as strings.
        number = float(value) if isinstance(value, Real | str) and not isinstance(value, bool) else None
    except ValueError:
        number = None
    if number is None or not low <= number <= high or value_type(number) != number:
        expected = "an integer" if value_type is int else "a number"
        raise SpaceError(f"'{name}' must be {expected} from {low:g} to {high:g}, got {value!r}.")
    return value_type(number)


def parse_settings(config: Mapping[str, Any]) -> Settings:
    """Return validated settings, with defaults for the parameters that `config` omits."""
    values: dict[str, Any] = {name: spec.default for name, spec in PARAMETERS.items()}
    settings = Settings(**values | {name: parse_parameter(name, value) for name, value in config.items()})
    if settings.threads > settings.side**2:
        raise SpaceError(
            f"{settings.threads} threads cannot share {settings.side**2} cells. Use fewer threads."
        )
    return settings
