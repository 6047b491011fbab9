"""The Typer application, and the flags and output that its commands share.

The help texts are also the source of the manual's command reference.
"""

import functools
import inspect
import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
lazy from importlib.metadata import version as get_version

import typer
from typer import Argument, Option

lazy from tunery.plugins.registry import parse_key_values

app = typer.Typer(
    help="Tune the parameters of algorithms, with sound statistics.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

ScenarioName = Annotated[
    str,
    Argument(
        metavar="SCENARIO",
        help="A TOML scenario, an irace or AClib scenario file, or the name of a bundled scenario.",
    ),
]
ResultDirectory = Annotated[Path, Argument(metavar="RESULT", help="A result directory.")]
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="The result directory; by default under tunery-results. The same command resumes."
    ),
]
Seed = Annotated[int | None, Option(metavar="K", help="The random seed; by default 0.")]
Workers = Annotated[int | None, Option(metavar="N", help="The number of cores to use; by default all.")]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS", help="Execute the runs on the Dask scheduler with this address or scheduler file."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
Restart = Annotated[bool, Option("--restart", help="Start the tuner anew, reusing the stored runs.")]
TunerName = Annotated[
    str | None,
    Option(
        metavar="NAME[:KEY=VALUE,...]",
        help="The tuner and its options; by default auto. Chain several with +.",
    ),
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE", help="Load the plugins in this Python file.")
]
TargetOptions = Annotated[
    list[str] | None, Option("--with", metavar="KEY=VALUE", help="Set an option of the target.")
]
Features = Annotated[Path | None, Option(metavar="FILE", help="A table of instance features.")]

_INSTANCES_HELP = "a file, directory, glob or list file. May be repeated."
_SCENARIO_FLAGS: dict[str, Any] = {
    "runs": Annotated[int | None, Option(metavar="N", help="The budget in runs.")],
    "seconds": Annotated[float | None, Option(metavar="S", help="The budget in wall-clock seconds.")],
    "target_seconds": Annotated[float | None, Option(metavar="S", help="The budget in summed run time.")],
    "seed": Seed,
    "workers": Workers,
    "scheduler": Scheduler,
    "instances": Annotated[
        list[str] | None, Option(metavar="PATH", help=f"The training instances: {_INSTANCES_HELP}")
    ],
    "test_instances": Annotated[
        list[str] | None, Option(metavar="PATH", help=f"The held-out test instances: {_INSTANCES_HELP}")
    ],
    "test_trials": Annotated[
        int | None, Option(metavar="N", help="The number of trials in the final test; 0 skips it.")
    ],
    "space": Annotated[
        Path | None, Option(metavar="FILE", help="A parameter file that replaces the scenario's space.")
    ],
    "initial": Annotated[Path | None, Option(metavar="FILE", help="A table of initial configs.")],
    "features": Features,
    "objective": Annotated[
        str | None,
        Option(
            metavar="METRIC",
            help="The metric to optimise: cost, seconds or another one; or several, as in cost@0..20*3,seconds@0..5.",
        ),
    ],
    "maximize": Annotated[
        bool | None, Option("--maximize/--minimize", help="The direction of the objective.")
    ],
    "cutoff": Annotated[float | None, Option(metavar="S", help="The time limit of one run, in seconds.")],
    "options": TargetOptions,
    "plugins": Plugins,
}


def with_scenario_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the scenario flags to `command`, which receives them as the Python API's `**overrides`.

    A flag that the command declares itself keeps that declaration.
    """

    @functools.wraps(command)
    def call_command(**arguments: Any) -> None:
        for key in ("instances", "test_instances"):
            paths = arguments[key] or [None]
            arguments[key] = paths[0] if len(paths) == 1 else paths
        arguments["options"] = parse_key_values(arguments["options"] or ())
        command(**arguments)

    declared = inspect.signature(command).parameters
    parameters = [parameter for parameter in declared.values() if parameter.kind is not parameter.VAR_KEYWORD]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _SCENARIO_FLAGS.items()
        if name not in declared
    ]
    call_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call_command


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))


def print_report_hint(result_directory: Path) -> None:
    print(f"For the figures: tunery report {shlex.quote(str(result_directory))}")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"tunery {get_version('tunery')}")
        raise typer.Exit


@app.callback()
def _declare_global_flags(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
