"""Pinel, Danoy and Bouvry (2011): a sensitivity analysis of PA-CGA's parameters with Fast99."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

lazy import pandas as pd

import tunery

INSTANCES = ("u_c_hihi", "u_c_lolo")
#: The paper does not give the values at which it fixes local search. These are the midpoints of its ranges.
FIXED_LOCAL_SEARCH = {"p_search": 0.55, "iter_search": 5, "load_search": 0.5}
#: The most influential parameters according to the paper's text, by instance and whether local search is fixed.
PAPER_RANKINGS = {
    ("u_c_hihi", False): ["iter_search", "p_search", "p_crossover"],
    ("u_c_lolo", False): ["iter_search", "p_search", "side"],
    ("u_c_hihi", True): ["p_crossover"],
    ("u_c_lolo", True): ["side", "p_crossover"],
}

# A dataclass evaluates its annotations, and the alias keeps that from importing pandas.
type IndexTable = pd.DataFrame


@dataclass(frozen=True)
class InstanceAnalysis:
    """The sensitivity indices of one variant of PA-CGA on one instance.

    Attributes:
        instance: One of `INSTANCES`.
        has_min_min: Whether the initial population contains the Min-min individual.
        is_search_fixed: Whether local search is fixed at `FIXED_LOCAL_SEARCH`.
        indices: A row per parameter, by descending first-order index.
        noise: The fraction of a run's variance that is noise.
    """

    instance: str
    has_min_min: bool
    is_search_fixed: bool
    indices: IndexTable
    noise: float

    @property
    def paper_ranking(self) -> list[str]:
        return PAPER_RANKINGS[self.instance, self.is_search_fixed]

    @property
    def labels(self) -> list[str]:
        return [
            self.instance,
            "yes" if self.has_min_min else "no",
            "fixed" if self.is_search_fixed else "varied",
        ]

    def has_paper_ranking(self, rank_count: int) -> bool:
        """Return whether the first `rank_count` parameters of the paper's ranking lead ours, in order."""
        expected = self.paper_ranking[:rank_count]
        ranking = self.indices[self.indices["first"] > 0].index
        return list(ranking[: len(expected)]) == expected

    def format_ranking(self, rank_count: int) -> str:
        """List the first `rank_count` parameters with their first-order indices, if those are positive."""
        leading = self.indices["first"].head(rank_count)
        return (
            ", ".join(f"{name} {index:.2f}" for name, index in leading.items() if index > 0) or "only noise"
        )


@dataclass(frozen=True)
class PaCgaSensitivity:
    """Which of PA-CGA's parameters matter, with and without the Min-min individual (Pinel et al., 2011)."""

    def run(self, setting: tunery.StudySetting) -> tunery.Report:
        """Run Fast99 on the four variants of PA-CGA, and compare the rankings with the paper's."""
        analyses = []
        run_count = 0
        for is_search_fixed in (False, True):
            for has_min_min in (False, True):
                result = _run_fast99(setting, has_min_min=has_min_min, is_search_fixed=is_search_fixed)
                run_count += result.runs
                effects_by_instance = result.get_effects("makespan")["instances"]
                for instance, (name, effects) in zip(INSTANCES, effects_by_instance.items(), strict=True):
                    indices = result.table("makespan", name).sort_values(
                        "first", ascending=False, kind="stable"
                    )
                    analyses.append(
                        InstanceAnalysis(instance, has_min_min, is_search_fixed, indices, effects["noise"])
                    )
        return build_report(analyses, run_count, is_quick=setting.quick)


def _run_fast99(
    setting: tunery.StudySetting, *, has_min_min: bool, is_search_fixed: bool
) -> tunery.Sensitivity:
    instances: list[Path | str]
    if setting.quick:
        instances = [f"{name}:128x8:1" for name in INSTANCES]
        sample_count = 257 if is_search_fixed else 449
        repeat_count = 1
    else:
        instances = [setting.public_file(f"{name}.0") for name in INSTANCES]
        # Both designs have 6,400 points: 5 factors x 640 samples x 2 phase shifts, and 8 factors x 800 samples.
        sample_count = 640 if is_search_fixed else 800
        repeat_count = 2 if is_search_fixed else 1
    directory_name = (
        f"{'min-min' if has_min_min else 'random'}-{'fixed-search' if is_search_fixed else 'all'}"
    )
    return tunery.sensitivity(
        "pa-cga",
        method="fast99",
        samples=sample_count,
        repeats=repeat_count,
        replicates=2 if setting.quick else 4,
        fixed=FIXED_LOCAL_SEARCH if is_search_fixed else None,
        instances=instances,
        options={"generations": 5 if setting.quick else 100, "min_min": has_min_min},
        **setting.shared(directory_name),
    )


