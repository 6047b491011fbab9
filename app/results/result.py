"""A tuning's result, read from its directory."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

lazy import pandas as pd

from tunery.core.config import Config
from tunery.core.engine.summary import build_summary
from tunery.core.errors import StorageError
from tunery.core.findings import Finding
from tunery.core.io.formats.native import load_space
from tunery.core.space import Space
from tunery.core.storage import StoreReader
from tunery.reporting.wording import format_result
from tunery.results.tables import read_frame


class Result:
    """A stored tuning, finished or not. Opening it executes nothing from its directory.

    Printing a result shows the tuned config, the verdict of the final test and the evidence for it.

    Args:
        folder: The result directory, or another `Result`.

    Attributes:
        folder: The absolute path of the result directory.
        summary: The result as JSON data, which is what `--json` prints and `result.json` holds.

    Raises:
        StorageError: The directory holds no tuning, or its run store cannot be read.
    """

    def __init__(self, folder: str | os.PathLike[str] | Result) -> None:
        self.folder: Path = folder.folder if isinstance(folder, Result) else Path(folder).absolute()
        with StoreReader(self.folder) as store:
            #: The stored result, or None while the tuning is unfinished.
            self.record = store.get_result()
            self.summary = build_summary(store, self.record)
            #: The settings of the tuning: its scenario's name, space, objective, seed and versions.
            self.info = store.get_info()

    @property
    def best(self) -> Config:
        """The tuned config; for an unfinished tuning, the latest incumbent.

        Raises:
            StorageError: The tuning is unfinished and has no incumbent yet.
        """
        if self.summary["best"] is None:
            raise StorageError(f"{self.folder}: the tuning has no best config yet. Run it again to resume.")
        return Config(self.summary["best"])

    @property
    def runners_up(self) -> list[Config]:
        """The next best configs, best first."""
        return [Config(values) for values in self.summary["runners_up"]]

    @property
    def runs(self) -> int:
        """The number of tuning runs, without those of the final test."""
        return int(self.summary["runs"])

    @property
    def stop(self) -> str | None:
        """The reason why the tuning ended, or None if it is unfinished."""
        reason: str | None = self.summary["stop"]
        return reason

    @property
    def test(self) -> Mapping[str, Any] | None:
        """The final test against the default, or None if there was none.

        Its keys include `verdict`, `tuned`, `default`, `difference` and `interval`. If the test itself
        failed, its only key is `error`.
        """
        test: Mapping[str, Any] | None = self.summary["test"]
        return test

    @cached_property
    def space(self) -> Space:
        """The space that was searched."""
        return load_space(self.info.space)

    @property
    def narrowed_space(self) -> Space | None:
        """The smaller space that the tuner recommends for further tuning, if it gave one."""
        data = None if self.record is None else self.record.narrowed_space
        return None if data is None else load_space(data)

    @property
    def findings(self) -> list[Finding]:
        """The notes, tables and figures that the tuner attached."""
        return [] if self.record is None else self.record.findings

    @property
    def history(self) -> pd.DataFrame:
        """The run history: one row per run of the tuning and of its test, with its config and metrics."""
        return read_frame(self.folder, "runs")

    @property
    def trajectory(self) -> pd.DataFrame:
        """One row per incumbent, with the budget that was spent when the tuner recommended it."""
        return read_frame(self.folder, "trajectory")

    @property
    def importance(self) -> pd.DataFrame:
        """Each parameter's share of the cost's variance, by a surrogate model of the stored runs."""
        return read_frame(self.folder, "importance").set_index("parameter")

    def __repr__(self) -> str:
        return format_result(self.summary, self.info.space["parameters"])
