"""Loading a scenario from any source, with the caller's overrides."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from tunery.core.errors import InputError, make_unknown_name_error, suggest_name
from tunery.core.io.files import read_text
from tunery.core.io.formats.native import add_line_to_errors, open_toml
from tunery.core.scenario import Scenario
from tunery.core.target import Target
from tunery.core.tuner import Tuner, get_capabilities
from tunery.plugins.registry import DEFAULT_TUNER, PluginSource, Registry, parse_tuner_spec
from tunery.scenarios.aclib import is_aclib_scenario, read_aclib_scenario
from tunery.scenarios.building import build_scenario, build_target, resolve_sources
from tunery.scenarios.irace import read_irace_scenario
from tunery.scenarios.spec import ScenarioSpec, parse_spec


class Overrides(TypedDict, total=False):
    """The keyword arguments that override a scenario's settings. None keeps the scenario's value.

    Paths are relative to the working directory. Any of `runs`, `seconds` and `target_seconds` replaces the
    scenario's whole budget.

    Attributes:
        instances: The training instances: a directory, a glob, a file, a list file, a list of these, or a
            mapping from names to objects. For a function, the items of a list are passed unchanged.
        test_instances: The held-out instances of the final test, in the same forms.
        runs: The budget in target runs.
        seconds: The budget in wall-clock seconds.
        target_seconds: The budget in seconds of run time, summed over all runs.
        tuner: A name with optional options, such as `"iterated-race:first_test=10"`; several joined by `+`;
            a mapping with `name` and options; or a tuner object. By default `"auto"`.
        seed: The seed of the tuning; by default 0.
        workers: The number of cores to use; by default all.
        scheduler: A Dask address, scheduler file, cluster or client on which the runs execute.
        options: Options of the target, by name.
        plugins: Additional plugins, such as Python files.
        objective: The metric to optimise: `"cost"`, `"seconds"` or another name; or several with limits, such
            as `"cost@0..20*3,seconds@0..5"`, which are combined into a desirability.
        maximize: Whether higher values of the objective are better.
        failure_cost: The cost of a failed run. Without it, failures rank last.
        par: The multiple of the cutoff that a timeout costs if the objective is a run time; by default 10.
        cutoff: The time limit of a run, in seconds.
        deterministic: Whether the cost is independent of the seed, so that a config runs once per instance.
        initial: The configs to start from: a mapping, a list of mappings, or a table file.
        features: The instance features: a table file, a DataFrame, or a mapping from instance name to features.
        test_trials: The number of trials of the final test; 0 skips it.
        test_cutoff: The cutoff of the final test, in seconds.
        test_options: Options of the target for the final test only.
    """

    instances: Any
    test_instances: Any
    runs: int | None
    seconds: float | None
    target_seconds: float | None
    tuner: str | Mapping[str, Any] | Tuner | None
    seed: int | None
    workers: int | None
    scheduler: Any
    options: Mapping[str, Any] | None
    plugins: Iterable[PluginSource] | None
    objective: str | Sequence[str] | None
    maximize: bool | None
    failure_cost: float | None
    par: float | None
    cutoff: float | None
    deterministic: bool | None
    initial: Any
    features: Any
    test_trials: int | None
    test_cutoff: float | None
    test_options: Mapping[str, Any] | None


#: Any other override changes the problem, so that `best_known` and `median_random` no longer apply.
_ANCHOR_PRESERVING_OVERRIDES = {
    "runs",
    "seconds",
    "target_seconds",
    "tuner",
    "seed",
    "workers",
    "scheduler",
    "plugins",
    "initial",
    "test_trials",
    "options",
}


#: The overrides that set each field of a Scenario, besides the override of the field's own name.
_OVERRIDES_BY_FIELD = {
    "budget": ("runs", "seconds", "target_seconds"),
    "objective": ("maximize", "failure_cost", "par"),
    "target": ("options", "space"),
    "test": ("test_instances", "test_trials", "test_cutoff", "test_options"),
}


@dataclass(frozen=True)
class _ScenarioDefinition:
    """The input of a TuningConfig. It is kept so that later overrides apply as they would to the source."""

    spec: ScenarioSpec
    base_directory: Path
    has_bundled_test_instances: bool
    #: The items of an instance list reach the target unchanged.
    literal: bool
    fixed_work: bool | None = None
    #: What was built from it, to detect the fields that the caller has replaced since.
    scenario: Scenario | None = None
    tuner: Tuner | None = None


@dataclass(frozen=True)
class TuningConfig:
    """A scenario with the settings for tuning it. Every function that takes a scenario accepts one.

    Attributes:
        scenario: The problem to tune.
        tuner: The tuner, with its options.
        tuner_name: The tuner's name in results.
        seed: The seed of the tuning.
        workers: The number of cores to use; None for all.
        registry: The available plugins.
        scheduler: A Dask address, scheduler file, cluster or client; None for local runs.
    """

    scenario: Scenario
    tuner: Tuner
    tuner_name: str
    seed: int
    workers: int | None
    registry: Registry
    scheduler: Any = None
    _definition: _ScenarioDefinition | None = field(default=None, repr=False, compare=False)


def load_scenario(
    source: Any, space: Any = None, *, fixed_work: bool | None = None, **overrides: Unpack[Overrides]
) -> TuningConfig:
    """Load and validate a scenario: build its target, space and tuner, and find its instances. No run is made.

    Args:
        source: A TOML, irace or AClib scenario file; the name of a bundled scenario or target; a mapping with
            the keys of a TOML scenario; a `Target`; a function to tune; or an earlier result of this function.
        space: The space to use instead of the scenario's: a `Space`, a list of parameters, a space file, a
            mapping like the [parameters] table, or a ConfigSpace space.
        fixed_work: Whether the amount of work per run is held constant; see `Target.with_fixed_work`. By
            default it is, unless the tuner declares that it varies the work.
        **overrides: Settings that replace the scenario's; see `Overrides`.

    Returns:
        A `TuningConfig`, whose attribute `scenario` is the `Scenario`.

    Raises:
        InputError: The scenario, one of its files or an argument is invalid. For a file, the message has the line.
        TargetError: The target cannot be loaded.
    """
    for key in overrides:
        if key not in Overrides.__annotations__:
            raise make_unknown_name_error("argument", key, Overrides.__annotations__)
    arguments: dict[str, Any] = {key: value for key, value in overrides.items() if value is not None}
    if space is not None:
        arguments["space"] = space
    if isinstance(source, TuningConfig):
        return _override_tuning_config(source, arguments, fixed_work)
    registry = Registry(arguments.get("plugins", ()))
    with _open_scenario(source, registry) as (data, base_directory, is_bundled):
        spec = parse_spec(data)
        registry.add(
            base_directory / plugin if isinstance(plugin, str) else plugin for plugin in spec.plugins
        )
        definition = _ScenarioDefinition(spec, base_directory, is_bundled, callable(spec.target), fixed_work)
        return _build_tuning_config(definition, arguments, registry)


def _build_tuning_config(
    definition: _ScenarioDefinition, overrides: dict[str, Any], registry: Registry
) -> TuningConfig:
    spec, base_directory, fixed_work = definition.spec, definition.base_directory, definition.fixed_work
    if definition.has_bundled_test_instances and "instances" in overrides:
        spec = replace(spec, test_instances=None)  # generated ones say nothing about the user's own instances
    spec = _apply_overrides(spec, overrides, base_directory)
    tuner, tuner_name = build_tuner(spec.tuner or DEFAULT_TUNER, registry)
    if fixed_work is None:
        fixed_work = not get_capabilities(tuner).varies_work
    target = build_target(spec.target, overrides.get("options", {}), base_directory, registry)
    spec = resolve_sources(spec, base_directory, literal=definition.literal)
    scenario = build_scenario(spec, target, base_directory, fixed_work=fixed_work)
    names = (name for name, entry in registry.entries["target"].items() if entry.value is type(target))
    scenario = replace(scenario, target_name=next(names, None))
    definition = replace(
        definition,
        spec=replace(spec, target=target),
        has_bundled_test_instances=definition.has_bundled_test_instances
        and "test_instances" not in overrides,
        scenario=scenario,
        tuner=tuner,
    )
    return TuningConfig(
        scenario, tuner, tuner_name, spec.seed, spec.workers, registry, overrides.get("scheduler"), definition
    )


def _override_tuning_config(
    tuning_config: TuningConfig, overrides: dict[str, Any], fixed_work: bool | None
) -> TuningConfig:
    """Apply `overrides` to a copy of `tuning_config`, and keep the fields that its caller has replaced."""
    if not overrides and fixed_work is None:
        return tuning_config
    if (definition := tuning_config._definition) is None:
        raise InputError("overrides apply only to a TuningConfig that load_scenario returned.")
    registry = tuning_config.registry
    if plugins := [plugin for plugin in overrides.get("plugins", ()) if plugin not in registry.extra]:
        registry = Registry([*registry.extra, *plugins])
    tuner = definition.spec.tuner if tuning_config.tuner is definition.tuner else tuning_config.tuner
    rebuilt = _build_tuning_config(
        replace(
            definition,
            spec=replace(
                definition.spec, tuner=tuner, seed=tuning_config.seed, workers=tuning_config.workers
            ),
            fixed_work=definition.fixed_work if fixed_work is None else fixed_work,
        ),
        {"scheduler": tuning_config.scheduler, **overrides}
        if tuning_config.scheduler is not None
        else overrides,
        registry,
    )
    effective_keys = {key for key, value in overrides.items() if key != "options" or value}
    replaced_fields = {
        name: getattr(tuning_config.scenario, name)
        for name in (each.name for each in fields(Scenario))
        if getattr(tuning_config.scenario, name) is not getattr(definition.scenario, name)
        and effective_keys.isdisjoint((name, *_OVERRIDES_BY_FIELD.get(name, ())))
    }
    return replace(rebuilt, scenario=replace(rebuilt.scenario, **replaced_fields))


@contextmanager
def _open_scenario(source: Any, registry: Registry) -> Iterator[tuple[Mapping[str, Any], Path, bool]]:
    """Yield the scenario's data, the base directory of its paths, and whether it is bundled."""
    if isinstance(source, Mapping):
        yield source, Path.cwd(), False
    elif isinstance(source, Target) or callable(source):
        name = getattr(source, "__name__", type(source).__name__).strip("<>")
        yield {"target": source, "name": name}, Path.cwd(), False
    elif not isinstance(source, str | os.PathLike):
        raise InputError(
            f"a scenario is a file, a name, a Target, a function or the result of load_scenario, not {source!r:.100}."
        )
    elif (path := Path(source)).is_file():
        base_directory = path.absolute().parent
        if path.suffix.lower() == ".toml":
            with open_toml(path) as data:
                yield (
                    {"name": base_directory.name if path.stem == "scenario" else path.stem, **data},
                    base_directory,
                    False,
                )
        else:
            text = read_text(path)
            with add_line_to_errors(path, text):
                data = (
                    read_aclib_scenario(path) if is_aclib_scenario(text) else read_irace_scenario(path, text)
                )
                yield data, base_directory, False
    elif (name := str(source).lower()) in registry.entries["scenario"]:
        yield {"name": name, **registry.get("scenario", name)}, Path.cwd(), True
    elif name in registry.entries["target"]:
        yield {"name": name, "target": name}, Path.cwd(), False
    else:
        hint = "" if re.search(r"[./]", name) else f" {suggest_name(name, registry.entries['scenario'])}"
        if (nested_path := Path(source, "scenario.toml")).is_file():
            hint = f" Did you mean {nested_path}?"
        raise InputError(f"'{source}' is neither a scenario file nor a bundled scenario.{hint}")


