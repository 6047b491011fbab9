"""The text that describes a result, shared by the terminal output and the report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tunery.core.io.formatting import format_config as format_config, format_number as format_number

_COMPARISONS = {
    "better": "is better than {other}",
    "better on the test instances": "is better than {other} on the test instances",
    "conditionally better": "beats {other} only if it fails rarely enough, which the test does not establish",
    "worse": "is worse than {other}",
    "worse on the test instances": "is worse than {other} on the test instances",
    "conditionally worse": "loses to {other} unless failures that the test missed make up for it",
    "fails more often": "failed more often than {other}",
    "no detectable difference": "shows no detectable difference from {other}",
    "same config": "is the same as {other}",
}
_VERDICT_PREFIXES = {
    "worse": "Tuning did not help: the",
    **dict.fromkeys(
        ("worse on the test instances", "conditionally worse", "fails more often"),
        "The test does not show that tuning helped: the",
    ),
}
VERDICTS = {
    name: f"{_VERDICT_PREFIXES.get(name, 'The')} tuned config {text.format(other='the default')}."
    for name, text in _COMPARISONS.items()
} | {
    "no detectable difference": "The test does not show that tuning helped: there is no detectable difference.",
    "same config": "Tuning did not help: the best config is the default.",
}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def format_budget(budget: Mapping[str, float | None]) -> str:
    return ", ".join(f"{limit:g} {name.replace('_', ' ')}" for name, limit in budget.items() if limit)


def format_text_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [list(columns), *([format_number(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)


def format_result(summary: Mapping[str, Any], parameter_names: Iterable[str]) -> str:
    """Return a result as the terminal shows it."""
    best, default = summary["best"] or {}, summary["default"]
    # The tuned values are text, so that they are not rounded: users copy them.
    rows = [
        (name, str(best.get(name, "inactive")), default.get(name, "inactive"))
        for name in parameter_names
        if name in best or name in default
    ]
    blocks = [
        summary.get("headline"),
        format_text_table(("parameter", "tuned", "default"), rows),
        "\n".join([describe_outcome(summary), *describe_test(summary)]),
        "\n".join([*describe_tuning(summary), f"Results: {summary['out']}"]),
    ]
    return "\n\n".join(filter(None, blocks))


def get_headline(summary: Mapping[str, Any]) -> str:
    """Return the tuner's own headline if it gave one, and otherwise the verdict of the final test."""
    return summary.get("headline") or describe_outcome(summary)


def describe_outcome(summary: Mapping[str, Any]) -> str:
    """Return the verdict of the final test, or the reason why there is none."""
    test = summary["test"]
    if summary["stop"] is None:
        return "The tuning is unfinished; this is its best config so far. Run it again to resume."
    if test is None:
        return "The result has not been tested against the default."
    if "error" in test:
        return f"The result is saved, but its test failed: {test['error']}"
    return describe_verdict(test)


def describe_verdict(test: Mapping[str, Any]) -> str:
    """Return the verdict with all its qualifications. Results of format 1 lack the later keys."""
    sentences = [VERDICTS[test["verdict"]]]
    if _is_risk_in_verdict(test):
        sentences += _describe_failure_risk(test)
    if not test["held_out"] and test["verdict"] != "same config":
        seen_count, count = test["instances_seen_in_tuning"], test["instances"]
        sentences.append(
            "No instances were held out, so this holds for the training instances only."
            if seen_count >= count
            else f"Only {count - seen_count} of the {count} test instances were held out."
        )
    for initial in test.get("initial", ()):
        if initial["beats_result"]:
            other = f"the initial config ({format_config(initial['config'])})"
            sentences.append(f"The result {_COMPARISONS[initial['verdict']].format(other=other)}.")
    return " ".join(sentences)


def _is_risk_in_verdict(test: Mapping[str, Any]) -> bool:
    if (risk := test.get("failure_risk")) is None or test["verdict"] in ("worse", "no detectable difference"):
        return False
    return test["verdict"] != "better" or risk["break_even_rate"] is None


def _format_rate(rate: float) -> str:
    return f"{float(f'{100 * rate:.3g}'):g}%"


def _describe_failure_risk(test: Mapping[str, Any]) -> list[str]:
    risk = test["failure_risk"]
    subject = "the tuned config" if risk["config"] == "tuned" else "the default"
    event = "times out or fails" if risk["timed"] else "fails"
    sentences = []
    if risk["speedup"] is not None:
        sentences.append(f"Where both finished, {subject} was {risk['speedup']:.3g} times as fast.")
    bound, local_bound = (_format_rate(risk[key]) for key in ("rate_bound", "rate_bound_on_test_instances"))
    local = f" ({local_bound} on the test instances)" if local_bound != bound else ""
    break_even = risk["break_even_rate"]
    cancels = "" if break_even is None else f"; {_format_rate(break_even)} would cancel its gain"
    sentences.append(f"The rate at which only {subject} {event} is at most {bound}{local}{cancels}.")
    if risk["tuning_failures"]:
        sentences.append(
            f"In tuning, {risk['tuning_failures']:,} of its "
            f"{format_count(risk['tuning_runs'], 'run')} did not succeed."
        )
    return sentences


