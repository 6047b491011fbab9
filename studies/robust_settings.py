"""Dobslaw (2010), part II: does the "robust" setting of a particle swarm perform well on each map?"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

lazy import pandas as pd

import tunery

#: The value of each of `FACTORS`.
type DesignPoint = tuple[float, ...]

MAPS = ("circle", "colonies", "uniform")
FACTORS = ["population", "iterations", "alpha", "beta"]
CORNERS = list(itertools.product((50, 150), (100, 500), (0.5, 0.99), (0.5, 0.99)))
ROBUST = (150, 500, 0.99, 0.99)
CENTRE = (100, 300, 0.75, 0.75)
CENTRE_POINT_COUNT = 3
#: The best point on each map according to the slides, and the quality of `ROBUST` relative to it, in per cent.
SLIDE_RESULTS = {
    "circle": ((150, 500, 0.5, 0.99), -6.7),
    "colonies": ((150, 500, 0.5, 0.5), -8.1),
    "uniform": (ROBUST, 0.0),
}
RUN_COLUMNS = ["map", "stage", *FACTORS, "length", "seconds"]


@dataclass(frozen=True)
class Factorial:
    """A tuner that runs the full factorial design on each map, and then confirmation runs.

    Attributes:
        repeats: The number of runs per design point.
        confirmations: The number of new seeds on which the best point and `ROBUST` are compared.
    """

    repeats: int
    confirmations: int

    varies_work: ClassVar[bool] = True

    def tune(self, engine: tunery.Engine) -> None:
        """Attach the table "Runs", with `RUN_COLUMNS`."""
        rows = []

        def measure_mean_lengths(
            instance: int, stage: str, points: Sequence[DesignPoint], trial_count: int
        ) -> dict[DesignPoint, float]:
            total_lengths = dict.fromkeys(points, 0.0)  # runs a duplicate point only once
            pairs = list(itertools.product(engine.fresh_trials(instance, trial_count), total_lengths))
            runs = engine.run(
                tunery.Request(dict(zip(FACTORS, point, strict=True)), trial) for trial, point in pairs
            )
            for (_, point), run in zip(pairs, runs, strict=True):
                rows.append([MAPS[instance], stage, *point, run.metrics["length"], run.seconds])
                total_lengths[point] += run.metrics["length"]
            return {point: total / trial_count for point, total in total_lengths.items()}

        for instance in range(len(MAPS)):
            means = measure_mean_lengths(instance, "design", CORNERS, self.repeats)
            means |= measure_mean_lengths(instance, "design", [CENTRE], CENTRE_POINT_COUNT * self.repeats)
            best_point = min(
                sorted(means), key=means.__getitem__
            )  # breaks ties as `idxmin` in the report does
            measure_mean_lengths(instance, "check", [best_point, ROBUST], self.confirmations)
        engine.attach(tunery.Table("Runs", RUN_COLUMNS, rows))


@dataclass(frozen=True)
class RobustSettings:
    """A factorial design against the robust setting of a particle swarm, on three maps (Dobslaw, 2010)."""

    confirmations: int = tunery.option(
        200,
        "The number of new seeds on which the best and the robust setting are compared.",
        ge=2,
        le=100_000,
    )

    def run(self, setting: tunery.StudySetting) -> tunery.Report:
        """Run the design and the confirmation runs, and compare the results with the slides."""
        tuner = Factorial(2, 5) if setting.quick else Factorial(5, self.confirmations)
        run_count_per_map = (len(CORNERS) + CENTRE_POINT_COUNT) * tuner.repeats + 2 * tuner.confirmations
        result = tunery.tune(
            "pso-tsp",
            tuner=tuner,
            instances=[f"{kind}:50:1" for kind in MAPS],
            options={"cpu_time": True},
            runs=len(MAPS) * run_count_per_map,
            test_trials=0,
            **setting.shared("factorial"),
        )
        runs = tunery.export(result, table="Runs")
        assert runs is not None
        return build_report(runs, is_quick=setting.quick)


def build_report(runs: pd.DataFrame, *, is_quick: bool) -> tunery.Report:
    """Build the report from a table with `RUN_COLUMNS`."""
    design_runs = runs[runs.stage == "design"]
    means_by_map = {
        name: design_runs[design_runs["map"] == name].groupby(FACTORS)[["length", "seconds"]].mean()
        for name in MAPS
    }
    confirmation_table = _build_confirmation_table(means_by_map, runs[runs.stage == "check"])
    category_table = _build_category_table(means_by_map)
    loss_count = sum(row["robust is"] == "worse" for row in confirmation_table.records)
    milliseconds = category_table.frame.pivot(index="map", columns="category", values="ms")
    min_slowdown = (milliseconds["robust"] / milliseconds["fastest"]).min()
    verdict = (
        f"{'Quick form. ' if is_quick else ''}On new seeds the design's best setting beats the robust one on "
        f"{loss_count} of {len(MAPS)} maps (the slides: 2). "
        f"The robust one takes {min_slowdown:.1f} or more times as long as the fastest (17)."
    )
    caveat = "The slides define neither the swarm nor the maps: both are tunery's design."
    sections = [
        tunery.Section("Is the robust setting the best?", [caveat], [confirmation_table]),
        tunery.Section("The design", findings=[_plot_design(means_by_map), category_table]),
    ]
    return tunery.Report("Robust settings of a particle swarm", verdict, sections)


def _select_category_points(means: pd.DataFrame) -> dict[str, Any]:
    """Return the design point of each of the slides' five categories, from the mean length and seconds."""
    return {
        "best found": means.length.idxmin(),
        "robust": ROBUST,
        "fastest": means.seconds.idxmin(),
        "centre": CENTRE,
        "best quality for time": (means.length * means.seconds).idxmin(),
    }