def _apply_overrides(spec: ScenarioSpec, overrides: dict[str, Any], base_directory: Path) -> ScenarioSpec:
    def select_overrides(**keys: str) -> dict[str, Any]:
        return {key: overrides[argument] for key, argument in keys.items() if argument in overrides}

    direct_keys = ("instances", "test_instances", "tuner", "seed", "workers", "cutoff", "deterministic")
    changes = {
        key: overrides[key] for key in (*direct_keys, "initial", "features", "space") if key in overrides
    }
    if base_directory != Path.cwd():
        changes = resolve_caller_paths(changes)
    if "space" in changes:
        changes["parameters"] = None
    if overrides.get("options") or overrides.keys() - _ANCHOR_PRESERVING_OVERRIDES:
        changes |= {"best_known": None, "median_random": None}
    if isinstance(spec.tuner, Mapping) and isinstance(overrides.get("tuner"), str):
        changes["tuner"] = _merge_tuner_options(overrides["tuner"], spec.tuner)
    return replace(
        spec,
        **changes,
        # The caller's budget replaces the scenario's whole budget, so that no other limit ends it early.
        budget=select_overrides(runs="runs", seconds="seconds", target_seconds="target_seconds")
        or spec.budget,
        objective=spec.objective
        | select_overrides(metric="objective", maximize="maximize", failure_cost="failure_cost", par="par"),
        test=spec.test | select_overrides(trials="test_trials", cutoff="test_cutoff", options="test_options"),
    )


