"""Compare `iterated-race` with R irace in regret and in the number of evaluated configs.

    python benchmarks/irace_fidelity.py [SCENARIO...] [--runs 1000] [--repeats 40] [--out DIR]

Requires Rscript with the irace package. This is one `tunery.compare` call, stored under --out, so the same
command resumes, and a larger --repeats reuses the stored tunings.
"""

import argparse
from pathlib import Path

import tunery

SCENARIOS = ["smooth", "categorical", "conditional", "heavy-tailed", "acs-tsp-mini", "aco-tsp-mini"]
BUILT_IN_TUNER = "iterated-race"
REFERENCE_TUNER = "irace"


def format_finding(table: tunery.Table) -> str:
    """Format the one row of a pairwise table as iterated-race minus irace, with the finding for iterated-race."""
    (row,) = table.records
    sign, finding = (1, row["A is"]) if row["A"] == BUILT_IN_TUNER else (-1, row["B is"])
    low, high = sorted(sign * (row[key] or 0.0) for key in ("typical low", "typical high"))
    bounds = "" if row["low"] is None else f" ({low:+.3f} to {high:+.3f})"
    return f"{sign * row['A - B']:+.3f}{bounds} | {finding}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("tunery-results/irace-fidelity"))
    arguments = parser.parse_args()
    comparison = tunery.compare(
        arguments.scenarios,
        [BUILT_IN_TUNER, REFERENCE_TUNER],
        runs=arguments.runs,
        repeats=arguments.repeats,
        checkpoints=1,
        workers=arguments.workers,
        out=arguments.out,
        progress=False,
    )
    tunings, tables = comparison.tables["Tunings"], comparison.raw_tables
    if tunings.error.notna().any():
        raise SystemExit(tunings.error.dropna().iloc[0])
    print("| scenario | regret, ours | irace | typical difference (95%) | ours is | configs, ours | irace |")
    print("|---|---|---|---|---|---|---|")
    for scenario, rows in tunings.groupby("scenario", sort=False):
        regrets, config_counts = (rows.groupby("tuner")[column].mean() for column in ("regret", "configs"))
        finding = format_finding(tables.get(f"Pairwise tests on {scenario}", tables["Pairwise tests"]))
        print(
            f"| `{scenario}` | {regrets[BUILT_IN_TUNER]:.3f} | {regrets[REFERENCE_TUNER]:.3f} | {finding} "
            f"| {config_counts[BUILT_IN_TUNER]:.0f} | {config_counts[REFERENCE_TUNER]:.0f} |"
        )
    if len(arguments.scenarios) > 1:
        print(f"| all, a scenario as the unit | | | {format_finding(tables['Pairwise tests'])} | | |")


if __name__ == "__main__":
    main()
