"""The figures of a tuning's report."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from tunery.core.findings import Figure, Finding
from tunery.core.io.figures import COLOURS, GREY, canvas, shorten_label
from tunery.core.space import Choice, Numeric, Parameter
from tunery.core.stats.ranking import Floats, Indices
from tunery.core.storage import StoreReader
from tunery.results.result import Result
from tunery.results.tables import compute_user_cost

_TUNED_COLOUR = COLOURS[0]
_DEFAULT_COLOUR = COLOURS[1]
_FEW_RUNS_RGB = (0.70, 0.73, 0.77)
_MANY_RUNS_RGB = (0.02, 0.08, 0.18)
_MAX_LABELLED_INSTANCES = 30
_MAX_CONFIGS = 1500
_MAX_PARAMETERS = 30
_MAX_COLUMNS = 3
_MAX_TICKS = 12


def plot_final_test(result: Result) -> list[Finding]:
    """Plot the mean test costs of the tuned config and the default on each instance, and their differences."""
    test = result.summary["test"]
    if not (rows := sorted(test["by_instance"], key=lambda row: row["default"])):
        return []
    tuned_costs = np.array([row["tuned"] for row in rows])
    default_costs = np.array([row["default"] for row in rows])
    has_labels = len(rows) <= _MAX_LABELLED_INSTANCES
    y, marker_size = np.arange(len(rows)), 22 if has_labels else 6
    with canvas(8, min(2.0 + 0.16 * len(rows), 6)) as figure:
        cost_axes, difference_axes = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        cost_axes.hlines(y, tuned_costs, default_costs, color="#d0d4d9", zorder=0)
        cost_axes.scatter(default_costs, y, marker_size, color=_DEFAULT_COLOUR, marker="s", label="default")
        cost_axes.scatter(tuned_costs, y, marker_size, color=_TUNED_COLOUR, label="tuned")
        cost_axes.set_xlabel(f"mean {test['objective']}")
        if has_labels:
            cost_axes.set_yticks(y, [shorten_label(row["instance"]) for row in rows])
        else:
            cost_axes.set(yticks=[], ylabel="test instances")
        difference_axes.axvline(0, color="black", linewidth=0.8)
        if test["interval"][0] is not None:
            difference_axes.axvspan(
                *test["interval"],
                color=_TUNED_COLOUR,
                alpha=0.15,
                linewidth=0,
                label="95% interval of the mean",
            )
        difference_axes.axvline(test["difference"], color=_TUNED_COLOUR, linewidth=1, label="mean difference")
        difference_axes.scatter(tuned_costs - default_costs, y, marker_size, color=GREY)
        difference_axes.set_xlabel("tuned minus default")
        figure.legend(loc="outside upper center", ncols=4)
        return [Figure.of("", figure, "Each row is a test instance; both configs ran on the same seeds.")]


def plot_trajectory(result: Result, store: StoreReader) -> list[Finding]:
    """Plot the incumbent's training cost against the number of runs."""
    trajectory = store.get_trajectory()
    objective, cutoff = result.info.objective, result.info.cutoff
    costs_by_config: dict[int, dict[tuple[int, int], float]] = defaultdict(dict)
    for run in store.get_config_runs({point.config_id for point in trajectory}):
        if (cost := compute_user_cost(objective, run, cutoff)) is not None:
            costs_by_config[run.config_id][run.instance, run.seed] = cost
    if not trajectory or not (final_costs := costs_by_config[trajectory[-1].config_id]):
        return []
    # Incumbents ran on different trials, so each is plotted by its paired difference from the final one.
    final_mean = float(np.mean(list(final_costs.values())))
    run_counts, means = [], []
    for point in trajectory:
        costs = costs_by_config[point.config_id]
        if differences := [
            cost - final_costs[trial] for trial, cost in costs.items() if trial in final_costs
        ]:
            run_counts.append(point.runs)
            means.append(final_mean + np.mean(differences))
    with canvas(8, 2.8) as figure:
        axes = figure.subplots()
        axes.step([*run_counts, result.runs], [*means, means[-1]], where="post", color=_TUNED_COLOUR)
        axes.plot(run_counts, means, "o", color=_TUNED_COLOUR, markersize=4)
        axes.set(
            xlabel="runs", ylabel=f"mean {objective.get_label(cutoff)}", xlim=(0, 1.02 * max(result.runs, 1))
        )
        caption = (
            "The incumbent as the budget was spent, compared with the final one on the training trials that they "
            "share. Training costs are optimistic, because these configs were selected on them."
        )
        return [Figure.of("", figure, caption)]


