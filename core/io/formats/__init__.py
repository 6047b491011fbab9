"""Space files: tunery's TOML, irace's parameter table, PCS, and ConfigSpace's JSON and YAML."""

import re
from collections.abc import Callable
from pathlib import Path

from tunery.core.errors import InputError, explain_write_errors, prefix_errors_with
from tunery.core.io.files import read_text
from tunery.core.io.formats.configspace import (
    format_configspace_space,
    format_configspace_yaml,
    read_configspace_space,
)
from tunery.core.io.formats.irace import format_irace_space, read_irace_space
from tunery.core.io.formats.native import format_toml_space, open_toml, read_toml_space
from tunery.core.io.formats.pcs import format_pcs_space, read_pcs_space
from tunery.core.space import Space

_FORMATTERS: dict[str, Callable[[Space], str]] = {
    ".toml": format_toml_space,
    ".txt": format_irace_space,
    ".pcs": format_pcs_space,
    ".json": format_configspace_space,
    ".yaml": format_configspace_yaml,
    ".yml": format_configspace_yaml,
}
_CONFIGSPACE_SUFFIXES = (".json", ".yaml", ".yml")
_CONFIGSPACE_KEY = re.compile(r'^hyperparameters:|"hyperparameters"\s*:', re.MULTILINE)
_TOML_TABLE = re.compile(r"^[ \t]*\[parameters[.\]]", re.MULTILINE | re.IGNORECASE)
# irace's tables and PCS files both come as .txt or .pcs; only irace has a quoted switch after the name.
_IRACE_LINE = re.compile(r"""^[ \t]*[\w.]+[ \t]+["']""", re.MULTILINE)
_PARAMETER_LINE = re.compile(r"""^[ \t]*[\w.]+[ \t]+"[^"\n]*"[ \t]+\w|^[^#=\n]*[\]}][ \t]*\[""", re.MULTILINE)


def is_space_file(path: Path) -> bool:
    """Return whether the file defines only a space, and not a scenario."""
    if not path.is_file():
        return False
    if path.suffix.lower() == ".toml":
        with open_toml(path) as data:
            return {key.lower() for key in data} <= {"parameters", "forbidden"}
    if path.suffix.lower() in (".pcs", *_CONFIGSPACE_SUFFIXES):
        return True
    text = read_text(path)
    return bool(_PARAMETER_LINE.search(text) or _CONFIGSPACE_KEY.search(text))


def read_space(path: str | Path) -> Space:
    """Read a space from a TOML, irace, PCS or ConfigSpace file. Nothing in the file is executed.

    Args:
        path: The file. Its format is detected from its suffix and its content.

    Returns:
        The space.

    Raises:
        InputError: The file cannot be read or does not define a valid space, or it needs the package
            ConfigSpace, which is not installed.
    """
    path = Path(path)
    with prefix_errors_with(path):
        return _select_reader(path)(path)


def _select_reader(path: Path) -> Callable[[Path], Space]:
    if path.suffix.lower() == ".toml":
        return read_toml_space
    text = read_text(path)
    if path.suffix.lower() in _CONFIGSPACE_SUFFIXES or _CONFIGSPACE_KEY.search(text):
        return read_configspace_space
    if _TOML_TABLE.search(text):
        return read_toml_space
    return read_irace_space if _IRACE_LINE.search(text) else read_pcs_space


def write_space(space: Space, path: str | Path) -> None:
    """Write a space to a file, which is replaced if it exists.

    Args:
        space: The space.
        path: The file. Its suffix selects the format: `.toml`, `.txt` (irace), `.pcs`, or `.json`, `.yaml`
            or `.yml` (ConfigSpace).

    Raises:
        InputError: The suffix is unknown.
        SpaceError: The format cannot express the space. Nothing is written.
        StorageError: The file cannot be written.
    """
    path = Path(path)
    if (format_space := _FORMATTERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path}: the suffix must be .toml, .txt (irace), .pcs, or .json or .yaml (ConfigSpace)."
        )
    with prefix_errors_with(f"{path} cannot express this space"):
        text = format_space(space)
    with explain_write_errors(path):
        path.write_text(text, encoding="utf-8")
