"""The command `tunery export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from tunery.cli.flags import ResultDirectory, app
lazy from tunery.api.export import export


@app.command("export")
def execute_export(
    result: ResultDirectory,
    format: Annotated[
        str | None,
        Option(
            metavar="csv|json|markdown|latex", help="The format; by default the output's extension, or csv."
        ),
    ] = None,
    table: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="runs (the default), trajectory, importance, marginals, front, or the title of a table in the report.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "--out", "-o", metavar="FILE", help="The file to write; by default stdout."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Write a result's tables as CSV, JSON, Markdown or LaTeX.

    JSON without --table holds the summary and all stored tables.
    """
    export(result, output or sys.stdout, format="json" if as_json else format, table=table)
