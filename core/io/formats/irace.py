"""irace's parameter table, with its [forbidden] and [global] sections."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from tunery.core.config import Value
from tunery.core.errors import SpaceError, prefix_errors_with
from tunery.core.io.files import read_numbered_lines, read_text
from tunery.core.io.formats.native import add_line_to_errors
from tunery.core.space import Categorical, Choice, Integer, Numeric, Ordinal, Parameter, Real, Space
from tunery.core.space.expression_evaluator import evaluate_condition, evaluate_numbers
from tunery.core.space.expression_parser import (
    COMPARISONS,
    ORDER_COMPARISONS,
    Call,
    Constant,
    Expression,
    Name,
    collect_names,
    format_expression,
    parse_expression,
    rewrite_expression,
    transform_expression,
)

DEFAULT_DIGITS = 4
_MAX_DIGITS = 15
_QUOTED = r'"[^"]*"'
_DECLARATION = re.compile(
    rf"""(?P<name>[\w.]+)\s+(?P<switch>{_QUOTED}|'[^']*')\s+(?P<type>[cior])(?P<log>\s*,\s*log)?\s*"""
    rf"""\((?P<domain>(?:{_QUOTED}|[^"|])*)\)\s*(?:\|(?P<when>.*))?""",
    re.IGNORECASE,
)
_CODE = re.compile(rf'(?:{_QUOTED}|[^#"])*')
_VALUE = re.compile(r'\s*(?:"([^"]*)"\s*|([^,]*))(?:,|\Z)')
# irace has no defaults; this comment, which it ignores, stores them.
_DEFAULT_COMMENT = re.compile(r"# tunery default: (.*)")


def read_irace_space(path: Path, digits: int = DEFAULT_DIGITS, forbidden: Iterable[str] = ()) -> Space:
    """Read a parameter table. Its [global] section overrides `digits`, and its clauses add to `forbidden`."""
    # Each line of a section is its number, its code and its comment.
    sections: dict[str, list[tuple[int, str, str]]] = {"parameters": [], "forbidden": [], "global": []}
    section = sections["parameters"]
    for number, line in read_numbered_lines(path):
        code = _CODE.match(line)[0] if line.count('"') % 2 == 0 else line.partition("#")[0]  # type: ignore[index]
        if (heading := code.strip().lower()) in ("[forbidden]", "[global]"):
            section = sections[heading[1:-1]]
        elif code.strip():
            section.append((number, code.strip(), line[len(code) :]))
    for number, code, _ in sections["global"]:
        match = re.fullmatch(r"digits\s*(?:=|<-)\s*(\d{1,2})", code, re.IGNORECASE)
        if not match or not 1 <= (digits := int(match[1])) <= _MAX_DIGITS:
            raise SpaceError(f"{path}, line {number}: the only global option is digits = 1 to {_MAX_DIGITS}.")
    parameters = []
    for number, code, comment in sections["parameters"]:
        with prefix_errors_with(path, number):
            parameters.append(_parse_parameter(code, comment, digits))
    ordinals = {parameter.name for parameter in parameters if isinstance(parameter, Ordinal)}
    parameters = [
        replace(each, when=_compare_ordinals_as_text(each.when, ordinals)) if each.when else each
        for each in parameters
    ]
    clauses = [_compare_ordinals_as_text(clause, ordinals) for clause in forbidden]
    for number, code, _ in sections["forbidden"]:
        with prefix_errors_with(path, number):
            clauses.append(_compare_ordinals_as_text(code, ordinals))
    with add_line_to_errors(path, read_text(path)):
        return Space(parameters, clauses)


