"""The ETC (expected time to compute) model: objectives, lower bounds and features.

Notation: t tasks and m machines. A schedule has shape (t,) and holds each task's machine.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunery.plugins.sdk import InputError

MAX_MACHINES = 4096
MAX_TIMES = 2**24
#: The limit on the ratio of the maximum load to the minimum makespan, at which fixed-point loads are still
#: precise.
MAX_DYNAMIC_RANGE = 1e10


@dataclass(frozen=True)
class Etc:
    times: NDArray[np.float64]  # (t, m)
    ready: NDArray[np.float64]  # (m,): the time at which each machine becomes available

    def compute_makespan(self, schedule: NDArray[np.int64]) -> float:
        """Return the latest completion time of any machine."""
        task_times = self.times[np.arange(len(schedule)), schedule]
        return float((self.ready + np.bincount(schedule, task_times, len(self.ready))).max())

    def compute_flowtime(self, schedule: NDArray[np.int64]) -> float:
        """Return the sum of the tasks' completion times, with each machine running its shortest task first."""
        task_times = self.times[np.arange(len(schedule)), schedule]
        order = np.lexsort((task_times, schedule))
        counts = np.bincount(schedule, minlength=len(self.ready))
        remaining_counts = counts.cumsum()[schedule[order]] - np.arange(len(order))
        return float((task_times[order] * remaining_counts).sum() + (self.ready * counts).sum())

    def compute_max_load(self) -> float:
        return float((self.ready + self.times.sum(axis=0)).max())

    def compute_simple_bound(self) -> float:
        """Return the maximum of the ready times and of each task's earliest possible completion time."""
        return float(max((self.times + self.ready).min(axis=1).max(), self.ready.max()))

    def compute_lower_bound(self) -> float:
        """Return the bound of the LP relaxation, approximated from below through its Lagrangian dual.

        The makespan is at least any weighted mean of the loads, and that mean is minimal when each task is on the
        machine that minimises weight * time. All weights therefore give a valid bound. Subgradient ascent with
        momentum raises it by shifting weight to the overloaded machines.
        """
        simple_bound = self.compute_simple_bound()
        times, ready = self.times / simple_bound, self.ready / simple_bound
        task_count, machine_count = times.shape
        rows, weighted = np.arange(task_count), np.empty_like(times)
        weights, direction = 1 / (times.mean(axis=0) + 1 / MAX_DYNAMIC_RANGE), np.zeros(machine_count)
        step_size, dual_bound = 0.4, 0.0
        for _ in range(600):
            weights /= weights.sum()
            best_machines = np.multiply(times, weights, out=weighted).argmin(axis=1)
            loads = ready + np.bincount(best_machines, times[rows, best_machines], machine_count)
            weighted_load = float((loads * weights).sum())
            dual_bound = max(dual_bound, weighted_load)
            direction = 0.9 * direction + 0.1 * np.minimum(loads / weighted_load - 1, 1)
            weights *= 1 + step_size * direction
            step_size *= 0.987
        return simple_bound * max(dual_bound, 1.0)

    def compute_features(self) -> dict[str, float]:
        task_count, machine_count = self.times.shape
        means = self.times.mean(axis=1)
        is_nonzero = means > 0
        sorted_times = self.times[:, np.argsort(self.times.mean(axis=0), kind="stable")]
        # A pair of machines is consistent if one is at least as fast as the other on every task.
        consistent_pair_count = sum(
            int((sorted_times[:, [m]] <= sorted_times[:, m + 1 :]).all(axis=0).sum())
            for m in range(machine_count)
        )
        return {
            "tasks": float(task_count),
            "machines": float(machine_count),
            "task_heterogeneity": float(means.std() / means.mean()),
            "machine_heterogeneity": float((self.times.std(axis=1)[is_nonzero] / means[is_nonzero]).mean()),
            "consistency": consistent_pair_count / (machine_count * (machine_count - 1) / 2)
            if machine_count > 1
            else 1.0,
            "log_mean_time": float(np.log10(means.mean())),
        }


def check_size(task_count: int, machine_count: int) -> None:
    if task_count < 1 or machine_count < 1:
        raise InputError("an instance needs at least one task and one machine.")
    if machine_count > MAX_MACHINES or task_count * machine_count > MAX_TIMES:
        raise InputError(
            f"{task_count:,} tasks x {machine_count:,} machines exceeds the limit of {MAX_MACHINES:,} machines "
            f"and {MAX_TIMES:,} times."
        )


def make_etc(times: Any, ready: Any = None) -> Etc:
    """Validate and copy the data of an instance.

    Args:
        times: The time of each task (row) on each machine (column).
        ready: The time at which each machine becomes available. The default is 0.

    Returns:
        An instance value for the `pa-cga` target.

    Raises:
        InputError: A shape is wrong or exceeds the size limits, a time is negative or not finite, every task
            can run in zero time, or the times span too wide a range.
    """
    try:
        matrix = np.array(times, np.float64, order="C")
        if matrix.ndim != 2:
            raise ValueError
        etc = Etc(matrix, np.zeros(matrix.shape[1]) if ready is None else np.array(ready, np.float64))
    except TypeError, ValueError:
        raise InputError(
            "the times must be a 2-D array of numbers, with one row per task and one column per machine."
        ) from None
    check_size(*matrix.shape)
    if etc.ready.shape != matrix.shape[1:]:
        raise InputError(f"there must be one ready time for each of the {matrix.shape[1]} machines.")
    if not all(((values >= 0) & (values < 1e100)).all() for values in (matrix, etc.ready)):
        raise InputError("every time must be a finite number from 0 to 1e100.")
    if not matrix.min(axis=1).any():
        raise InputError(
            "every task has a machine on which it takes no time, so there is nothing to schedule."
        )
    if etc.compute_max_load() > MAX_DYNAMIC_RANGE * max(
        etc.compute_simple_bound(), matrix.min(axis=1).sum() / matrix.shape[1]
    ):
        raise InputError(
            f"the times span too wide a range (up to {matrix.max():g}). "
            "If a huge time marks a machine that cannot run a task, use a smaller one."
        )
    return etc
