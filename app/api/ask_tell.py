"""The ask-and-tell interface: a tuning whose runs the caller executes."""

import os
import time
import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self, SupportsIndex, Unpack

from tunery.api.scenarios import Overrides, load_scenario
from tunery.api.tune import tune_from_config
from tunery.core.config import Config
from tunery.core.engine import Engine
from tunery.core.errors import InputError
from tunery.core.execution.ask_tell import AskTellExecutor, Outside, PendingRun
from tunery.core.target import Measurement, Status
from tunery.results.directories import get_default_directory
from tunery.results.result import Result
from tunery.scenarios.instances import find_instances

_SCENARIO_NAME = "ask-and-tell"


class AskTell:
    """A tuning, by any tuner, whose runs the caller executes.

    `ask` returns runs to execute, and `tell` reports their results, in any order. Iterating over the object
    asks for one run at a time. The methods may be called from any thread. The same call with the same `out`
    resumes.

    Args:
        space: The parameters to tune, as for `tune`.
        out: The result directory. By default, a new one under `tunery-results`.
        restart: Whether to start the tuner anew on the runs that are stored in `out`.
        **overrides: The keyword arguments of `tune`, except `scheduler`. `workers` is the number of runs
            that the caller executes at once; by default 1.

    Attributes:
        folder: The absolute path of the result directory.

    Raises:
        InputError: An argument is invalid, or there is no budget.
        ResumeError: `out` holds another tuning.
        StorageError: `out` cannot be written, or is in use.
    """

    def __init__(
        self,
        space: Any,
        *,
        out: str | os.PathLike[str] | None = None,
        restart: bool = False,
        **overrides: Unpack[Overrides],
    ) -> None:
        for key in ("instances", "test_instances"):
            # As for a function target, list items are passed unchanged: they may name files on other machines.
            if (instances := overrides.get(key)) is not None:
                overrides[key] = find_instances(instances, Path.cwd(), literal=True)
        tuning_config = load_scenario({"target": Outside(), "name": _SCENARIO_NAME}, space, **overrides)
        if tuning_config.scheduler is not None:
            raise InputError("AskTell takes no `scheduler=`, because the caller executes the runs.")
        if tuning_config.workers is not None and tuning_config.workers < 1:
            raise InputError(f"`workers=` must be at least 1, got {tuning_config.workers}.")
        if out is None:
            out = get_default_directory(_SCENARIO_NAME, (time.time(), os.getpid()))
        self.folder = Path(out).absolute()
        self._engines: list[Engine] = []
        self._executor = AskTellExecutor(tuning_config.scenario, tuning_config.workers or 1)
        # The tuner's thread holds no reference to this object, so that dropping the object ends the thread.
        self._executor.start(
            partial(
                tune_from_config,
                tuning_config,
                out=self.folder,
                restart=restart,
                progress=False,
                resumable=False,
                executor=self._executor,
                on_tuner_start=self._engines.append,
            )
        )
        weakref.finalize(self, self._executor.close_from_finalizer)
        with (
            self._executor.wait_until_idle()
        ):  # raises an error in the arguments here, not at the first `ask`
            pass

    def ask(self, count: int | None = None) -> list[PendingRun]:
        """Return runs that the tuner has requested and that no earlier call has returned.

        Args:
            count: The maximum number of runs. By default, all that are available.

        Returns:
            The runs. The list is empty if the tuning is `done`, or if the tuner first needs the result of a
            `pending` run.

        Raises:
            InputError: `count` is not a positive integer, or the tuning is closed.
        """
        if count is not None and not (isinstance(count, SupportsIndex) and count >= 1):
            raise InputError(f"ask for at least one run: `count=` must be a positive integer, got {count!r}.")
        return self._executor.ask(count)

    def tell(
        self,
        run: PendingRun | str,
        result: float | Mapping[str, float] | Measurement | Status | BaseException,
    ) -> bool:
        """Report the result of a run.

        Args:
            run: A run from `ask`, or its id. An id stays valid when another process resumes the tuning.
            result: The objective's value, a mapping of metrics, a `Measurement`, a `Status` such as
                `Status.FAILED`, or the exception that made the run fail.

        Returns:
            Whether the result counts. It does not after a time limit or after `stop`.

        Raises:
            InputError: The run is not pending, or the result lacks a required metric. In the second case
                the run stays pending.
        """
        if not isinstance(run, PendingRun | str):
            raise InputError(
                f"the first argument of tell() must be a run from ask() or its id, got {run!r:.200}."
            )
        return self._executor.tell(run if isinstance(run, str) else run.id, result)

    def __iter__(self) -> Iterator[PendingRun]:
        """Yield one run at a time until the tuning is done."""
        while runs := self.ask(1):
            yield runs[0]
        self._require_done()

    @property
    def pending(self) -> list[PendingRun]:
        """The runs that `ask` has returned and that have no result yet."""
        return self._executor.list_claimed_runs()

    @property
    def done(self) -> bool:
        """Whether the tuning has ended, so that `ask` returns no more runs."""
        with self._executor.wait_until_idle():
            return self._executor.has_ended

    @property
    def best(self) -> Config | None:
        """The incumbent: the tuner's latest recommendation, or before that the best config on shared trials."""
        return self._get_incumbent()[0]

    @property
    def best_cost(self) -> float | None:
        """The mean cost of `best` over its tuning runs. It is optimistic, because `best` was selected on them."""
        return self._get_incumbent()[1]

    def _get_incumbent(self) -> tuple[Config | None, float | None]:
        with self._executor.wait_until_idle():
            if self._engines and self._executor.is_idle:
                return self._engines[-1].get_incumbent()
        summary = Result(self.folder).summary
        best = None if summary["best"] is None else Config(summary["best"])
        return best, summary.get("evidence", {}).get("mean")

    @property
    def result(self) -> Result:
        """The result, as `tune` returns it. After `close`, it may be that of an unfinished tuning.

        Raises:
            InputError: The tuning is not `done`.
        """
        self._require_done()
        return Result(self.folder)

    def _require_done(self) -> None:
        if not self.done:
            raise InputError(
                f"the tuning is not done; pending runs: {len(self.pending)}. Call tell() for each, with "
                "Status.FAILED for a lost one, and ask again; or call stop()."
            )

    def stop(self) -> Result:
        """End the tuning now, without the final test. The same `out` can resume it later.

        Returns:
            The result, with the incumbent as its best config.

        Raises:
            InputError: There is no incumbent yet.
        """
        if not self.done:
            if self.best is None:
                raise InputError(
                    "there is no best config yet. Call tell() with a result first, or call close()."
                )
            self._executor.stop()
        return self.result

    def close(self) -> None:
        """Store the reported results and unlock the directory. Leaving a `with` block or Python does the same."""
        self._executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
