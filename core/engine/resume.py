"""Deciding how a tuning relates to what its directory already holds."""

import logging
from dataclasses import asdict, replace

from tunery.core.engine.identity import describe_changes
from tunery.core.engine.spec import TuningSpec
from tunery.core.engine.staleness import (
    StaleResultError,
    check_dependencies,
    check_stored_runs,
    get_processor,
)
from tunery.core.errors import BudgetError, ResumeError
from tunery.core.execution.executor import Executor
from tunery.core.results import StopReason
from tunery.core.scenario import Budget
from tunery.core.storage import TUNING_PHASE, Store, StoreKind
from tunery.core.storage.records import Attempt, ResumeState

logger = logging.getLogger("tunery")


def open_attempt(spec: TuningSpec, store: Store, executor: Executor, *, restart: bool) -> ResumeState | None:
    """Return the state to tune with, or None if the stored tuning is complete.

    Raises:
        ResumeError: If the stored runs or the stored search do not match `spec`.
        BudgetError: If the budget is below what has been spent.
    """
    store.check_kind(StoreKind.TUNING)
    scenario, stored = spec.scenario, store.get_resume_state()
    run_identity, search_identity = spec.identities
    # If every run failed, the usual cause is a setup that the user has fixed since.
    if stored is None or not store.has_results(TUNING_PHASE):
        store.clear()
        return ResumeState(
            run_identity, search_identity, Attempt(), scenario.budget, processor=get_processor()
        )
    has_search_changed = _check_identities(spec, store, stored, restart=restart)
    totals = store.get_totals()
    usage = (totals.run_count, max(totals.last_finished_at, stored.elapsed_seconds), totals.target_seconds)
    _check_budget_covers_usage(store, scenario.budget, stored.budget, usage)
    check_stored_runs(scenario, store, executor, stored.processor)
    attempt, result = stored.attempt, store.get_result()
    has_more_budget = any(
        new > old for new, old in zip(scenario.budget.limits, stored.budget.limits, strict=True)
    )
    if restart and (has_search_changed or not attempt.by_restart):
        if any(used >= limit for used, limit in zip(usage, scenario.budget.limits, strict=True)):
            raise BudgetError(
                f"{store.directory}: its runs have used the whole budget, so a restart could make none. "
                "Raise the budget, or use another `out=`."
            )
        attempt = replace(plan_next_attempt(store, attempt), by_restart=True)
    elif result is not None and not has_more_budget and result.stop_reason is not StopReason.REQUESTED:
        logger.info("The tuning in %s is complete; a larger budget would continue it.", store.directory)
        return None
    elif result is not None and result.has_tuner_returned:
        attempt = plan_next_attempt(store, attempt)
    logger.info("Resuming from %s stored runs in %s.", f"{totals.run_count:,}", store.directory)
    processor = stored.processor or get_processor()
    return ResumeState(
        run_identity, search_identity, attempt, scenario.budget, stored.elapsed_seconds, processor
    )


def plan_next_attempt(store: Store, attempt: Attempt) -> Attempt:
    """Return an attempt that starts after the stored runs, from the best configs so far."""
    if (result := store.get_result()) is not None:
        initial = [result.best, *result.runners_up]
    elif (incumbent_id := store.get_incumbent_id()) is not None:
        initial = [store.get_config(incumbent_id), *attempt.initial]
    else:
        initial = attempt.initial
    return Attempt(attempt.number + 1, store.get_totals().next_run_id, initial, attempt.by_restart)


def _check_identities(spec: TuningSpec, store: Store, stored: ResumeState, *, restart: bool) -> bool:
    """Refuse stored runs that do not match `spec`, and return whether the search has changed."""
    is_current = stored.identity_format == ResumeState.identity_format
    run_identity, search_identity = (
        spec.identities if is_current else spec.compute_identities(stored.identity_format)
    )
    if changes := describe_changes(stored.run_identity, run_identity, spec.scenario):
        raise StaleResultError(store.directory, changes)
    check_dependencies(store, spec.scenario)
    if (changes := describe_changes(stored.search_identity, search_identity, spec.scenario)) and not restart:
        raise ResumeError(
            f"{store.directory}: it holds a different search. Changed: {changes}. Undo the change to resume, "
            "use another `out=`, or add `restart=True` to search anew with the stored runs."
        )
    return bool(changes)


def _check_budget_covers_usage(
    store: Store, budget: Budget, earlier: Budget, usage: tuple[float, ...]
) -> None:
    for name, limit, earlier_limit, used in zip(
        asdict(budget), budget.limits, earlier.limits, usage, strict=True
    ):
        if limit < min(earlier_limit, used):
            raise BudgetError(
                f"{store.directory}: it has already spent {used:g} {name.replace('_', ' ')}, more than the "
                f"budget of {limit:g}. Raise the budget, or use another `out=`."
            )
