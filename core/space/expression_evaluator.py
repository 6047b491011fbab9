"""Vectorised evaluation of expressions, with R's semantics.

A column has one entry per config, or a single entry that broadcasts. Truth values are the floats 0 and 1.
An inactive parameter is R's NA, represented by NaN: a comparison with it is NA, `&` and `|` follow
three-valued logic, `%in%` is false, and a condition that is NA is not satisfied.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunery.core.config import Value
from tunery.core.errors import SpaceError, suggest_name
from tunery.core.space.expression_parser import (
    SWAPPED_COMPARISONS,
    Call,
    Constant,
    Expression,
    Name,
    format_expression,
)
from tunery.core.stats.ranking import Floats

#: The limit on the length of a sequence such as `1:5`.
MAX_SEQUENCE_LENGTH = 100_000


class TextColumn(NamedTuple):
    """A column of text values, like an R factor: `codes` are indices into `levels`, or NaN."""

    codes: Floats
    levels: tuple[str, ...]
    is_ordered: bool = False


type Column = Floats | TextColumn


def to_r_text(value: Value) -> str:
    """Convert a value to text as R does in a comparison with text: 0.0001 becomes `1e-04`."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if not isinstance(value, int | float) or not math.isfinite(value):
        return str(value)
    fixed = np.format_float_positional(float(value) + 0.0, precision=15, fractional=False, trim="-")
    scientific = np.format_float_scientific(float(f"{value:.15g}"), trim="-", exp_digits=2)
    return fixed if len(fixed) <= len(scientific) else scientific


