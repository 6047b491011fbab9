"""The `landscape` target: a shape with instance effects and log-normal noise.

With the offsets d of a config, excess = shape(d) + tanh(slopes . d) / 2. The median cost is
scale * (1 + excess), and the median run time is scale * _MIN_MEDIAN_SECONDS * exp(excess).
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

from tunery.plugins.sdk import (
    InputError,
    Instance,
    Job,
    Measurement,
    SpaceError,
    Status,
    Target,
    make_unknown_name_error,
    option,
)
from tunery.targets.landscapes.shapes import SHAPES, ParameterSpec, hash_to_uniform
lazy from tunery.plugins.sdk import Categorical, Integer, Parameter, Real, Space

CUTOFF = 10.0
PAR = 10.0
_MIN_MEDIAN_SECONDS = 0.05  # at the optimum, on an instance of scale 1
_COST_NOISE = 0.1
_TIME_NOISE = 1.0
_NORMAL = NormalDist()


class InstanceEffects(NamedTuple):
    """The effects of one instance. Instances 2k and 2k + 1 have the same scale and opposite slopes.

    Each instance therefore has its own optimum, but the mean over complete pairs has the optimum of the shape.
    """

    instance_id: int
    scale: float
    slopes: Mapping[str, float]


@dataclass(frozen=True)
class Landscape(Target):
    """Synthetic landscapes with a known optimum, instance effects and noise."""

    shape: str = option("smooth", f"One of {', '.join(SHAPES)}.")
    noise: float | None = option(
        None,
        f"Standard deviation of the log cost; {_COST_NOISE:g}, or {_TIME_NOISE:g} for run times.",
        ge=0,
        le=5,
    )

    external = True  # run times are simulated, so the worker must not enforce the cutoff
    hidden_metrics = frozenset({"expected"})  # tuners must not see the noise-free cost

    def __post_init__(self) -> None:
        if self.shape not in SHAPES:
            raise make_unknown_name_error("shape", self.shape, SHAPES)

    @property
    def timed(self) -> bool:
        return SHAPES[self.shape].is_timed

    @property
    def optimum(self) -> dict[str, Any]:
        """The optimal config on any set of complete instance pairs (2k, 2k + 1)."""
        return SHAPES[self.shape].optimum

    def space(self) -> Space:
        return Space(map(_to_parameter, SHAPES[self.shape].parameters), SHAPES[self.shape].forbidden)

    def check(self, instance: Instance) -> None:
        self.load(instance)

    def load(self, instance: Instance) -> InstanceEffects:
        text = "0" if instance.value is None else str(instance.value).strip()
        if not (text.isascii() and text.isdigit() and len(text) <= 18):
            raise InputError(f"a landscape's instance must be an integer >= 0, got '{instance.name}'.")
        return self._compute_effects(int(text))

    def features(self, instance: Instance) -> dict[str, float]:
        effects = self.load(instance)
        return {"scale": effects.scale, **{f"tilt_{name}": slope for name, slope in effects.slopes.items()}}

    def run(self, job: Job) -> Measurement:
        median = self._compute_median_cost(job.config, job.instance)
        quantile = hash_to_uniform(f"{self.shape} {job.instance.instance_id} {job.seed} {job.config.key}")
        cost = median * math.exp(self._noise_std * _NORMAL.inv_cdf(quantile))
        metrics = {"expected": self._compute_mean_cost(median)}
        if not self.timed:
            return Measurement(cost, metrics)
        if job.cutoff is not None and cost > job.cutoff:
            return Measurement(metrics=metrics, status=Status.TIMEOUT)
        return Measurement(cost, metrics, seconds=cost)

    def expected(self, config: Mapping[str, Any], instances: Iterable[int]) -> float:
        """Return the noise-free mean cost of a config. For run times it is PAR10 at the bundled cutoff.

        Args:
            config: Parameter values. Omitted parameters take their defaults.
            instances: The ids of the instances to average over, such as `TEST_INSTANCES`.

        Returns:
            The expected cost of a run on a random one of `instances`.

        Raises:
            SpaceError: A value of `config` is not valid for its parameter.
        """
        return fmean(
            self._compute_mean_cost(self._compute_median_cost(config, self._compute_effects(instance_id)))
            for instance_id in instances
        )

    @property
    def _noise_std(self) -> float:
        return (_TIME_NOISE if self.timed else _COST_NOISE) if self.noise is None else self.noise

    def _compute_effects(self, instance_id: int) -> InstanceEffects:
        pair_key, sign = f"{self.shape} {instance_id // 2}", (-1) ** instance_id
        slopes = {
            spec.name: sign * (2 * hash_to_uniform(f"{pair_key} {spec.name}") - 1)
            for spec in SHAPES[self.shape].relevant_parameters
        }
        return InstanceEffects(instance_id, 10 ** hash_to_uniform(pair_key), slopes)

    def _compute_median_cost(self, config: Mapping[str, Any], effects: InstanceEffects) -> float:
        shape = SHAPES[self.shape]
        try:
            offsets = shape.compute_offsets(config)
        except KeyError, TypeError, ValueError:
            raise SpaceError(
                f"{config} has a value outside the space of the landscape '{self.shape}'."
            ) from None
        interaction = 0.5 * math.tanh(sum(effects.slopes[name] * offset for name, offset in offsets.items()))
        excess = shape.compute_excess(offsets) + interaction
        return effects.scale * (_MIN_MEDIAN_SECONDS * math.exp(excess) if shape.is_timed else 1 + excess)

    def _compute_mean_cost(self, median: float) -> float:
        noise_std = self._noise_std
        mean = median * math.exp(noise_std**2 / 2)
        if not self.timed:
            return mean
        if noise_std == 0:
            return median if median <= CUTOFF else PAR * CUTOFF
        z = math.log(CUTOFF / median) / noise_std
        return mean * _NORMAL.cdf(z - noise_std) + PAR * CUTOFF * _NORMAL.cdf(-z)


def _to_parameter(spec: ParameterSpec) -> Parameter:
    when = None if spec.parent is None else "{} == '{}'".format(*spec.parent)
    if isinstance(spec.domain, str):
        return Categorical(spec.name, list(spec.domain), default=spec.default, when=when)
    parameter_type = Integer if isinstance(spec.domain[0], int) else Real
    return parameter_type(spec.name, *spec.domain, default=spec.default, log=spec.log, when=when)
