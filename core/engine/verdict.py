"""The paired comparison of a tuned config with the default.

A failed run of a timed objective, or of one with `failure_cost`, costs a known penalty. A sample can miss
failures that are rare and yet outweigh the gain, so the interval includes a margin for them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tunery.core.engine.validation import TestRuns, Validator
from tunery.core.jsonable import to_jsonable
from tunery.core.stats.intervals import Interval, compute_paired_interval, compute_rate_bound
from tunery.core.stats.ranking import Floats, Indices

#: The rows of the two configs in `TestRuns`.
TUNED = 0
DEFAULT = 1
ALPHA = 0.05
#: The verdicts that show a gain, from the strongest claim to the weakest, and their opposites.
BETTER_VERDICTS = ("better", "better on the test instances", "conditionally better")
WORSE_VERDICTS = ("worse", "worse on the test instances", "conditionally worse")


class TuningEvidence(NamedTuple):
    """What the tuning's own runs show. Selection biases them, so they count only against the tuned config."""

    failure_count: int = 0
    run_count: int = 0
    default_failure_rate: float = 0.0
    has_any_failure: bool = False
    #: By how much each of its successful runs exceeded the median cost on that instance.
    cost_excesses: tuple[float, ...] = ()


_NO_TUNING_RUNS = TuningEvidence()


class _PairedRuns:
    """Two configs' runs on shared trials, where row 0 is the config whose gain is assessed.

    The unit is the instance: many seeds on a few instances say little about other instances. Only with a
    single instance is it the seed.
    """

    def __init__(
        self,
        runs: TestRuns,
        validator: Validator,
        confidence: float,
        tuning: TuningEvidence = _NO_TUNING_RUNS,
    ) -> None:
        self.tuning = tuning
        self.costs, self.failed, self.confidence = runs.costs, runs.failed, confidence
        self.instance_indices = np.array([trial.instance for trial in runs.trials])
        self.instance_count = len(np.unique(self.instance_indices))
        self.unit_indices = self.instance_indices if self.instance_count > 1 else np.arange(len(runs.trials))
        self.penalty, self.is_deterministic = validator.penalty, validator.scenario.deterministic
        # A failure without a cost cannot be averaged, so its trial is left out for both configs.
        self.is_paired = np.isfinite(runs.costs).all(axis=0)
        #: The trials on which only the first config failed.
        self.is_excess_failure = runs.failed[TUNED] & ~runs.failed[DEFAULT]
        # How many independent chances a failure had to show: on these instances, and on the instances
        # that the claim is about. Those are the same if all were tested and none is held out.
        self.run_sample_size = math.inf if self.is_deterministic else len(runs.trials)
        is_census = not validator.scenario.test.instances and self.instance_count == len(validator.instances)
        self.sample_size = self.run_sample_size if is_census else self.instance_count
        spread = np.ptp(successes) if (successes := runs.costs[~runs.failed]).size else math.inf
        is_exact = math.isinf(self.sample_size)
        #: The tuning's cost excesses that exceed the test's whole range, so that the test has missed such runs.
        self.outliers = [] if is_exact else [excess for excess in tuning.cost_excesses if excess > spread]

    def compute_interval(self, costs: Floats, is_included: Any) -> Interval:
        first, second = (
            _compute_group_means(row[is_included], self.unit_indices[is_included]) for row in costs
        )
        interval = compute_paired_interval(first, second, self.confidence)
        is_exact = self.is_deterministic and self.instance_count == 1
        return Interval(*[interval.mean] * 3) if is_exact else interval

    def compute_cost_interval(self, is_included: Any) -> Interval:
        """Return the interval of the difference on some trials, with a margin for the tuning's outliers."""
        mean, low, high = interval = self.compute_interval(self.costs, is_included)
        if not self.outliers:
            return interval
        pooled_size = self.tuning.run_count + len(self.instance_indices)
        rate_bound = compute_rate_bound(len(self.outliers), pooled_size, self.confidence)
        return Interval(mean, low, high + rate_bound * float(np.mean(self.outliers)))

    def compute_difference(self, sample_size: float) -> Interval:
        """Return the interval of the difference, with a margin for failures that `sample_size` units can miss."""
        mean, low, high = interval = self.compute_cost_interval(self.is_paired)
        if math.isinf(self.penalty) or math.isinf(sample_size) or math.isnan(low):
            return interval
        unseen_rate = compute_rate_bound(0, int(sample_size), self.confidence)
        # The margins add in quadrature, which follows the exact binomial limit as failures are observed.
        return Interval(
            mean,
            mean - math.hypot(mean - low, unseen_rate * self.compute_failure_loss(TUNED)),
            mean + math.hypot(high - mean, unseen_rate * self.compute_failure_loss(DEFAULT)),
        )

    def compute_failure_loss(self, row: int) -> float:
        """Return how much more a failure costs than the mean successful run of config `row`."""
        successes = self.costs[row, ~self.failed[row]]
        return max(self.penalty - float(successes.mean()), 0.0) if successes.size else 0.0

    def compute_conditional_difference(self) -> Interval:
        return self.compute_cost_interval(self.is_paired & ~self.is_excess_failure)

    def compute_excess_rate_bound(self, sample_size: float) -> float:
        rate = float(self.is_excess_failure.mean())
        if math.isinf(sample_size):
            return rate
        return compute_rate_bound(rate * sample_size, int(sample_size), self.confidence)

    def compute_break_even_rate(self) -> float:
        """Return the rate of excess failures that cancels the gain on the other trials."""
        gain = -self.compute_conditional_difference().mean
        return gain / (gain + self.compute_failure_loss(DEFAULT)) if gain > 0 else math.nan

    def find_claim_index(self) -> int | None:
        """Return the index in `BETTER_VERDICTS` of the strongest claim that the runs support, if any."""
        pooled_bound = self.compute_pooled_rate_bound()
        if not (pooled_bound > 0 and pooled_bound > self.compute_break_even_rate()):
            for index, sample_size in enumerate((self.sample_size, self.run_sample_size)):
                if self.compute_difference(sample_size).high < 0:
                    return index
        return 2 if self.compute_conditional_difference().high < 0 and self.has_lower_mean() else None

    def compute_pooled_rate_bound(self) -> float:
        """Return the bound on excess failures over tuning and test together, or 0 if the tuning had none."""
        tuning = self.tuning
        default_rate = max(tuning.default_failure_rate, float(self.failed[DEFAULT].mean()))
        if (excess_count := tuning.failure_count - default_rate * tuning.run_count) <= 0:
            return 0.0
        pooled_size = tuning.run_count + len(self.instance_indices)
        return compute_rate_bound(excess_count + self.is_excess_failure.sum(), pooled_size, self.confidence)

    def has_lower_mean(self) -> bool:
        return self.compute_interval(self.costs, self.is_paired).mean < 0


