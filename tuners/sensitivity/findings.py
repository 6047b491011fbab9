"""The headline, tables and figure of a sensitivity analysis."""

import math
from collections.abc import Iterable

import numpy as np

from tunery.plugins.sdk import COLOURS, GREY, Figure, Finding, Note, Table, canvas, shorten_label
from tunery.tuners.sensitivity.analysis import Analysis
from tunery.tuners.sensitivity.effects import Effects

_MAX_HEADLINE_FACTORS = 3
_MAX_PLOTTED_FACTORS = 30
_MAX_LISTED_ITEMS = 8
_VARIANCE_HEADINGS = {
    "first": "first order",
    "interaction": "interaction",
    "total": "total",
    "first_spread": "spread of first order",
    "total_spread": "spread of total",
}
_MORRIS_HEADINGS = {
    "mu_star": "mu*",
    "sigma": "sigma",
    "mu": "mu",
    "mu_star_spread": "spread of mu*",
    "mu_star_noise": "mu* of noise alone",
    "share": "share",
}


def _rank_factors(effects: Effects) -> list[int]:
    return [int(j) for j in np.argsort(-effects.columns.get("mu_star", effects.share), kind="stable")]


def _format_list(words: Iterable[str]) -> str:
    items = list(words)
    if len(items) > _MAX_LISTED_ITEMS:
        items[_MAX_LISTED_ITEMS - 1 :] = [f"{len(items) - _MAX_LISTED_ITEMS + 1} more"]
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def format_headline(analysis: Analysis) -> str:
    """Summarize the most important parameters, the fixable ones and the noise."""
    effects, names = analysis.objective_effects, analysis.design.factors.names
    if effects.state == "constant":
        return f"No parameter changed the {analysis.metric}. Check that the parameters reach the target."
    if effects.state == "noise":
        return (
            f"No parameter's effect on the {analysis.metric} stands out from the noise, so none is fixed. "
            "More replicates or samples may show one."
        )
    ranking = _rank_factors(effects)
    top_factors = [
        j for j in ranking[:_MAX_HEADLINE_FACTORS] if effects.share[j] >= analysis.threshold
    ] or ranking[:1]
    if analysis.design.is_variance_based:
        measure, labels = "total effect", [f"{names[j]} ({effects.share[j]:.2f})" for j in top_factors]
    else:
        measure, labels = "mu*", [f"{names[j]} ({effects.columns['mu_star'][j]:.3g})" for j in top_factors]
    fixable = analysis.screening.fixable
    sentences = [
        f"By {measure}, the {analysis.metric} depends most on {_format_list(labels)}.",
        f"Can be fixed, as checked by direct runs: {_format_list(fixable)}."
        if fixable
        else "No parameter was shown to be fixable.",
    ]
    if math.isnan(effects.noise):
        sentences.append("Noise was not measured, so it may show as interaction; two replicates measure it.")
    elif effects.noise >= 0.005:
        sentences.append(f"Noise is {effects.noise:.0%} of the variance, and is not counted as interaction.")
    return " ".join(sentences)


def build_findings(analysis: Analysis) -> list[Finding]:
    """Build the figure, the tables and the note on the method."""
    findings: list[Finding] = (
        [_plot_indices(analysis)] if analysis.objective_effects.state == "measured" else []
    )
    findings.append(_build_index_table(analysis))
    if len(by_instance := analysis.by_metric[analysis.metric].by_instance) > 1:
        findings.append(_build_comparison_table(analysis, "instance", by_instance))
    by_metric = {metric: effects.overall for metric, effects in analysis.by_metric.items()}
    findings.append(_build_comparison_table(analysis, "metric", by_metric))
    return [*findings, Note("How the sensitivity was measured", " ".join(_describe_method(analysis)))]


def _round_statistic(key: str, value: float) -> float:
    return float(f"{value:.4g}") if key.startswith(("mu", "sigma")) else round(float(value), 3)


def _build_index_table(analysis: Analysis) -> Table:
    effects, screening = analysis.objective_effects, analysis.screening
    headings = _VARIANCE_HEADINGS if analysis.design.is_variance_based else _MORRIS_HEADINGS
    advice = {name: f"fix at {value}" for name, value in screening.fixable.items()}
    advice |= {name: f"keep: {reason}" for name, reason in screening.kept.items()}
    names = analysis.design.factors.names
    rows = [
        [
            names[j],
            *(_round_statistic(key, effects.columns[key][j]) for key in headings),
            advice.get(names[j], "keep"),
        ]
        for j in _rank_factors(effects)
    ]
    legend = (
        "Shares of the variance that the parameters cause."
        if analysis.design.is_variance_based
        else f"mu* is the mean absolute change in {analysis.metric} over a whole range; sigma, its "
        "standard deviation, shows curvature or interaction; share is the fraction of all squared changes."
    )
    text = f"{legend} The spread is {analysis.design.spread_description}. It is not a confidence interval."
    return Table("Sensitivity", ["parameter", *headings.values(), "advice"], rows, text)


