"""The sections of a tuning's report."""

from dataclasses import replace
from typing import Any

from tunery.analysis.front import build_front_findings
from tunery.analysis.marginals import build_importance_findings
from tunery.core.findings import Finding, Table
from tunery.core.storage import StoreReader
from tunery.reporting import wording
from tunery.reporting.page import Report, Section
from tunery.reporting.plots import plot_final_test, plot_sampled_values, plot_trajectory
from tunery.results.result import Result

_MAX_FAILURE_GROUPS = 10
_RUNNER_UP_COLUMNS = ("second", "third")


def build_tuning_report(result: Result) -> Report:
    """Build the report of a tuning, or of an analysis if its tuner gave a headline."""
    summary = result.summary
    answer = Section("The answer", wording.describe_tuning(summary), [_tabulate_configs(result)])
    test = Section("Test against the default", wording.describe_test(summary), _build_test_findings(result))
    findings = Section("Findings", findings=result.findings)
    with StoreReader(result.folder) as store:
        # A sensitivity analysis has measured indices, which replace the surrogate's estimates.
        importance = [] if "indices" in summary else build_importance_findings(store)
        analyses = [
            Section("Which parameters matter", findings=importance),
            Section("Quality against time", findings=build_front_findings(store, summary["best"])),
        ]
        if summary.get("headline"):
            # The findings come first. The best config is shown only if it was tested.
            title = f"{summary['scenario']}, analysed by {summary['tuner']}"
            best = replace(answer, title="The best config", sentences=[wording.describe_outcome(summary)])
            sections = [findings, *([best, test] if result.test else []), *analyses]
        else:
            title = f"{summary['scenario']}, tuned by {summary['tuner']}"
            sections = [
                answer,
                test,
                *analyses,
                Section("Progress over the budget", findings=plot_trajectory(result, store)),
                Section("Where the search went", findings=plot_sampled_values(result, store)),
                findings,
            ]
        sections.append(Section("Failed runs", findings=_tabulate_failures(store)))
    sections.append(Section("To repeat it", findings=[_tabulate_provenance(summary)]))
    return Report(title, wording.get_headline(summary), sections)


def _tabulate_configs(result: Result) -> Table:
    best = result.summary["best"] or {}
    others = {
        "default": result.summary["default"],
        **dict(zip(_RUNNER_UP_COLUMNS, result.runners_up, strict=False)),
    }
    # The tuned values are text, so that they are not rounded: users copy them.
    rows = [
        [name, str(best.get(name, "inactive")), *(config.get(name, "inactive") for config in others.values())]
        for name in result.space.names
        if any(name in config for config in (best, *others.values()))
    ]
    return Table("", ["parameter", "tuned", *others], rows)


def _build_test_findings(result: Result) -> list[Finding]:
    if (test := result.test) is None or "error" in test:
        return []

    def format_row(contender: dict[str, Any]) -> list[Any]:
        return [wording.format_config(contender["config"]), contender["mean"], contender["failure_rate"]]

    columns = ["config", f"mean {test['objective']}", "failure rate"]
    findings = plot_final_test(result)
    if test.get("initial"):
        rows = [[*format_row(contender), contender["verdict"]] for contender in test["initial"]]
        findings.append(Table("Initial configs", [*columns, "result against it"], rows))
    if test["others"]:
        findings.append(Table("Other configs tested", columns, map(format_row, test["others"])))
    return findings


def _tabulate_failures(store: StoreReader) -> list[Finding]:
    rows = store.get_failure_groups(_MAX_FAILURE_GROUPS)
    return [Table("", ["runs", "status", "an example"], rows)] if rows else []


def _tabulate_provenance(summary: dict[str, Any]) -> Table:
    rows = [
        ("tuner", summary["tuner"]),
        ("seed", summary["seed"]),
        ("budget", wording.format_budget(summary["budget"])),
        ("runs", ", ".join(f"{count:,} {status}" for status, count in summary["statuses"].items())),
        *summary["versions"].items(),
    ]
    return Table("", ["setting", "value"], rows)