def describe_test(summary: Mapping[str, Any]) -> list[str]:
    """Return the sentences that give the final test's means, intervals and sample."""
    if (test := summary["test"]) is None or "error" in test:
        return []
    sentences = [
        f"Mean {test['objective']} ({'higher' if summary['maximize'] else 'lower'} is better): "
        f"tuned {format_number(test['tuned'])}, default {format_number(test['default'])}; difference "
        f"{format_number(test['difference'])} over {format_count(test['units'], test['unit'])} "
        f"({_format_interval(test)}).",
        _describe_test_sample(test),
    ]
    if (risk := test.get("failure_risk")) and risk["break_even_rate"] is not None:
        subject = "the tuned config" if risk["config"] == "tuned" else "the default"
        sentences.append(
            f"That interval allows for failures that the test missed. Apart from trials on which only {subject} "
            f"fails, the difference is {format_number(risk['difference'])} ({_format_interval(risk)})."
        )
        if not _is_risk_in_verdict(test):
            sentences += _describe_failure_risk(test)
    if outlier_count := test.get("tuning_outliers"):
        sentences.append(
            f"In tuning, the tuned config had {format_count(outlier_count, 'run')} far worse than any in the test; the "
            "interval allows for such runs."
        )
    if len(stages := test.get("stages", ())) > 1:
        sentences.append(
            f"The test was extended from {format_count(stages[0], 'trial')}; its intervals allow for that."
        )
    if test.get("by_rule"):
        sentences.append("Each test instance ran the config that the tuner's rule chose for it.")
    if rule_test := test.get("against_best"):
        sentences.append(
            f"The rule {_COMPARISONS[rule_test['verdict']].format(other='the single best config')}: "
            f"{format_number(rule_test['tuned'])} "
            f"against {format_number(rule_test['best'])} "
            f"(difference {format_number(rule_test['difference'])}, {_format_interval(rule_test)})."
        )
    if test["tuned_failure_rate"] or test["default_failure_rate"]:
        excluded_count = test["trials_left_out"]
        exclusion = (
            f"; the means leave out {format_count(excluded_count, 'trial')} for both"
            if excluded_count
            else ""
        )
        sentences.append(
            f"Failed or timed-out runs: tuned {test['tuned_failure_rate']:.1%}, "
            f"default {test['default_failure_rate']:.1%}{exclusion}."
        )
    if summary["default_source"] != "declared":
        sentences.append(f"The default is {summary['default_source']}.")
    return sentences


def _format_interval(test: Mapping[str, Any]) -> str:
    low, high = test["interval"]
    if low is None:
        return "too few for an interval"
    return f"95% interval {format_number(low)} to {format_number(high)}"


def _describe_test_sample(test: Mapping[str, Any]) -> str:
    trials, seen_count = format_count(test["trials"], "trial"), test["instances_seen_in_tuning"]
    if test["held_out"]:
        return f"Tested on {format_count(test['instances'], 'held-out instance')}, in {trials}."
    if seen_count < test["instances"]:
        return f"Tested in {trials}, but {seen_count} of the {test['instances']} test instances were also tuned on."
    if test["fresh_seeds"]:
        return f"Tested in {trials}; only the seeds are fresh, as no instances were held out."
    return "The target is deterministic and no instances were held out, so this test repeats the tuning's trials."


def describe_test_plan(plan: Mapping[str, Any] | None) -> str:
    """Return the size of the final test that `tunery check` predicts."""
    if plan is None:
        return "none"
    text = f"{format_count(plan['trials'], 'trial')} on {format_count(plan['instances'], 'instance')}"
    text += f", up to {format_count(plan['runs'], 'run')} beyond the budget"
    if plan["max_runs"] > plan["runs"]:
        text += f"; up to {plan['max_runs']:,} if more trials can rule out rare failures"
    return text


def describe_tuning(summary: Mapping[str, Any]) -> list[str]:
    """Return the sentences that say what the tuning spent, why it stopped and how its result was selected."""
    if summary["stop"] is None:
        return [f"{format_count(summary['runs'], 'run')} are stored."]
    evidence = summary["evidence"]
    utilisation = f"keeping {format_count(summary['workers'], 'worker')} {summary['utilisation']:.0%} busy, "
    sentences = [
        f"{summary['tuner']} made {format_count(summary['runs'], 'run')} in {format_duration(summary['seconds'])}, "
        f"{utilisation if summary['utilisation'] else ''}and stopped because {summary['stop']}.",
        f"The best config was chosen by {summary['chosen_by']}, and has {format_count(evidence['runs'], 'run')} on "
        f"{evidence['instances']} of {format_count(evidence['of_instances'], 'training instance')}.",
    ]
    if summary.get("rule"):
        sentences[1] = (
            "The result is a rule, and `tunery recommend RESULT INSTANCE` gives an instance's config. The config "
            "shown is the single best one."
        )
    elif not evidence["runs"]:
        sentences[1] = (
            f"The best config was chosen by {summary['chosen_by']}, and had no run of its own in tuning."
        )
    if summary.get("earlier_runs"):
        sentences.append(
            f"Of those runs, {summary['earlier_runs']:,} were made before the tuner last started."
        )
    if evidence.get("capped"):
        sentences.append(
            f"It also has {format_count(evidence['capped'], 'capped run')}, whose true cost is unknown."
        )
    if failure_count := summary["statuses"].get("failed", 0) + summary["statuses"].get("rejected", 0):
        sentences.append(f"{format_count(failure_count, 'run')} failed; `tunery export` lists the causes.")
    if not summary["reproducible"]:
        sentences.append("It depends on timing, so the same seed may give another result.")
    return sentences
