"""Sequential model-based algorithm configuration, SMAC (Hutter, Hoos and Leyton-Brown 2011)."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from tunery.plugins.sdk import (
    CAPPING_RESOLUTION,
    CandidateGenerator,
    Config,
    Encoding,
    Engine,
    Floats,
    Request,
    RunArrays,
    TrainingData,
    Trial,
    best_first,
    build_feature_table,
    can_cap,
    limit_to_one_thread,
    maximize_expected_improvement,
    replace_sentinels,
    run_successive_halving,
    standardize_costs,
    with_penalties,
)
lazy from tunery.tuners.forest import Forest

_MAX_TRAINING_CONFIG_COUNT = 2500
_MAX_RUNS_PER_TREE = 5000
#: Predictions are averaged over at most this many instances.
_MAX_INSTANCE_COUNT = 20
_SEARCH_START_COUNT = 10
# The number of model-based challengers per fit is this fraction of the configs so far, within the limits.
_CHALLENGER_SHARE = 0.03
_MIN_CHALLENGER_COUNT = 4
_MAX_CHALLENGER_COUNT = 40
#: A capped run is imputed as this multiple of its bound, which is itself barely above the incumbent's time.
_CENSORED_COST_FACTOR = 3.0


class ForestSearch:
    """One tuning with `forest`."""

    def __init__(self, options: Forest, engine: Engine) -> None:
        self._options, self._engine, self._history = options, engine, engine.own_history
        self._training_data = TrainingData(engine.space, self._history)
        self._encoding = Encoding(engine.space)
        self._generator = CandidateGenerator(engine.space, engine.rng)
        names, features = build_feature_table(engine.features)
        self._features = features if names else np.arange(len(features), dtype=float)[:, None]
        self._incumbent = next(iter(engine.initial), engine.default)
        self._former_incumbents: list[Config] = []
        # An incumbent from an earlier tuning keeps its trials, so a challenger has to match them all.
        self._trials: list[Trial] = engine.trials(
            min(engine.trials_run(self._incumbent), options.most_trials)
        )

    def run(self) -> None:
        engine = self._engine
        self._add_incumbent_trial()
        engine.recommend(self._incumbent)
        for challenger in self._generate_challengers():
            self._add_incumbent_trial()
            if self._race_challenger(challenger):
                engine.recommend(challenger, [self._incumbent])
                self._former_incumbents.append(self._incumbent)
                self._incumbent = challenger
        run_successive_halving(
            engine, list(dict.fromkeys([self._incumbent, *engine.best_seen()])), len(self._trials)
        )

    def _add_incumbent_trial(self) -> None:
        """Run the incumbent on one more trial. If the target rejects it, restore the previous incumbent."""
        engine = self._engine
        if len(self._trials) < self._options.most_trials and not engine.rejected(self._incumbent):
            self._trials += engine.trials(1, len(self._trials))
        while True:
            runs = self._history.get_runs(self._incumbent)
            engine.run(Request(self._incumbent, trial) for trial in self._trials if trial not in runs)
            if not engine.rejected(self._incumbent):
                return
            self._former_incumbents = [
                config for config in self._former_incumbents if not engine.rejected(config)
            ]
            if not self._former_incumbents:
                return
            self._incumbent = self._former_incumbents.pop()
            engine.recommend(self._incumbent)

    def _race_challenger(self, challenger: Config) -> bool:
        """Run SMAC's intensification, and return whether `challenger` replaces the incumbent.

        It runs batches of 1, 2, 4, ... of the incumbent's trials, and is eliminated once its mean is worse.
        """
        engine = self._engine
        trials = [self._trials[index] for index in engine.rng.permutation(len(self._trials))]
        incumbent_runs = self._history.get_runs(self._incumbent)
        incumbent_costs = [incumbent_runs[trial].cost for trial in trials]
        has_incumbent = not engine.rejected(self._incumbent)
        is_capping = self._options.capping and can_cap(engine) and has_incumbent
        costs: list[float] = []
        while len(costs) < len(trials):
            end = min(2 * len(costs) + 1, len(trials))
            bound = sum(incumbent_costs[:end]) - sum(costs) + CAPPING_RESOLUTION if is_capping else None
            runs = engine.run(Request(challenger, trial, bound) for trial in trials[len(costs) : end])
            costs += [run.cost for run in runs]
            if engine.rejected(challenger):
                return False
            if has_incumbent and best_first(np.array([costs, incumbent_costs[:end]]))[0] != 0:
                return False
        return True

    def _generate_challengers(self) -> Iterator[Config]:
        """Yield the initial configs, then model-based and random configs interleaved, until none is new."""
        engine = self._engine
        yield from (
            config for config in [*engine.initial, engine.default] if config not in self._training_data
        )
        while True:
            evaluated = self._history.configs
            count = int(
                np.clip(_CHALLENGER_SHARE * len(evaluated), _MIN_CHALLENGER_COUNT, _MAX_CHALLENGER_COUNT)
            )
            proposed = self._propose_challengers(count)
            sampled = engine.space.sample_distinct(count, engine.rng, exclude=[*evaluated, *proposed])
            if not (proposed or sampled):
                return
            for index in range(count):
                yield from proposed[index : index + 1] + sampled[index : index + 1]

    @limit_to_one_thread()
    def _propose_challengers(self, count: int) -> list[Config]:
        """Fit the random forest, and maximise its expected improvement."""
        engine, training_data = self._engine, self._training_data
        configs = training_data.select_configs(_MAX_TRAINING_CONFIG_COUNT, [self._incumbent])
        points, runs = training_data.get_points(configs), training_data.get_runs(configs)
        forest = self._fit_forest(points, runs)
        instances = list(dict.fromkeys(trial.instance for trial in self._trials))
        features = self._features[instances[:_MAX_INSTANCE_COUNT]]

        def predict(candidates: Floats) -> tuple[Floats, Floats]:
            """Return the mean and the standard deviation over the trees of their means over the instances."""
            coordinates = np.repeat(
                self._encoding.encode_points(candidates).coordinates, len(features), axis=0
            )
            inputs = np.hstack([coordinates, np.tile(features, (len(candidates), 1))], dtype=np.float32)
            by_tree = np.array([tree.predict(inputs, check_input=False) for tree in forest.estimators_])
            by_tree = by_tree.reshape(len(by_tree), len(candidates), -1)
            means = np.log(np.exp(by_tree).mean(axis=2)) if engine.objective.timed else by_tree.mean(axis=2)
            return means.mean(axis=0), means.std(axis=0)

        mean, std = predict(training_data.get_points([self._incumbent]))
        starts = points[np.argsort(-np.bincount(runs.config_rows), kind="stable")[:_SEARCH_START_COUNT]]
        return maximize_expected_improvement(
            engine.space, self._generator, predict, float(mean[0] + std[0]), starts, training_data, count
        )

    def _fit_forest(self, points: Floats, runs: RunArrays) -> RandomForestRegressor:
        """Fit a forest from config and instance features to the log run time, or to the standardised cost."""
        coordinates = self._encoding.encode_points(points).coordinates
        inputs = np.hstack([coordinates[runs.config_rows], self._features[runs.instances]])
        if self._engine.objective.timed:
            seconds = np.maximum(with_penalties(runs.costs), 1e-6)
            responses = np.log(seconds * np.where(runs.is_capped, _CENSORED_COST_FACTOR, 1))
        else:
            responses = standardize_costs(replace_sentinels(runs.costs, runs.instances))
        return RandomForestRegressor(
            self._options.trees,
            max_features=5 / 6,
            min_samples_split=10,
            max_samples=min(len(responses), _MAX_RUNS_PER_TREE),
            random_state=int(self._engine.rng.integers(2**31)),
        ).fit(inputs, responses)
