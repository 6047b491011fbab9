"""The final test of a tuning: the result against the default, on trials that the tuner never saw."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from tunery.core.config import Config
from tunery.core.engine.outage import OutageError
from tunery.core.engine.spec import TuningHooks, TuningSpec
from tunery.core.engine.validation import Contender, TestRuns, Validator
from tunery.core.engine.verdict import (
    ALPHA,
    WORSE_VERDICTS,
    TuningEvidence,
    can_settle,
    compare_with_default,
    summarize_contender,
)
from tunery.core.errors import TuneryError
from tunery.core.execution.executor import Executor, ExecutorOpener
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.results import TuningResult
from tunery.core.scenario import Scenario
from tunery.core.storage import Store, StoreReader
from tunery.core.target import Status

_COMPARISON_KEYS = ("verdict", "tuned", "difference", "interval")


def run_final_test(
    spec: TuningSpec, store: Store, executor: Executor, open_test_executor: ExecutorOpener, hooks: TuningHooks
) -> None:
    """Test the stored result and save the summary in the store.

    The result is already saved, so a test that fails costs nothing and can be run again.
    """
    scenario, result = spec.scenario, store.get_result()
    assert result is not None
    validator = Validator(scenario, spec.seed, spec.test_order_seed)
    if not (stages := validator.plan_stages(result.run_count)):
        return
    best, default = scenario.space.restore_config(result.best), scenario.default[0]
    others = _list_other_configs(scenario, store, result)
    initial = [config for config in dict.fromkeys(scenario.initial) if config not in (best, default)]
    # An evaluator's scores are not stored as costs, so a finished test is not made again.
    identity = compute_fingerprint(
        [
            validator.compute_identity(),
            stages,
            result.run_count,
            best,
            default,
            others,
            initial,
            scenario.objective,
        ]
    )
    if store.get_test_identity() == identity and "error" not in (store.get_test() or {"error": None}):
        return
    try:
        with ExitStack() as stack:
            if validator.target is not scenario.target:
                executor = stack.enter_context(open_test_executor(validator.target))

            def run_trials(contenders: Sequence[Contender], count: int) -> TestRuns:
                trials = validator.take_trials(count)
                return validator.run_contenders(
                    contenders, trials, store, executor, hooks.observe, hooks.observe_runs
                )

            rule = (
                None if result.rule is None else spec.plugins.build_rule(result.rule.kind, result.rule.data)
            )
            tuned: Config | list[Config] = validator.apply_rule(rule) if rule else best
            runs = run_trials([tuned, default, *others, *initial, *[best] * bool(rule)], stages[0])
            test = run_stages(
                runs,
                lambda count: run_trials([tuned, default], count),
                _limit_stages_by_time(stages, runs, validator, result.target_seconds),
                validator,
                same_config=tuned == default,
                tuning=collect_tuning_evidence(store, validator, None if rule else best),
            )
    except TuneryError as error:
        store.save_test({"error": str(error)}, None)
        if isinstance(error, OutageError):
            raise
        return
    test["others"] = [
        {"config": dict(config), **summarize_contender(runs, row, scenario.objective.sign)}
        for row, config in enumerate(others, start=2)
    ]
    test["initial"] = [
        {"config": dict(config), **_compare_with_initial(runs, row, validator, ALPHA / len(initial))}
        for row, config in enumerate(initial, start=2 + len(others))
    ]
    if rule:
        same = all(config == best for config in tuned)
        against = compare_with_default(runs.select_rows([0, -1]), validator, same_config=same)
        test["against_best"] = {"best": against["default"]} | {key: against[key] for key in _COMPARISON_KEYS}
    store.save_test({**test, "by_rule": bool(rule)}, identity)


def run_stages(
    runs: TestRuns,
    run_trials: Callable[[int], TestRuns],
    stages: Sequence[int | None],
    validator: Validator,
    *,
    same_config: bool,
    tuning: TuningEvidence,
) -> dict[str, Any]:
    """Extend the test while that can settle a conditional verdict, and return the last stage's summary.

    `runs` is the first stage. `stages` has the cumulative trial counts, with None for a planned stage that
    is over the time limit. The planned stages share `ALPHA`, so every stopping rule keeps the error rate.
    """
    later_alpha = ALPHA / 2 / max(len(stages) - 1, 1)
    alpha = ALPHA / 2 if len(stages) > 1 else ALPHA
    test = compare_with_default(runs, validator, same_config=same_config, alpha=alpha, tuning=tuning)
    counts = [count for count in stages if count is not None]
    for count in counts[1:]:
        if test["verdict"] != "conditionally better" or not can_settle(
            runs, validator, counts[-1], later_alpha
        ):
            break
        runs = run_trials(count)
        test = compare_with_default(runs, validator, same_config=False, alpha=later_alpha, tuning=tuning)
    return test | {"stages": [count for count in counts if count <= test["trials"]]}


def estimate_test_size(scenario: Scenario, seed: int, tuning_runs: int) -> dict[str, Any] | None:
    """Return the size of the final test after `tuning_runs` runs, or None if the scenario skips it."""
    validator = Validator(scenario, seed)
    if not (stages := validator.plan_stages(tuning_runs)):
        return None
    config_count = 1 + len({scenario.default[0], *scenario.initial}) + scenario.test.runners_up
    run_count = config_count * stages[0]
    return {
        "trials": stages[0],
        "instances": min(stages[0], len(validator.instances)),
        "runs": run_count,
        "max_runs": run_count + 2 * (stages[-1] - stages[0]),
    }


def _list_other_configs(scenario: Scenario, store: Store, result: TuningResult) -> list[Config]:
    others = list(result.runners_up[: scenario.test.runners_up])
    if scenario.test.trajectory:
        others += [store.get_config(point.config_id) for point in store.get_trajectory()]
    best = scenario.space.restore_config(result.best)
    return [config for config in dict.fromkeys(map(scenario.space.restore_config, others)) if config != best]


def _limit_stages_by_time(
    stages: list[int], runs: TestRuns, validator: Validator, tuning_seconds: float
) -> list[int | None]:
    """Under a budget in time, replace with None each stage that would take more target time than the tuning."""
    scenario = validator.scenario
    if not (scenario.objective.timed and (scenario.budget.seconds or scenario.budget.target_seconds)):
        return list(stages)
    trial_seconds = np.minimum(runs.costs[:2], validator.cutoff or np.inf).sum(axis=0).mean()
    return [stages[0], *(count if count * trial_seconds <= tuning_seconds else None for count in stages[1:])]


def collect_tuning_evidence(store: StoreReader, validator: Validator, best: Config | None) -> TuningEvidence:
    """Collect the failures and outliers of `best` in tuning. Capped runs are censored, so they are left out."""
    scenario = validator.scenario
    if validator.target is not scenario.target or validator.cutoff != scenario.cutoff:
        return TuningEvidence()
    objective = scenario.objective
    max_value = scenario.cutoff if objective.timed and scenario.cutoff is not None else math.inf
    best_id = None if best is None else store.find_config_id(best)
    run_counts, failure_counts = Counter[int | None](), Counter[int | None]()
    costs_by_instance: dict[int, list[float]] = defaultdict(list)
    best_costs: list[tuple[int, float]] = []
    for record in store.iterate_runs():
        if record.status == Status.CAPPED:
            continue
        run_counts[record.config_id] += 1
        value = record.get_value(objective)
        if record.status != Status.OK or (value is not None and value > max_value):
            failure_counts[record.config_id] += 1
        elif value is not None:
            costs_by_instance[record.instance].append(cost := objective.sign * value)
            if record.config_id == best_id:
                best_costs.append((record.instance, cost))
    if best is None:
        return TuningEvidence(has_any_failure=bool(failure_counts))
    default_id = store.find_config_id(scenario.default[0])
    medians = {instance: statistics.median(costs_by_instance[instance]) for instance in dict(best_costs)}
    return TuningEvidence(
        failure_counts[best_id],
        run_counts[best_id],
        failure_counts[default_id] / max(run_counts[default_id], 1),
        bool(failure_counts),
        tuple(cost - medians[instance] for instance, cost in best_costs),
    )


def _compare_with_initial(runs: TestRuns, row: int, validator: Validator, alpha: float) -> dict[str, Any]:
    test = compare_with_default(runs.select_rows([0, row]), validator, same_config=False, alpha=alpha)
    return {
        **summarize_contender(runs, row, validator.scenario.objective.sign),
        **{key: test[key] for key in _COMPARISON_KEYS},
        "beats_result": test["verdict"] in WORSE_VERDICTS,
    }
