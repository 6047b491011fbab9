"""Specifications of the TSP targets' parameters, which need no numpy until a space is built from them."""

import math
from dataclasses import dataclass
from typing import Any

from tunery.plugins.sdk import SpaceError
lazy from tunery.plugins.sdk import Categorical, Integer, Parameter, Real


@dataclass(frozen=True)
class NumericSpec:
    low: float  # `low` and `high` bound the default tuning range
    high: float
    default: float
    limits: tuple[float, float]  # the range that the algorithm accepts
    is_integer: bool = False
    when: str | None = None

    def to_parameter(self, name: str) -> Parameter:
        parameter_type = Integer if self.is_integer else Real
        return parameter_type(
            name, self.low, self.high, default=self.default, limits=self.limits, when=self.when
        )

    def parse(self, name: str, value: Any) -> float:
        """Convert `value` to the parameter's type, or raise a SpaceError."""
        number = _to_float(value)
        min_value, max_value = self.limits
        if not min_value <= number <= max_value or (self.is_integer and not number.is_integer()):
            expected = "an integer" if self.is_integer else "a number"
            raise SpaceError(
                f"'{name}' must be {expected} from {min_value:g} to {max_value:g}, got {value!r}."
            )
        return int(number) if self.is_integer else number


@dataclass(frozen=True)
class CategoricalSpec:
    values: tuple[str | int, ...]
    default: str | int
    when: str | None = None

    def to_parameter(self, name: str) -> Parameter:
        return Categorical(name, self.values, default=self.default, when=self.when)

    def parse(self, name: str, value: Any) -> str | int:
        """Return the element of `values` that `value` denotes, or raise a SpaceError."""
        for choice in self.values:
            if choice in (str(value).lower(), _to_float(value)):
                return choice
        raise SpaceError(f"'{name}' must be one of {', '.join(map(str, self.values))}, got {value!r}.")


def _to_float(value: Any) -> float:
    """Convert `value` to a float, or to NaN if it is not numeric. A user's space may hold numbers as strings."""
    try:
        return float(value)
    except TypeError, ValueError:
        return math.nan
