"""The case study of Fallahi, Amiri and Yaghini (2014): Ant Colony System, tuned by design of experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd
lazy from scipy.optimize import linear_sum_assignment
lazy from scipy.spatial.distance import cdist
lazy from scipy.stats import ttest_rel

import tunery

INSTANCES = """dj38 eil51 st70 eil76 pr76 rat99 rd100 kroD100 kroA100 kroC100 kroE100 kroB100 eil101 lin105 pr107
pr124 ch130 xqf131 pr136 pr144 ch150 kroA150 kroB150 pr152 u159 qa194 rat195 kroB200 kroA200 ts225 tsp225 pr226
xqg237 gil262 pr264 a280 pr299 lin318 bcl380 pbl395 rd400 pbk411 fl417 pbn423 pbm436 pr439 pcb442"""
QUICK_INSTANCES = [f"{kind}:{size}:1" for kind in ("uniform", "clustered") for size in range(20, 68, 4)]
#: The paper's name for each metric.
RESPONSES = {"cost": "gap", "seconds": "time"}
# CPU time depends less on the load of the machine than wall time does.
TARGET_OPTIONS = {"cpu_time": True}

# The labels of the approaches that the validation compares.
METHODOLOGY = "methodology"
UNCLUSTERED = "DOE without clustering"
DORIGO = "Dorigo's values"
RANDOM = "random values"

# The designs of one replicate take 450 runs. The remainder is for phase 1, outliers and confirmation runs.
_RUN_COUNT_PER_REPLICATE = 535
_EXTRA_RUN_COUNT_PER_CLUSTER = 60
_CENTROID_COLUMNS = ["normalised cities", "normalised edge_cv"]

#: Table 4: each cluster's instance count, and its centroid in normalised size and spread of the edge lengths.
PAPER_CLUSTERS = [(11, 0.800, 0.208), (4, 0.784, 0.899), (22, 0.248, 0.544), (10, 0.199, 0.081)]
#: Tables 7 and 8, whose captions the paper swaps: the main effects of cluster 3, largest first.
PAPER_MAIN_EFFECTS = {
    "cost": "beta, q0, ants, candidates, iterations, xi, alpha, tau0, rho",
    "seconds": "ants, candidates, alpha, iterations, q0, xi, beta, tau0, rho",
}
#: Tables 9 and 10: the ten terms of cluster 3's response surface with the largest F.
PAPER_TERMS = {
    "cost": "beta, beta * q0, q0, ants, xi², beta², alpha * xi, candidates, xi * q0, iterations",
    "seconds": "ants, candidates, alpha, iterations, alpha², candidates², ants², candidates * alpha, iterations², q0",
}
#: Table 11: the best value in each cluster.
PAPER_CONFIGS = {
    "iterations": (264, 252, 247, 269),
    "ants": (25, 28, 30, 30),
    "candidates": (0.11, 0.1, 0.1, 0.79),
    "alpha": (1, 1, 2, 1),
    "beta": (12, 13, 13, 13),
    "xi": (0.54, 0.36, 0.53, 0.50),
    "rho": (0.99, 0.99, 0.96, 0.97),
    "q0": (0.99, 0.09, 0.02, 0.03),
    "tau0": (1.48, 1.01, 1, 1),
}
#: Table 12: the methodology minus the other approach, with its 95% interval and p-value.
PAPER_DIFFERENCES = {
    (UNCLUSTERED, "cost"): (-2.349, -2.984, -1.714, 0.0),
    (UNCLUSTERED, "seconds"): (1.097, -0.290, 2.484, 0.117),
    (DORIGO, "cost"): (-6.272, -7.662, -4.881, 0.0),
    (DORIGO, "seconds"): (3.932, 2.173, 5.691, 0.0),
    (RANDOM, "cost"): (-9.969, -11.330, -8.609, 0.0),
    (RANDOM, "seconds"): (0.593, -0.804, 1.991, 0.393),
}


@dataclass(frozen=True)
class DoeAcs:
    """The DOE methodology on Ant Colony System and 47 TSP instances (Fallahi et al. 2014)."""

    replicates: int = tunery.option(
        10, "The number of replicates of each design, and of runs per validation instance.", ge=1
    )

    def run(self, setting: tunery.StudySetting) -> tunery.Report:
        """Tune with and without clustering, and validate both on the instances that no design used."""
        instances = _find_instances(setting)
        clustered = self._run_tuning(setting, instances, cluster_count=len(PAPER_CLUSTERS))
        unclustered = self._run_tuning(setting, instances, cluster_count=1)
        clusters = [*clustered.summary["doe"]["clusters"], *unclustered.summary["doe"]["clusters"]]
        representatives = {name for cluster in clusters for name in cluster["representatives"]}
        held_out = [source for name, source in instances.items() if name not in representatives]
        means = self._run_validation(setting, held_out, clustered, unclustered)
        return _build_report(clustered, unclustered, means, is_quick=setting.quick)

    def _run_tuning(
        self, setting: tunery.StudySetting, instances: Mapping[str, Path | str], cluster_count: int
    ) -> tunery.Result:
        replicate_count = 1 if setting.quick else self.replicates
        # Keep the paper's two features and its cluster count regardless of phase 1, so that each of the
        # paper's tables has a counterpart.
        tuner = {
            "name": "doe",
            "responses": "cost*5,seconds",
            "features": "cities,edge_cv",
            "keep_features": True,
            "clusters": cluster_count,
            "resolution": 6,
            "replicates": replicate_count,
        }
        result = tunery.tune(
            "acs-tsp",
            instances=list(instances.values()),
            tuner=tuner,
            runs=cluster_count * (_RUN_COUNT_PER_REPLICATE * replicate_count + _EXTRA_RUN_COUNT_PER_CLUSTER),
            options=TARGET_OPTIONS,
            test_trials=0,
            **setting.shared("clustered" if cluster_count > 1 else "unclustered"),
        )
        tunery.report(result)
        return result

    def _run_validation(
        self,
        setting: tunery.StudySetting,
        instances: Sequence[Path | str],
        clustered: tunery.Result,
        unclustered: tunery.Result,
    ) -> pd.DataFrame:
        """Return the mean responses of section 6, with a row per instance and (metric, approach) columns."""
        space = unclustered.space
        configs_by_approach: dict[str, Sequence[tunery.Config]] = {
            METHODOLOGY: [tunery.recommend(clustered, instance) for instance in instances],
            UNCLUSTERED: [unclustered.best] * len(instances),
            DORIGO: [space.default] * len(instances),
            # The paper does not give its sample size. With a config per instance, no single sample dominates.
            RANDOM: space.sample(len(instances), np.random.default_rng(setting.seed)),
        }
        frames = []
        for approach, configs in configs_by_approach.items():
            instances_by_config: dict[tunery.Config, list[Path | str]] = {}
            for instance, config in zip(instances, configs, strict=True):
                instances_by_config.setdefault(config, []).append(instance)
            for config, config_instances in instances_by_config.items():
                runs = tunery.run(
                    "acs-tsp",
                    config,
                    instances=config_instances,
                    repeats=2 if setting.quick else self.replicates,
                    options=TARGET_OPTIONS,
                    seed=setting.seed,
                    scheduler=setting.scheduler,
                    workers=1,
                    out=setting.out / "validation",
                )
                frames.append(runs.assign(setting=approach))
        return pd.concat(frames).pivot_table(list(RESPONSES), index="instance", columns="setting")


def _find_instances(setting: tunery.StudySetting) -> dict[str, Path | str]:
    """Return the file or generator recipe of each instance, by its name in results."""
    if setting.quick:
        return {recipe: recipe for recipe in QUICK_INSTANCES}
    paths = [setting.public_file(f"{name}.tsp") for name in INSTANCES.split()]
    return {path.name: path for path in paths}


def _build_report(
    clustered: tunery.Result, unclustered: tunery.Result, means: pd.DataFrame, *, is_quick: bool
) -> tunery.Report:
    tables = {item.title: item.frame for item in clustered.findings if isinstance(item, tunery.Table)}
    figures = {item.title: item for item in clustered.findings if isinstance(item, tunery.Figure)}
    cluster_indices = _match_clusters(tables["Phase 2: clusters"])
    differences = build_difference_table(means)
    overall_means = [[name, *(means[metric, name].mean() for metric in RESPONSES)] for name in means["cost"]]
    validation_findings: list[tunery.Table | tunery.Figure] = [
        differences,
        tunery.Table("Means", ["setting", "gap", "time"], overall_means),
        _plot_differences(differences),
        tunery.Table.of("Mean gap on each unused instance", means["cost"].reset_index()),
    ]
    cluster_findings: list[tunery.Table | tunery.Figure] = [
        tunery.Table.of("Phase 1", tables["Phase 1: features"], "The paper finds all four significant."),
        _build_cluster_table(tables["Phase 2: clusters"], cluster_indices),
        figures["Phase 2: cluster map"],
    ]
    ranking_tables = _build_ranking_tables(tables, cluster_indices[2])
    sections = [
        tunery.Section("Validation", findings=validation_findings),
        tunery.Section("Features and clusters", findings=cluster_findings),
        tunery.Section("What matters in the paper's cluster 3", findings=ranking_tables),
        tunery.Section(
            "The configs", findings=[_build_config_table(clustered, unclustered, cluster_indices)]
        ),
        tunery.Section(
            "The two tunings",
            ["Each has its own report.html, in the directories clustered and unclustered."],
            [_build_time_table({METHODOLOGY: clustered, UNCLUSTERED: unclustered})],
        ),
    ]
    verdict = _format_verdict(differences, len(means), is_quick=is_quick)
    return tunery.Report("The DOE methodology on Ant Colony System", verdict, sections)


def _format_verdict(differences: tunery.Table, instance_count: int, *, is_quick: bool) -> str:
    gaps = "; ".join(
        f"{row['difference']:+.2f} points against {row['against']} "
        f"(95% interval {row['robust low']:+.2f} to {row['robust high']:+.2f}; "
        f"the paper: {row["paper's difference"]:+.1f})"
        for row in differences.records
        if row["response"] == "gap"
    )
    verdict = f"On {instance_count} unused instances, the gap of this tuning's configs differs by {gaps}."
    if is_quick:
        verdict += " This is the quick form: its small generated instances say nothing about the paper."
    return verdict


def _match_clusters(clusters: pd.DataFrame) -> list[int]:
    """Return the index of our cluster for each of the paper's, by minimum total distance of the centroids."""
    paper_centroids = [(size, spread) for _, size, spread in PAPER_CLUSTERS]
    _, indices = linear_sum_assignment(cdist(paper_centroids, clusters[_CENTROID_COLUMNS]))
    return [int(index) for index in indices]


