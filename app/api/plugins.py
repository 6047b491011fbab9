"""`tunery plugins`: the installed plugins, with their options."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

lazy import pandas as pd

from tunery.core.jsonable import to_jsonable
from tunery.core.options import describe_options
from tunery.plugins.registry import PluginSource, Registry

_KINDS_WITH_OPTIONS = ("tuner", "target", "study")


def list_plugins(plugins: Iterable[PluginSource] = ()) -> pd.DataFrame:
    """List the available tuners, targets, bundled scenarios, rules and studies.

    Args:
        plugins: Python files, modules or objects with hooks, in addition to the installed plugins.

    Returns:
        One row per entry, with the columns `kind`, `name`, `source`, `summary` and `options`. A plugin that
        failed to load has the kind `broken`, and the cause as its summary.
    """
    return pd.DataFrame(describe_plugins(plugins))


def describe_plugins(plugins: Iterable[PluginSource]) -> list[dict[str, Any]]:
    """Return the rows of `list_plugins` as JSON data."""
    registry, rows = Registry(plugins), []
    for kind, entries in registry.entries.items():
        for name, entry in sorted(entries.items()):
            options = describe_options(entry.value) if kind in _KINDS_WITH_OPTIONS else []
            rows.append(
                {
                    "kind": kind,
                    "name": name,
                    "source": entry.source,
                    "summary": _get_summary(entry.value),
                    "options": [to_jsonable(option._asdict()) for option in options],
                }
            )
    for source, cause in registry.broken.items():
        rows.append({"kind": "broken", "name": source, "source": source, "summary": cause, "options": []})
    return rows


def _get_summary(value: Any) -> str:
    """Return the first paragraph of a scenario's description or of a class's docstring, as one line."""
    text = value.get("description", "") if isinstance(value, Mapping) else inspect.getdoc(value) or ""
    return " ".join(text.split("\n\n")[0].split())
