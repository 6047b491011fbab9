"""Verification by direct runs that the parameters with small indices can be fixed.

Each pair of runs has a new random config and the same config with the candidates fixed, on the same trials.
The loss is the mean squared difference within the pairs, as a share of the variance that the design measured.
It is never below the candidates' joint total index, whatever the shape of the objective.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.stats import qmc

from tunery.plugins.sdk import (
    BudgetSpent,
    Config,
    Engine,
    Floats,
    Request,
    Status,
    Trial,
    Value,
    mean_interval,
)
from tunery.tuners.sensitivity.design import Plan
from tunery.tuners.sensitivity.factors import Factors
from tunery.tuners.sensitivity.screening import MIN_OBSERVATIONS, Evidence, Screening, reject_candidates

_MIN_PAIRS = 30
_DEFAULT_PAIRS = 100
MIN_CHECK_RUNS = 2 * _MIN_PAIRS
# A large design resolves small effects under noise, and the check must grow with it to confirm them.
_POINTS_PER_PAIR = 10
# The random configs, their fixed versions, and those again after a candidate is rejected.
_CONFIGS_PER_PAIR = 3
_DIAGNOSIS_PAIR_COUNT = 3
# The difference, in standard deviations of the objective, of a pair in which only one run fails.
_FAILURE_DIFFERENCE = 4.0

_NO_BUDGET = "the budget did not cover a check by direct runs"
_REFUTED = "fixing it changed the objective in direct runs"
_INCONCLUSIVE = "direct runs were too noisy to confirm it"
_RARELY_VARIED = "direct runs varied it too rarely"


def count_check_runs(plan: Plan, factor_count: int) -> int:
    """Count the runs to reserve for a check of full size."""
    trial_count = plan.instances * plan.replicates
    diagnosis_runs = _DIAGNOSIS_PAIR_COUNT * factor_count * trial_count
    return _get_max_pairs(plan) * _count_pair_runs(trial_count) + diagnosis_runs


def _get_max_pairs(plan: Plan) -> int:
    return max(_DEFAULT_PAIRS, plan.point_count // _POINTS_PER_PAIR)


def _count_pair_runs(trial_count: int) -> int:
    return _CONFIGS_PER_PAIR * trial_count + (2 if trial_count > 1 else 0)


def compute_losses(differences: Floats) -> Floats:
    """Compute each pair's squared difference, from an array indexed by pair and replicate.

    Products of different replicates are free of noise. A single replicate includes it, so it overestimates.
    """
    replicate_count = differences.shape[1]
    squares = (differences**2).sum(axis=1)
    if replicate_count == 1:
        return np.asarray(squares)
    return np.asarray((differences.sum(axis=1) ** 2 - squares) / (replicate_count * (replicate_count - 1)))


def verify_screening(
    engine: Engine, factors: Factors, plan: Plan, screening: Screening, rng: np.random.Generator
) -> Screening:
    """Return the screening with only the candidates that pass the check within the remaining budget."""
    if not screening.fixable:
        return screening
    max_runs = min(count_check_runs(plan, len(factors)), engine.runs_left())
    if max_runs < MIN_CHECK_RUNS:
        return reject_candidates(factors, screening, dict.fromkeys(screening.fixable, _NO_BUDGET))
    verifier = _Verifier(engine, factors, plan, screening, rng, max_runs)
    try:
        verifier.run_rounds()
    except BudgetSpent:
        verifier.reject_all(_NO_BUDGET)
    return verifier.screening


@dataclass
class _Verifier:
    """Rejects candidates in rounds, until the upper bound of the loss is below `screening.max_loss`."""

    engine: Engine
    factors: Factors
    plan: Plan
    screening: Screening
    rng: np.random.Generator
    max_runs: int

    def __post_init__(self) -> None:
        plan = self.plan
        self._requested: set[Request] = set()
        trial_count = plan.instances * plan.replicates
        # Whether the budget covers all replicates and instances, in case one trial per pair is inconclusive.
        self._can_replicate = trial_count > 1 and self.max_runs >= MIN_CHECK_RUNS * (trial_count + 1)
        pair_runs = _count_pair_runs(trial_count if self._can_replicate else 1)
        pair_count = min(max(self.max_runs // pair_runs, _MIN_PAIRS), _get_max_pairs(plan))
        # A Latin hypercube leaves no gap wider than 2 / pair_count in any parameter's range.
        points = qmc.LatinHypercube(len(self.factors), rng=self.rng).random(pair_count)
        self._configs = self.factors.to_configs(points, self.rng)[0]
        self._draw_trials(1, 1)

    def _draw_trials(self, replicates: int, instance_count: int) -> None:
        """Draw new trials for each pair. The pairs use all training instances in rotation."""
        order = self.rng.permutation(len(self.engine.instances))
        self._shape = replicates, instance_count
        self._trials: list[list[Trial]] = [
            [self.engine.fresh_trials(instance)[0] for _ in range(replicates) for instance in instances]
            for instances in np.resize(order, (len(self._configs), instance_count)).tolist()
        ]

    def reject_all(self, reason: str) -> None:
        self._reject_names(list(self.screening.fixable), reason)

    def _reject_names(self, names: Sequence[str], reason: str) -> None:
        self.screening = reject_candidates(self.factors, self.screening, dict.fromkeys(names, reason))

    def run_rounds(self) -> None:
        pairs = list(range(len(self._configs)))
        while candidates := self.screening.fixable:
            if rarely_varied := self._find_rarely_varied(candidates):
                self._reject_names(rarely_varied, _RARELY_VARIED)
                continue
            losses = compute_losses(self._measure_differences(pairs, candidates))
            interval = mean_interval(losses)
            if interval.high < self.screening.max_loss:
                evidence = Evidence(len(pairs), len(self._requested), max(interval.high, 0.0))
                self.screening = replace(self.screening, evidence=evidence)
                return
            if self._can_replicate:
                # The same configs, so that an effect which one trial has shown is not lost by resampling.
                self._can_replicate = False
                self._draw_trials(self.plan.replicates, self.plan.instances)
            elif self._is_noise(losses):
                self.reject_all(_INCONCLUSIVE)
            else:
                self._reject_names(self._find_causes(losses, interval.high), self._get_rejection_reason())

    def _is_noise(self, losses: Floats) -> bool:
        """Test whether noise explains the losses: only noise makes them negative, and it is symmetric."""
        return bool(-losses[losses < 0].sum() > losses[losses > 0].sum() / 2)

    def _get_rejection_reason(self) -> str:
        is_noise_free = self.engine.deterministic or self._shape[0] > 1
        return _REFUTED if is_noise_free else f"{_REFUTED}, which may be noise"

    def _fix_values(self, pairs: Sequence[int], values: Mapping[str, Value]) -> list[Config]:
        """Apply `values` to the configs of `pairs`. A config that would become forbidden stays unchanged."""
        configs = [self._configs[pair] for pair in pairs]
        adapted = self.factors.space.adapt([{**config, **values} for config in configs])
        return [fixed or config for fixed, config in zip(adapted, configs, strict=True)]

    def _find_rarely_varied(self, candidates: Mapping[str, Value]) -> list[str]:
        fixed = self._fix_values(range(len(self._configs)), candidates)
        changed = [config for config, other in zip(self._configs, fixed, strict=True) if config != other]
        return [
            name
            for name, value in candidates.items()
            if sum(config.get(name, value) != value for config in changed) < MIN_OBSERVATIONS
        ]

    def _measure_differences(self, pairs: Sequence[int], values: Mapping[str, Value]) -> Floats:
        """Measure the change from fixing `values`, in standard deviations, by pair and replicate."""
        requests = [
            Request(config, trial)
            for pair, fixed in zip(pairs, self._fix_values(pairs, values), strict=True)
            for trial in self._trials[pair]
            for config in (self._configs[pair], fixed)
        ]
        distinct = list(dict.fromkeys(requests))
        if len(self._requested.union(distinct)) > self.max_runs:
            raise BudgetSpent("runs")
        self._requested.update(distinct)
        runs = dict(zip(distinct, self.engine.run(distinct), strict=True))
        is_failed = np.array([runs[request].status is not Status.OK for request in requests]).reshape(-1, 2)
        costs = np.where(is_failed, 0.0, np.reshape([runs[request].cost for request in requests], (-1, 2)))
        differences = np.where(
            is_failed.any(axis=1),
            _FAILURE_DIFFERENCE * np.diff(is_failed.astype(float))[:, 0],
            np.clip(np.diff(costs)[:, 0] / self.screening.signal_std, -1e30, 1e30),
        )
        return np.asarray(differences.reshape(len(pairs), *self._shape).mean(axis=2))

    def _find_causes(self, losses: Floats, upper_bound: float) -> list[str]:
        """Find the candidates that explain the largest losses, when fixed one at a time."""
        candidates = self.screening.fixable
        if len(candidates) == 1:
            return list(candidates)
        pairs = np.argsort(-losses, kind="stable")[:_DIAGNOSIS_PAIR_COUNT].tolist()
        scores = {
            name: float((self._measure_differences(pairs, {name: value}).mean(axis=1) ** 2).sum())
            for name, value in candidates.items()
        }
        # Aim at half of the limit, so that the next round is likely to pass.
        max_score = sum(scores.values()) * self.screening.max_loss / (2 * upper_bound)
        names = sorted(scores, key=scores.__getitem__)
        cumulative_scores = np.cumsum([scores[name] for name in names])
        return [name for name, total in zip(names, cumulative_scores, strict=True) if total >= max_score]
