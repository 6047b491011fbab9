"""Findings: the notes, tables and figures that a report shows without knowing the tuner."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

lazy import matplotlib
lazy import pandas as pd
lazy from matplotlib.figure import Figure as MatplotlibFigure

from tunery.core.jsonable import to_jsonable


@dataclass(frozen=True)
class Note:
    """A paragraph of a report.

    Attributes:
        title: The heading; may be empty.
        text: Plain text, which the report escapes.
    """

    kind: ClassVar[str] = "note"
    title: str
    text: str


@dataclass(frozen=True)
class Table:
    """A table of a report, which `tunery export` also finds by its title.

    Attributes:
        title: The heading.
        columns: The column names.
        rows: The cells, which are converted to JSON data.
        text: The caption.
    """

    kind: ClassVar[str] = "table"
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
    text: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", [str(column) for column in self.columns])
        object.__setattr__(self, "rows", [to_jsonable(list(row)) for row in self.rows])

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, text: str = "") -> Table:
        """Build a table from a data frame.

        Args:
            title: The heading.
            frame: The columns and rows; its index is dropped.
            text: The caption.
        """
        return cls(title, list(frame.columns), frame.itertuples(index=False), text)

    @property
    def records(self) -> list[dict[str, Any]]:
        """The rows, each as a dict by column name."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    @property
    def frame(self) -> pd.DataFrame:
        """The table as a data frame."""
        return pd.DataFrame(list(self.rows), columns=list(self.columns))


@dataclass(frozen=True)
class Figure:
    """A figure of a report.

    Attributes:
        title: The heading.
        svg: The image as SVG text.
        text: The caption.
    """

    kind: ClassVar[str] = "figure"
    title: str
    svg: str
    text: str = ""

    @classmethod
    def of(cls, title: str, figure: MatplotlibFigure, text: str = "") -> Figure:
        """Render a matplotlib figure.

        Args:
            title: The heading.
            figure: The figure, best drawn inside `canvas`.
            text: The caption.
        """
        buffer = io.StringIO()
        # A fixed salt and no date make the SVG text reproducible.
        with matplotlib.rc_context({"svg.hashsalt": "tunery"}):
            figure.savefig(buffer, format="svg", metadata={"Date": None}, bbox_inches="tight")
        return cls(title, buffer.getvalue(), text)


Finding = Note | Table | Figure


def dump_finding(finding: Finding) -> dict[str, Any]:
    """Return `finding` as JSON data."""
    return {"kind": finding.kind, **vars(finding)}


def load_finding(data: Mapping[str, Any]) -> Finding:
    """Rebuild a finding from the data of `dump_finding`."""
    classes: dict[str, type[Finding]] = {"note": Note, "table": Table, "figure": Figure}
    return classes[data["kind"]](**{key: value for key, value in data.items() if key != "kind"})
