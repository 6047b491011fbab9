"""The wrapper protocol of ParamILS, SMAC 2 and AClib."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from tunery.plugins.sdk import (
    InputError,
    Job,
    Measurement,
    Status,
    Target,
    TargetError,
    option,
    prefix_errors_with,
    required_option,
)
from tunery.targets.programs.output import Extractor, make_pattern_extractor
from tunery.targets.programs.process import ProcessResult, ResourceLimits
from tunery.targets.programs.program import (
    Program,
    compute_wrapper_timeout,
    make_exit_failure,
    make_failure,
    reject_shell_syntax,
    split_arguments,
)
lazy from tunery.plugins.sdk import Choice, Space

UNLIMITED = 2**31 - 1
_RESULT_LINE = (
    r"(?i)^[ \t]*(?:Final )?Result (?:for|of) (?:this )?(?:ParamILS|SMAC|HAL|wrapper|algorithm run):(.*)$"
)
_SUCCESS_STATUSES = ("SAT", "UNSAT", "SUCCESS", "SATISFIABLE", "UNSATISFIABLE")


@dataclass(frozen=True, kw_only=True)
class AclibWrapper(Program):
    """A wrapper written for ParamILS, SMAC or AClib: it prints a `Result ...` line."""

    algo: str = required_option("The command that starts the wrapper.")
    run_obj: Literal["runtime", "quality", "runlength"] = option(
        "runtime", "Which reported number is the cost."
    )
    cutoff_length: int = option(UNLIMITED, "The run length limit that is passed to the wrapper.")
    cutoff_time: float | None = option(None, "The maximum cutoff that is passed to the wrapper.", gt=0)
    seedless: bool = option(False, "Pass -1 as the seed, as for a deterministic algorithm.")
    _splits_values: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        reject_shell_syntax(self.algo)
        if not self._algo_arguments:
            raise InputError("'algo' is empty.")

    @cached_property
    def _algo_arguments(self) -> list[str]:
        return split_arguments(self.algo)

    @property
    def timed(self) -> bool:
        return self.run_obj == "runtime"

    def get_fixed_arguments(self) -> list[str]:
        return self._algo_arguments

    def for_space(self, space: Space) -> Target:
        self.check_program()
        splits_values = False
        for parameter in space:
            if isinstance(parameter, Choice):
                with prefix_errors_with(f"parameter '{parameter.name}'"):
                    for value in parameter.values:
                        splits_values |= _split_value(value) != [str(value)]
        return replace(self, _splits_values=splits_values)

    def identity(self) -> Any:
        # Runs that were stored with every value as one argument stay valid unless splitting changes a value.
        return {key: value for key, value in super().identity().items() if key != "_splits_values" or value}

    def build_command(self, job: Job) -> list[str]:
        instance = "no_instance" if job.instance.value is None else str(job.instance.value)
        instance_specifics = " ".join(job.instance.args) or "0"
        cutoff = float(job.cutoff or UNLIMITED)
        seed = -1 if self.seedless else job.seed
        command = [
            *self._algo_arguments,
            instance,
            instance_specifics,
            str(cutoff),
            str(self.cutoff_length),
            str(seed),
        ]
        for name, value in job.config.items():
            command += [f"-{name}", *_split_value(value)]
        return command

    def get_extractors(self) -> Mapping[str, Extractor]:
        return {"result": make_pattern_extractor(_RESULT_LINE)}

    def get_limits(self, job: Job) -> ResourceLimits:
        return ResourceLimits(wall_seconds=compute_wrapper_timeout(self.cutoff_time, job.cutoff))

    def parse_result(self, job: Job, process: ProcessResult, extracted: dict[str, Any]) -> Measurement:
        if "result" not in extracted:
            return (
                make_exit_failure(process)
                if process.exit_code
                else make_failure("it printed no 'Result for ...:' line.", process)
            )
        try:
            status, numbers = _parse_result_line(extracted["result"].strip())
        except ValueError, TypeError, KeyError:
            return make_failure(f"its result line cannot be read: {extracted['result'][:200]}", process)
        if status == "ABORT":
            raise TargetError(
                f"the wrapper asked to abort: {extracted['result'][:500]}\n  {self.explain(job)}"
            )
        seconds = numbers["runtime"] if 0 <= numbers.get("runtime", -1) < math.inf else None
        if status not in (*_SUCCESS_STATUSES, "TIMEOUT"):
            message = f"it reported {status}."
            return Measurement(
                status=Status.FAILED,
                seconds=process.wall_seconds if seconds is None else seconds,
                message=message,
            )
        cost = seconds if self.timed else numbers.get(self.run_obj)
        exceeds_cutoff = (
            self.timed and job.cutoff is not None and seconds is not None and seconds > job.cutoff
        )
        # An optimiser that uses all its time has still found a solution, unless its quality is a placeholder.
        if exceeds_cutoff or (status == "TIMEOUT" and (self.run_obj != "quality" or cost in (None, 0, -1))):
            return Measurement(status=Status.TIMEOUT, seconds=seconds)
        return Measurement(
            cost, {name: value for name, value in numbers.items() if name != "runtime"}, seconds=seconds
        )


def _split_value(value: object) -> list[str]:
    """Split a parameter value into arguments, as the shell does to which ParamILS passes it unquoted."""
    return split_arguments(str(value)) or [""]


def _parse_result_line(text: str) -> tuple[str, dict[str, float]]:
    """Return the status and the numbers of a result in JSON or comma-separated form."""
    if text.startswith("{"):
        data = json.loads(text)
        status, fields = data["status"], {**data, "quality": data.get("cost", data.get("quality"))}
    else:
        status, runtime, runlength, quality, *_ = (cell.strip() for cell in text.split(","))
        fields = {"runtime": runtime, "runlength": runlength, "quality": quality}
    names = [
        name for name in ("runtime", "runlength", "quality") if fields.get(name) not in (None, "", "None")
    ]
    return str(status).upper(), {name: float(fields[name]) for name in names}
