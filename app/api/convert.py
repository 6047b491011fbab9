"""`tunery convert`: converting a space from one file format to another."""

import os
from pathlib import Path

from tunery.api.scenarios import load_scenario
from tunery.core.errors import InputError
from tunery.core.io.formats import is_space_file, read_space, write_space
from tunery.core.space import Space


def convert(source: str | os.PathLike[str], output: str | os.PathLike[str]) -> Space:
    """Convert the space of a parameter file or a scenario to another file format.

    Args:
        source: A space file in any supported format, a scenario file, or the name of a bundled scenario.
        output: The file to create. Its suffix selects the format, as in `write_space`.

    Returns:
        The space.

    Raises:
        InputError: `output` exists or has an unknown suffix, or `source` is invalid.
        SpaceError: The format cannot express the space. Nothing is written.
        StorageError: `output` cannot be written.
    """
    if Path(output).exists():
        raise InputError(f"{output} already exists. Remove it, or choose another name.")
    path = Path(source)
    space = (
        read_space(path) if is_space_file(path) else load_scenario(source, fixed_work=False).scenario.space
    )
    write_space(space, Path(output))
    return space
