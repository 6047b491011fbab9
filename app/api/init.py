"""`tunery init`: a commented, runnable scenario as a starting point for the user's own."""

import os
from importlib.resources import files
from pathlib import Path

from tunery.plugins.scaffolding import write_new_files

_INSTANCE_IDS = {"train": range(1, 9), "test": range(9, 17)}
_NUMBERS_PER_INSTANCE = 40


def init(folder: str | os.PathLike[str] = ".") -> Path:
    """Write `scenario.toml`, a small solver and its training and test instances.

    Args:
        folder: The directory to write to. It is created if necessary.

    Returns:
        The path of the scenario file.

    Raises:
        InputError: One of the files exists. Nothing is written then.
        StorageError: The directory cannot be written.
    """
    templates = files("tunery.api") / "templates"
    contents = {
        "scenario.toml": (templates / "scenario.toml").read_text("utf-8"),
        "solver.py": (templates / "solver.py.txt").read_text("utf-8"),
    }
    for subset, instance_ids in _INSTANCE_IDS.items():
        for instance_id in instance_ids:
            contents[f"instances/{subset}/numbers-{instance_id}.dat"] = _generate_instance(instance_id)
    write_new_files(Path(folder), contents, "Name an empty directory: tunery init DIRECTORY.")
    return Path(folder, "scenario.toml")


def _generate_instance(instance_id: int) -> str:
    """Return pseudorandom numbers from a fixed formula, so that every user gets the same instances."""
    first_exponent = _NUMBERS_PER_INSTANCE * instance_id
    return "".join(f"{pow(7, first_exponent + i, 1_000_003)}\n" for i in range(_NUMBERS_PER_INSTANCE))
