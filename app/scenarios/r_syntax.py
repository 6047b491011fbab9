"""The subset of R that irace scenarios are written in: statements and constant expressions."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from tunery.core.space.expression_evaluator import MAX_SEQUENCE_LENGTH, evaluate_numbers, to_r_text
from tunery.core.space.expression_parser import MAX_LENGTH, Call, Constant, Expression, Name

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#[^\n]*|[^"'#;\n()]+|[\s\S]""")
_BUILTIN_VARIABLES = {"T": True, "F": False, "NULL": None}
_JOIN_SEPARATORS = {"paste0": "", "paste": " ", "file.path": "/"}
#: A line that ends in one of these continues on the next.
_CONTINUATION_OPERATORS = ("=", "+", "-", "*", "/", "^")


def split_statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield each statement without its comments, with the number of its first line."""
    line, start, depth, parts, is_incomplete = 1, 1, 0, list[str](), False
    for token in [*_TOKEN.findall(text), "\n"]:
        if token in (";", "\n") and depth <= 0 and not is_incomplete:
            if parts:
                yield start, "".join(parts).strip()
            parts, depth = [], 0
        elif not token.startswith("#") and (parts or token.strip()):
            start = start if parts else line
            depth += {"(": 1, ")": -1}.get(token, 0)
            parts.append(token)
            if token.strip():
                is_incomplete = token.rstrip().endswith(_CONTINUATION_OPERATORS)
        line += token.count("\n")
    if parts:
        yield start, "".join(parts).strip()


def evaluate_constant(tree: Expression, variables: Mapping[str, Any]) -> Any:
    """Evaluate `tree` to a scalar, a list or None. Nothing is executed.

    Raises:
        ValueError, SpaceError: `tree` is not a constant expression of `variables`, or its value is too large.
    """
    if isinstance(tree, Constant):
        return tree.value
    if isinstance(tree, Name):
        if tree.name not in variables and tree.name not in _BUILTIN_VARIABLES:
            raise ValueError(f"undefined variable {tree.name}")
        return variables.get(tree.name, _BUILTIN_VARIABLES.get(tree.name))
    arguments = [evaluate_constant(argument, variables) for argument in tree.args]
    if sum(len(each) for each in arguments if isinstance(each, str | list)) > MAX_LENGTH:
        raise ValueError("the value is too large")
    if tree.function == "c":
        return [item for each in arguments for item in (each if isinstance(each, list) else [each])] or None
    if any(each is None or isinstance(each, list) for each in arguments):
        raise ValueError(f"{tree.function} needs scalar arguments")
    if tree.function in _JOIN_SEPARATORS:
        return _JOIN_SEPARATORS[tree.function].join(map(to_r_text, arguments))
    if tree.function == ":" and all(isinstance(each, int) for each in arguments):
        first, last = arguments
        if abs(last - first) > MAX_SEQUENCE_LENGTH:
            raise ValueError("the range is too long")
        return list(range(first, last + 1) if first <= last else range(first, last - 1, -1))
    number = float(evaluate_numbers(Call(tree.function, tuple(map(Constant, arguments))), {})[0])
    if math.isnan(number):
        raise ValueError("the result is not a number")
    return int(number) if number.is_integer() else number
