"""Chivilikhin (2016): how iterated racing depends on the target's time limit and on the tuning time.

Notation, in the paper's units before scaling:
    t: the time limit of one target run, in seconds.
    T: the tuning time, in hours. Its column is named `hours`.
    ratio: the lower bound of an instance divided by the tour length. Higher is better.

A table of ratios has the columns t, hours, repeat, round, ratio and runs: one row per tuning and test round.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

lazy import pandas as pd

import tunery

TARGET_LIMITS = (15, 30, 60)
TUNING_HOURS = (6, 12, 24)
TEST_LIMIT = 30
STABILITY_LIMIT = 30
STABILITY_HOURS = 36

_LARGER_IS_BETTER = "larger is better"
_LARGER_IS_WORSE = "larger is worse"
#: The finding for each outcome of the smaller level against the larger.
_FINDINGS = {"worse": _LARGER_IS_BETTER, "better": _LARGER_IS_WORSE}


class _LevelTest(NamedTuple):
    """A paired test of two levels of t or T, with the other factor at `fixed_level`."""

    fixed_level: int
    smaller_level: int
    larger_level: int
    gain: float
    low: float
    high: float
    p_value: float
    finding: str


@dataclass(frozen=True)
class TimeLimits:
    """Stability over 20 tunings, and target time limit against tuning time, on aco-tsp (Chivilikhin, 2016)."""

    scale: float = tunery.option(1 / 7500, "The factor that scales all of the paper's times.", gt=0, le=1)
    tuning_scale: float = tunery.option(
        0.25, "An additional factor for the tuning time; 1 keeps the paper's T / t.", gt=0, le=1
    )
    cities: int = tunery.option(
        100,
        "The number of cities of the smallest instance; the largest has three times as many.",
        ge=10,
        le=1000,
    )
    instances: int = tunery.option(
        30, "The number of training instances, and of test instances.", ge=2, le=1000
    )
    rounds: int = tunery.option(5, "The number of runs of each tuned config per test instance.", ge=1, le=100)
    tuner: str = tunery.option("iterated-race", "The tuner. The paper uses `irace`.")

    def run(self, setting: tunery.StudySetting) -> tunery.Report:
        """Run the stability experiment and the grid of t and T."""
        study = self
        if setting.quick:
            study = replace(self, scale=1 / 30_000, tuning_scale=0.05, cities=30, instances=4, rounds=2)
        stability = study._measure_ratios(
            setting, "stability", STABILITY_LIMIT, [STABILITY_HOURS], 4 if setting.quick else 20
        )
        grid = pd.concat(
            study._measure_ratios(setting, f"t-{limit}", limit, TUNING_HOURS, 3 if setting.quick else 10)
            for limit in TARGET_LIMITS
        )
        return build_report(stability, grid, study._describe_scaling(), is_quick=setting.quick)

    def _measure_ratios(
        self,
        setting: tunery.StudySetting,
        directory_name: str,
        target_limit: int,
        tuning_hours: Sequence[int],
        repeat_count: int,
    ) -> pd.DataFrame:
        """Tune at one t and several T, and return the table of ratios, averaged over the test instances."""
        sizes = [
            round(self.cities * (1 + 2 * index / (self.instances - 1))) for index in range(self.instances)
        ]
        seconds_per_hour = 3600 * self.scale * self.tuning_scale
        scenario = {
            "name": "aco-tsp",
            "target": {"name": "aco-tsp", "seconds": target_limit * self.scale, "cpu_time": True},
            "instances": [f"uniform:{size}:{index}" for index, size in enumerate(sizes)],
            "test_instances": [f"uniform:{size}:{1000 + index}" for index, size in enumerate(sizes)],
            "test": {"options": {"seconds": TEST_LIMIT * self.scale}},
            # The study does not use regret. Any value here saves the runs that would estimate it.
            "median_random": 100,
        }
        comparison = tunery.compare(
            scenario,
            [self.tuner],
            target_seconds=[hours * seconds_per_hour for hours in tuning_hours],
            repeats=repeat_count,
            checkpoints=1,
            test_trials=self.rounds * self.instances,
            **setting.shared(directory_name),
        )
        tunings = comparison.tables["Tunings"]
        if tunings.error.notna().any():
            raise tunery.TunerError(f"a tuning failed: {tunings.error.dropna().iloc[0]}")
        costs = comparison.test_costs.merge(tunings[["budget", "repeat", "runs"]])
        costs = costs.assign(
            t=target_limit,
            hours=(costs.budget / seconds_per_hour).round().astype(int),
            ratio=100 / (100 + costs.cost),
        )
        return costs.groupby(["t", "hours", "repeat", "round"], as_index=False)[["ratio", "runs"]].mean()

    def _describe_scaling(self) -> list[str]:
        limits = ", ".join(f"{1000 * limit * self.scale:.3g}" for limit in TARGET_LIMITS)
        times = ", ".join(f"{3600 * hours * self.scale * self.tuning_scale:.3g}" for hours in TUNING_HOURS)
        return [
            f"Times are CPU times, named as in the paper. t = 15, 30 and 60 s stand for {limits} ms, and "
            f"T = 6, 12 and 24 h for {times} s of summed run time. Every result is tested at t = {TEST_LIMIT} s.",
            f"The ratios among the t and the T are kept; T / t is {self.tuning_scale:g} times the paper's. "
            f"There are {self.instances} training and {self.instances} test instances of {self.cities} to "
            f"{3 * self.cities} uniform cities, against 150 of 1,000 to 3,000, "
            f"and {self.rounds} test rounds against 20.",
            "A ratio is the Held-Karp lower bound divided by the tour length. The paper divides the optimum, so "
            "its ratios can reach 1 and these cannot.",
        ]


def _compare_levels(grid: pd.DataFrame, fixed_factor: str, varied_factor: str) -> list[_LevelTest]:
    """Test each pair of levels of `varied_factor`, at each level of `fixed_factor`.

    The experimental unit is the tuning. Tunings with the same repeat number share a seed, which pairs them.
    """
    tests = []
    for fixed_level in sorted(grid[fixed_factor].unique().tolist()):
        ratios = grid[grid[fixed_factor] == fixed_level].pivot_table("ratio", "repeat", varied_factor)
        for pair in tunery.pairwise(-ratios.to_numpy()):
            smaller_level, larger_level = ratios.columns[[pair.first, pair.second]].tolist()
            gain, low, high = (round(value, 5) for value in pair.difference)
            p_value = round(pair.p_value, 4)
            finding = _FINDINGS.get(pair.outcome, "no detectable difference")
            tests.append(
                _LevelTest(fixed_level, smaller_level, larger_level, gain, low, high, p_value, finding)
            )
    return tests


def _summarize_tests(tests: Sequence[_LevelTest]) -> str:
    better_count = sum(test.finding == _LARGER_IS_BETTER for test in tests)
    worse_count = sum(test.finding == _LARGER_IS_WORSE for test in tests)
    return f"better in {better_count} and worse in {worse_count} of {len(tests)} pairs"


def build_report(
    stability: pd.DataFrame, grid: pd.DataFrame, scaling_notes: list[str], *, is_quick: bool
) -> tunery.Report:
    """Build the report from the tables of ratios of the two experiments."""
    tuning_means = stability.groupby("repeat").ratio.mean()
    round_ratios = stability.pivot_table("ratio", "round", "repeat")
    standard_error = float(round_ratios.std().pow(2).mean() / len(round_ratios)) ** 0.5
    ratio_range = f"{tuning_means.min():.4f} to {tuning_means.max():.4f}"
    tuning_time_tests = _compare_levels(grid, "t", "hours")
    target_limit_tests = _compare_levels(grid, "hours", "t")
    short_tuning_tests = [
        test for test in target_limit_tests if test.fixed_level < 24 and test.larger_level == 60
    ]
    long_tuning_tests = [test for test in target_limit_tests if test.fixed_level == 24]
    finding_rows = [
        (
            "Results at fixed t and T",
            "very similar",
            f"{ratio_range}; deviation {tuning_means.std():.4f}, against {standard_error:.4f} from test noise",
        ),
        ("A larger T at a fixed t", "significantly better", _summarize_tests(tuning_time_tests)),
        (
            "t = 60 s at T = 6 and 12 h",
            "significantly better than 15 and 30 s",
            _summarize_tests(short_tuning_tests),
        ),
        ("A larger t at T = 24 h", "no significant difference", _summarize_tests(long_tuning_tests)),
    ]
    caption = (
        "Wilcoxon's signed-rank test over the tunings, after Friedman's test, with Holm's correction within each "
        "group of three."
    )
    columns = ["smaller", "larger", "gain in ratio", "low", "high", "p", "finding"]
    grid_means = grid.groupby(["t", "hours"], as_index=False)[["ratio", "runs"]].mean()
    tables = [
        tunery.Table.of(
            "The grid",
            grid_means.round({"ratio": 5, "runs": 0}),
            "Mean test ratio, and mean runs per tuning.",
        ),
        tunery.Table("Tuning time", ["t", *columns], tuning_time_tests, caption),
        tunery.Table("Target time limit", ["T", *columns], target_limit_tests, caption),
    ]
    finding_table = tunery.Table("Findings", ["question", "the paper", "here"], finding_rows)
    sections = [
        tunery.Section("Beside the paper", findings=[finding_table]),
        tunery.Section("Tour-length ratios", findings=[_plot_ratios(round_ratios, grid), *tables]),
        tunery.Section("What was kept", scaling_notes),
    ]
    verdict = (
        f"{'Quick form. ' if is_quick else ''}{len(tuning_means)} tunings end at test ratios of {ratio_range}. "
        f"More tuning time is {_summarize_tests(tuning_time_tests)}, "
        f"and a longer target limit is {_summarize_tests(target_limit_tests)}."
    )
    return tunery.Report("Time limits in tuning an ant colony", verdict, sections)


def _plot_ratios(round_ratios: pd.DataFrame, grid: pd.DataFrame) -> tunery.Figure:
    grid_ratios = grid.groupby(["hours", "t", "repeat"]).ratio.mean().unstack("repeat")
    with tunery.canvas(10, 3.6) as figure:
        stability_axes, grid_axes = figure.subplots(1, 2, sharey=True)
        stability_axes.boxplot(round_ratios.to_numpy())
        stability_axes.set(
            title=f"t = {STABILITY_LIMIT} s and T = {STABILITY_HOURS} h: one box per tuning, over test rounds",
            ylabel="tour-length ratio",
        )
        labels = [f"{limit} s\n{hours} h" for hours, limit in grid_ratios.index]
        grid_axes.boxplot(
            grid_ratios.to_numpy().T, tick_labels=labels, showmeans=True, meanprops={"marker": "s", "ms": 4}
        )
        grid_axes.set_title("one box per t and T, over tunings; squares are means")
        return tunery.Figure.of("", figure)


@tunery.hookimpl
def tunery_studies() -> Mapping[str, type]:
    return {"time-limits": TimeLimits}
