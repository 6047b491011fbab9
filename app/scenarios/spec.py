"""The specification of a scenario: the keys of a TOML file, to which the other formats are translated."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tunery.core.errors import InputError, prefix_errors_with
from tunery.core.options import build_from_options, normalize_keys

_TOP_LEVEL_KEYS = {"instances", "test_instances", "forbidden", "initial", "tuner", "space"}


@dataclass(frozen=True)
class TestSpec:
    """The keys of the [test] table."""

    trials: int | None = field(default=None, metadata={"ge": 0, "le": 10_000_000})
    cutoff: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    runners_up: int = field(default=0, metadata={"ge": 0})
    trajectory: bool = False


@dataclass(frozen=True)
class ScenarioSpec:
    """The top-level keys of a scenario, before its files are read and its target is built."""

    target: Any
    name: str | None = None
    description: str = ""
    plugins: tuple[Any, ...] = ()
    space: Any = None
    parameters: dict[str, Any] | None = None
    forbidden: tuple[str, ...] | str = ()
    instances: Any = None
    test_instances: Any = None
    features: Any = None
    initial: Any = None
    objective: Any = field(default_factory=dict)
    budget: dict[str, Any] = field(default_factory=dict)
    cutoff: float | None = None
    deterministic: bool = False
    shuffle: bool = True
    block: int = 1
    test: dict[str, Any] = field(default_factory=dict)
    best_known: float | None = None
    median_random: float | None = None
    tuner: Any = None
    seed: int = 0
    workers: int | None = None


def parse_spec(data: Mapping[str, Any]) -> ScenarioSpec:
    """Validate the keys of a scenario and the types of their values."""
    for table, content in data.items():
        # In TOML a key belongs to the last [table] above it, which is easy to overlook.
        if table.lower() in ("target", "budget", "objective", "parameters") and isinstance(content, Mapping):
            for key in _TOP_LEVEL_KEYS.intersection(content):
                if not isinstance(content[key], Mapping):
                    raise InputError(f"'{key}' is inside [{table}]. Move it above the first [table].")
    spec = build_from_options(ScenarioSpec, data)
    objective = {"metric": spec.objective} if isinstance(spec.objective, str | list) else spec.objective
    if not isinstance(objective, Mapping):
        raise InputError("'objective' must be a metric's name or a table.")
    for key in ("space", "initial", "features"):
        if isinstance(getattr(spec, key), int | float):
            raise InputError(f"'{key}' must name a file.")
    return replace(spec, objective=normalize_keys(objective), test=normalize_keys(spec.test))


def parse_table[T](cls: type[T], name: str, data: Mapping[str, Any]) -> T:
    """Build the dataclass `cls` from the scenario's table `name`."""
    with prefix_errors_with(f"[{name}]"):
        return build_from_options(cls, data)
