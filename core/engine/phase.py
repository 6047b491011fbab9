"""A phase: a group of runs that share a target, instances and a cutoff."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

from tunery.core.engine.identity import compute_phase_identities
from tunery.core.execution.messages import STATUSES, TaskResult
from tunery.core.objective import Objective
from tunery.core.scenario import Scenario
from tunery.core.storage import PhaseKind, Store
from tunery.core.target import Instance, Status, Target


@dataclass(frozen=True)
class Phase:
    id: int
    kind: PhaseKind
    target: Target
    instances: Sequence[Instance]
    objective: Objective
    cutoff: float | None
    #: The space's parameter names. The store sorts a config's keys, but a target may depend on this order.
    parameter_names: Sequence[str]

    def interpret_result(
        self, result: TaskResult, bound: float
    ) -> tuple[Status, float | None, str | None, str | None]:
        """Return the status, cost, metrics as JSON and message to store for a run that had this `bound`.

        The worker does not know the objective, so a run that lacks its metric becomes a failure here.
        """
        status, message = STATUSES[result.status], result.message
        cost = result.cost if result.cost is not None and math.isfinite(result.cost) else None
        metrics = result.metrics and {
            name: value for name, value in result.metrics.items() if math.isfinite(value)
        }
        metrics_json = json.dumps(metrics) if metrics else None
        if status is Status.OK:
            value = self.objective.extract_value(cost, result.seconds, metrics_json)
            if (value is not None and math.isfinite(value)) or self.target.judged:
                return status, cost, metrics_json, None
            cause = self.objective.describe_missing_value(result.cost, result.metrics or {})
            return Status.FAILED, cost, metrics_json, f"{cause}. {message}" if message else cause
        if status is Status.TIMEOUT and bound < (self.cutoff or math.inf):
            status = Status.CAPPED
        return status, cost, metrics_json, message


def open_phase(
    store: Store,
    kind: PhaseKind,
    scenario: Scenario,
    target: Target | None = None,
    instances: tuple[Instance, ...] | None = None,
    cutoff: float | None = None,
) -> Phase:
    """Return the stored phase of this target, instances and cutoff, or a new one. They default to the scenario's."""
    target, instances, cutoff = (
        target or scenario.target,
        instances or scenario.instances,
        cutoff or scenario.cutoff,
    )
    is_tuning = kind is PhaseKind.TUNING
    identities = [""] if is_tuning else compute_phase_identities(scenario, target, instances, cutoff)
    phase_id = store.open_phase(kind, identities, [instance.name for instance in instances], cutoff)
    # If every run failed, the usual cause is a setup that the user has fixed since.
    if not is_tuning and not store.has_results(phase_id):
        store.clear_phase(phase_id)
    return Phase(phase_id, kind, target, instances, scenario.objective, cutoff, scenario.space.names)
