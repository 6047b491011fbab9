"""The `command` target, which runs a command line without a wrapper script."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from tunery.plugins.sdk import (
    InputError,
    Instance,
    Job,
    Measurement,
    Target,
    Value,
    make_unknown_name_error,
    option,
    required_option,
)
from tunery.targets.programs.output import (
    Extractor,
    find_last_number,
    make_json_extractor,
    make_pattern_extractor,
)
from tunery.targets.programs.process import ProcessResult, ResourceLimits
from tunery.targets.programs.program import (
    Program,
    make_exit_failure,
    make_failure,
    reject_shell_syntax,
    split_arguments,
)
lazy from tunery.plugins.sdk import Space

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^\W\d][\w.:@-]*)\}")
_BUILT_IN_PLACEHOLDERS = ("instance", "seed", "cutoff", "params")
# A blocked process uses no CPU time, so a CPU time cutoff needs a wall time limit as well.
_WALL_FACTOR = 4
_WALL_MARGIN_SECONDS = 2.0


@dataclass(frozen=True, kw_only=True)
class Command(Program):
    """A program, run without a shell. Its cost is a value that it prints, or its run time."""

    command: str | tuple[str, ...] = required_option(
        "The command, with {instance}, {seed}, {cutoff}, and {params} or single parameters by name."
    )
    cost: Literal["last-number", "cpu", "wall"] | None = option(
        None, "The last number on stdout (the default), or the time of the process tree."
    )
    cost_pattern: str | None = option(None, "A regular expression; the last match's first group is the cost.")
    cost_key: str | None = option(
        None, "The cost's key in the last JSON object printed; its other numbers are metrics."
    )
    metrics: dict[str, str] = field(
        default_factory=dict,
        metadata={"description": "A regular expression for each further metric, by name."},
    )
    exit_codes: tuple[int, ...] = option((0,), "The exit statuses that mean success.")
    _switches: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if sum(source is not None for source in (self.cost, self.cost_pattern, self.cost_key)) > 1:
            raise InputError("give only one of cost, cost_pattern and cost_key.")
        for pattern in filter(None, [self.cost_pattern, *self.metrics.values()]):
            try:
                re.compile(pattern)
            except re.error as error:
                raise InputError(f"the pattern '{pattern}' is not a regular expression: {error}.") from None
        if isinstance(self.command, str):
            reject_shell_syntax(self.command)
        if not self._template:
            raise InputError("the 'command' is empty.")

    @cached_property
    def _template(self) -> list[str]:
        return split_arguments(self.command) if isinstance(self.command, str) else list(self.command)

    @cached_property
    def _placeholders(self) -> list[str]:
        return [name for argument in self._template for name in _PLACEHOLDER.findall(argument) if name]

    @property
    def timed(self) -> bool:
        return self.cost in ("cpu", "wall")

    def get_fixed_arguments(self) -> list[str]:
        return self._template

    def for_space(self, space: Space) -> Target:
        self.check_program()
        for name in self._placeholders:
            if name not in (*space.names, *_BUILT_IN_PLACEHOLDERS):
                error = make_unknown_name_error("placeholder", name, [*_BUILT_IN_PLACEHOLDERS, *space.names])
                raise InputError(f"{error} Write {{{{ for a brace.")
            if name in space.names and name in _BUILT_IN_PLACEHOLDERS:
                raise InputError(
                    f"{{{name}}} could mean the parameter '{name}'. Rename it; its switch can stay."
                )
        for previous, argument in zip(self._template, self._template[1:], strict=False):
            if "{params}" in argument and argument != "{params}":
                raise InputError("'{params}' must stand alone, because it becomes several arguments.")
            name = argument[1:-1]
            if (
                argument == f"{{{name}}}"
                and name in space.names
                and space[name].when
                and previous.startswith("-")
            ):
                raise InputError(
                    f"'{name}' can be inactive, which would leave {previous} without a value. "
                    f'Give it switch = "{previous} " and use {{params}}.'
                )
        unnamed_parameters = [parameter for parameter in space if parameter.name not in self._placeholders]
        if unnamed_parameters and "params" not in self._placeholders:
            raise InputError(
                f"the 'command' never passes the parameter {unnamed_parameters[0].name}. Add {{params}} to it."
            )
        switches = [
            (parameter.name, f"--{parameter.name} " if parameter.switch is None else parameter.switch)
            for parameter in unnamed_parameters
        ]
        return replace(self, _switches=tuple(switches))

    def check(self, instance: Instance) -> None:
        if (instance.value is not None) != ("instance" in self._placeholders):
            raise InputError("give instances and put {instance} in the 'command', or do neither.")

    def build_command(self, job: Job) -> list[str]:
        if "cutoff" in self._placeholders and job.cutoff is None:
            raise InputError("the command uses {cutoff}, but the scenario has no cutoff.")
        cutoff = None if job.cutoff is None else _format_cutoff(job.cutoff)
        values = {**job.config, "instance": str(job.instance.value), "seed": job.seed, "cutoff": cutoff}
        arguments: list[str] = []
        for argument in self._template:
            if argument == "{params}":
                for name, switch in self._switches:
                    if job.config.get(name) is not None:
                        arguments += _format_switch(switch, _format_value(job.config[name]))
            elif all(values.get(name) is not None for name in _PLACEHOLDER.findall(argument) if name):
                arguments.append(
                    _PLACEHOLDER.sub(
                        lambda match: _format_value(values[match[1]]) if match[1] else match[0][0], argument
                    )
                )
                arguments += job.instance.args if "{instance}" in argument else ()
        return arguments

    def get_extractors(self) -> Mapping[str, Extractor]:
        extractors = {
            f"metric {name}": make_pattern_extractor(pattern) for name, pattern in self.metrics.items()
        }
        if self.cost_key is not None:
            return {**extractors, "json": make_json_extractor(self.cost_key)}
        if self.cost_pattern is not None:
            return {**extractors, "cost": make_pattern_extractor(self.cost_pattern)}
        return extractors if self.timed else {**extractors, "cost": find_last_number}

    def get_limits(self, job: Job) -> ResourceLimits:
        if job.cutoff is None:
            return ResourceLimits()
        if self.cost == "cpu":
            return ResourceLimits(
                wall_seconds=_WALL_FACTOR * job.cutoff + _WALL_MARGIN_SECONDS, cpu_seconds=job.cutoff
            )
        return ResourceLimits(wall_seconds=job.cutoff)

    def parse_result(self, job: Job, process: ProcessResult, extracted: dict[str, Any]) -> Measurement:
        if process.exit_code not in self.exit_codes:
            return make_exit_failure(process, " If that means success, add it to exit_codes.")
        json_values = extracted.pop("json", {})
        cost = json_values.pop(self.cost_key, None) if self.cost_key else extracted.pop("cost", None)
        metrics = {name: value for name, value in json_values.items() if type(value) in (int, float)}
        seconds = process.cpu_seconds if self.cost == "cpu" else process.wall_seconds
        try:
            metrics |= {name.removeprefix("metric "): float(text) for name, text in extracted.items()}
            if self.timed:
                cost = seconds
            elif cost is not None:
                cost = float(cost)
        except (ValueError, TypeError) as error:
            return make_failure(
                f"what it printed is not a plain number ({error}). Use cost_pattern to pick one.", process
            )
        if cost is None and self.cost_pattern is not None:
            return make_failure("nothing that it printed matches cost_pattern.", process)
        return Measurement(cost, metrics, seconds=seconds)


def _format_cutoff(seconds: float) -> str:
    """Round up to microseconds. An integer has no decimal point, for programs that accept only integers."""
    return f"{math.ceil(seconds * 1e6 - 1e-3) / 1e6:f}".rstrip("0").rstrip(".")


def _format_value(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _format_switch(switch: str, value: str) -> list[str]:
    """Return two arguments for a `switch` like `--size `, and one for `--size=`. `value` is never split."""
    arguments = switch.split()
    if switch and not switch[-1].isspace():
        return [*arguments[:-1], arguments[-1] + value]
    return [*arguments, value] if arguments or value else []
