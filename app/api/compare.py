"""`tunery compare`: run several tuners under the same conditions, and rank them."""

import json
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from tunery.comparison.comparison import FORMAT_VERSION, MANIFEST_FILE_NAME, Comparison
from tunery.comparison.dispatch import open_dispatcher, read_scores
from tunery.comparison.plan import ANCHORS, ComparisonPlan, TuningTask, make_plan
from tunery.comparison.staleness import archive_stale_scenarios
from tunery.core.engine.validation import Validator
from tunery.core.errors import ResumeError
from tunery.core.execution.backend import Backend, open_backend
from tunery.core.io.files import open_atomic
from tunery.core.scenario import Budget
from tunery.core.storage import FILE_NAME, lock_directory
from tunery.reporting.progress import open_progress_display
from tunery.reporting.wording import format_count, format_duration
from tunery.scenarios.discovery import track_target_output
from tunery.scenarios.single_runs import estimate_wall_seconds, run_pilot

logger = logging.getLogger("tunery")

type Limit = float | Sequence[float] | None

#: The keyword arguments that set the comparison, rather than each scenario.
_SETTING_NAMES = ("seed", "workers", "test_trials", "plugins", "patience")
_PILOT_RUN_COUNT = 5


def compare(
    scenarios: Any,
    tuners: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    repeats: int | None = None,
    runs: Limit = None,
    seconds: Limit = None,
    target_seconds: Limit = None,
    checkpoints: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **overrides: Any,
) -> Comparison:
    """Run every tuner on every scenario, budget and repeat, and rank the tuners on held-out trials.

    The same call resumes, and one with more tuners, budgets or repeats reuses the stored tunings. Each tuning is
    an ordinary result under `tunings/`, with its own test against the default. Observers receive its events
    when it has ended. A tuner that raises, crashes or hangs is ranked last, and stops no other.

    Args:
        scenarios: A scenario, a list of scenarios, or a comparison's TOML file, which the other arguments
            override.
        tuners: A list of tuners, or a mapping from labels to tuners. Each is what `tuner=` of `tune` takes.
        repeats: The number of tunings per tuner, scenario and budget. The default is 10.
        runs: The budget in runs, or a list of budgets. Only one kind of limit may be a list. Without any limit,
            each scenario's own budget applies.
        seconds: The budget in wall time, or a list of budgets.
        target_seconds: The budget in summed run time, or a list of budgets.
        checkpoints: The number of equal steps of the budget at which the incumbent is tested. The default is 8.
        out: The output directory. The default is a directory under `tunery-results/`.
        progress: Whether to print a time estimate and a progress bar.
        **overrides: The other arguments of `tune`, which apply to every scenario, and `patience`: the seconds
            after which a tuner that requests no run fails, by default 600.

    Returns:
        The comparison. Its report, tables and figures are already written.

    Raises:
        InputError: If a scenario, tuner, budget or setting is invalid.
        TargetError: If a scenario's default and random configs cannot be measured.
        ResumeError: If `out` holds a single tuning.
        StorageError: If `out` cannot be written, or is from a newer version.
        ExecutionError: If the worker processes or the cluster fail.
    """
    limits = {"runs": runs, "seconds": seconds, "target_seconds": target_seconds}
    scheduler = overrides.pop("scheduler", None)
    settings = {name: overrides.pop(name, None) for name in _SETTING_NAMES} | {
        "tuners": [tuners] if isinstance(tuners, str) else tuners,
        "repeats": repeats,
        "checkpoints": checkpoints,
        "budget": _drop_unset(limits) or None,
    }
    plan = make_plan(scenarios, _drop_unset(settings), out, overrides)
    directory = plan.output_directory
    if (directory / FILE_NAME).exists():
        raise ResumeError(f"{directory}: this directory holds a single tuning. Use another `out=`.")
    with (
        lock_directory(directory),
        track_target_output(*plan.scenarios),
        open_backend(scheduler) as backend,
        open_dispatcher(plan, backend) as dispatcher,
    ):
        if (directory / MANIFEST_FILE_NAME).exists():
            Comparison(directory)  # refuses one from a newer version
        archive_stale_scenarios(plan)
        pending_tasks = [task for task in plan.tasks if read_scores(plan, task) is None]
        if pending_tasks and progress:
            _print_time_estimate(plan, pending_tasks, backend, dispatcher.workers)
        try:
            with open_progress_display(progress, "tuning") as display:
                errors = dispatcher.run_tasks(pending_tasks, display)
        except KeyboardInterrupt:
            logger.warning(
                "Interrupted. The tunings are stored in %s. To resume, run it again with that `out=`.",
                directory,
            )
            raise
        with open_atomic(directory / MANIFEST_FILE_NAME) as file:
            json.dump(_build_manifest(plan, errors), file)
    comparison = Comparison(directory)
    comparison.save()
    return comparison


