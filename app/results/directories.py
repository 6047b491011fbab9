"""Naming result directories after what they hold."""

import os
import re
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tunery.core.engine.spec import TuningSpec
from tunery.core.fingerprint import collect_plugin_code, compute_fingerprint

_RESULTS_DIRECTORY = Path("tunery-results")


_MAX_STEM_LENGTH = 60


def find_default_directory(spec: TuningSpec, *, resumable: bool) -> Path:
    """Return the directory that is named after `spec`, by the digests of format 1 if that one exists."""
    name, key = spec.scenario.name, [collect_plugin_code(spec.tuner), asdict(spec.scenario.budget)]
    if not resumable:
        return get_default_directory(name, (time.time(), os.getpid()))
    directory = get_default_directory(name, [*spec.identities, *key])
    if directory.exists() or not _RESULTS_DIRECTORY.exists():
        return directory
    format_1_directory = get_default_directory(name, [*spec.compute_identities(1), *key, None])
    return format_1_directory if format_1_directory.exists() else directory


def get_default_directory(name: str, key: Any) -> Path:
    """Return the default result directory for `name`, with a digest of `key` as its suffix."""
    return _RESULTS_DIRECTORY / make_directory_name(name, key)


def make_directory_name(name: str, key: Any) -> str:
    """Return `name` as a safe file name, with a digest of `key` as its suffix."""
    stem = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:_MAX_STEM_LENGTH]
    return f"{stem}-{compute_fingerprint(key)[:8]}"
