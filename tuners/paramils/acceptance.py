"""The acceptance criteria of BasicILS and FocusedILS: the procedure `better` of the paper."""

from tunery.tuners.paramils.comparator import ConfigComparator, ConfigRecord


class BasicCriterion:
    """BasicILS: all configs are compared on the same `trial_count` trials."""

    def __init__(self, comparator: ConfigComparator, trial_count: int) -> None:
        self.comparator = comparator
        self._trial_count = trial_count

    def run_initial_trials(self, record: ConfigRecord) -> None:
        self.comparator.evaluate_config(record, self._trial_count)

    def is_better(self, challenger: ConfigRecord, current: ConfigRecord) -> bool:
        """Return whether `challenger` is at least as good as `current`."""
        return self.comparator.compare_configs(challenger, current, self._trial_count) <= 0

    def run_bonus_trials(self, record: ConfigRecord) -> None:
        """Do nothing: BasicILS has no bonus runs."""


class FocusedCriterion:
    """FocusedILS: a config dominates another if it has at least as many trials and is no worse on the other's."""

    def __init__(self, comparator: ConfigComparator, max_trial_count: int) -> None:
        self.comparator = comparator
        self._max_trial_count = max_trial_count
        #: The number of comparisons since the last improvement.
        self.bonus_count = 0

    def run_initial_trials(self, record: ConfigRecord) -> None:
        self.comparator.evaluate_config(record, 1)

    def is_better(self, challenger: ConfigRecord, current: ConfigRecord) -> bool:
        """Return whether `challenger` dominates `current`. If so, it gets the bonus runs."""
        self.bonus_count += 1
        if is_dominant := self._is_dominant(challenger, current):
            self.run_bonus_trials(challenger)
        return is_dominant

    def run_bonus_trials(self, record: ConfigRecord) -> None:
        if not record.is_rejected:
            trial_count = min(record.trial_count + self.bonus_count, self._max_trial_count)
            self.comparator.evaluate_config(record, trial_count)
            self.bonus_count = 0

    def _is_dominant(self, challenger: ConfigRecord, current: ConfigRecord) -> bool:
        """Add trials to the config that has fewer, until one of the two dominates. A tie favours `challenger`."""
        is_challenger_behind = challenger.trial_count <= current.trial_count
        behind, ahead = (challenger, current) if is_challenger_behind else (current, challenger)
        while not (challenger.is_rejected or current.is_rejected):
            trial_count = min(behind.trial_count + 1, self._max_trial_count)
            difference = self.comparator.compare_configs(behind, ahead, trial_count)
            if behind.trial_count == ahead.trial_count:
                return difference <= 0 if is_challenger_behind else difference >= 0
            if difference >= 0:
                return not is_challenger_behind
        if not challenger.is_rejected and not challenger.trial_count:
            self.run_initial_trials(challenger)
        return current.is_rejected
