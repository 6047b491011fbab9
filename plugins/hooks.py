"""The hooks that a plugin can implement. Mark each implementation with `@hookimpl`."""

from collections.abc import Mapping
from typing import Any

import pluggy

lazy from tunery.core.events import Event
lazy from tunery.core.target import Target
lazy from tunery.core.tuner import Rule, Tuner

hookspec = pluggy.HookspecMarker("tunery")
#: The decorator that marks a function or method as the implementation of the hook of its name.
hookimpl = pluggy.HookimplMarker("tunery")


@hookspec
def tunery_tuners() -> Mapping[str, type[Tuner]]:
    """Return tuner classes by name."""
    return {}


@hookspec
def tunery_targets() -> Mapping[str, type[Target]]:
    """Return target classes by name."""
    return {}


@hookspec
def tunery_scenarios() -> Mapping[str, Mapping[str, Any]]:
    """Return bundled scenarios by name, each a mapping with the keys of a TOML scenario."""
    return {}


@hookspec
def tunery_rules() -> Mapping[str, type[Rule]]:
    """Return classes of per-instance rules, by the `kind` under which results store them."""
    return {}


@hookspec
def tunery_studies() -> Mapping[str, type]:
    """Return studies by name: dataclasses of options, with a method `run(setting) -> Report`."""
    return {}


@hookspec
def tunery_event(event: Event) -> None:
    """Observe a tuning. An observer that raises is logged and unregistered, and the tuning continues.

    Args:
        event: What has happened.
    """
