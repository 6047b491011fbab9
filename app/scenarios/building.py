"""Building a Scenario from its specification."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunery.core.errors import InputError
from tunery.core.io.formats import read_space
from tunery.core.io.formats.configspace import from_configspace
from tunery.core.io.formats.native import load_space
from tunery.core.objective import Objective
from tunery.core.options import build_from_options, get_option_values, resolve_path_options
from tunery.core.scenario import Budget, Scenario, TestPlan
from tunery.core.space import Space
from tunery.core.space.lint import find_space_warnings
from tunery.core.target import Instance, Target
from tunery.plugins.registry import Registry
from tunery.scenarios.initial_configs import read_initial_configs
from tunery.scenarios.instances import InstanceSet, read_features, resolve_instances
from tunery.scenarios.spec import ScenarioSpec, TestSpec, parse_table

logger = logging.getLogger("tunery")


def build_target(source: Any, options: Mapping[str, Any], base_directory: Path, registry: Registry) -> Target:
    """Build the target. `options` override the scenario's, and their paths are relative to the working directory."""
    if isinstance(source, Target):
        return _apply_target_options(source, options, Path.cwd())
    if callable(source):
        source = {"function": source}
    if not isinstance(source, str | Mapping):
        raise InputError("the 'target' must be a name or a table.")
    table = (
        {"name": source} if isinstance(source, str) else {key.lower(): value for key, value in source.items()}
    )
    # A table may omit the name if one of its keys is that name, as in `command = "..."`.
    name = table.pop("name", None) or next((key for key in table if key in registry.entries["target"]), None)
    if not isinstance(name, str):
        raise InputError("the 'target' needs a name, a command or a function.")
    cls = registry.get("target", name)
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    default_paths = {field.name: field.default for field in fields if isinstance(field.default, Path)}
    scenario_options = resolve_path_options(base_directory, cls, default_paths | table)
    return registry.build_target(name, scenario_options | resolve_path_options(Path.cwd(), cls, options))


def _apply_target_options(target: Target, options: Mapping[str, Any], base_directory: Path) -> Target:
    if not options:
        return target
    return build_from_options(
        type(target), get_option_values(target) | resolve_path_options(base_directory, type(target), options)
    )


def _build_space(spec: ScenarioSpec, base_directory: Path) -> Space | None:
    if spec.parameters is not None:
        if spec.space is not None:
            raise InputError("give either 'space' or [parameters], not both.")
        return load_space({"parameters": spec.parameters, "forbidden": spec.forbidden})
    if spec.space is None or isinstance(spec.space, Space):
        return spec.space
    if isinstance(spec.space, str | os.PathLike):
        return read_space(base_directory / spec.space)
    if hasattr(spec.space, "forbidden_clauses"):
        return from_configspace(spec.space)
    if isinstance(spec.space, Mapping):
        return load_space({"parameters": spec.space})
    return Space(spec.space)


def resolve_sources(spec: ScenarioSpec, base_directory: Path, *, literal: bool) -> ScenarioSpec:
    """Replace the instance sources and the space source with their content, so that each is read once."""
    instances, test_instances = (
        InstanceSet() if source is None else resolve_instances(source, base_directory, literal=literal)
        for source in (spec.instances, spec.test_instances)
    )
    space = None if spec.space is None else _build_space(spec, base_directory)
    return dataclasses.replace(spec, instances=instances, test_instances=test_instances, space=space)


def build_scenario(spec: ScenarioSpec, target: Target, base_directory: Path, *, fixed_work: bool) -> Scenario:
    """Build the scenario of a `spec` that `resolve_sources` returned."""
    space = _build_space(spec, base_directory)
    if fixed_work:
        fixed_target = target.with_fixed_work()
        # If the user's space has a parameter for the amount of work, that stays tunable.
        own_space = fixed_target.space()
        if space is None or own_space is None or set(space.names) <= set(own_space.names):
            target = fixed_target
    if space is None and (space := target.space()) is None:
        raise InputError("there is no space. Define [parameters] in the scenario, or pass `space=`.")
    if spec.forbidden and spec.parameters is None:
        extra_clauses = [spec.forbidden] if isinstance(spec.forbidden, str) else spec.forbidden
        space = Space(space.parameters, [*space.forbidden, *extra_clauses])
    for warning in find_space_warnings(space):
        logger.warning("%s", warning)
    test = parse_table(TestSpec, "test", spec.test)
    test_target = (
        _apply_target_options(target, test.options, base_directory).for_space(space) if test.options else None
    )
    target = target.for_space(space)
    instances, test_instances = spec.instances.instances or (Instance("none"),), spec.test_instances.instances
    for instance in (*instances, *test_instances):
        target.check(instance)
    features = (
        {}
        if spec.features is None
        else read_features(spec.features, base_directory, [*instances, *test_instances])
    )
    if missing := [
        each.name for each in instances if each.name not in features and spec.features is not None
    ]:
        raise InputError(f"the 'features' have no row for the instance {missing[0]}.")
    objective = spec.objective
    if isinstance(metrics := objective.get("metric"), list | tuple):
        objective = {**objective, "metric": ",".join(map(str, metrics))}
    if target.timed and objective.get("metric", "cost") == "cost":
        objective = {**objective, "timed": True}
    return Scenario(
        target=target,
        space=space,
        instances=instances,
        budget=parse_table(Budget, "budget", spec.budget),
        objective=parse_table(Objective, "objective", objective),
        cutoff=spec.cutoff,
        deterministic=spec.deterministic,
        initial=() if spec.initial is None else read_initial_configs(spec.initial, base_directory, space),
        features=features,
        test=TestPlan(
            _remove_duplicates(test_instances),
            test.trials,
            test_target,
            test.cutoff,
            test.runners_up,
            test.trajectory,
        ),
        shuffle=spec.shuffle,
        block=spec.block,
        best_known=spec.best_known,
        median_random=spec.median_random,
        name=spec.name or "scenario",
        instance_patterns=(*spec.instances.patterns, *spec.test_instances.patterns),
    )


def _remove_duplicates(instances: tuple[Instance, ...]) -> tuple[Instance, ...]:
    """Remove repeated instances, which would count as independent in the confidence interval of the test."""
    return tuple({(instance.name, instance.args): instance for instance in instances}.values())
