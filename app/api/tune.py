"""`tunery tune`: tune, store the result, then test it against the default."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from tunery.api.scenarios import Overrides, TuningConfig, load_scenario
from tunery.core.engine import Engine
from tunery.core.engine.spec import TuningHooks, TuningSpec
from tunery.core.engine.staleness import StaleResultError
from tunery.core.engine.tuning import run_tuning
from tunery.core.events import Event
from tunery.core.execution.backend import open_backend
from tunery.core.execution.executor import Executor
from tunery.core.storage import Store
from tunery.reporting.progress import open_progress_display
from tunery.results.directories import find_default_directory, get_default_directory
from tunery.results.origin import Origin, origins_in_memory, save_origin
from tunery.results.result import Result
from tunery.scenarios.discovery import track_target_output

logger = logging.getLogger("tunery")

_WARM_WORKER_COUNT = 8


def tune(
    scenario: Any,
    space: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    restart: bool = False,
    progress: bool = True,
    **overrides: Unpack[Overrides],
) -> Result:
    """Tune an algorithm's parameters, then test the tuned config against the default.

    Every run is stored as it finishes, so the same call with the same `out` resumes an interrupted tuning,
    or extends a finished one if the budget is larger. A keyword argument that is None keeps the scenario's
    value.

    Args:
        scenario: A scenario file (TOML, irace or AClib), the name of a bundled scenario or of a target, a
            mapping with the keys of a TOML scenario, a `Target`, a function that returns a cost, or the
            return value of `load_scenario`.
        space: The parameters to tune: a `Space`, a list of parameters, a mapping like the table
            `[parameters]`, or a parameter file. It replaces the scenario's space; a function needs one.
        out: The result directory. By default, one under `tunery-results`. Without `out`, a tuning resumes
            only if the scenario and the tuner are given by name or path.
        restart: Whether to start the tuner anew on the stored runs, as is needed after changing the tuner.
        progress: Whether to show progress on stderr.
        **overrides: Settings that replace those of the scenario, as listed under the keyword arguments.

    Keyword Args:
        instances (Any): The training instances: a directory, a glob, a file, a list file, or a list. A
            function receives the items of a list unchanged.
        test_instances (Any): The held-out instances of the final test, in the same forms. Without any, the
            test uses the training instances with new seeds.
        runs (int): The budget in runs. The first limit that is reached ends the tuning, and any of the three
            limits replaces the scenario's whole budget.
        seconds (float): The budget in wall-clock seconds.
        target_seconds (float): The budget in summed run time.
        tuner (str | Mapping | Tuner): A name, `name:key=value,...`, a chain `first+second`, a mapping with
            `name` and options, or a tuner object. By default, `auto`.
        seed (int): The seed of the tuner and of the trials. By default, 0.
        workers (int): The number of cores to use. By default, all.
        scheduler (Any): A Dask scheduler's address or file, a cluster or a client, to execute the runs on.
        options (Mapping): The target's options.
        plugins (Iterable): Python files, modules or objects with hooks, in addition to the installed plugins.
        objective (str | Sequence[str]): The metric to optimise: `cost` (the default), `seconds`, or another
            metric that the runs report. Several metrics with limits and weights, such as
            `cost@0..20*3,seconds@0..5`, are combined into one desirability.
        maximize (bool): Whether higher values are better. By default, false.
        failure_cost (float): The cost of a failed run. By default, a failure ranks below every success.
        par (float): For run times, the multiple of the cutoff that a timeout or failure costs (PAR-k). By
            default, 10.
        cutoff (float): The time limit of one run, in seconds.
        deterministic (bool): Whether the seed has no effect, so that a config runs once per instance.
        initial (Any): Configs to start from: a list of mappings, or a file with one column per parameter.
        features (Any): Instance features: a table file, or a mapping from instance name to feature values.
        test_trials (int): The number of trials in the final test; 0 skips it. By default, it depends on the
            number of tuning runs.
        test_cutoff (float): A different cutoff for the final test.
        test_options (Mapping): Different target options for the final test.

    Returns:
        The result, with the tuned config as `best` and the comparison with the default as `test`.

    Raises:
        InputError: The scenario or an argument is invalid. `SpaceError` and `BudgetError` are subclasses.
        TargetError: The target cannot be loaded, or no run succeeds.
        TunerError: The tuner made an invalid request.
        ResumeError: `out` holds another tuning, or the target has changed since its runs were stored.
        StorageError: `out` cannot be written, or another process is writing to it.
        ExecutionError: A worker process or the cluster failed.
    """
    tuning_config = load_scenario(scenario, space, **overrides)
    # Code and data in memory can change undetected, so without `out` only a named scenario resumes.
    resumable = isinstance(scenario, str | os.PathLike) and isinstance(overrides.get("tuner") or "", str)
    origin = Origin.from_call(scenario, space, overrides)
    result = tune_from_config(
        tuning_config, out=out, restart=restart, progress=progress, resumable=resumable, origin=origin
    )
    origins_in_memory[result] = origin
    return result


def tune_from_config(
    tuning_config: TuningConfig,
    *,
    out: str | os.PathLike[str] | None,
    restart: bool,
    progress: bool,
    resumable: bool,
    executor: Executor | None = None,
    on_tuner_start: Callable[[Engine], None] = lambda engine: None,
    origin: Origin | None = None,
) -> Result:
    """Tune a loaded scenario.

    Args:
        tuning_config: The scenario, the tuner and the seed.
        out: The result directory, or None for a default one.
        restart: Whether to start the tuner anew on the stored runs.
        progress: Whether to show progress on stderr.
        resumable: Whether the default directory is named after the tuning, instead of being a new one.
        executor: Executes the runs in place of local or Dask workers.
        on_tuner_start: Receives the engine each time before the tuner starts.
        origin: The call to record for `ablate`.
    """
    scenario, registry = tuning_config.scenario, tuning_config.registry
    spec = TuningSpec(scenario, tuning_config.tuner, tuning_config.tuner_name, tuning_config.seed, registry)
    with ExitStack() as stack:
        stack.enter_context(track_target_output(scenario))
        display = stack.enter_context(open_progress_display(progress))

        def observe(event: Event) -> None:
            display(event)
            registry.observe(event)

        hooks = TuningHooks(observe, registry.observe if registry.has_observers else None, on_tuner_start)
        backend = stack.enter_context(open_backend(tuning_config.scheduler))
        open_executor = partial(backend.open_executor, workers=tuning_config.workers)
        executor = executor or stack.enter_context(
            open_executor(scenario.target, warm_count=_WARM_WORKER_COUNT)
        )
        directory = Path(out) if out is not None else find_default_directory(spec, resumable=resumable)
        while True:
            try:
                with Store(directory) as store:
                    run_tuning(spec, store, executor, open_executor, restart=restart, hooks=hooks)
                    if origin is not None:
                        save_origin(origin, store)
                return Result(directory)
            except StaleResultError as error:
                if out is not None:
                    raise
                # As after any other change, a new version of the target gets a new default directory.
                logger.info("%s is not resumed. Changed: %s.", directory, error.changes)
                directory = get_default_directory(scenario.name, directory.name)
            except KeyboardInterrupt:
                logger.warning(_describe_interruption(directory, out is not None or resumable, restart))
                raise


def _describe_interruption(directory: Path, is_found_again: bool, restart: bool) -> str:
    changes = [] if is_found_again else ["with `out=` set to that directory"]
    if restart:
        changes.append("without `restart=True`")
    advice = f"To resume, run it again {' and '.join(changes)}".rstrip()
    return f"Interrupted. The runs are stored in {directory}. {advice}."