def _build_cluster_table(clusters: pd.DataFrame, cluster_indices: Sequence[int]) -> tunery.Table:
    selected = clusters[["cluster", "instances", *_CENTROID_COLUMNS, "representatives"]]
    columns = ["paper's cluster", "paper's instances", "paper's size", "paper's spread"]
    columns += ["our cluster", "instances", "size", "spread", "representatives"]
    rows = [
        [number, *paper_row, *selected.iloc[index]]
        for number, (paper_row, index) in enumerate(
            zip(PAPER_CLUSTERS, cluster_indices, strict=True), start=1
        )
    ]
    return tunery.Table("Table 4: clusters", columns, rows, "Size and spread are normalised to 0 to 1.")


def _build_ranking_tables(tables: Mapping[str, pd.DataFrame], cluster_index: int) -> list[tunery.Table]:
    """Build tables 7 to 10, which rank the model terms of one cluster."""
    caption = "p holds only for the cluster's representatives; general p treats instances as a random factor."
    ranking_tables = []
    for phase, first_table_number, subject, paper_terms, statistic in (
        (3, 7, "main effects on", PAPER_MAIN_EFFECTS, "sum of squares"),
        (4, 9, "terms of the surface of", PAPER_TERMS, "F"),
    ):
        for table_number, (metric, response) in enumerate(RESPONSES.items(), start=first_table_number):
            ranking = tables.get(f"Cluster {cluster_index + 1}, phase {phase}: ranking for {metric}")
            if ranking is None:  # phase 4 runs only if phase 3 detects curvature
                continue
            if phase == 3:
                ranking = ranking[ranking["term"].isin(PAPER_CONFIGS)]
            our_rows = ranking[["term", statistic, "p", "general p"]].itertuples(index=False)
            pairs = zip(paper_terms[metric].split(", "), our_rows, strict=False)
            rows = [(rank, paper_term, *row) for rank, (paper_term, row) in enumerate(pairs, start=1)]
            title = f"Table {table_number}: {subject} {response}"
            columns = ["rank", "paper", "ours", statistic, "p", "general p"]
            ranking_tables.append(tunery.Table(title, columns, rows, caption))
    return ranking_tables


