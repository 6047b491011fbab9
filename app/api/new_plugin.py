"""`tunery new-plugin`: an installable package with a working plugin and its tests."""

import os
import re
from importlib.resources import files
from pathlib import Path
from string import Template

from tunery.core.errors import InputError, make_unknown_name_error
from tunery.plugins.registry import Registry
from tunery.plugins.scaffolding import write_new_files

#: The kinds of registry entry that each template defines under the plugin's name.
_ENTRY_KINDS = {"tuner": ("tuner",), "target": ("target", "scenario")}
_MAX_NAME_LENGTH = 40
_NAME_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")


def new_plugin(name: str, kind: str = "tuner", folder: str | os.PathLike[str] | None = None) -> Path:
    """Write the package `tunery-NAME`, with a working plugin and its conformance tests.

    Args:
        name: The name by which users select the plugin, such as `hill-climber`.
        kind: `tuner` or `target`.
        folder: The directory to write to. By default, one called `name`.

    Returns:
        The package's directory.

    Raises:
        InputError: The name is invalid or taken, the kind is unknown, or one of the files exists. Nothing
            is written then.
    """
    kind = kind.lower()
    if kind not in _ENTRY_KINDS:
        raise make_unknown_name_error("kind of plugin", kind, _ENTRY_KINDS)
    if len(name) > _MAX_NAME_LENGTH or not _NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"'{name}' cannot name a plugin. Start with a letter, and use up to {_MAX_NAME_LENGTH} ASCII letters, "
            "digits and single hyphens, as in hill-climber."
        )
    name = name.lower().replace("_", "-")
    entries = Registry().entries
    for entry_kind in _ENTRY_KINDS[kind]:
        if (entry := entries[entry_kind].get(name)) is not None:
            raise InputError(
                f"the {entry_kind} '{name}' already comes from {entry.source}. Choose another name."
            )
    module = f"tunery_{name.replace('-', '_')}"
    substitutions = {
        "name": name,
        "kind": kind,
        "module": module,
        "cls": f"{name}-{kind}".title().replace("-", ""),
        "command": f"tunery tune smooth --tuner {name}" if kind == "tuner" else f"tunery tune {name}",
    }
    template_names = {
        "pyproject.toml": "pyproject.toml.txt",
        "README.md": "README.md.txt",
        f"{module}.py": f"{kind}.py.txt",
        f"tests/test_{module}.py": f"test_{kind}.py.txt",
    }
    templates = files("tunery.plugins") / "templates"
    contents = {
        path: Template((templates / template_name).read_text("utf-8")).substitute(substitutions)
        for path, template_name in template_names.items()
    }
    directory = Path(name if folder is None else folder)
    write_new_files(directory, contents, "Choose another name, or an empty directory.")
    return directory
