"""The command `tunery report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tunery.cli.flags import ResultDirectory, app
lazy from tunery.api.report import report


@app.command("report")
def execute_report(
    result: ResultDirectory,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "--out",
            "-o",
            metavar="FILE",
            help="The file to write; by default RESULT/report.html.",
        ),
    ] = None,
) -> None:
    """Write a tuning's or a comparison's report as one HTML file."""
    print(report(result, output))
