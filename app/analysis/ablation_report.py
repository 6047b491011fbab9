"""The report of an ablation: each step's effect on the test instances, and its share of the total gain."""

from typing import Any

import numpy as np

from tunery.analysis.ablation_path import list_changed_parameters
from tunery.core.config import Config
from tunery.core.engine.final_test import collect_tuning_evidence
from tunery.core.engine.validation import TestRuns, Validator
from tunery.core.engine.verdict import BETTER_VERDICTS, compare_with_default, summarize_contender
from tunery.core.findings import Figure, Table
from tunery.core.io.figures import COLOURS, GREY, canvas, shorten_label
from tunery.core.storage import StoreReader
from tunery.reporting import wording
from tunery.reporting.page import Report, Section
from tunery.results.result import Result

#: The verdict lists the leading steps that together bring this share of the gain.
_MIN_LISTED_SHARE = 0.8
_MAX_LABEL_LENGTH = 48
_FINDINGS_BY_VERDICT = {
    "better": "helps",
    "better on the test instances": "helps on the test instances",
    "conditionally better": "helps if failures are rare",
    "worse": "harms",
    "worse on the test instances": "harms on the test instances",
    "conditionally worse": "harms if failures are rare",
    "no detectable difference": "no detectable effect",
}

#: One step as JSON data.
type Step = dict[str, Any]


def build_ablation_report(
    result: Result, path: list[Config], runs: TestRuns, validator: Validator, race_run_count: int
) -> Report:
    """Build the report from the test `runs`, which have one row per config of `path`."""
    with StoreReader(result.folder) as store:
        evidence = collect_tuning_evidence(store, validator, path[-1])
    total = compare_with_default(runs.select_rows([-1, 0]), validator, same_config=False, tuning=evidence)
    steps = _summarize_steps(path, runs, validator, total)
    columns = ["step", "change", "mean", "difference", "low", "high", "share", "finding"]
    if runs.failed.any():
        columns.append("failure_rate")
    caption = (
        f"“mean” is the test {total['objective']} after the step, and “difference” is the step's effect, with its 95% "
        f"interval over {wording.format_count(total['units'], total['unit'])}; the intervals are not corrected for "
        "multiple comparisons. A step's effect depends on the steps before it."
    )
    table = Table("Steps", columns, ([step.get(column) for column in columns] for step in steps), caption)
    sentences = [
        *wording.describe_test({**result.summary, "test": total}),
        f"The order was raced on the training instances, in {wording.format_count(race_run_count, 'run')}.",
    ]
    return Report(
        f"From the default to the tuned config of {result.summary['scenario']}",
        _describe_outcome(steps[1:], total),
        [
            Section("The steps", findings=[*_plot_steps(steps, total["objective"]), table]),
            Section("The test", sentences),
        ],
        data={
            "steps": [step | {"config": dict(config)} for step, config in zip(steps, path, strict=True)],
            "test": total,
        },
    )


def _summarize_steps(
    path: list[Config], runs: TestRuns, validator: Validator, total: dict[str, Any]
) -> list[Step]:
    sign = validator.scenario.objective.sign
    # Shares are defined only if there is a gain, and all steps measure it on the same trials.
    has_shares = total["verdict"] in BETTER_VERDICTS and bool(np.isfinite(runs.costs).all())
    steps = [{"step": 0, "change": "the default", "parameters": [], **summarize_contender(runs, 0, sign)}]
    for row in range(1, len(path)):
        test = compare_with_default(runs.select_rows([row, row - 1]), validator, same_config=False)
        low, high = test["interval"]
        steps.append(
            {
                "step": row,
                "change": _describe_change(path[row - 1], path[row]),
                "parameters": list_changed_parameters(path[row - 1], path[row]),
                **summarize_contender(runs, row, sign),
                "difference": test["difference"],
                "low": low,
                "high": high,
                "share": test["difference"] / total["difference"] if has_shares else None,
                "finding": _FINDINGS_BY_VERDICT.get(test["verdict"], test["verdict"]),
            }
        )
    return steps


def _describe_change(before: Config, after: Config) -> str:
    text = ", ".join(
        f"{name}: {wording.format_number(before[name])} → {wording.format_number(after[name])}"
        for name in list_changed_parameters(before, after)
    )
    activated = {name: value for name, value in after.items() if name not in before}
    return f"{text} (with {wording.format_config(activated)})" if activated else text


def _describe_outcome(steps: list[Step], total: dict[str, Any]) -> str:
    verdict = wording.describe_verdict(total)
    if total["verdict"] not in BETTER_VERDICTS:
        return f"{verdict} So there is no gain to divide among the changes."
    if verdict == wording.VERDICTS["better"]:  # it has no qualification to pass on
        return _describe_shares(steps)
    return f"{_describe_shares(steps)} {verdict}"


def _describe_shares(steps: list[Step]) -> str:
    if steps[0]["share"] is None:
        names = [name for step in steps if step["finding"].startswith("helps") for name in step["parameters"]]
        return (
            "Some runs failed, so the gain cannot be divided. "
            f"Changes that help: {', '.join(names) or 'none alone'}."
        )
    cumulative_shares = np.cumsum([step["share"] for step in steps])
    listed_count = 1 + int(np.argmax(cumulative_shares >= _MIN_LISTED_SHARE))
    listing = ", ".join(map(_format_share, steps[:listed_count]))
    if listed_count == len(steps):
        return f"The gain divides as follows: {listing}."
    if listed_count == 1:
        subject = f"The first of {len(steps)} steps brings"
    else:
        subject = f"The first {listed_count} of {len(steps)} steps bring"
    return f"{subject} {cumulative_shares[listed_count - 1]:.0%} of the gain: {listing}."


def _format_share(step: Step) -> str:
    qualifier = ", within noise" if step["finding"] == "no detectable effect" else ""
    return f"{' and '.join(step['parameters'])} ({step['share']:.0%}{qualifier})"


def _plot_steps(steps: list[Step], objective_label: str) -> list[Figure]:
    means = [step["mean"] for step in steps]
    if None in means:
        return []
    with canvas(8, 1.1 + 0.3 * len(steps)) as figure:
        axes = figure.subplots()
        for row, step in enumerate(steps[1:], start=1):
            colour = {"helps": COLOURS[0], "harms": COLOURS[1]}.get(step["finding"].split()[0], GREY)
            axes.barh(row, step["difference"], 0.6, means[row - 1], color=colour)
            if step["low"] is not None:
                axes.hlines(row, means[row - 1] + step["low"], means[row - 1] + step["high"], "black", lw=1)
        axes.plot(means, range(len(steps)), "o", color="black", markersize=3.5)
        if span := max(means) - min(means):
            # Clip the axis, because the allowance for unobserved failures can be many times the total gain.
            x_min, x_max = axes.get_xlim()
            axes.set_xlim(max(x_min, min(means) - span), min(x_max, max(means) + span))
        axes.set_yticks(
            range(len(steps)), [shorten_label(step["change"], _MAX_LABEL_LENGTH) for step in steps]
        )
        axes.set(xlabel=f"mean test {objective_label}", ylim=(len(steps) - 0.5, -0.5))
        caption = (
            "Each bar is one change, with its 95% interval: blue if it helps, orange if it harms, else grey."
        )
        return [Figure.of("", figure, caption)]
