"""Checks that an external tuner is installed in a supported version."""

import re
from importlib.metadata import PackageNotFoundError, version

from tunery.plugins.sdk import TunerError


def require_version(tool: str, installed_version: str | None, min_version: str, install_command: str) -> str:
    """Return `installed_version`, or raise a TunerError with `install_command` if it is missing or too old."""
    if installed_version is None or _parse_version(installed_version) < _parse_version(min_version):
        state = "it is not installed" if installed_version is None else f"{installed_version} is installed"
        raise TunerError(f"this needs {tool} {min_version} or later, and {state}. Run: {install_command}")
    return installed_version


def require_package(name: str, min_version: str) -> str:
    """Return the installed version of a Python package, which must be at least `min_version`."""
    try:
        installed_version = version(name)
    except PackageNotFoundError:
        installed_version = None
    return require_version(name, installed_version, min_version, f'pip install "{name}>={min_version}"')


def _parse_version(text: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", text)[:3]]