def _build_config_table(
    clustered: tunery.Result, unclustered: tunery.Result, cluster_indices: Sequence[int]
) -> tunery.Table:
    configs = [clustered.summary["doe"]["clusters"][index]["config"] for index in cluster_indices]
    columns = [f"{source} {number}" for number in range(1, len(configs) + 1) for source in ("paper", "ours")]
    rows = []
    for name, paper_values in PAPER_CONFIGS.items():
        row: list[Any] = [name]
        for paper_value, config in zip(paper_values, configs, strict=True):
            row += [paper_value, config[name]]
        rows.append([*row, unclustered.best[name]])
    caption = "Clusters are numbered as in the paper."
    return tunery.Table(
        "Table 11: best configs", ["parameter", *columns, "without clustering"], rows, caption
    )


def build_difference_table(means: pd.DataFrame) -> tunery.Table:
    """Build table 12 from mean responses with a row per instance and (metric, approach) columns."""
    rows = []
    for (approach, metric), paper_statistics in PAPER_DIFFERENCES.items():
        methodology, baseline = means[metric, METHODOLOGY], means[metric, approach]
        differences = methodology - baseline
        t_test = ttest_rel(methodology, baseline)
        statistics = (differences.mean(), *t_test.confidence_interval(), t_test.pvalue)
        robust = tunery.mean_interval(differences.to_numpy())
        rows.append((approach, RESPONSES[metric], *statistics, *paper_statistics, robust.low, robust.high))
    statistic_names = ["difference", "low", "high", "p"]
    paper_names = [f"paper's {name}" for name in statistic_names]
    return tunery.Table(
        "Table 12: the methodology less each other setting",
        ["against", "response", *statistic_names, *paper_names, "robust low", "robust high"],
        rows,
        "low, high and p are the paper's paired t-test over the instances, which assumes normal differences. The "
        "robust 95% interval allows for skew. Neither covers a kind of instance too rare to be among these, nor "
        "the variation between tuning seeds. Gap is in percentage points, our time in CPU seconds.",
    )


