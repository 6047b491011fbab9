"""The trials of a tuning. They depend on the seed alone, so every tuner gets the same ones."""

from enum import IntEnum

import numpy as np

from tunery.core.errors import InputError
from tunery.core.runs import Trial
from tunery.core.scenario import Scenario


class Stream(IntEnum):
    """Independent random streams of one seed."""

    SHARED = 0
    REPLICATES = 1
    TEST = 2
    TUNER = 3


# Each stream has its own seeds, so test seeds are always fresh. All fit a signed 32-bit integer.
_SEED_SPAN = 2**29


def make_generator(seed: int, stream: Stream, *subkeys: int) -> np.random.Generator:
    """Return the random generator of one stream of `seed`."""
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**63):
        raise InputError(f"the seed must be a whole number from 0, not {seed!r}.")
    return np.random.default_rng([seed, stream, *subkeys])


class TrialSequence:
    """Rounds over the instances, each round in a new order and with new seeds.

    A deterministic target has one round.
    """

    def __init__(
        self,
        instances: list[int],
        rng: np.random.Generator,
        stream: Stream,
        *,
        deterministic: bool = False,
        shuffle: bool = True,
        block: int = 1,
    ) -> None:
        self._blocks = np.array(instances).reshape(-1, block)
        self._rng, self._shuffle, self._deterministic = rng, shuffle, deterministic
        self._min_seed = 1 + stream * _SEED_SPAN
        self._seen_trials: dict[Trial, None] = {}
        self._trials: list[Trial] = []

    def take(self, count: int, start: int = 0) -> list[Trial]:
        while len(self._trials) < start + count and not (self._deterministic and self._trials):
            order = (self._rng.permutation(self._blocks) if self._shuffle else self._blocks).ravel().tolist()
            seeds = self._rng.integers(_SEED_SPAN, size=len(order)).tolist()
            for instance, seed in zip(order, seeds, strict=True):
                while (trial := Trial(instance, self._min_seed + seed)) in self._seen_trials:
                    seed = (seed + 1) % _SEED_SPAN
                self._seen_trials[trial] = None
                self._trials.append(trial)
        return self._trials[start : start + count]


def make_shared_trials(scenario: Scenario, seed: int) -> TrialSequence:
    return TrialSequence(
        list(range(len(scenario.instances))),
        make_generator(seed, Stream.SHARED),
        Stream.SHARED,
        deterministic=scenario.deterministic,
        shuffle=scenario.shuffle,
        block=scenario.block,
    )
