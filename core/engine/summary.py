"""A stored tuning as JSON data: what `--json` prints and `result.json` holds."""

import json
import logging
from dataclasses import asdict
from typing import Any

from tunery.core.errors import StorageError, TuneryError
from tunery.core.io.files import open_atomic
from tunery.core.results import SELECTOR_DESCRIPTIONS, STOP_DESCRIPTIONS, TuningResult
from tunery.core.storage import Store, StoreKind, StoreReader
lazy from tunery.core.io.formats import write_space
lazy from tunery.core.io.formats.native import load_space

logger = logging.getLogger("tunery")

_SHADOWED_DATA_KEY = "attached"


def build_summary(store: StoreReader, result: TuningResult | None) -> dict[str, Any]:
    """Summarise the tuning in `store`, whose `result` is None while it is unfinished."""
    if store.get_kind() is not StoreKind.TUNING or (state := store.get_resume_state()) is None:
        raise StorageError(f"{store.directory}: this directory holds no tuning.")
    info, statuses = store.get_info(), store.count_statuses()
    if result is None:
        incumbent_id = store.get_incumbent_id()
        best = None if incumbent_id is None else store.get_config(incumbent_id)
        outcome: dict[str, Any] = {
            "best": best,
            "runners_up": [],
            "runs": sum(statuses.values()),
            "stop": None,
        }
    else:
        outcome = _summarize_result(result)
    summary = outcome | {
        "test": store.get_test(),
        "default": info.default,
        "default_source": info.default_source,
        "scenario": info.scenario,
        "tuner": info.tuner,
        "seed": info.seed,
        "workers": info.workers,
        "objective": info.objective.metric,
        "maximize": info.objective.maximize,
        "budget": asdict(state.budget),
        "statuses": statuses,
        "versions": info.versions,
        "format": store.format_version,
        "out": str(store.directory.absolute()),
    }
    attached = {} if result is None else result.attached_data
    if shadowed := {key: value for key, value in attached.items() if key in (*summary, _SHADOWED_DATA_KEY)}:
        summary[_SHADOWED_DATA_KEY] = shadowed
    return attached | summary


def write_result_files(store: Store) -> dict[str, Any]:
    """Commit the store, write `result.json` and any narrowed space beside it, and return the summary."""
    store.commit()
    summary = build_summary(store, result := store.get_result())
    for key in summary.get(_SHADOWED_DATA_KEY, ()):
        logger.warning(
            "The result has a key '%s' of its own, so the tuner's is under '%s'.", key, _SHADOWED_DATA_KEY
        )
    with open_atomic(store.directory / "result.json") as file:
        json.dump(summary, file, indent=2)
    if result is not None and result.narrowed_space is not None:
        try:
            write_space(load_space(result.narrowed_space), store.directory / "narrowed-space.toml")
        except StorageError:
            raise
        except TuneryError as error:  # TOML cannot represent every value, for example None
            logger.warning("%s The narrowed space is available as `Result.narrowed_space`.", error)
    return summary


def _summarize_result(result: TuningResult) -> dict[str, Any]:
    return {
        "best": result.best,
        "runners_up": result.runners_up,
        "chosen_by": SELECTOR_DESCRIPTIONS[result.selector],
        "evidence": asdict(result.evidence),
        "runs": result.run_count,
        "earlier_runs": result.earlier_run_count,
        "stop": STOP_DESCRIPTIONS[result.stop_reason],
        "seconds": result.seconds,
        "target_seconds": result.target_seconds,
        "busy_seconds": result.busy_seconds,
        "utilisation": result.utilisation,
        "reproducible": result.is_reproducible,
        "rule": result.rule and asdict(result.rule),
        "headline": result.headline,
    }
