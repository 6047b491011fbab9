"""The wording of the verdict of a comparison."""

import numpy as np

from tunery.comparison.ranking import TunerRanking


def rank_repeats(*columns):
    return TunerRanking(np.column_stack(columns)[:, :, None], "ABCDEF"[: len(columns)], "repeat")


def test_tuner_with_more_wins_and_a_higher_mean_is_not_called_better():
    scores = np.column_stack([[*(-0.001 - np.arange(18) * 1e-5), 0.9, 0.8], np.zeros(20)])
    ranking = TunerRanking(scores, ["A", "B"], "scenario")
    assert "point opposite ways" in ranking.verdict()
    assert ranking.pairs[0].standing == "inconclusive"
    assert "no detectable difference" in rank_repeats(*scores.T).verdict()


def test_verdict_names_a_significant_pair_without_the_leader():
    offsets = np.linspace(0, 0.01, 10)
    ranking = rank_repeats([0.1] * 8 + [0.9] * 2, 0.3 + offsets, 0.4 + offsets)
    assert ranking.labels == ["A", "B", "C"]
    assert ranking.verdict().startswith("B is typically better than C, over 10 repeats on a single")
    assert "A shows no detectable difference from B and C." in ranking.verdict()


def test_win_is_qualified_unless_it_survives_unseen_stuck_tunings():
    offsets = np.linspace(0, 0.01, 10)
    narrow, wide = (rank_repeats(offsets, gap + offsets[::-1]).verdict() for gap in (0.2, 0.3))
    assert narrow.startswith("A is typically better than B") and "up to 26% of repeats" in narrow
    assert wide.startswith("A is better than B") and "26%" not in wide


def test_verdict_across_scenarios_names_its_population():
    scores = np.linspace(0, 0.01, 9)[:, None] + [0.1, 0.2]
    assert "9 scenarios as a sample of others like them" in TunerRanking(scores, "AB", "scenario").verdict()
