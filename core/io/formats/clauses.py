"""Expressions in disjunctive normal form, the only form that PCS and ConfigSpace support."""

import itertools
import logging
from typing import Any, NamedTuple

import numpy as np

from tunery.core.config import Value
from tunery.core.errors import SpaceError
from tunery.core.space import Choice, Numeric, Real, Space
from tunery.core.space.expression_evaluator import evaluate_condition
from tunery.core.space.expression_parser import (
    COMPARISONS,
    SWAPPED_COMPARISONS,
    Call,
    Constant,
    Expression,
    Name,
    collect_names,
    format_expression,
    parse_expression,
)

logger = logging.getLogger("tunery")

MAX_CLAUSES = 10_000
# A format without rounding can express a rounded real only if it has at least this many values.
_MIN_CONTINUOUS_SIZE = 1000
_NEGATED_COMPARISONS = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
#: Each comparison that the formats lack, as a disjunction of ones that they have.
_EXPANDED_COMPARISONS = {"!=": ("<", ">"), "<=": ("<", "=="), ">=": (">", "==")}


class Atom(NamedTuple):
    """A comparison of one parameter, which is false while that is inactive.

    Attributes:
        name: The name of the parameter.
        operator: "in", "==", "<" or ">".
        operand: A tuple of values for "in"; otherwise a number or a `Name`.
    """

    name: str
    operator: str
    operand: Any


def check_constant_ranges(space: Space) -> None:
    """Raise a SpaceError for a dependent or coarsely rounded range, which these formats cannot express."""
    for parameter in space:
        if isinstance(parameter, Numeric) and parameter.is_dependent:
            raise SpaceError(f"the bounds of '{parameter.name}' depend on other parameters.")
        if (
            isinstance(parameter, Real)
            and parameter.digits is not None
            and 1 < parameter.size < _MIN_CONTINUOUS_SIZE
        ):
            raise SpaceError(
                f"'{parameter.name}' is rounded to {parameter.digits} digits. Make it an ordinal."
            )
    if any(parameter.switch is not None for parameter in space):
        logger.warning("This format has no switches or rounding: a wrapper passes the values on.")


def to_disjunctive_normal_form(space: Space, text: str) -> list[list[Atom]]:
    """Convert a condition or a forbidden clause to a disjunction of conjunctions of simple comparisons.

    Args:
        space: The space whose parameters the expression reads.
        text: The expression.

    Returns:
        The conjunctions. The expression is true if all atoms of any one are true.

    Raises:
        SpaceError: The expression has arithmetic, is true for an inactive parameter, or needs over 10,000
            conjunctions.
    """
    return _expand_to_conjunctions(space, parse_expression(text), is_negated=False)


def _expand_to_conjunctions(space: Space, tree: Expression, is_negated: bool) -> list[list[Atom]]:
    names = collect_names(tree)
    if not names:
        return [[]] if evaluate_condition(Call("!", (tree,)) if is_negated else tree, {})[0] else []
    if len(names) == 1 and isinstance(choice := space[names[0]], Choice):
        values = _find_satisfying_values(choice, Call("!", (tree,)) if is_negated else tree)
        return [[Atom(choice.name, "in", values)]] if values else []
    match tree:
        case Call("!", (inner,)):
            return _expand_to_conjunctions(space, inner, not is_negated)
        case Call("&" | "|" as function, args):
            parts = [_expand_to_conjunctions(space, arg, is_negated) for arg in args]
            if (function == "|") != is_negated:
                return [conjunction for part in parts for conjunction in part]
            if np.prod([float(len(part)) for part in parts]) > MAX_CLAUSES:
                raise SpaceError(f"'{format_expression(tree)}' would need more than {MAX_CLAUSES:,} clauses.")
            return [list(itertools.chain(*combination)) for combination in itertools.product(*parts)]
        case Call("%in%", (Name(name) as item, Call("c", members))) if not (is_negated and space[name].when):
            return _expand_to_conjunctions(
                space, Call("|", tuple(Call("==", (item, member)) for member in members)), is_negated
            )
        case Call(function, (Constant() as left, Name() as right)) if function in COMPARISONS:
            return _expand_to_conjunctions(
                space, Call(SWAPPED_COMPARISONS[function], (right, left)), is_negated
            )
        case Call(function, (Name(name), Name() | Constant(int() | float()) as other)) if (
            function in COMPARISONS
        ):
            if all(isinstance(space[each], Numeric) for each in names):
                operator = _NEGATED_COMPARISONS[function] if is_negated else function
                operand = other.value if isinstance(other, Constant) else other
                return [
                    [Atom(name, expanded, operand)]
                    for expanded in _EXPANDED_COMPARISONS.get(operator, (operator,))
                ]
    raise SpaceError(f"'{format_expression(tree)}' is not a plain comparison of a parameter with a value.")


def _find_satisfying_values(choice: Choice, tree: Expression) -> tuple[Value, ...]:
    """Find the values of `choice` that satisfy an expression of that parameter alone."""
    numbers = np.append(np.arange(float(choice.size)), np.nan)  # the last is the inactive parameter
    is_satisfied = evaluate_condition(tree, {choice.name: choice.to_column(numbers)})
    if is_satisfied[-1] and choice.when is not None:
        raise SpaceError(f"'{format_expression(tree)}' is true while '{choice.name}' is inactive.")
    return tuple(itertools.compress(choice.values, is_satisfied))


def get_required_default(space: Space, name: str) -> Value:
    """Return a default even if the parameter is inactive by default, as these formats require one."""
    return space.get_value_or_default(name, space.default)
