"""Phase 1 on an engine: running the nested designs of all features, and testing each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tunery.plugins.sdk import (
    Engine,
    Floats,
    Indices,
    Run,
    adjust_holm,
    build_feature_table,
    make_unknown_name_error,
)
from tunery.tuners.doe.characteristics import NestedAnova, NestedDesign, nested_anova, nested_design
from tunery.tuners.doe.experiment_runner import ExperimentRunner, OutlierCounts
from tunery.tuners.doe.runs import impute_failures

_MIN_REPLICATES = 2
_MAX_REPLICATES = 10  # the paper's number
# The share of the budget that sets the number of replicates.
_BUDGET_SHARE = 0.05
# The phase is skipped if even `_MIN_REPLICATES` exceed this share.
_MAX_BUDGET_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class FeatureTest:
    """The test of one feature on one response.

    Attributes:
        design: The feature's levels and their instances.
        response: The name of the response.
        anova: The nested ANOVA.
        instance_means: For each level, the mean response on each of its instances.
        adjusted_p: The p-value with Holm's correction over the features.
    """

    design: NestedDesign
    response: str
    anova: NestedAnova
    instance_means: list[Floats]
    adjusted_p: float


@dataclass(frozen=True, eq=False)
class _FeatureAnalysis:
    tests: list[FeatureTest]
    outliers: Indices


def select_usable_features(
    engine: Engine, requested: str | Sequence[str] | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the table of the requested features that are complete and vary, and the names of the others."""
    table = pd.DataFrame(engine.features, index=engine.instances, dtype=float)
    if requested is not None:
        words = requested.split(",") if isinstance(requested, str) else requested
        names = list(dict.fromkeys(word.strip() for word in words if word.strip()))
        for name in names:
            if name not in table.columns:
                raise make_unknown_name_error("feature", name, table.columns)
        table = table[names]
    informative = build_feature_table(engine.features)[0]
    usable = [name for name in table if name in informative]
    return table[usable], [str(name) for name in table if name not in usable]


class FeatureScreening:
    """The nested designs of all features. Designs that share an instance share its runs.

    Attributes:
        designs: The design of each feature that can be tested.
        untested: The names of the other features.
        replicate_count: The number of runs per instance.
        run_count: The total number of runs.
        is_affordable: Whether those runs are within the phase's maximum share of the budget.
    """

    def __init__(self, runner: ExperimentRunner, features: pd.DataFrame, budget: int) -> None:
        self._runner = runner
        seed, level_size = runner.draw_seed(), runner.options.representatives
        designs = [nested_design(features, str(name), instances=level_size, seed=seed) for name in features]
        self.designs = [design for design in designs if design is not None]
        self.untested = [str(name) for name, design in zip(features, designs, strict=True) if design is None]
        self._instances = sorted({i for design in self.designs for level in design.instances for i in level})
        self.replicate_count = 1
        if not runner.engine.deterministic:
            affordable_count = int(_BUDGET_SHARE * budget / max(len(self._instances), 1))
            self.replicate_count = min(max(affordable_count, _MIN_REPLICATES), _MAX_REPLICATES)
        self.run_count = self.replicate_count * len(self._instances)
        self.is_affordable = self.run_count <= _MAX_BUDGET_SHARE * budget

    def run_tests(self) -> tuple[list[FeatureTest], OutlierCounts]:
        """Run the default config on the designs' instances, and test each feature on each response."""
        if not self.designs:
            return [], OutlierCounts()
        treatments = [(self._runner.engine.default, instance) for instance in self._instances]
        runs = self._runner.run_randomised(treatments * self.replicate_count)
        analysis, outlier_counts = self._runner.analyse_with_reruns(runs, self._analyse_runs)
        return analysis.tests, outlier_counts

    def _analyse_runs(self, runs: Sequence[Run]) -> _FeatureAnalysis:
        instances = np.array([run.trial.instance for run in runs])
        tests, outliers = [], set()
        for goal in self._runner.goals:
            values = impute_failures(self._runner.extract_response(runs, goal), goal)
            anovas = []
            for design in self.designs:
                level_by_instance = {
                    i: level for level, members in enumerate(design.instances) for i in members
                }
                rows = np.flatnonzero(np.isin(instances, list(level_by_instance)))
                table = pd.DataFrame({"cost": values[rows], "instance": instances[rows]})
                table["level"] = table["instance"].map(level_by_instance)
                anovas.append(nested_anova(table, alpha=self._runner.options.alpha))
                outliers.update(rows[anovas[-1].outliers].tolist())
            adjusted_ps = adjust_holm(np.array([anova.p for anova in anovas])).tolist()
            for design, anova, adjusted_p in zip(self.designs, anovas, adjusted_ps, strict=True):
                means = [
                    np.array([values[instances == instance].mean() for instance in members])
                    for members in design.instances
                ]
                tests.append(FeatureTest(design, goal.metric, anova, means, adjusted_p))
        return _FeatureAnalysis(tests, np.array(sorted(outliers), dtype=np.intp))
