"""Comparisons of configs whose costs come from a table: dominance, bonus runs, failures and capping."""

from collections import Counter
from dataclasses import dataclass

import pytest
from support import make_scripted_tuner, tune_in_process

import tunery
from tunery.tuners.paramils import ParamIls
from tunery.tuners.paramils.acceptance import BasicCriterion, FocusedCriterion
from tunery.tuners.paramils.comparator import ConfigComparator

FAILED = tunery.Status.FAILED
REJECTED = tunery.Status.REJECTED


def run_comparisons(
    cost_table, body, criterion_class=FocusedCriterion, trial_count=2000, capping="off", **settings
):
    """Call `body(criterion, *records)` after the first config's initial trials.

    `cost_table` has each config's costs by trial, and the last one repeats. The result's `order` lists the runs as
    pairs of config name and trial index.
    """
    trial_indices = {}

    @dataclass(frozen=True)
    class TableTarget(tunery.Target):
        external = True
        timed = "cutoff" in settings

        def run(self, job):
            row = cost_table[job.config["name"]]
            cost = row[min(trial_indices[job.seed], len(row) - 1)]
            if isinstance(cost, tunery.Status):
                return tunery.Measurement(status=cost)
            if job.cutoff is not None and cost > job.cutoff:
                return tunery.Measurement(status=tunery.Status.TIMEOUT)
            return tunery.Measurement(cost, seconds=abs(cost))

    def tune(engine):
        trial_indices.update({trial.seed: index for index, trial in enumerate(engine.trials(100))})
        comparator = ConfigComparator(ParamIls(capping=capping), engine)
        criterion = criterion_class(comparator, trial_count)
        records = [comparator.get_record(tunery.Config({"name": name})) for name in cost_table]
        criterion.run_initial_trials(records[0])
        body(criterion, *records)

    space = [tunery.Categorical("name", list(cost_table))]
    result = tune_in_process(
        TableTarget(),
        space,
        tuner=make_scripted_tuner(tune),
        runs=10_000,
        executor={"workers": 1},
        **settings,
    )
    result.order = [(task.config["name"], trial_indices[task.seed]) for task in result.made]
    return result


def test_challenger_loses_at_the_first_trial_count_where_it_is_dominated():
    def body(criterion, current, challenger):
        criterion.comparator.evaluate_config(current, 6)
        assert not criterion.is_better(challenger, current)
        assert (current.trial_count, challenger.trial_count) == (6, 3)
        assert not criterion.is_better(challenger, current)  # each comparison first adds a run
        assert (current.trial_count, challenger.trial_count) == (6, 4)

    assert run_comparisons({"a": [5], "b": [4, 5, 7, 5]}, body).best == {"name": "a"}


def test_winner_gets_one_bonus_run_per_comparison_since_the_last_improvement():
    def body(criterion, current, bad, worse, good):
        criterion.comparator.evaluate_config(current, 4)
        assert [criterion.is_better(other, current) for other in (bad, worse, good)] == [False, False, True]
        assert (bad.trial_count, worse.trial_count, good.trial_count) == (1, 1, 4 + 3)
        assert criterion.bonus_count == 0

    assert run_comparisons({"a": [5], "b": [6], "c": [7], "d": [4]}, body).best == {"name": "d"}


def compare_tied_configs(criterion, current, challenger):
    criterion.run_initial_trials(challenger)
    assert criterion.is_better(challenger, current)
    assert challenger.trial_count == 2 + 1


def test_equal_trial_counts_add_a_run_to_both_configs():
    result = run_comparisons({"a": [5], "b": [5]}, compare_tied_configs)
    assert result.order == [("a", 0), ("b", 0), ("a", 1), ("b", 1), ("a", 2), ("b", 2)]


def test_tie_moves_the_search_but_keeps_the_incumbent():
    assert run_comparisons({"a": [5], "b": [5]}, compare_tied_configs).best == {"name": "a"}


def test_no_config_exceeds_max_trials():
    def body(criterion, current, challenger):
        criterion.bonus_count = 50
        assert criterion.is_better(challenger, current)
        assert challenger.trial_count == 7
        assert not any(criterion.is_better(current, challenger) for _ in range(20))

    assert len(run_comparisons({"a": [5], "b": [4]}, body, trial_count=7).made) == 14


@pytest.mark.parametrize(
    ("current_costs", "challenger_costs", "is_better"),
    [
        ([9, 9, 9], [-5, FAILED, -5], False),
        ([1, FAILED, 1], [9, 9, 9], True),
        # One failure each: failing on the expensive trial must be no advantage.
        ([FAILED, 100, 1], [1, FAILED, 2], False),
        ([1, FAILED, 2], [FAILED, 100, 1], True),
        ([FAILED, FAILED, 9], [0, 0, REJECTED], False),
    ],
)
def test_failures_are_compared_first_and_are_never_an_advantage(current_costs, challenger_costs, is_better):
    def body(criterion, current, challenger):
        assert criterion.is_better(challenger, current) is is_better

    result = run_comparisons({"a": current_costs, "b": challenger_costs}, body, BasicCriterion, 3)
    assert result.best == {"name": "b" if is_better else "a"}


def reject_incumbent(criterion, current, challenger):
    assert not criterion.is_better(challenger, current)
    criterion.run_bonus_trials(current)
    assert criterion.comparator.incumbent is challenger
    assert criterion.is_better(challenger, current)
    assert not criterion.is_better(current, challenger)


def test_rejected_incumbent_is_replaced():
    assert run_comparisons({"a": [1, REJECTED], "b": [2]}, reject_incumbent).best == {"name": "b"}


def test_rejected_incumbent_is_not_run_again():
    result = run_comparisons({"a": [1, REJECTED], "b": [2]}, reject_incumbent)
    assert Counter(name for name, _ in result.order)["a"] == 2


@pytest.mark.parametrize(("capping", "bound"), [("off", 100), ("preserving", 30.01), ("aggressive", 6.01)])
def test_bound_is_the_total_of_the_rival_or_twice_that_of_the_incumbent(capping, bound):
    def body(criterion, incumbent, current, challenger):
        criterion.run_initial_trials(current)
        assert not criterion.is_better(challenger, current)

    result = run_comparisons(
        {"a": [1], "b": [4, 6, 20], "c": [50]}, body, BasicCriterion, 3, capping, cutoff=100
    )
    assert next(task.bound for task in result.made if task.config["name"] == "c") == pytest.approx(bound)


def test_capped_config_with_more_finished_trials_wins():
    def body(criterion, incumbent, slow, slower):
        assert criterion.is_better(slow, slower)
        assert not criterion.is_better(slower, slow)
        assert (slow.costs, slower.costs) == ([2.5, 2.5], [4])  # no censored cost

    cost_table = {"a": [1], "b": [2.5], "c": [4]}
    assert run_comparisons(cost_table, body, BasicCriterion, 3, "aggressive", cutoff=100).best == {
        "name": "a"
    }
