"""Running a design, and arranging its runs as complete arrays of outputs.

Output arrays have shape (R, B, P, S): replicate, block, point and instance slot. A slot of a block holds one
instance. The outputs are kept in arrays, not read from `engine.history`, which holds an object per run.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import (
    BudgetSpent,
    Config,
    Engine,
    Floats,
    Indices,
    Request,
    Status,
    Trial,
    with_penalties,
)
from tunery.tuners.sensitivity.design import Design, Plan

_RUNS_PER_BATCH = 2000


@dataclass(frozen=True)
class Observations:
    """The outputs of the completed blocks of a design.

    Attributes:
        configs: The config of each point, block by block.
        instances: The instance indices, of shape (B, S).
        costs: Lower is better; infinite for a failure without a penalty cost.
        is_failed: Whether each run failed or timed out.
        metrics: The other metrics, with NaN where a run did not report one.
    """

    configs: list[Config]
    instances: Indices
    costs: Floats
    is_failed: NDArray[np.bool_]
    metrics: dict[str, Floats]

    @property
    def block_count(self) -> int:
        return len(self.instances)

    @property
    def instance_count(self) -> int:
        return len(np.unique(self.instances))

    @property
    def is_crossed(self) -> bool:
        """Whether all blocks ran on the same instances."""
        return bool((self.instances == self.instances[0]).all())

    def _build_instance_masks(self) -> list[NDArray[np.bool_]]:
        instances = np.broadcast_to(self.instances[:, None, :], self.costs.shape)
        return [instances == instance for instance in np.unique(self.instances)]

    def centre_by_instance(self, outputs: Floats) -> Floats:
        """Subtract from each output the mean on its instance."""
        centred = outputs.copy()
        for mask in self._build_instance_masks():
            centred[mask] -= outputs[mask].mean()
        return centred

    def impute_costs(self, *, keep_penalties: bool = True) -> Floats:
        """Replace the cost of a failure by the worst finite cost on its instance.

        A larger value would dominate the variance. With `keep_penalties`, a finite penalty cost is kept.
        """
        costs = self.costs.copy() if keep_penalties else np.where(self.is_failed, np.inf, self.costs)
        for mask in self._build_instance_masks():
            values = costs[mask]
            finite = values[np.isfinite(values)]
            is_varying = finite.size and np.ptp(finite)
            costs[mask] = np.minimum(values, finite.max()) if is_varying else with_penalties(values)
        return costs

    def impute_metric(self, name: str) -> Floats:
        """Replace each missing value by the median on its instance, since the metric's direction is unknown."""
        values = self.metrics[name].copy()
        is_missing = np.isnan(values)
        if is_missing.any():
            for mask in self._build_instance_masks():
                observed = values[mask & ~is_missing]
                values[mask & is_missing] = np.median(observed) if observed.size else 0.0
        return values


def run_design(
    engine: Engine, design: Design, configs: list[Config], *, rotate_instances: bool
) -> Observations | None:
    """Run the blocks in batches until the budget ends. Return None if no batch was completed."""
    plan, order_rng = design.plan, np.random.default_rng(0)
    instances = _assign_instances(engine, plan, rotate_instances)
    requests, request_ids = _deduplicate_requests(configs, instances, _draw_seeds(engine, design, instances))
    costs = np.full(len(requests), np.nan)
    is_failed = np.zeros(len(requests), dtype=bool)
    metrics: dict[str, Floats] = {"seconds": np.full(len(requests), np.nan)}
    blocks_per_batch = design.min_blocks
    if not engine.time_limited():
        runs_per_block = plan.run_count // plan.blocks
        blocks_per_batch *= max(1, _RUNS_PER_BATCH // (design.min_blocks * runs_per_block))
    block_count = 0
    while block_count < plan.blocks:
        batch_ids = np.unique(request_ids[:, block_count : block_count + blocks_per_batch])
        # Randomize the run order, so that a drift in the machine's speed is not confounded with a factor.
        new_ids = order_rng.permutation(batch_ids[np.isnan(costs[batch_ids])]).tolist()
        try:
            runs = engine.run(Request(*requests[request_id]) for request_id in new_ids)
        except BudgetSpent:
            break
        for request_id, run in zip(new_ids, runs, strict=True):
            costs[request_id] = run.cost
            is_failed[request_id] = run.status is not Status.OK
            for name, value in {**run.metrics, "seconds": run.seconds}.items():
                if name not in metrics:
                    metrics[name] = np.full(len(requests), np.nan)
                metrics[name][request_id] = value
        block_count = min(block_count + blocks_per_batch, plan.blocks)
    if not block_count:
        return None
    request_ids = request_ids[:, :block_count]
    return Observations(
        configs[: block_count * plan.block_points],
        instances[:block_count],
        costs[request_ids],
        is_failed[request_ids],
        {name: metrics[name][request_ids] for name in sorted(metrics) if name != engine.objective.metric},
    )


def _assign_instances(engine: Engine, plan: Plan, rotate_instances: bool) -> Indices:
    """Return the instance indices, of shape (B, S)."""
    order = np.array([trial.instance for trial in engine.trials(len(engine.instances))])
    if plan.instances == len(order):
        return np.tile(np.sort(order), (plan.blocks, 1))
    return np.resize(order if rotate_instances else order[: plan.instances], (plan.blocks, plan.instances))


def _deduplicate_requests(
    configs: list[Config], instances: Indices, seeds: Indices
) -> tuple[list[tuple[Config, Trial]], Indices]:
    """Return the distinct requests, and the index among them of each output. A small space repeats configs."""
    block_points = seeds.shape[2]
    ids_by_request: dict[tuple[Config, Trial], int] = {}
    request_ids = np.empty(seeds.shape, dtype=np.intp)
    for (replicate, block, point, slot), seed in np.ndenumerate(seeds):
        request = configs[block * block_points + point], Trial(int(instances[block, slot]), int(seed))
        request_ids[replicate, block, point, slot] = ids_by_request.setdefault(request, len(ids_by_request))
    return list(ids_by_request), request_ids


def _draw_seeds(engine: Engine, design: Design, instances: Indices) -> Indices:
    """Draw the seeds, of shape (R, B, P, S).

    Replicates have independent seeds, so their covariance is signal. The points of a paired block use common
    random numbers, so that noise cancels in their differences. All other points have independent seeds, so
    that a seed's effect is not attributed to a factor. With one replicate the noise cannot be removed, and
    one seed per instance minimizes it.
    """
    plan = design.plan
    seeds = np.empty((plan.replicates, plan.blocks, plan.block_points, plan.instances), dtype=np.intp)
    for instance in np.unique(instances).tolist():
        blocks, slots = np.nonzero(instances == instance)
        if plan.replicates == 1:
            shape = (1, 1, 1)
        elif design.is_paired:  # block-major, so that the runs of a smaller sample are a prefix
            shape = (len(blocks), plan.replicates, 1)
        else:
            shape = (plan.replicates, len(blocks), plan.block_points)
        trials = engine.fresh_trials(instance, int(np.prod(shape)))
        new_seeds = np.array([trial.seed for trial in trials]).reshape(shape)
        seeds[:, blocks, :, slots] = new_seeds if design.is_paired else new_seeds.swapaxes(0, 1)
    return seeds
