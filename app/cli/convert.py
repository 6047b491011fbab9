"""The command `tunery convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tunery.cli.flags import app
lazy from tunery.api.convert import convert
lazy from tunery.reporting.wording import format_count


@app.command("convert")
def execute_convert(
    source: Annotated[str, Argument(help="A parameter file or a scenario.")],
    output: Annotated[
        Path,
        Argument(
            help="The file to write. Its extension is .toml, .txt (irace), .pcs or .json (ConfigSpace)."
        ),
    ],
) -> None:
    """Convert a space to another file format."""
    print(f"Wrote {format_count(len(convert(source, output)), 'parameter')} to {output}.")
