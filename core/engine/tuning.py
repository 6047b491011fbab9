"""A whole tuning: resume, run the tuner, test the result and write it."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tunery.core.config import Config
from tunery.core.engine.clock import Clock
from tunery.core.engine.engine import Engine, TunerOutcome
from tunery.core.engine.final_test import run_final_test
from tunery.core.engine.journal import ReplayMismatchError
from tunery.core.engine.outage import OutageError
from tunery.core.engine.phase import open_phase
from tunery.core.engine.resume import open_attempt, plan_next_attempt
from tunery.core.engine.run_cache import CAPPED, OK
from tunery.core.engine.scheduler import RunScheduler
from tunery.core.engine.session import TuningSession
from tunery.core.engine.spec import TuningHooks, TuningSpec, build_info
from tunery.core.engine.summary import write_result_files
from tunery.core.engine.termination import discard_runs_on_termination
from tunery.core.errors import BudgetError, TargetError
from tunery.core.events import TuningFinished, TuningStarted
from tunery.core.execution.executor import Executor, ExecutorOpener
from tunery.core.jsonable import to_jsonable
from tunery.core.results import Evidence, Selector, StopReason, StoredRule, TuningResult
from tunery.core.runs import BudgetSpent
from tunery.core.storage import PhaseKind, Store
from tunery.core.storage.records import ResumeState

logger = logging.getLogger("tunery")

#: After this many outages that ended by themselves, the next one stops the tuning.
_MAX_ENDED_OUTAGES = 10
_NO_HOOKS = TuningHooks()


def run_tuning(
    spec: TuningSpec,
    store: Store,
    executor: Executor,
    open_test_executor: ExecutorOpener,
    *,
    restart: bool = False,
    hooks: TuningHooks = _NO_HOOKS,
    clock: Clock = time.monotonic,
) -> dict[str, Any]:
    """Tune or resume, test the result against the default, and write `result.json`.

    Args:
        spec: What to tune.
        store: The result directory's store.
        executor: Runs the scenario's target.
        open_test_executor: Opens an executor for the test's target, if that is another one.
        restart: Start the tuner anew on the stored runs.
        hooks: The caller's callbacks.
        clock: The source of wall time.

    Returns:
        The result's summary, as in `result.json`.
    """
    if (state := open_attempt(spec, store, executor, restart=restart)) is not None:
        _run_attempts(spec, state, store, executor, hooks, clock)
    hooks.on_test_start()
    try:
        run_final_test(spec, store, executor, open_test_executor, hooks)
    except OutageError:
        write_result_files(store)
        raise
    summary = write_result_files(store)
    hooks.observe(TuningFinished(summary))
    return summary


def _run_attempts(
    spec: TuningSpec, state: ResumeState, store: Store, executor: Executor, hooks: TuningHooks, clock: Clock
) -> None:
    info, ended_outage_count = build_info(spec.scenario, spec.seed, executor.workers, spec.tuner_name), 0
    while True:
        store.start_attempt(info, state)
        try:
            result = _run_tuner(spec, state, store, executor, hooks, clock)
        except ReplayMismatchError as mismatch:
            executor.cancel()
            state = replace(state, attempt=plan_next_attempt(store, state.attempt))
            logger.warning(
                "On resuming, the tuner does not repeat its stored steps: %s. Its code, a library or the processor "
                "differs, or it has a random source of its own. It starts again from the stored runs and their "
                "best config.",
                mismatch,
            )
        except OutageError as outage:
            ended_outage_count += 1
            if not outage.has_ended or ended_outage_count > _MAX_ENDED_OUTAGES:
                raise
            logger.warning("The target had an outage that has ended. Its failed runs are made again.")
        else:
            store.save_result(result, replace(state, elapsed_seconds=result.seconds))
            return


def _run_tuner(
    spec: TuningSpec, state: ResumeState, store: Store, executor: Executor, hooks: TuningHooks, clock: Clock
) -> TuningResult:
    scenario, attempt = spec.scenario, state.attempt
    scheduler = RunScheduler(
        open_phase(store, PhaseKind.TUNING, scenario),
        executor,
        store,
        replay_from=attempt.first_run,
        attempt=attempt.number,
        observe_runs=hooks.observe_runs,
        clock=clock,
    )
    scheduler.stopwatch.rewind(state.elapsed_seconds)
    session = TuningSession(
        scenario, scheduler, spec.seed, attempt.number, hooks.observe, hooks.on_budget_spent
    )
    earlier_best = [scenario.space.restore_config(values) for values in attempt.initial]
    if attempt.number and not earlier_best:
        earlier_best = session.find_best_seen()[:1]
    session.earlier_incumbent = next(iter(earlier_best), None)
    engine = Engine(
        session, scenario.space, list(dict.fromkeys([*earlier_best, *scenario.initial])), session.limits
    )
    session.emit_event(TuningStarted(store.directory, spec.tuner_name, scheduler.finished_count))
    with discard_runs_on_termination(scheduler):
        hooks.on_tuner_start(engine)
        if scheduler.charged_count < session.limits.runs or not earlier_best:
            with suppress(BudgetSpent):
                spec.tuner.tune(engine)
        if session.is_replaying:
            raise ReplayMismatchError("it ended before it had requested all of them")
        # Runs that were submitted and never collected are charged, so they are made.
        session.wait_until(scheduler.make_completion_test(scheduler.get_unfinished_ids()), session.limits)
    scheduler.check_at_end()
    return _build_result(session, engine.outcome)


def _build_result(session: TuningSession, outcome: TunerOutcome) -> TuningResult:
    scheduler = session.scheduler
    (best, *runners_up), selector = _rank_result_configs(session, outcome)
    session.set_incumbent(best)
    is_spent = scheduler.charged_count >= session.limits.runs
    seconds = scheduler.stopwatch.read()
    worker_seconds = (seconds - (scheduler.first_run_at or 0.0)) * scheduler.executor.workers
    return TuningResult(
        best=dict(best),
        runners_up=[dict(config) for config in runners_up],
        selector=selector,
        evidence=_collect_evidence(session, best),
        run_count=scheduler.charged_count,
        earlier_run_count=session.earlier_run_count,
        stop_reason=session.stop_reason or (StopReason.RUNS if is_spent else StopReason.FINISHED),
        has_tuner_returned=session.stop_reason in (None, StopReason.REPEATS),
        seconds=seconds,
        target_seconds=scheduler.target_seconds,
        busy_seconds=scheduler.busy_seconds,
        utilisation=min(1.0, scheduler.busy_seconds / worker_seconds) if worker_seconds else 0.0,
        is_reproducible=session.is_reproducible,
        rule=None if outcome.rule is None else StoredRule(outcome.rule.kind, to_jsonable(vars(outcome.rule))),
        narrowed_space=None if outcome.space is None else outcome.space.to_data(),
        findings=outcome.findings,
        attached_data=outcome.data,
        headline=outcome.headline,
    )


def _rank_result_configs(session: TuningSession, outcome: TunerOutcome) -> tuple[list[Config], Selector]:
    """Return the best config and the runners-up, without any that was rejected or has only failed."""
    cache = session.scheduler.cache

    def is_usable(config: Config) -> bool:
        if session.is_rejected(config):
            return False
        states = [cache.states[run_id] for run_id in session.get_uncapped_runs(config).values()]
        return OK in states or not states

    recommended = dict.fromkeys([outcome.best, *outcome.runners_up])
    ranked, selector = (
        [config for config in recommended if config is not None and is_usable(config)],
        Selector.TUNER,
    )
    if not ranked:
        ranked, selector = session.find_best_seen(), Selector.ENGINE
    if not ranked and cache.rejected_config_ids:
        raise TargetError("the target rejected every config that was tried.")
    if not ranked:
        raise BudgetError("no run finished within the budget. Raise it, or set a cutoff.")
    if (
        outcome.rule is None
        and (kept := session.select_incumbent(ranked[0])) != ranked[0]
        and is_usable(kept)
    ):
        return list(dict.fromkeys([kept, *ranked])), Selector.EARLIER_ATTEMPT
    return ranked, selector


def _collect_evidence(session: TuningSession, config: Config) -> Evidence:
    scheduler, cache = session.scheduler, session.scheduler.cache
    runs = session.get_uncapped_runs(config)
    all_run_ids = cache.runs_by_config.get(scheduler.store.register_config(config), {}).values()
    costs = np.array([cache.costs[run_id] for run_id in runs.values()])
    finite_costs = costs[np.isfinite(costs)]
    return Evidence(
        runs=len(runs),
        instances=len({trial.instance for trial in runs}),
        capped=sum(cache.states[run_id] == CAPPED for run_id in all_run_ids),
        of_instances=len(scheduler.phase.instances),
        mean=scheduler.phase.objective.sign * float(finite_costs.mean()) if finite_costs.size else None,
        failure_rate=float(np.mean([cache.states[run_id] != OK for run_id in runs.values()]))
        if runs
        else None,
    )
