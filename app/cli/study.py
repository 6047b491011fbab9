"""The command `tunery study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tunery.cli.flags import AsJson, Out, Plugins, Quiet, Scheduler, Seed, Workers, app, print_json
from tunery.core.errors import to_cli_message
lazy from tunery.api.study import study
lazy from tunery.plugins.registry import parse_key_values


@app.command("study")
def execute_study(
    name: Annotated[str, Argument(help="The study's name; `tunery plugins` lists them.")],
    quick: Annotated[bool, Option("--quick", help="Run a reduced version, on generated instances.")] = False,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="The directory that holds the public instances; by default $TUNERY_DATA."),
    ] = None,
    options: Annotated[
        list[str] | None, Option("--with", metavar="KEY=VALUE", help="Set an option of the study.")
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Reproduce a paper's experiment."""
    report = study(
        name,
        out=out,
        quick=quick,
        data=data,
        seed=seed or 0,
        workers=workers,
        scheduler=scheduler,
        options=parse_key_values(options or ()),
        plugins=plugins or (),
        progress=not quiet,
    )
    if as_json:
        print_json(report.to_data())
    else:
        print(to_cli_message(str(report)))