def _parse_parameter(code: str, comment: str, digits: int) -> Parameter:
    if not (match := _DECLARATION.fullmatch(code)):
        raise SpaceError(
            f"cannot read '{code[:100]}'. Expected: name \"switch\" type (values) | condition, where the type is "
            "c, o, i, r, i,log or r,log; a comment starts with #."
        )
    name, kind, when = match["name"], match["type"].lower(), match["when"]
    if when is not None:
        parse_expression(when := when.strip())
    default = default_match[1] if (default_match := _DEFAULT_COMMENT.match(comment)) else None
    switch = match["switch"][1:-1]
    if kind in "co":
        if match["log"]:
            raise SpaceError(f"'{name}' lists its values, so it cannot be on a log scale.")
        cls = Ordinal if kind == "o" else Categorical
        return cls(name, _parse_values(match["domain"]), when=when, switch=switch, default=default)
    bounds = parse_expression(f"c({match['domain']})")
    if not isinstance(bounds, Call) or len(bounds.args) != 2:
        raise SpaceError(f"'{name}' needs two bounds, written with a decimal point.")
    low, high = (_parse_bound(bound, kind) for bound in bounds.args)
    if kind == "i":
        return Integer(name, low, high, log=bool(match["log"]), when=when, switch=switch, default=default)
    # irace rejects a bound with more decimals than `digits`. Here `digits` grows, so that the range is kept.
    digits = max(digits, _count_decimals(low), _count_decimals(high))
    rounding = None if digits >= _MAX_DIGITS else digits
    return Real(
        name, low, high, log=bool(match["log"]), digits=rounding, when=when, switch=switch, default=default
    )


def _parse_values(domain: str) -> list[str]:
    values = []
    for match in _VALUE.finditer(domain):
        quoted, unquoted = match.groups()
        if quoted is not None:
            values.append(quoted)
        elif '"' in unquoted or re.search(r"^[^(]*\)", unquoted):
            raise SpaceError(
                f"cannot read the value {unquoted.strip()}. A comma, or the | before a condition, is missing."
            )
        elif unquoted.strip():
            values.append(unquoted.strip())
    return values


def _count_decimals(bound: float | str) -> int:
    return 0 if isinstance(bound, str) else len(np.format_float_positional(bound, trim="-").partition(".")[2])


def _parse_bound(tree: Expression, kind: str) -> float | str:
    if isinstance(tree, Constant) and isinstance(tree.value, str):
        tree = parse_expression(tree.value)
    if not collect_names(tree):
        return float(evaluate_numbers(tree, {})[0])
    is_rounded = isinstance(tree, Call) and tree.function in ("trunc", "floor", "ceiling")
    return format_expression(Call("trunc", (tree,)) if kind == "i" and not is_rounded else tree)


def _compare_ordinals_as_text(text: str, ordinal_names: set[str]) -> str:
    """Make `<` on an ordinal lexicographic, as it is in irace, which passes every choice to R as text."""

    def convert_to_text(node: Expression) -> Expression:
        return (
            Call("as.character", (node,)) if isinstance(node, Name) and node.name in ordinal_names else node
        )

    def rewrite_node(node: Expression) -> Expression:
        if isinstance(node, Call) and node.function in ORDER_COMPARISONS:
            return Call(node.function, tuple(map(convert_to_text, node.args)))
        return node

    return rewrite_expression(text, rewrite_node)


def format_irace_space(space: Space) -> str:
    """Format a space as irace's parameter table.

    Characters that irace does not allow in a name become `_`. Defaults are written as comments.

    Args:
        space: The space.

    Returns:
        The content of the file.

    Raises:
        SpaceError: irace cannot express the space, as with a dependent range on a log scale.
    """
    irace_names = {name: _to_irace_name(name) for name in space.names}
    if len(set(irace_names.values())) < len(irace_names):
        raise SpaceError("two parameter names differ only in characters that irace does not allow.")
    digits = {each.digits or _MAX_DIGITS for each in space if isinstance(each, Real) and each.size > 1}
    if len(digits) > 1 and max(digits) == _MAX_DIGITS:
        raise SpaceError("some real parameters are rounded and others are not, and irace rounds all alike.")
    lines = []
    for parameter in space:
        with prefix_errors_with(f"parameter '{parameter.name}'"):
            switch = _quote(f"--{parameter.name} " if parameter.switch is None else parameter.switch)
            line = f"{irace_names[parameter.name]} {switch} {_format_domain(space, parameter, irace_names)}"
            if parameter.when is not None:
                line += f" | {_translate_to_r(space, parameter.when, irace_names)}"
        if parameter.has_default:
            line += f" # tunery default: {_format_value(parameter.default)}"
        lines.append(line)
    if space.forbidden:
        lines += ["", "[forbidden]", *(_translate_to_r(space, each, irace_names) for each in space.forbidden)]
    if digits:
        lines += ["", "[global]", f"digits = {max(digits)}"]
    return "\n".join(lines) + "\n"


