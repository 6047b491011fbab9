"""The task interface: calls of a function in isolated processes."""

import os
import time
from pathlib import Path

import pytest
from executor_support import (
    run_function_tasks,
)

from tunery.core.execution.backend import Backend
from tunery.core.execution.functions import FunctionTask


def call_argument(function):
    return function()


@pytest.fixture(scope="module")
def executor():
    with Backend().open_function_executor(call_argument, workers=2) as executor:
        yield executor


def test_return_value_is_a_python_object(executor):
    value = {"store": bytes(range(256)) * 1000, "path": Path("a")}
    (result,) = run_function_tasks(executor, [FunctionTask(0, lambda: value)])
    assert (result.value, result.error) == (value, None)


@pytest.mark.parametrize(
    ("function", "expected_error"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os._exit(3), "status 3")]
)
def test_failure_affects_only_its_task(executor, function, expected_error):
    failure, success = run_function_tasks(executor, [FunctionTask(0, function), FunctionTask(1, lambda: 7)])
    assert expected_error in failure.error
    assert (failure.value, success.value) == (None, 7)


def test_processes_are_shared_within_a_group_only(executor):
    tasks = [FunctionTask(index, os.getpid, core_count=2, group=group) for index, group in enumerate("aab")]
    first, second, other = (result.value for result in run_function_tasks(executor, tasks))
    assert first == second != other


def test_task_that_needs_all_cores_runs_alone(executor):
    def measure_span():
        started_at = time.monotonic()
        time.sleep(0.05)
        return started_at, time.monotonic()

    tasks = [FunctionTask(0, measure_span, core_count=2), FunctionTask(1, measure_span)]
    first, second = (result.value for result in run_function_tasks(executor, tasks))
    assert first[1] <= second[0]
