"""A finished comparison, read from its directory: verdict, tables, figures and report."""

import itertools
import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from tunery.comparison import plots, tables
from tunery.comparison.ranking import TunerRanking
from tunery.comparison.regret import ScenarioScores
from tunery.core.engine.trials import Stream, TrialSequence, make_generator
from tunery.core.errors import StorageError
from tunery.core.findings import Figure, Finding, Table
from tunery.core.io.figures import canvas
from tunery.core.io.files import open_atomic
from tunery.reporting import wording
from tunery.reporting.page import Report, Section
from tunery.reporting.table_writers import WRITERS

MANIFEST_FILE_NAME = "comparison.json"
FORMAT_VERSION = 2
_MAX_SCENARIO_VERDICTS = 8


class Comparison:
    """A stored comparison of tuners. Opening it executes nothing from its directory.

    Within a scenario, repeats and test instances are treated as random. Across scenarios, the statistical unit
    is the scenario.

    Args:
        folder: The comparison's directory.

    Attributes:
        folder: That directory, as an absolute path.
        labels: The tuners' labels, in the order given.

    Raises:
        StorageError: If `comparison.json` is missing, damaged or from a newer version.
    """

    def __init__(self, folder: str | os.PathLike[str] | Comparison) -> None:
        self.folder: Path = folder.folder if isinstance(folder, Comparison) else Path(folder).absolute()
        path = self.folder / MANIFEST_FILE_NAME
        try:
            self._manifest = manifest = json.loads(path.read_text("utf-8"))
            if manifest["format"] not in (1, FORMAT_VERSION):
                raise StorageError(
                    f"{path}: it has format {manifest['format']}, from a newer tunery. Upgrade tunery."
                )
            if manifest["format"] == 1:
                _migrate_format_1(manifest)
        except OSError, ValueError, KeyError:
            raise StorageError(
                f"{path} is missing or damaged. Remove it and repeat the comparison's command."
            ) from None
        self.labels = list(manifest["tuners"])
        self._scenarios = [
            ScenarioScores(
                description,
                [tuning for tuning in manifest["cells"] if tuning["scenario"] == index],
                self.labels,
                manifest["repeats"],
            )
            for index, description in enumerate(manifest["scenarios"])
        ]

    @cached_property
    def _overall_ranking(self) -> TunerRanking:
        if len(self._scenarios) == 1:
            return self._scenarios[0].ranking
        regrets = np.array([scores.full_budget_regrets.mean(axis=(0, 2)) for scores in self._scenarios])
        margins = np.array([scores.margins for scores in self._scenarios], dtype=float).min(axis=0)
        return TunerRanking(regrets, self.labels, "scenario", margins)

    @property
    def ranking(self) -> list[dict[str, Any]]:
        """A record per tuner at the largest budget, best first. Tuners that failed come last.

        The keys are `tuner`, `failed`, `regret`, `low`, `high`, `typical_high` and `mean_rank`.
        """
        return self._overall_ranking.ranking()

    @property
    def verdict(self) -> str:
        """Which tuners differ, and the limits of that claim, as sentences."""
        lines = [self._overall_ranking.verdict()]
        if 1 < len(self._scenarios) <= _MAX_SCENARIO_VERDICTS:
            lines += [f"{scores.name}: {scores.ranking.verdict()}" for scores in self._scenarios]
        rates = np.mean([scores.failure_rates[-1].mean(axis=0) for scores in self._scenarios], axis=0)
        if failure_notes := [
            f"{label} {rate:.1%}" for label, rate in zip(self.labels, rates, strict=True) if rate > 0
        ]:
            lines.append(
                f"Test runs that failed or timed out, and count with a penalty: {', '.join(failure_notes)}."
            )
        if seen_names := [scores.name for scores in self._scenarios if scores.description["seen_in_tuning"]]:
            lines.append(f"Test instances were also tuned on in: {', '.join(seen_names)}.")
        return "\n".join(lines)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables as data frames, by title."""
        return {title: table.frame for title, table in self.raw_tables.items()}

    @property
    def test_costs(self) -> pd.DataFrame:
        """Every test run of each tuning's result, in the user's direction. A round has each instance once."""
        rows = [
            (
                scores.name,
                self.labels[tuning["tuner"]],
                scores.budgets[tuning["budget"]],
                tuning["repeat"] + 1,
                trial + 1,
                trial // scores.description["test_instances"] + 1,
                np.nan if cost is None else scores.description["sign"] * cost,
            )
            for scores in self._scenarios
            for tuning in scores.finished
            for trial, cost in enumerate(tuning["points"][-1]["costs"])
        ]
        return pd.DataFrame(rows, columns=["scenario", "tuner", "budget", "repeat", "trial", "round", "cost"])

    @cached_property
    def raw_tables(self) -> dict[str, Table]:
        """The report's tables with their notes, by title."""
        overall, scenarios = self._overall_ranking, self._scenarios
        all_tables = [overall.make_ranking_table("Ranking"), overall.make_pair_table("Pairwise tests")]
        all_tables += [
            tables.make_match_table(scenarios, overall, self._manifest["checkpoints"]),
            tables.make_overhead_table(self._manifest),
        ]
        all_tables += [tables.make_scenario_table(scenarios), tables.make_anchor_table(scenarios)]
        if len(scenarios) > 1:
            all_tables += [
                scores.ranking.make_pair_table(f"Pairwise tests on {scores.name}") for scores in scenarios
            ]
        all_tables += [tables.make_settings_table(self._manifest), tables.make_tuning_table(scenarios)]
        return {table.title: table for table in all_tables}

    @property
    def summary(self) -> dict[str, Any]:
        """The verdict, ranking and tables as JSON data, which `tunery compare --json` prints."""
        rows = {title: table.records for title, table in self.raw_tables.items()}
        return {"verdict": self.verdict, "ranking": self.ranking, "tables": rows, "out": str(self.folder)}

    def _iterate_figures(self) -> Iterator[tuple[str, float, Callable[[Any], None], str]]:
        """Yield each figure's title, height, drawing function and caption."""
        overall, count = self._overall_ranking, len(self._overall_ranking.labels)
        if count:
            caption = (
                f"Each grey dot is a {overall.unit}. The thin bar is the mean's 95% interval; the thick one "
                "leaves out stuck tunings that are too rare to have been seen."
            )
            yield "Regret", 0.9 + 0.4 * count, partial(plots.draw_regrets, ranking=overall), caption
        if count > 1:
            caption = "The grid shows the corrected pairwise tests, for the row's tuner against the column's."
            yield (
                "Mean ranks",
                1.1 + 0.35 * count,
                partial(plots.draw_mean_ranks, ranking=overall),
                caption,
            )
        for scores in self._scenarios:
            if scores.ranking.labels:
                draw = partial(
                    plots.draw_anytime,
                    scores=scores,
                    labels=self.labels,
                    checkpoints=self._manifest["checkpoints"],
                )
                caption = (
                    "Test regret of each recommendation; the default's before the first. The bands are "
                    f"pointwise 95% intervals for typical tunings{scores.regret_scope}."
                )
                yield f"Progress on {scores.name}", 3.2, draw, caption

    def report(self, figure_directory: Path | None = None) -> Report:
        """Build the report.

        Args:
            figure_directory: If set, each figure is also written to this directory as SVG and PDF.

        Returns:
            The report, which `write_html` saves.
        """
        figures: list[Figure] = []
        for title, height, draw, caption in self._iterate_figures():
            with canvas(9, height) as figure:
                draw(figure)
                figures.append(Figure.of(title, figure, caption))
                if figure_directory is not None:
                    with open_atomic(figure_directory / f"{_to_file_stem(title)}.svg") as file:
                        file.write(figures[-1].svg)
                    figure.savefig(figure_directory / f"{_to_file_stem(title)}.pdf", bbox_inches="tight")
        progress: list[Finding] = [figure for figure in figures if figure.title.startswith("Progress")]
        ranking, pairs, match, costs, *details, settings, _ = self.raw_tables.values()
        sections = [
            Section(
                "Who is best",
                findings=[ranking, *(figure for figure in figures if figure not in progress), pairs],
            ),
            Section("Over the budget", findings=[*progress, match]),
            Section("What the tuners cost", findings=[costs]),
            Section("Each scenario", findings=details),
            Section("To repeat it", findings=[settings]),
        ]
        names = [scores.name for scores in self._scenarios]
        subject = ", ".join(names) if len(names) <= 4 else f"{len(names)} scenarios"
        return Report(f"{len(self.labels)} tuners on {subject}", self.verdict, sections)

    def save(self) -> Path:
        """Write report.html, every table as CSV, Markdown and LaTeX, and every figure as SVG and PDF.

        Returns:
            The path of report.html.
        """
        # Delete the files of an earlier comparison, which could be mistaken for this one's, but not the user's.
        listing = self.folder / ".written"
        for name in listing.read_text("utf-8").split() if listing.exists() else ():
            if re.fullmatch(r"(tables|figures)/[\w-]+\.\w+", name):
                (self.folder / name).unlink(missing_ok=True)
        for name in ("tables", "figures"):
            (self.folder / name).mkdir(exist_ok=True)
        names = [
            f"figures/{_to_file_stem(title)}.{extension}"
            for title, *_ in self._iterate_figures()
            for extension in ("svg", "pdf")
        ]
        for (title, table), (extension, write) in itertools.product(self.raw_tables.items(), WRITERS.items()):
            names.append(f"tables/{_to_file_stem(title)}.{extension}")
            with open_atomic(self.folder / names[-1]) as file:
                write(file, table.columns, table.rows)
        with open_atomic(listing) as file:
            file.write("\n".join(names))
        return self.report(self.folder / "figures").write_html(self.folder / "report.html")

    def __repr__(self) -> str:
        ranking = self.raw_tables["Ranking"]
        return "\n\n".join(
            [
                self.verdict,
                wording.format_text_table(ranking.columns, ranking.rows),
                f"Report: {self.folder / 'report.html'}",
            ]
        )


def _migrate_format_1(manifest: dict[str, Any]) -> None:
    """Add each test trial's instance, which format 1 did not store, by drawing the trials again."""
    for description in manifest["scenarios"]:
        instances, rng = (
            list(range(description["test_instances"])),
            make_generator(manifest["seed"], Stream.TEST),
        )
        trials = TrialSequence(instances, rng, Stream.TEST).take(len(description["default"]["costs"]))
        description |= {"trial_instances": [trial.instance for trial in trials], "shared_test_seeds": True}


def _to_file_stem(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:100]
