"""Executing one run, and converting its return value, exception or timeout to a `TaskResult`."""

import math
import signal
import time
import traceback
from collections.abc import Mapping
from typing import Any

from tunery.core.errors import TuneryError
from tunery.core.execution.messages import STATUS_CODES, TaskResult
from tunery.core.execution.processes import kill_descendants
from tunery.core.jsonable import to_jsonable
from tunery.core.masking import mask_head, to_masked_json
from tunery.core.target import Job, Measurement, Status, Target

MAX_MESSAGE_LENGTH = 4000
# Lets a run that ends just in time return; its measured time still decides.
_ALARM_DELAY_SECONDS = 0.02


class _CutoffReached(BaseException):
    """Raised inside a Python target. It is not an Exception, so the target's handlers do not catch it."""


def _raise_cutoff(*_: object) -> None:
    raise _CutoffReached


def execute_run(run_id: int, target: Target, job: Job) -> TaskResult:
    """Run `job` in this process. Only a TuneryError propagates; any other exception fails the run."""
    alarm_seconds = None if target.external else job.cutoff
    started_at = time.perf_counter()
    try:
        try:
            if alarm_seconds is not None:
                signal.signal(signal.SIGALRM, _raise_cutoff)
                signal.setitimer(signal.ITIMER_REAL, alarm_seconds + _ALARM_DELAY_SECONDS)
            value = target.run(job)
        finally:
            busy_seconds = time.perf_counter() - started_at
            if alarm_seconds is not None:
                signal.setitimer(signal.ITIMER_REAL, 0)
        measurement = to_measurement(value)
    except TuneryError:
        raise
    except _CutoffReached:
        busy_seconds = time.perf_counter() - started_at
        kill_descendants()
        measurement = Measurement(status=Status.TIMEOUT)
    except BaseException as error:
        measurement = Measurement(status=Status.FAILED, message=describe_exception(error))
    status, message = measurement.status, measurement.message
    seconds = busy_seconds if measurement.seconds is None else measurement.seconds
    if status is Status.OK and alarm_seconds is not None and seconds > alarm_seconds:
        status = Status.TIMEOUT
    if status is Status.TIMEOUT and job.cutoff is not None:
        seconds = job.cutoff
    return TaskResult(
        run_id,
        STATUS_CODES[status],
        measurement.cost,
        seconds,
        measurement.metrics or None,
        format_message(message) if message else None,
        None if measurement.details is None else to_masked_json(to_jsonable(measurement.details)),
        busy_seconds,
    )


def format_message(message: str) -> str:
    """Truncate `message`, mask its secrets and replace what UTF-8 cannot encode."""
    return mask_head(message, MAX_MESSAGE_LENGTH).encode(errors="replace").decode()


def describe_exception(error: BaseException) -> str:
    """Return the exception's type and message, and the innermost location of its traceback."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = "" if frame.filename == __file__ else f" ({frame.filename}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{location}"


def to_measurement(value: Any) -> Measurement:
    """Validate a target's return value: a number, a mapping of metrics or a Measurement."""
    if isinstance(value, float):
        return Measurement(float(value))
    if isinstance(value, Mapping):
        metrics = dict(value)
        value = Measurement(metrics.pop("cost", None), metrics, seconds=metrics.pop("seconds", None))
    elif not isinstance(value, Measurement):
        value = Measurement(value)
    seconds = None if value.seconds is None else _to_float(value.seconds)
    if seconds is not None and not 0 <= seconds < math.inf:
        raise ValueError(f"the target reported a run time of {seconds}")
    return Measurement(
        None if value.cost is None else _to_float(value.cost),
        {str(name): _to_float(metric) for name, metric in value.metrics.items()},
        Status(value.status),
        seconds,
        str(value.message),
        value.details,
    )


def _to_float(value: Any) -> float:
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise TypeError(f"the target returned {mask_head(repr(value), 200)}, which is not a number")
    return float(value)
