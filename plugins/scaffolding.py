"""Writing the files of a new scenario or plugin package."""

import os
from collections.abc import Mapping
from pathlib import Path

from tunery.core.errors import InputError, explain_write_errors


def write_new_files(directory: Path, contents: Mapping[str, str], hint: str) -> None:
    """Write each text to its path under `directory`. If any of the paths exists, write nothing."""
    texts_by_path = {directory / relative_path: text for relative_path, text in contents.items()}
    for path in texts_by_path:
        if os.path.lexists(path):
            raise InputError(f"{path} already exists. {hint}")
    with explain_write_errors(directory):
        for path, text in texts_by_path.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
