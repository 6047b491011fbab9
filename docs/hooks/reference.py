"""MkDocs hook that generates the reference pages from the installed package.

A line `<!-- generated: NAME -->` in a page is replaced with the Markdown that `RENDERERS[NAME]` returns.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from importlib import import_module
from typing import Any

import typer.main

import tunery
from tunery.cli import app

MARKER_PATTERN = re.compile(r"^<!-- generated: (\w+) -->$", re.MULTILINE)
#: The sections of the API and SDK pages, each with the packages that it covers. The first match applies.
TOPICS = {
    "Commands": ("api",),
    "Results and reports": ("results", "comparison", "reporting"),
    "Spaces": ("core.space", "core.config"),
    "Space formats": ("core.io.formats",),
    "Tuners and the engine": ("core.tuner", "core.engine", "core.runs", "core.execution.ask_tell"),
    "Targets": ("core.target",),
    "Hooks, options and conformance checks": ("plugins", "core.options"),
    "Scenarios and objectives": ("core.scenario", "core.objective", "core.desirability"),
    "Surrogate models": ("core.algorithms.surrogate",),
    "Racing, capping and selection": ("core.algorithms",),
    "Statistics": ("core.stats",),
    "Findings and figures": ("core.findings", "core.io.figures"),
    "Events": ("core.events",),
    "Errors": ("core.errors",),
    "Files and tables": ("core.io",),
    "Processes": ("core.execution",),
}
FALLBACK_TOPIC = "Utilities"


def escape_text(text: str) -> str:
    """Return plain text as one line of Markdown. Code spans are kept as they are."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    parts[::2] = [re.sub(r"[\\*_\[\]|]", r"\\\g<0>", part).replace("<", "&lt;") for part in parts[::2]]
    return "".join(parts)


def render_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format cells that are already Markdown as a table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def format_metavar(parameter: Any) -> str:
    """Return the placeholder for the value of a command's argument or flag."""
    return parameter.metavar or parameter.name.upper()


def render_parameter(parameter: Any) -> tuple[str, str]:
    """Return the syntax and the description of a command's argument or flag."""
    description = escape_text(parameter.help or "")
    if parameter.default is not None and not isinstance(parameter.default, bool):
        description += f" Default: `{parameter.default}`."
    if parameter.param_type_name == "argument":
        return f"`{format_metavar(parameter)}`", description
    value = "" if parameter.is_flag else f" {format_metavar(parameter)}"
    if parameter.multiple and "repeat" not in description.lower():
        description += " May be repeated."
    return ", ".join(f"`{name}{value}`" for name in [*parameter.opts, *parameter.secondary_opts]), description


def render_commands() -> str:
    """Return an overview of the commands, then a section for each."""
    commands = sorted(typer.main.get_command(app).commands.items())
    overview = [
        (f"[`{name}`](#{name})", escape_text(command.help.split("\n\n")[0])) for name, command in commands
    ]
    blocks = [render_table(("Command", "Purpose"), overview)]
    for name, command in commands:
        arguments = [format_metavar(each) for each in command.params if each.param_type_name == "argument"]
        usage = " ".join(["tunery", name, *arguments, "[FLAGS]"])
        blocks += [
            f"## {name}",
            f"```text\n{usage}\n```",
            *map(escape_text, command.help.split("\n\n")),
            render_table(("Argument or flag", "Meaning"), map(render_parameter, command.params)),
        ]
    return "\n\n".join(blocks)


def render_default(value: Any) -> str:
    """Format an option's default value as a scenario file would hold it."""
    if value == "(required)":
        return "required"
    return "" if value in (None, "", [], {}) else f"`{json.dumps(value, ensure_ascii=False)}`"


def render_options() -> str:
    """Return the options of each built-in tuner, target and study, and a table of the bundled scenarios."""
    plugins = [row for row in tunery.list_plugins().itertuples() if row.source.startswith("tunery.")]
    blocks = []
    for kind, title in {"tuner": "Tuners", "target": "Targets", "study": "Studies"}.items():
        blocks.append(f"## {title}")
        for plugin in (plugin for plugin in plugins if plugin.kind == kind):
            rows = [
                (
                    f"`{option['name']}`",
                    escape_text(option["type"].replace("|", " or ")),
                    render_default(option["default"]),
                    escape_text(option["help"]),
                )
                for option in plugin.options
            ]
            blocks += [
                f"### {plugin.name} {{#{kind}-{plugin.name}}}",
                escape_text(plugin.summary),
                render_table(("Option", "Type", "Default", "Meaning"), rows)
                if rows
                else "It has no options.",
            ]
    scenarios = [(f"`{row.name}`", escape_text(row.summary)) for row in plugins if row.kind == "scenario"]
    return "\n\n".join([*blocks, "## Bundled scenarios", render_table(("Name", "Description"), scenarios)])


def find_exports(module_name: str) -> dict[str, str]:
    """Return the source module of each name that a module re-exports with `from ... import x as x`."""
    tree = ast.parse(inspect.getsource(import_module(module_name)))
    return {
        alias.name: node.module
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname == alias.name
    }


def get_topic(source_module: str) -> str:
    """Return the heading under which to list the names from `source_module`."""
    for topic, packages in TOPICS.items():
        if f"{source_module}.".startswith(tuple(f"tunery.{package}." for package in packages)):
            return topic
    return FALLBACK_TOPIC


def render_exports(module_name: str, documented_in_api: Collection[str] = ()) -> str:
    """Return a mkdocstrings directive for each exported name, or a link if it is `documented_in_api`."""
    exports, blocks = find_exports(module_name), []
    for topic in (*TOPICS, FALLBACK_TOPIC):
        names = sorted((name for name in exports if get_topic(exports[name]) == topic), key=str.lower)
        if names:
            blocks.append(f"## {topic}")
        if links := [f"[`{name}`][tunery.{name}]" for name in names if name in documented_in_api]:
            blocks.append(f"Exported here too, and documented in the Python API: {', '.join(links)}.")
        blocks += [f"::: {module_name}.{name}" for name in names if name not in documented_in_api]
    return "\n\n".join(blocks)


RENDERERS: dict[str, Callable[[], str]] = {
    "api": lambda: render_exports("tunery"),
    "commands": render_commands,
    "options": render_options,
    "sdk": lambda: render_exports("tunery.plugins.sdk", find_exports("tunery")),
}


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Expand the markers in a page's source."""
    return MARKER_PATTERN.sub(lambda marker: RENDERERS[marker[1]](), markdown)