def parse_float(text: str) -> float:
    """Parse `text` as a float, or return NaN if it is not a number."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def take_by_code(table: Sequence[float] | Floats, codes: Floats) -> Floats:
    """Return `table[codes]`, with NaN where a code is NaN."""
    padded = np.append(np.asarray(table, dtype=float), np.nan)
    return padded[np.where(np.isnan(codes), -1, codes).astype(np.intp)]


def evaluate_condition(tree: Expression, columns: Mapping[str, Column]) -> NDArray[np.bool_]:
    """Return where `tree` is true. NA counts as false."""
    return np.abs(evaluate_numbers(tree, columns)) > 0


def evaluate_numbers(tree: Expression, columns: Mapping[str, Column]) -> Floats:
    """Evaluate `tree` to numbers, and raise a SpaceError for a type error or an unknown function."""
    with np.errstate(all="ignore"):
        return _evaluate_numeric(tree, columns)


def _evaluate_numeric(tree: Expression, columns: Mapping[str, Column]) -> Floats:
    result = _evaluate(tree, columns)
    if isinstance(result, TextColumn):
        raise SpaceError(f"{format_expression(tree)} is text, not a number. Compare it, or use as.numeric().")
    return result


def _evaluate(tree: Expression, columns: Mapping[str, Column]) -> Column:
    match tree:
        case Name(name):
            return columns[name]
        case Constant(str(text)):
            return TextColumn(np.zeros(1), (text,))
        case Constant(value):
            return np.array([math.nan if value is None else value], dtype=float)
        case Call("%in%", (item, members)):
            left = _evaluate(item, columns)
            is_member = np.zeros(len(_get_codes(left)), dtype=bool)
            for member in _expand_members(members):
                is_member = is_member | (_compare("==", left, member, columns) == 1)
            return is_member.astype(float)
        case Call(function, (left_tree, right_tree)) if function in _COMPARISON_OPERATORS:
            if isinstance(left_tree, Constant):
                return _compare(
                    SWAPPED_COMPARISONS[function], _evaluate(right_tree, columns), left_tree, columns
                )
            return _compare(function, _evaluate(left_tree, columns), right_tree, columns)
        case Call(function, (arg,)) if function in _CONVERSIONS:
            return _CONVERSIONS[function](_evaluate(arg, columns))
        case Call("c" | ":", _):
            raise SpaceError(f"the list {format_expression(tree)} can only follow %in%.")
    assert isinstance(tree, Call)
    if tree.function not in _NUMERIC_FUNCTIONS and tree.function not in _CONVERSIONS:
        names = [name for name in (*_NUMERIC_FUNCTIONS, *_CONVERSIONS) if name[0].isalpha()]
        raise SpaceError(f"unknown function '{tree.function}'. {suggest_name(tree.function, names)}")
    args = [_evaluate_numeric(arg, columns) for arg in tree.args]
    try:
        return np.asarray(_NUMERIC_FUNCTIONS[tree.function](*args), dtype=float)
    except TypeError, KeyError:
        raise SpaceError(f"{format_expression(tree)} has the wrong number of arguments.") from None


def _expand_members(tree: Expression) -> list[Expression]:
    match tree:
        case Call("c", args):
            return [member for arg in args for member in _expand_members(arg)]
        case Call(":", (Constant(int(first)), Constant(int(last)))):
            if abs(last - first) > MAX_SEQUENCE_LENGTH:
                raise SpaceError(
                    f"{format_expression(tree)} is over the limit of {MAX_SEQUENCE_LENGTH:,} values. Use <= and >=."
                )
            return [Constant(value) for value in range(min(first, last), max(first, last) + 1)]
    return [tree]


def _get_codes(column: Column) -> Floats:
    return column.codes if isinstance(column, TextColumn) else column


def _to_text(column: Column) -> TextColumn:
    if isinstance(column, TextColumn):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return TextColumn(np.where(np.isnan(column), np.nan, codes), tuple(map(to_r_text, values.tolist())))


def _compare(function: str, left: Column, right_tree: Expression, columns: Mapping[str, Column]) -> Floats:
    if (
        isinstance(left, TextColumn)
        and isinstance(right_tree, Constant)
        and isinstance(right_tree.value, bool)
    ):
        right_tree = Constant(to_r_text(right_tree.value))
    right = _evaluate(right_tree, columns)
    if isinstance(left, TextColumn) or isinstance(right, TextColumn):
        sides = _to_text(left), _to_text(right)
        order = sorted({*sides[0].levels, *sides[1].levels})
        declared_order = next((side.levels for side in sides if side.is_ordered), None)
        if declared_order and function not in ("==", "!="):
            for level in order:
                if level not in declared_order:
                    raise SpaceError(
                        f"unknown ordinal value '{level}'. {suggest_name(level, declared_order)}"
                    )
            order = list(declared_order)
        ranks = {level: float(rank) for rank, level in enumerate(order)}
        left, right = (take_by_code([ranks[level] for level in side.levels], side.codes) for side in sides)
    return np.where(np.isnan(left) | np.isnan(right), np.nan, _COMPARISON_OPERATORS[function](left, right))


def _to_numeric(column: Column) -> Floats:
    return (
        take_by_code(list(map(parse_float, column.levels)), column.codes)
        if isinstance(column, TextColumn)
        else column
    )


def _to_logical(column: Column) -> Floats:
    if not isinstance(column, TextColumn):
        return np.sign(np.abs(column))
    truth_values = {"TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0}
    return take_by_code([truth_values.get(level.upper(), math.nan) for level in column.levels], column.codes)


def _apply_and(left: Floats, right: Floats) -> Floats:
    return np.where((left == 0) | (right == 0), 0.0, _to_logical(left) * _to_logical(right))


def _apply_not(values: Floats) -> Floats:
    return 1 - _to_logical(values)


def _restrict_to_one_argument(function: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    # A bare ufunc would take a second argument as its output array.
    return lambda values: function(values)


_COMPARISON_OPERATORS: dict[str, Callable[[Floats, Floats], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONVERSIONS: dict[str, Callable[[Column], Column]] = {
    "is.na": lambda column: np.isnan(_get_codes(column)).astype(float),
    "as.numeric": _to_numeric,
    "as.double": _to_numeric,
    "as.integer": lambda column: np.trunc(_to_numeric(column)),
    "as.logical": _to_logical,
    "as.character": lambda column: _to_text(column)._replace(is_ordered=False),
}
#: The unary functions that have the same name in NumPy.
_NUMPY_FUNCTION_NAMES = (
    *("abs", "sqrt", "exp", "log2", "log10", "floor", "ceil", "trunc"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
)
_NUMERIC_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "&": lambda *args: reduce(_apply_and, args),
    "|": lambda *args: _apply_not(reduce(_apply_and, map(_apply_not, args))),
    "!": _apply_not,
    "xor": lambda left, right: np.abs(_to_logical(left) - _to_logical(right)),
    "isTRUE": lambda values: np.abs(values) > 0,
    "ifelse": lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no)),
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "%%": operator.mod,
    "%/%": operator.floordiv,
    **dict.fromkeys(("min", "pmin"), lambda *args: reduce(np.minimum, args)),
    **dict.fromkeys(("max", "pmax"), lambda *args: reduce(np.maximum, args)),
    "round": lambda values, digits=0: np.round(values * 10.0**digits) / 10.0**digits,
    "log": lambda values, base=math.e: np.log(values) / np.log(base),
    "ceiling": _restrict_to_one_argument(np.ceil),
    **{name: _restrict_to_one_argument(getattr(np, name)) for name in _NUMPY_FUNCTION_NAMES},
}
