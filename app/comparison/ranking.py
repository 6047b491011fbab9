"""The statistics of a comparison, as tables and sentences."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tunery.core.findings import Table
from tunery.core.jsonable import to_jsonable
from tunery.core.stats.crossed_effects import CrossedMean
from tunery.core.stats.intervals import Interval
from tunery.core.stats.pairwise import (
    MARGIN,
    Pair,
    compute_mean_ranks,
    compute_min_unit_count,
    compute_omnibus_p_value,
    compute_unseen_rate,
    estimate_budget_to_match,
    pairwise,
    widen_for_stuck_tunings,
)
from tunery.core.stats.ranking import Floats
from tunery.reporting.wording import format_count

#: The verdict names the wins of this many tuners, and counts the rest.
_MAX_WINNER_COUNT = 5


class TunerRanking:
    """The ranking of tuners by regret, and the tests between them.

    `scores` has shape (scenarios, tuners) or (repeats, tuners, instances); a failed tuner's are NaN.
    `margins` holds, for each tuner, the extra regret up to which another one is no worse than it.
    `test_unit` names the last axis of `scores`, and `regret_scope` what the regrets' intervals are conditional on.
    """

    def __init__(
        self,
        scores: Floats,
        labels: Sequence[str],
        unit: str,
        margins: Floats | None = None,
        test_unit: str = "test instance",
        regret_scope: str = "",
    ) -> None:
        self.unit, self.unit_count, self._test_unit = unit, len(scores), test_unit
        self._regret_scope = regret_scope
        self._test_count = scores.shape[2] if scores.ndim == 3 else 0
        means = scores.mean(axis=2) if self._test_count else scores
        finished_indices = np.flatnonzero(~np.isnan(means).any(axis=0))
        self.failed_labels = [label for index, label in enumerate(labels) if index not in finished_indices]
        #: The tuners that did not fail, best first: by mean rank, then by mean regret.
        self.order = finished_indices
        if finished_indices.size:
            finished_means = means[:, finished_indices]
            sort_keys = (finished_means.mean(axis=0), compute_mean_ranks(finished_means))
            self.order = finished_indices[np.lexsort(sort_keys)]
        self.labels, self.scores = [labels[index] for index in self.order.tolist()], means[:, self.order]
        self._margins = (np.full(len(labels), MARGIN) if margins is None else margins)[self.order]
        self.mean_ranks = compute_mean_ranks(self.scores) if finished_indices.size else np.empty(0)
        # The anchors of regret are means over these test instances, so only the units are random here.
        self.typical_regrets = [CrossedMean(column).compute_interval() for column in self.scores.T]
        self.regrets = [
            widen_for_stuck_tunings(regret, self.unit_count, regret.mean) for regret in self.typical_regrets
        ]
        self.pairs = pairwise(scores[:, self.order])

    def ranking(self) -> list[dict[str, Any]]:
        """Return a record per tuner, best first. Failed tuners come last."""
        columns = zip(self.labels, self.regrets, self.typical_regrets, self.mean_ranks, strict=True)
        rows: list[tuple[Any, ...]] = [
            (label, False, *regret, typical.high, rank) for label, regret, typical, rank in columns
        ]
        rows += [(label, True, None, None, None, None, None) for label in self.failed_labels]
        names = ("tuner", "failed", "regret", "low", "high", "typical_high", "mean_rank")
        return [to_jsonable(dict(zip(names, row, strict=True))) for row in rows]

    def make_ranking_table(self, title: str) -> Table:
        keys = ("low", "high", "typical_high", "mean_rank")
        rows = [
            [row["tuner"], "failed" if row["failed"] else row["regret"], *(row[key] for key in keys)]
            for row in self.ranking()
        ]
        note = (
            f"Mean regret over {format_count(self.unit_count, self.unit)}, with its 95% interval"
            f"{self._regret_scope}. {self._describe_allowance()}"
        )
        return Table(title, ["tuner", "regret", *(key.replace("_", " ") for key in keys)], rows, note)

    def _describe_allowance(self, *, with_instances: bool = False) -> str:
        counts = {self.unit: self.unit_count}
        if with_instances and self._test_count > 1:
            counts[self._test_unit] = self._test_count
        return (
            f"The interval allows for a tuner that gets stuck at regret 1 in {_describe_unseen_rates(counts)}, "
            "which so few can miss. “Typical” leaves that out."
        )

    def widen_difference(self, pair: Pair) -> Interval:
        """Return the interval of the pair's difference, allowing for regret 1 in unseen repeats or instances."""
        first, second = self.regrets[pair.first].mean, self.regrets[pair.second].mean
        count = min(self.unit_count, self._test_count) if self._test_count > 1 else self.unit_count
        return widen_for_stuck_tunings(pair.difference, count, first, second)

    def get_standing(self, pair: Pair) -> str:
        """Return the standing of `pair.first`, with "typically" if unseen stuck tunings could overturn it."""
        margin = float(self._margins[pair.second])
        standing = pair.get_standing(margin)
        _, low, high = self.widen_difference(pair)
        holds = {"better": high < 0, "worse": low > 0, "no worse": high < margin, "inconclusive": True}
        return standing if holds[standing] else f"typically {standing}"

    def make_pair_table(self, title: str) -> Table:
        def make_row(pair: Pair) -> list[Any]:
            return [
                self.labels[pair.first],
                self.labels[pair.second],
                *self.widen_difference(pair),
                pair.difference.low,
                pair.difference.high,
                pair.effect,
                pair.p_value,
                "different" if pair.different else "no detectable difference",
                self.get_standing(pair),
                self.get_standing(pair.swap_tuners()),
                self._margins[pair.second],
                self._margins[pair.first],
            ]

        columns = ["A", "B", "A - B", "low", "high", "typical low", "typical high", "effect", "p (Holm)"]
        columns += ["finding", "A is", "B is", "A's margin", "B's margin"]
        method = f"Pairs use Wilcoxon's signed-rank test on {format_count(self.unit_count, self.unit)}"
        if self._test_count:
            method += f", and a test of the mean {self._describe_scope()}; p is the larger one"
        elif len(self.labels) > 2:
            method = f"Friedman's test gives p = {compute_omnibus_p_value(self.scores):.3g}. {method}"
        note = (
            f"{method}. {self._describe_allowance(with_instances=True)} "
            "The effect is the rank-biserial correlation, -1 when A "
            "always wins. “No worse” means that a tuner's extra regret is under its margin, and that it does "
            "not lose consistently."
        )
        return Table(title, columns, map(make_row, self.pairs), note)

    def _describe_scope(self) -> str:
        units = format_count(self.unit_count, self.unit)
        if self._test_count > 1:
            return f"over {units} and {format_count(self._test_count, self._test_unit)}"
        return (
            f"over {units} on a single test instance"
            if self._test_count
            else f"over {units} as a sample of others like them"
        )

    def verdict(self) -> str:
        """Return the outcome of the pairwise tests, and its limits, as sentences."""
        failures = (
            [f"{_join_names(self.failed_labels)} failed, and so comes last."] if self.failed_labels else []
        )
        if len(self.labels) < 2:
            verb = "finished" if failures else "took part"
            return " ".join([*(f"Only {label} {verb}." for label in self.labels), *failures])
        first, *others = self._describe_pairs()
        sentences = [f"{first}, {self._describe_scope()}.", *(f"{text}." for text in others)]
        if self.unit_count < (min_count := compute_min_unit_count(len(self.labels))):
            sentences.append(
                f"With {len(self.labels)} tuners the test needs at least {format_count(min_count, self.unit)}."
            )
        elif 1 < self._test_count < 10 and not any(pair.different for pair in self.pairs):
            sentences.append(f"With so few {self._test_unit}s the test has little power.")
        return " ".join([*sentences, *self._describe_limits(), *failures])

    def _describe_pairs(self) -> list[str]:
        """Return a clause for each winner and kind of win, then for the leader's undecided pairs."""
        wins: dict[int, dict[str, list[str]]] = {}
        for pair in self.pairs:
            if pair.outcome in ("better", "worse"):
                win = pair if pair.outcome == "better" else pair.swap_tuners()
                losers = wins.setdefault(win.first, {}).setdefault(self.get_standing(win), [])
                losers.append(self.labels[win.second])
        clauses = [
            f"{self.labels[winner]} is {standing} than {_join_names(losers)}"
            for winner in sorted(wins)[:_MAX_WINNER_COUNT]
            for standing, losers in sorted(wins[winner].items())
        ]
        if (omitted_count := len(wins) - _MAX_WINNER_COUNT) > 0:
            clauses.append(f"The pairwise tests show the wins of {format_count(omitted_count, 'more tuner')}")
        clauses += [
            f"{self.labels[pair.first]} differs from {self.labels[pair.second]}, but the ranks and the mean "
            "regret point opposite ways"
            for pair in self.pairs
            if pair.outcome == "split"
        ]
        if tied_labels := [
            self.labels[pair.second] for pair in self.pairs if pair.first == 0 and not pair.different
        ]:
            clauses.append(f"{self.labels[0]} shows no detectable difference from {_join_names(tied_labels)}")
        return clauses

    def _describe_limits(self) -> list[str]:
        """Return a sentence on what the wins in the verdict do not cover, if there is a win."""
        wins = [self.get_standing(pair) for pair in self.pairs if pair.outcome in ("better", "worse")]
        counts = {self.unit: self.unit_count} if any(win.startswith("typically") for win in wins) else {}
        if wins and self._test_count > 1:
            counts[self._test_unit] = self._test_count
        rates = _describe_unseen_rates(counts)
        return [f"Worse outcomes than any seen, in {rates}, are not ruled out."] if counts else []

    def make_match_rows(self, budgets: Floats, curves: Floats, *, interpolate: bool) -> list[list[Any]]:
        """Return, for each ordered pair, the budget that A needs to reach B's final regret.

        `curves` holds the regret by unit, tuner, budget and, within a scenario, test instance.
        """

        def format_budget(budget: float) -> str | float | None:
            if math.isinf(budget) or budget == 0:
                return f"> {budgets[-1]:g}" if budget else f"≤ {budgets[0]:g}"
            return None if math.isnan(budget) else float(f"{budget:.3g}")

        rows = []
        tuners = zip(self.order.tolist(), self.labels, strict=True)
        for (index, label), (other_index, other_label) in itertools.permutations(tuners, 2):
            final_regrets = curves[:, other_index, -1]
            interval = estimate_budget_to_match(budgets, curves[:, index], final_regrets, interpolate)
            rows.append([label, other_label, *map(format_budget, interval)])
        return rows


def _describe_unseen_rates(counts: dict[str, int]) -> str:
    return "up to " + " or ".join(
        f"{compute_unseen_rate(count):.0%} of {unit}s" for unit, count in counts.items()
    )


def _join_names(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
