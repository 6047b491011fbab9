"""Writing tables as CSV, Markdown, LaTeX and JSON. Each writer escapes the user's text."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TextIO

from tunery.core.io.formatting import format_number

type Rows = Iterable[Sequence[Any]]

# A spreadsheet evaluates text that starts like this as a formula. A signed number is exempt.
_FORMULA_PATTERN = re.compile(r"[=@\t\r]|[-+](?!(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)")
_MARKDOWN_SPECIAL_PATTERN = re.compile(r"[\\`*_\[\]<>|&$~]")
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
        "≤": r"$\leq$",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def write_csv(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    """Write CSV, with a quote in front of any text that a spreadsheet would evaluate."""

    def escape_row(row: Sequence[Any]) -> list[Any]:
        return [f"'{cell}" if type(cell) is str and _FORMULA_PATTERN.match(cell) else cell for cell in row]

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(escape_row(columns))
    writer.writerows(map(escape_row, rows))


def write_markdown(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    """Write a pipe table."""

    def format_cell(cell: Any) -> str:
        return _MARKDOWN_SPECIAL_PATTERN.sub(r"\\\g<0>", " ".join(format_number(cell).split()))

    def format_row(row: Sequence[Any]) -> str:
        return f"| {' | '.join(map(format_cell, row))} |\n"

    file.write(format_row(columns) + format_row(["---"] * len(columns)))
    file.writelines(map(format_row, rows))


def write_latex(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    """Write a tabular environment that needs no package. The first row decides each column's alignment."""

    def format_cell(cell: Any) -> str:
        text = format_number(cell).translate(_LATEX_ESCAPES)
        return text.replace("-", "$-$") if isinstance(cell, int | float) else text

    def format_row(row: Sequence[Any]) -> str:
        return " & ".join(map(format_cell, row)) + " \\\\\n"

    rows = iter(rows)
    first_rows = list(itertools.islice(rows, 1))
    alignment = "".join(
        "r" if first_rows and isinstance(first_rows[0][index], int | float) else "l"
        for index in range(len(columns))
    )
    file.write(f"\\begin{{tabular}}{{{alignment}}}\n\\hline\n{format_row(columns)}\\hline\n")
    file.writelines(map(format_row, itertools.chain(first_rows, rows)))
    file.write("\\hline\n\\end{tabular}\n")


def write_json(
    file: TextIO, header: dict[str, Any], tables: Mapping[str, tuple[Sequence[str], Rows]]
) -> None:
    """Write one object with the keys of `header` and a list of records per table, streaming the rows."""
    file.write(json.dumps(header).removesuffix("}"))
    for key_index, (name, (columns, rows)) in enumerate(tables.items(), start=len(header)):
        file.write(f"{',' if key_index else ''}{json.dumps(name)}: [")
        for row_index, row in enumerate(rows):
            file.write(f"{',' if row_index else ''}\n{json.dumps(dict(zip(columns, row, strict=True)))}")
        file.write("\n]")
    file.write("}\n")


#: The writers of single tables, by file extension.
WRITERS: dict[str, Callable[[TextIO, Sequence[str], Rows], None]] = {
    "csv": write_csv,
    "md": write_markdown,
    "tex": write_latex,
}
