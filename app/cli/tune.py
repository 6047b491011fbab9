"""The command `tunery tune`."""

from typing import Any

from tunery.cli.flags import (
    AsJson,
    Out,
    Quiet,
    Restart,
    ScenarioName,
    TunerName,
    app,
    print_json,
    print_report_hint,
    with_scenario_flags,
)
from tunery.core.errors import to_cli_message
lazy from tunery.api.tune import tune
lazy from tunery.reporting.wording import format_result


@app.command("tune")
@with_scenario_flags
def execute_tune(
    scenario: ScenarioName,
    tuner: TunerName = None,
    out: Out = None,
    restart: Restart = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
    **overrides: Any,
) -> None:
    """Tune, then test the tuned config against the default.

    The same command resumes an interrupted tuning, and a larger budget extends a finished one.
    """
    result = tune(scenario, tuner=tuner, out=out, restart=restart, progress=not quiet, **overrides)
    if as_json:
        print_json(result.summary)
    else:
        print(format_result(_convert_stored_messages(result.summary), result.info.space["parameters"]))
        print_report_hint(result.folder)


def _convert_stored_messages(summary: dict[str, Any]) -> dict[str, Any]:
    """Return `summary` with flags in its messages. The rest is not converted, because it holds the user's values."""
    converted = dict(summary)
    if summary.get("headline"):
        converted["headline"] = to_cli_message(summary["headline"])
    if "error" in (summary["test"] or {}):
        converted["test"] = {"error": to_cli_message(summary["test"]["error"])}
    return converted
