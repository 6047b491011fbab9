"""Targets that run an external program: a command, an irace target-runner or an AClib wrapper."""

from tunery.plugins.sdk import Target, hookimpl
from tunery.targets.programs.aclib_wrapper import AclibWrapper
from tunery.targets.programs.command import Command
from tunery.targets.programs.irace_runner import IraceRunner


@hookimpl
def tunery_targets() -> dict[str, type[Target]]:
    return {"command": Command, "irace-runner": IraceRunner, "aclib-wrapper": AclibWrapper}
