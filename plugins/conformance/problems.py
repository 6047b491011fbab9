"""The spaces and the synthetic target on which tuners are checked."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tunery.core.config import Config
from tunery.core.space import Categorical, Integer, Ordinal, Real, Space
from tunery.core.stats.ranking import Floats
from tunery.core.target import Instance, Job, Measurement, Status, Target

INSTANCES = tuple(Instance(f"size-{size}", size) for size in (1, 2, 3, 4))
# Coordinates in the unit cube. Only the first coordinate decides whether a config fails or is rejected.
_OPTIMUM = 0.3
_FAILURE_THRESHOLD = 0.7
_REJECTION_THRESHOLD = 0.92
_RANDOM_FAILURE_RATE = 0.03

_X = Real("x", -5, 5, default=1.5)
_Y = Real("y", 0, 1, default=0.95)
_KIND = Categorical("kind", ["a", "b", "c"], default="c")
_DEPTH = Integer("depth", 1, 20, default=19, when="kind != 'a'")
_SIZE = Integer("size", 2, 40, default=38)

#: The most demanding space comes first: the general checks use the first space that the tuner accepts.
SPACES = {
    "mixed": Space(
        [_X, _KIND, _DEPTH, Ordinal("effort", ["low", "mid", "high"], default="high")],
        forbidden="kind == 'b' and effort == 'low'",
    ),
    "numeric": Space([_X, _SIZE, Real("rate", 1e-5, 1, log=True, default=0.5)]),
    "real": Space([_X, _Y]),
    "discrete": Space(
        [
            Ordinal("level", [1, 2, 4, 8, 16], default=4),
            _KIND,
            Categorical("flag", [True, False], default=False),
            Categorical("limit", [None, 0.5, "auto"]),
        ]
    ),
    "conditional": Space(
        [_X, _KIND, _DEPTH, Real("decay", 0, 1, default=0.9, when="kind == 'c' and depth > 10")]
    ),
    "forbidden": Space([_X, _Y, _SIZE], forbidden="y < 0.5 and size > 20"),
    "dependent": Space([_X, _SIZE, Integer("elite", 1, "size", default=30)]),
    "single": Space([_X]),
    "tiny": Space([Integer("step", 1, 3, default=2), Categorical("fixed", ["only"])]),
}


@dataclass(frozen=True)
class QuadraticTarget(Target):
    """A quadratic function on the unit cube, with an instance effect and multiplicative noise."""

    external: ClassVar[bool] = True  # it reports timeouts itself, without spending the time

    parameter_space: Space
    has_failures: bool = False

    @cached_property
    def _coordinate_cache(self) -> dict[str, Floats]:
        return {}

    def _get_coordinates(self, config: Config) -> Floats:
        if config.key not in self._coordinate_cache:
            self._coordinate_cache[config.key] = self.parameter_space.encode([config], inactive=0.5)[0]
        return self._coordinate_cache[config.key]

    def compute_true_costs(self, configs: Sequence[Config]) -> Floats:
        """Return the costs without noise and without the instance effect."""
        return _evaluate_quadratic(self.parameter_space.encode(configs, inactive=0.5))

    def is_always_failing(self, config: Config) -> bool:
        return self.has_failures and bool(self._get_coordinates(config)[0] > _FAILURE_THRESHOLD)

    def features(self, instance: Instance) -> dict[str, float]:
        return {"size": float(instance.value)}

    def identity(self) -> Any:
        return {}

    def run(self, job: Job) -> Measurement:
        coordinates, rng = self._get_coordinates(job.config), random.Random(f"{job.seed}{job.config.key}")
        if self.is_always_failing(job.config) or (self.has_failures and rng.random() < _RANDOM_FAILURE_RATE):
            status = Status.REJECTED if coordinates[0] > _REJECTION_THRESHOLD else Status.FAILED
            return Measurement(status=status, seconds=0.01, message="the kit makes this run fail.")
        cost = (
            float(_evaluate_quadratic(coordinates)) * (1 + 0.1 * job.instance) * rng.lognormvariate(0, 0.02)
        )
        if job.cutoff is not None and cost > job.cutoff:
            return Measurement(status=Status.TIMEOUT)
        return Measurement(cost, seconds=cost)


def _evaluate_quadratic(coordinates: Floats) -> Floats:
    return np.asarray(0.1 + 4 * ((coordinates - _OPTIMUM) ** 2).mean(axis=-1))
