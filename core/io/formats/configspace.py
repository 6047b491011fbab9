"""Conversion to and from ConfigSpace, the space library of SMAC3. It is an optional dependency."""

import io
import json
import logging
from dataclasses import replace
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from tunery.core.errors import InputError, SpaceError, prefix_errors_with
from tunery.core.io.files import read_text
from tunery.core.io.formats.clauses import (
    Atom,
    check_constant_ranges,
    get_required_default,
    to_disjunctive_normal_form,
)
from tunery.core.jsonable import to_jsonable
from tunery.core.space import Categorical, Integer, Numeric, Ordinal, Parameter, Real, Space
from tunery.core.space.expression_parser import (
    ORDER_COMPARISONS,
    Call,
    Constant,
    Expression,
    Name,
    format_expression,
)

logger = logging.getLogger("tunery")

MAX_QUANTIZED_VALUES = 100_000
_OPERATORS = {"Equals": "==", "NotEquals": "!=", "LessThan": "<", "GreaterThan": ">"}
_OPERATORS |= {"LessThanEquals": "<=", "GreaterThanEquals": ">=", "In": "%in%"}
_CLASS_PREFIXES = {"==": "Equals", "<": "LessThan", ">": "GreaterThan", "in": "In"}


def _import_library(module: str = "ConfigSpace") -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        package = "PyYAML" if module == "yaml" else module
        raise InputError(f"this format needs the package {package}. Run: pip install {package}") from None


def read_configspace_space(path: Path) -> Space:
    """Read a JSON or YAML file of ConfigSpace, of any version."""
    library, text = _import_library(), read_text(path)
    is_json = path.suffix.lower() not in (".yaml", ".yml") and text.lstrip().startswith("{")
    parse_text = json.loads if is_json else _import_library("yaml").safe_load
    try:
        data = parse_text(text)
        if not isinstance(data, dict) or "hyperparameters" not in data:
            raise SpaceError("this is not a ConfigSpace file: it has no 'hyperparameters' key.")
        steps = {item["name"]: _upgrade_hyperparameter(item) for item in data["hyperparameters"]}
        configuration_space = library.ConfigurationSpace.from_serialized_dict(data)
    except InputError:
        raise
    except Exception as error:
        raise SpaceError(f"ConfigSpace cannot read it: {type(error).__name__}: {error!s:.300}") from None
    space = from_configspace(configuration_space)
    if not any(steps.values()):
        return space
    return Space(
        [_quantize_parameter(parameter, steps[parameter.name]) for parameter in space], space.forbidden
    )


def _upgrade_hyperparameter(item: dict[str, Any]) -> float | None:
    """Rename a hyperparameter's keys from before ConfigSpace 1.0, which drops some, and return its step `q`."""
    for old_key, new_key in (("default", "default_value"), ("probabilities", "weights")):
        if (value := item.pop(old_key, None)) is not None:
            item[new_key] = value
    if "lower" in item:  # YAML 1.1 reads 1e-5 as text
        item |= {
            key: float(item[key])
            for key in ("lower", "upper", "default_value")
            if isinstance(item.get(key), str)
        }
    return None if (step := item.pop("q", None)) is None else float(step)


def _quantize_parameter(parameter: Parameter, step: float | None) -> Parameter:
    """Restrict a numeric parameter to its lower bound plus multiples of `step`."""
    is_integer = isinstance(parameter, Integer)
    if not step or not isinstance(parameter, Numeric) or (is_integer and step == 1):
        return parameter
    low, high, default, exact_step = (
        Decimal(str(number)) for number in (parameter.low, parameter.high, parameter.default, step)
    )
    with prefix_errors_with(f"parameter '{parameter.name}'"):
        if not 0 < step < float("inf") or (is_integer and not step.is_integer()):
            raise SpaceError(f"q must be a positive {'integer' if is_integer else 'number'}, not {step:g}.")
        # The tolerance keeps an upper bound that was computed in floating point.
        count = int((high - low) / exact_step + Decimal("1e-9")) + 1
        default_index = min(round((default - low) / exact_step), count - 1)
        digits = -exact_step.adjusted()
        if (
            isinstance(parameter, Real)
            and step == 10.0**-digits
            and digits >= 0
            and all(round(float(bound), digits) == float(bound) for bound in (low, high))
        ):
            return replace(parameter, digits=digits, default=float(low + default_index * exact_step))
        if count > MAX_QUANTIZED_VALUES:
            raise SpaceError(f"q = {step:g} gives more than {MAX_QUANTIZED_VALUES:,} values. Remove q.")
    if parameter.log:
        logger.warning("'%s' has a step q, so its %d values are sampled uniformly.", parameter.name, count)
    values = [parameter.to_value(float(low + index * exact_step)) for index in range(count)]
    return Ordinal(parameter.name, values, default=values[default_index], when=parameter.when)


def format_configspace_yaml(space: Space) -> str:
    """Format a space as ConfigSpace's YAML."""
    text: str = _import_library("yaml").safe_dump(
        json.loads(format_configspace_space(space)), sort_keys=False
    )
    return text


def format_configspace_space(space: Space) -> str:
    """Format a space as the JSON that ConfigSpace reads.

    Args:
        space: The space.

    Returns:
        The content of the file.

    Raises:
        InputError: ConfigSpace is not installed, or cannot express the space.
    """
    buffer = io.StringIO()
    to_configspace(space).to_json(buffer, indent=2)
    return buffer.getvalue() + "\n"


