"""The target interface. Workers import this module, so it loads nothing heavy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from tunery.core.config import Config
from tunery.core.errors import SpaceError, suggest_name
from tunery.core.options import get_option_values
from tunery.core.user_code import find_source_directory
lazy from tunery.core.space import Space


class Status(StrEnum):
    """How a run ended.

    Attributes:
        OK: It finished and gave a result.
        FAILED: It crashed, raised an exception or gave no valid result.
        TIMEOUT: It was stopped at the scenario's cutoff.
        CAPPED: It was stopped at a lower time limit that the tuner set, so its run time is censored.
        REJECTED: The target declares that this config must never be used.
    """

    OK = "ok"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CAPPED = "capped"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Instance:
    """A problem instance, before `Target.load` has prepared it.

    Attributes:
        name: The name in results and in feature tables.
        value: A `Path` for a file. Otherwise it is what the user passed: text that the target interprets,
            such as the specification of a generated instance, or any Python object.
        args: The words that follow the instance on its line of an instance list.
        file: The file that a text `value` names. Its content is then part of the instance's fingerprint.
    """

    name: str
    value: Any = None
    args: tuple[str, ...] = ()
    file: Path | None = None

    @property
    def path(self) -> Path | None:
        """`value` if it is a `Path`, and otherwise None."""
        return self.value if isinstance(self.value, Path) else None


class Job(NamedTuple):
    """The arguments of one run of a target.

    Attributes:
        config: The values of the active parameters.
        instance: What `Target.load` returned for the instance.
        seed: The seed for all randomness of the run.
        cutoff: The time limit in seconds, or None. With capping it can be below the scenario's cutoff.
        config_id: The number of the config in the tuning, from 1.
        instance_id: The identifier of the instance in the tuning, as text.
        is_tuning: False in the final test and in `tunery run`.
    """

    config: Config
    instance: Any
    seed: int
    cutoff: float | None = None
    config_id: int = 1
    instance_id: str = "1"
    is_tuning: bool = True


@dataclass(slots=True)
class Measurement:
    """The result of a run, for a target that reports more than a cost.

    Attributes:
        cost: The metric named `cost`, which is the default objective.
        metrics: Further metrics by name. They are stored with the run, and any can be the objective.
        status: How the run ended.
        seconds: The run time to record in place of the measured wall-clock time.
        message: The cause of a failure. It is stored only if the run fails.
        details: JSON data to store with the run, such as a solution.
    """

    cost: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    status: Status = Status.OK
    seconds: float | None = None
    message: str = ""
    details: Any = None


class Target(ABC):
    """The algorithm being tuned. Subclass it as a frozen dataclass whose fields are its options.

    Only `run` is required. The target is copied to each worker process, which calls `load` once per instance
    and `run` once per job. An exception in `run` fails that run. A `TuneryError` from any method stops the
    tuning with its message.

    Attributes:
        external: True if `run` starts another program and enforces `job.cutoff` itself.
        hidden_metrics: Metrics that are stored for users but hidden from tuners, such as a noise-free cost.
    """

    external: ClassVar[bool] = False
    hidden_metrics: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def run(self, job: Job) -> float | Measurement:
        """Run one config on one instance with one seed.

        Args:
            job: The config, the loaded instance, the seed and the cutoff.

        Returns:
            The cost, or a `Measurement` with further metrics or another status.
        """

    def space(self) -> Space | None:
        """Return the space to tune if the scenario has none.

        Returns:
            The target's own space, or None (the default) if the scenario must define one.
        """
        return None

    def for_space(self, space: Space) -> Target:
        """Validate the scenario's space, and return the target that runs its configs.

        Args:
            space: The space to tune.

        Returns:
            This target (the default), or a copy that is adapted to `space`.

        Raises:
            SpaceError: The target has its own space, which lacks a parameter of `space`.
        """
        if (own_space := self.space()) is not None:
            for name in space.names:
                if name not in own_space.names:
                    raise SpaceError(f"unknown parameter '{name}'. {suggest_name(name, own_space.names)}")
        return self

    def with_fixed_work(self) -> Target:
        """Return the variant for tuning, whose space omits the amount of work and the thread count.

        More work always gives a lower cost, so a tuner would only drive those parameters to their bounds.

        Returns:
            This target (the default), or a copy with constant work per run.
        """
        return self

    def check(self, instance: Instance) -> None:
        """Validate an instance. It is called for each one before the first run, so it should be fast.

        Args:
            instance: A training or test instance.

        Raises:
            TuneryError: The target cannot run on `instance`.
        """
        return

    def load(self, instance: Instance) -> Any:
        """Prepare an instance, once in each worker. The time that it takes is not part of any run.

        Args:
            instance: A training or test instance.

        Returns:
            The object that `run` receives as `job.instance`; by default `instance.value`.
        """
        return instance.value

    def features(self, instance: Instance) -> Mapping[str, float]:
        """Compute the features of an instance. The scenario's feature table adds to and overrides them.

        Args:
            instance: A training or test instance.

        Returns:
            The features by name; by default none.
        """
        return {}

    def cores(self, config: Config) -> int:
        """Return the number of cores that a run occupies, so that parallel runs do not oversubscribe them.

        Args:
            config: The config of the run.

        Returns:
            The number of cores; by default 1.
        """
        return 1

    def reproducible(self, config: Config) -> bool:
        """Return whether the same instance and seed always give the same cost.

        Args:
            config: The config of the run.

        Returns:
            True by default. Return False if the cost depends on timing, as with racing threads.
        """
        return True

    def explain(self, job: Job) -> str:
        """Describe what `run` would do, for `tunery check`.

        Args:
            job: The arguments of the run.

        Returns:
            Text such as the exact command; by default empty.
        """
        return ""

    def identity(self) -> Any:
        """Return the data that must be unchanged for a tuning to resume from its stored runs.

        Returns:
            By default the options, by name. A `Path` in the result stands for the content of the file.
        """
        return get_option_values(self)

    def get_base_directory(self) -> Path:
        """Return the directory relative to which the target's files are identified, so that it can be moved.

        Returns:
            By default the directory of the source file that defines the user's class.
        """
        return find_source_directory(type(self))

    def find_dependencies(self) -> Sequence[Path]:
        """Find the files that every run may read without Python's `open` or `import`, once in each worker.

        Returns:
            The files whose change invalidates the stored runs; by default none.
        """
        return ()

    @property
    def timed(self) -> bool:
        """Whether the cost is a run time, so that PAR-k and capping apply."""
        return False

    @property
    def uses_run_ids(self) -> bool:
        """Whether `run` uses `job.config_id` or `job.instance_id`. Runs that share both then never overlap."""
        return False

    @property
    def judged(self) -> bool:
        """Whether costs come from `judge`, because they are relative to the other configs of a race."""
        return False

    def judge(self, jobs: Sequence[Job]) -> list[float]:
        """Score finished runs against each other, like irace's target evaluator. It needs `judged`.

        Args:
            jobs: The finished runs of several configs on one instance and seed.

        Returns:
            The cost of each job.
        """
        raise NotImplementedError
