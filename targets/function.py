"""The `function` target, which calls a Python function."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tunery.plugins.sdk import (
    InputError,
    Instance,
    Job,
    Measurement,
    Target,
    TargetError,
    TuneryError,
    find_source_directory,
    hookimpl,
    import_file,
    mask_secrets,
    option,
    required_option,
    suggest_name,
)
lazy from tunery.plugins.sdk import Space

_JOB_FIELDS = ("config", "instance", "seed", "cutoff")


@dataclass(frozen=True)
class Function(Target):
    """A Python function. It takes, by name, any of the parameters, `config`, `instance`, `seed` and `cutoff`."""

    function: Any = required_option("The function, as file.py:name or module:name.")
    folder: Path = option(Path(), "The directory that contains the file.")
    threads: int = option(1, "The number of cores that a run uses.", ge=1)
    #: For each argument: its name, whether it is positional-only, and the source of its value. The source is
    #: a job field, "parameter", "optional" (a parameter with a default) or "rest" (`**kwargs`).
    _arguments: tuple[tuple[str, bool, str], ...] = field(default=(), repr=False)

    @cached_property
    def _callable(self) -> Callable[..., Any]:
        function = self._import_function() if isinstance(self.function, str) else self.function
        if not callable(function):
            raise InputError(f"{function!r} is not a function.")
        return function  # type: ignore[no-any-return]

    def _import_function(self) -> Any:
        location, _, name = self.function.rpartition(":")
        if not location:
            raise InputError(f"write the function as file.py:name or module:name, not '{self.function}'.")
        try:
            if location.endswith(".py"):
                module = import_file(self.folder / location)
            else:
                module = importlib.import_module(location)
        except TuneryError:
            raise
        except Exception as error:
            message = f"cannot import '{location}': {type(error).__name__}: {error}."
            raise TargetError(mask_secrets(message)) from None
        function = getattr(module, name, None)
        if function is None:
            raise TargetError(f"{location} has no function '{name}'. {suggest_name(name, vars(module))}")
        return function

    def for_space(self, space: Space) -> Target:
        """Bind each argument of the function to a parameter of `space` or to a field of the job."""
        try:
            declared_arguments = inspect.signature(self._callable).parameters
        except ValueError:
            raise TargetError(
                "the function's signature cannot be inspected. Wrap it in a Python function."
            ) from None
        bindings = []
        for index, (name, argument) in enumerate(declared_arguments.items()):
            if argument.kind is argument.VAR_POSITIONAL:
                continue
            if argument.kind is argument.VAR_KEYWORD:
                source = "rest"
            elif name in space.names:
                source = "parameter" if argument.default is argument.empty else "optional"
            elif name in _JOB_FIELDS:
                source = name
            elif argument.default is not argument.empty:
                continue
            elif index == 0 and set(space.names).isdisjoint(declared_arguments):
                source = "config"
            else:
                suggestion = suggest_name(name, [*space.names, *_JOB_FIELDS])
                raise InputError(f"the function's argument '{name}' is not a parameter: {suggestion}")
            bindings.append((name, argument.kind is argument.POSITIONAL_ONLY, source))
        if not any(source in ("config", "rest") for _, _, source in bindings):
            bound_names = {name for name, _, _ in bindings}
            for name in space.names:
                if name not in bound_names:
                    raise InputError(
                        f"the function does not take the parameter '{name}'. Add it, or take `config`."
                    )
        return replace(self, _arguments=tuple(bindings))

    def check(self, instance: Instance) -> None:
        if instance.value is not None and all(source != "instance" for _, _, source in self._arguments):
            raise InputError("there are instances, but the function has no argument named `instance`.")

    def run(self, job: Job) -> float | Measurement:
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        for name, is_positional, source in self._arguments:
            if source == "rest":
                kwargs = {**job.config, **kwargs}
            elif source != "optional" or name in job.config:
                value = getattr(job, source) if source in _JOB_FIELDS else job.config.get(name)
                if is_positional:
                    args.append(value)
                else:
                    kwargs[name] = value
        return self._callable(*args, **kwargs)  # type: ignore[no-any-return]

    def cores(self, config: object) -> int:
        return self.threads

    def get_base_directory(self) -> Path:
        return self.folder if isinstance(self.function, str) else find_source_directory(self.function)

    def identity(self) -> Any:
        return {"function": self._callable}


@hookimpl
def tunery_targets() -> dict[str, type[Function]]:
    return {"function": Function}
