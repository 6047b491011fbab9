"""Static discovery of the files that a program reads, from its command line and the text of its scripts."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import PathFinder
from itertools import pairwise
from pathlib import Path

from tunery.plugins.sdk import find_module_files, find_names_imported_by_file, is_user_file

SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".rb", ".pl", ".r", ".jar", ".js", ".jl", ".lua"}
_CODE_SUFFIXES = SCRIPT_SUFFIXES | {".pm", ".mjs", ".cjs", ".so"}
_OUTPUT_OPTION = re.compile(
    r"(?i)-o|-(.*[-_])?(out(put)?|log|save|write|dump|results?|report)([-_]?(file|path|to))?"
)
_PATH_LIKE = re.compile(r"[\w./+-]{2,255}")
_MAX_SCRIPT_BYTES = 2**20


def find_input_files(arguments: Sequence[str], working_directory: Path) -> list[Path]:
    """Return the existing files that `arguments` name, and the code that the scripts among them refer to."""
    pending: list[Path] = []
    for option, argument in pairwise(["", *arguments]):
        if argument.startswith("-") and "=" in argument:
            option, _, argument = argument.partition("=")
        if option == "-m":
            pending += _find_python_modules([argument, f"{argument}.__main__"], working_directory)
        if not _OUTPUT_OPTION.fullmatch(option):
            pending += [
                working_directory / argument,
                working_directory / argument.rpartition("=")[2].removeprefix("@"),
            ]
    input_files: dict[Path, None] = {}
    while pending:
        path = Path(os.path.abspath(pending.pop()))
        if path not in input_files and os.path.isfile(path) and is_user_file(str(path)):
            input_files[path] = None
            pending += _find_referenced_code(path, working_directory)
    return sorted(input_files)


def _is_code(path: Path) -> bool:
    # Data files are executable too on some file systems, but they usually have a suffix.
    is_executable = path.suffix.lower() in ("", ".exe", ".out", ".bin") and os.access(path, os.X_OK)
    return os.path.isfile(path) and (path.suffix.lower() in _CODE_SUFFIXES or is_executable)


def _find_referenced_code(script: Path, working_directory: Path) -> Iterator[Path]:
    """Yield a script's Python imports, and the scripts and executables near it that its text names."""
    if not (_is_code(script) and os.access(script, os.R_OK) and script.stat().st_size <= _MAX_SCRIPT_BYTES):
        return
    if "\0" in (text := script.read_text(errors="replace")):
        return
    if script.suffix == ".py" or "python" in text.partition("\n")[0]:
        yield from _find_python_modules(find_names_imported_by_file(script), script.resolve().parent)
    # The leading slash is what remains of "$DIRECTORY/solver" or "${DIRECTORY}/solver".
    for name in {argument.lstrip("/") for argument in _PATH_LIKE.findall(re.sub(r"\$\w+", "", text))}:
        yield from filter(_is_code, {script.parent / name, working_directory / name})


def _find_python_modules(names: Iterable[str], directory: Path) -> Iterable[Path]:
    search_path = [
        os.path.abspath(directory),
        *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)),
    ]
    return find_module_files(names, lambda name: PathFinder.find_spec(name, search_path)).values()
