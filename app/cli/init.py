"""The command `tunery init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from tunery.cli.flags import app
lazy from tunery.api.init import init


@app.command("init")
def execute_init(
    directory: Annotated[Path, Argument(metavar="[DIRECTORY]", help="The directory to write to.")] = Path(),
) -> None:
    """Write a commented example scenario that runs."""
    path = shlex.quote(str(init(directory)))
    print(f"Wrote {path}, with a small solver and its instances. Next:")
    print(f"  tunery check {path}\n  tunery tune {path}")
