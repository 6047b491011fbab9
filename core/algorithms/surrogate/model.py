"""The surrogate: a model of the mean cost, fitted to individual runs on any instances.

Costs appear on three scales:

    cost           the target's own unit
    transformed    z = log(1 + e), for the excess e (see cost_transform.py)
    standardised   z at mean 0 and variance 1 over the runs; the scale of the Gaussian process

A model of z would estimate the mean of the logarithm. To estimate the logarithm of the mean, the process is
fitted to the working response z' of a generalised linear model. All arrays have the shape (runs,):

    η    the fitted value, including the offset of the run's instance
    q  = (1 + e) exp(-η) - 1                            the working residual
    z' = z + τ max(η + q - z, 0)                        τ is `tail_weight`
    z' ≥ η + sd pdf(β) / (1 - cdf(β)),  β = (z - η) / sd  for a censored run; sd is `noise_std`
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import erfcx

from tunery.core.algorithms.surrogate.cost_transform import CostTransform
from tunery.core.algorithms.surrogate.encoding import Encoding
from tunery.core.algorithms.surrogate.gaussian_process import GaussianProcess, Posterior, TrainingPoints
from tunery.core.space import Space
from tunery.core.stats.ranking import Floats, Indices
lazy from tunery.core.engine import Engine

_WORKING_RESPONSE_ITERATION_COUNT = 4
#: Working residuals above this multiple of √(number of runs) are compressed logarithmically.
_RESIDUAL_LIMIT_FACTOR = 0.3
_MAX_COST_LEVEL = 3
#: A config is worse if the mean of this many of its runs exceeds another's estimate by `_DECISIVE_RATIO`.
_MIN_DIRECT_RUN_COUNT = 8
_DECISIVE_RATIO = 2.0


class RunArrays(NamedTuple):
    """Runs as parallel arrays, oldest first.

    Attributes:
        config_rows: The row of each run's config in an accompanying array of points.
        instances: The index of each run's instance.
        seeds: The seed of each run.
        costs: The cost of each run, with infinity for a failure.
        is_capped: Whether the cost is censored, and so only a lower bound.
    """

    config_rows: Indices
    instances: Indices
    seeds: Indices
    costs: Floats
    is_capped: NDArray[np.bool_]

    def select_runs(self, selection: Indices | NDArray[np.bool_]) -> tuple[Indices, RunArrays]:
        """Select runs, and renumber their configs without gaps.

        Args:
            selection: The indices of the runs, or a Boolean mask.

        Returns:
            The former row of each remaining config, and the selected runs.
        """
        runs = RunArrays._make(column[selection] for column in self)
        former_rows, config_rows = np.unique(runs.config_rows, return_inverse=True)
        return former_rows, runs._replace(config_rows=config_rows)


class PredictedDifference(NamedTuple):
    """The comparison of a config with a reference config.

    Attributes:
        difference: The config's cost minus that of the reference, on the surrogate's standardised scale.
        z_score: The difference in standard deviations.
        noise_share: The variance of the mean of the config's runs, relative to that of the difference.
    """

    difference: float
    z_score: float
    noise_share: float


class Surrogate:
    """A Gaussian process model of a config's mean cost over the instances.

    It accepts runs on any instances and seeds, including failed and capped ones. Points are configs in the unit
    cube, a row each. Unless a method says otherwise, predictions are on a *standardised* scale that increases
    with the cost and changes with each fit. It is a linear function of the *transformed* scale of
    `CostTransform`. Use the model under `limit_to_one_thread`.

    Args:
        space: The space of the configs.
        is_timed: Whether the costs are run times.
        instance_count: The number of training instances, including those without a run.
        is_deterministic: Whether the seed makes no difference to a run.

    Attributes:
        instance_units: The unit of cost of each instance in the last fit; for run times, a good run's time.
    """

    def __init__(
        self, space: Space, is_timed: bool, instance_count: int, is_deterministic: bool = False
    ) -> None:
        self._encoding = Encoding(space)
        self._process = GaussianProcess(self._encoding)
        self._is_timed = is_timed
        self._instance_count = instance_count
        self._is_deterministic = is_deterministic
        self.instance_units: dict[int, float] = {}

    @classmethod
    def from_engine(cls, engine: Engine) -> Surrogate:
        """Return an unfitted surrogate for an engine's space, objective and instances.

        Args:
            engine: The tuner's engine.
        """
        return cls(engine.space, engine.objective.timed, len(engine.instances), engine.deterministic)

    # Fitting

    def fit(self, points: Floats, runs: RunArrays, step_count: int = 5, tail_weight: float = 1.0) -> None:
        """Fit the model, in time cubic in the number of configs. The hyperparameters carry over between fits.

        Args:
            points: The distinct configs. Each must have a run.
            runs: Their runs.
            step_count: The number of optimisation steps for the hyperparameters.
            tail_weight: At 1 the model estimates the mean cost, so rare high costs count in full. At 0 it
                estimates the mean transformed cost, which is more robust and behaves like the median.
        """
        instance_ids, instances = np.unique(runs.instances, return_inverse=True)
        self._transform = CostTransform.from_costs(runs.costs, instances, self._is_timed, runs.config_rows)
        self._config_rows = runs.config_rows
        self._run_counts = np.bincount(runs.config_rows, minlength=len(points)).astype(float)
        self._set_training_points(points, instances, runs.seeds)
        self.instance_units = dict(zip(instance_ids.tolist(), self._transform.units.tolist(), strict=True))

        responses = transformed = self._transform.transformed_costs
        self._center, self._scale = float(transformed.mean()), float(transformed.std()) or 1.0
        self._set_responses(responses)
        if tail_weight or runs.is_capped.any():
            offsets = _average_by_group(transformed - self._compute_fitted_runs(), instances)
            for _ in range(_WORKING_RESPONSE_ITERATION_COUNT):
                fitted = self._compute_fitted_runs() + offsets[instances]
                working_responses = self._compute_working_response(fitted, runs.is_capped, tail_weight)
                responses = (responses + working_responses) / 2
                self._set_responses(responses)
        self._process.optimize_hyperparameters(step_count)

        residuals = (transformed - self._compute_fitted_runs()) / self._scale
        residuals -= _average_by_group(residuals, instances)[instances]
        self._log_mean_residuals = np.log(self._average_by_config(np.exp(self._scale * residuals)))
        deviations = residuals - self._average_by_config(residuals)[runs.config_rows]
        self._squared_errors = self._run_counts * self._average_by_config(deviations**2)

    def _set_training_points(self, points: Floats, instances: Indices, seeds: Indices) -> None:
        # An instance without a run is assumed to have the mean weight. The interaction with a single
        # instance would be the objective itself, so trials then take the role of instances.
        units, has_one_instance = self._transform.units, self._instance_count == 1
        weights = np.zeros(len(units)) if has_one_instance else units / units.mean() / self._instance_count
        self._squared_weight_sum = float(np.mean(weights**2)) * self._instance_count
        trials = np.unique(instances * 2**32 + seeds, return_inverse=True)[1]
        # The effect of a single trial is part of the constant mean.
        trial_overlap = self._compute_overlap(trials) if trials.any() else np.zeros((len(points),) * 2)

        inputs = self._encoding.encode_points(points)
        previous_means = self._process.predict_mean(inputs) if self.instance_units else np.zeros(len(points))
        self._level_center = float(previous_means.mean())
        self._level_scale = float(previous_means.std()) or 1.0
        self._process.set_training_points(
            TrainingPoints(
                inputs,
                noise_weights=1 / self._run_counts - self._is_deterministic / self._instance_count,
                instance_overlap=trial_overlap if has_one_instance else self._compute_overlap(instances),
                trial_overlap=trial_overlap,
                instance_weights=self._average_by_config(weights[instances]),
                cost_levels=self._to_cost_levels(previous_means),
            )
        )

    def _compute_overlap(self, groups: Indices) -> Floats:
        """Compute for each pair of configs the probability that a random run of each is in the same group."""
        fractions = csr_array((1 / self._run_counts[self._config_rows], (self._config_rows, groups)))
        return np.asarray((fractions @ fractions.T).toarray())

    def _average_by_config(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._config_rows, values, len(self._run_counts)) / self._run_counts)

    def _set_responses(self, responses: Floats) -> None:
        self._process.set_observations((self._average_by_config(responses) - self._center) / self._scale)

    def _compute_fitted_runs(self) -> Floats:
        return self.compute_fitted_values()[self._config_rows]

    def _compute_working_response(
        self, fitted: Floats, is_capped: NDArray[np.bool_], tail_weight: float
    ) -> Floats:
        """Compute z' for the fitted values η."""
        transformed = self._transform.transformed_costs
        residuals = self._transform.compute_working_residual(fitted)
        # The limit damps single outliers. It grows with the number of runs, so the bias vanishes.
        limit = _RESIDUAL_LIMIT_FACTOR * len(transformed) ** 0.5
        compressed = limit * (1 + np.log(np.maximum(residuals, limit) / limit))
        residuals = np.where(residuals > limit, compressed, residuals)
        responses = transformed + tail_weight * np.maximum(fitted + residuals - transformed, 0)
        if is_capped.any():
            std = self.noise_std + 1e-9
            z_scores = np.maximum((transformed - fitted) / std, -20)
            inverse_mills_ratios = (2 / np.pi) ** 0.5 / erfcx(z_scores / 2**0.5)
            truncated_means = fitted + std * inverse_mills_ratios
            responses = np.where(is_capped, np.maximum(responses, truncated_means), responses)
        return responses

    def _to_cost_levels(self, means: Floats) -> Floats:
        return np.clip((means - self._level_center) / self._level_scale, -_MAX_COST_LEVEL, _MAX_COST_LEVEL)

    # Results of the fit

    @property
    def instance_weights(self) -> dict[int, float]:
        """The weight in the objective of each instance in the last fit. Their mean is 1."""
        mean_unit = sum(self.instance_units.values()) / len(self.instance_units)
        return {instance: unit / mean_unit for instance, unit in self.instance_units.items()}

    @property
    def noise_variance(self) -> float:
        """The variance of one run of a good config, on the standardised scale."""
        return self._process.noise_variance

    @property
    def noise_std(self) -> float:
        """The standard deviation of one run of a good config, on the transformed scale."""
        return float(self._scale * self.noise_variance**0.5)

    @property
    def relevances(self) -> dict[int, float]:
        """The relative inverse squared length scale of each tunable parameter, by its index in the space."""
        return dict(zip(self._encoding.space_indices, self._process.relevances.tolist(), strict=True))

    def compute_fitted_values(self) -> Floats:
        """Return the estimate for each config of the last fit, on the transformed scale."""
        return self._center + self._scale * self._process.compute_fitted_values()

    def compute_adjusted_costs(self) -> Floats:
        """Return the cost of each run of the last fit, converted to an average instance."""
        return self._transform.to_mean_costs(self._transform.transformed_costs)

    # Prediction

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """Predict the objective with its uncertainty, as an acquisition function needs it.

        Args:
            points: The configs.

        Returns:
            The posterior mean and the posterior standard deviation of each.
        """
        posterior = self.compute_posterior(points)
        return posterior.mean, posterior.compute_std()

    def predict_mean(self, points: Floats) -> Floats:
        """Return the posterior mean alone, which is much faster than `predict`.

        Args:
            points: The configs.
        """
        return self._process.predict_mean(self._encoding.encode_points(points))

    def predict_cost(self, points: Floats) -> Floats:
        """Return the predicted mean cost in the target's own unit.

        Args:
            points: The configs.
        """
        return self._transform.to_mean_costs(self._center + self._scale * self.predict_mean(points))

    def predict_noise_variance(self, means: Floats) -> Floats:
        """Return the variance of one run of each config, which is at least `noise_variance`.

        Args:
            means: The posterior means of the configs.
        """
        variances = self._process.predict_noise_variance(self._to_cost_levels(means))
        return np.maximum(variances, self.noise_variance)

    def compute_posterior(self, points: Floats, training_rows: Indices | None = None) -> Posterior:
        """Return the joint posterior of the objective.

        Args:
            points: Distinct configs.
            training_rows: The row of each in the last fit, or -1. By default all count as new.
        """
        inputs = self._encoding.encode_points(points)
        return self._process.compute_posterior(inputs, training_rows, self._squared_weight_sum)

    def compare_unsmoothed(self, points: Floats, rows: Indices) -> list[PredictedDifference]:
        """Compare configs of the last fit with a reference config, each mainly by its own runs.

        Args:
            points: The configs, with the reference config last.
            rows: The row of each in the last fit.

        Returns:
            The comparison of each config but the last.
        """
        differences, variances = self._process.compare_unsmoothed(self.compute_posterior(points, rows), rows)
        counts, errors = self._run_counts[rows], self._squared_errors[rows]
        fitted = self.compute_fitted_values()[rows]
        noise = model_noise = self.predict_noise_variance((fitted[:-1] - self._center) / self._scale)
        if not self._is_deterministic:
            # The process is fitted to means, so repeated runs may vary more than its noise term implies.
            pooled_noise = (errors[:-1] + errors[-1] + self.noise_variance) / (counts[:-1] + counts[-1] - 1)
            noise = np.maximum(pooled_noise, model_noise)
        variances = variances + (noise - model_noise) / counts[:-1] + 1e-12
        # The fit damps single outliers, but those in a config's own runs count in full against it.
        log_ratios = fitted[:-1] + self._log_mean_residuals[rows[:-1]] - fitted[-1]
        is_decisive = (counts[:-1] >= _MIN_DIRECT_RUN_COUNT) & (log_ratios > np.log(_DECISIVE_RATIO))
        z_scores = np.where(is_decisive & (differences > 0), np.inf, differences / np.sqrt(variances))
        noise_shares = np.ones(len(noise)) if self._is_deterministic else noise / counts[:-1] / variances
        columns = np.array([differences, z_scores, noise_shares])
        return [PredictedDifference(*row) for row in columns.T.tolist()]


def _average_by_group(values: Floats, groups: Indices) -> Floats:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups))
