"""`tunery compare`."""

from typing import Annotated, Any

from typer import Argument, Option

from tunery.cli.flags import AsJson, Out, Quiet, app, print_json, with_scenario_flags
from tunery.core.errors import to_cli_message
lazy from tunery.api.compare import compare

_REPEAT_HINT = "Repeat it for several budgets."


@app.command("compare")
@with_scenario_flags
def execute_compare(
    scenarios: Annotated[
        list[str], Argument(metavar="SCENARIO...", help="Scenarios, or a comparison's TOML file.")
    ],
    tuners: Annotated[
        list[str] | None,
        Option("--tuner", metavar="NAME[:KEY=VALUE,...]", help="A tuner to compare. Repeat it for each."),
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Tunings per tuner, scenario and budget. Default: 10.")
    ] = None,
    runs: Annotated[list[int] | None, Option(metavar="N", help=f"Budget in runs. {_REPEAT_HINT}")] = None,
    seconds: Annotated[
        list[float] | None, Option(metavar="S", help=f"Budget in wall time. {_REPEAT_HINT}")
    ] = None,
    target_seconds: Annotated[
        list[float] | None, Option(metavar="S", help=f"Budget in summed run time. {_REPEAT_HINT}")
    ] = None,
    checkpoints: Annotated[
        int | None, Option(metavar="N", help="Number of points at which a trajectory is tested. Default: 8.")
    ] = None,
    patience: Annotated[
        float | None,
        Option(metavar="S", help="Timeout: a tuner that requests no run for this long fails. Default: 600."),
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
    **overrides: Any,
) -> None:
    """Run several tuners under the same conditions, and test which is best."""
    limits: dict[str, Any] = {
        "runs": runs or None,
        "seconds": seconds or None,
        "target_seconds": target_seconds or None,
    }
    comparison = compare(
        scenarios,
        tuners or None,
        repeats=repeats,
        checkpoints=checkpoints,
        patience=patience,
        out=out,
        progress=not quiet,
        **limits,
        **overrides,
    )
    if as_json:
        print_json(comparison.summary)
    else:
        print(to_cli_message(str(comparison)))
