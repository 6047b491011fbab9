"""Render the manual's tables of measurements from the CSV files in docs/data/.

A page holds each rendered table between the lines `<!-- table: NAME -->` and `<!-- /table -->`, so that it
is also readable as plain Markdown. The source of that table is docs/data/NAME.csv.

    python docs/hooks/tables.py              # rewrite the pages from the CSV files
    python docs/hooks/tables.py --headline   # first rewrite which-tuner-*.csv from the headline results

As an MkDocs hook, this module fails the build if a page is out of date.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).resolve().parent.parent
HEADLINE_SCRIPT = DOCS_DIRECTORY.parent / "benchmarks" / "headline" / "run.py"
#: For each CSV file, the start of its table's title in the output of `HEADLINE_SCRIPT`, and its first heading.
HEADLINE_TABLES = {
    "which-tuner-500-runs": ("Regret of auto at 500 runs", "scenario"),
    "which-tuner-330-runs": ("Regret of auto at 330 runs", "scenario"),
    "which-tuner-200-runs": ("Regret at 200 runs", "scenario"),
    "which-tuner-ranks": ("Mean rank", "budget"),
    "which-tuner-by-budget": ("Regret of auto by budget", "scenario"),
}
TABLE_START_PATTERN = re.compile(r"^<!-- table:", re.MULTILINE)
TABLE_PATTERN = re.compile(r"^<!-- table: ([\w-]+) -->\n(?:\|.*\n|\n)*<!-- /table -->$", re.MULTILINE)

type Rows = list[list[str]]


def read_rows(name: str, docs_directory: Path = DOCS_DIRECTORY) -> Rows:
    """Read data/`name`.csv, header first. Cells stay text, which preserves their significant digits."""
    with (docs_directory / "data" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.reader(file) if row]
    if len({len(row) for row in rows}) != 1:
        raise ValueError(f"{name}.csv must have a header, and the same number of columns in every row.")
    return rows


def render_table(rows: Rows) -> str:
    """Format `rows`, header first, as a Markdown table."""
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def render_stale_pages(docs_directory: Path = DOCS_DIRECTORY) -> dict[Path, str]:
    """Return the up-to-date text of each page whose tables differ from their CSV files."""

    def render_match(match: re.Match[str]) -> str:
        table = render_table(read_rows(match[1], docs_directory))
        return f"<!-- table: {match[1]} -->\n\n{table}\n\n<!-- /table -->"

    stale_pages = {}
    for page in sorted(docs_directory.rglob("*.md")):
        text = page.read_text(encoding="utf-8")
        rendered, table_count = TABLE_PATTERN.subn(render_match, text)
        if table_count != len(TABLE_START_PATTERN.findall(text)):
            raise ValueError(
                f"{page}: only table rows may be between `<!-- table: NAME -->` and its end marker."
            )
        if rendered != text:
            stale_pages[page] = rendered
    return stale_pages


def run_headline_script() -> str:
    """Return the tables and verdicts that follow from benchmarks/headline/results.csv, as Markdown."""
    # An empty output directory keeps local benchmark results from overriding results.csv.
    with tempfile.TemporaryDirectory() as output_directory:
        command = [sys.executable, HEADLINE_SCRIPT, "--tables", "--out", output_directory]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def parse_headline_tables(output: str) -> dict[str, Rows]:
    """Extract the rows of each of `HEADLINE_TABLES` from the result of `run_headline_script`."""
    tables = {}
    for name, (title, first_heading) in HEADLINE_TABLES.items():
        match = re.search(rf"^{re.escape(title)}.*\n\n((?:\|.*\n)+)", output, re.MULTILINE)
        if match is None:
            raise ValueError(f"{HEADLINE_SCRIPT} printed no table whose title starts with {title!r}.")
        header, _, *rows = (
            [cell.strip() for cell in line[1:-1].split("|")] for line in match[1].splitlines()
        )
        tables[name] = [[first_heading, *header[1:]], *rows]
    return tables


def on_pre_build(config: dict[str, str]) -> None:
    """Fail an MkDocs build if a table differs from its CSV file."""
    if stale_pages := render_stale_pages(Path(config["docs_dir"])):
        page_names = ", ".join(map(str, stale_pages))
        raise SystemExit(f"Tables are out of date in {page_names}. Run `python docs/hooks/tables.py`.")


def main() -> None:
    """Rewrite the pages that are out of date."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--headline", action="store_true", help="also rewrite docs/data/which-tuner-*.csv")
    if parser.parse_args().headline:
        for name, rows in parse_headline_tables(run_headline_script()).items():
            with (DOCS_DIRECTORY / "data" / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(rows)
    for page, text in render_stale_pages().items():
        page.write_text(text, encoding="utf-8")
        print(f"Updated {page}")


if __name__ == "__main__":
    main()