def compare_with_default(
    runs: TestRuns,
    validator: Validator,
    *,
    same_config: bool,
    alpha: float = ALPHA,
    tuning: TuningEvidence = _NO_TUNING_RUNS,
) -> dict[str, Any]:
    """Return the test's summary, in the user's direction.

    Args:
        runs: The tuned config's runs in row 0, and the default's in row 1.
        validator: The test's instances and objective.
        same_config: Whether both rows are of one config.
        alpha: The part of `ALPHA` that this comparison may use, if it is one of several.
        tuning: The failures and outliers in the tuning's own runs.
    """
    sign = validator.scenario.objective.sign
    pair = _PairedRuns(
        runs.select_rows([TUNED, DEFAULT]), validator, 1 - alpha, _NO_TUNING_RUNS if same_config else tuning
    )
    reverse = _PairedRuns(runs.select_rows([DEFAULT, TUNED]), validator, 1 - alpha)
    paired, instance_indices = pair.is_paired, pair.instance_indices
    tuned, default = (_compute_group_means(row[paired], pair.unit_indices[paired]) for row in pair.costs)
    difference = pair.compute_difference(math.inf if same_config else pair.sample_size)
    verdict = "same config" if same_config else _decide_verdict(pair, reverse)
    risk = None
    if not same_config and (math.isfinite(pair.penalty) or tuning.has_any_failure or pair.failed.any()):
        if verdict in WORSE_VERDICTS[1:]:
            risk = _describe_failure_risk(reverse, validator, "default")
        else:
            risk = _describe_failure_risk(pair, validator, "tuned")
    summary: dict[str, Any] = to_jsonable(
        {
            "verdict": verdict,
            "tuned": sign * tuned.mean() if len(tuned) else None,
            "default": sign * default.mean() if len(default) else None,
            "difference": sign * difference.mean,
            "interval": _orient_limits(difference, sign),
            "confidence": 1 - ALPHA,
            "unit": "instance" if pair.instance_count > 1 else "seed",
            "units": len(tuned),
            "trials": len(runs.trials),
            "instances": pair.instance_count,
            "held_out": (seen := validator.count_seen_in_tuning(np.unique(instance_indices).tolist())) == 0,
            "instances_seen_in_tuning": seen,
            "fresh_seeds": not validator.scenario.deterministic,
            "tuned_failure_rate": runs.failed[TUNED].mean(),
            "default_failure_rate": runs.failed[DEFAULT].mean(),
            "trials_left_out": (~paired).sum(),
            "failure_risk": risk,
            "tuning_outliers": len(pair.outliers),
            "objective": validator.scenario.objective.get_label(validator.cutoff),
            "by_instance": [
                {
                    "instance": validator.instances[i].name,
                    "tuned": sign * tuned_mean,
                    "default": sign * default_mean,
                }
                for i, tuned_mean, default_mean in zip(
                    np.unique(instance_indices[paired]),
                    _compute_group_means(runs.costs[TUNED, paired], instance_indices[paired]),
                    _compute_group_means(runs.costs[DEFAULT, paired], instance_indices[paired]),
                    strict=True,
                )
            ],
        }
    )
    return summary