def _to_irace_name(name: str) -> str:
    identifier = re.sub(r"[^A-Za-z0-9_.]", "_", name)
    return identifier if re.match("[A-Za-z]", identifier) else f"p{identifier}"


def _format_domain(space: Space, parameter: Parameter, irace_names: dict[str, str]) -> str:
    if isinstance(parameter, Choice) or parameter.size == 1:
        values = ", ".join(_quote(_format_value(value)) for value in space.get_levels(parameter.name, 1))
        return f"{'o' if isinstance(parameter, Ordinal) else 'c'} ({values})"
    assert isinstance(parameter, Numeric)
    if parameter.is_dependent and parameter.log:
        raise SpaceError("irace has no log scale on a dependent range.")
    if isinstance(parameter, Integer) and any(
        not isinstance(bound, str) and abs(bound) >= 2**31 for bound in (parameter.low, parameter.high)
    ):
        raise SpaceError("irace's integers have 32 bits.")
    bounds = []
    for bound, rounding_function in ((parameter.low, "ceiling"), (parameter.high, "floor")):
        if not isinstance(bound, str):
            bounds.append(repr(bound))
            continue
        if any(isinstance(space[name], Choice) for name in collect_names(parse_expression(bound))):
            raise SpaceError("in irace a bound can only depend on numeric parameters.")
        text = _translate_to_r(space, bound, irace_names)
        if isinstance(parameter, Integer) and not text.startswith("trunc("):
            text = f"{rounding_function}({text})"
        bounds.append(_quote(text))
    return f"{parameter.kind[0]}{',log' if parameter.log else ''} ({', '.join(bounds)})"


def _translate_to_r(space: Space, text: str, irace_names: dict[str, str]) -> str:
    """Translate an expression for irace, in which the value of every choice is text."""

    def convert_choices(node: Expression) -> Expression:
        if isinstance(node, Name) and isinstance(choice := space[node.name], Choice):
            if all(isinstance(value, bool) for value in choice.values):
                return Call("as.logical", (node,))
            if all(isinstance(value, int | float) for value in choice.values):
                return Call("as.numeric", (node,))
        if not isinstance(node, Call) or node.function not in (*COMPARISONS, "%in%"):
            return node
        names = collect_names(node)
        if len(names) == 1 and isinstance(choice := space[names[0]], Choice):
            return _enumerate_comparison(node, choice)
        if node.function in ORDER_COMPARISONS and any(
            isinstance(arg, Name) and isinstance(space[arg.name], Ordinal) for arg in node.args
        ):
            raise SpaceError(f"irace cannot compare two ordinals by their order, as '{text}' does.")
        return node

    def rename_node(node: Expression) -> Expression:
        if isinstance(node, Call) and node.function == "ceil":
            return Call("ceiling", node.args)
        return Name(irace_names[node.name]) if isinstance(node, Name) else node

    tree = transform_expression(parse_expression(text), convert_choices)
    return format_expression(transform_expression(tree, rename_node))


def _enumerate_comparison(comparison: Call, choice: Choice) -> Expression:
    """Replace a comparison of one choice by a test for the texts of the values that satisfy it."""
    name = Name(choice.name)
    is_satisfied = evaluate_condition(
        comparison, {choice.name: choice.to_column(np.arange(float(choice.size)))}
    )
    texts = [Constant(_format_value(value)) for value in compress(choice.values, is_satisfied)]
    if comparison.function == "%in%":
        return Call("%in%", (name, Call("c", tuple(texts))))
    # `==` and `!=` are NA for an inactive parameter, where %in% would be false.
    if not texts:
        return Call("!=", (name, name))
    equalities = [Call("==", (name, text)) for text in texts]
    return Call("|", tuple(equalities)) if len(equalities) > 1 else equalities[0]


def _format_value(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quote(text: str) -> str:
    if re.search(r'["#|\n]', text):
        raise SpaceError(f"irace cannot read a quote, # or | in {text!r}.")
    return f'"{text}"'
