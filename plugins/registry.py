"""Discovering plugins, and building tuners, targets and rules from their names."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from tunery.core.engine.chain import Chain, Stage
from tunery.core.errors import InputError, TuneryError, make_unknown_name_error, prefix_errors_with
from tunery.core.events import Event
from tunery.core.options import build_from_options
from tunery.core.target import Target
from tunery.core.tuner import Rule, Tuner
from tunery.core.user_code import import_file
from tunery.plugins import hooks

logger = logging.getLogger("tunery")

DEFAULT_TUNER = "auto"
_HOOKS_BY_KIND = {
    "tuner": "tunery_tuners",
    "target": "tunery_targets",
    "scenario": "tunery_scenarios",
    "rule": "tunery_rules",
    "study": "tunery_studies",
}
_REQUIRED_METHODS = {"tuner": "tune", "target": "run", "rule": "choose", "study": "run"}

#: A Python file, or a module or object that implements hooks.
type PluginSource = str | os.PathLike[str] | ModuleType | object


@dataclass(frozen=True)
class Entry:
    """A registered class or scenario, and the name of the plugin that provides it."""

    value: Any
    source: str


@dataclass(frozen=True)
class _StageOptions:
    """The options that a chain takes from those of each stage."""

    share: float | None = None


class Registry:
    """The installed plugins, and the `extra` ones that the caller passes.

    Attributes:
        entries: The entries by kind, then by name.
        broken: The cause for each plugin that failed to load. None of its entries is registered.
        extra: The plugins that were passed rather than installed.
    """

    def __init__(self, extra: Iterable[PluginSource] = ()) -> None:
        self._manager = pluggy.PluginManager("tunery")
        self._manager.add_hookspecs(hooks)
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in _HOOKS_BY_KIND}
        self.broken: dict[str, str] = {}
        self.extra: list[PluginSource] = []
        for entry_point in sorted(entry_points(group="tunery"), key=_get_load_order):
            self._register(entry_point.value, entry_point.load)
        self.add(extra)

    def add(self, sources: Iterable[PluginSource]) -> None:
        """Register further plugins."""
        for source in sources:
            self.extra.append(source)
            if isinstance(source, str | os.PathLike):
                self._register(str(source), partial(import_file, Path(source)))
            else:
                name = getattr(source, "__name__", type(source).__name__)
                self._register(name, lambda plugin=source: plugin)  # type: ignore[misc]

    def _register(self, source: str, load_plugin: Callable[[], object]) -> None:
        plugin = None
        try:
            plugin = load_plugin()
            if self._manager.is_registered(plugin):
                return
            self._manager.register(plugin, f"{source}#{id(plugin)}")
            self._manager.check_pending()
            values_by_kind = {kind: self._collect_values(plugin, kind) for kind in _HOOKS_BY_KIND}
            if not self._manager.get_hookcallers(plugin):
                raise InputError("it implements no hook. Mark its functions with @tunery.hookimpl.")
        except (Exception, SystemExit) as error:
            if plugin is not None and self._manager.is_registered(plugin):
                self._manager.unregister(plugin)
            cause = str(error) if isinstance(error, TuneryError) else f"{type(error).__name__}: {error}"
            self.broken[source] = cause
            logger.warning("The plugin %s is broken and was skipped: %s", source, cause)
            return
        for kind, values in values_by_kind.items():
            self.entries[kind] |= {name: Entry(value, source) for name, value in values.items()}

    def _collect_values(self, plugin: object, kind: str) -> dict[str, Any]:
        """Call the hook of `plugin` for this `kind`, and validate the names and values that it returns."""
        values: dict[str, Any] = {}
        for implementation in getattr(self._manager.hook, _HOOKS_BY_KIND[kind]).get_hookimpls():
            if implementation.plugin is plugin:
                values |= dict(implementation.function())
        method = _REQUIRED_METHODS.get(kind)
        for name, value in values.items():
            if name in self.entries[kind]:
                raise InputError(f"the {kind} '{name}' already comes from {self.entries[kind][name].source}.")
            if not re.fullmatch(r"[\w.-]+", name):
                raise InputError(f"the name '{name}' may only contain letters, digits, '.', '_' and '-'.")
            if method and not (isinstance(value, type) and hasattr(value, method)):
                raise InputError(f"the {kind} '{name}' must be a class with a method {method}().")
        return values

    def get(self, kind: str, name: str) -> Any:
        """Return the class or scenario of this `kind` that is registered as `name`."""
        entries = self.entries[kind]
        if (entry := entries.get(name) or entries.get(name.lower())) is None:
            hint = f" These plugins are broken: {', '.join(self.broken)}." if self.broken else ""
            raise InputError(f"{make_unknown_name_error(kind, name, entries)}{hint}")
        return entry.value

    def build_target(self, name: str, options: Mapping[str, Any]) -> Target:
        target_class: type[Target] = self.get("target", name)
        with prefix_errors_with(f"target '{name}'"):
            return build_from_options(target_class, options)

    def build_rule(self, kind: str, data: Mapping[str, Any]) -> Rule:
        rule_class: type[Rule] = self.get("rule", kind)
        return build_from_options(rule_class, data)

    def build_tuner(self, spec: str | Mapping[str, Any]) -> Tuner:
        """Build a tuner from `name`, `name:key=value,...`, a chain `first+second`, or a mapping with `name`."""
        if isinstance(spec, Mapping):
            options = dict(spec)
            stage_specs = [(str(options.pop("name", DEFAULT_TUNER)), options)]
        else:
            # A plus sign before a digit belongs to a number, such as 1e+3.
            stage_specs = [parse_tuner_spec(part) for part in re.split(r"\+(?!\d)", spec)]
        is_chain, stages = len(stage_specs) > 1, []
        for name, options in stage_specs:
            tuner_class: type[Tuner] = self.get("tuner", name)
            with prefix_errors_with(f"tuner '{name}'"):
                share = None
                if is_chain:
                    share = build_from_options(_StageOptions, {"share": options.pop("share", None)}).share
                stages.append(Stage(name, build_from_options(tuner_class, options), share))
        return Chain(tuple(stages)) if is_chain else stages[0].tuner

    def find_tuner_name(self, tuner: object) -> str | None:
        """Return the name under which the class of `tuner` is registered, if it is."""
        return next(
            (name for name, entry in self.entries["tuner"].items() if entry.value is type(tuner)), None
        )

    @property
    def has_observers(self) -> bool:
        """Whether any plugin implements `tunery_event`."""
        return bool(self._manager.hook.tunery_event.get_hookimpls())

    def observe(self, event: Event) -> None:
        """Send `event` to every observer, and unregister any that raises."""
        for implementation in self._manager.hook.tunery_event.get_hookimpls():
            try:
                # As in pluggy, an implementation may omit the argument.
                implementation.function(*([event] if implementation.argnames else []))
            except Exception as error:
                source = implementation.plugin_name.partition("#")[0]
                logger.warning("The observer %s failed and was unregistered: %r", source, error)
                self._manager.unregister(implementation.plugin)


def _get_load_order(entry_point: EntryPoint) -> tuple[bool, str]:
    """Sort the built-in plugins first, so that an installed package cannot take over a built-in name."""
    return not entry_point.module.startswith("tunery."), entry_point.name


def parse_tuner_spec(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name:key=value,key=value` into the name and the options."""
    name, _, options_text = text.strip().partition(":")
    # A separator starts a new option only if a key follows, so that a value may contain commas.
    pairs = re.split(r"[,:](?=\s*[\w-]+\s*=)", options_text) if options_text.strip() else []
    return name, parse_key_values(pairs)


def parse_key_values(pairs: Iterable[str]) -> dict[str, Any]:
    """Parse strings of the form `KEY=VALUE`. The values stay text."""
    values = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not separator or not key.strip():
            raise InputError(f"'{pair}' is not of the form KEY=VALUE.")
        values[key.strip()] = value.strip()
    return values