def can_settle(runs: TestRuns, validator: Validator, trial_count: int, alpha: float) -> bool:
    """Return whether `trial_count` trials at the observed rates would rule out failures that cancel the gain."""
    pair = _PairedRuns(runs.select_rows([TUNED, DEFAULT]), validator, 1 - alpha)
    return pair.compute_excess_rate_bound(trial_count) < pair.compute_break_even_rate()


def summarize_contender(runs: TestRuns, row: int, sign: float) -> dict[str, Any]:
    """Return a contender's failure rate and its mean over instances, which is None if a failure has no cost."""
    by_instance = _compute_group_means(runs.costs[row], np.array([trial.instance for trial in runs.trials]))
    return dict(to_jsonable({"mean": sign * by_instance.mean(), "failure_rate": runs.failed[row].mean()}))


def _compute_group_means(values: Floats, groups: Indices) -> Floats:
    _, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return np.bincount(group, weights=values, minlength=len(counts)) / counts


def _orient_limits(interval: Interval, sign: float) -> list[float]:
    return sorted([sign * interval.low, sign * interval.high])


def _decide_verdict(pair: _PairedRuns, reverse: _PairedRuns) -> str:
    # Failures without a cost rank before any cost.
    failure_interval = pair.compute_interval(np.isinf(pair.costs).astype(float), slice(None))
    if failure_interval.low > 0:
        return "worse"
    if failure_interval.mean > 0:
        return "fails more often"
    if failure_interval.high < 0:
        return "better"
    if (index := pair.find_claim_index()) is not None:
        return BETTER_VERDICTS[index]
    if (index := reverse.find_claim_index()) is not None:
        return WORSE_VERDICTS[index]
    fails_more = pair.failed[TUNED].sum() > pair.failed[DEFAULT].sum()
    has_lost_gain = fails_more and pair.compute_conditional_difference().high < 0
    return "fails more often" if has_lost_gain else "no detectable difference"


def _describe_failure_risk(pair: _PairedRuns, validator: Validator, config_name: str) -> dict[str, Any]:
    """Describe the gain of the pair's first config, and the failures that could cancel it."""
    objective = validator.scenario.objective
    sign = objective.sign * (1 if config_name == "tuned" else -1)
    difference = pair.compute_conditional_difference()
    first_seconds, second_seconds = pair.costs[:, ~pair.failed.any(axis=0)].sum(axis=1)
    excess_count = int(pair.is_excess_failure.sum())
    pooled_bound = pair.compute_pooled_rate_bound()
    return {
        "config": config_name,
        "difference": sign * difference.mean,
        "interval": _orient_limits(difference, sign),
        "speedup": second_seconds / first_seconds if objective.timed and first_seconds > 0 else None,
        "failures": excess_count,
        "tuning_failures": pair.tuning.failure_count,
        "tuning_runs": pair.tuning.run_count,
        "rate_bound": max(pair.compute_excess_rate_bound(pair.sample_size), pooled_bound),
        "rate_bound_on_test_instances": max(
            pair.compute_excess_rate_bound(pair.run_sample_size), pooled_bound
        ),
        "break_even_rate": pair.compute_break_even_rate() if math.isfinite(pair.penalty) else None,
        "timed": objective.timed,
    }
