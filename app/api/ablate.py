"""`tunery ablate`: attribute the gain of a tuned config to its changes from the default."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tunery.analysis.ablation_path import Walk
from tunery.analysis.ablation_report import build_ablation_report
from tunery.api.scenarios import Overrides
from tunery.api.tune import tune_from_config
from tunery.core.engine.validation import Validator
from tunery.core.errors import InputError
from tunery.core.execution.backend import open_backend
from tunery.core.scenario import MAX_RUNS, Budget, TestPlan
from tunery.core.storage import Store
from tunery.reporting.page import Report
from tunery.reporting.progress import open_progress_display
from tunery.results.directories import make_directory_name
from tunery.results.origin import load_result_scenario
from tunery.results.result import Result
from tunery.scenarios.discovery import track_target_output

#: The test is at least as large as that of a tuning with this many runs.
_MIN_RUNS_FOR_TEST_SIZE = 1000


def ablate(
    result: Result | str | os.PathLike[str],
    scenario: Any = None,
    space: Any = None,
    *,
    steps: int = 20,
    trials: int = 30,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **overrides: Unpack[Overrides],
) -> Report:
    """Run an ablation analysis from the default to the tuned config.

    Each step races the remaining changes on the training instances and applies the best one. Every config
    on the path is then run on the test instances. The same call resumes.

    Args:
        result: A tuning's result, or its directory.
        scenario: The scenario that was tuned, as for `tune`. It is needed for a result from another machine
            or user, and for one that was tuned from Python objects and has been reopened.
        space: The space that was tuned, if the scenario does not hold it.
        steps: The maximum number of raced steps. The remaining changes form one last step.
        trials: The maximum number of trials per race.
        out: The directory for the runs and the report. By default, a new one inside the result directory.
        progress: Whether to show progress on stderr.
        **overrides: The keyword arguments of `tune`. `runs`, `seconds` and `target_seconds` limit the races,
            which have no budget by default; the test is not part of it.

    Returns:
        The saved report. `data["steps"]` holds each step's config, effect, interval and share of the gain.

    Raises:
        InputError: The tuned config is the default, or the result's scenario is unknown.
        ResumeError: The scenario is not the one that the result was tuned on.
    """
    if min(steps, trials) < 1:
        raise InputError(f"`steps=` and `trials=` must be at least 1, got {steps} and {trials}.")
    result = result if isinstance(result, Result) else Result(result)
    tuning_config = load_result_scenario(result, scenario, space, overrides)
    original, seed = tuning_config.scenario, tuning_config.seed
    default = original.space.restore_config(result.summary["default"])
    best = original.space.restore_config(result.best)
    if default == best:
        raise InputError(f"{result.folder}: the tuned config is the default, so there is nothing to explain.")
    walk = Walk(default, best, steps, trials)
    budget = Budget(overrides.get("runs"), overrides.get("seconds"), overrides.get("target_seconds"))
    if budget == Budget():
        budget = Budget(MAX_RUNS)
    directory = Path(out) if out else result.folder / make_directory_name("ablation", [walk, budget, seed])
    # A scenario may skip the final test with 0 trials, but an ablation always needs one.
    test_plan = replace(original.test, trials=original.test.trials or None)
    validator = Validator(replace(original, test=test_plan), seed)
    race_scenario = replace(original, budget=budget, test=TestPlan(trials=0), initial=())
    with open_backend(tuning_config.scheduler) as backend:
        race_config = replace(
            tuning_config, scenario=race_scenario, tuner=walk, tuner_name="ablation", scheduler=backend.client
        )
        races = tune_from_config(race_config, out=directory, restart=False, progress=progress, resumable=True)
        path = [original.space.restore_config(values) for values in races.summary["path"]]
        with (
            track_target_output(original),
            Store(directory) as store,
            backend.open_executor(validator.target, tuning_config.workers) as executor,
            open_progress_display(progress) as display,
        ):
            trial_count = validator.plan_stages(max(result.runs, _MIN_RUNS_FOR_TEST_SIZE))[0]
            runs = validator.run_contenders(
                path, validator.take_trials(trial_count), store, executor, display
            )
    return build_ablation_report(result, path, runs, validator, races.runs).save(directory)
