"""The command `tunery run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tunery.cli.flags import AsJson, Quiet, ScenarioName, app, print_json, with_scenario_flags
lazy from tunery.api.run import run_config
lazy from tunery.api.scenarios import load_scenario
lazy from tunery.plugins.registry import parse_key_values
lazy from tunery.reporting.wording import format_config, format_count, format_text_table

_COLUMNS = ("instance", "seed", "status", "cost", "seconds")


@app.command("run")
@with_scenario_flags
def execute_run(
    scenario: ScenarioName,
    values: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Set a parameter; the others keep their defaults."),
    ] = None,
    repeats: Annotated[int, Option(metavar="N", help="The number of seeds per instance.")] = 1,
    out: Annotated[Path | None, Option(metavar="DIR", help="Store the runs in this directory.")] = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
    **overrides: Any,
) -> None:
    """Run one config on each training instance."""
    tuning_config = load_scenario(scenario, fixed_work=False, **overrides)
    outcome = run_config(tuning_config, parse_key_values(values or ()), repeats, out, not quiet)
    if as_json:
        print_json(outcome)
    else:
        _print_outcome(outcome)


def _print_outcome(outcome: dict[str, Any]) -> None:
    runs = outcome["runs"]
    metric_names = list(dict.fromkeys(name for run in runs for name in run["metrics"]))
    rows = [[*map(run.get, _COLUMNS), *map(run["metrics"].get, metric_names)] for run in runs]
    print(format_config(outcome["config"]), end="\n\n")
    print(format_text_table([*_COLUMNS, *metric_names], rows))
    if messages := [run["message"] for run in runs if "message" in run]:
        print(f"\n{format_count(len(messages), 'run')} did not succeed. The first: {messages[0]}")
    if any("details" in run for run in runs):
        print("\nAdd --json to see each run's details.")
    if not outcome["reproducible"]:
        print("\nThis config depends on timing, so the same seed may give another cost.")
