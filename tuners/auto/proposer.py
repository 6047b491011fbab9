"""`auto`'s use of the surrogate: it ranks the configs that have run, and proposes candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tunery.plugins.sdk import (
    CandidateGenerator,
    Config,
    Engine,
    Floats,
    PredictedDifference,
    RunArrays,
    Surrogate,
    TrainingData,
    compute_lower_confidence_bound,
    find_distinct_rows,
    find_random_failures,
    has_mixed_group,
    replace_sentinels,
)
from tunery.tuners.auto.joint_posterior import JointPosterior

#: The time of a fit is cubic in the number of configs.
_MAX_TRAINING_CONFIG_COUNT = 450
_MAX_PINNED_COUNT = 16
_ELITE_COUNT = 12
_LOCAL_OPTIMUM_COUNT = 8
_NEIGHBOR_COUNT = 400
_RANDOM_SAMPLE_COUNT = 200
#: This many samples become candidates. A space with no more configs is enumerated instead.
_MAX_SAMPLED_CANDIDATE_COUNT = 200
# β of the lower confidence bound is `_LCB_BETA`, plus `_EARLY_LCB_BETA` times the remaining fraction of the budget.
_LCB_BETA = 2.5
_EARLY_LCB_BETA = 1.5
#: The interval within which the minimum step size of the local search adapts.
_MIN_STEP_SIZE_BOUNDS = (1e-6, 0.03)


class Candidates(NamedTuple):
    """Distinct configs with their points and posterior. The elites come first, best first."""

    configs: list[Config]
    points: Floats
    posterior: JointPosterior


class CandidateProposer:
    """Fits the surrogate to the tuner's run history, and proposes candidates from it."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._training_data = TrainingData(engine.space, engine.own_history)
        self._generator = CandidateGenerator(engine.space, engine.rng)
        self.surrogate = Surrogate.from_engine(engine)
        #: The fitted value of each config of the training set that is not rejected, best first.
        self.ranking: dict[Config, float] = {}
        #: The failure rate that no config avoids.
        self.random_failure_rate = 0.0
        #: Configs whose only run failed or gave a sentinel cost, until a retry has shown such a result to be random.
        self.retry_candidates: list[Config] = []
        #: The points at which the next local search starts, in addition to the elites.
        self.search_starts = np.empty((0, len(engine.space)))
        all_configs = engine.space.enumerate(_MAX_SAMPLED_CANDIDATE_COUNT)
        self._all_points = None if all_configs is None else engine.space.encode(all_configs)

    def fit_surrogate(self, tail_weight: float) -> None:
        """Refit the surrogate without the random failures, and update the ranking."""
        engine, training_data = self._engine, self._training_data
        pinned = [engine.default, *engine.initial][:_MAX_PINNED_COUNT]
        configs = training_data.select_configs(_MAX_TRAINING_CONFIG_COUNT, [*pinned, *self.ranking])
        points, runs = training_data.get_points(configs), training_data.get_runs(configs)
        failed_configs = _find_consistent_failures(configs, runs)
        random_failures = find_random_failures(points, runs)
        self.random_failure_rate = random_failures.rate
        remaining_rows, runs = runs.select_runs(~random_failures.mask)
        configs, self._points = [configs[row] for row in remaining_rows.tolist()], points[remaining_rows]
        self._rows = {config: row for row, config in enumerate(configs)}
        # Steps are cheap while the training set is small, which is also when the hyperparameters change most.
        step_count = int(np.clip(900 / len(configs), 2, 12))
        self.surrogate.fit(self._points, runs, step_count, tail_weight)
        fitted = self.surrogate.compute_fitted_values()
        self.ranking = {
            configs[row]: float(fitted[row])
            for row in np.argsort(fitted, kind="stable")
            if not engine.rejected(configs[row])
        }
        self.retry_candidates = [
            config
            for config in self.ranking
            if config in failed_configs and len(engine.own_history.get_runs(config)) == 1
        ]

    def compare_baselines(
        self, baselines: Sequence[Config], challenger: Config
    ) -> dict[Config, PredictedDifference]:
        """Compare each ranked config of `baselines`, judged mainly by its own runs, with `challenger`."""
        configs = [config for config in baselines if config in self.ranking]
        if not configs or challenger not in self._rows:
            return {}
        rows = np.array([self._rows[config] for config in (*configs, challenger)])
        return dict(zip(configs, self.surrogate.compare_unsmoothed(self._points[rows], rows), strict=True))

    def propose_candidates(self, progress: float) -> Candidates | None:
        """Propose the elites and new configs, or None if all of them are forbidden or rejected."""
        engine = self._engine
        elites = list(self.ranking)[:_ELITE_COUNT]
        elite_points = self._points[[self._rows[config] for config in elites]]
        new_points = self._all_points
        if new_points is None:
            new_points = self._search_points(elite_points, progress)
        points = np.vstack([elite_points, new_points])
        configs = [*elites, *engine.space.decode(new_points)]
        valid_rows = {
            config: row
            for row in find_distinct_rows(points).tolist()
            if (config := configs[row]) is not None and not engine.rejected(config)
        }
        if not valid_rows:
            return None
        points = points[list(valid_rows.values())]
        training_rows = np.array([self._rows.get(config, -1) for config in valid_rows])
        posterior = self.surrogate.compute_posterior(points, training_rows)
        joint_posterior = JointPosterior(posterior.mean, posterior.compute_covariance(), engine.rng, progress)
        return Candidates(list(valid_rows), points, joint_posterior)

    def _search_points(self, elite_points: Floats, progress: float) -> Floats:
        """Return local optima of the posterior mean, and the best local and random samples by their LCB."""
        generator, surrogate = self._generator, self.surrogate
        random_points = generator.sample_uniform(_RANDOM_SAMPLE_COUNT)
        if not len(elite_points):
            return random_points
        # Steps shrink as the elites converge, so that a target without noise is solved to high precision.
        spreads = np.median(np.nan_to_num(np.abs(elite_points - elite_points[0])), axis=0)
        min_step_size = float(np.clip(spreads[spreads > 0].min(initial=1.0), *_MIN_STEP_SIZE_BOUNDS))
        starts = np.vstack([elite_points, self.search_starts])
        optima = generator.minimize_score(surrogate.predict_mean, starts, min_step_size=min_step_size / 3)
        optima = optima[:_LOCAL_OPTIMUM_COUNT]
        neighbors = generator.sample_neighbors(np.vstack([optima, starts]), _NEIGHBOR_COUNT, min_step_size)
        samples = np.vstack([neighbors, random_points])
        mean, std = surrogate.predict(samples)
        bounds = compute_lower_confidence_bound(mean, std, _LCB_BETA + _EARLY_LCB_BETA * (1 - progress))
        return np.vstack([optima, samples[np.argsort(bounds, kind="stable")[:_MAX_SAMPLED_CANDIDATE_COUNT]]])


def _find_consistent_failures(configs: Sequence[Config], runs: RunArrays) -> set[Config]:
    """Find the configs with a failure or a sentinel cost; none if such a result has proved to be random."""
    is_failed = np.isinf(replace_sentinels(runs.costs, runs.instances))
    if has_mixed_group(is_failed, runs.instances * len(configs) + runs.config_rows):
        return set()
    return {configs[row] for row in runs.config_rows[is_failed].tolist()}
