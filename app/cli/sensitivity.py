"""The command `tunery sensitivity`."""

from typing import Annotated, Any

from typer import Option

from tunery.cli.flags import (
    AsJson,
    Out,
    Quiet,
    Restart,
    ScenarioName,
    app,
    print_json,
    print_report_hint,
    with_scenario_flags,
)
from tunery.core.errors import to_cli_message
lazy from tunery.api.sensitivity import sensitivity
lazy from tunery.plugins.registry import parse_key_values
lazy from tunery.reporting.wording import format_text_table


@app.command("sensitivity")
@with_scenario_flags
def execute_sensitivity(
    scenario: ScenarioName,
    method: Annotated[
        str | None,
        Option(metavar="M", help="fast99, sobol or morris; by default the method that suits the space."),
    ] = None,
    samples: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The number of points per curve (fast99), base samples (sobol) or trajectories (morris).",
        ),
    ] = None,
    replicates: Annotated[
        int | None,
        Option(metavar="R", help="The number of seeds per design point and instance; by default 2."),
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="The number of random phase shifts of fast99; by default 3.")
    ] = None,
    max_instances: Annotated[
        int | None, Option(metavar="N", help="The maximum number of instances to use; by default 20.")
    ] = None,
    fixed: Annotated[
        list[str] | None, Option("--fix", "--set", metavar="NAME=VALUE", help="Fix a parameter at a value.")
    ] = None,
    distributions: Annotated[
        list[str] | None,
        Option(
            "--distribution",
            metavar="NAME=DISTRIBUTION",
            help="A parameter's distribution, such as 'x=normal(0.5,0.1)'.",
        ),
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Show the indices of this metric, from the same runs.")
    ] = None,
    out: Out = None,
    restart: Restart = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
    **overrides: Any,
) -> None:
    """Measure which parameters matter, and which can be fixed."""
    result = sensitivity(
        scenario,
        method=method,
        samples=samples,
        replicates=replicates,
        repeats=repeats,
        max_instances=max_instances,
        fixed=parse_key_values(fixed or ()),
        distributions=parse_key_values(distributions or ()),
        out=out,
        restart=restart,
        progress=not quiet,
        **overrides,
    )
    effects = result.get_effects(metric)
    if as_json:
        metric = metric or result.summary["objective"]
        print_json(
            result.summary | {"metric": metric, "indices": effects["indices"], "noise": effects["noise"]}
        )
    elif metric is None:
        print(to_cli_message(str(result)))
        print_report_hint(result.folder)
    else:
        table = result.table(metric).map(lambda value: float(f"{value:.3g}")).reset_index()
        noise = (
            "was not measured" if effects["noise"] is None else f"is {effects['noise']:.0%} of its variance"
        )
        print(f"Effects on {metric}. Noise {noise}.\n")
        print(format_text_table(list(table.columns), table.itertuples(index=False)))
