"""The notes, tables, figures and JSON data that record each phase's decisions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tunery.plugins.sdk import Engine, Finding, Note, Table
from tunery.tuners.doe import plots
from tunery.tuners.doe.clustering import Clustering
from tunery.tuners.doe.confirmation import Confirmation
from tunery.tuners.doe.diagnostics import ANOVA_COLUMNS
from tunery.tuners.doe.experiment_runner import OutlierCounts
from tunery.tuners.doe.feature_screening import FeatureScreening, FeatureTest
from tunery.tuners.doe.optimisation import Optimum, ResponsePredictor
from tunery.tuners.doe.options import DoeOptions
from tunery.tuners.doe.planning import ExperimentPlan, format_resolution
from tunery.tuners.doe.random_instances import GENERAL_P
from tunery.tuners.doe.regression import Model
from tunery.tuners.doe.screening import Screening
from tunery.tuners.doe.surface import Surface

_MAX_LISTED_NAMES = 12
_SCOPE_OF_P = "p is the paper's test, and holds only for the instances that were run."
_SCOPE_OF_GENERAL_P = (
    f"'{GENERAL_P}' treats instances as a random factor, and holds for typical instances like them: it cannot "
    "rule out that a minority of instances has a large opposite effect. Both are on the transformed scale."
)


def _format_names(names: Iterable[str]) -> str:
    names = list(names)
    suffix = f" and {len(names) - _MAX_LISTED_NAMES} more" if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix or "none"


def _describe_outliers(counts: OutlierCounts) -> str:
    if not counts.detected:
        return "There were no outliers."
    return f"Outliers: {counts.detected} detected, {counts.rerun} of them rerun."


def _describe_aliasing(terms: Sequence[str]) -> str:
    return f" These terms are aliased with others, and are omitted: {_format_names(terms)}." if terms else ""


def _describe_curvature(screening: Screening) -> str:
    if not screening.runs.factors.has_centre.any():
        return "impossible, as no parameter has a centre level"
    if any(p_value <= screening.alpha for p_value in screening.curvature.values()):
        return "significant on these instances"
    return "untested" if screening.is_curved else "not significant"


def _build_fit_table(
    title: str, models: Mapping[str, Model], curvature: Mapping[str, float] | None = None
) -> Table:
    rows = [
        {
            "response": metric,
            "transform": str(model.transform),
            "failed runs": (model.runs.find_missing(model.goal) | model.runs.is_failed).sum(),
            **model.fit,
            **({} if curvature is None else {"curvature p": curvature[metric]}),
        }
        for metric, model in models.items()
    ]
    text = (
        "R² is of the variation within instances. A failed run counts at its penalty cost, or else as the worst. "
        "The tests hold only for the instances that were run."
    )
    return Table.of(title, pd.DataFrame(rows), text)


class FindingsBuilder:
    """Collects the findings as the phases finish, so that none is lost if the budget ends early."""

    def __init__(self, options: DoeOptions, engine: Engine) -> None:
        self._options = options
        self._engine = engine
        self._summary: list[Finding] = []
        self._details: list[Finding] = []
        self._data: dict[str, Any] = {"plan": None, "significant_features": [], "clusters": []}

    def add_unusable_features(self, names: Sequence[str]) -> None:
        if names:
            text = f"Constant, or missing for some instance: {_format_names(names)}."
            self._details.append(Note("Features left out", text))

    def add_missing_plan(self, budget: int) -> None:
        text = (
            f"The remaining {budget:,} runs do not cover the smallest design, so no phase ran. "
            "The default, the initial configs and random ones were compared."
        )
        self._summary.append(Note("Plan", text))

    def add_plan(self, plan: ExperimentPlan, budget: int) -> None:
        design = plan.design
        text = (
            f"The design is {format_resolution(design)}: {len(design.corners)} corners, {len(design.centres)} "
            f"centre points and, for phase 4, {len(design.faces)} face centres. Clusters: {plan.cluster_count}. "
            f"Instances per point: {plan.blocks_per_point} of {plan.block_count}. "
            f"Replicates: {plan.replicate_count}. That is up to {plan.run_count:,} of the remaining {budget:,} "
            "runs; the rest go to outliers and confirmation."
        )
        if design.adjusted_count:
            text += f" Conditions, categories or forbidden settings moved or added {design.adjusted_count} points."
        if design.resolution is not None and design.resolution < 5:
            text += " Below resolution V, interactions are aliased."
        if plan.reductions:
            text += f" Reduced to fit the budget: {'; '.join(plan.reductions)}."
        else:
            text += " Nothing was reduced to fit the budget."
        self._summary.append(Note("Plan", text))
        self._data["plan"] = {
            "clusters": plan.cluster_count,
            "blocks": plan.block_count,
            "coverage": plan.blocks_per_point,
            "replicates": plan.replicate_count,
            "cuts": plan.reductions,
            "resolution": design.resolution,
            "points": len(design),
            "runs": plan.run_count,
        }

    def add_feature_tests(
        self, screening: FeatureScreening, tests: Sequence[FeatureTest], outlier_counts: OutlierCounts
    ) -> None:
        names, alpha = self._engine.instances, self._options.alpha
        significant = list(dict.fromkeys(test.design.feature for test in tests if test.adjusted_p < alpha))
        self._data["significant_features"] = significant
        text = f"Significant: {_format_names(significant)}."
        if screening.untested:
            text += f" Too few instances differ in {_format_names(screening.untested)} for a test."
        if not tests:
            self._details.append(Note("Phase 1: features", text))
            return
        text += f" Runs of the default on each instance: {screening.replicate_count}."
        text += f" {_describe_outliers(outlier_counts)}"
        test_columns = ["feature", "response", "transform", "F", "p", "Holm's p", "significant"]
        test_rows = [
            (
                test.design.feature,
                test.response,
                str(test.anova.transform),
                test.anova.table["F"][0],
                test.anova.p,
                test.adjusted_p,
                test.adjusted_p < alpha,
            )
            for test in tests
        ]
        level_rows = [
            (design.feature, level, ", ".join(names[i] for i in members), *(design.drift or (None, None)))
            for design in screening.designs
            for level, members in zip(design.levels, design.instances, strict=True)
        ]
        anova_rows = [
            (test.design.feature, test.response, *row)
            for test in tests
            for row in test.anova.table.itertuples(index=False)
        ]
        self._details += [
            Table("Phase 1: features", test_columns, test_rows, text),
            Table(
                "Phase 1: levels",
                ["feature", "level", "instances", "least constant other feature", "its drift"],
                level_rows,
                "Drift is the share of that feature's range by which the levels differ. "
                "Where it is large, the two features are confounded.",
            ),
            Table("Phase 1: nested ANOVA", ["feature", "response", *ANOVA_COLUMNS], anova_rows),
        ]
        if self._options.figures:
            self._details.append(plots.plot_feature_effects("Phase 1: effects of the features", tests))

    def add_single_cluster(self, reason: str, clustering: Clustering) -> None:
        names = _format_names(self._engine.instances[i] for i in clustering.representatives[0])
        text = f"The instances form one cluster, because {reason}. Its representatives: {names}."
        self._details.append(Note("Phase 2: clusters", text))

    def add_clusters(self, clustering: Clustering) -> None:
        scores = ", ".join(f"{score:.2f} for {count}" for count, score in clustering.silhouettes.items())
        text = (
            f"Their number has the best silhouette: {scores}."
            if scores
            else "The option `clusters` set their number."
        )
        self._details.append(Table.of("Phase 2: clusters", clustering.table, text))
        if self._options.figures:
            self._details.append(plots.plot_clusters("Phase 2: cluster map", clustering))

    def start_cluster(self, cluster: int, cluster_count: int) -> ClusterFindingsBuilder:
        """Return the builder for phases 3 to 5 of one cluster."""
        data: dict[str, Any] = {}
        self._data["clusters"].append(data)
        title_prefix = f"Cluster {cluster + 1}, phase" if cluster_count > 1 else "Phase"
        return ClusterFindingsBuilder(self._options, title_prefix, self._details, data)

    def add_confirmations(self, confirmations: Sequence[Confirmation], clustering: Clustering | None) -> None:
        if not confirmations:
            text = "The budget ended before the confirmation, so the result is the best design point so far."
            self._summary.append(Note("Unfinished", text))
            return
        labels = ["overall"]
        if clustering is not None and len(confirmations) > 1:
            cluster_labels = [f"cluster {number}" for number in range(1, len(clustering) + 1)]
            labels = [*cluster_labels, "overall"][: len(confirmations)]
        for label, confirmation in zip(labels, confirmations, strict=True):
            self._details.append(confirmation.to_table(f"Phase 5: confirmation, {label}"))
        winners = [confirmation.ranking[0] for confirmation in confirmations]
        if len(winners) > 1:
            names = [parameter.name for parameter in self._engine.space.tunable]
            rows = [[name, *(config.get(name, "inactive") for config in winners)] for name in names]
            self._summary.insert(0, Table("A config for each cluster", ["parameter", *labels], rows))
        if clustering is not None:
            instances = self._engine.instances
            for cluster, data in enumerate(self._data["clusters"]):
                data["config"] = winners[cluster]
                data["instances"] = [instances[i] for i in clustering.get_members(cluster)]
                data["representatives"] = [instances[i] for i in clustering.representatives[cluster]]

    def attach_findings(self, analysis_seconds: float) -> None:
        data = self._data | {"analysis_seconds": analysis_seconds}
        self._engine.attach(*self._summary, *self._details, doe=data)


@dataclass
class ClusterFindingsBuilder:
    """Appends the findings of one cluster to `findings`, and its JSON data to `data`."""

    options: DoeOptions
    title_prefix: str
    findings: list[Finding]
    data: dict[str, Any]

    def add_screening(
        self,
        screening: Screening,
        replicate_count: int,
        power: float,
        outlier_counts: OutlierCounts,
        *,
        has_surface: bool,
    ) -> None:
        title, kept = f"{self.title_prefix} 3", screening.kept
        text = (
            f"{len(screening.runs):,} runs. Replicates: {replicate_count}, with a power of {power:.2f} for an effect "
            f"of {self.options.effect:g} standard deviations. {_describe_outliers(outlier_counts)} "
            f"Kept by the paper's test, which holds only for the instances that were run: {_format_names(kept)}. "
            f"{self._report_general_terms(screening.rankings, 'general_terms')} "
            f"Curvature is {_describe_curvature(screening)}; phase 4 {'follows' if has_surface else 'is skipped'}."
            f"{_describe_aliasing(screening.aliased)}"
        )
        if undetected := [name for name in screening.runs.factors.names if name not in kept]:
            text += (
                f" No effect was detected between the two ends of {_format_names(undetected)}. "
                "That does not show that they can be fixed; `tunery sensitivity` checks that."
            )
        self.data.update(
            replicates=replicate_count,
            power=power,
            kept=kept,
            curvature_p=screening.curvature,
            surface=has_surface,
            outliers=outlier_counts.detected,
            outliers_rerun=outlier_counts.rerun,
        )
        self.findings.append(Note(f"{title}: screening", text))
        self.findings.append(_build_fit_table(f"{title}: fit", screening.models, screening.curvature))
        self._add_models(title, screening.models, screening.rankings, "in the full model, by sum of squares")

    def add_surface(self, surface: Surface, outlier_counts: OutlierCounts) -> None:
        title, models = f"{self.title_prefix} 4", surface.models
        text = f"{len(surface.runs):,} runs with the face centres. {_describe_outliers(outlier_counts)} "
        text += self._report_general_terms(surface.rankings, "general_surface_terms")
        new_names = {name for model in models.values() for name in model.parameters} - set(self.data["kept"])
        if restored := [name for name in surface.runs.factors.names if name in new_names]:
            text += f" Not kept in phase 3, but in the response surface: {_format_names(restored)}."
        if misfits := [
            metric for metric, model in models.items() if model.fit["lack of fit p"] < model.alpha
        ]:
            text += f" The model of {_format_names(misfits)} lacks fit, so its optimum is only a candidate."
        self.data["outliers"] += outlier_counts.detected
        self.data["outliers_rerun"] += outlier_counts.rerun
        self.findings.append(Note(f"{title}: response surface", text + _describe_aliasing(surface.aliased)))
        self.findings.append(_build_fit_table(f"{title}: fit", models))
        self._add_models(title, models, surface.rankings, "by F")

    def _report_general_terms(self, rankings: Mapping[str, pd.DataFrame], key: str) -> str:
        """Store the terms that are significant beyond the instances that were run, and describe them."""
        table, alpha = pd.concat(rankings.values()), self.options.alpha
        if len(table) and table[GENERAL_P].isna().all():
            self.data[key] = None
            return "The runs are too few, or on too few instances, for a test that holds for other instances."
        terms = self.data[key] = list(dict.fromkeys(table["term"][table[GENERAL_P] < alpha]))
        return f"Significant with instances as a random factor, each at {alpha:g}: {_format_names(terms)}."

    def _add_models(
        self, title: str, models: Mapping[str, Model], rankings: Mapping[str, pd.DataFrame], order: str
    ) -> None:
        text = f"Terms {order}. {_SCOPE_OF_P} {_SCOPE_OF_GENERAL_P}"
        for metric, model in models.items():
            self.findings.append(Table.of(f"{title}: ranking for {metric}", rankings[metric], text))
            self.findings.append(Table.of(f"{title}: ANOVA of {metric}", model.anova, _SCOPE_OF_P))
        if self.options.figures:
            self.findings.append(plots.plot_diagnostics(f"{title}: checks of the model", models))

    def add_optima(
        self, predictor: ResponsePredictor, models: Mapping[str, Model], optima: Sequence[Optimum]
    ) -> None:
        title, names = f"{self.title_prefix} 5", predictor.factors.names
        columns = ["desirability", *(f"predicted {metric}" for metric in models), *names]
        rows = [
            [
                optimum.desirability,
                *optimum.predicted.values(),
                *(optimum.config.get(name, "inactive") for name in names),
            ]
            for optimum in optima
        ]
        goals = "; ".join(
            f"{goal.metric}: {goal.aim if goal.target is None else f'target {goal.target:g}'}, "
            f"from {goal.low:.4g} to {goal.high:.4g}, weight {goal.weight:g}"
            for goal in predictor.goals
        )
        self.findings.append(
            Table(f"{title}: optima of the models", columns, rows, f"Desirability of {goals}.")
        )
        self.data["optimum"] = optima[0].config
        if self.options.figures:
            self.findings.append(plots.plot_main_effects(f"{title}: main effects", predictor, models))
            if len(names) > 1:
                contour_title = f"{title}: contours and desirability"
                self.findings.append(plots.plot_contours(contour_title, predictor, models, optima[0]))
