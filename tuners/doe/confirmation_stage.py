"""The confirmations of phase 5: one per cluster and, with several clusters, one for the overall config."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tunery.plugins.sdk import Config
from tunery.tuners.doe.clustering import Clustering
from tunery.tuners.doe.confirmation import Confirmation
from tunery.tuners.doe.experiment_runner import ExperimentRunner
from tunery.tuners.doe.optimisation import Optimum, ResponsePredictor, optimise
from tunery.tuners.doe.regression import Model

RUNNER_UP_COUNT = 4
_RANDOM_CANDIDATE_COUNT = 8
# Without a design, this many configs are run to find the limits of several responses.
_LIMIT_CONFIG_COUNT = 3
# The share of the confirmation runs that goes to the overall config.
_OVERALL_SHARE = 0.3

#: A config and a description of its origin.
type Candidate = tuple[Config, str]


@dataclass(frozen=True, eq=False)
class ClusterModels:
    """The results of phases 3 to 5 for one cluster, before confirmation.

    Attributes:
        representatives: The instances on which the design ran.
        models: The model of each response.
        optima: The optima of the models, best first.
        ranked_configs: The design's configs, by their observed responses.
    """

    representatives: list[int]
    models: Mapping[str, Model]
    optima: list[Optimum]
    ranked_configs: list[Config]


class ConfirmationStage:
    """Spends the remaining budget on confirmations, and recommends their winners.

    Attributes:
        confirmations: One per cluster and, with several clusters, a last one for the overall config.
    """

    def __init__(self, runner: ExperimentRunner) -> None:
        self.confirmations: list[Confirmation] = []
        self._runner = runner
        self._engine = runner.engine
        self._clustering: Clustering | None = None

    def confirm_clusters(self, clustering: Clustering, clusters: Sequence[ClusterModels]) -> None:
        """Select each cluster's config, and then one config for all instances."""
        engine, cluster_count = self._engine, len(clustering)
        self._clustering = clustering
        sizes = [len(clustering.get_members(index)) for index in range(cluster_count)]
        pooled = ResponsePredictor(*(cluster.models for cluster in clusters), weights=sizes)
        shared: list[Candidate] = []
        if cluster_count > 1:
            optimum = optimise(pooled, default=engine.default, seed=self._runner.draw_seed())[0]
            shared = [(optimum.config, "optimum of all clusters' models")]
        for index, cluster in enumerate(clusters):
            weights = self._select_instances(clustering, {index: cluster})
            origins = _deduplicate_candidates(self._generate_candidates(cluster, shared))
            goals = ResponsePredictor(cluster.models).goals
            self.confirmations.append(Confirmation(self._runner, goals, origins, weights))
        share = 1.0 if cluster_count == 1 else 1 - _OVERALL_SHARE
        for index, confirmation in enumerate(self.confirmations):
            remaining_share = 1 - share * index / cluster_count
            self._run_halving(confirmation, int(engine.runs_left() * share / cluster_count / remaining_share))
        if cluster_count > 1:
            winners = [
                (confirmation.ranking[0], f"winner of cluster {number}")
                for number, confirmation in enumerate(self.confirmations, start=1)
            ]
            origins = _deduplicate_candidates([winners[0], *shared, *self._list_user_configs(), *winners[1:]])
            weights = self._select_instances(clustering, dict(enumerate(clusters)))
            self.confirmations.append(Confirmation(self._runner, pooled.goals, origins, weights))
            self._run_halving(self.confirmations[-1], engine.runs_left())
        self._spend_remaining_budget()

    def confirm_without_design(self) -> None:
        """Compare the user's configs with random ones, if the budget does not cover a design."""
        engine, runner = self._engine, self._runner
        weights = {trial.instance: 1.0 for trial in engine.trials(len(engine.instances))}
        default, *initial = self._list_user_configs()
        random_configs = engine.space.sample(_RANDOM_CANDIDATE_COUNT, engine.rng)
        origins = _deduplicate_candidates(
            [*initial, default, *((config, "random config") for config in random_configs)]
        )
        limit_configs = list(origins)[:_LIMIT_CONFIG_COUNT] if len(runner.goals) > 1 else []
        runs = runner.run_randomised([(config, next(iter(weights))) for config in limit_configs])
        self.confirmations = [
            Confirmation(runner, runner.tabulate_runs(runs).bounded_goals, origins, weights)
        ]
        self._run_halving(self.confirmations[0], engine.runs_left())
        self._spend_remaining_budget()

    def recommend_winners(self) -> None:
        """Recommend the overall winner and, with several clusters, the rule that chooses among theirs."""
        cluster_count = 1 if self._clustering is None else len(self._clustering)
        # Until the overall confirmation exists, the largest cluster's winner is the overall config.
        ranking = self.confirmations[-1 if len(self.confirmations) > cluster_count else 0].ranking
        rule = None
        if self._clustering is not None and cluster_count > 1:
            winners = [confirmation.ranking[0] for confirmation in self.confirmations[:cluster_count]]
            rule = self._clustering.rule(winners)
        self._engine.recommend(ranking[0], ranking[1 : 1 + RUNNER_UP_COUNT], rule)

    def _list_user_configs(self) -> list[Candidate]:
        initial = [(config, "initial config") for config in self._engine.initial]
        return [(self._engine.default, "default"), *initial]

    def _generate_candidates(
        self, cluster: ClusterModels, shared: Iterable[Candidate]
    ) -> Iterator[Candidate]:
        """Yield a cluster's candidates in order of priority, since a small budget takes only the first few."""
        factors, optimum, best_observed = (
            self._runner.factors,
            cluster.optima[0].config,
            cluster.ranked_configs[0],
        )
        yield best_observed, "best design point"
        yield optimum, "model's optimum"
        yield from self._list_user_configs()
        yield from shared
        # If the model is misspecified, the true optimum often lies between its optimum and a good config.
        points = factors.encode([optimum, best_observed, self._engine.default])
        can_average = factors.has_centre & np.isfinite(points[1:])
        midpoints = np.where(can_average, (points[0] + points[1:]) / 2, points[0])
        for config, name in zip(factors.decode(midpoints), ("best design point", "default"), strict=True):
            if config is not None:
                yield config, f"halfway from the optimum to the {name}"
        yield from ((other.config, "another optimum of the model") for other in cluster.optima[1:3])
        yield from ((config, "good design point") for config in cluster.ranked_configs[1:16])

    def _select_instances(
        self, clustering: Clustering, clusters: Mapping[int, ClusterModels]
    ) -> dict[int, float]:
        """Return the instances on which to confirm the clusters with these indices, with their weights.

        One response is confirmed on all members, in random order. Several responses need limits, which were
        measured on the representatives, so only those are used, by round-robin over the clusters.
        """
        if len(self._runner.goals) == 1:
            members = [instance for index in clusters for instance in clustering.get_members(index)]
            return dict.fromkeys(self._engine.rng.permutation(members).tolist(), 1.0)
        entries = [
            (rank, instance, len(clustering.get_members(index)) / len(cluster.representatives))
            for index, cluster in clusters.items()
            for rank, instance in enumerate(cluster.representatives)
        ]
        return {instance: weight for _, instance, weight in sorted(entries)}

    def _run_halving(self, confirmation: Confirmation, budget: int) -> None:
        for _ in confirmation.run_halving(budget):
            self.recommend_winners()

    def _spend_remaining_budget(self) -> None:
        """Add trials for the two finalists of each confirmation, until the budget or the trials end."""
        has_new_trials = True
        while has_new_trials:
            has_new_trials = False
            trial_count = max(1, self._engine.runs_left() // (2 * len(self.confirmations)))
            for confirmation in reversed(self.confirmations):
                has_new_trials |= confirmation.add_trials(trial_count)
                self.recommend_winners()


def _deduplicate_candidates(candidates: Iterable[Candidate]) -> dict[Config, str]:
    """Map each distinct config to its first origin."""
    origins: dict[Config, str] = {}
    for config, origin in candidates:
        origins.setdefault(config, origin)
    return origins
