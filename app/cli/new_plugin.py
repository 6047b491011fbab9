"""The command `tunery new-plugin`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tunery.cli.flags import app
lazy from tunery.api.new_plugin import new_plugin


@app.command("new-plugin")
def execute_new_plugin(
    name: Annotated[str, Argument(help="The name by which users select the plugin, such as hill-climber.")],
    kind: Annotated[str, Option(metavar="tuner|target", help="The kind of plugin.")] = "tuner",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The directory to write to; by default NAME.")
    ] = None,
) -> None:
    """Write a package with a working plugin and its tests."""
    directory = new_plugin(name, kind, out)
    # Always print a path, which pip cannot mistake for the name of a package to download.
    path = shlex.quote(str(directory) if directory.is_absolute() else f"./{directory}")
    print(f"Wrote {path}. Next, in the environment that has tunery:")
    print(f"  python -m pip install -e {path} pytest\n  python -m pytest {path}")