def build_report(analyses: Sequence[InstanceAnalysis], run_count: int, *, is_quick: bool) -> tunery.Report:
    """Build the report that compares `analyses` with the paper."""
    label_columns = ["instance", "Min-min", "local search"]
    ranking_table = tunery.Table(
        "Ranking",
        [*label_columns, "ours, by first-order effect", "the paper's", "same order", "noise"],
        [
            [
                *analysis.labels,
                analysis.format_ranking(3),
                ", ".join(analysis.paper_ranking),
                "yes" if analysis.has_paper_ranking(3) else "no",
                round(analysis.noise, 3),
            ]
            for analysis in analyses
        ],
        "Noise is the fraction of one run's variance that is due to its seed and to the timing of its threads.",
    )
    index_columns = ["first", "interaction", "total", "total_with_noise"]
    index_table = tunery.Table(
        "Indices",
        [*label_columns, "parameter", *index_columns],
        [
            [*analysis.labels, name, *row.round(3)]
            for analysis in analyses
            for name, row in analysis.indices[index_columns].iterrows()
        ],
        "total_with_noise is the total index for the mean of the replicates, including their noise.",
    )
    design = (
        "This is the quick form: small generated instances and few generations. It cannot confirm the paper."
        if is_quick
        else "Each analysis has 6,400 points, with 4 runs of 100 generations at each."
    )
    sections = [
        tunery.Section(
            "Beside the paper", [f"{design} There are {run_count:,} runs in all."], [ranking_table]
        ),
        tunery.Section("Effects on the makespan", findings=[_plot_indices(analyses), index_table]),
    ]
    sentences = ["Quick form."] if is_quick else []
    sentences += [_describe_agreement(analyses, has_min_min=value) for value in (False, True)]
    return tunery.Report("Sensitivity of PA-CGA", " ".join(sentences), sections)


def _describe_agreement(analyses: Sequence[InstanceAnalysis], *, has_min_min: bool) -> str:
    selected = [item for item in analyses if item.has_min_min == has_min_min and not item.is_search_fixed]
    agreement_count = sum(analysis.has_paper_ranking(2) for analysis in selected)
    largest_effects = " and ".join(f"{item.format_ranking(1)} on {item.instance}" for item in selected)
    return (
        f"{'With' if has_min_min else 'Without'} the Min-min individual, the paper's first two ranks hold on "
        f"{agreement_count} of {len(selected)} instances; the largest first-order effect is {largest_effects}."
    )


def _plot_indices(analyses: Sequence[InstanceAnalysis]) -> tunery.Figure:
    """Plot the paper's four stacked bar charts, in one row without the Min-min individual and one with it."""
    names = sorted({name for analysis in analyses for name in analysis.indices.index})
    y_values = range(len(names))
    with tunery.canvas(10, 5.2) as figure:
        grid = figure.subplots(2, 4, sharex=True, sharey=True)
        for analysis in analyses:
            column = len(INSTANCES) * analysis.is_search_fixed + INSTANCES.index(analysis.instance)
            axes = grid[int(analysis.has_min_min), column]
            indices = analysis.indices.reindex(names)
            axes.barh(y_values, indices["first"], label="first order")
            axes.barh(
                y_values, indices["interaction"], left=indices["first"], color="#E69F00", label="interaction"
            )
            axes.set(yticks=y_values, yticklabels=names, xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
            title = f"{analysis.instance}, {'with' if analysis.has_min_min else 'without'} Min-min"
            axes.set_title(f"{title}\nlocal search fixed" if analysis.is_search_fixed else title)
        figure.supxlabel("fraction of the variance of the makespan, excluding noise", size="medium")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
        return tunery.Figure.of("First-order and interaction effects", figure)


@tunery.hookimpl
def tunery_studies() -> Mapping[str, type]:
    return {"pa-cga-sensitivity": PaCgaSensitivity}
