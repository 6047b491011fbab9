"""The digests that decide whether stored runs belong to a tuning.

Format 2 identifies a plugin by its registered name and its options by their names. Format 1 hashed class names
and the order of fields; `identity_format=1` reproduces its digests, so that its results resume.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any

from tunery.core.fingerprint import collect_class_code, compute_fingerprint
from tunery.core.options import get_option_values
from tunery.core.scenario import Scenario
from tunery.core.storage.records import Identity
from tunery.core.target import Instance, Target
from tunery.core.tuner import Tuner

#: Returns the name under which a tuner's class is registered, if it is.
type NameResolver = Callable[[object], str | None]

_MAX_LISTED_CHANGES = 5
_FORMAT_1_NAMES = {
    "target": "the target",
    "space": "the space",
    "instances": "the instances",
    "settings": "the setting",
    "search": "the search",
    "[forbidden]": "the forbidden clauses",
    "initial": "initial configs",
    "parameter_order": "order of parameters",
    "instance_order": "order of instances",
}


def compute_instance_digests(instances: tuple[Instance, ...]) -> list[str]:
    return [compute_fingerprint((instance.file or instance.value, instance.args)) for instance in instances]


def compute_target_identity(target: Target, name: str | None = None) -> dict[str, str]:
    """Return the digests of a target. Without its registered `name`, the name of its class counts."""
    parts = target.identity()
    named_parts = parts if isinstance(parts, Mapping) else {"content": parts}
    return _compute_digests(
        {"kind": name or type(target), "code": collect_class_code(type(target)), **named_parts}
    )


def compute_run_identity(scenario: Scenario, seed: int, identity_format: int = 2) -> Identity:
    """Return the digests of what gives stored runs their meaning. After a change, they cannot be used."""
    is_format_1, objective, space = identity_format == 1, scenario.objective, scenario.space.to_data()
    get_key = _make_key_function(identity_format)
    settings = {
        "objective": (objective.metric, objective.maximize, objective.timed),
        "cutoff": scenario.cutoff,
        "deterministic": scenario.deterministic,
        "seed": seed,
    }
    digests = enumerate(compute_instance_digests(scenario.instances), start=1)
    return {
        get_key("target"): compute_target_identity(
            scenario.target, None if is_format_1 else scenario.target_name
        ),
        get_key("space"): _compute_digests(
            {**space["parameters"], get_key("[forbidden]"): space["forbidden"]}
        ),
        get_key("instances"): {f"{'number ' * is_format_1}{number}": digest for number, digest in digests},
        get_key("settings"): _compute_digests(settings),
    }


def compute_search_identity(
    scenario: Scenario, tuner: Tuner, get_name: NameResolver, identity_format: int = 2
) -> Identity:
    """Return the digests of what steers the tuner. After a change, it can start again from the stored runs."""
    get_key = _make_key_function(identity_format)
    parts = {
        "tuner": tuner if identity_format == 1 else _describe_plugin(tuner, get_name),
        "initial": scenario.initial,
        "failure_cost": scenario.objective.failure_cost,
        "par": float(scenario.objective.par),
        "features": scenario.features,
        "parameter_order": scenario.space.names,
        "instance_order": (scenario.shuffle, scenario.block),
    }
    return {get_key("search"): _compute_digests({get_key(name): part for name, part in parts.items()})}


def compute_phase_identities(
    scenario: Scenario, target: Target, instances: tuple[Instance, ...], cutoff: float | None
) -> list[str]:
    """Return the digest of a phase outside the tuning itself, in format 2 and in format 1."""
    settings = [compute_instance_digests(instances), scenario.objective.metric, cutoff]
    name = scenario.target_name if type(target) is type(scenario.target) else None
    return [
        compute_fingerprint([compute_target_identity(target, each), *settings])
        for each in dict.fromkeys([name, None])
    ]


def describe_changes(stored: Identity, current: Identity, scenario: Scenario) -> str:
    """List the parts that differ, such as "the space (rate)". The result is empty if none does."""
    current_names = {old: new for new, old in _FORMAT_1_NAMES.items()}
    changes = []
    for key, parts in current.items():
        stored_parts, aspect = stored.get(key, {}), current_names.get(key, key)
        if names := [name for name in {**parts, **stored_parts} if parts.get(name) != stored_parts.get(name)]:
            listed = [
                _name_instance(name, scenario) if aspect == "instances" else name
                for name in names[:_MAX_LISTED_CHANGES]
            ]
            changes.append(f"the {aspect} ({', '.join(listed)}{', ...' * (len(names) > len(listed))})")
    return "; ".join(changes)


def _name_instance(key: str, scenario: Scenario) -> str:
    number = int(key.removeprefix("number "))
    is_present = number <= len(scenario.instances)
    return f"{scenario.instances[number - 1].name} (number {number})" if is_present else f"number {number}"


def _make_key_function(identity_format: int) -> Callable[[str], str]:
    return lambda key: _FORMAT_1_NAMES.get(key, key) if identity_format == 1 else key


def _compute_digests(parts: Mapping[str, Any]) -> dict[str, str]:
    return {name: compute_fingerprint(part) for name, part in parts.items()}


def _describe_plugin(value: Any, get_name: NameResolver) -> Any:
    """Replace each dataclass in `value`, such as a chain's stages, with its name and its options by name."""
    if isinstance(value, list | tuple):
        return [_describe_plugin(item, get_name) for item in value]
    if isinstance(value, type) or not (is_dataclass(value)):
        return value
    options = {name: _describe_plugin(option, get_name) for name, option in get_option_values(value).items()}
    return [get_name(value) or type(value), options]