def _build_comparison_table(analysis: Analysis, kind: str, effects_by_label: dict[str, Effects]) -> Table:
    key, measure = ("total", "Total effects") if analysis.design.is_variance_based else ("mu_star", "mu*")
    order, names = _rank_factors(analysis.objective_effects), analysis.design.factors.names
    rows = [
        [
            label,
            _round_statistic("noise", effects.noise),
            *(_round_statistic(key, effects.columns[key][j]) for j in order),
        ]
        for label, effects in effects_by_label.items()
    ]
    columns = [kind, "noise share", *(names[j] for j in order)]
    return Table(f"Sensitivity by {kind}", columns, rows, f"{measure}, from the same runs.")


def _describe_method(analysis: Analysis) -> list[str]:
    observations, factors = analysis.observations, analysis.design.factors
    replicate_count, _, _, slot_count = observations.costs.shape
    instance_count = analysis.scenario_instance_count
    sentences = [
        f"{analysis.method_label} ran {len(observations.configs):,} points with {replicate_count} "
        f"replicate{'s' * (replicate_count > 1)}, on {observations.instance_count:,} of {instance_count:,} "
        f"instance{'s' * (instance_count > 1)}."
    ]
    if not observations.is_crossed:
        sentences.append(
            f"Each trajectory ran on {slot_count} of them, so sigma includes the differences between instances, "
            "and there are no results by instance."
        )
    if observations.block_count < analysis.design.plan.blocks:
        sentences.append(f"The budget ended before the planned {analysis.design.plan.point_count:,} points.")
    if evidence := analysis.screening.evidence:
        sentences.append(
            f"Fixing was checked on {evidence.pairs:,} new random configs ({evidence.runs:,} runs): the mean "
            f"squared change in the {analysis.metric} is at most {evidence.loss_bound:.1%} of the measured "
            f"variance. An effect confined to less than {1 - 0.05 ** (1 / evidence.pairs):.1%} of the configs "
            "or runs can be missed (95% confidence)."
        )
    if factors.fixed_values:
        sentences.append(
            f"Held constant: {_format_list(f'{name}={value}' for name, value in factors.fixed_values.items())}."
        )
    if analysis.forbidden_count:
        sentences.append(
            f"{analysis.forbidden_count:,} forbidden points were moved to the nearest valid config, so "
            "parameters that share a constraint also share some of their effect."
        )
    if failure_rate := observations.is_failed.mean():
        is_imputed = np.isinf(observations.costs).any()
        treatment = (
            "were imputed as the worst success on their instance" if is_imputed else "count at their penalty"
        )
        sentences.append(f"{failure_rate:.2%} of the runs failed or timed out; they {treatment}.")
    if incomplete := [name for name, values in observations.metrics.items() if np.isnan(values).any()]:
        sentences.append(
            f"Missing values of {_format_list(incomplete)} were imputed as the instance's median."
        )
    if (analysis.active_fractions < 1).any():
        sentences.append(
            "A conditional parameter has no effect while inactive, and interacts with its parent."
        )
    return sentences


def _plot_indices(analysis: Analysis) -> Figure:
    effects, names = analysis.objective_effects, analysis.design.factors.names
    order = _rank_factors(effects)[:_MAX_PLOTTED_FACTORS]
    columns = {key: column[order] for key, column in effects.columns.items()}
    x = np.arange(len(order))
    with canvas(min(9.0, 3.5 + 0.55 * len(order)), 3.6) as figure:
        axes = figure.subplots()
        if analysis.design.is_variance_based:
            axes.bar(x, columns["first"], 0.7, label="first order")
            axes.bar(x, columns["interaction"], 0.7, columns["first"], color=COLOURS[4], label="interaction")
            axes.errorbar(x, columns["total"], columns["total_spread"], fmt="none", ecolor="black", lw=1)
            axes.set_ylabel(f"share of the variance of {shorten_label(analysis.metric)}")
        else:
            axes.bar(x - 0.2, columns["mu_star"], 0.4, label="mu*")
            axes.bar(x + 0.2, columns["sigma"], 0.4, color=COLOURS[4], label="sigma")
            axes.errorbar(x - 0.2, columns["mu_star"], columns["mu_star_spread"], fmt="none", ecolor="black")
            if (columns["mu_star_noise"] > 0).any():
                axes.hlines(columns["mu_star_noise"], x - 0.45, x + 0.05, GREY, label="mu* of noise")
            axes.set_ylabel(f"change in {shorten_label(analysis.metric)}")
        axes.set_xticks(x, [shorten_label(names[j]) for j in order], rotation=35, ha="right")
        axes.set_ylim(bottom=0)
        figure.legend(loc="outside upper right", ncols=3)
        truncation_note = (
            f"The {_MAX_PLOTTED_FACTORS} largest of {len(names)}. "
            if len(names) > _MAX_PLOTTED_FACTORS
            else ""
        )
        spread = (
            f"Whiskers are {analysis.design.spread_description}."
            if analysis.observations.block_count > 1
            else ""
        )
        return Figure.of(f"What the {analysis.metric} depends on", figure, f"{truncation_note}{spread}")
