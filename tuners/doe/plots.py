"""The figures of the five phases."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis

from tunery.plugins.sdk import (
    COLOURS,
    GREY,
    Figure,
    Floats,
    Indices,
    canvas,
    compute_desirability,
    shorten_label,
)
from tunery.tuners.doe.clustering import Clustering
from tunery.tuners.doe.factors import Factors, fill_inactive
from tunery.tuners.doe.feature_screening import FeatureTest
from tunery.tuners.doe.optimisation import Optimum, ResponsePredictor
from tunery.tuners.doe.regression import Model

_MAX_MARKERS = 300
_TAIL_SIZE = 25
_MAX_FEATURES = 4
_MAX_FACTORS = 12
_MAX_TICKS = 30


def _subsample_ranks(sample_size: int) -> Indices:
    """Select ranks to plot: both tails in full, and evenly spaced ones in between."""
    ranks = np.arange(sample_size)
    evenly_spaced = np.linspace(0, sample_size - 1, min(sample_size, _MAX_MARKERS)).astype(np.intp)
    return np.unique(np.concatenate([ranks[:_TAIL_SIZE], evenly_spaced, ranks[-_TAIL_SIZE:]]))


def plot_feature_effects(title: str, tests: Sequence[FeatureTest]) -> Figure:
    """Plot each response against the levels of the most significant features."""
    responses = list(dict.fromkeys(test.response for test in tests))
    by_significance = sorted(tests, key=lambda test: test.adjusted_p)
    features = list(dict.fromkeys(test.design.feature for test in by_significance))[:_MAX_FEATURES]
    with canvas(1.5 + 2 * len(features), 2.2 * len(responses)) as figure:
        grid = figure.subplots(len(responses), len(features), squeeze=False, sharey="row")
        for test in tests:
            if test.design.feature in features:
                axes = grid[responses.index(test.response), features.index(test.design.feature)]
                levels = test.design.levels
                axes.plot(
                    np.repeat(levels, len(test.instance_means[0])),
                    np.ravel(test.instance_means),
                    ".",
                    color=GREY,
                )
                axes.plot(levels, np.mean(test.instance_means, axis=1), "o-")
                axes.set(xlabel=shorten_label(test.design.feature), title=f"Holm's p = {test.adjusted_p:.2g}")
        for axes, response in zip(grid[:, 0], responses, strict=True):
            axes.set_ylabel(shorten_label(response))
        return Figure.of(title, figure, "The mean of each level, and in grey of each instance.")


def plot_clusters(title: str, clustering: Clustering) -> Figure:
    """Plot the instances over the two features in which the cluster centres differ most."""
    features = clustering.features
    plotted = np.sort(np.argsort(-clustering.centres.std(axis=0), kind="stable")[:2])
    x = features.iloc[:, plotted[0]].to_numpy()
    y = features.iloc[:, plotted[1]].to_numpy() if len(plotted) > 1 else clustering.labels + 1.0
    with canvas(7, 4 if len(plotted) > 1 else 2.5) as figure:
        axes = figure.subplots()
        for cluster, representatives in enumerate(clustering.representatives):
            members, colour = clustering.get_members(cluster)[:_MAX_MARKERS], COLOURS[cluster % len(COLOURS)]
            axes.plot(x[members], y[members], "o", color=colour, markersize=4, label=f"cluster {cluster + 1}")
            axes.plot(
                x[representatives], y[representatives], "o", color=colour, markersize=10, fillstyle="none"
            )
        axes.set_xlabel(shorten_label(features.columns[plotted[0]]))
        if len(plotted) > 1:
            axes.set_ylabel(shorten_label(features.columns[plotted[1]]))
            figure.legend(loc="outside right upper")
        else:
            axes.set(
                ylabel="cluster", yticks=range(1, len(clustering) + 1), ylim=(0.5, len(clustering) + 0.5)
            )
        return Figure.of(title, figure, "Rings mark the representatives.")


def plot_diagnostics(title: str, models: Mapping[str, Model]) -> Figure:
    """Plot residuals against fitted values, the normal Q-Q plot and the Box-Cox profile of each model."""
    with canvas(9, 2.4 * len(models)) as figure:
        grid = figure.subplots(len(models), 3, squeeze=False)
        for (residual_axes, qq_axes, box_cox_axes), (metric, model) in zip(grid, models.items(), strict=True):
            residuals, fitted = model.studentised_residuals, model.values - model.residuals
            order = np.argsort(residuals, kind="stable")
            ranks = _subsample_ranks(len(order))
            plotted, quantiles = order[ranks], ndtri((ranks + 0.5) / len(order))
            residual_axes.plot(fitted[plotted], residuals[plotted], ".", markersize=3)
            if np.isfinite(limit := model.outlier_limit):
                for bound in (-limit, limit):
                    residual_axes.axhline(bound, color=GREY, linestyle=":")
            residual_axes.set(
                xlabel=f"fitted {shorten_label(metric)}, transformed", ylabel="studentised residual"
            )
            qq_axes.plot(quantiles[[0, -1]], quantiles[[0, -1]], color=GREY)
            qq_axes.plot(quantiles, residuals[plotted], ".", markersize=3)
            qq_axes.set_xlabel("normal quantile")
            _draw_box_cox_profile(box_cox_axes, model)
        text = "Residuals with the outlier limits; the normal plot; Box-Cox with its 95% limit and the power used."
        return Figure.of(title, figure, text)


def _draw_box_cox_profile(axes: Axes, model: Model) -> None:
    if model.transform.profile is None:
        axes.text(0.5, 0.5, "too little variation for Box-Cox", ha="center", color=GREY)
        axes.set_axis_off()
        return
    powers, likelihood, limit = model.transform.profile
    axes.plot(powers, likelihood)
    axes.axhline(limit, color=GREY, linestyle=":")
    axes.axvline(model.transform.power, color=COLOURS[1])
    axes.set(xlabel=f"power ({model.transform.power:g} used)", ylabel="log-likelihood")


def _rank_factors(models: Sequence[Model]) -> list[int]:
    """Rank the factors in the models by their weighted shares of the sums of squares."""
    strength: dict[int, float] = {}
    for model in models:
        sums = model.effects["sum of squares"].to_numpy()
        for term, share in zip(model.terms, sums / (sums.sum() or 1.0), strict=True):
            for j in set(term):
                strength[j] = strength.get(j, 0.0) + model.goal.weight * share
    return sorted(strength, key=lambda j: -strength[j])


def plot_main_effects(title: str, predictor: ResponsePredictor, models: Mapping[str, Model]) -> Figure:
    """Plot the partial dependence on each factor, side by side on one axis."""
    factors = predictor.factors
    plotted = sorted((_rank_factors(list(models.values())) or list(range(len(factors))))[:_MAX_FACTORS])
    background = predictor.design_points[:: max(1, len(predictor.design_points) // 500)]
    with canvas(max(4.0, 1 + 0.95 * len(plotted)), 0.8 + 1.9 * len(models)) as figure:
        axes_by_response = figure.subplots(len(models), 1, squeeze=False, sharex=True)[:, 0]
        labels = []
        for x, j in enumerate(plotted):
            levels = factors.get_levels(j, 9)
            points = np.tile(background, (len(levels), 1))
            points[:, j] = np.repeat(levels, len(background))
            predicted = predictor.predict_responses(factors.apply_conditions(points)[0])
            style = "-" if factors.has_centre[j] else "o-" if factors.is_ordered[j] else "o"
            for axes, metric in zip(axes_by_response, models, strict=True):
                means = predicted[metric].reshape(len(levels), -1).mean(axis=1)
                axes.plot(x + np.linspace(-0.35, 0.35, len(levels)), means, style, color=COLOURS[0])
                axes.set_ylabel(shorten_label(metric))
                axes.axvline(x + 0.5, color=GREY, linewidth=0.3)
            low, high = (shorten_label(factors.format_level(j, level), 7) for level in levels[[0, -1]])
            labels.append(f"{shorten_label(factors.names[j], 13)}\n{low} to {high}")
        axes_by_response[-1].set_xticks(range(len(plotted)), labels, fontsize=8)
        axes_by_response[-1].set_xlim(-0.5, len(plotted) - 0.5)
        return Figure.of(
            title, figure, "Each parameter's predicted effect, averaged over the design's points."
        )


def _select_strongest_interaction(model: Model, factors: Factors) -> list[int]:
    """Select the factors of the largest interaction, or else the two strongest factors."""
    effects = zip(model.effects["sum of squares"], model.terms, strict=True)
    interactions = [(sum_of_squares, term) for sum_of_squares, term in effects if len(set(term)) == 2]
    return list(max(interactions)[1]) if interactions else _select_strongest_factors([model], factors)


def _select_strongest_factors(models: Sequence[Model], factors: Factors) -> list[int]:
    return list(dict.fromkeys([*_rank_factors(models), *range(len(factors))]))[:2]


def plot_contours(
    title: str, predictor: ResponsePredictor, models: Mapping[str, Model], optimum: Optimum
) -> Figure:
    """Plot each response and the desirability over a pair of factors. There must be at least two factors."""
    factors = predictor.factors
    optimum_point = fill_inactive(factors.encode([optimum.config]))[0]
    panels: list[tuple[str | None, list[int]]] = [
        (metric, _select_strongest_interaction(model, factors)) for metric, model in models.items()
    ]
    panels.append((None, _select_strongest_factors(list(models.values()), factors)))
    with canvas(3.3 * len(panels), 2.8) as figure:
        for axes, (metric, pair) in zip(figure.subplots(1, len(panels)), panels, strict=True):
            x_levels, y_levels = (factors.get_levels(j, 21) for j in pair)
            points = np.tile(optimum_point, (len(x_levels) * len(y_levels), 1))
            points[:, pair] = np.column_stack([grid.ravel() for grid in np.meshgrid(x_levels, y_levels)])
            points, is_valid = factors.apply_conditions(points)
            predicted = predictor.predict_responses(points)
            values = compute_desirability(predictor.goals, predicted) if metric is None else predicted[metric]
            heights = np.ma.masked_array(values, ~is_valid).reshape(len(y_levels), -1)
            colour_map = "viridis" if metric is None or models[metric].goal.aim == "max" else "viridis_r"
            if factors.has_centre[pair].all():
                mappable = axes.contourf(x_levels, y_levels, heights, levels=9, cmap=colour_map)
            else:
                mappable = axes.pcolormesh(x_levels, y_levels, heights, cmap=colour_map)
            figure.colorbar(mappable, ax=axes)
            axes.plot(
                *optimum_point[pair],
                "*",
                color="white",
                markeredgecolor="black",
                markersize=12,
                clip_on=False,
            )
            axes.set_title("desirability" if metric is None else shorten_label(metric))
            _label_axis(axes.xaxis, factors, pair[0], x_levels)
            _label_axis(axes.yaxis, factors, pair[1], y_levels)
        text = (
            "Each response over its strongest interaction, and the desirability over the two strongest parameters. "
            "The others are at the models' optimum, which the star marks."
        )
        return Figure.of(title, figure, text)


def _label_axis(axis: Axis, factors: Factors, j: int, levels: Floats) -> None:
    ticks = levels[[0, len(levels) // 2, -1]] if factors.has_centre[j] else levels[:_MAX_TICKS]
    axis.set_ticks(ticks, [shorten_label(factors.format_level(j, tick), 9) for tick in ticks])
    axis.set_label_text(shorten_label(factors.names[j]))
