"""Crossover, mutation and local search on one individual: a row of genes and a row of loads.

Gene t is the machine of task t. `times` has shape (tasks, padded machines). Times and loads are fixed-point
integers, so incremental updates accumulate no rounding error. The low bits of a load (`machine_mask`) hold its
machine's index, so the maximum load identifies its machine and no two loads are equal.
"""

from typing import Any

import numpy as np

from tunery.targets.common.kernels import draw_integer, inlined
from tunery.targets.pacga.simd import (
    GENE_LANES,
    LOAD_LANES,
    copy_genes,
    copy_loads,
    count_bits,
    count_trailing_zeros,
    mask_differing_genes,
    mask_equal_genes,
    mask_loads_below,
    reduce_max_load,
    reduce_min_completion_time,
    select_set_bit,
)


@inlined
def copy_individual(genes: Any, loads: Any, source: Any, target: Any) -> None:
    for start in range(0, genes.shape[1], GENE_LANES):
        copy_genes(genes[np.uint64(source)], genes[np.uint64(target)], start)
    for start in range(0, loads.shape[1], LOAD_LANES):
        copy_loads(loads[np.uint64(source)], loads[np.uint64(target)], start)


@inlined
def find_max_load(loads: Any) -> Any:
    max_load = reduce_max_load(loads, 0)
    for start in range(LOAD_LANES, len(loads), LOAD_LANES):
        max_load = max(max_load, reduce_max_load(loads, start))
    return max_load


@inlined
def move_task(times: Any, genes: Any, loads: Any, task: Any, machine: Any) -> None:
    # Unsigned indices skip numba's wraparound check.
    task, new_machine = np.uint64(task), np.uint64(machine)
    old_machine = genes[task]
    loads[old_machine] -= times[task, old_machine]
    loads[new_machine] += times[task, new_machine]
    genes[task] = new_machine


@inlined
def copy_gene_range(times: Any, genes: Any, loads: Any, donor: Any, first: Any, end: Any) -> None:
    """Copy genes `first` to `end` - 1 from `donor`, updating the loads only for the genes that differ."""
    range_mask = -1 << (first % GENE_LANES)
    for start in range(first - first % GENE_LANES, end, GENE_LANES):
        if end - start < GENE_LANES:
            range_mask &= (1 << (end - start)) - 1
        differing = mask_differing_genes(genes, donor, start) & range_mask
        range_mask = -1
        while differing:
            task = np.uint64(start + count_trailing_zeros(differing))
            move_task(times, genes, loads, task, donor[task])
            differing &= differing - 1


@inlined
def find_best_machine(
    loads: Any, task_times: Any, makespan: Any, candidate_count: Any, machine_mask: Any
) -> Any:
    """Return the candidate machine that completes the task first, or -1 if none does before `makespan`.

    The candidates are the `candidate_count` least loaded machines. The loads are never sorted: if the best machine
    is not a candidate, neither is any with a higher load, so the search repeats below its load.
    """
    limit = makespan
    while True:
        completion_time = reduce_min_completion_time(loads, task_times, 0, limit)
        for start in range(LOAD_LANES, len(loads), LOAD_LANES):
            completion_time = min(
                completion_time, reduce_min_completion_time(loads, task_times, start, limit)
            )
        if completion_time >= makespan & ~machine_mask:
            return -1
        machine = completion_time & machine_mask
        limit = loads[np.uint64(machine)]
        load_rank = count_bits(mask_loads_below(loads, 0, limit))
        for start in range(LOAD_LANES, len(loads), LOAD_LANES):
            load_rank += count_bits(mask_loads_below(loads, start, limit))
        if load_rank < candidate_count:
            return machine


@inlined
def apply_local_search(
    times: Any,
    genes: Any,
    loads: Any,
    remaining_iterations: Any,
    candidate_count: Any,
    machine_mask: Any,
    prefix_counts: Any,
    rng_state: Any,
) -> None:
    """Try `remaining_iterations` times to move a random task off the most loaded machine.

    `prefix_counts` is scratch space.
    """
    vector_count = np.uint64(len(genes) // GENE_LANES)
    while remaining_iterations > 0:
        makespan = find_max_load(loads)
        source = makespan & machine_mask
        source_task_count = 0
        for vector in range(vector_count):
            prefix_counts[vector] = source_task_count
            source_task_count += count_bits(mask_equal_genes(genes, np.int64(vector) * GENE_LANES, source))
        if source_task_count == 0:  # a ready time is the makespan
            return
        # The counts stay valid until a task moves.
        while remaining_iterations > 0:
            remaining_iterations -= 1
            rank = draw_integer(rng_state, source_task_count)
            vector_index = -1
            for vector in range(vector_count):
                vector_index += prefix_counts[vector] <= rank
            start = vector_index * GENE_LANES
            task = start + select_set_bit(
                mask_equal_genes(genes, start, source), rank - prefix_counts[np.uint64(vector_index)]
            )
            machine = find_best_machine(
                loads, times[np.uint64(task)], makespan, candidate_count, machine_mask
            )
            if machine >= 0:
                move_task(times, genes, loads, task, machine)
                break