def _drop_unset(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _print_time_estimate(
    plan: ComparisonPlan, pending_tasks: list[TuningTask], backend: Backend, workers: int
) -> None:
    total_seconds = 0.0
    for index in {task.scenario for task in pending_tasks}:
        scenario = plan.scenarios[index]
        pilot_runs = run_pilot(scenario, backend, plan.settings.seed, _PILOT_RUN_COUNT)
        # The result and the default are tested, and about half of the checkpoints hold another config.
        test_run_count = (scenario.test.trials or 1) * (2 + plan.settings.checkpoints // 2)
        test_seconds = estimate_wall_seconds(Budget(test_run_count), pilot_runs)
        for task in pending_tasks:
            if task.scenario == index:
                total_seconds += test_seconds
                if task.tuner != ANCHORS:
                    total_seconds += estimate_wall_seconds(plan.budgets[index][task.budget], pilot_runs)
    pending_count = sum(task.tuner != ANCHORS for task in pending_tasks)
    stored_count = sum(task.tuner != ANCHORS for task in plan.tasks) - pending_count
    stored_note = f"; {stored_count:,} are already stored" if stored_count else ""
    print(
        f"{format_count(pending_count, 'tuning')} to make{stored_note}. Their runs and tests take about "
        f"{format_duration(total_seconds / workers)} on {format_count(workers, 'worker')}, plus the tuners' overhead.",
        file=sys.stderr,
    )


def _build_manifest(plan: ComparisonPlan, errors: dict[TuningTask, str]) -> dict[str, Any]:
    """Collect everything that the analysis needs, as JSON data."""
    return {
        "format": FORMAT_VERSION,
        "tuners": dict(zip(plan.labels, plan.tuner_specs, strict=True)),
        "scenarios": [_describe_scenario(plan, index) for index in range(len(plan.scenarios))],
        "repeats": plan.settings.repeats,
        "checkpoints": plan.settings.checkpoints,
        "seed": plan.settings.seed,
        "cells": [
            {
                **task._asdict(),
                "folder": str(plan.get_directory(task).relative_to(plan.output_directory)),
                **({"error": errors[task]} if task in errors else read_scores(plan, task)),
            }
            for task in plan.tasks
            if task.tuner != ANCHORS
        ],
    }


def _describe_scenario(plan: ComparisonPlan, index: int) -> dict[str, Any]:
    scenario = plan.scenarios[index]
    validator = Validator(scenario, plan.settings.seed)
    return {
        "name": scenario.name,
        "budgets": [asdict(budget) for budget in plan.budgets[index]],
        "unit": plan.budget_units[index],
        "objective": scenario.objective.get_label(validator.cutoff),
        "sign": scenario.objective.sign,
        "best_known": scenario.best_known,
        "median_random": scenario.median_random,
        "test_instances": len(validator.instances),
        "trial_instances": [trial.instance for trial in validator.plan_trials(0)],
        "shared_test_seeds": False,
        "seen_in_tuning": validator.count_seen_in_tuning(),
        **read_scores(plan, TuningTask(index, ANCHORS)),
    }
