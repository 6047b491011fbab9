"""`tunery sensitivity`: measuring how much each parameter matters."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, Unpack, runtime_checkable

lazy import pandas as pd

from tunery.api.scenarios import Overrides, load_scenario
from tunery.api.tune import tune_from_config
from tunery.core.errors import InputError, TuneryError, make_unknown_name_error, prefix_errors_with
from tunery.core.findings import Note, Table
from tunery.core.options import build_from_options, get_option_values
from tunery.core.scenario import Budget, Scenario, TestPlan
from tunery.core.space import Categorical, Space
from tunery.core.tuner import Tuner
from tunery.reporting import wording
from tunery.results.result import Result

logger = logging.getLogger("tunery")

# With more parameters than this, the default method is Morris.
_MAX_VARIANCE_BASED_PARAMETERS = 30


@runtime_checkable
class SensitivityTuner(Protocol):
    """A tuner that `sensitivity` accepts as a method."""

    def bind_scenario(self, scenario: Scenario, max_runs: int | None) -> tuple[Tuner, int]:
        """Return a copy with its design sized for `scenario` and `max_runs`, and an upper bound on its runs."""


class Sensitivity(Result):
    """A result with sensitivity indices.

    `Sensitivity(path)` opens a stored analysis, or a stored tuning whose chain includes one.
    """

    def get_effects(self, metric: str | None = None, instance: object = None) -> dict[str, Any]:
        """Return the analysis of one metric as JSON data.

        Args:
            metric: The name of a metric; by default the objective.
            instance: An instance or its name; by default the analysis is of the mean over the instances.

        Returns:
            `indices` by parameter name, `noise` and `state`. Without `instance`, also `instances`, which holds
            the same for each instance.

        Raises:
            InputError: If the result has no finished analysis, or `metric` or `instance` is unknown.
        """
        if (analysis := self.summary.get("sensitivity")) is None:
            cause = self.summary.get("headline") or "It holds no finished sensitivity analysis."
            raise InputError(f"{self.folder}: {cause}")
        if (metric_name := metric or analysis["metric"]) not in analysis["metrics"]:
            raise make_unknown_name_error("metric", metric_name, analysis["metrics"])
        effects: dict[str, Any] = analysis["metrics"][metric_name]
        if instance is not None:
            if str(instance) not in effects["instances"]:
                raise make_unknown_name_error("instance", str(instance), effects["instances"])
            effects = effects["instances"][str(instance)]
        return effects

    def table(self, metric: str | None = None, instance: object = None) -> pd.DataFrame:
        """Return the indices of one metric as a data frame.

        Args:
            metric: The name of a metric; by default the objective.
            instance: An instance or its name; by default the indices are of the mean over the instances.

        Returns:
            One row per parameter, in descending order of `total`, or of `mu_star` for Morris.

        Raises:
            InputError: If the result has no finished analysis, or `metric` or `instance` is unknown.
        """
        frame = pd.DataFrame.from_dict(
            self.get_effects(metric, instance)["indices"], orient="index", dtype=float
        )
        sort_column = "mu_star" if "mu_star" in frame else "total"
        frame = frame.sort_values(sort_column, ascending=False, kind="stable")
        return frame.dropna(axis="columns", how="all").rename_axis("parameter")

    @property
    def indices(self) -> pd.DataFrame:
        """The indices of the objective's mean over the instances, one row per parameter."""
        return self.table()

    @property
    def noise(self) -> float | None:
        """The share of the objective's variance that is the target's noise; None if it was not measured."""
        noise: float | None = self.get_effects()["noise"]
        return noise

    @property
    def fixable(self) -> dict[str, Any]:
        """The parameters that direct runs confirmed as fixable, with their values in the narrowed space."""
        return dict(self.summary.get("fixable", {}))

    def __repr__(self) -> str:
        findings = self.findings
        paragraphs = [wording.get_headline(self.summary)]
        if (table := next((finding for finding in findings if isinstance(finding, Table)), None)) is not None:
            paragraphs += [wording.format_text_table(table.columns, table.rows), table.text]
        paragraphs += [finding.text for finding in findings if isinstance(finding, Note)]
        return "\n\n".join([*paragraphs, f"Results: {self.folder}"])


