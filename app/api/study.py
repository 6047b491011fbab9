"""`tunery study`: reproduce a paper's experiment."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tunery.core.errors import InputError, prefix_errors_with
from tunery.core.execution.backend import open_backend
from tunery.core.options import build_from_options, resolve_path_options
from tunery.plugins.registry import PluginSource, Registry
from tunery.reporting.page import Report
from tunery.results.directories import get_default_directory


@dataclass(frozen=True)
class StudySetting:
    """The argument of a study's method `run`.

    Attributes:
        out: The study's directory. Each of its tunings is stored in a subdirectory.
        quick: Whether to run a reduced version, on generated instances.
        data: The directory that holds the public instance files, if there is one.
        seed: The seed of every tuning.
        workers: The number of cores to use, or None for all.
        progress: Whether to show progress on stderr.
        scheduler: The Dask client that executes the runs, or None for local workers.
    """

    out: Path
    quick: bool = False
    data: Path | None = None
    seed: int = 0
    workers: int | None = None
    progress: bool = True
    scheduler: Any = None

    def shared(self, name: str) -> dict[str, Any]:
        """Return the keyword arguments for one `tune`, `compare` or `sensitivity` call of the study.

        Args:
            name: The subdirectory of `out` for that call's result.

        Returns:
            The values of `out`, `seed`, `workers`, `progress` and `scheduler`.
        """
        return {
            "out": self.out / name,
            "seed": self.seed,
            "workers": self.workers,
            "progress": self.progress,
            "scheduler": self.scheduler,
        }

    def public_file(self, name: str) -> Path:
        """Find a file in or below the `data` directory.

        Args:
            name: The file's name. A gzipped copy matches too.

        Returns:
            The absolute path of the first match.

        Raises:
            InputError: There is no `data` directory, or no such file in it.
        """
        if self.data is None:
            raise InputError(
                f"the full study needs {name}. Name its directory with `data=`, or add `quick=True`."
            )
        if not (matches := [*self.data.rglob(name), *self.data.rglob(f"{name}.gz")]):
            raise InputError(f"{self.data} has no file {name}. The manual says where to get it.")
        return min(matches).absolute()


def study(
    name: str,
    *,
    out: str | os.PathLike[str] | None = None,
    quick: bool = False,
    data: str | os.PathLike[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Any = None,
    options: Mapping[str, Any] | None = None,
    plugins: Iterable[PluginSource] = (),
    progress: bool = True,
) -> Report:
    """Run a study, and write its `report.html` and `report.json`. The same call resumes it.

    Args:
        name: The study's name; `list_plugins` lists them.
        out: The study's directory. By default, one under `tunery-results` that is named after the arguments.
        quick: Whether to run a reduced version, on generated instances.
        data: The directory that holds the public instance files. By default, `$TUNERY_DATA`.
        seed: The seed of every tuning.
        workers: The number of cores to use. By default, all.
        scheduler: A Dask scheduler's address or file, a cluster or a client, to execute the runs on.
        options: The study's options.
        plugins: Python files, modules or objects with hooks, in addition to the installed plugins.
        progress: Whether to show progress on stderr.

    Returns:
        The saved report.

    Raises:
        InputError: The study or an option is unknown, or a public instance file is missing.
    """
    study_class = Registry(plugins).get("study", name)
    with prefix_errors_with(f"study '{name}'"):
        experiment = build_from_options(
            study_class, resolve_path_options(Path.cwd(), study_class, options or {})
        )
    directory = Path(out) if out is not None else get_default_directory(name, [experiment, quick, seed])
    data = data or os.environ.get("TUNERY_DATA")
    data_directory = Path(data) if data else None
    with open_backend(scheduler) as backend:
        setting = StudySetting(directory, quick, data_directory, seed, workers, progress, backend.client)
        report: Report = experiment.run(setting)
    return report.save(directory)
