"""F-Race (Birattari et al. 2002): one race among the initial configs or a sample."""

import math
from dataclasses import dataclass

from tunery.plugins.sdk import Engine, Race, RaceRules, RaceTest, Space, hookimpl, option

_MAX_DEFAULT_CONFIGS = 1024
_MAX_RUNNERS_UP = 4


@dataclass(frozen=True)
class FRace:
    """One race among the initial configs and a Sobol sample, until one config remains."""

    configs: int | None = option(
        None,
        "The number of configs; by default the initial ones if there are several, or else what the budget allows.",
        ge=2,
    )
    test: RaceTest = option("friedman", "The elimination test.")
    confidence: float = option(0.95, "The confidence level of each test.", gt=0, lt=1)
    first_test: int = option(5, "The number of trials before the first test.", ge=1)
    each_test: int = option(1, "The number of trials between tests.", ge=1)

    def minimum_runs(self, space: Space) -> int:
        return self.configs or 2

    def tune(self, engine: Engine) -> None:
        configs = list(engine.initial)
        if self.configs is not None or len(configs) < 2:
            sample_size = max(0, (self.configs or self._compute_default_size(engine)) - len(configs))
            configs += engine.space.sample_distinct(sample_size, engine.rng, "sobol", configs)
        rules = RaceRules(self.test, self.confidence, self.first_test, self.each_test)
        race = Race(engine, configs, rules, on_leader=engine.recommend)
        try:
            race.run(engine.more_trials(), budget=math.inf)
        finally:
            if ranking := race.rank_survivors():
                engine.recommend(ranking[0], ranking[1 : 1 + _MAX_RUNNERS_UP])

    def _compute_default_size(self, engine: Engine) -> int:
        """Size the race so that half of the budget reaches the first test, and the survivors get the rest."""
        return min(max(2, engine.runs_left() // (2 * self.first_test)), _MAX_DEFAULT_CONFIGS)


@hookimpl
def tunery_tuners() -> dict[str, type[FRace]]:
    return {"race": FRace}