def sensitivity(
    scenario: Any,
    space: Any = None,
    *,
    method: str | None = None,
    samples: int | None = None,
    replicates: int | None = None,
    repeats: int | None = None,
    max_instances: int | None = None,
    fixed: Mapping[str, Any] | None = None,
    distributions: Mapping[str, str] | None = None,
    out: str | os.PathLike[str] | None = None,
    restart: bool = False,
    progress: bool = True,
    **overrides: Unpack[Overrides],
) -> Sensitivity:
    """Measure how much each parameter matters, and find the parameters that can be fixed.

    The design and the verification of the fixable parameters determine the number of runs. The scenario's own
    budget is for tuning and is ignored. The same call with the same `out` resumes.

    Args:
        scenario: A function, a target, a scenario file or the name of a bundled scenario, as for `tune`.
        space: The parameters, if `scenario` has none or they are to be replaced.
        method: `fast99`, `sobol` or `morris`, optionally with options, such as `morris:levels=6`. The default is
            `morris` for more than 30 parameters, `sobol` for categorical or conditional ones, and else `fast99`.
        samples: The method's sample size; by default its own, or the largest that fits `runs`.
        replicates: The number of seeds per point and instance; by default 2, which measures the noise.
        repeats: The number of repeats of `fast99` with random phases; by default 3.
        max_instances: The maximum number of instances per point; by default 20.
        fixed: Values to hold constant, by parameter name.
        distributions: Input distributions by parameter name, such as `normal(0.5, 0.1)`. The default is uniform
            on the parameter's own scale.
        out: The output directory, as for `tune`.
        restart: Start another design in `out`, reusing the stored runs.
        progress: Show the number of runs and the progress.
        **overrides: The settings of `tune`, except `tuner`. `runs` fits the design to that many runs, and
            `seconds` or `target_seconds` stops it early.

    Returns:
        The indices, the noise share and the fixable parameters.

    Raises:
        InputError: If an argument is invalid, or a time limit ends the design before there are any indices.
        BudgetError: If `runs` is too small for the smallest design.
        ResumeError: If `out` holds another analysis and `restart` is false.
    """
    if overrides.get("tuner") is not None:
        raise InputError("a sensitivity analysis takes `method=`, not `tuner=`.")
    # A placeholder until the space is known: the scenario's own tuner may not be installed.
    overrides["tuner"] = "morris"
    config = load_scenario(scenario, space, fixed_work=False, **overrides)
    budget = Budget(overrides.get("runs"), overrides.get("seconds"), overrides.get("target_seconds"))
    method = method or select_default_method(config.scenario.space.fix(fixed or {}))
    arguments = {
        "samples": samples,
        "replicates": replicates,
        "repeats": repeats,
        "max_instances": max_instances,
        "fixed": dict(fixed) if fixed else None,
        "distributions": dict(distributions) if distributions else None,
    }
    options = {name: value for name, value in arguments.items() if value is not None}
    base_tuner = config.registry.build_tuner(method)
    if not isinstance(base_tuner, SensitivityTuner):
        raise InputError(f"'{method}' is not a method of sensitivity analysis. Use fast99, sobol or morris.")
    with prefix_errors_with(f"method '{method}'"):
        configured_tuner = build_from_options(type(base_tuner), get_option_values(base_tuner) | options)
    tuner, run_count = configured_tuner.bind_scenario(config.scenario, budget.runs)
    if progress:
        runs_text = wording.format_count(run_count, "run")
        logger.info("The design of %s and its check take up to %s.", method, runs_text)
    budget = replace(budget, runs=_compute_run_limit(run_count, out, restart))
    untested_scenario = replace(config.scenario, budget=budget, test=TestPlan(trials=0))
    result = tune_from_config(
        replace(config, scenario=untested_scenario, tuner=tuner, tuner_name=method),
        out=out,
        restart=restart,
        progress=progress,
        resumable=isinstance(scenario, str | os.PathLike),
    )
    analysis = Sensitivity(result)
    analysis.get_effects()  # raises if a time limit left no indices
    return analysis


def select_default_method(space: Space) -> str:
    """Return the name of the method that suits the size and the structure of `space`."""
    if len(space.tunable) > _MAX_VARIANCE_BASED_PARAMETERS:
        return "morris"
    is_discontinuous = any(
        isinstance(parameter, Categorical) or parameter.when is not None for parameter in space.tunable
    )
    return "sobol" if is_discontinuous else "fast99"


def _compute_run_limit(run_count: int, out: str | os.PathLike[str] | None, restart: bool) -> int:
    """Add the runs of earlier designs in `out`, since a budget counts all runs of an output directory."""
    if out is None:
        return run_count
    try:
        summary = Result(Path(out)).summary
    except TuneryError:
        return run_count
    earlier_run_count: int = sum(summary["statuses"].values()) if restart else 0
    return max(run_count + earlier_run_count, summary["budget"]["runs"] or 0)
