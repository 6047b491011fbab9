"""`tunery run`: one config on each training instance."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

lazy import pandas as pd

from tunery.api.scenarios import Overrides, TuningConfig, load_scenario
from tunery.core.config import Config
from tunery.core.engine.trials import make_shared_trials
from tunery.core.errors import InputError, SpaceError
from tunery.core.execution.backend import open_backend
from tunery.core.scenario import MAX_RUNS, Scenario
from tunery.core.space import Numeric
from tunery.scenarios.single_runs import execute_single_runs


def run(
    scenario: Any,
    config: Mapping[str, Any] | None = None,
    *,
    space: Any = None,
    repeats: int = 1,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **overrides: Unpack[Overrides],
) -> pd.DataFrame:
    """Run one config on each training instance.

    Args:
        scenario: A scenario as for `tune`. Parameters that set the work of a run are not fixed here.
        config: The values that differ from the default. A number may lie outside its tuning range.
        space: A space that replaces the scenario's own.
        repeats: The number of seeds per instance.
        out: A directory in which to store the runs. By default they are not kept.
        progress: Whether to show progress on stderr.
        **overrides: The keyword arguments of `tune`.

    Returns:
        One row per run, with the columns `instance`, `seed`, `status`, `cost` and `seconds`, and one per
        metric. A failed run is a row with a `message`, not an error.

    Raises:
        InputError: The scenario or `repeats` is invalid.
        SpaceError: `config` is invalid, or sets an inactive parameter.
    """
    tuning_config = load_scenario(scenario, space, fixed_work=False, **overrides)
    rows = run_config(tuning_config, config or {}, repeats, out, progress)["runs"]
    for row in rows:
        for name, value in row.pop("metrics").items():
            row.setdefault(name, value)
    return pd.DataFrame(rows)


def run_config(
    tuning_config: TuningConfig,
    values: Mapping[str, Any],
    repeats: int,
    out: str | os.PathLike[str] | None,
    progress: bool,
) -> dict[str, Any]:
    """Run the default config, changed by `values`, and return what `tunery run --json` prints."""
    scenario, seed = tuning_config.scenario, tuning_config.seed
    if not 1 <= repeats <= MAX_RUNS / len(scenario.instances):
        raise InputError(f"`repeats=` must be at least 1 and give at most {MAX_RUNS:,} runs, got {repeats}.")
    if repeats > 1 and scenario.deterministic:
        raise InputError(f"the scenario is deterministic, so `repeats={repeats}` would repeat the same run.")
    config = _override_default(scenario, values)
    trials = make_shared_trials(scenario, seed).take(repeats * len(scenario.instances))
    requests = [(config, trial) for trial in sorted(trials, key=lambda trial: trial.instance)]
    with open_backend(tuning_config.scheduler) as backend:
        runs = execute_single_runs(
            scenario, requests, backend, seed=seed, workers=tuning_config.workers, out=out, progress=progress
        )
    return {"config": dict(config), "reproducible": scenario.target.reproducible(config), "runs": runs}


def _override_default(scenario: Scenario, values: Mapping[str, Any]) -> Config:
    space, default = scenario.space, dict(scenario.default[0])
    if values:
        # The default of a parameter with dependent bounds is recomputed from the new values.
        for parameter in space:
            if isinstance(parameter, Numeric) and parameter.is_dependent:
                default.pop(parameter.name, None)
    config = space.config({**default, **values}, in_range=False)
    for name in values:
        if name not in config:
            raise SpaceError(f"'{name}' is inactive in this config, so setting it would change nothing.")
    return config
