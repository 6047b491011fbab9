"""The five phases in sequence, within an engine's budget."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from threadpoolctl import threadpool_limits

from tunery.plugins.sdk import BudgetSpent, Config, Engine, Run
from tunery.tuners.doe.clustering import DEFAULT_MAX_CLUSTERS, Clustering, cluster_instances
from tunery.tuners.doe.confirmation_stage import RUNNER_UP_COUNT, ClusterModels, ConfirmationStage
from tunery.tuners.doe.experiment_runner import ExperimentRunner
from tunery.tuners.doe.feature_screening import FeatureScreening, select_usable_features
from tunery.tuners.doe.findings import FindingsBuilder
from tunery.tuners.doe.optimisation import ResponsePredictor, optimise, rank_observed_configs
from tunery.tuners.doe.options import DoeOptions
from tunery.tuners.doe.planning import ExperimentPlan, Planner, check_space_size
from tunery.tuners.doe.screening import screen_parameters
from tunery.tuners.doe.surface import fit_surface

_MAX_PILOT_RUNS = 12
# The share of the runs outside the design that may be spent on rerunning outliers.
_RERUN_SHARE = 0.25


class DoeProcedure:
    """The state of one tuning with `doe`."""

    def __init__(self, options: DoeOptions, engine: Engine) -> None:
        check_space_size(engine.space)
        self._options = options
        self._engine = engine
        self._runner = ExperimentRunner(options, engine)
        self._findings = FindingsBuilder(options, engine)
        self._confirmation_stage = ConfirmationStage(self._runner)
        self._clustering: Clustering | None = None
        self._cluster_models: list[ClusterModels] = []
        #: What the budget removed from phases 1 and 2.
        self._reductions: list[str] = []

    def run_phases(self) -> None:
        """Run all phases, and attach their findings even if the budget ends first."""
        engine = self._engine
        engine.recommend(engine.initial[0] if engine.initial else engine.default)
        if not engine.space.tunable:
            self._runner.run_randomised([(engine.default, 0)])
            return
        start_time = engine.clock()
        try:
            # One BLAS thread leaves the cores to the workers, and makes sums independent of the core count.
            with threadpool_limits(1):
                self._run_experiments()
        except BudgetSpent:
            self._report_outcome(start_time)
            raise
        self._report_outcome(start_time)

    def _run_experiments(self) -> None:
        engine, options = self._engine, self._options
        planner = Planner(engine.space, options, len(engine.instances), deterministic=engine.deterministic)
        features, unusable_names = select_usable_features(engine, options.features)
        self._findings.add_unusable_features(unusable_names)
        self._run_pilot(planner)
        self._clustering = clustering = self._cluster_instances(planner, features)
        budget = engine.runs_left()
        if (plan := planner.build_plan(budget, len(clustering))) is None:
            self._findings.add_missing_plan(budget)
            self._confirmation_stage.confirm_without_design()
            return
        self._runner.remaining_reruns = int(_RERUN_SHARE * (budget - plan.run_count))
        self._findings.add_plan(replace(plan, reductions=(*self._reductions, *plan.reductions)), budget)
        for cluster in range(len(clustering)):
            self._cluster_models.append(self._model_cluster(planner, plan, cluster, clustering))
        self._confirmation_stage.confirm_clusters(clustering, self._cluster_models)

    def _report_outcome(self, start_time: float) -> None:
        if confirmations := self._confirmation_stage.confirmations:
            self._confirmation_stage.recommend_winners()
        self._findings.add_confirmations(confirmations, self._clustering if self._cluster_models else None)
        self._findings.attach_findings(self._engine.clock() - start_time - self._runner.waiting_seconds)

    def _run_pilot(self, planner: Planner) -> None:
        """Make a few runs to detect a misspelt response and, under a time budget, to measure the run time."""
        engine, corners = self._engine, planner.design.corners
        instances = [trial.instance for trial in engine.trials(_MAX_PILOT_RUNS)]
        if self._options.responses is not None or engine.time_limited():
            self._runner.run_randomised([(engine.default, instances[0])])
        if engine.time_limited():
            run_count = min(_MAX_PILOT_RUNS, engine.runs_left() // 20)
            corner_indices = engine.rng.integers(len(corners), size=run_count)
            self._runner.run_randomised(
                [(corners[corner], instances[i % len(instances)]) for i, corner in enumerate(corner_indices)]
            )

    # Phases 1 and 2

    def _cluster_instances(self, planner: Planner, features: pd.DataFrame) -> Clustering:
        """Screen the features, and cluster the instances on the significant ones."""
        options, budget, seed = self._options, self._engine.runs_left(), self._runner.draw_seed()

        def build_clustering(
            table: pd.DataFrame, count: int | None, max_count: int = DEFAULT_MAX_CLUSTERS
        ) -> Clustering:
            return cluster_instances(
                table, count, max_clusters=max_count, representatives=options.representatives, seed=seed
            )

        def build_single_cluster(reason: str) -> Clustering:
            clustering = build_clustering(features, 1)
            self._findings.add_single_cluster(reason, clustering)
            return clustering

        if options.clusters == 1:
            return build_single_cluster("the option `clusters` is 1")
        if features.shape[1] == 0:
            return build_single_cluster("no feature distinguishes them")
        if (screening := self._plan_feature_screening(planner, features, budget)) is None:
            self._reductions.append("the screening of features, and so the clusters")
            return build_single_cluster("the budget does not cover a second one")
        self._runner.remaining_reruns = screening.run_count // 10
        tests, outlier_counts = screening.run_tests()
        self._findings.add_feature_tests(screening, tests, outlier_counts)
        significant = {test.design.feature for test in tests if test.adjusted_p < options.alpha}
        if not (names := [name for name in features if options.keep_features or name in significant]):
            return build_single_cluster(
                "no feature is significant" if tests else "they are too few to test a feature"
            )
        table, max_clusters = features[names], planner.compute_max_clusters(self._engine.runs_left())
        is_automatic = options.clusters is None
        clustering = build_clustering(
            table, options.clusters and min(options.clusters, len(table.drop_duplicates()))
        )
        if (preferred_count := len(clustering)) > max_clusters:
            clustering = build_clustering(table, None if is_automatic else max_clusters, max_clusters)
            self._reductions.append(f"clusters from {preferred_count} to {len(clustering)}")
        if len(clustering) == 1:
            return build_single_cluster(f"no split leaves each cluster {options.representatives} instances")
        self._findings.add_clusters(clustering)
        return clustering

    def _plan_feature_screening(
        self, planner: Planner, features: pd.DataFrame, budget: int
    ) -> FeatureScreening | None:
        """Plan phase 1. Return None if the budget does not cover it and two clusters."""
        if planner.compute_max_clusters(budget) < 2:
            return None
        screening = FeatureScreening(self._runner, features, budget)
        if not screening.is_affordable or planner.compute_max_clusters(budget - screening.run_count) < 2:
            return None
        return screening

    # Phases 3 and 4, and the optimisation of phase 5

    def _model_cluster(
        self, planner: Planner, plan: ExperimentPlan, cluster: int, clustering: Clustering
    ) -> ClusterModels:
        runner, options, design = self._runner, self._options, plan.design
        instances = clustering.representatives[cluster][: plan.block_count]
        blocks_per_point = min(plan.blocks_per_point, len(instances))
        findings = self._findings.start_cluster(cluster, len(clustering))
        runs: list[Run] = []
        replicate_count = 0
        while replicate_count < plan.replicate_count:
            if replicate_count and not self._can_afford_replicate(plan, cluster, replicate_count):
                break
            # Doubling the batches gives intermediate recommendations with few synchronisation points.
            batch_size = min(max(replicate_count, 1), plan.replicate_count - replicate_count)
            if self._engine.time_limited():
                batch_size = 1
            self._run_points(
                runs, [*design.corners, *design.centres], instances, blocks_per_point, batch_size
            )
            replicate_count += batch_size
        screening, outlier_counts = runner.analyse_with_reruns(
            runs, lambda current: screen_parameters(runner.tabulate_runs(current), alpha=options.alpha)
        )
        power = planner.compute_design_power(design, replicate_count * blocks_per_point, len(instances))
        has_surface = options.surface == "always" or (options.surface == "curved" and screening.is_curved)
        findings.add_screening(screening, replicate_count, power, outlier_counts, has_surface=has_surface)
        models = screening.models
        if has_surface:
            self._run_points(runs, design.faces, instances, blocks_per_point, replicate_count)
            surface, outlier_counts = runner.analyse_with_reruns(
                runs,
                lambda current: fit_surface(
                    runner.tabulate_runs(current), screening.kept, alpha=options.alpha
                ),
            )
            findings.add_surface(surface, outlier_counts)
            models = surface.models
        predictor = ResponsePredictor(models)
        optima = optimise(predictor, default=self._engine.default, seed=runner.draw_seed())
        findings.add_optima(predictor, models, optima)
        return ClusterModels(instances, models, optima, rank_observed_configs(runner.tabulate_runs(runs)))

    def _can_afford_replicate(self, plan: ExperimentPlan, cluster: int, replicate_count: int) -> bool:
        """Test whether a time budget covers one more replicate, here and in the later clusters."""
        if not self._engine.time_limited():
            return True
        remaining_runs = self._engine.runs_left()
        replicate_runs = len(plan.design) * plan.blocks_per_point
        pending_face_runs = replicate_count * len(plan.design.faces) * plan.blocks_per_point
        later_cluster_runs = (plan.cluster_count - cluster - 1) * replicate_runs * (replicate_count + 1)
        reserved_runs = self._options.confirmation * (self._engine.runs_spent + remaining_runs)
        return replicate_runs + pending_face_runs + later_cluster_runs + reserved_runs <= remaining_runs

    def _run_points(
        self,
        runs: list[Run],
        configs: Sequence[Config],
        instances: list[int],
        blocks_per_point: int,
        replicate_count: int,
    ) -> None:
        """Run each config on `blocks_per_point` of `instances`, assigned cyclically, and append to `runs`."""
        offsets = self._engine.rng.permutation(len(configs)).tolist()
        treatments = [
            (config, instances[(offset + step) % len(instances)])
            for config, offset in zip(configs, offsets, strict=True)
            for step in range(blocks_per_point)
        ]
        try:
            runs += self._runner.run_randomised(treatments * replicate_count)
        except BudgetSpent as error:
            self._recommend_best_observed(runs + error.runs)
            raise
        self._recommend_best_observed(runs)

    def _recommend_best_observed(self, runs: list[Run]) -> None:
        """Recommend the best design point of the first, largest cluster, as the incumbent until confirmation."""
        if not runs or self._cluster_models:
            return
        ranking = rank_observed_configs(self._runner.tabulate_runs(runs))
        if configs := [config for config in ranking if not self._engine.rejected(config)]:
            self._engine.recommend(configs[0], configs[1 : 1 + RUNNER_UP_COUNT])