def plot_sampled_values(result: Result, store: StoreReader) -> list[Finding]:
    """Plot, for each parameter, the value of every config against the number of its first run."""
    # Configs with more runs are drawn last, on top.
    totals = sorted(store.get_config_totals(), key=lambda each: (each.run_count, each.first_run_id))
    if not totals or not (parameters := result.space.tunable[:_MAX_PARAMETERS]):
        return []
    caption = "Each dot is a config, at its first run; darker ones received more runs."
    if len(totals) > _MAX_CONFIGS:
        caption += f" An even sample of {_MAX_CONFIGS:,} of the {len(totals):,} configs is shown."
        totals = [totals[i] for i in np.linspace(0, len(totals) - 1, _MAX_CONFIGS).astype(int)]
    if len(parameters) < len(result.space.tunable):
        caption += f" These are the first {len(parameters)} of {len(result.space.tunable):,} parameters."
    configs = [store.get_config(each.config_id) for each in totals]
    first_runs = np.array([each.first_run_id + 1 for each in totals])
    run_counts = np.array([each.run_count for each in totals])
    darkness = np.log(run_counts / run_counts.min()) / max(np.log(run_counts.max() / run_counts.min()), 1e-9)
    colours = np.outer(1 - darkness, _FEW_RUNS_RGB) + np.outer(darkness, _MANY_RUNS_RGB)
    reference_lines = [
        ("tuned", result.summary["best"] or {}, _TUNED_COLOUR, "-"),
        ("default", result.summary["default"], _DEFAULT_COLOUR, "--"),
    ]
    column_count = min(_MAX_COLUMNS, len(parameters))
    row_count = math.ceil(len(parameters) / column_count)
    with canvas(9, 0.6 + 1.9 * row_count) as figure:
        legend_lines: dict[str, Any] = {}
        for index, parameter in enumerate(parameters):
            axes = figure.add_subplot(row_count, column_count, index + 1)
            _draw_parameter(axes, parameter, configs, first_runs, colours)
            axes.set_xlim(-0.03 * result.runs, 1.03 * result.runs)
            if index >= len(parameters) - column_count:
                axes.set_xlabel("runs")
            for label, config, colour, style in reference_lines:
                if parameter.name in config:
                    y = parameter.to_number(config[parameter.name])
                    legend_lines[label] = axes.axhline(y, color=colour, linestyle=style, linewidth=1.2)
        figure.legend(legend_lines.values(), legend_lines.keys(), loc="outside upper center", ncols=2)
        return [Figure.of("", figure, caption)]


def _draw_parameter(
    axes: Axes, parameter: Parameter, configs: list[dict[str, Any]], first_runs: Indices, colours: Floats
) -> None:
    name = parameter.name
    values = np.array(
        [parameter.to_number(config[name]) if name in config else np.nan for config in configs], float
    )
    if isinstance(parameter, Choice):
        values += np.random.default_rng(0).uniform(-0.25, 0.25, len(values))  # jitter
        ticks = range(0, parameter.size, math.ceil(parameter.size / _MAX_TICKS))
        axes.set_yticks(ticks, [shorten_label(parameter.values[i], 12) for i in ticks])
    elif isinstance(parameter, Numeric) and parameter.log:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    elif parameter.kind == "integer":
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.scatter(first_runs, values, 9, color=colours, linewidths=0, rasterized=True)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set_title(shorten_label(name))
