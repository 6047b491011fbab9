"""Racing: run configs trial by trial, and eliminate those that a statistical test shows to be worse."""

from tunery.core.algorithms.racing.elimination import RaceTest, select_survivors, sort_by_race_score
from tunery.core.algorithms.racing.race import Race, RaceEntry, RaceRecord
from tunery.core.algorithms.racing.rules import CappingPolicy, RaceRules

__all__ = [
    "CappingPolicy",
    "Race",
    "RaceEntry",
    "RaceRecord",
    "RaceRules",
    "RaceTest",
    "select_survivors",
    "sort_by_race_score",
]
