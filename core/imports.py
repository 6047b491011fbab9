"""Finding the modules that Python code imports, without running it."""

import dis
import importlib.util
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

#: Returns the spec of a top-level module, or None for one that is not to be followed.
type SpecFinder = Callable[[str], ModuleSpec | None]


def find_imported_names(code: CodeType, package: str) -> Iterator[str]:
    """Yield the absolute names that `code` and its nested functions import. Some are attributes, not modules."""
    instructions = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    names: list[str] = []
    for index, instruction in enumerate(instructions):
        if instruction.opname == "IMPORT_NAME":
            level, members = (step.argval for step in instructions[index - 2 : index])
            module = "." * level + instruction.argval
            prefix = module + "." * bool(instruction.argval)
            names += [
                module,
                *(prefix + member for member in (members if isinstance(members, tuple) else ())),
            ]
    if {"import_module", "__import__"} & set(code.co_names):
        names += [constant for constant in code.co_consts if isinstance(constant, str)]
    for name in names:
        with suppress(ImportError):
            yield importlib.util.resolve_name(name, package)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from find_imported_names(constant, package)


def find_names_imported_by_file(path: Path, package: str = "") -> list[str]:
    """Return the absolute names that the source file imports, or none if it cannot be compiled."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        return list(find_imported_names(compile(path.read_bytes(), path, "exec", dont_inherit=True), package))
    return []


def find_module_files(names: Iterable[str], find_top_level: SpecFinder) -> dict[str, Path]:
    """Return the files, by module name, of the modules `names`, their packages, and all that those import."""
    search_paths: dict[str, list[str]] = {}
    files: dict[str, Path] = {}
    pending = list(names)
    while pending:
        parts = pending.pop().split(".")
        for depth, part in enumerate(parts):
            if (name := ".".join(parts[: depth + 1])) in search_paths or not part.isidentifier():
                continue
            parent = name.rpartition(".")[0]
            # By its last part: the spec of a nested namespace package would need its parent to be imported.
            spec = PathFinder.find_spec(part, search_paths.get(parent, [])) if depth else find_top_level(name)
            search_paths[name] = list(spec.submodule_search_locations or ()) if spec else []
            if spec and spec.origin and spec.has_location:
                files[name] = Path(spec.origin)
                if spec.origin.endswith(".py"):
                    pending += find_names_imported_by_file(
                        files[name], name if search_paths[name] else parent
                    )
    return dict(sorted(files.items()))
