"""Executing runs of a scenario outside any tuning."""

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tunery.core.config import Config
from tunery.core.engine.phase import open_phase
from tunery.core.engine.scheduler import RunScheduler
from tunery.core.engine.spec import build_info
from tunery.core.engine.staleness import check_dependencies
from tunery.core.engine.trials import Stream, make_generator, make_shared_trials
from tunery.core.engine.validation import finish_runs
from tunery.core.execution.backend import Backend
from tunery.core.jsonable import to_jsonable
from tunery.core.runs import Trial
from tunery.core.scenario import Budget, Scenario
from tunery.core.storage import PhaseKind, RunRecord, Store, StoreKind
from tunery.reporting.progress import open_progress_display
from tunery.results.tables import compute_user_cost
from tunery.scenarios.discovery import track_target_output


def execute_single_runs(
    scenario: Scenario,
    requests: Sequence[tuple[Config, Trial]],
    backend: Backend,
    *,
    seed: int,
    workers: int | None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    explain: bool = False,
) -> list[dict[str, Any]]:
    """Execute `requests` and return one row of JSON data for each. A failed run is a row, not an error.

    The runs are stored in `out`, or else in a temporary directory. With `explain`, a row also holds the
    run's `config`, `wall_seconds` and `command`.
    """
    with ExitStack() as stack:
        stack.enter_context(track_target_output(scenario))
        store = stack.enter_context(Store(Path(out or stack.enter_context(TemporaryDirectory()))))
        executor = stack.enter_context(backend.open_executor(scenario.target, workers))
        store.check_kind(StoreKind.RUN)
        store.start_runs(build_info(scenario, seed, executor.workers))
        check_dependencies(store, scenario)
        scheduler = RunScheduler(open_phase(store, PhaseKind.RUN, scenario), executor, store)
        scheduler.failures.is_muted = True
        run_ids = scheduler.schedule_requests((config, trial, None) for config, trial in requests)
        finish_runs(scheduler, stack.enter_context(open_progress_display(progress)))
        records = {record.id: record for record in store.iterate_runs(scheduler.phase.id)}
        rows = []
        for run_id, (config, trial) in zip(run_ids, requests, strict=True):
            record = records[run_id]
            row = _summarize_run(record, scenario)
            if scenario.target.judged:
                row["cost"] = to_jsonable(
                    scenario.objective.sign * scheduler.judge_configs([config], trial)[0]
                )
            if explain:
                task = scheduler.make_task(run_id, config, record.config_id, trial, scenario.cutoff)
                row["config"] = dict(config)
                row["wall_seconds"] = record.busy_seconds
                row["command"] = executor.call("explain", [task], one_by_one=True)[0]
            rows.append(row)
    return rows


def _summarize_run(record: RunRecord, scenario: Scenario) -> dict[str, Any]:
    row = {
        "instance": scenario.instances[record.instance].name,
        "seed": record.seed,
        "status": record.status,
        "cost": compute_user_cost(scenario.objective, record, scenario.cutoff),
        "seconds": record.seconds,
        "metrics": record.get_metrics(scenario.objective),
    }
    if record.message:
        row["message"] = record.message
    if record.details_json:
        row["details"] = json.loads(record.details_json)
    return row


_MIN_RUN_SECONDS = 1e-6


def run_pilot(scenario: Scenario, backend: Backend, seed: int, count: int) -> list[dict[str, Any]]:
    """Run the default and `count` - 1 random configs once each, on one worker."""
    default, rng = scenario.default[0], make_generator(seed, Stream.TUNER)
    configs = [default, *scenario.space.sample_distinct(count - 1, rng, exclude=[default])]
    trials = itertools.cycle(make_shared_trials(scenario, seed).take(count))
    requests = list(zip(configs, trials, strict=False))
    return execute_single_runs(scenario, requests, backend, seed=seed, workers=1, explain=True)


def estimate_wall_seconds(
    budget: Budget, pilot_runs: Sequence[Mapping[str, Any]], parallel_count: int = 1
) -> float:
    """Estimate the wall time of `budget` from the mean times of `pilot_runs`."""

    def compute_mean(key: str) -> float:
        return float(max(sum(run[key] for run in pilot_runs) / len(pilot_runs), _MIN_RUN_SECONDS))

    max_runs, max_seconds, max_target_seconds = budget.limits
    run_count = min(max_runs, max_target_seconds / compute_mean("seconds"))
    return float(min(max_seconds, run_count * compute_mean("wall_seconds") / parallel_count))
