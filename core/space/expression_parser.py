"""The syntax tree of conditions, bounds and forbidden clauses, with its parser and formatter.

The syntax is R's, as irace uses it; Python's `and`, `or`, `not` and `in [...]` mean the same.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

lazy from lark import Lark, UnexpectedInput, UnexpectedToken

from tunery.core.config import Value
from tunery.core.errors import SpaceError

MAX_DEPTH = 100
MAX_LENGTH = 1_000_000


@dataclass(frozen=True)
class Constant:
    """A literal in an expression.

    Attributes:
        value: A number, a string or a bool; None is R's NA.
    """

    value: Value


@dataclass(frozen=True)
class Name:
    """A reference to a parameter in an expression.

    Attributes:
        name: The name of the parameter, without backticks.
    """

    name: str


@dataclass(frozen=True)
class Call:
    """A function call or an operation in an expression.

    Attributes:
        function: R's name of the function or operator. `c` builds a list.
        args: The arguments. `&` and `|` take any number.
    """

    function: str
    args: tuple[Expression, ...]


#: A node of the syntax tree. It is a plain union, so that `isinstance` accepts it.
Expression = Constant | Name | Call

#: For each comparison, the equivalent one with swapped operands.
SWAPPED_COMPARISONS = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
COMPARISONS = tuple(SWAPPED_COMPARISONS)
ORDER_COMPARISONS = ("<", "<=", ">", ">=")
_INFIX_OPERATORS = {*COMPARISONS, "&", "|", "+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":"}
_KEYWORD_CONSTANTS: dict[str, Value] = {"NA": None, "Inf": float("inf")}
_KEYWORD_CONSTANTS |= dict.fromkeys(("TRUE", "True", "true"), True) | dict.fromkeys(
    ("FALSE", "False", "false"), False
)
_IDENTIFIER = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_GRAMMAR = rf"""
?start: disjunction
?disjunction: conjunction (("|" | "||" | "or") conjunction)*
?conjunction: negation (("&" | "&&" | "and") negation)*
?negation: ("!" | "not") negation -> logical_not
    | sum COMPARE sum -> infix
    | sum "in" members -> member
    | sum "not" "in" members -> non_member
    | sum
members: "[" arguments "]" | "(" arguments ")" | "{{" arguments "}}"
?sum: sum (PLUS | MINUS) product -> infix | product
?product: product TIMES special -> infix | special
?special: special SPECIAL sequence -> infix | sequence
?sequence: signed COLON signed -> infix | signed
?signed: (PLUS | MINUS) signed -> sign | power
?power: atom POWER signed -> infix | atom
?atom: NUMBER -> number | TEXT -> string | NAME -> identifier | QUOTED -> quoted_name
    | NAME "(" arguments ")" -> call | "(" disjunction ")"
