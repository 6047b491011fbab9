"""`TrainingData` as a view of a growing run history."""

from tunery import Integer, Space, Status
from tunery.plugins.sdk import Run, RunHistory, TrainingData, Trial

SPACE = Space([Integer("k", 0, 99)])
CONFIGS = [SPACE.config({"k": k}) for k in range(100)]


def create_view(runs, run_ids):
    return TrainingData(SPACE, RunHistory(runs.__getitem__, run_ids))


def test_a_repeated_run_replaces_the_capped_run_as_the_history_grows():
    outcomes = [(0, Status.CAPPED, 1.0), (1, Status.OK, 2.0), (0, Status.OK, 3.0)]
    runs = [Run(CONFIGS[k], Trial(0, 7), status, cost, cost, {}) for k, status, cost in outcomes]
    data = create_view(runs, run_ids := [0, 1])
    assert data.get_runs(CONFIGS[:2]).is_capped.tolist() == [True, False]
    run_ids.append(2)
    expected = [[1, 0], [0, 0], [7, 7], [2, 3], [False, False]]
    assert [column.tolist() for column in data.get_runs(CONFIGS[:2])] == expected


def test_selection_includes_the_preferred_and_the_most_recent_configs():
    data = create_view([Run(config, Trial(0, 7), Status.OK, 1.0, 1.0, {}) for config in CONFIGS], range(100))
    selected = data.select_configs(16, preferred=[CONFIGS[13]])
    assert len(selected) == 16
    assert {CONFIGS[13], *CONFIGS[-10:]} <= set(selected)
