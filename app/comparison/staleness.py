"""Keeps a comparison from reusing tunings whose target has changed since."""

import itertools
import logging
from contextlib import suppress
from pathlib import Path

from tunery.comparison.plan import ANCHORS, ComparisonPlan, TuningTask
from tunery.core.engine.staleness import find_phase_changes
from tunery.core.errors import TuneryError, explain_write_errors
from tunery.core.scenario import Scenario
from tunery.core.storage import FILE_NAME, StoreReader

logger = logging.getLogger("tunery")


def archive_stale_scenarios(plan: ComparisonPlan) -> None:
    """Rename the directory of each scenario with a changed file or library, so that it runs anew.

    One changed dependency invalidates all tasks of the scenario, including its anchors and unfinished tasks.
    """
    for index, scenario in enumerate(plan.scenarios):
        directory = plan.get_directory(TuningTask(index, ANCHORS)).parent
        if changes := _find_scenario_changes(directory, scenario):
            names = (directory.with_name(f"{directory.name}.stale-{number}") for number in itertools.count(1))
            with explain_write_errors(directory):
                archive = directory.rename(next(name for name in names if not name.exists()))
            logger.warning(
                "%s runs anew. Changed: %s. Its earlier tunings are in %s.",
                scenario.name,
                ", ".join(changes[:5]),
                archive,
            )


def _find_scenario_changes(directory: Path, scenario: Scenario) -> list[str]:
    checked_keys: set[object] = set()
    for path in sorted(directory.rglob(FILE_NAME)):
        # A store that cannot be read cannot be resumed either, and its task reports why.
        with suppress(TuneryError), StoreReader(path.parent) as store:
            for phase in store.get_phases():
                key = (phase.kind, tuple(store.get_dependencies(phase.id).items()))
                if key not in checked_keys and (changes := find_phase_changes(store, phase, scenario)):
                    return changes
                checked_keys.add(key)
    return []
