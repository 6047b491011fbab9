"""The command `tunery ablate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tunery.cli.flags import AsJson, Quiet, ResultDirectory, app, print_json, with_scenario_flags
lazy from tunery.api.ablate import ablate


@app.command("ablate")
@with_scenario_flags
def execute_ablate(
    result: ResultDirectory,
    scenario: Annotated[
        str | None,
        Argument(
            metavar="[SCENARIO]",
            help="The scenario that was tuned; needed for a result from another machine or user.",
        ),
    ] = None,
    steps: Annotated[
        int,
        Option(
            metavar="N", help="The maximum number of raced steps; the remaining changes form one last step."
        ),
    ] = 20,
    trials: Annotated[int, Option(metavar="N", help="The maximum number of trials per race.")] = 30,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The directory for the runs and the report; by default inside RESULT."),
    ] = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
    **overrides: Any,
) -> None:
    """Show which changes from the default bring the gain.

    A budget flag limits the races on the training instances. The test is not part of that budget.
    """
    report = ablate(result, scenario, steps=steps, trials=trials, out=out, progress=not quiet, **overrides)
    if as_json:
        print_json(report.to_data())
    else:
        print(report)
