"""Compare `auto` with irace, SMAC3 and Optuna.

    python benchmarks/headline/run.py [--out DIR] [--only GROUP...] [--tables] [--keep]

Requires minisat, Rscript with irace, and the extras smac and optuna. It takes four hours or more on two cores,
much of it SMAC's overhead, and resumes. results.csv supplies every tuning that is not stored under --out, so the
rivals need not run again.
"""

import argparse
from pathlib import Path

import pandas as pd
from results import RESULTS_PATH, compute_regrets, load_costs, save_costs
from tunings import GROUPS, HELD_OUT_SCENARIOS, IRACE_SUBSTITUTES, RIVALS, SCENARIOS, run_group

from tunery.comparison.ranking import TunerRanking

EXTERNAL_TUNERS = [*RIVALS, "smac"]


def format_cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value:.3f}"


def print_table(title: str, table: pd.DataFrame) -> None:
    """Print a Markdown table. docs/hooks/tables.py finds it by the start of `title`."""
    print(f"\n{title}\n")
    print(f"| {' | '.join(['', *map(str, table.columns)])} |")
    print("|---" * (len(table.columns) + 1) + "|")
    for name, row in table.iterrows():
        label = f"{name} *" if name in HELD_OUT_SCENARIOS else str(name)
        print(f"| {' | '.join([label, *map(format_cell, row)])} |")


def compute_mean_regrets(tunings: pd.DataFrame, run_count: int, tuners: list[str]) -> pd.DataFrame:
    """Return a table with a row per scenario and a column per tuner."""
    table = tunings[tunings.runs == run_count].pivot_table("regret", "scenario", "tuner")
    return table.reindex(index=[name for name in SCENARIOS if name in table.index], columns=tuners)


def print_verdict(mean_regrets: pd.DataFrame) -> None:
    """Print what `tunery compare` concludes from a table of `compute_mean_regrets`."""
    print(f"\n> {TunerRanking(mean_regrets.to_numpy(), list(mean_regrets.columns), 'scenario').verdict()}")


def print_reduced_budget_table(tunings: pd.DataFrame, run_count: int) -> None:
    """Compare `auto` at `run_count` runs with the external tuners at 1,000."""
    rival_regrets = compute_mean_regrets(tunings, 1000, EXTERNAL_TUNERS).dropna()
    auto_regrets = compute_mean_regrets(tunings, run_count, ["auto"]).auto.dropna()
    rival_regrets, auto_regrets = rival_regrets.align(auto_regrets, join="inner", axis=0)
    table = pd.concat([auto_regrets.rename(f"auto at {run_count}"), rival_regrets], axis=1)
    title = f"Regret of auto at {run_count} runs, and of the rivals at 1,000. * marks a held-out scenario."
    print_table(title, pd.concat([table, table.mean().to_frame("mean").T]))
    print_verdict(table)


def print_equal_budget_tables(tunings: pd.DataFrame) -> None:
    rank_rows = {}
    for run_count in (200, 1000, 5000):
        table = compute_mean_regrets(tunings, run_count, ["auto", *IRACE_SUBSTITUTES, *EXTERNAL_TUNERS])
        table = table.dropna(axis=1, how="all").dropna()
        table.columns = table.columns.str.replace("iterated-race", "irace")  # see IRACE_SUBSTITUTES
        mean_ranks = table.rank(axis=1).mean()
        rank_rows[f"{run_count:,} runs, {len(table)} scenarios"] = {
            tuner: f"{mean_ranks[tuner]:.2f} ({table[tuner].mean():.3f})" for tuner in table
        }
        print_table(f"Regret at {run_count:,} runs", table)
        print_verdict(table)
    print_table("Mean rank, and mean regret, at equal budgets", pd.DataFrame(rank_rows).T)
    regrets_by_budget = tunings[tunings.tuner == "auto"].pivot_table("regret", "scenario", "runs")
    print_table("Regret of auto by budget", regrets_by_budget.reindex(SCENARIOS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("tunery-results/headline"))
    parser.add_argument("--only", nargs="+", choices=list(GROUPS), default=list(GROUPS))
    parser.add_argument("--tables", action="store_true", help="print the tables without running any tuning")
    parser.add_argument("--keep", action="store_true", help="rewrite results.csv")
    arguments = parser.parse_args()
    if not arguments.tables:
        for group_name in arguments.only:
            for scenario in GROUPS[group_name].scenarios:
                print(f"{group_name} on {scenario}", flush=True)
                run_group(group_name, scenario, arguments.out.absolute())
    costs = load_costs(arguments.out)
    if arguments.keep:
        save_costs(costs)
    tunings = compute_regrets(costs)
    if tunings.is_from_csv.any():
        print(
            f"\nWholly or in part from {RESULTS_PATH.name}: {', '.join(tunings[tunings.is_from_csv].tuner.unique())}"
        )
    for run_count in (500, 330):
        print_reduced_budget_table(tunings, run_count)
    print_equal_budget_tables(tunings)


if __name__ == "__main__":
    main()
