"""The settings of a race: when it tests, when it ends, and how it caps runs."""

from dataclasses import dataclass
from typing import Protocol

from tunery.core.algorithms.racing.elimination import Mask, RaceTest
from tunery.core.stats.ranking import Floats


class CappingPolicy(Protocol):
    """Adaptive capping in a race: it bounds the challengers' runs by the elites' run times.

    The race runs the elites first on each trial, without a bound. It caps runs only while an elite has
    results on trials that the challengers have not reached.
    """

    def compute_bounds(self, challenger_seconds: Floats, elite_seconds: Floats) -> Floats:
        """Compute the challengers' bounds on the next trial.

        Args:
            challenger_seconds: The run times on the race's trials so far, with one row per challenger.
            elite_seconds: The same for the elites, with a further last column for the next trial.

        Returns:
            One bound per challenger, in seconds and > 0.
        """

    def get_capped_cost(self, bound: float) -> float:
        """Return the cost that the race records for a capped run.

        Args:
            bound: The bound at which the run was stopped, in seconds.
        """

    def select_survivors(self, costs: Floats, is_elite: Mask, min_survivors: int) -> Mask:
        """Eliminate configs after a trial, in addition to the statistical test.

        Args:
            costs: One row per alive config and one column per trial of the race.
            is_elite: A boolean mask of the elites that cannot be eliminated yet.
            min_survivors: The number of configs at which the race ends.

        Returns:
            A boolean mask of the rows that stay in the race.
        """


@dataclass(frozen=True)
class RaceRules:
    """The settings of a `Race`.

    Attributes:
        test: The elimination test.
        confidence: Its confidence level.
        first_test: The number of trials before the first test.
        each_test: The number of trials between tests.
        min_survivors: The race ends when at most this many configs are alive.
        max_idle_tests: The race ends after this many consecutive tests without an elimination; 0 for no limit.
        capping: The capping policy, or None for no capping.
    """

    test: RaceTest = "friedman"
    confidence: float = 0.95
    first_test: int = 5
    each_test: int = 1
    min_survivors: int = 1
    max_idle_tests: int = 0
    capping: CappingPolicy | None = None
