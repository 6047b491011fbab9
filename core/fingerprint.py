"""Digests that tell whether a target or an instance is still the one whose runs are stored."""

import dataclasses
import dis
import functools
import hashlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any

import numpy as np

from tunery.core.dependencies import compute_digest
from tunery.core.errors import InputError
from tunery.core.imports import find_imported_names, find_module_files
from tunery.core.options import get_option_values
from tunery.core.user_code import is_user_file
lazy from tunery.core.space import Space

_MAX_DEPTH = 40
_INSTALLED_PATH = re.compile("(site|dist)-packages")
_IGNORED_PACKAGES = sys.stdlib_module_names | {"tunery"}


def compute_fingerprint(value: Any) -> str:
    """Return a digest that is the same in every process: of a file's content, and of a function's bytecode."""
    digest = hashlib.sha256()
    _update_digest(digest, value, {}, 0)
    return digest.hexdigest()[:20]


def _update_digest(digest: hashlib._Hash, value: Any, seen: dict[int, Any], depth: int) -> None:
    if value is None or isinstance(value, str | bytes | int | float | complex | range | Enum | np.generic):
        digest.update(ascii(value).encode() + b";")
    elif isinstance(value, Path):
        digest.update(_hash_file(value))
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        digest.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
    elif id(value) not in seen and depth < _MAX_DEPTH:
        seen[id(value)] = value  # keeps the object alive, so that its id is not reused
        digest.update(b"(")
        for part in _list_parts(value):
            _update_digest(digest, part, seen, depth + 1)
        digest.update(b")")
        # Anything else counts once, however often it is reached. Equal tuples are interned only sometimes.
        if isinstance(value, tuple | frozenset | CodeType):
            del seen[id(value)]


def collect_class_code(cls: type) -> list[Any]:
    """Return a class's methods and data. tunery's own classes have none, so that an upgrade allows a resume."""
    user_bases = [base for base in cls.__mro__ if base.__module__.partition(".")[0] not in _IGNORED_PACKAGES]
    members: list[Any] = []
    for name, member in (item for base in user_bases for item in vars(base).items()):
        member = next(
            (getattr(member, a) for a in ("fget", "func", "__func__") if hasattr(member, a)), member
        )
        if isinstance(member, FunctionType):
            # Methods that `dataclass` generates have no file.
            members += [member] * (inspect.unwrap(member).__code__.co_filename != "<string>")
        elif not name.startswith(("__", "_abc")):
            members.append(str(member) if isinstance(member, Path) else member)
    return members


def collect_plugin_code(plugin: Any) -> list[Any]:
    """Return the code of a plugin's class, and of the plugins among its options, such as a chain's stages.

    It includes the user's modules that this code imports when it runs, and all that those import.
    """
    if isinstance(plugin, list | tuple):
        return [collect_plugin_code(item) for item in plugin]
    code = collect_class_code(type(plugin))
    digests = _hash_imported_modules(code, type(plugin).__module__.partition(".")[0]) if code else {}
    return [code, *map(collect_plugin_code, get_option_values(plugin).values()), *[digests] * bool(digests)]


def _hash_imported_modules(code: list[Any], own_package: str) -> dict[str, str | None]:
    """Return digests, by module name, of the user's modules that the functions reachable from `code` import."""

    def find_top_level(name: str) -> ModuleSpec | None:
        if name not in _IGNORED_PACKAGES | {"__main__"}:
            with suppress(ImportError, ValueError):
                if spec := importlib.util.find_spec(name):
                    locations = spec.submodule_search_locations or [spec.origin or ""]
                    return spec if name == own_package or all(map(is_user_file, locations)) else None
        return None

    reached: dict[int, Any] = {}
    _update_digest(hashlib.sha256(), code, reached, 0)
    names: list[str] = []
    for function in (value for value in reached.values() if isinstance(value, FunctionType)):
        names += find_imported_names(function.__code__, function.__globals__.get("__package__") or "")
        # `package.module.function()` needs no import statement in the function.
        used_names = _find_used_names(function.__code__)
        pending = [_get_global(function, name) for name in used_names]
        while pending:
            if isinstance(module := pending.pop(), ModuleType) and _is_user_module(
                module.__name__, own_package
            ):
                submodules = [f"{module.__name__}.{name}" for name in used_names]
                names += (loaded := [name for name in submodules if name in sys.modules])
                pending += [sys.modules[name] for name in loaded]
    return {name: compute_digest(path) for name, path in find_module_files(names, find_top_level).items()}


def _find_used_names(code: CodeType) -> list[str]:
    nested = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for inner in nested for name in _find_used_names(inner))]


def _get_global(function: FunctionType, name: str) -> Any:
    """Resolve a lazy import, so that the digest is the same before and after its first use."""
    if isinstance(value := function.__globals__.get(name), LazyImportType):
        with suppress(ImportError):
            return value.resolve()
        return None
    return value


def _hash_file(path: Path) -> bytes:
    if not path.is_file():
        return bytes(path)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _list_parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [part for key in sorted(value, key=repr) for part in (key, value[key])]
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return _list_function_parts(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, ModuleType):
        return []
    if isinstance(value, type):
        return [value.__qualname__]
    if hasattr(value, "__wrapped__"):  # cached and compiled functions
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return [array.tolist() if array.dtype.hasobject else array]
    state = getattr(value, "__dict__", None)
    if isinstance(value, Space):  # the cache of `enumerate` is not part of its identity
        state = vars(value) | {"_everything": None, "_known_to_exceed": 0}
    is_stdlib = type(value).__module__.partition(".")[0] in sys.stdlib_module_names - {"types", "argparse"}
    is_user_class = _is_user_module(type(value).__module__, "__main__")
    return [
        type(value),
        None if is_stdlib else state,
        collect_class_code(type(value)) if is_user_class else None,
    ]


def _list_function_parts(function: FunctionType) -> list[Any]:
    """Return the function's code, the data that it uses and the code that it calls, except installed packages."""
    names: list[str] = []
    imported: list[str] = []
    pending = [function.__code__]
    while pending:
        code = pending.pop()
        names += code.co_names
        imported += [step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"]
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names, package = list(dict.fromkeys(names)), (function.__module__ or "").partition(".")[0]
    used = [_get_global(function, name) for name in names]
    for module in [
        item for item in used if isinstance(item, ModuleType) and _is_user_module(item.__name__, package)
    ]:
        used += [vars(module).get(name) for name in names]
    parts = [
        item
        for item in used
        if not callable(item) or _is_user_module(getattr(item, "__module__", None), package)
    ]
    parts += inspect.getclosurevars(function).nonlocals.values()
    # A path that code merely mentions may be a log that it writes.
    parts = [
        str(item) if isinstance(item, Path) else collect_class_code(item) if isinstance(item, type) else item
        for item in parts
    ]
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        parts,
        _find_user_modules(imported),
    ]


def _find_user_modules(modules: list[str]) -> list[Path]:
    """Return the user's modules that a function imports only when it runs."""
    top_names = [name.partition(".")[0] for name in modules]
    specs = [PathFinder.find_spec(top) for top in top_names if top and top not in _IGNORED_PACKAGES]
    return [
        Path(spec.origin)
        for spec in specs
        if spec and spec.origin and not _INSTALLED_PATH.search(spec.origin)
    ]


def _is_user_module(module_name: str | None, package: str) -> bool:
    top = (module_name or "builtins").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or "site-packages"
    return top not in _IGNORED_PACKAGES and (top == package or not _INSTALLED_PATH.search(file))
