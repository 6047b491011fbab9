"""The options of iterated racing. Their defaults are irace's, except that bounds are not rounded."""

from dataclasses import dataclass, fields
from typing import Literal

from tunery.plugins.sdk import InputError, RaceTest, option

CappingSummary = Literal["median", "mean", "worst", "best"]

#: The options that asynchronous racing has no equivalent for, each with its name in irace and the reason.
_SYNCHRONOUS_OPTIONS = {
    "runs_per_iteration": ("nbExperimentsPerIteration", "the iterations divide the budget evenly"),
    "configs": ("nbConfigurations", "the number of workers decides how many configs race at a time"),
    "elitist": ("elitist", "challengers are tested against the elites' stored results"),
    "new_trials": ("elitistNewInstances", "the elites get their new trials on a fixed schedule"),
    "patience": ("elitistLimit", "there is one race, which ends with the budget"),
    "restart_threshold": ("softRestartThreshold", "only exact duplicates cause a soft restart"),
    "estimation": ("budgetEstimation", "the run time is estimated continuously"),
    "bound_as_timeout": ("boundAsTimeout", "a capped run eliminates its config"),
}


@dataclass(frozen=True)
class IteratedRaceOptions:
    test: RaceTest | None = option(None, "The elimination test; by default friedman, or t with capping.")
    confidence: float = option(0.95, "The confidence level of each test.", gt=0, lt=1)
    first_test: int = option(5, "The number of trials before the first test.", ge=1)
    each_test: int = option(1, "The number of trials between tests.", ge=1)
    iterations: int | None = option(
        None, "The number of iterations; by default at least 2 + log2(parameters).", ge=1
    )
    runs_per_iteration: int | None = option(
        None, "The budget of an iteration; by default an equal share.", ge=1
    )
    configs: int | None = option(
        None, "The maximum number of configs in a race; by default as many as the budget allows.", ge=2
    )
    survivors: int | None = option(
        None, "A race ends at this many configs; by default 2 + log2(parameters).", ge=1
    )
    mu: int = option(5, "The first race is sized for mu + each_test trials per config.", ge=1)
    elitist: bool = option(
        True, "Elites keep their results, and stay until the challengers have run the same trials."
    )
    new_trials: int = option(1, "The number of new trials before the elites' old ones in each race.", ge=0)
    patience: int = option(
        2, "A race ends after this many consecutive tests without an elimination; 0 for no limit.", ge=0
    )
    shuffle: bool = option(True, "Run the elites' old trials in random order.")
    soft_restart: bool = option(True, "Widen an elite's sampling model when it produces duplicates.")
    restart_threshold: float = option(
        1e-4, "Numbers that differ by at most this fraction of their range count as duplicates.", ge=0
    )
    final_race: bool = option(True, "Spend the last runs on a race among the elites (post-selection).")
    estimation: float = option(
        0.05, "The fraction of a time budget that is spent on estimating the run time.", gt=0, lt=1
    )
    capping: bool | None = option(None, "Adaptive capping; on by default when run time is the objective.")
    capping_type: CappingSummary = option(
        "median", "The statistic of the elites' times that gives the bound."
    )
    bound_type: Literal["candidate", "instance"] = option(
        "candidate", "Bound a challenger's total time (candidate), or the time of each run (instance)."
    )
    capping_after_first_test: bool = option(False, "Capping eliminates no config before the first test.")
    bound_as_timeout: bool = option(True, "A capped run costs as much as a timeout, instead of its bound.")
    bound_digits: int | None = option(None, "Round bounds up to this many decimals.", ge=0, le=15)
    min_time: float = option(0.01, "The shortest measurable time in seconds; added to each bound.", gt=0)
    asynchronous: bool = option(
        False, "Race without barriers, to keep many workers busy. The result then also depends on timing."
    )

    def __post_init__(self) -> None:
        if self.asynchronous:
            self._check_asynchronous_options()

    def _check_asynchronous_options(self) -> None:
        conflicts = []
        for field in fields(self):
            if field.name in _SYNCHRONOUS_OPTIONS and getattr(self, field.name) != field.default:
                irace_name, reason = _SYNCHRONOUS_OPTIONS[field.name]
                conflicts.append(f"'{field.name}' (irace's {irace_name}), because {reason}")
        if conflicts:
            raise InputError(
                f"'asynchronous' cannot be combined with {'; or with '.join(conflicts)}. "
                "Remove either 'asynchronous' or each option named here."
            )