arguments: (disjunction ("," disjunction)* ","?)?
COMPARE: "==" | "!=" | "<=" | ">=" | "<" | ">"
PLUS: "+"
MINUS: "-"
COLON: ":"
TIMES: /\*(?!\*)|\//
POWER: "^" | "**"
SPECIAL: "%in%" | "%/%" | "%%"
NUMBER: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?L?/
TEXT: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
QUOTED: /`[^`]+`/
NAME: /{_IDENTIFIER}/
%ignore /\s+/
%ignore /#[^\n]*/
"""


class _TreeBuilder:
    """Builds the syntax tree. Lark calls the method of each rule as it reduces, so parsing never recurses."""

    def disjunction(self, children: list[Expression]) -> Expression:
        return Call("|", tuple(children))

    def conjunction(self, children: list[Expression]) -> Expression:
        return Call("&", tuple(children))

    def logical_not(self, children: list[Expression]) -> Expression:
        return Call("!", tuple(children))

    def infix(self, children: list[Any]) -> Expression:
        left, operator, right = children
        return Call(str(operator).replace("**", "^"), (left, right))

    def member(self, children: list[Expression]) -> Expression:
        return Call("%in%", tuple(children))

    def non_member(self, children: list[Expression]) -> Expression:
        return Call("!", (self.member(children),))

    def members(self, children: list[tuple[Expression, ...]]) -> Expression:
        return Call("c", children[0])

    def arguments(self, children: list[Expression]) -> tuple[Expression, ...]:
        return tuple(children)

    def sign(self, children: list[Any]) -> Expression:
        operand: Expression = children[1]
        if children[0] == "+":
            return operand
        if isinstance(operand, Constant) and isinstance(operand.value, int | float):
            return Constant(-operand.value)
        return Call("-", (Constant(0), operand))

    def number(self, children: list[str]) -> Expression:
        digits = children[0].removesuffix("L")
        return Constant(int(digits) if digits.isdigit() and len(digits) < 19 else float(digits))

    def string(self, children: list[str]) -> Expression:
        escapes = {"n": "\n", "t": "\t"}
        return Constant(re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), children[0][1:-1]))

    def identifier(self, children: list[str]) -> Expression:
        return (
            Constant(_KEYWORD_CONSTANTS[children[0]])
            if children[0] in _KEYWORD_CONSTANTS
            else Name(str(children[0]))
        )

    def quoted_name(self, children: list[str]) -> Expression:
        return Name(children[0][1:-1])

    def call(self, children: list[Any]) -> Expression:
        return Call(str(children[0]), children[1])


@cache
def _get_parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_TreeBuilder())


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expression:
    """Parse a condition, a bound or a forbidden clause. Nothing is executed, and names are not resolved.

    Args:
        text: An expression in R's syntax, or with Python's `and`, `or`, `not` and `in`.

    Returns:
        The syntax tree.

    Raises:
        SpaceError: `text` has a syntax error, over 1,000,000 characters or over 100 levels of nesting.
    """
    if len(text) > MAX_LENGTH:
        raise SpaceError(f"an expression is over the limit of {MAX_LENGTH:,} characters.")
    try:
        tree: Expression = _get_parser().parse(text)  # type: ignore[assignment]
    except UnexpectedInput as error:
        is_at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        remainder = text[error.pos_in_stream or 0 :]
        cause = "it is incomplete" if is_at_end else f"unexpected text at '{remainder[:20]}'"
        hint = " Compare with '=='." if remainder.startswith("=") else ""
        raise SpaceError(f"cannot read the expression '{text[:200]}': {cause}.{hint}") from None
    nodes = [tree]
    for _ in range(MAX_DEPTH):
        nodes = [arg for node in nodes if isinstance(node, Call) for arg in node.args]
    if nodes:
        raise SpaceError(f"an expression is nested deeper than the limit of {MAX_DEPTH} levels.")
    return tree


def walk_expression(tree: Expression) -> Iterator[Expression]:
    """Yield the nodes of `tree` in pre-order."""
    yield tree
    if isinstance(tree, Call):
        for arg in tree.args:
            yield from walk_expression(arg)


def collect_names(tree: Expression) -> list[str]:
    """Collect the parameter names of an expression.

    Args:
        tree: A syntax tree.

    Returns:
        The distinct names, in order of first occurrence.
    """
    return list(dict.fromkeys(node.name for node in walk_expression(tree) if isinstance(node, Name)))


def transform_expression(tree: Expression, transform: Callable[[Expression], Expression]) -> Expression:
    """Apply a function to every node of an expression, in post-order.

    Args:
        tree: A syntax tree.
        transform: Returns the replacement of a node, whose arguments are already transformed.

    Returns:
        The new tree.
    """
    if isinstance(tree, Call):
        tree = Call(tree.function, tuple(transform_expression(arg, transform) for arg in tree.args))
    return transform(tree)


def rewrite_expression(text: str, transform: Callable[[Expression], Expression]) -> str:
    """Apply `transform` to every node of `text`. If no node changes, the text keeps its formatting."""
    tree = parse_expression(text)
    transformed = transform_expression(tree, transform)
    return text if transformed == tree else format_expression(transformed)


def format_expression(tree: Expression) -> str:
    """Format an expression as text.

    Args:
        tree: A syntax tree.

    Returns:
        Text in R's syntax that `parse_expression` parses to the same tree.
    """
    match tree:
        case Name(name):
            is_reserved = name in _KEYWORD_CONSTANTS or name in ("and", "or", "not", "in")
            return name if re.fullmatch(_IDENTIFIER, name) and not is_reserved else f"`{name}`"
        case Constant(str(text)):
            return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'
        case Constant(bool(flag)):
            return "TRUE" if flag else "FALSE"
        case Constant(value):
            return "NA" if value is None else repr(value).replace("inf", "Inf")
        case Call("!", (operand,)):
            return f"!({format_expression(operand)})"
        case Call(function, args) if function in _INFIX_OPERATORS:
            return f" {function} ".join(map(_format_operand, args))
        case _:
            return f"{tree.function}({', '.join(map(format_expression, tree.args))})"


def _format_operand(tree: Expression) -> str:
    text = format_expression(tree)
    is_operation = isinstance(tree, Call) and (tree.function in _INFIX_OPERATORS or tree.function == "!")
    return f"({text})" if is_operation or text.startswith("-") else text
