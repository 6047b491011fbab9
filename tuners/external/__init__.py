"""Wrappers that drive external tuners through the engine: irace, SMAC3 and Optuna."""

from tunery.plugins.sdk import hookimpl
from tunery.tuners.external.irace_tuner import Irace
from tunery.tuners.external.optuna_tuner import Optuna
from tunery.tuners.external.smac_tuner import Smac


@hookimpl
def tunery_tuners() -> dict[str, type]:
    return {"irace": Irace, "optuna": Optuna, "smac": Smac}