def _plot_differences(differences: tunery.Table) -> tunery.Figure:
    gaps = differences.frame.query("response == 'gap'")
    with tunery.canvas(7, 2.4) as figure:
        axes = figure.subplots()
        for offset, prefix, label in ((-0.12, "", "tunery"), (0.12, "paper's ", "paper")):
            mean, low, high = (gaps[prefix + name].astype(float) for name in ("difference", "low", "high"))
            y_values = np.arange(len(gaps)) + offset
            axes.errorbar(mean, y_values, xerr=[mean - low, high - mean], fmt="o", capsize=3, label=label)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_yticks(range(len(gaps)), [f"against {name}" for name in gaps["against"]])
        axes.set(xlabel="the methodology's gap minus the other's, in points", ylim=(len(gaps) - 0.5, -0.5))
        axes.legend(loc="upper left")
        caption = "Means with the intervals of the paired t-test; below zero is better."
        return tunery.Figure.of("Differences in gap", figure, caption)


def _build_time_table(results: Mapping[str, tunery.Result]) -> tunery.Table:
    rows = []
    for name, result in results.items():
        summary = result.summary
        wall_seconds = summary["seconds"]
        analysis_seconds = summary["doe"]["analysis_seconds"]
        rerun_count = sum(cluster["outliers_rerun"] for cluster in summary["doe"]["clusters"])
        times = (summary["target_seconds"], wall_seconds, analysis_seconds)
        rows.append((name, result.runs, rerun_count, *times, 100 * analysis_seconds / wall_seconds))
    columns = ["tuning", "runs", "outliers rerun", "CPU seconds of the runs", "wall seconds"]
    columns += ["analysis seconds", "analysis, per cent"]
    caption = "Analysis is all of the tuner's wall time outside runs: design, statistics, search and figures."
    return tunery.Table("Where the time went", columns, rows, caption)


@tunery.hookimpl
def tunery_studies() -> Mapping[str, type]:
    return {"doe-acs": DoeAcs}
