"""`tunery recommend`: the config for one instance, without running the target."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from tunery.core.config import Config
from tunery.core.errors import InputError, TuneryError, prefix_errors_with
from tunery.core.options import normalize_keys
from tunery.core.results import TuningInfo
from tunery.core.target import Instance, Target
from tunery.plugins.registry import PluginSource, Registry
from tunery.results.result import Result
from tunery.scenarios.building import build_target
from tunery.scenarios.instances import find_instances, read_features

logger = logging.getLogger("tunery")

_MAX_NAME_LENGTH = 200


class Recommendation(NamedTuple):
    """The config for an instance, with the features and the reason behind it."""

    config: Config
    #: The features that the rule received; empty if the result has no rule.
    features: dict[str, float]
    reason: str


@runtime_checkable
class _ExplainableRule(Protocol):
    def explain(self, features: Mapping[str, float]) -> str: ...


def recommend(
    result: Result | str | os.PathLike[str],
    instance: Any,
    *,
    features: Any = None,
    options: Mapping[str, Any] | None = None,
    plugins: Iterable[PluginSource] = (),
) -> Config:
    """Return the config that the result's per-instance rule selects for an instance.

    If the result's target is a registered one, it computes the instance's features. The target is not run.

    Args:
        result: A tuning's result, or its directory.
        instance: A file, a generator's recipe, a name in `features`, or an `Instance`.
        features: A feature table as in a scenario, or this instance's values by feature name. They take
            precedence over the target's features.
        options: The target's options. A result keeps only the numeric ones.
        plugins: Python files, modules or objects with hooks, in addition to the installed plugins.

    Returns:
        The rule's config, or the best config if the result has no rule.

    Raises:
        InputError: The instance cannot be found, or a feature that the rule needs is missing.
        StorageError: The result cannot be read.
    """
    return compute_recommendation(Result(result), instance, features, options or {}, plugins).config


def compute_recommendation(
    result: Result, instance: Any, features: Any, options: Mapping[str, Any], plugins: Iterable[PluginSource]
) -> Recommendation:
    """Return the config of `recommend`, with the features and the reason behind it."""
    if not (stored_rule := result.summary.get("rule")):
        reason = "This result has no rule, so every instance gets its best config."
        return Recommendation(result.space.restore_config(result.best), {}, reason)
    registry = Registry(plugins)
    with prefix_errors_with(result.folder):
        rule = registry.build_rule(stored_rule["kind"], stored_rule["data"])
    user_features = (
        {} if features is None else _read_user_features(features, instance, result.info.user_features)
    )
    try:
        all_features = _compute_target_features(result.info, instance, options, registry) | user_features
    except TuneryError as error:
        if not user_features:
            raise
        logger.warning("Only the given features are used: %s", error)
        all_features = user_features
    with prefix_errors_with(_get_instance_name(instance)):
        config = result.space.config(rule.choose(all_features))
    if isinstance(rule, _ExplainableRule):
        return Recommendation(config, all_features, rule.explain(all_features))
    return Recommendation(config, all_features, "The result's rule chose this config.")


def _get_instance_name(instance: Any) -> str:
    if isinstance(instance, Instance):
        return instance.name
    return os.fspath(instance) if isinstance(instance, os.PathLike) else str(instance)[:_MAX_NAME_LENGTH]


def _read_user_features(features: Any, instance: Any, tuned_names: Sequence[str]) -> dict[str, float]:
    instance_name = _get_instance_name(instance)
    if isinstance(features, Mapping) and not any(isinstance(row, Mapping) for row in features.values()):
        features = {instance_name: features}
    if not isinstance(instance, Instance):
        instance = Instance(instance_name, instance_name)
    if not (rows := read_features(features, Path.cwd(), [instance])):
        source = features if isinstance(features, str | os.PathLike) else "the feature table"
        raise InputError(f"{source} has no row for the instance {instance_name}. Add one.")
    # A column name may differ in letter case from the one in the tuning's table.
    names_by_folded = {name.casefold(): name for name in tuned_names}
    return {
        name if name in tuned_names else names_by_folded.get(name.casefold(), name): value
        for name, value in sorted(rows[instance_name].items())
    }


def _compute_target_features(
    info: TuningInfo, instance: Any, options: Mapping[str, Any], registry: Registry
) -> dict[str, float]:
    """Compute the instance's features with the result's target, if that is a registered one.

    A result may come from anyone, so it only selects among the registered targets and sets numeric options.
    A text option could name a file or a command, so only the caller can set one.
    """
    entry = registry.entries["target"].get(info.target_name or "")
    if entry is None or entry.value.features is Target.features:
        return {}
    numeric_options = {
        key: value for key, value in info.target_options.items() if isinstance(value, int | float)
    }
    caller_options = normalize_keys(options)
    missing_options = [
        key for key in info.target_options if key not in numeric_options and key.lower() not in caller_options
    ]
    if missing_options:
        logger.warning(
            "The tuning set the target's %s, which a result does not keep. If features depend on that, use `options=`.",
            ", ".join(missing_options),
        )
    target = build_target({**numeric_options, "name": info.target_name}, options, Path.cwd(), registry)
    # Text that names no file, such as a generator's recipe, is passed to the target unchanged.
    is_literal = isinstance(instance, str) and not os.path.exists(os.path.expanduser(instance))
    instances = find_instances([instance], Path.cwd(), literal=is_literal)
    if len(instances) > 1:
        raise InputError(f"'{_get_instance_name(instance)}' holds {len(instances)} instances. Name one.")
    # The rule was fitted to the user's values of these features, so the target's values must not stand in.
    overridden_names = info.user_features
    return {
        name: float(value)
        for name, value in target.features(instances[0]).items()
        if name not in overridden_names
    }
