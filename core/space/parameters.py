"""The four parameter types, each with its mapping to and from the unit interval.

A parameter's value has three representations:

- the *value*, as a config holds it;
- the *number*, a float: the value itself for a numeric parameter, the index of the value for a choice, and NaN
  while the parameter is inactive;
- the *unit coordinate*, in [0, 1], on the parameter's own scale.

Arrays of numbers or unit coordinates have shape (configs,). Bounds are scalars, or arrays of that shape if they
depend on other parameters.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real as RealNumber
from typing import Any, ClassVar

import numpy as np

from tunery.core.config import Value
from tunery.core.errors import SpaceError, prefix_errors_with, suggest_name
from tunery.core.space.expression_evaluator import Column, TextColumn, parse_float, take_by_code, to_r_text
from tunery.core.stats.ranking import Floats

type ParameterBound = float | Floats

#: Numbers are floats, which represent every integer below this magnitude exactly.
MAX_INTEGER = 2**53


@dataclass(frozen=True)
class Parameter(ABC):
    """Base class of `Real`, `Integer`, `Categorical` and `Ordinal`. Parameters are immutable.

    Attributes:
        kind: The name of the type in a TOML file: "real", "integer", "categorical" or "ordinal".
        name: The key of the parameter in a config. An expression quotes it in backticks unless it is an
            identifier.
        default: The default value. Without one, the middle of the domain is used.
        when: The condition under which the parameter is active, such as `'mode == "fast"'`. An inactive
            parameter is absent from the config.
        switch: The text that precedes the value on a command line, such as `"--alpha="`.

    Raises:
        SpaceError: The name, the domain or the default is invalid.
    """

    kind: ClassVar[str]
    name: str
    _: KW_ONLY
    default: Value = None
    when: str | None = None
    switch: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or "`" in self.name:
            raise SpaceError(
                f"{self.name!r} is not a parameter name. The first argument must be a non-empty string "
                "without backticks."
            )
        with prefix_errors_with(f"parameter '{self.name}'"):
            self._validate_domain()
            if self.default is not None:
                object.__setattr__(self, "default", self.parse(self.default))

    @property
    def has_default(self) -> bool:
        """Whether a default is declared."""
        return self.default is not None

    @abstractmethod
    def _validate_domain(self) -> None: ...

    @property
    @abstractmethod
    def size(self) -> float:
        """The number of values; infinite for a continuous or dependent range."""

    @abstractmethod
    def parse(self, value: object) -> Value:
        """Convert a user's input to the value that configs hold. A numeric range is not checked.

        Args:
            value: A value, or its text from a file or a command line.

        Returns:
            The value, with the parameter's own Python type.

        Raises:
            SpaceError: `value` has the wrong type, or is not among the values of a choice.
        """

    @abstractmethod
    def from_unit(self, unit: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Convert unit coordinates to numbers. Each discrete value corresponds to an interval of [0, 1].

        Args:
            unit: Coordinates in [0, 1].
            low: The evaluated lower bound. A choice ignores it.
            high: The evaluated upper bound. A choice ignores it.

        Returns:
            The number of each coordinate.
        """

    @abstractmethod
    def to_unit(self, numbers: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Convert numbers to unit coordinates. A discrete value maps to the middle of its interval.

        Args:
            numbers: Numeric values, or indices for a choice. NaN stays NaN.
            low: The evaluated lower bound. A choice ignores it.
            high: The evaluated upper bound. A choice ignores it.

        Returns:
            The unit coordinate of each number.
        """

    @abstractmethod
    def to_number(self, value: Value) -> float:
        """Convert a value to its number.

        Args:
            value: A valid value of this parameter.

        Returns:
            The value as a float for a numeric parameter, or its index for a choice.
        """

    @abstractmethod
    def to_value(self, number: float) -> Value:
        """Convert a number to its value.

        Args:
            number: A numeric value, or an index for a choice.

        Returns:
            The value as a config holds it.
        """

    @abstractmethod
    def compute_unit_levels(self, count: int, low: float, high: float) -> Floats:
        """Compute the unit coordinates of evenly spaced values, including both bounds.

        Args:
            count: The maximum number of values. A choice ignores it, and returns all its values.
            low: The evaluated lower bound.
            high: The evaluated upper bound.

        Returns:
            The coordinates in ascending order. With `count=1`, that of the middle of the range.
        """

    def to_column(self, numbers: Floats) -> Column:
        """Convert numbers to the operand that an expression reads.

        Args:
            numbers: Numeric values, or indices for a choice; NaN where the parameter is inactive.

        Returns:
            An array of floats, or a text column for a choice with non-numeric values.
        """
        return numbers


@dataclass(frozen=True)
class Numeric(Parameter, ABC):
    """Base class of `Real` and `Integer`: a parameter with a range.

    Attributes:
        low: The inclusive lower bound: a number, or an expression of other parameters such as `"n / 2"`.
        high: The inclusive upper bound, likewise. The parameter is inactive if a bound reads an inactive
            parameter, and a config in which the range is empty is forbidden.
        log: Whether to sample and model the parameter on a log scale. It needs positive bounds.
        limits: The values that the target supports. A single run may use these outside the tuning range.
    """

    low: float | str
    high: float | str
    _: KW_ONLY
    log: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)

    @property
    def is_dependent(self) -> bool:
        """Whether a bound is an expression."""
        return isinstance(self.low, str) or isinstance(self.high, str)

    def _validate_domain(self) -> None:
        for field_name, bound in (("low", self.low), ("high", self.high)):
            if not isinstance(bound, str):
                object.__setattr__(self, field_name, self.parse(bound))
                if self.log and bound <= 0:
                    raise SpaceError(f"a log scale needs positive bounds, but {field_name} is {bound}.")
        if isinstance(self.low, str) or isinstance(self.high, str):
            return
        if self.low > self.high:
            raise SpaceError(f"the range {self.low} to {self.high} is empty. Put the lower bound first.")
        if math.isinf(self.high - self.low):
            raise SpaceError(f"the width of the range {self.low} to {self.high} overflows a float.")

    def to_number(self, value: Any) -> float:
        """Convert `value` to a float."""
        return float(value)

    def _scale_from_unit(self, unit: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        scaled = low * (high / low) ** unit if self.log else low + unit * (high - low)
        return np.where(unit >= 1, high, scaled)  # rounding errors must not move the upper bound

    def _scale_to_unit(self, numbers: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        with np.errstate(all="ignore"):
            unit = np.log(numbers / low) / np.log(high / low) if self.log else (numbers - low) / (high - low)
        return np.where((np.asarray(low) == high) & ~np.isnan(numbers), 0.5, unit)


def _parse_finite_number(value: object) -> float:
    number = parse_float(value) if isinstance(value, str) else value
    if isinstance(number, bool) or not isinstance(number, RealNumber) or not math.isfinite(number):
        raise SpaceError(f"{value!r} is not a finite number.")
    return float(number)


@dataclass(frozen=True)
class Real(Numeric):
    """A real-valued parameter, such as `Real("rate", 1e-4, 1, log=True, default=0.01)`.

    Attributes:
        name: The key of the parameter in a config.
        low: The inclusive lower bound: a number, or an expression of other parameters.
        high: The inclusive upper bound: a number, or an expression of other parameters.
        default: The default value. Without one, the middle of the range on its scale is used.
        when: The condition under which the parameter is active, such as `'mode == "fast"'`.
        switch: The text that precedes the value on a command line.
        log: Whether to sample and model the parameter on a log scale. It needs positive bounds.
        limits: The values that the target supports. A single run may use these outside the tuning range.
        digits: The number of decimals to which sampled values are rounded, within the bounds.

    Raises:
        SpaceError: The name, the range or the type of the default is invalid.
    """

    kind = "real"
    _: KW_ONLY
    digits: int | None = None

    @property
    def size(self) -> float:
        """The number of values; infinite unless the range is constant and either rounded or a single point."""
        if isinstance(self.low, str) or isinstance(self.high, str):
            return math.inf
        if self.low == self.high:
            return 1
        return math.inf if self.digits is None else round((self.high - self.low) * 10**self.digits) + 1

    def parse(self, value: object) -> float:
        """Convert a finite number, or its text, to a float."""
        return _parse_finite_number(value) + 0.0

    def from_unit(self, unit: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Scale unit coordinates to the range, and round them to `digits`."""
        numbers = self._scale_from_unit(unit, low, high)
        rounded = numbers if self.digits is None else np.round(numbers, self.digits)
        return np.minimum(np.maximum(rounded, low), high) + 0.0  # adding zero turns -0.0 into 0.0

    def to_unit(self, numbers: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Scale numbers to [0, 1]. A range of a single point maps to 0.5."""
        return self._scale_to_unit(numbers, low, high)

    def to_value(self, number: float) -> float:
        """Return `number`, which is the value itself."""
        return number

    def compute_unit_levels(self, count: int, low: float, high: float) -> Floats:
        """Compute `count` evenly spaced unit coordinates."""
        return np.linspace(0, 1, count) if count > 1 and low != high else np.array([0.5])


@dataclass(frozen=True)
class Integer(Numeric):
    """An integer parameter, such as `Integer("ants", 1, 100, default=10)`.

    On a linear scale all values are equally likely, including the bounds.

    Attributes:
        name: The key of the parameter in a config.
        low: The inclusive lower bound: an integer, or an expression of other parameters, which is rounded up.
        high: The inclusive upper bound: an integer, or an expression, which is rounded down.
        default: The default value. Without one, the middle of the range on its scale is used.
        when: The condition under which the parameter is active, such as `'mode == "fast"'`.
        switch: The text that precedes the value on a command line.
        log: Whether to sample and model the parameter on a log scale. It needs positive bounds.
        limits: The values that the target supports. A single run may use these outside the tuning range.

    Raises:
        SpaceError: The name or the range is invalid, or a bound or the default is not an integer of a
            magnitude below 2^53.
    """

    kind = "integer"

    @property
    def size(self) -> float:
        """The number of values; infinite for a dependent range."""
        if isinstance(self.low, str) or isinstance(self.high, str):
            return math.inf
        return self.high - self.low + 1

    def parse(self, value: object) -> int:
        """Convert an integral number, or its text, to an int."""
        number = _parse_finite_number(value)
        if not number.is_integer():
            raise SpaceError(f"{value!r} is not a whole number.")
        if abs(number) >= MAX_INTEGER:
            raise SpaceError(f"{value!r} is over the limit of 2^53 for integers.")
        return int(number)

    def from_unit(self, unit: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Scale unit coordinates to [low, high + 1), and round them down."""
        return np.minimum(np.maximum(np.floor(self._scale_from_unit(unit, low, high + 1)), low), high)

    def to_unit(self, numbers: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Map each integer to the middle of its interval of [0, 1]."""
        return self._scale_to_unit(numbers + 0.5, low, high + 1)

    def to_value(self, number: float) -> int:
        """Convert `number` to an int."""
        return int(number)

    def compute_unit_levels(self, count: int, low: float, high: float) -> Floats:
        """Compute the unit coordinates of at most `count` distinct, evenly spaced integers."""
        if high - low < count:
            return self.to_unit(np.arange(low, high + 1), low, high)
        numbers = self._scale_from_unit(np.linspace(0, 1, count) if count > 1 else np.array([0.5]), low, high)
        return self.to_unit(np.unique(np.round(numbers)), low, high)


@dataclass(frozen=True)
class Choice(Parameter, ABC):
    """Base class of `Categorical` and `Ordinal`: a parameter with a list of values.

    Attributes:
        values: The distinct values: strings, finite numbers, bools or None.
    """

    values: Sequence[Value]

    def _validate_domain(self) -> None:
        if isinstance(self.values, str | set | frozenset):
            raise SpaceError(f"the values must be a list, not a {type(self.values).__name__}.")
        values = tuple(value.item() if isinstance(value, np.generic) else value for value in self.values)
        object.__setattr__(self, "values", values)
        if not values:
            raise SpaceError("the list of values is empty.")
        for value in values:
            if not isinstance(value, Value) or (isinstance(value, float) and not math.isfinite(value)):
                raise SpaceError(
                    f"{value!r} cannot be stored. Use a string, a finite number, a bool or None."
                )
        for index, value in enumerate(values):
            if self._index_by_value[value] != index:
                raise SpaceError(f"the value {value!r} is listed twice.")

    @property
    def has_default(self) -> bool:
        """Whether a default is declared. If None is among the values, it is the implicit default."""
        return self.default in self._index_by_value

    @cached_property
    def _index_by_value(self) -> dict[Value, int]:
        return {value: index for index, value in enumerate(self.values)}

    @cached_property
    def _text_levels(self) -> tuple[str, ...] | None:
        """The values as expressions compare them, or None if all are numbers."""
        is_numeric = all(isinstance(value, int | float) for value in self.values)
        return None if is_numeric else tuple(map(to_r_text, self.values))

    @property
    def size(self) -> int:
        """The number of values."""
        return len(self.values)

    def parse(self, value: object) -> Value:
        """Return the listed value that equals `value`, or that matches its text, as "1.0" matches 1."""
        if isinstance(value, Value | np.generic) and value in self._index_by_value:
            return self.values[self._index_by_value[value]]  # type: ignore[index]
        text = str(value)
        text_matches = [each for each in self.values if str(each).casefold() == text.casefold()]
        number_matches = [each for each in self.values if parse_float(str(each)) == parse_float(text)]
        for matches in (text_matches, number_matches):
            if len(matches) == 1:
                return matches[0]
        raise SpaceError(f"unknown value '{text}'. {suggest_name(text, map(str, self.values))}")

    def from_unit(self, unit: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Convert unit coordinates to indices. The values have intervals of equal width."""
        return np.minimum(np.floor(unit * self.size), self.size - 1)

    def to_unit(self, numbers: Floats, low: ParameterBound, high: ParameterBound) -> Floats:
        """Map each index to the middle of its interval of [0, 1]."""
        return (numbers + 0.5) / self.size

    def to_number(self, value: Value) -> float:
        """Return the index of `value`."""
        return self._index_by_value[value]

    def to_value(self, number: float) -> Value:
        """Return the value at the index `number`."""
        return self.values[int(number)]

    def compute_unit_levels(self, count: int, low: float, high: float) -> Floats:
        """Compute the unit coordinates of all values."""
        return (np.arange(self.size, dtype=np.float64) + 0.5) / self.size

    def to_column(self, numbers: Floats) -> Column:
        """Convert indices to the values, as floats if all values are numbers and otherwise as text."""
        if self._text_levels is None:
            return take_by_code(np.array(self.values, dtype=float), numbers)
        return TextColumn(numbers, self._text_levels, is_ordered=isinstance(self, Ordinal))


@dataclass(frozen=True)
class Categorical(Choice):
    """A choice among unordered values, such as `Categorical("mode", ["fast", "slow"], default="slow")`.

    Attributes:
        name: The key of the parameter in a config.
        values: The distinct values: strings, finite numbers, bools or None.
        default: The default value. Without one, None is used if it is listed, and otherwise the middle value.
        when: The condition under which the parameter is active, such as `"size > 10"`.
        switch: The text that precedes the value on a command line.

    Raises:
        SpaceError: The name is invalid, the list is empty or has a duplicate or a value of another type, or
            the default is not listed.
    """

    kind = "categorical"


@dataclass(frozen=True)
class Ordinal(Choice):
    """A choice among ordered values, such as `Ordinal("effort", ["low", "medium", "high"])`.

    Tuners treat adjacent values as similar. In expressions, text values compare by the listed order.

    Attributes:
        name: The key of the parameter in a config.
        values: The distinct values in order: strings, finite numbers, bools or None.
        default: The default value. Without one, None is used if it is listed, and otherwise the middle value.
        when: The condition under which the parameter is active, such as `"size > 10"`.
        switch: The text that precedes the value on a command line.

    Raises:
        SpaceError: The name is invalid, the list is empty or has a duplicate or a value of another type, or
            the default is not listed.
    """

    kind = "ordinal"


PARAMETER_TYPES: dict[str, type[Parameter]] = {cls.kind: cls for cls in (Real, Integer, Ordinal, Categorical)}
