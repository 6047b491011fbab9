"""The report: the HTML page and JSON data of tunings, comparisons, ablations and studies."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from jinja2 import Environment, PackageLoader

from tunery.core.findings import Finding, Table
from tunery.core.io.files import open_atomic
from tunery.reporting.wording import format_number, format_text_table


@dataclass(frozen=True)
class Section:
    """A section of a report. One without sentences and findings is omitted from the page.

    Attributes:
        title: The heading.
        sentences: Paragraphs of plain text, which the page escapes.
        findings: The notes, tables and figures that follow the sentences.
    """

    title: str
    sentences: Sequence[str] = ()
    findings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Report:
    """A verdict and the sections that support it. Printing a report shows the verdict and the first table.

    Attributes:
        title: The heading of the page.
        verdict: The conclusion, as plain text.
        sections: The sections, in the order of the page.
        path: The HTML file, once the report is saved.
        data: Further keys for `report.json`, as JSON data.
    """

    title: str
    verdict: str
    sections: Sequence[Section]
    path: Path | None = None
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables as data frames, by title. A table without a title has that of its section."""
        return {title: table.frame for title, table in self._list_tables()}

    def _list_tables(self) -> list[tuple[str, Table]]:
        return [
            (finding.title or section.title, finding)
            for section in self.sections
            for finding in section.findings
            if isinstance(finding, Table)
        ]

    def to_data(self) -> dict[str, Any]:
        """Return the report as JSON data: the keys of `data`, and `title`, `verdict`, `tables` and `report`."""
        return {
            **self.data,
            "title": self.title,
            "verdict": self.verdict,
            "tables": {title: table.records for title, table in self._list_tables()},
            "report": None if self.path is None else str(self.path),
        }

    def write_html(self, path: Path) -> Path:
        """Write the report as one HTML file that loads nothing and runs no script.

        Args:
            path: The file to write.

        Returns:
            `path`.

        Raises:
            StorageError: The file cannot be written.
        """
        environment = Environment(loader=PackageLoader("tunery.reporting"), autoescape=True, trim_blocks=True)
        environment.filters |= {"number": format_number, "image": _to_data_url}
        sections = [section for section in self.sections if section.sentences or section.findings]
        template = environment.get_template("report.jinja")
        with open_atomic(path) as file:
            file.write(template.render(title=self.title, verdict=self.verdict, sections=sections))
        return path

    def save(self, directory: Path) -> Report:
        """Write `report.html` and `report.json`.

        Args:
            directory: An existing directory.

        Returns:
            A copy of the report whose `path` is the HTML file.

        Raises:
            StorageError: A file cannot be written.
        """
        saved = replace(self, path=self.write_html(directory / "report.html"))
        with open_atomic(directory / "report.json") as file:
            json.dump(saved.to_data(), file, indent=2)
        return saved

    def __repr__(self) -> str:
        blocks = [self.verdict]
        if tables := self._list_tables():
            _, first_table = tables[0]
            blocks.append(format_text_table(first_table.columns, first_table.rows))
        if self.path:
            blocks.append(f"Report: {self.path}")
        return "\n\n".join(blocks)


def _to_data_url(svg: str) -> str:
    """Encode `svg` for an img element, in which it cannot run scripts or load resources."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
