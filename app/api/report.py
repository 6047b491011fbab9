"""`tunery report`: a result or a comparison as one self-contained HTML file."""

import os
from pathlib import Path

from tunery.comparison.comparison import MANIFEST_FILE_NAME, Comparison
from tunery.reporting.tuning_report import build_tuning_report
from tunery.results.result import Result


def report(
    result: Result | Comparison | str | os.PathLike[str], output: str | os.PathLike[str] | None = None
) -> Path:
    """Write the report of a tuning or a comparison as one self-contained HTML file.

    Args:
        result: A result, a comparison, or the directory of either.
        output: The file to write. By default, `report.html` in that directory.

    Returns:
        The path of the file.

    Raises:
        StorageError: The result cannot be read, or the file cannot be written.
    """
    if isinstance(result, Comparison) or (
        not isinstance(result, Result) and Path(result, MANIFEST_FILE_NAME).exists()
    ):
        comparison = Comparison(result)
        return comparison.save() if output is None else comparison.report().write_html(Path(output))
    result = Result(result)
    return build_tuning_report(result).write_html(Path(output or result.folder / "report.html"))