def from_configspace(source: Any) -> Space:
    """Convert a ConfigSpace space, with its defaults, conditions and forbidden clauses.

    Args:
        source: A `ConfigSpace.ConfigurationSpace`.

    Returns:
        The equivalent space.

    Raises:
        SpaceError: A hyperparameter has a prior distribution or weights.
    """
    conditions = {condition.child.name: condition for condition in source.conditions}
    parameters = [
        _to_parameter(
            item, format_expression(_to_expression(conditions[name])) if name in conditions else None
        )
        for name, item in source.items()
    ]
    return Space(
        parameters, [format_expression(_to_expression(clause)) for clause in source.forbidden_clauses]
    )


def _to_parameter(item: Any, when: str | None) -> Parameter:
    kind, default = type(item).__name__.removesuffix("Hyperparameter"), to_jsonable(item.default_value)
    if kind in ("UniformFloat", "UniformInteger"):
        cls = Real if kind == "UniformFloat" else Integer
        return cls(item.name, item.lower, item.upper, log=item.log, default=default, when=when)
    if kind == "Ordinal":
        return Ordinal(item.name, item.sequence, default=default, when=when)
    if kind == "Constant":
        return Categorical(item.name, [item.value], default=default, when=when)
    if kind == "Categorical" and len(set(item.probabilities)) == 1:
        return Categorical(item.name, item.choices, default=default, when=when)
    raise SpaceError(f"'{item.name}' has a prior distribution or weights, which tunery does not support.")


def _to_expression(item: Any) -> Expression:
    kind = type(item).__name__.removeprefix("Forbidden")
    if kind.endswith("Conjunction"):
        return Call("&" if kind.startswith("And") else "|", tuple(map(_to_expression, item.components)))
    operator = _OPERATORS[kind.removesuffix("Condition").removesuffix("Clause").removesuffix("Relation")]
    if kind.endswith("Relation"):
        return Call(operator, (Name(item.left.name), Name(item.right.name)))
    parent = item.parent if kind.endswith("Condition") else item.hyperparameter
    values = list(item.values) if operator == "%in%" else [item.value]
    if operator in ORDER_COMPARISONS and hasattr(parent, "sequence"):
        # ConfigSpace compares an ordinal by the index of its value, even if that is a number.
        levels = list(parent.sequence)
        index = levels.index(item.value)
        values = {
            "<": levels[:index],
            "<=": levels[: index + 1],
            ">": levels[index + 1 :],
            ">=": levels[index:],
        }[operator]
        operator = "%in%"
    constants = tuple(Constant("None" if value is None else to_jsonable(value)) for value in values)
    if operator == "!=":  # ConfigSpace takes an inactive parent to be unequal to every value
        return Call("!", (Call("%in%", (Name(parent.name), Call("c", constants))),))
    return Call(operator, (Name(parent.name), Call("c", constants) if operator == "%in%" else constants[0]))


def to_configspace(space: Space) -> Any:
    """Convert a space to ConfigSpace, with its defaults, conditions and forbidden clauses.

    Args:
        space: The space.

    Returns:
        The equivalent `ConfigSpace.ConfigurationSpace`. It has no switches and no rounding.

    Raises:
        InputError: ConfigSpace is not installed.
        SpaceError: ConfigSpace cannot express the space, as with dependent bounds or arithmetic in a condition.
    """
    library = _import_library()
    check_constant_ranges(space)
    items = {parameter.name: _to_hyperparameter(library, space, parameter) for parameter in space}
    conditions, clauses = [], []
    try:
        for parameter in space:
            if parameter.when is None:
                continue
            conjunctions = to_disjunctive_normal_form(space, parameter.when)
            if not conjunctions:
                raise SpaceError(f"the condition of '{parameter.name}' is never true.")
            if all(conjunctions):  # an empty conjunction is always true
                terms = [
                    _join_terms(
                        library.AndConjunction,
                        [_build_comparison(library, items, atom, parameter.name) for atom in atoms],
                    )
                    for atoms in conjunctions
                ]
                conditions.append(_join_terms(library.OrConjunction, terms))
        for text in space.forbidden:
            for atoms in to_disjunctive_normal_form(space, text):
                comparisons = [_build_comparison(library, items, atom, None) for atom in atoms]
                clauses.append(_join_terms(library.ForbiddenAndConjunction, comparisons))
        result = library.ConfigurationSpace()
        result.add([*items.values(), *conditions, *clauses])
    except (ValueError, TypeError) as error:
        raise SpaceError(f"ConfigSpace rejects the space: {error}") from None
    return result


def _join_terms(conjunction: Any, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else conjunction(*parts)


def _to_hyperparameter(library: ModuleType, space: Space, parameter: Parameter) -> Any:
    name, default = parameter.name, get_required_default(space, parameter.name)
    if isinstance(parameter, Numeric) and parameter.size > 1:
        constructor = library.Float if isinstance(parameter, Real) else library.Integer
        return constructor(name, (parameter.low, parameter.high), default=default, log=parameter.log)
    cls = (
        library.CategoricalHyperparameter
        if isinstance(parameter, Categorical)
        else library.OrdinalHyperparameter
    )
    return cls(name, space.get_levels(name, 1), default_value=default)


def _build_comparison(library: ModuleType, items: dict[str, Any], atom: Atom, child: str | None) -> Any:
    """Build a condition of `child`, or a forbidden clause if `child` is None."""
    kind, parent = _CLASS_PREFIXES[atom.operator], items[atom.name]
    if isinstance(atom.operand, Name):
        if child is not None:
            raise SpaceError(f"the condition of '{child}' compares two parameters.")
        return getattr(library, f"Forbidden{kind}Relation")(parent, items[atom.operand.name])
    operand = list(atom.operand) if atom.operator == "in" else atom.operand
    if child is None:
        return getattr(library, f"Forbidden{kind}Clause")(parent, operand)
    return getattr(library, f"{kind}Condition")(items[child], parent, operand)
