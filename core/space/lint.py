"""Warnings about expressions that are valid but probably wrong."""

from collections.abc import Iterator

import numpy as np

from tunery.core.errors import suggest_name
from tunery.core.space.expression_evaluator import TextColumn, evaluate_condition, to_r_text
from tunery.core.space.expression_parser import (
    ORDER_COMPARISONS,
    Call,
    Constant,
    Expression,
    Name,
    collect_names,
    format_expression,
    walk_expression,
)
from tunery.core.space.parameters import Choice
from tunery.core.space.space import Space


def find_space_warnings(space: Space) -> Iterator[str]:
    """Yield a warning for each suspicious comparison in the conditions and the forbidden clauses."""
    for tree in (*space.structure.conditions.values(), *space.structure.forbidden):
        for node in walk_expression(tree):
            match node:
                case Call("==" | "!=" | "%in%", (Name(name), operand)):
                    # A fixed choice lacks its other values on purpose.
                    if isinstance(choice := space[name], Choice) and choice.size > 1:
                        yield from _check_values_exist(node, choice, operand)
                case Call(function) if function in ORDER_COMPARISONS:
                    yield from _check_numeric_order(node, space)


def _check_values_exist(comparison: Call, choice: Choice, operand: Expression) -> Iterator[str]:
    """Warn if `choice` is compared with a constant that is not among its values, such as a misspelt one."""
    column = choice.to_column(np.arange(float(choice.size)))
    members = operand.args if isinstance(operand, Call) and operand.function == "c" else [operand]
    for member in members:
        if not isinstance(member, Constant):
            continue
        if evaluate_condition(Call("==", (Name(choice.name), member)), {choice.name: column}).any():
            continue
        hint = suggest_name(str(member.value), map(str, choice.values))
        if not isinstance(member.value, str) and isinstance(column, TextColumn):
            hint = f'As in R, it is compared as the text "{to_r_text(member.value)}". Quote it.'
        location = format_expression(comparison)
        yield f"In '{location}', {choice.name} never equals {format_expression(member)}. {hint}"


def _check_numeric_order(comparison: Call, space: Space) -> Iterator[str]:
    """Warn if a number is compared with a choice in lexicographic order."""
    args = comparison.args
    if not any(isinstance(arg, Constant) and isinstance(arg.value, int | float) for arg in args):
        return
    for name in collect_names(comparison):
        column = space[name].to_column(np.zeros(1))
        if not isinstance(column, TextColumn):
            continue
        if Call("as.character", (Name(name),)) in args or (Name(name) in args and not column.is_ordered):
            yield f"In '{format_expression(comparison)}', {name} is ordered as text. Use as.numeric({name})."
