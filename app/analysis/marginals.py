"""The report's findings on parameter importance and marginal effects."""

import math
from typing import Any

lazy from matplotlib.ticker import FuncFormatter, NullFormatter

from tunery.analysis.importance import Effect, Importance, estimate_importance
from tunery.core.findings import Figure, Finding, Note, Table
from tunery.core.io.figures import COLOURS, canvas, shorten_label
from tunery.core.space import Choice, Numeric
from tunery.core.storage import StoreReader

_MAX_BAR_COUNT = 20
_MAX_PANEL_COUNT = 9
#: Below this cross-validated R², no effects are reported.
_MIN_R_SQUARED = 0.1
#: Below this one, only the largest effects are reliable.
_MIN_RELIABLE_R_SQUARED = 0.5


def build_importance_findings(store: StoreReader) -> list[Finding]:
    if (importance := estimate_importance(store)) is None:
        return []
    text = (
        f"A model of {importance.config_count:,} stored configs, with no further run. Its cross-validated R² is "
        f"{importance.r_squared:.2f}: the share of the variance among configs, noise included, that it predicts "
        "without having seen them."
    )
    if importance.r_squared < _MIN_R_SQUARED:
        text += " That is too little to tell which parameters matter. Try the command sensitivity."
        return [Note("", text)]
    if importance.r_squared < _MIN_RELIABLE_R_SQUARED:
        text += " That is weak, so take only the largest effects as real."
    marginals = _plot_marginals(importance, store.get_info().cutoff)
    return [Note("", text), _plot_indices(importance), _build_table(importance), *marginals]


def _build_table(importance: Importance) -> Table:
    response = "the logarithm of the time" if importance.objective.timed else "the mean cost"
    note = (
        f"Shares of the variance of {response} over the whole space: “main” is a parameter's effect alone, and "
        "“total” adds its interactions. A conditional parameter counts only where it is active. A tuner runs few "
        "poor configs, so the model is least certain there; the commands ablate and sensitivity measure instead."
    )
    if importance.omitted_parameter_count:
        note += (
            f" The {importance.omitted_parameter_count:,} parameters that the model uses least are left out."
        )
    rows = [
        (effect.parameter.name, round(effect.main, 3), round(effect.total, 3), f"{effect.active_share:.1%}")
        for effect in importance.effects
    ]
    return Table("Importance", ["parameter", "main", "total", "active in"], rows, note)


def _plot_indices(importance: Importance) -> Figure:
    effects = importance.effects[:_MAX_BAR_COUNT]
    with canvas(7, 1.1 + 0.22 * len(effects)) as figure:
        axes, rows = figure.subplots(), range(len(effects))
        axes.barh(rows, [effect.total for effect in effects], color=COLOURS[4], label="with interactions")
        axes.barh(rows, [effect.main for effect in effects], color=COLOURS[0], label="alone")
        axes.set_yticks(rows, [shorten_label(effect.parameter.name) for effect in effects])
        axes.set(
            xlabel=f"share of the variance (cross-validated R² {importance.r_squared:.2f})",
            ylim=(len(effects) - 0.5, -0.5),
        )
        figure.legend(loc="outside upper right", ncols=2)
        return Figure.of("", figure)


def _plot_marginals(importance: Importance, cutoff: float | None) -> list[Figure]:
    if not (effects := [effect for effect in importance.effects if effect.active_share][:_MAX_PANEL_COUNT]):
        return []
    column_count = min(3, len(effects))
    row_count = math.ceil(len(effects) / column_count)
    with canvas(9, 0.4 + 1.8 * row_count) as figure:
        first_axes = None
        for index, effect in enumerate(effects, start=1):
            axes = figure.add_subplot(row_count, column_count, index, sharey=first_axes)
            first_axes = first_axes or axes
            _draw_marginal(axes, effect)
        label = importance.objective.get_label(cutoff)
        figure.supylabel(f"{'typical' if importance.objective.timed else 'mean'} {label}", size="medium")
        caption = (
            "The model's cost at each value, averaged over the other parameters where this one is active."
        )
        return [Figure.of("Marginal effects", figure, caption)]


def _draw_marginal(axes: Any, effect: Effect) -> None:
    parameter = effect.parameter
    if isinstance(parameter, Choice):
        axes.plot(effect.costs, "o")
        labels = [shorten_label(value, 12) for value in effect.values]
        axes.set_xticks(range(len(labels)), labels, rotation=45 if sum(map(len, labels)) > 28 else 0)
        axes.margins(x=0.15)
    elif isinstance(parameter, Numeric):
        axes.plot(effect.values, effect.costs, "o-", markersize=3)
        if parameter.is_dependent:
            axes.set_xlabel("fraction of its range")
        elif parameter.log:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
    suffix = f" (active in {effect.active_share:.0%})" if effect.active_share < 1 else ""
    axes.set_title(shorten_label(parameter.name) + suffix)
