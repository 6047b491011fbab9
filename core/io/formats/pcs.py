"""The PCS format, in the dialects of ParamILS and SMAC 2.08, and of SMAC 2.10 and AClib 2."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tunery.core.config import Value
from tunery.core.errors import SpaceError, prefix_errors_with, suggest_name
from tunery.core.io.files import read_numbered_lines, read_text
from tunery.core.io.formats.clauses import (
    Atom,
    check_constant_ranges,
    get_required_default,
    to_disjunctive_normal_form,
)
from tunery.core.io.formats.native import add_line_to_errors
from tunery.core.space import Categorical, Choice, Integer, Numeric, Ordinal, Parameter, Real, Space
from tunery.core.space.expression_evaluator import parse_float
from tunery.core.space.expression_parser import (
    COMPARISONS,
    Constant,
    Name,
    format_expression,
    parse_expression,
)

_NAME = r"[^\s{}\[\]|,]+"
_DECLARATION = re.compile(
    rf"(?P<name>{_NAME})\s*(?:\s(?P<type>categorical|ordinal|integer|real)\s*)?"
    r"(?:\{(?P<values>[^{}]*)\}|\[(?P<low>[^,\]]*),(?P<high>[^,\]]*)\])\s*"
    r"\[(?P<default>[^\]]*)\]\s*(?P<flags>log|[il\s]*)",
    re.IGNORECASE,
)
_CONDITION = re.compile(rf"({_NAME})\s*\|(?!\|)\s*(.+)")
_HEADING = re.compile(r"(conditionals?|forbiddens?)\s*:?", re.IGNORECASE)
_WORD = r"[^\s(){},=!<>&|*^%]+"
_TOKEN = re.compile(rf"\{{[^{{}}]*\}}|&&|\|\||[=!<>]=|{_WORD}|\S")


def read_pcs_space(path: Path) -> Space:
    """Read a PCS file in either dialect."""
    parameters: dict[str, Parameter] = {}
    constraints = []
    for number, line in read_numbered_lines(path):
        if not (line := line.partition("#")[0].strip()) or _HEADING.fullmatch(line):
            continue
        if line.startswith("{") or _CONDITION.fullmatch(line):
            constraints.append((number, line))
            continue
        with prefix_errors_with(path, number):
            parameter = _parse_parameter(line)
            if parameters.setdefault(parameter.name, parameter) is not parameter:
                raise SpaceError(f"the parameter '{parameter.name}' is declared twice.")
    conditions: dict[str, list[str]] = {}
    forbidden = []
    for number, line in constraints:
        with prefix_errors_with(path, number):
            if line.startswith("{") and line.endswith("}"):
                forbidden.append(_translate_clause(line[1:-1], parameters))
            elif match := _CONDITION.fullmatch(line):
                if match[1] not in parameters:
                    raise SpaceError(f"unknown parameter '{match[1]}'. {suggest_name(match[1], parameters)}")
                conditions.setdefault(match[1], []).append(_translate_clause(match[2], parameters))
            else:
                raise SpaceError("the forbidden clause has no closing brace.")
    for name, parts in conditions.items():
        when = parts[0] if len(parts) == 1 else " & ".join(f"({part})" for part in parts)
        parameters[name] = replace(parameters[name], when=when)
    with add_line_to_errors(path, read_text(path)):
        return Space(parameters.values(), forbidden)


def _parse_parameter(line: str) -> Parameter:
    if not (match := _DECLARATION.fullmatch(line)):
        raise SpaceError(
            f"cannot read '{line[:100]}'. Expected 'name {{a, b}} [a]', 'name [0, 1] [0.5]', a condition "
            "or a forbidden clause; a comment starts with #."
        )
    name, kind, flags = match["name"], (match["type"] or "").lower(), match["flags"].lower()
    default = match["default"].strip()
    if match["values"] is not None:
        if kind in ("integer", "real") or flags.strip():
            raise SpaceError(f"'{name}' lists its values, so it cannot be real, integer or on a log scale.")
        values = [value.strip() for value in match["values"].split(",")]
        if "" in values:
            raise SpaceError(f"'{name}' has an empty value. Remove the extra comma.")
        return (Ordinal if kind == "ordinal" else Categorical)(name, values, default=default)
    low, high = parse_float(match["low"]), parse_float(match["high"])
    if math.isnan(low + high) or kind in ("categorical", "ordinal"):
        raise SpaceError(f"'{name}' needs two numbers as its range, or values in braces.")
    cls = Integer if kind == "integer" or "i" in flags else Real
    return cls(name, low, high, default=default, log="l" in flags)


def _translate_clause(text: str, parameters: dict[str, Parameter]) -> str:
    """Translate a clause to tunery's syntax. PCS has no quotes, so the preceding tokens determine a word's role."""
    # ParamILS allows spaces in a value, which is then one token.
    mentioned = (parameters.get(word) for word in re.findall(_WORD, text))
    values_with_spaces = {
        str(value)
        for each in mentioned
        if isinstance(each, Choice)
        for value in each.values
        if " " in str(value)
    }
    patterns = [
        rf"{re.escape(value)}(?=\s*(?:[,&|)]|$))"
        for value in sorted(values_with_spaces, key=len, reverse=True)
    ]
    operators = {"=": "==", ",": "&", "&&": "&", "||": "|"}
    tokens = [
        operators.get(token, token) for token in re.findall("|".join([*patterns, _TOKEN.pattern]), text)
    ]
    words: list[str] = []
    for index, token in enumerate(tokens):
        left_operand = parameters.get(tokens[index - 2]) if index >= 2 else None
        operator = tokens[index - 1].lower() if index else ""
        token = _strip_quotes(left_operand, token)
        if left_operand is not None and operator == "in" and token.startswith("{"):
            members = (
                _format_literal(left_operand, _strip_quotes(left_operand, text.strip()))
                for text in token[1:-1].split(",")
            )
            words[-2:] = [format_expression(Name(left_operand.name)), "%in%", f"c({', '.join(members)})"]
        elif (
            isinstance(left_operand, Choice)
            and operator in COMPARISONS
            and (token in left_operand.values or token not in parameters)
        ):
            is_numeric_comparison = operator not in ("==", "!=") and not (
                isinstance(left_operand, Ordinal) and token in left_operand.values
            )
            words[-2] = (
                _format_numeric_operand(left_operand)
                if is_numeric_comparison
                else format_expression(Name(left_operand.name))
            )
            words.append(token if is_numeric_comparison else _format_literal(left_operand, token))
        elif token in parameters:
            words.append(_format_numeric_operand(parameters[token]))
        else:
            words.append(token)
    translated = " ".join(words)
    parse_expression(translated)  # so that a syntax error is reported with this line
    return translated


def _strip_quotes(left_operand: Parameter | None, text: str) -> str:
    """Remove the optional quotes around a value of `left_operand`, unless they are part of the value."""
    values = left_operand.values if isinstance(left_operand, Choice) else ()
    return unquoted if text not in values and (unquoted := text.strip("'\"")) in values else text


def _format_numeric_operand(parameter: Parameter) -> str:
    name = format_expression(Name(parameter.name))
    is_numeric = isinstance(parameter, Choice) and not any(
        math.isnan(parse_float(str(value))) for value in parameter.values
    )
    return f"as.numeric({name})" if is_numeric else name


def _format_literal(parameter: Parameter, text: str) -> str:
    with prefix_errors_with(f"parameter '{parameter.name}'"):
        return format_expression(Constant(parameter.parse(text)))


def format_pcs_space(space: Space) -> str:
    """Format a space in the dialect of SMAC 2.10 and AClib 2."""
    check_constant_ranges(space)
    declarations, conditions = [], []
    for parameter in space:
        declarations.append(_format_declaration(space, parameter))
        if parameter.when is None:
            continue
        conjunctions = to_disjunctive_normal_form(space, parameter.when)
        if not conjunctions or any(
            isinstance(atom.operand, Name) for atoms in conjunctions for atom in atoms
        ):
            raise SpaceError(
                f"the condition of '{parameter.name}' is never true, or compares two parameters."
            )
        if all(conjunctions):  # an empty conjunction is always true
            conditions.append(f"{parameter.name} | {' || '.join(map(_format_conjunction, conjunctions))}")
    clauses = [
        clause
        for text in space.forbidden
        for atoms in to_disjunctive_normal_form(space, text)
        for clause in _format_forbidden_clauses(atoms)
    ]
    return "\n\n".join("\n".join(lines) for lines in (declarations, conditions, clauses) if lines) + "\n"


def _format_declaration(space: Space, parameter: Parameter) -> str:
    name, default = _format_word(parameter.name), _format_word(get_required_default(space, parameter.name))
    if isinstance(parameter, Numeric) and parameter.size > 1:
        scale = " log" if parameter.log else ""
        return f"{name} {parameter.kind} [{parameter.low}, {parameter.high}] [{default}]{scale}"
    kind = parameter.kind if isinstance(parameter, Choice) else "ordinal"
    return f"{name} {kind} {{{', '.join(map(_format_word, space.get_levels(name, 1)))}}} [{default}]"


def _format_forbidden_clauses(atoms: list[Atom]) -> Iterator[str]:
    """Yield a clause for each combination of the values of the `in` atoms, which clauses do not support."""
    alternatives = [
        [Atom(atom.name, "==", value) for value in atom.operand] if atom.operator == "in" else [atom]
        for atom in atoms
    ]
    for clause in itertools.product(*alternatives):
        if all(atom.operator == "==" and not isinstance(atom.operand, Name) for atom in clause):
            yield f"{{{', '.join(f'{atom.name}={_format_word(atom.operand)}' for atom in clause)}}}"
        else:
            yield f"{{ {_format_conjunction(clause)} }}"


def _format_conjunction(atoms: Iterable[Atom]) -> str:
    return " && ".join(map(_format_atom, atoms))


def _format_atom(atom: Atom) -> str:
    if atom.operator == "in":
        return f"{atom.name} in {{{', '.join(map(_format_word, atom.operand))}}}"
    operand = atom.operand.name if isinstance(atom.operand, Name) else _format_word(atom.operand)
    return f"{atom.name} {atom.operator} {operand}"


def _format_word(value: Value) -> str:
    if not re.fullmatch(_WORD, text := str(value)) or re.search(r"[#\[\]]", text):
        raise SpaceError(f"'{text}' is empty or has spaces or punctuation, and PCS cannot quote it.")
    return text
