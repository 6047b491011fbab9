"""The origin of a result: the arguments that defined its scenario.

A result directory may come from anyone, so it never names code or commands to run. `tune` records its
arguments in the user's state directory, and the store holds only the id of that record.
"""

import json
import logging
import os
import re
from collections.abc import Mapping
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

from tunery.api.scenarios import TuningConfig, load_scenario, resolve_caller_paths
from tunery.core.engine.identity import compute_run_identity, describe_changes
from tunery.core.errors import InputError, ResumeError, StorageError, prefix_errors_with
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.io.files import get_state_directory, open_atomic
from tunery.core.storage import Store, StoreReader
from tunery.core.storage.records import ResumeState
from tunery.results.result import Result

logger = logging.getLogger("tunery")

#: These arguments control the search, and do not define the scenario.
_SEARCH_ARGUMENTS = ("runs", "seconds", "target_seconds", "tuner", "workers", "scheduler")
_ORIGIN_ID = re.compile(r"[0-9a-f]{1,64}")
_HINT = "Name its scenario after the result, with the arguments that it was tuned with."


class Origin(NamedTuple):
    """The arguments of a `tune` call. A record is this tuple as a JSON array, in format 1 too."""

    working_directory: str
    scenario: Any
    space: Any
    overrides: dict[str, Any]

    @classmethod
    def from_call(cls, scenario: Any, space: Any, overrides: Mapping[str, Any]) -> Self:
        """Build the origin of a call that is made in the current working directory."""
        kept = {key: value for key, value in overrides.items() if key not in _SEARCH_ARGUMENTS}
        return cls(os.getcwd(), scenario, space, kept)


#: An origin that holds objects cannot be recorded, so it lasts as long as the Result that `tune` returned.
origins_in_memory: WeakKeyDictionary[Result, Origin] = WeakKeyDictionary()


def save_origin(origin: Origin, store: Store) -> None:
    """Record `origin` in the state directory and its id in `store`, unless it holds objects."""
    try:
        text = json.dumps(origin, default=_to_json_value)
    except TypeError, ValueError:
        return
    origin_id = compute_fingerprint(text)
    path = _get_record_path(origin_id)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_atomic(path) as file:
            file.write(text)
    except (OSError, StorageError) as error:
        # A read-only home directory must not fail a tuning; `ablate` then asks for the scenario.
        logger.debug("The origin of %s is not recorded: %s", store.directory, error)
        return
    if store.get_origin_id() != origin_id:
        store.save_origin_id(origin_id)


def load_result_scenario(
    result: Result, scenario: Any, space: Any, overrides: Mapping[str, Any]
) -> TuningConfig:
    """Load `scenario`, or without one the result's recorded origin, and apply `overrides`.

    Raises:
        InputError: There is neither a scenario nor a usable record.
        ResumeError: The scenario is not the one that the result's runs were made on.
    """
    with StoreReader(result.folder) as store:
        state, origin_id = store.get_resume_state(), store.get_origin_id()
    assert state is not None
    arguments = {key: value for key, value in overrides.items() if value is not None}
    if scenario is None:
        origin = origins_in_memory.get(result) or _read_origin(result.folder, origin_id)
        location = f"{result.folder}, tuned in {origin.working_directory}"
        if space is not None:
            arguments["space"] = space
    else:
        origin, location = Origin(os.getcwd(), scenario, space, {}), None
    arguments = resolve_caller_paths(arguments)
    arguments["options"] = {**(origin.overrides.get("options") or {}), **arguments.get("options", {})}
    # The caller replaces the tuner; naming a simple one avoids building the scenario's own.
    arguments = {
        "space": origin.space,
        **origin.overrides,
        "seed": result.info.seed,
        "tuner": "random",
        **arguments,
    }
    if not os.path.isdir(origin.working_directory):
        raise InputError(f"{location}: that working directory no longer exists. {_HINT}")
    with chdir(origin.working_directory), prefix_errors_with(location) if location else nullcontext():
        tuning_config, changes = _load_matching_scenario(origin.scenario, arguments, state, result.info.seed)
    if changes:
        raise ResumeError(
            f"{result.folder}: it was not tuned on this scenario. Changed: {changes}. Undo the change, or name "
            "the scenario and the arguments that it was tuned with."
        )
    return tuning_config


def _load_matching_scenario(
    scenario: Any, arguments: dict[str, Any], state: ResumeState, seed: int
) -> tuple[TuningConfig, str]:
    """Return the loaded scenario, and how it differs from the stored run identity.

    A tuner either fixes the target's work per run or varies it. The run identity shows which form was tuned.
    """
    mismatches = []
    for fixed_work in (True, False):
        tuning_config = load_scenario(scenario, fixed_work=fixed_work, **arguments)
        identity = compute_run_identity(tuning_config.scenario, seed, state.identity_format)
        changes = describe_changes(state.run_identity, identity, tuning_config.scenario)
        if not changes:
            return tuning_config, ""
        mismatches.append((tuning_config, changes))
    return mismatches[0]


def _read_origin(result_directory: Path, origin_id: object) -> Origin:
    # The id comes from the result directory, so it must not be able to name any other file.
    if isinstance(origin_id, str) and _ORIGIN_ID.fullmatch(origin_id):
        path = _get_record_path(origin_id)
        if path.is_file():
            try:
                return Origin(*json.loads(path.read_text("utf-8")))
            except OSError, TypeError, ValueError:
                raise InputError(f"{result_directory}: its record {path} cannot be read. {_HINT}") from None
    raise InputError(
        f"{result_directory}: a result does not specify what to run, and there is no record of the call that "
        f"made this one: it comes from another machine or user, or from objects in memory. {_HINT}"
    )


def _get_record_path(origin_id: str) -> Path:
    return get_state_directory() / "calls" / f"{origin_id}.json"


def _to_json_value(value: Any) -> Any:
    return list(value) if isinstance(value, range) else os.fspath(value)
