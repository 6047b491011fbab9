"""Declaring, listing and validating a plugin's options, which are the fields of its dataclass."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAliasType, get_args, get_origin, get_type_hints

lazy from pydantic import ConfigDict, TypeAdapter, ValidationError

from tunery.core.errors import InputError, make_unknown_name_error


class OptionInfo(NamedTuple):
    """The description of an option in `tunery plugins` and in the manual."""

    name: str
    type: str
    default: Any
    help: str


def option[T](default: T, help: str, **limits: float) -> T:
    """Declare an option of a tuner or a target, as a field of its dataclass.

    Write `population: int = option(20, "Configs per generation.", ge=2)`. When a user sets the option in a
    scenario file or on the command line, the value is converted to the annotated type and checked against
    `limits`. A direct call of the class checks nothing.

    Args:
        default: The default value. It must be immutable, so use a tuple for a list.
        help: The description that `tunery plugins` shows.
        **limits: Pydantic's numeric constraints: `ge`, `gt`, `le` and `lt`.

    Returns:
        A dataclass field, which type checkers see as the type of `default`.
    """
    return dataclasses.field(default=default, metadata={"description": help, **limits})


def required_option(help: str) -> Any:
    """Declare an option without a default, as a field of a plugin's dataclass.

    Args:
        help: The description that `tunery plugins` shows.

    Returns:
        A dataclass field.
    """
    return dataclasses.field(metadata={"description": help})


def _get_option_fields(plugin: Any) -> list[dataclasses.Field[Any]]:
    fields = dataclasses.fields(plugin) if dataclasses.is_dataclass(plugin) else ()
    return [field for field in fields if field.init]


def get_option_values(plugin: object) -> dict[str, Any]:
    """Return the options of a plugin.

    Args:
        plugin: A tuner or a target.

    Returns:
        The value of each `init` field, by name and in declared order; empty if `plugin` is not a dataclass.
    """
    return {field.name: getattr(plugin, field.name) for field in _get_option_fields(plugin)}


def get_changed_options(plugin: object) -> dict[str, Any]:
    """Return the public options whose values differ from their defaults."""
    return {
        field.name: value
        for field in _get_option_fields(plugin)
        if not field.name.startswith("_")
        and repr(value := getattr(plugin, field.name)) != repr(_get_default(field))
    }


def get_option_types(cls: type) -> dict[str, Any]:
    """Return the evaluated annotation of each option."""
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in _get_option_fields(cls)}


def describe_options(cls: type) -> list[OptionInfo]:
    """Describe the public options. A field whose name starts with `_` is private to the plugin."""
    types = get_option_types(cls)
    return [
        OptionInfo(
            field.name,
            _format_type(types[field.name]),
            _get_default(field),
            field.metadata.get("description", ""),
        )
        for field in _get_option_fields(cls)
        if not field.name.startswith("_")
    ]


def _get_default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return "(required)" if field.default is dataclasses.MISSING else field.default


def _format_type(hint: Any) -> str:
    if isinstance(hint, TypeAliasType):
        return _format_type(hint.__value__)
    if get_origin(hint) in (tuple, list):
        return "list"
    if get_origin(hint) is dict:
        return "table"
    if members := get_args(hint):
        return "|".join(_format_type(member) for member in members if member is not type(None))
    return str(getattr(hint, "__name__", hint)).lower()


def normalize_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the keys to lower case, with `_` for `-`."""
    return {str(key).replace("-", "_").lower(): value for key, value in options.items()}


def build_from_options[T](cls: type[T], options: Mapping[str, Any]) -> T:
    """Build a dataclass from a user's options, which are normalised, converted to their types and validated."""
    options = normalize_keys(options)
    field_names = {field.name.lower(): field.name for field in _get_option_fields(cls)}
    for key in options:
        if key not in field_names:
            public_names = (name for name in field_names.values() if not name.startswith("_"))
            raise make_unknown_name_error("option", key, public_names)
    if not field_names:
        return cls()
    # Pydantic accepts no config for a dataclass, but passes down that of an enclosing tuple.
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    adapter = TypeAdapter(tuple[cls], config=config)  # type: ignore[valid-type]
    arguments = {field_names[key]: value for key, value in options.items()}
    try:
        instance: T = adapter.validate_python((arguments,))[0]
    except ValidationError as error:
        details = error.errors()[0]
        location = f"'{details['loc'][1]}'" if len(details["loc"]) > 1 else "options"
        if details["type"] == "missing":
            raise InputError(f"{location} is missing.") from None
        raise InputError(f"{location} is {details['input']!r}: {details['msg']}.") from None
    return instance


def resolve_path_options(base_directory: Path, cls: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the normalised options, with those of type `Path` made absolute against `base_directory`."""
    path_names = {name for name, hint in get_option_types(cls).items() if Path in (hint, *get_args(hint))}
    return {
        key: (base_directory / Path(value).expanduser()).absolute()
        if key in path_names and isinstance(value, str | Path)
        else value
        for key, value in normalize_keys(options).items()
    }