def _merge_tuner_options(tuner_spec: str, table: Mapping[str, Any]) -> str | dict[str, Any]:
    """Merge the options of the scenario's tuner `table` into `tuner_spec`, if that is the same tuner."""
    if "+" not in tuner_spec and (parsed := parse_tuner_spec(tuner_spec))[0] == table.get(
        "name", DEFAULT_TUNER
    ):
        return {**table, **parsed[1]}
    return tuner_spec


def resolve_caller_paths(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Make the paths among the overrides absolute, as they are relative to the working directory."""
    path_keys = ("instances", "test_instances", "initial", "features", "space", "plugins")
    return {key: _make_absolute(value) if key in path_keys else value for key, value in overrides.items()}


def _make_absolute(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_make_absolute(item) for item in value]
    is_path = isinstance(value, str | os.PathLike) and (
        os.path.exists(value) or re.search(r"[*?/.]", str(value))
    )
    return os.path.abspath(os.path.expanduser(value)) if is_path and ":" not in str(value) else value


def build_tuner(source: Any, registry: Registry) -> tuple[Tuner, str]:
    """Build a tuner from its name, table, class or instance, and return it with its name."""
    if isinstance(source, str):
        return registry.build_tuner(source), source
    if isinstance(source, Mapping):
        options = ",".join(f"{key}={value}" for key, value in source.items() if key != "name")
        return registry.build_tuner(source), f"{source.get('name', DEFAULT_TUNER)}:{options}".rstrip(":")
    tuner = source() if isinstance(source, type) else source
    if not isinstance(tuner, Tuner):
        raise InputError(
            f"the 'tuner' must be a name or an object with a method tune(engine), not {source!r}."
        )
    return tuner, registry.find_tuner_name(tuner) or type(tuner).__name__
