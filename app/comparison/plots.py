"""The figures of a comparison. Each function draws on the `figure` passed to it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from tunery.comparison.ranking import TunerRanking
from tunery.comparison.regret import ScenarioScores
from tunery.core.io.figures import COLOURS, GREY, shorten_label
from tunery.core.stats.crossed_effects import CrossedMean
from tunery.core.stats.ranking import Floats

_LINE_STYLES = ("-", "--", ":", "-.")
_OUTCOME_STYLES = {
    "better": ("typically better", "^", "black"),
    "worse": ("typically worse", "v", GREY),
    "split": ("ranks and means disagree", "x", "black"),
    "level": ("no detectable difference", "_", GREY),
}


def _get_colour(tuner_index: int) -> str:
    return COLOURS[tuner_index % len(COLOURS)]


def draw_regrets(figure: Figure, ranking: TunerRanking) -> None:
    """Draw each tuner's regrets, with their mean and its intervals."""
    axes = figure.subplots()
    jitter = np.linspace(-0.22, 0.22, ranking.unit_count)
    for row, (tuner_index, regret) in enumerate(zip(ranking.order.tolist(), ranking.regrets, strict=True)):
        axes.scatter(ranking.scores[:, row], row + jitter, 10, color=GREY, alpha=0.6, linewidths=0)
        for high, width in ((regret.high, 0.8), (ranking.typical_regrets[row].high, 3)):
            axes.hlines(row, regret.low, high, color=_get_colour(tuner_index), linewidth=width)
        axes.plot(regret.mean, row, "o", color=_get_colour(tuner_index))
    axes.set_yticks(range(len(ranking.labels)), [shorten_label(label, 36) for label in ranking.labels])
    axes.set(xlabel="regret (lower is better)", ylim=(len(ranking.labels) - 0.5, -0.5))


def draw_mean_ranks(figure: Figure, ranking: TunerRanking) -> None:
    """Draw each tuner's mean rank beside a grid of the pairwise tests.

    The bars of a critical-difference diagram cannot show these tests: two tuners can differ while a third,
    with a more distant mean rank, differs from neither.
    """
    count = len(ranking.labels)
    rank_axes, grid_axes = figure.subplots(1, 2, sharey=True)
    rank_axes.hlines(range(count), 1, ranking.mean_ranks, color=GREY, linewidth=0.6)
    colours = [_get_colour(index) for index in ranking.order.tolist()]
    rank_axes.scatter(ranking.mean_ranks, range(count), color=colours, zorder=3, clip_on=False)
    labels = [f"{shorten_label(label, 36)} ({row + 1})" for row, label in enumerate(ranking.labels)]
    rank_axes.set_yticks(range(count), labels)
    rank_axes.set(xlabel="mean rank (lower is better)", xlim=(1, count), ylim=(count - 0.5, -0.5))
    pairs = [*ranking.pairs, *(pair.swap_tuners() for pair in ranking.pairs)]
    for outcome, (label, marker, colour) in _OUTCOME_STYLES.items():
        if coordinates := [(pair.second, pair.first) for pair in pairs if pair.outcome == outcome]:
            columns, rows = zip(*coordinates, strict=True)
            grid_axes.scatter(columns, rows, marker=marker, color=colour, label=label)
    grid_axes.set_xticks(range(count), [str(column + 1) for column in range(count)])
    grid_axes.set(xlabel="against tuner", xlim=(-0.5, count - 0.5))
    grid_axes.tick_params(left=False)
    grid_axes.spines["left"].set_visible(False)
    figure.legend(loc="outside upper right", ncols=len(_OUTCOME_STYLES))


def draw_anytime(figure: Figure, scores: ScenarioScores, labels: Sequence[str], checkpoints: int) -> None:
    """Draw the anytime regret curves by runs and by time, and the final regret by budget."""
    tunings = [tuning for tuning in scores.finished if tuning["budget"] == len(scores.budgets) - 1]
    names = [scores.unit, "seconds" if scores.unit == "runs" else "runs"]
    panels = figure.subplots(1, 2 + (len(scores.budgets) > 1), sharey=True)
    for axes, name in zip(panels, names, strict=False):
        end = scores.budgets[-1] if name == scores.unit else max(tuning[name] for tuning in tunings)
        steps = np.linspace(0, end, checkpoints + 1 if name == scores.unit else 41)
        _draw_bands(axes, steps, scores.compute_anytime_regrets(name, steps), labels, "steps-post")
        axes.set_xlabel("seconds of tuning" if name == "seconds" else name.replace("_", " "))
    if len(scores.budgets) > 1:
        _draw_bands(panels[2], *scores.compute_budget_curves(checkpoints), labels, "default")
        panels[2].set(xscale="log", xlabel=f"budget in {scores.unit.replace('_', ' ')}")
        panels[2].set_xticks(scores.budgets, [f"{budget:g}" for budget in scores.budgets])
        panels[2].minorticks_off()
    # The start, where every tuner has only the default, would compress the range in which the tuners differ.
    later_regrets = scores.compute_anytime_regrets(
        scores.unit, scores.budgets[-1] * np.array([0.25, 0.5, 1])
    ).mean(axis=3)
    final = scores.final_regrets.mean(axis=3)
    top = 1.6 * max(np.nan_to_num(later_regrets).mean(axis=0).max(), np.nan_to_num(final).mean(axis=1).max())
    bottom = min(0.0, float(np.nanmin(final)))
    panels[0].set(ylabel="regret", ylim=(bottom, min(max(top, bottom + 0.01), panels[0].get_ylim()[1])))
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=min(len(labels), 4)
    )


def _draw_bands(axes: Axes, steps: Floats, curves: Floats, labels: Sequence[str], style: str) -> None:
    for tuner_index, label in enumerate(labels):
        if not np.isnan(curve := curves[:, tuner_index].mean(axis=2)).any():
            mean, low, high = np.array([CrossedMean(column).compute_interval() for column in curve.T]).T
            line = _LINE_STYLES[tuner_index // len(COLOURS) % len(_LINE_STYLES)]
            axes.plot(
                steps,
                mean,
                line,
                color=_get_colour(tuner_index),
                drawstyle=style,
                label=f" {shorten_label(label)}",
            )
            step: Literal["post"] | None = "post" if style == "steps-post" else None
            axes.fill_between(
                steps, low, high, color=_get_colour(tuner_index), alpha=0.15, linewidth=0, step=step
            )
