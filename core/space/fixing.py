"""Fixing a parameter at one value while the conditions, bounds and clauses keep their meaning."""

from dataclasses import replace

from tunery.core.config import Value
from tunery.core.space.expression_evaluator import to_r_text
from tunery.core.space.expression_parser import (
    ORDER_COMPARISONS,
    Call,
    Constant,
    Expression,
    Name,
    collect_names,
    format_expression,
    parse_expression,
    rewrite_expression,
)
from tunery.core.space.parameters import Choice, Numeric, Ordinal, Parameter


def fix_parameter(
    parameters: list[Parameter], forbidden: list[str], index: int, value: Value
) -> tuple[list[Parameter], list[str]]:
    """Return the parameters and the forbidden clauses with `parameters[index]` fixed at `value`."""
    original, parameters = parameters[index], list(parameters)
    if isinstance(original, Numeric):
        assert isinstance(value, int | float)
        parameters[index], bound_clauses = _fix_numeric(original, value)
        return parameters, [*forbidden, *bound_clauses]
    assert isinstance(original, Choice)
    parameters[index] = replace(original, values=(value,), default=value)
    if not isinstance(original, Ordinal) or all(isinstance(each, int | float) for each in original.values):
        return parameters, forbidden
    parameters = [
        replace(each, when=_rewrite_order_comparisons(each.when, original, value)) if each.when else each
        for each in parameters
    ]
    return parameters, [_rewrite_order_comparisons(clause, original, value) for clause in forbidden]


def _fix_numeric(parameter: Numeric, value: float) -> tuple[Numeric, list[str]]:
    """Return the fixed parameter, and the forbidden clauses that replace its dependent bounds.

    A dependent bound still constrains the parameters that it reads, and still requires them to be active.
    """
    name = format_expression(Name(parameter.name))
    clauses, conditions = [], []
    for operator, bound in (("<", parameter.low), (">", parameter.high)):
        if isinstance(bound, str):
            clauses.append(f"{name} {operator} ({bound})")
            parents = collect_names(parse_expression(bound))
            conditions += [f"!is.na({format_expression(Name(parent))})" for parent in parents]
    if conditions and parameter.when:
        conditions.insert(0, f"({parameter.when})")
    when = " & ".join(conditions) if conditions else parameter.when
    return replace(parameter, low=value, high=value, default=value, when=when), clauses


def _rewrite_order_comparisons(text: str, ordinal: Ordinal, value: Value) -> str:
    """Replace comparisons by the order of `ordinal`, which its single value no longer has, with ones of indices."""
    name, levels = Name(ordinal.name), list(map(to_r_text, ordinal.values))

    def build_term(node: Expression, level: str, index: int) -> Expression:
        return Call("*", (Call("==", (node, Constant(level))), Constant(index)))

    def to_index(node: Expression) -> Expression:
        if node == name:  # not a constant, as it must be NA while the ordinal is inactive
            return build_term(name, to_r_text(value), levels.index(to_r_text(value)))
        return Call("max", tuple(build_term(node, level, index) for index, level in enumerate(levels)))

    def rewrite_node(node: Expression) -> Expression:
        if isinstance(node, Call) and node.function in ORDER_COMPARISONS and name in node.args:
            return Call(node.function, tuple(map(to_index, node.args)))
        return node

    return rewrite_expression(text, rewrite_node)
