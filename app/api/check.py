"""`tunery check`: validate a scenario, make two pilot runs and estimate the duration of its tuning."""

import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tunery.api.scenarios import Overrides, load_scenario
from tunery.core.engine.final_test import estimate_test_size
from tunery.core.engine.spec import TuningSpec
from tunery.core.errors import InputError
from tunery.core.execution.backend import open_backend
from tunery.core.execution.processes import count_available_cores
from tunery.core.io.formats import is_space_file, read_space
from tunery.core.objective import MissingLimitsError
from tunery.core.scenario import Budget
from tunery.core.space import Space
from tunery.scenarios.single_runs import estimate_wall_seconds, run_pilot

_PILOT_RUN_COUNT = 2
#: The number of pilot runs from which an objective's missing limits are suggested.
_LIMIT_PILOT_RUN_COUNT = 20


def check(scenario: Any, space: Any = None, **overrides: Unpack[Overrides]) -> dict[str, Any]:
    """Validate a scenario, run the default and one random config, and estimate the duration of a tuning.

    Args:
        scenario: A scenario as for `tune`, or a parameter file, which is only parsed.
        space: A space that replaces the scenario's own.
        **overrides: The keyword arguments of `tune`.

    Returns:
        What `tunery check --json` prints. `ok` is false if a run failed; `runs` holds the two runs;
        `estimated_seconds` is the tuning's wall time, or None without a budget; `test` is the size of the
        final test. The other keys describe the parsed scenario.

    Raises:
        InputError: The scenario is invalid. If an objective with several metrics lacks limits, the message
            suggests some, from 20 pilot runs.
    """
    if isinstance(scenario, str | os.PathLike) and is_space_file(Path(scenario)):
        return {"ok": True, **_summarize_space(read_space(Path(scenario)))}
    try:
        tuning_config = load_scenario(scenario, space, **overrides)
    except MissingLimitsError as error:
        raise InputError(_suggest_limits(error, scenario, space, overrides)) from None
    loaded, seed = tuning_config.scenario, tuning_config.seed
    if loaded.budget != Budget():
        # Construction raises the errors that `tune` would raise.
        TuningSpec(loaded, tuning_config.tuner, tuning_config.tuner_name, seed, tuning_config.registry)
    default, default_source = loaded.default
    with open_backend(tuning_config.scheduler) as backend:
        runs = run_pilot(loaded, backend, seed, _PILOT_RUN_COUNT)
    worker_count = tuning_config.workers or count_available_cores()
    parallel_count = max(1, worker_count // loaded.target.cores(default))
    estimated_seconds = estimate_wall_seconds(loaded.budget, runs, parallel_count)
    test = None
    if math.isfinite(estimated_seconds):
        seconds_per_run = estimate_wall_seconds(Budget(runs=1), runs, parallel_count)
        test = estimate_test_size(loaded, seed, round(estimated_seconds / seconds_per_run))
        if test is not None:
            test["estimated_seconds"] = test["runs"] * seconds_per_run
    return {
        "ok": all(run["status"] in ("ok", "timeout") for run in runs),
        "scenario": loaded.name,
        **_summarize_space(loaded.space),
        "default": dict(default),
        "default_source": default_source,
        "instances": len(loaded.instances),
        "test_instances": len(loaded.test.instances),
        "initial": len(loaded.initial),
        "objective": loaded.objective.get_label(loaded.cutoff),
        "maximize": loaded.objective.maximize,
        "cutoff": loaded.cutoff,
        "budget": asdict(loaded.budget),
        "tuner": tuning_config.tuner_name,
        "workers": worker_count,
        "runs": runs,
        "estimated_seconds": estimated_seconds if math.isfinite(estimated_seconds) else None,
        "test": test,
    }


def _suggest_limits(error: MissingLimitsError, scenario: Any, space: Any, overrides: Overrides) -> str:
    """Return a message that suggests limits from the range of each metric in pilot runs."""
    first_metric = error.goals[0].metric
    single_objective: Overrides = {**overrides, "objective": first_metric, "maximize": False}
    tuning_config = load_scenario(scenario, space, **single_objective)
    with open_backend(tuning_config.scheduler) as backend:
        runs = run_pilot(tuning_config.scenario, backend, tuning_config.seed, _LIMIT_PILOT_RUN_COUNT)
    metrics_by_run = [
        {**run["metrics"], "seconds": run["seconds"], first_metric: run["cost"]}
        for run in runs
        if run["status"] == "ok"
    ]
    goals = []
    for goal in error.goals:
        values = [metrics[goal.metric] for metrics in metrics_by_run if goal.metric in metrics]
        if not values:
            return f"none of {_LIMIT_PILOT_RUN_COUNT} runs reported the metric '{goal.metric}'."
        # A tuning will beat the best of a few random configs, so extend the range on that side by half.
        low, high = min(values), max(values)
        extended = high + (high - low) / 2 if goal.aim == "max" else low - (high - low) / 2
        limits = (low, high, extended if low < 0 else max(extended, 0))
        goals.append(goal.with_limits(np.array([float(f"{limit:.3g}") for limit in limits])))
    return (
        f"the objective needs limits. Based on the default and {_LIMIT_PILOT_RUN_COUNT - 1} random configs, "
        f"try: {','.join(map(str, goals))}"
    )


def _summarize_space(space: Space) -> dict[str, Any]:
    return {
        "parameters": len(space),
        "conditional": sum(parameter.when is not None for parameter in space),
        "forbidden": len(space.forbidden),
        "space": space.to_data(),
    }
