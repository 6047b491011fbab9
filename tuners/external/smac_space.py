"""The space for SMAC. What ConfigSpace cannot express is omitted, and enforced when proposals are decoded."""

import math
from dataclasses import replace

from tunery.plugins.sdk import (
    Categorical,
    Choice,
    Config,
    Name,
    Parameter,
    Real,
    Space,
    TuneryError,
    collect_names,
    parse_expression,
    to_disjunctive_normal_form,
)
from tunery.tuners.external.encoding import encode_config, is_dependent


def relax_space(space: Space, default: Config) -> tuple[Space, list[str]]:
    """Return a space that ConfigSpace can express, and the conditions and forbidden clauses that it omits.

    A parameter with dependent bounds becomes its relative position in its range, and reals are not rounded.
    """
    omitted: list[str] = []
    parameters: list[Parameter] = []
    for parameter, default_number in zip(space, encode_config(space, default), strict=True):
        when = parameter.when or None
        if when is not None and not _is_expressible(space, when, is_condition=True):
            omitted.append(when)
            when = None
        if is_dependent(parameter):
            relaxed: Parameter = Real(parameter.name, 0, 1)
        elif _is_fixed_number(parameter):
            relaxed = Categorical(parameter.name, space.get_levels(parameter.name, 1))
            default_number = math.nan
        else:
            relaxed = replace(parameter, digits=None) if isinstance(parameter, Real) else parameter
        default_value = relaxed.default if math.isnan(default_number) else relaxed.to_value(default_number)
        parameters.append(replace(relaxed, when=when, switch=None, default=default_value))
    forbidden = [clause for clause in space.forbidden if _is_expressible(space, clause, is_condition=False)]
    omitted += [clause for clause in space.forbidden if clause not in forbidden]
    return Space(parameters, forbidden), omitted


def _is_fixed_number(parameter: Parameter) -> bool:
    return parameter.size == 1 and not isinstance(parameter, Choice)


def _is_expressible(space: Space, text: str, *, is_condition: bool) -> bool:
    try:
        atoms = [atom for conjunction in to_disjunctive_normal_form(space, text) for atom in conjunction]
    except TuneryError:
        return False
    if not atoms or (is_condition and any(isinstance(atom.operand, Name) for atom in atoms)):
        return False
    # A relative position is not the value, and ConfigSpace cannot order a fixed number, which is a choice there.
    parameters = [space[name] for name in collect_names(parse_expression(text))]
    return not any(is_dependent(parameter) or _is_fixed_number(parameter) for parameter in parameters)
