"""Importing the Python files that a user names, so that workers can import them too."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Mapping
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from tunery.core.errors import InputError
from tunery.core.masking import mask_secrets

#: The files named so far, with the names of their modules.
known_files: dict[Path, str] = {}
_pinned_files: set[Path] = set()


class _KnownFileFinder:
    """Lets `import` find these modules, as deserialising a target in a worker needs."""

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        for path in [path for path, known in known_files.items() if known == name]:
            _compute_module_name(path)
            return importlib.util.spec_from_file_location(name, path)
        return None


sys.meta_path.append(_KnownFileFinder)


def is_installed(path: str) -> bool:
    """Return whether `path` belongs to an installed library."""
    return "site-packages" in path or "dist-packages" in path


@cache
def _get_own_directories() -> tuple[str, ...]:
    """Return the directories of the standard library and of tunery, whose subpackages may lie side by side."""
    root = Path(__file__).parents[1]
    subpackages = [root / name for name in ("core", "plugins", "studies", "targets", "tuners")]
    directories = [Path(os.__file__).parent, *subpackages, *map(Path, sys.modules["tunery"].__path__)]
    return tuple(f"{form}/" for directory in directories for form in (directory, directory.resolve()))


def is_user_file(path: str) -> bool:
    """Return whether the absolute `path` is outside the standard library, tunery and installed libraries."""
    return not is_installed(path) and not path.startswith(_get_own_directories())


def find_source_directory(definition: object) -> Path:
    """Return the directory of the user's file that defines a class or function, else the working directory."""
    file = getattr(sys.modules.get(getattr(definition, "__module__", "")), "__file__", None)
    return Path(file).parent if file and is_user_file(os.path.abspath(file)) else Path()


def pin_files(files: Mapping[Path, str]) -> None:
    """Register the driver's files in a worker, which then refuses to import one that has changed since."""
    known_files.update(files)
    _pinned_files.update(files)


def _compute_module_name(path: Path) -> str:
    """Return a module name that differs between two files with one stem, and between two versions of a file."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:8]}".replace(".", "_")
    if path in _pinned_files and known_files[path] != name:
        raise InputError(f"{path} changed after it was loaded. Undo the change and repeat the command.")
    return name


def import_file(path: Path) -> ModuleType:
    """Import a user's Python file, so that workers can import it too.

    Args:
        path: The file. Its directory is appended to `sys.path`.

    Raises:
        InputError: If the file is missing, is not Python source, or raises when it is imported.
    """
    path = path.resolve()
    if path.suffix != ".py":
        raise InputError(f"{path}: this is not a Python file.")
    name = known_files[path] = _compute_module_name(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(
            mask_secrets(f"{path}: importing it failed: {type(error).__name__}: {error}")
        ) from None
