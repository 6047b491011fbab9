"""Arithmetic on a budget's three limits."""

import math
from typing import NamedTuple


class Limits(NamedTuple):
    """An amount of each resource that a budget can limit. Infinity stands for no limit.

    Attributes:
        runs: A number of runs.
        seconds: Wall-clock seconds.
        target_seconds: The summed seconds of the runs.
    """

    runs: float = math.inf
    seconds: float = math.inf
    target_seconds: float = math.inf

    @property
    def is_time_limited(self) -> bool:
        """Whether one of the limits is a time."""
        return min(self.seconds, self.target_seconds) < math.inf


NO_LIMITS = Limits()


def compute_remaining(limits: Limits, used: Limits) -> Limits:
    """Return what remains of each limit, at least 0."""
    return Limits(*(max(limit - amount, 0) for amount, limit in zip(used, limits, strict=True)))


def compute_stage_limits(limits: Limits, used: Limits, share: float) -> Limits:
    """Return the totals at which a stage stops that gets `share` of the remaining budget."""
    runs, *times = (amount + share * (limit - amount) for amount, limit in zip(used, limits, strict=True))
    return Limits(math.floor(runs + 1e-9) if runs < math.inf else math.inf, *times)
