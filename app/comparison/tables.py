"""The tables of a comparison, beyond its ranking and tests."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tunery.comparison.plan import MAX_REPEATS
from tunery.comparison.ranking import TunerRanking
from tunery.comparison.regret import ScenarioScores
from tunery.core.findings import Table
from tunery.reporting.wording import format_count

type Manifest = Mapping[str, Any]


def _make_table(title: str, rows: Sequence[Mapping[str, Any]], note: str = "") -> Table:
    return Table(title, list(rows[0]), [list(row.values()) for row in rows], note)


def make_match_table(scenarios: Sequence[ScenarioScores], overall: TunerRanking, checkpoints: int) -> Table:
    """Tabulate the budget that each tuner needs to match each other one, by scenario and overall."""
    parts = [
        (scores.name, scores.ranking, scores.unit, *scores.compute_budget_curves(checkpoints))
        for scores in scenarios
    ]
    if len(parts) > 1 and len({(unit, *budgets) for _, _, unit, budgets, _ in parts}) == 1:
        _, _, shared_unit, shared_budgets, _ = parts[0]
        mean_curves = np.array([curves.mean(axis=(0, 3)) for *_, curves in parts])
        parts.insert(0, ("all", overall, shared_unit, shared_budgets, mean_curves))
    has_several_budgets = len(scenarios[0].budgets) > 1
    rows = [
        [name, *row, unit, budgets[-1]]
        for name, ranking, unit, budgets, curves in parts
        for row in ranking.make_match_rows(budgets, curves, interpolate=has_several_budgets)
    ]
    note = (
        "From where A's mean regret stays within B's final one, with a 95% interval for typical tunings. "
        + (
            "It is interpolated between separate tunings at each budget."
            if has_several_budgets
            else "It is a checkpoint of A's trajectory; tuners plan by their budget, so several budgets are fairer."
        )
    )
    return Table(
        "Budget to match", ["scenario", "A", "B", "A needs", "low", "high", "unit", "B has"], rows, note
    )


def make_overhead_table(manifest: Manifest) -> Table:
    rows = []
    for tuner_index, label in enumerate(manifest["tuners"]):
        tunings = [tuning for tuning in manifest["cells"] if tuning["tuner"] == tuner_index]
        errors = [tuning["error"] for tuning in tunings if "error" in tuning]
        finished = [tuning for tuning in tunings if "error" not in tuning]
        overheads_ms = [1000 * tuning["own_seconds"] / max(tuning["runs"], 1) for tuning in finished]
        rows.append(
            {
                "tuner": label,
                "own ms a run": float(f"{np.median(overheads_ms):.3g}") if finished else None,
                "peak MB": round(max(tuning["memory_mb"] for tuning in finished)) if finished else None,
                "share of tuning runs failed": sum(tuning["failed_runs"] for tuning in finished)
                / max(sum(tuning["runs"] for tuning in finished), 1),
                "tunings failed": f"{len(errors)} of {len(tunings)}",
                "first cause": errors[0][:500] if errors else "",
            }
        )
    note = "Own time is the median wall time outside the target, the engine's included."
    return _make_table("Time, memory and failures", rows, note)


def make_scenario_table(scenarios: Sequence[ScenarioScores]) -> Table:
    rows = []
    for scores in scenarios:
        statistics = {
            "test cost": scores.tabulate(
                lambda tuning, scores=scores: scores.compute_reported_cost(tuning["points"][-1])
            ),
            "test failure rate": scores.failure_rates,
            **{key: scores.tabulate(lambda tuning, key=key: tuning[key]) for key in ("runs", "configs")},
        }
        for budget_index, budget in enumerate(scores.budgets):
            for row in scores.rank_tuners(scores.final_regrets[budget_index]).ranking():
                tuner_index = scores.labels.index(row["tuner"])
                ranked = {key.replace("_", " "): value for key, value in row.items() if key != "failed"}
                means = {
                    name: table[budget_index, :, tuner_index].mean() for name, table in statistics.items()
                }
                rows.append({"scenario": scores.name, "budget": budget, **ranked, **means})
    note = "Means over the repeats. `configs` is how many were tried. A failure without a cost leaves no test cost."
    return _make_table("By scenario and budget", rows, note)


def make_anchor_table(scenarios: Sequence[ScenarioScores]) -> Table:
    rows = []
    for scores in scenarios:
        description, seen_count = scores.description, scores.description["seen_in_tuning"]
        trials = format_count(len(description["default"]["costs"]), "trial")
        test = f"{trials} on {format_count(description['test_instances'], 'instance')}"
        rows.append(
            {
                "scenario": scores.name,
                "objective": description["objective"],
                "best known": description["sign"] * scores.best_cost,
                "source of best": scores.best_source,
                "median random": description["sign"] * scores.median_cost,
                "source of median": scores.median_source,
                "default's regret": scores.compute_regret(description["default"]),
                "test": test + (f", {seen_count} of them also tuned on" if seen_count else ", all held out"),
            }
        )
    note = "Regret is 0 at the best known cost and 1 at the median random one. New tuners may lower the best."
    return _make_table("Anchors", rows, note)


def make_settings_table(manifest: Manifest) -> Table:
    first_seed = manifest["seed"] * MAX_REPEATS
    rows = [(f"tuner {label}", spec) for label, spec in manifest["tuners"].items()]
    rows += [
        (
            "seed",
            f"{manifest['seed']}; the repeats use {first_seed} to {first_seed + manifest['repeats'] - 1}",
        )
    ]
    rows += [(key, manifest[key]) for key in ("repeats", "checkpoints")]
    # Stored tunings are reused, so each records its own environment.
    tuning_counts = Counter(
        item for tuning in manifest["cells"] for item in tuning.get("environment", {}).items()
    )
    value_counts = Counter(name for name, _ in tuning_counts)
    rows += [
        (name, f"{value} ({format_count(count, 'tuning')})" if value_counts[name] > 1 else value)
        for (name, value), count in tuning_counts.items()
    ]
    return Table("Settings", ["setting", "value"], rows)


def make_tuning_table(scenarios: Sequence[ScenarioScores]) -> Table:
    rows = []
    for scores in scenarios:
        for tuning in scores.tunings:
            last_point = tuning.get("points", [None])[-1]
            rows.append(
                {
                    "scenario": scores.name,
                    "tuner": scores.labels[tuning["tuner"]],
                    "budget": scores.budgets[tuning["budget"]],
                    "repeat": tuning["repeat"] + 1,
                    "regret": last_point and scores.compute_regret(last_point),
                    "test_cost": last_point and scores.compute_reported_cost(last_point),
                    "test_failure_rate": last_point and last_point["failed"],
                    **{
                        key: tuning.get(key)
                        for key in ("runs", "configs", "seconds", "own_seconds", "memory_mb")
                    },
                    "error": tuning.get("error"),
                    "folder": tuning["folder"],
                    "best": json.dumps(tuning.get("best")),
                }
            )
    return _make_table("Tunings", rows)
