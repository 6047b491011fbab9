"""The input files of irace. irace evaluates its parameter table as R code, so users' text never enters it."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tunery.plugins.sdk import (
    Categorical,
    Choice,
    Config,
    Constant,
    Expression,
    Name,
    Numeric,
    Parameter,
    Real,
    Space,
    Value,
    format_expression,
    format_irace_space,
    parse_expression,
    transform_expression,
)
from tunery.tuners.external.encoding import encode_config


def format_parameter_table(space: Space) -> str:
    """Format `space` with generated names. The order of the parameters and of each choice's values is kept."""
    # irace rounds all reals alike. If their digits differ it rounds none, and `decode_config` rounds instead.
    has_uniform_digits = len({p.digits for p in space.tunable if isinstance(p, Real)}) < 2
    # Without defaults, a heavily constrained space may have no known valid config, and would be refused.
    default_numbers = encode_config(space, space.default, relative_dependent=False)
    parameters = []
    for index, number in enumerate(default_numbers):
        parameter = _sanitize_parameter(space, index, keep_digits=has_uniform_digits)
        if not math.isnan(number) and parameter.size > 1:
            parameter = replace(parameter, default=parameter.to_value(number))
        parameters.append(parameter)
    forbidden = [_sanitize_expression(space, clause) for clause in space.forbidden]
    return format_irace_space(Space(parameters, forbidden))


def format_config_rows(space: Space, configs: Sequence[Config]) -> str:
    """Format each config as a line of numbers: a choice as its index, and NA for an inactive parameter."""
    lines = []
    for config in configs:
        numbers = encode_config(space, config, relative_dependent=False)
        words = [
            "NA" if math.isnan(number) else repr(number if parameter.size > 1 else 0)
            for parameter, number in zip(space, numbers, strict=True)
        ]
        lines.append(" ".join(words) + "\n")
    return "".join(lines)


def _make_alias(index: int) -> str:
    return f"par{index}"


def _sanitize_parameter(space: Space, index: int, *, keep_digits: bool) -> Parameter:
    parameter = space.parameters[index]
    fields: dict[str, Any] = {"name": _make_alias(index), "switch": "", "default": None}
    fields["when"] = parameter.when and _sanitize_expression(space, parameter.when)
    if isinstance(parameter, Choice):
        if index in space.structure.read:
            fields["values"] = [_sanitize_value(value) for value in parameter.values]
        else:  # no expression needs the values, and irace refuses ordinals that are decreasing numbers
            fields["values"] = [f"v{value_index}" for value_index in range(parameter.size)]
    elif isinstance(parameter, Numeric):
        if parameter.size == 1:
            return Categorical(values=[parameter.low], **fields)
        for name, bound in (("low", parameter.low), ("high", parameter.high)):
            if isinstance(bound, str):
                fields[name] = _sanitize_expression(space, bound, inline_fixed=True)
        if isinstance(parameter, Real) and not keep_digits:
            fields["digits"] = None
    return replace(parameter, **fields)


def _sanitize_value(value: Value) -> Value:
    """Encode text in hexadecimal, except plain words and numerals: a condition may read "3" as a number."""
    if not isinstance(value, str) or (re.fullmatch(r"[A-Za-z0-9_.+-]+", value) and value != "NA"):
        return value
    return f"text_{value.encode(errors='surrogatepass').hex()}"


def _sanitize_expression(space: Space, text: str, *, inline_fixed: bool = False) -> str:
    """Replace names with aliases, and with `inline_fixed` a fixed numeric parameter with its value."""

    def sanitize_node(node: Expression) -> Expression:
        if isinstance(node, Constant):
            return Constant(_sanitize_value(node.value))
        if not isinstance(node, Name):
            return node
        parameter = space[node.name]
        if inline_fixed and isinstance(parameter, Numeric) and parameter.size == 1:
            return Constant(parameter.low)
        return Name(_make_alias(space.structure.position[node.name]))

    return format_expression(transform_expression(parse_expression(text), sanitize_node))
