"""Estimates from the runs on some instances: the single best config, each instance's best, and a network."""

import warnings
from functools import cached_property, partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from tunery.plugins.sdk import (
    CandidateGenerator,
    Config,
    Engine,
    Floats,
    Real,
    RunArrays,
    Space,
    Surrogate,
    limit_to_one_thread,
)
from tunery.tuners.per_instance.rule import NetworkRule, scale_features, to_network_outputs

_FIT_STEP_COUNT = 25
_MAX_COMPONENT_COUNT = 20
_SEARCH_START_COUNT = 10
#: The penalty on the squared distance from the single best config. Without it, irrelevant parameters would
#: take arbitrary values, and the network would be trained on noise.
_DISTANCE_PENALTY = 0.05
_WEIGHT_DECAY = 0.03


class InstanceFeatures:
    """The scaled features of the training instances, with a row per instance."""

    @limit_to_one_thread()
    def __init__(self, names: list[str], values: Floats) -> None:
        self.names, self.lows, self.highs = names, values.min(axis=0), values.max(axis=0)
        self.network_inputs = components = scale_features(values, self.lows, self.highs)
        if len(names) > _MAX_COMPONENT_COUNT:
            pca = PCA(min(_MAX_COMPONENT_COUNT, len(values) - 1), svd_solver="full")
            components = pca.fit_transform(self.network_inputs)
        #: The features, or their principal components, in the unit cube.
        self.surrogate_inputs = (components - components.min(axis=0)) / np.ptp(components, axis=0).max()


class PerInstanceLearner:
    """Learns from `runs`. Each row of `points` is a config on one instance, so a config may have several rows."""

    def __init__(self, engine: Engine, features: InstanceFeatures, points: Floats, runs: RunArrays) -> None:
        self._engine, self._features, self._points, self._runs = engine, features, points, runs
        self._generator = CandidateGenerator(engine.space, engine.rng)
        self.instances: list[int] = np.unique(runs.instances).tolist()
        self._point_instances = np.zeros(len(points), dtype=np.intp)
        self._point_instances[runs.config_rows] = runs.instances

    def _fit_surrogate(self, space: Space, points: Floats) -> Surrogate:
        surrogate = Surrogate(space, self._engine.objective.timed, len(self.instances))
        surrogate.fit(points, self._runs, _FIT_STEP_COUNT, tail_weight=0.0)
        surrogate.fit(points, self._runs, step_count=2)
        return surrogate

    @cached_property
    @limit_to_one_thread()
    def _ranked_points(self) -> Floats:
        """The points of a local search, sorted by their predicted mean cost over all instances."""
        surrogate = self._fit_surrogate(self._engine.space, self._points)
        starts = self._points[
            np.argsort(surrogate.compute_fitted_values(), kind="stable")[:_SEARCH_START_COUNT]
        ]
        return self._generator.minimize_score(surrogate.predict_mean, starts, round_count=8)

    @cached_property
    def single_best(self) -> Config:
        engine = self._engine
        configs = (config for config in engine.space.decode(self._ranked_points) if config is not None)
        return next((config for config in configs if not engine.rejected(config)), engine.default)

    @cached_property
    @limit_to_one_thread()
    def instance_optima(self) -> Floats:
        """The best point for each instance, by one surrogate over parameters and features."""
        features, single_best = self._features.surrogate_inputs, self._ranked_points[0]
        feature_parameters = [Real(f"feature\0{index}", 0, 1) for index in range(features.shape[1])]
        surrogate = self._fit_surrogate(
            Space([*self._engine.space, *feature_parameters]),
            np.hstack([self._points, features[self._point_instances]]),
        )

        def compute_scores(instance: int, points: Floats) -> Floats:
            means = surrogate.predict_mean(np.hstack([points, np.tile(features[instance], (len(points), 1))]))
            return np.asarray(means + _DISTANCE_PENALTY * np.nansum((points - single_best) ** 2, axis=1))

        ranked_rows = np.argsort(surrogate.compute_fitted_values(), kind="stable")
        optima: list[Floats] = []
        for instance in self.instances:
            best_rows = ranked_rows[self._point_instances[ranked_rows] == instance][:3]
            ranked_points = self._generator.minimize_score(
                partial(compute_scores, instance),
                np.vstack([single_best, self._points[best_rows], *optima[-_SEARCH_START_COUNT:]]),
                neighbor_count=60,
                parent_count=3,
                min_step_size=0.02,
            )
            optima.append(ranked_points[0])
        return np.array(optima)

    @limit_to_one_thread()
    def train_rule(self, hidden_unit_count: int) -> NetworkRule:
        """Train a network from the instances' features to their optima."""
        space, features, optima = self._engine.space, self._features, self.instance_optima
        # Any value is correct for an inactive parameter, and the median distorts the fit least.
        active_columns = [column[~np.isnan(column)] for column in optima.T]
        medians = [np.median(column) if column.size else 0.5 for column in active_columns]
        outputs = to_network_outputs(space, np.where(np.isnan(optima), medians, optima))
        network = MLPRegressor(
            hidden_layer_sizes=[hidden_unit_count],
            activation="tanh",
            solver="lbfgs",
            alpha=_WEIGHT_DECAY,
            random_state=int(self._engine.rng.integers(2**31)),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            inputs = features.network_inputs[self.instances]
            network.fit(inputs, outputs if outputs.shape[1] > 1 else outputs[:, 0])
        return NetworkRule(
            features.names,
            features.lows.tolist(),
            features.highs.tolist(),
            [layer.tolist() for layer in network.coefs_],
            [layer.tolist() for layer in network.intercepts_],
            space.to_data(),
            dict(self.single_best),
        )
