"""The sampling model of each elite: a truncated normal per numeric or ordinal parameter, and a discrete
distribution per categorical one.

Notation:
    p: the number of parameters; d: the number of tunable ones.
    N: the number of new configs in an iteration. Each iteration multiplies the standard deviations by N^(-1/d).
    progress: (iteration - 1) / iterations, the probability mass that moves to the elite's categorical value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtr, ndtri

from tunery.plugins.sdk import (
    Categorical,
    Config,
    Floats,
    Indices,
    Integer,
    Numeric,
    Ordinal,
    Parameter,
    ParameterBound,
    Space,
)

#: For replacing forbidden samples.
_MAX_SAMPLING_ATTEMPTS = 100
_MIN_STD = 1e-12
#: In elitist racing, no categorical probability exceeds this to the power 1/d before normalisation.
_MAX_JOINT_PROBABILITY = 0.2
#: On the unit scale, farther than any duplicate threshold.
_DISTINCT_DISTANCE = 4.0


@dataclass(frozen=True)
class SamplingModel:
    """The distribution of an elite's children. A child inherits its parent's model."""

    #: (p,): the last active value among the ancestors, as a number; NaN if there was none.
    means: Floats
    #: (p,): standard deviations on the unit scale.
    stds: Floats
    #: The probabilities of each categorical parameter's values, by parameter index.
    probabilities: dict[int, Floats]


class Child(NamedTuple):
    config: Config
    parent_index: int


def _compute_initial_std(parameter: Parameter) -> float:
    """Return half the range. The unit scale of a discrete parameter is one step wider than its range."""
    is_discrete = isinstance(parameter, Ordinal) or (isinstance(parameter, Integer) and not parameter.log)
    return 0.5 * (1 - 1 / parameter.size) if is_discrete else 0.5


class Sampler:
    """Updates sampling models, and samples from them."""

    def __init__(self, space: Space, rng: np.random.Generator, *, is_elitist: bool) -> None:
        self._space = space
        self._rng = rng
        self._is_elitist = is_elitist
        self._dimension_count = max(len(space.tunable), 1)
        self.initial_model = SamplingModel(
            np.full(len(space), np.nan),
            np.array([_compute_initial_std(parameter) for parameter in space]),
            {j: np.full(p.size, 1 / p.size) for j, p in enumerate(space) if isinstance(p, Categorical)},
        )

    def narrow_model(
        self, model: SamplingModel, elite: Config, progress: float, new_config_count: int
    ) -> SamplingModel:
        """Return the model centred on `elite` and one iteration narrower. Inactive parameters keep their part."""
        values = np.array([p.to_number(elite[p.name]) if p.name in elite else np.nan for p in self._space])
        is_active = ~np.isnan(values)
        probabilities = dict(model.probabilities)
        for index in model.probabilities:
            if is_active[index]:
                weights = probabilities[index] * (1 - progress)
                weights[int(values[index])] += progress
                if self._is_elitist:
                    weights = np.minimum(weights, _MAX_JOINT_PROBABILITY ** (1 / self._dimension_count))
                probabilities[index] = weights / weights.sum()
        factors = np.where(is_active, new_config_count ** (-1 / self._dimension_count), 1.0)
        return SamplingModel(np.where(is_active, values, model.means), model.stds * factors, probabilities)

    def widen_model(self, model: SamplingModel, new_config_count: int) -> SamplingModel:
        """Apply a soft restart: undo two iterations, but stay as narrow as in the second iteration."""
        factor = new_config_count ** (1 / self._dimension_count)
        stds = np.minimum(model.stds * factor**2, self.initial_model.stds / factor)
        weights = {index: 0.9 * p + 0.1 * p.max() for index, p in model.probabilities.items()}
        return SamplingModel(model.means, stds, {index: w / w.sum() for index, w in weights.items()})

    def sample_children(self, models: Sequence[SamplingModel], count: int) -> list[Child]:
        """Sample up to `count` valid configs. `models` is sorted best first, and weighted linearly by rank."""
        weights = np.arange(len(models), 0, -1)
        children: list[Child] = []
        for _ in range(_MAX_SAMPLING_ATTEMPTS):
            if len(children) == count:
                break
            parent_indices = self._rng.choice(len(models), count - len(children), p=weights / weights.sum())
            samples = zip(self._sample_configs(models, parent_indices), parent_indices.tolist(), strict=True)
            children += [Child(config, index) for config, index in samples if config is not None]
        return children

    def _sample_configs(
        self, models: Sequence[SamplingModel], parent_indices: Indices
    ) -> list[Config | None]:
        """Sample one config per parent index; None stands for a forbidden one."""
        means = np.array([model.means for model in models])[parent_indices]
        stds = np.maximum(np.array([model.stds for model in models])[parent_indices], _MIN_STD)

        def sample_unit_values(index: int, low: ParameterBound, high: ParameterBound) -> Floats:
            parameter = self._space.parameters[index]
            uniform = self._rng.random(len(parent_indices))
            if isinstance(parameter, Categorical):
                cdf = np.cumsum([model.probabilities[index] for model in models], axis=1)[parent_indices]
                return parameter.to_unit((uniform[:, None] > cdf).sum(axis=1, dtype=float), low, high)
            # With dependent bounds, the parent's value may lie outside the child's range.
            mean = parameter.to_unit(np.clip(means[:, index], low, high), low, high)
            std = stds[:, index]
            cdf_low, cdf_high = ndtr(-mean / std), ndtr((1 - mean) / std)
            truncated_normal = mean + std * ndtri(cdf_low + uniform * (cdf_high - cdf_low))
            return np.where(np.isnan(mean), uniform, truncated_normal)

        return self._space.build(len(parent_indices), sample_unit_values)

    def find_duplicates(self, configs: Sequence[Config], threshold: float) -> list[int]:
        """Return the indices of the configs that equal another one, with numbers compared within `threshold`."""
        threshold = min(threshold, 1.0)
        scales = [1.0 if isinstance(p, Numeric) else _DISTINCT_DISTANCE * p.size for p in self._space]
        points = self._space.encode(configs, inactive=-_DISTINCT_DISTANCE) * scales
        # Duplicates are close in any projection, so only neighbours in one projection are compared.
        direction = np.sqrt(np.arange(2, 2 + len(scales)))
        projections = (points * direction).sum(axis=1)
        order = np.argsort(projections)
        points, projections = points[order], projections[order]
        is_duplicate = np.zeros(len(order), dtype=bool)
        for offset in range(1, len(order)):
            near = np.flatnonzero(projections[offset:] - projections[:-offset] <= threshold * direction.sum())
            if not near.size:
                break
            matches = near[np.abs(points[near + offset] - points[near]).max(axis=1) <= threshold]
            is_duplicate[matches] = is_duplicate[matches + offset] = True
        return sorted(order[is_duplicate].tolist())
