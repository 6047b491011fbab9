"""The command `tunery check`."""

from typing import Any

from typer import Exit

from tunery.cli.flags import AsJson, ScenarioName, TunerName, app, print_json, with_scenario_flags
lazy from tunery.api.check import check
lazy from tunery.reporting.wording import (
    describe_test_plan,
    format_budget,
    format_config,
    format_count,
    format_duration,
    format_number,
    format_text_table,
)

_MAX_PRINTED_PARAMETERS = 100
_MAX_DOMAIN_LENGTH = 60


@app.command("check")
@with_scenario_flags
def execute_check(
    scenario: ScenarioName, tuner: TunerName = None, as_json: AsJson = False, **overrides: Any
) -> None:
    """Validate a scenario with two runs, and estimate its time.

    A parameter file is checked too, without runs. The exit status is 2 if a run fails.
    """
    summary = check(scenario, tuner=tuner, **overrides)
    if as_json:
        print_json(summary)
    else:
        _print_space(summary)
        if "runs" in summary:
            _print_settings(summary)
            _print_pilot_runs(summary["runs"])
            _print_conclusion(summary)
    if not summary["ok"]:
        raise Exit(2)


def _format_domain(parameter: dict[str, Any]) -> str:
    if "values" in parameter:
        return ", ".join(map(str, parameter["values"]))[:_MAX_DOMAIN_LENGTH]
    return " to ".join(map(format_number, parameter["range"]))


def _print_space(summary: dict[str, Any]) -> None:
    print(
        f"{format_count(summary['parameters'], 'parameter')}, {summary['conditional']} of them conditional:\n"
    )
    rows = [
        (
            name,
            f"{parameter['type']} (log)" if parameter.get("log") else parameter["type"],
            _format_domain(parameter),
            summary.get("default", {}).get(name, parameter.get("default")),
            parameter.get("when", ""),
        )
        for name, parameter in list(summary["space"]["parameters"].items())[:_MAX_PRINTED_PARAMETERS]
    ]
    print(format_text_table(("parameter", "type", "values", "default", "active when"), rows))
    if summary["parameters"] > _MAX_PRINTED_PARAMETERS:
        print("... --json lists them all.")
    for clause in summary["space"]["forbidden"]:
        print(f"forbidden: {clause}")


def _print_settings(summary: dict[str, Any]) -> None:
    print(f"\nInstances: {summary['instances']:,} for training, {summary['test_instances']:,} held out")
    print(f"Objective: {'maximise' if summary['maximize'] else 'minimise'} {summary['objective']}")
    print(f"Cutoff:    {'none' if summary['cutoff'] is None else format_duration(summary['cutoff'])}")
    print(f"Default:   {summary['default_source']}; {format_count(summary['initial'], 'initial config')}")
    print(f"Tuner:     {summary['tuner']}")
    print(f"Budget:    {format_budget(summary['budget']) or 'none yet'}")
    if summary["estimated_seconds"] is not None:
        print(f"Test:      {describe_test_plan(summary['test'])}")


def _print_pilot_runs(runs: list[dict[str, Any]]) -> None:
    for label, run in zip(("The default", "A random config"), runs, strict=False):
        print(f"\n{label} on {run['instance']}:\n  {run['command'] or format_config(run['config'])}")
        metrics = f", {format_config(run['metrics'])}" if run["metrics"] else ""
        print(
            f"  {run['status']}: cost {format_number(run['cost'])} in {format_duration(run['seconds'])}{metrics}"
        )
        if "message" in run:
            print(f"  {run['message']}")


def _print_conclusion(summary: dict[str, Any]) -> None:
    if not summary["ok"]:
        print("\nA run failed.")
    elif summary["estimated_seconds"] is not None:
        text = (
            f"{format_duration(summary['estimated_seconds'])} on {format_count(summary['workers'], 'worker')}"
        )
        if summary["test"]:
            text += f", and its test {format_duration(summary['test']['estimated_seconds'])}"
        print(f"\nBased on these runs, tuning takes about {text}.")