def _build_category_table(means_by_map: Mapping[str, pd.DataFrame]) -> tunery.Table:
    rows = []
    for name, means in means_by_map.items():
        points = _select_category_points(means)
        best_means = means.loc[points["best found"]]
        for category, point in points.items():
            point_means = means.loc[point]
            percent_differences = (100 * (best_means / point_means - 1)).round(1)
            milliseconds = round(1000 * point_means.seconds, 2)
            rows.append(
                [name, category, *point, round(point_means.length), milliseconds, *percent_differences]
            )
    return tunery.Table(
        "Settings",
        ["map", "category", *FACTORS, "length", "ms", "quality against best, %", "speed against best, %"],
        rows,
        "As on the slides, from the design's runs alone. Quality for time is 1 / (length x time).",
    )


def _build_confirmation_table(
    means_by_map: Mapping[str, pd.DataFrame], confirmation_runs: pd.DataFrame
) -> tunery.Table:
    rows = []
    for name, means in means_by_map.items():
        best_point = _select_category_points(means)["best found"]
        lengths = confirmation_runs[confirmation_runs["map"] == name].groupby(FACTORS).length
        best_lengths = lengths.get_group(best_point).to_numpy()
        robust_lengths = lengths.get_group(ROBUST).to_numpy()
        gain = tunery.mean_interval(100 * (best_lengths - robust_lengths) / robust_lengths.mean())
        if gain.high < 0:
            finding = "worse"
        elif gain.low > 0:
            finding = "better"
        else:
            finding = "no detectable difference"
        label = _format_point(best_point)
        if tie_count := int((means.length == means.length.min()).sum()) - 1:
            label += f" (and {tie_count} more)"
        slide_point, slide_gain = SLIDE_RESULTS[name]
        rounded_gain = [round(value, 1) for value in gain]
        rows.append([name, label, *rounded_gain, finding, _format_point(slide_point), slide_gain])
    return tunery.Table(
        "Beside the slides",
        [
            "map",
            "best found",
            "quality of robust, %",
            "low",
            "high",
            "robust is",
            "slides: best",
            "slides: %",
        ],
        rows,
        "Settings are population, iterations, alpha and beta. The mean of the best of 17 settings has a selection "
        "bias, so it and the robust setting ran again on new seeds; the interval is over those seeds.",
    )


def _format_point(point: DesignPoint) -> str:
    return ", ".join(f"{value:g}" for value in point)


def _plot_design(means_by_map: Mapping[str, pd.DataFrame]) -> tunery.Figure:
    with tunery.canvas(9, 3.2) as figure:
        for axes, (name, means) in zip(figure.subplots(1, len(MAPS)), means_by_map.items(), strict=True):
            points = means.assign(
                ms=1000 * means.seconds, excess=100 * (means.length / means.length.min() - 1)
            )
            axes.scatter(points.ms, points.excess, 14, color="#8A8F98")
            for marker, (category, point) in zip(
                "o*v^s", _select_category_points(means).items(), strict=True
            ):
                axes.plot(*points.loc[point][["ms", "excess"]], marker, ms=9, mfc="none", label=category)
            axes.set_yscale("symlog", linthresh=1, linscale=0.5)
            axes.set(title=name, xlabel="ms per run", ylim=(-0.3, 500))
            axes.yaxis.set_major_formatter("{x:g}")
        figure.supylabel("% longer than the best found", size="medium")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
        return tunery.Figure.of("", figure, "Each dot is one of the 17 settings, at its mean in the design.")


@tunery.hookimpl
def tunery_studies() -> Mapping[str, type]:
    return {"robust-settings": RobustSettings}
