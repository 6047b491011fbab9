"""The tunings of the headline benchmark. Each group is one resumable `tunery.compare` call per scenario."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import tunery

SCENARIO_DIRECTORY = Path(__file__).parent
MINISAT_DIRECTORY = SCENARIO_DIRECTORY.parents[1] / "examples" / "minisat"
SAT_VARIABLE_COUNT = 120
SAT_CUTOFF = 0.1

#: `auto` was designed without a run on these.
HELD_OUT_SCENARIOS = ["pa-cga-mini", "minisat", "svr"]
SCENARIOS = [
    "acs-tsp-mini",
    "aco-tsp-mini",
    "sgd",
    "irrelevant",
    "conditional",
    "heavy-tailed",
    *HELD_OUT_SCENARIOS,
]
#: The scenarios whose cost is a solution quality, not a run time.
QUALITY_SCENARIOS = [name for name in SCENARIOS if name != "minisat"]
LARGE_BUDGET_SCENARIOS = ["pa-cga-mini", "irrelevant", "conditional"]
SIMULATED_SCENARIOS = ["irrelevant", "conditional", "heavy-tailed"]

RIVALS = {
    "irace F": "irace:test=friedman",
    "irace t": "irace:test=t",
    "optuna": "optuna",
    "optuna pruned": "optuna:pruner=wilcoxon",
}
# irace rejects a budget of 200 runs on all but one of these spaces, so iterated-race replaces it at that budget.
IRACE_SUBSTITUTES = {
    "iterated-race F": "iterated-race:test=friedman",
    "iterated-race t": "iterated-race:test=t",
}
SMALL_BUDGET_RIVALS = IRACE_SUBSTITUTES | {
    label: tuner for label, tuner in RIVALS.items() if tuner.startswith("optuna")
}
BUILT_IN_TUNERS = [
    "iterated-race",
    "race",
    "paramils",
    "evoca",
    "doe",
    "spo",
    "forest",
    "gga",
    "per-instance",
    "morris",
]


class Group(NamedTuple):
    tuners: dict[str, str]
    scenarios: list[str]
    budgets: list[int]
    repeat_count: int
    checkpoint_count: int = 1


AUTO = {"auto": "auto"}
GROUPS = {
    "rivals": Group(RIVALS, SCENARIOS, [1000], 20),
    "rivals-short": Group(SMALL_BUDGET_RIVALS, QUALITY_SCENARIOS, [200], 20),
    "rivals-long": Group(RIVALS, LARGE_BUDGET_SCENARIOS, [5000], 10),
    # SMAC's search does not depend on the budget, so its incumbent after 200 of 1,000 runs is its result for 200.
    "smac": Group({"smac": "smac", "random": "random"}, SCENARIOS, [1000], 5, checkpoint_count=5),
    "auto": Group(AUTO, SCENARIOS, [500, 1000], 20),
    "auto-short": Group(AUTO, QUALITY_SCENARIOS, [200, 330], 20),
    "auto-long": Group(AUTO, LARGE_BUDGET_SCENARIOS, [5000], 10),
    # These have too few repeats for a ranking. They only contribute to the best known cost.
    "built-in": Group({name: name for name in BUILT_IN_TUNERS}, SCENARIOS, [1000], 3),
}


def run_group(group_name: str, scenario: str, output_directory: Path) -> None:
    """Run or resume the comparison of one group on one scenario."""
    group = GROUPS[group_name]
    scenario_file = SCENARIO_DIRECTORY / f"{scenario}.toml"
    source = scenario_file if scenario_file.exists() else scenario
    overrides = {}
    if scenario == "minisat":
        source = MINISAT_DIRECTORY / "scenario.toml"
        formula_directory = output_directory / "formulas"
        if not formula_directory.exists():
            generator = MINISAT_DIRECTORY / "generate.py"
            subprocess.run(
                [sys.executable, generator, formula_directory, str(SAT_VARIABLE_COUNT)], check=True
            )
        overrides = {
            "instances": formula_directory / "train",
            "test_instances": formula_directory / "test",
            "cutoff": SAT_CUTOFF,
        }
    tunery.compare(
        source,
        group.tuners,
        runs=group.budgets,
        repeats=group.repeat_count,
        checkpoints=group.checkpoint_count,
        test_trials=1000 if scenario in SIMULATED_SCENARIOS else 100,
        patience=10_000,
        out=output_directory / scenario / group_name,
        progress=False,
        **overrides,
    )
