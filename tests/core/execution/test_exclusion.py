"""Runs with the same config id and instance id must not overlap."""

from executor_support import (
    TASK,
    ScratchFileTarget,
    open_executor,
    run_tasks,
)
from support import (
    write_file,
)

import tunery
from tunery.core.execution.exclusion import ExclusionQueue
from tunery.core.execution.messages import TaskResult
from tunery.targets.programs.irace_runner import IraceRunner


def test_runs_with_the_same_ids_do_not_overlap(tmp_path):
    tasks = [TASK._replace(id=seed, seed=seed, config_id=seed % 2) for seed in range(8)]
    with open_executor(ScratchFileTarget(str(tmp_path)), workers=3) as executor:
        assert [result.cost for result in run_tasks(executor, tasks)] == list(range(8))


def test_only_tasks_that_share_both_ids_are_blocked():
    tasks = [
        TASK,
        TASK._replace(id=1),
        TASK._replace(id=2, config_id=2),
        TASK._replace(id=3, instance_id="1t"),
    ]
    assert ExclusionQueue(False).admit_tasks(tasks) == tasks
    queue = ExclusionQueue(True)
    assert [task.id for task in queue.admit_tasks(tasks)] == [0, 2, 3]
    assert queue.release_tasks([TaskResult(0, 0, 1.0, 0, None, None, None, 0)]) == [tasks[1]]


def test_irace_runners_of_two_tunings_do_not_share_a_scratch_file(tmp_path):
    runner = write_file("runner", "#!/bin/sh\necho $3 > c$1-$2; sleep 0.1; cat c$1-$2\n", executable=True)
    target, instance = IraceRunner(runner=runner, folder=tmp_path), tunery.Instance("a", "a")
    with (
        open_executor(target, instance=instance) as first,
        open_executor(target, instance=instance) as second,
    ):
        first.submit([TASK._replace(id=index, seed=11) for index in range(3)])
        assert run_tasks(second, [TASK._replace(seed=22)])[0].cost == 22
        while not (results := first.poll(1)):
            pass
        assert results[0].cost == 11
