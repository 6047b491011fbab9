"""The initial configs and the default, which `auto` replaces only on evidence."""

from collections.abc import Callable

from scipy.special import stdtrit

from tunery.plugins.sdk import Config, Engine, Request
from tunery.tuners.auto.proposer import CandidateProposer

#: One-sided confidence that a challenger is better: to replace a baseline, and to stop running it.
_REPLACE_CONFIDENCE = 0.85
_DISCARD_CONFIDENCE = 0.98
#: The surrogate's variances are estimates too. They count as one degree of freedom for this many runs.
_RUNS_PER_DEGREE_OF_FREEDOM = 6
#: Among many baselines some have a good first run by chance, so all but the first need this many to be retained.
_MIN_RUN_COUNT = 3
#: A baseline gets no more runs once its noise is less than this share of the comparison's variance.
_MIN_NOISE_SHARE = 0.25


class Baselines:
    """Compares the baselines with the surrogate's best config. Earlier baselines take precedence."""

    def __init__(self, engine: Engine, proposer: CandidateProposer) -> None:
        self._history, self._proposer = engine.own_history, proposer
        self.configs = list(dict.fromkeys([*engine.initial, engine.default]))
        self._cached_trials = {config: engine.trials(engine.trials_run(config)) for config in self.configs}

    def pop_cached_requests(self, instances: set[int]) -> list[Request]:
        """Remove and return the baselines' cached runs on `instances`."""
        requests: list[Request] = []
        for config, trials in self._cached_trials.items():
            requests += [Request(config, trial) for trial in trials if trial.instance in instances]
            trials[:] = [trial for trial in trials if trial.instance not in instances]
        return requests

    def select_undecided(self) -> list[Config]:
        """Select the baselines that may be better than the surrogate's best config, the most probable first."""
        if (challenger := self._get_challenger()) is None:
            return []
        comparisons = self._proposer.compare_baselines(self.configs, challenger)
        threshold = self._compute_threshold(_DISCARD_CONFIDENCE)
        undecided = [
            config
            for config, comparison in comparisons.items()
            if comparison.z_score < threshold and comparison.noise_share >= _MIN_NOISE_SHARE
        ]
        return sorted(undecided, key=lambda config: comparisons[config].z_score)

    def select_incumbent(self, challenger: Config, is_beaten: Callable[[Config, Config], bool]) -> Config:
        """Select the first baseline that is not significantly worse than `challenger`, else `challenger`.

        `is_beaten(baseline, challenger)` reports the evidence of paired runs, which also suffices.
        """
        threshold = self._compute_threshold(_REPLACE_CONFIDENCE)
        end = self.configs.index(challenger) if challenger in self.configs else len(self.configs)
        eligible = [
            config
            for index, config in enumerate(self.configs[:end])
            if (index == 0 or len(self._history.get_runs(config)) >= _MIN_RUN_COUNT)
            and not is_beaten(config, challenger)
        ]
        comparisons = self._proposer.compare_baselines(eligible, challenger)
        if not (retained := [config for config in comparisons if comparisons[config].z_score < threshold]):
            return challenger
        best = min(retained, key=lambda config: comparisons[config].difference)
        return self.select_incumbent(best, is_beaten)

    def _get_challenger(self) -> Config | None:
        ranking = self._proposer.ranking
        return next((config for config in ranking if config not in self._cached_trials), None)

    def _compute_threshold(self, confidence: float) -> float:
        return float(stdtrit(max(len(self._history) / _RUNS_PER_DEGREE_OF_FREEDOM, 1), confidence))
