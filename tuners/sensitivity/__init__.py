"""Sensitivity analysis: which parameters matter, and which can be fixed before tuning."""

from collections.abc import Mapping

from tunery.plugins.sdk import Tuner, hookimpl
from tunery.tuners.sensitivity.fast import Fast99
from tunery.tuners.sensitivity.morris import Morris
from tunery.tuners.sensitivity.sobol import Sobol

__all__ = ["Fast99", "Morris", "Sobol"]


@hookimpl
def tunery_tuners() -> Mapping[str, type[Tuner]]:
    """Register the three methods as tuners."""
    return {"fast99": Fast99, "morris": Morris, "sobol": Sobol}
