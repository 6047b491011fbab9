"""irace's target-runner and target-evaluator protocols."""

import fcntl
import math
import os
import re
import shlex
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from tunery.plugins.sdk import (
    InputError,
    Instance,
    Job,
    Measurement,
    Status,
    Target,
    TargetError,
    Value,
    make_unknown_name_error,
    option,
    required_option,
)
from tunery.targets.programs.inputs import find_input_files
from tunery.targets.programs.output import Extractor, OutputScanner
from tunery.targets.programs.process import ProcessResult, ResourceLimits, run_process
from tunery.targets.programs.program import (
    Program,
    compute_wrapper_timeout,
    format_transcript,
    make_exit_failure,
    make_failure,
    reject_shell_syntax,
    split_arguments,
)
lazy from tunery.plugins.sdk import Space

DEFAULT_CMDLINE = "{configurationID} {instanceID} {seed} {instance} {bound} {targetRunnerArgs}"
_FIELDS = ("configurationID", "instanceID", "seed", "instance", "bound", "targetRunnerArgs", "targetRunner")
_FIELD = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, kw_only=True)
class IraceRunner(Program):
    """A target-runner written for irace: it prints `cost` or `cost time`, and `Inf` rejects a config."""

    runner: Path = required_option("The target-runner.")
    launcher: Path | None = option(None, "A program that runs the runner.")
    cmdline: str = option(DEFAULT_CMDLINE, "irace's targetCmdline.")
    evaluator: Path | None = option(None, "A target-evaluator, which then gives the costs.")
    timeout: float | None = option(None, "Seconds after which the runner is killed.", gt=0)
    bound_max: float | None = option(
        None, "irace's boundMax. Without it no bound is passed to the runner.", gt=0
    )
    capping: bool = option(False, "The cost is a run time, and reaching the bound is a timeout.")
    bound_digits: int = option(0, "A capped run's bound is rounded up to this many decimals.", ge=0)
    min_time: float = option(0.01, "Shorter reported times count as this.", ge=0)
    _switches: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        reject_shell_syntax(self.cmdline)
        field_names = _FIELD.findall(self.cmdline)
        for name in field_names:
            if name not in _FIELDS:
                raise make_unknown_name_error("field of 'targetCmdline'", name, _FIELDS)
        required_names = ["instance", "targetRunnerArgs"]
        if self.capping:
            required_names.append("bound")
        for name in required_names:
            if name not in field_names:
                raise InputError(f"'targetCmdline' must contain {{{name}}}.")
        if re.search(r"[$`]", self.cmdline):
            raise InputError(
                "'targetCmdline' uses shell expansion, and no shell is used. Write the value out."
            )

    @property
    def timed(self) -> bool:
        return self.capping

    @property
    def judged(self) -> bool:
        return self.evaluator is not None

    @property
    def uses_run_ids(self) -> bool:
        return "{configurationID}" in self.cmdline or "{instanceID}" in self.cmdline

    def run(self, job: Job) -> Measurement:
        if not self.uses_run_ids:
            return super().run(job)
        with _lock_run_ids(self.folder, job):
            return super().run(job)

    def find_dependencies(self) -> Sequence[Path]:
        scripts = [str(script) for script in (self.launcher, self.runner, self.evaluator) if script]
        return find_input_files([*scripts, *split_arguments(self.cmdline)], self.folder)

    def get_fixed_arguments(self) -> list[str]:
        return [str(self.launcher or self.runner)]

    def for_space(self, space: Space) -> Target:
        self.check_program()
        for script in filter(None, (self.runner, self.evaluator)):
            if not script.is_file():
                raise TargetError(f"{script} does not exist.")
        return replace(self, _switches=tuple((parameter.name, parameter.switch or "") for parameter in space))

    def check(self, instance: Instance) -> None:
        if instance.value is None:
            raise InputError("there are no instances. Set trainInstancesDir or trainInstancesFile.")

    @cached_property
    def _cmdline(self) -> str:
        needs_runner = self.launcher is not None and "{targetRunner}" not in self.cmdline
        return "{targetRunner} " + self.cmdline if needs_runner else self.cmdline

    def _compute_bound(self, job: Job) -> float | None:
        if job.cutoff is None or self.bound_max is None:
            return None
        rounded = math.ceil(job.cutoff * 10**self.bound_digits - 1e-9) / 10**self.bound_digits
        return float(min(rounded, max(self.bound_max, job.cutoff)) if self.capping else job.cutoff)

    def build_command(self, job: Job) -> list[str]:
        """Build the command as irace does, by joining all fields and splitting the line. Paths are quoted."""
        config, bound = job.config, self._compute_bound(job)
        fields = {
            "configurationID": str(job.config_id),
            "instanceID": _format_instance_id(job),
            "seed": str(job.seed),
            "instance": shlex.join([str(job.instance.value), *job.instance.args]),
            "bound": "" if bound is None else _format_value(bound),
            "targetRunner": shlex.quote(str(self.runner)),
            "targetRunnerArgs": " ".join(
                switch + _format_value(config[name]) for name, switch in self._switches if name in config
            ),
        }
        return [
            *self.get_fixed_arguments(),
            *split_arguments(_FIELD.sub(lambda match: fields[match[1]], self._cmdline)),
        ]

    def get_extractors(self) -> Mapping[str, Extractor]:
        return {"tokens": lambda text: text.split(maxsplit=3)}

    def get_limits(self, job: Job) -> ResourceLimits:
        if self.bound_max is None:  # the runner receives no bound, so the cutoff is enforced here
            return ResourceLimits(wall_seconds=min(self.timeout or math.inf, job.cutoff or math.inf))
        return ResourceLimits(
            wall_seconds=self.timeout or compute_wrapper_timeout(self.bound_max, job.cutoff)
        )

    def parse_result(self, job: Job, process: ProcessResult, extracted: dict[str, Any]) -> Measurement:
        if process.exit_code:
            return make_exit_failure(process)
        numbers = _parse_numbers(extracted["tokens"])
        if self.judged:
            if numbers is None or len(numbers) > 1:
                return make_failure("with an evaluator, the runner must print nothing, or its time.", process)
            return Measurement(seconds=max(numbers[0], self.min_time) if numbers else process.wall_seconds)
        if not numbers or len(numbers) > 2:
            return make_failure("the runner must print only its cost, or its cost and time.", process)
        cost = numbers[0]
        seconds = max(numbers[1], self.min_time) if len(numbers) == 2 else process.wall_seconds
        if math.isinf(cost):
            finite_seconds = seconds if seconds < math.inf else process.wall_seconds
            return Measurement(
                status=Status.REJECTED, seconds=finite_seconds, message="the runner printed Inf."
            )
        bound = self._compute_bound(job)
        timed_out = self.capping and bound is not None and max(cost, seconds) >= bound
        return Measurement(cost, status=Status.TIMEOUT if timed_out else Status.OK, seconds=seconds)

    def judge(self, jobs: Sequence[Job]) -> list[float]:
        config_ids = [str(job.config_id) for job in jobs]
        costs = []
        for job in jobs:
            command = [str(self.evaluator), str(job.config_id), _format_instance_id(job), str(job.seed)]
            command += [str(job.instance.value), *job.instance.args, str(len(config_ids)), *config_ids]
            scanner = OutputScanner(self.get_extractors())
            process = run_process(command, self.folder, self.get_limits(job), scanner.feed)
            numbers = _parse_numbers(scanner.finish()["tokens"])
            if process.exit_code or not numbers or len(numbers) > 2:
                raise TargetError(
                    f"the target-evaluator must exit with status 0, not {process.exit_code}, and print a cost."
                    + format_transcript(shlex.join(command), scanner.get_tail(), process.stderr)
                )
            costs.append(numbers[0])
        return costs


@contextmanager
def _lock_run_ids(working_directory: Path, job: Job) -> Iterator[None]:
    """Exclude the runs of other tunings on this machine, such as a comparison's, which use the same ids."""
    offset = zlib.crc32(
        ascii((working_directory.resolve(), job.config_id, _format_instance_id(job))).encode()
    )
    with ExitStack() as stack:
        with suppress(OSError):  # without file locks, the executor still keeps one tuning's runs apart
            path = Path(tempfile.gettempdir(), f"tunery-{os.getuid()}.lock")
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, descriptor)
            fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, offset)
        yield


def _parse_numbers(tokens: list[str]) -> list[float] | None:
    try:
        numbers = [float(token) for token in tokens]
    except ValueError:
        return None
    return None if any(map(math.isnan, numbers)) else numbers


def _format_value(value: Value) -> str:
    """Format `value` as R does for irace: 15 significant digits, never in scientific notation."""
    return f"{Decimal(f'{value:.15g}'):f}" if isinstance(value, float) else str(value)


def _format_instance_id(job: Job) -> str:
    """Return the instance id, with the suffix "t" that irace gives to test instances."""
    return job.instance_id if job.is_tuning else f"{job.instance_id}t"
