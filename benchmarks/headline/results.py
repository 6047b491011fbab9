"""Load each tuning's test cost, from the stored comparisons or else from results.csv, and compute its regret."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from tunings import QUALITY_SCENARIOS, SCENARIOS

RESULTS_PATH = Path(__file__).with_name("results.csv")
KEY_COLUMNS = ["scenario", "tuner", "runs"]
COLUMNS = [*KEY_COLUMNS, "repeat", "cost"]
# The two anchors of regret are rows too, with these labels in the column "tuner" and with 0 runs.
MEDIAN_LABEL = "median random config"
OPTIMUM_LABEL = "planted optimum"

#: The values of `COLUMNS`.
type Row = tuple[str, str, int, int, float]


def _read_stored_rows(output_directory: Path, scenario: str) -> Iterator[Row]:
    """Yield the rows of all groups on `scenario`. The groups share their test trials, so their anchors are pooled."""
    descriptions = []
    for path in sorted(output_directory.glob(f"{scenario}/*/comparison.json")):
        manifest = json.loads(path.read_text())
        (description,) = manifest["scenarios"]
        descriptions.append(description)
        labels = list(manifest["tuners"])
        for tuning in manifest["cells"]:
            if "error" in tuning:
                continue
            label = labels[tuning["tuner"]]
            checkpoints = {description["budgets"][tuning["budget"]]["runs"]: tuning["points"][-1]}
            if label == "smac" and scenario in QUALITY_SCENARIOS:
                checkpoints[200] = [point for point in tuning["points"] if point["runs"] <= 200][-1]
            for run_count, checkpoint in checkpoints.items():
                yield scenario, label, run_count, tuning["repeat"], np.mean(checkpoint["costs"])
    if descriptions:
        random_costs = [
            np.mean(point["costs"]) for description in descriptions for point in description["random"]
        ]
        yield scenario, MEDIAN_LABEL, 0, 0, np.median(random_costs)
        if (optimum := descriptions[0]["best_known"]) is not None:
            yield scenario, OPTIMUM_LABEL, 0, 0, optimum


def _read_csv_rows() -> Iterator[Row]:
    table = pd.read_csv(RESULTS_PATH, dtype={"costs": str})
    for scenario, tuner, run_count, costs in table.itertuples(index=False):
        for repeat, cost in enumerate(costs.split()):
            yield scenario, tuner, run_count, repeat, float(cost)


def load_costs(output_directory: Path) -> pd.DataFrame:
    """Return a row per tuning, with `COLUMNS` and with `is_from_csv` for the rows of results.csv."""
    stored_rows = [row for scenario in SCENARIOS for row in _read_stored_rows(output_directory, scenario)]
    stored_keys = {row[: len(KEY_COLUMNS)] for row in stored_rows}
    # Run times depend on the machine, so those of results.csv are never mixed with new ones.
    retimed_scenarios = {scenario for scenario, _, _ in stored_keys} - set(QUALITY_SCENARIOS)
    csv_rows = [
        row
        for row in _read_csv_rows()
        if row[: len(KEY_COLUMNS)] not in stored_keys and row[0] not in retimed_scenarios
    ]
    tunings = pd.DataFrame(stored_rows + csv_rows, columns=COLUMNS)
    return tunings.assign(is_from_csv=tunings.index >= len(stored_rows))


def save_costs(tunings: pd.DataFrame) -> None:
    """Write results.csv. A line lists the costs by repeat, with nan for a tuning that failed.

    A tuner's line with a single cost holds only the mean of its repeats, which gives no interval.
    """

    def format_costs(costs_by_repeat: pd.Series) -> str:
        costs = costs_by_repeat.reindex(range(costs_by_repeat.index.max() + 1))
        return " ".join(f"{cost:.7g}" for cost in costs)

    lines = tunings.set_index("repeat").groupby(KEY_COLUMNS).cost.apply(format_costs)
    lines.rename("costs").to_csv(RESULTS_PATH)


def compute_regrets(tunings: pd.DataFrame) -> pd.DataFrame:
    """Add the column `regret`, and drop the rows of the anchors."""

    def get_anchor_costs(label: str) -> pd.Series:
        return tunings.scenario.map(tunings[tunings.tuner == label].set_index("scenario").cost)

    best_costs = get_anchor_costs(OPTIMUM_LABEL).fillna(tunings.groupby("scenario").cost.transform("min"))
    regrets = (tunings.cost - best_costs) / (get_anchor_costs(MEDIAN_LABEL) - best_costs)
    return tunings.assign(regret=regrets)[tunings.runs > 0]
