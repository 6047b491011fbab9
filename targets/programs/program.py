"""The base class of the program targets: resource limits, retries and failure messages."""

import math
import os
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from tunery.plugins.sdk import (
    TERMINATION_SIGNALS,
    InputError,
    Instance,
    Job,
    Measurement,
    Status,
    Target,
    TargetError,
    get_option_values,
    get_signal_name,
    mask_head,
    option,
)
from tunery.targets.programs.inputs import SCRIPT_SUFFIXES, find_input_files
from tunery.targets.programs.output import Extractor, OutputScanner
from tunery.targets.programs.process import ProcessResult, ResourceLimits, run_process


@dataclass(frozen=True, kw_only=True)
class Program(Target, ABC):
    external: ClassVar[bool] = True

    folder: Path = option(Path(), "The working directory; by default the scenario file's.")
    retries: int = option(0, "The number of times that a failed run is retried.", ge=0, le=100)
    memory_mb: float | None = option(None, "A run fails if its processes exceed this resident memory.", gt=0)
    threads: int = option(1, "The number of cores that a run uses.", ge=1)

    @abstractmethod
    def get_fixed_arguments(self) -> Sequence[str]:
        """Return the program, and the arguments after it that are the same in every run."""

    @abstractmethod
    def build_command(self, job: Job) -> list[str]:
        """Return the program and its arguments for `job`."""

    @abstractmethod
    def get_extractors(self) -> Mapping[str, Extractor]:
        """Return the extractors to apply to stdout, by the key that `parse_result` reads."""

    @abstractmethod
    def get_limits(self, job: Job) -> ResourceLimits:
        """Return the time limits at which the process tree is killed."""

    @abstractmethod
    def parse_result(self, job: Job, process: ProcessResult, extracted: dict[str, Any]) -> Measurement:
        """Return the measurement of a process that stayed within its limits."""

    def load(self, instance: Instance) -> Instance:
        return instance

    def cores(self, config: object) -> int:
        return self.threads

    def explain(self, job: Job) -> str:
        return f"cd {shlex.quote(str(self.folder.absolute()))} && {shlex.join(self.build_command(job))}"

    def run(self, job: Job) -> Measurement:
        remaining_retries, has_retried_after_signal = self.retries, False
        while True:
            limits, scanner = self.get_limits(job), OutputScanner(self.get_extractors())
            if self.memory_mb is not None:
                limits = limits._replace(memory_bytes=self.memory_mb * 2**20)
            process = run_process(self.build_command(job), self.folder, limits, scanner.feed)
            if process.exceeded_limit == "time":
                measurement = Measurement(
                    status=Status.TIMEOUT, seconds=process.wall_seconds, message="it was stopped."
                )
            elif process.exceeded_limit == "memory":
                measurement = make_failure(f"it used more than {self.memory_mb:g} MB of memory.", process)
            else:
                measurement = self.parse_result(job, process, scanner.finish())
            # A shell or the JVM that catches signal N exits with 128 + N, perhaps after a partial result.
            signal_number = -process.exit_code if process.exit_code < 0 else process.exit_code - 128
            if (
                signal_number in TERMINATION_SIGNALS
                and not process.exceeded_limit
                and not has_retried_after_signal
            ):
                has_retried_after_signal = True
                continue
            if measurement.status is Status.FAILED and not process.exceeded_limit and remaining_retries > 0:
                remaining_retries -= 1
                continue
            if (
                measurement.status is not Status.OK
                or measurement.cost is None
                or not math.isfinite(measurement.cost)
            ):
                measurement.message += format_transcript(
                    self.explain(job), scanner.get_tail(), process.stderr
                )
            return measurement

    def find_program(self) -> Path:
        program = self.get_fixed_arguments()[0]
        if "/" not in program and (resolved := shutil.which(program)):
            return Path(resolved)
        path = self.folder / program
        if "/" not in program:
            hint = f"Write ./{program} for the one in {self.folder}." if path.is_file() else "Install it."
            raise TargetError(f"the program '{program}' is not on the PATH. {hint}")
        if not path.is_file():
            raise TargetError(f"the program {path} does not exist.")
        if not shutil.which(path):
            raise TargetError(f"the program {path} is not executable. Run: chmod +x {shlex.quote(str(path))}")
        return path

    def check_program(self) -> None:
        if not self.folder.is_dir():
            raise InputError(f"the working directory {self.folder} does not exist.")
        self.find_program()

    def get_base_directory(self) -> Path:
        return self.folder

    def find_dependencies(self) -> Sequence[Path]:
        return find_input_files(self.get_fixed_arguments(), self.folder)

    def identity(self) -> Any:
        settings = {
            key: value
            for key, value in get_option_values(self).items()
            if key not in ("folder", "retries", "threads")
        }
        paths = [self.folder / argument for argument in self.get_fixed_arguments()[1:]]
        # Include the script after `python`, and the real program after `env` or `mpirun`.
        scripts = [
            path
            for path in paths
            if path.suffix.lower() in SCRIPT_SUFFIXES or (os.path.isfile(path) and os.access(path, os.X_OK))
        ]
        return {**settings, "the program's files": [self.find_program(), *scripts]}


def make_failure(message: str, process: ProcessResult) -> Measurement:
    return Measurement(status=Status.FAILED, seconds=process.wall_seconds, message=message)


def make_exit_failure(process: ProcessResult, hint: str = "") -> Measurement:
    if process.exit_code < 0:
        return make_failure(f"it was killed by {get_signal_name(-process.exit_code)}.", process)
    return make_failure(f"it exited with status {process.exit_code}.{hint}", process)


def format_transcript(command: str, stdout: str, stderr: str) -> str:
    parts = {"command": mask_head(command, 1500), "stdout": stdout, "stderr": stderr}
    return "".join(f"\n  {name}: {text}" for name, text in parts.items() if text)


def split_arguments(text: str) -> list[str]:
    """Split `text` as a shell does, without any expansion."""
    if not any(mark in text for mark in "\"'\\"):
        return text.split()
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"cannot split '{text}' into arguments: {error}.") from None


def reject_shell_syntax(text: str) -> None:
    """Reject pipes and redirections, which would reach the program as arguments because no shell is used."""
    lexer = shlex.shlex(text, punctuation_chars="|<>;&")
    lexer.whitespace_split, lexer.commenters = True, ""
    split_arguments(text)
    try:
        operators = [argument for argument in lexer if not argument.strip("|<>;&")]
    except ValueError:
        return
    if operators:
        raise InputError(
            f"'{operators[0]}' needs a shell, and none is used. Put that part in a script, or quote it."
        )


def compute_wrapper_timeout(*cutoffs: float | None) -> float:
    """Return when to kill a wrapper that enforces its own cutoff, with a margin for its setup time."""
    known_cutoffs = [cutoff for cutoff in cutoffs if cutoff is not None]
    return 5 * max(known_cutoffs) + 10 if known_cutoffs else math.inf
