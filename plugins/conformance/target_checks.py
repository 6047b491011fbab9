"""The conformance checks of a target."""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from tunery.core.config import Config
from tunery.core.engine.identity import compute_target_identity
from tunery.core.engine.phase import Phase
from tunery.core.execution.local import LocalExecutor
from tunery.core.execution.measurement import execute_run
from tunery.core.execution.messages import STATUSES, Task, TaskResult
from tunery.core.execution.serialization import serialize
from tunery.core.objective import Objective
from tunery.core.space import Space
from tunery.core.storage import PhaseKind
from tunery.core.target import Instance, Job, Status, Target
from tunery.plugins.conformance.checks import Checks, NonconformanceError, NotApplicableError, describe_error
from tunery.plugins.registry import Registry

_SEED = 12345
_MAX_SEED = 2**31 - 1
_MIN_CUTOFF_SECONDS = 0.01
#: Only a run that takes longer than this can show that the target ignores its cutoff.
_MIN_OVERRUN_SECONDS = 0.2


class _PreparedTarget(NamedTuple):
    """The target as a tuning receives it."""

    target: Target
    space: Space
    #: The target's serialized form from before its first run, or the reason why there is none.
    payload: bytes | NonconformanceError


class TargetChecks(Checks):
    """The conformance checks of a target. They make real runs, so choose instances and options that keep runs short.

    Args:
        target: A target object, its class, or its registered name.
        instances: The instances, as the target takes them; a file as a Path.
        space: A space that replaces the target's own.
        options: The target's options, if `target` is a class or a name.
        configs: The number of random configs to run.
        cutoff: The time limit of each run, in seconds.
    """

    def __init__(
        self,
        target: Target | type | str,
        instances: Iterable[Any] = (),
        space: Space | None = None,
        *,
        options: Mapping[str, Any] | None = None,
        configs: int = 6,
        cutoff: float | None = None,
    ) -> None:
        self._target_source = target
        self._options = options or {}
        self._space_override = space
        self._config_count = configs
        self._cutoff = cutoff
        self._instances = [
            item if isinstance(item, Instance) else Instance(f"{item!s:.80}", item) for item in instances
        ] or [Instance("none")]
        self._errors_by_check: dict[str, Exception | None] = {}

    def verify(self, name: str) -> None:
        """Run one check, or repeat its outcome if it has run before.

        Args:
            name: The check's name, such as `determinism`.

        Raises:
            NonconformanceError: The check failed.
            NotApplicableError: The check was skipped.
        """
        if name not in self._errors_by_check:
            self._errors_by_check[name] = None
            try:
                super().verify(name)
            except Exception as error:
                self._errors_by_check[name] = error
        if (stored_error := self._errors_by_check[name]) is not None:
            raise stored_error

    def _require_passed(self, name: str) -> None:
        """Skip the current check if the check `name` fails, so that each fault is reported once."""
        try:
            self.verify(name)
        except NonconformanceError:
            raise NotApplicableError(f"see the check `{name}`.") from None

    @cached_property
    def _prepared(self) -> _PreparedTarget:
        source = self._target_source
        with _fail_on_error("Building the target", "Pass its required options with `options=`."):
            if isinstance(source, str):
                target = Registry().build_target(source, self._options)
            else:
                target = source(**self._options) if isinstance(source, type) else source
        if not isinstance(target, Target):
            raise NonconformanceError(f"{target!r} is not a target. Derive its class from tunery.Target.")
        with _fail_on_error(
            "Preparing the space", "with_fixed_work() and for_space() must each return a target."
        ):
            target = target if self._space_override else target.with_fixed_work()
            if not isinstance(space := self._space_override or target.space(), Space):
                raise NonconformanceError("There is no space. Return a Space from space(), or pass `space=`.")
            if not isinstance(target := target.for_space(space), Target):
                raise TypeError(f"for_space() returned {target!r}")
        try:
            with _fail_on_error(
                "Serializing the target", "Keep only options in its fields; open the rest in load()."
            ):
                return _PreparedTarget(target, space, serialize(target, "the target"))
        except NonconformanceError as error:
            return _PreparedTarget(target, space, error)

    @property
    def _target(self) -> Target:
        return self._prepared.target

    @property
    def _space(self) -> Space:
        return self._prepared.space

    def _load_instance(self, index: int) -> Any:
        instance = self._instances[index]
        hint = "Fix check() or load(), or pass `instances=` that the target accepts."
        with _fail_on_error(f"Loading the instance {instance.name}", hint):
            self._target.check(instance)
            return self._target.load(instance)

    @cached_property
    def _loaded_instances(self) -> list[Any]:
        return [self._load_instance(index) for index in range(len(self._instances))]

    def _execute_run(
        self, config: Config, loaded_instance: Any, seed: int = _SEED, cutoff: float | None = None
    ) -> TaskResult:
        with _fail_on_error(
            f"Running {config}", "A TuneryError stops the whole tuning: raise it in check()."
        ):
            result = execute_run(0, self._target, Job(config, loaded_instance, seed, cutoff or self._cutoff))
        phase = Phase(0, PhaseKind.RUN, self._target, (), Objective(), None, ())
        status, cost, _, message = phase.interpret_result(result, math.inf)
        return result._replace(status=STATUSES.index(status), cost=cost, message=message)

    @cached_property
    def _reference_run(self) -> TaskResult:
        return self._execute_run(self._space.default, self._load_instance(0))

    @cached_property
    def _sample_configs(self) -> list[Config]:
        """The lowest and the highest corner of the space, unless they are forbidden, and random configs."""
        space = self._space
        corners = space.decode(np.repeat([[0.0], [1.0]], len(space), axis=1))
        random_configs = space.sample_distinct(self._config_count, np.random.default_rng(0))
        return [config for config in dict.fromkeys([*corners, *random_configs]) if config is not None]

    def _require_reproducible(self) -> None:
        self._require_passed("default")
        if self._target.timed or not self._target.reproducible(self._space.default):
            raise NotApplicableError("the target declares that its cost depends on timing.")

    def check_space(self) -> None:
        """Check that the target has a space, accepts it, and reports each config's number of cores."""
        for config in (self._space.default, *self._sample_configs):
            with _fail_on_error(f"Calling cores() for {config}", "An inactive parameter is absent."):
                cores = self._target.cores(config)
            if not isinstance(cores, Integral) or cores < 1:
                raise NonconformanceError(
                    f"cores() gives {cores!r} for {config}. Return an integer of at least 1."
                )

    def check_instances(self) -> None:
        """Check that the target accepts and loads each instance."""
        self._require_passed("space")
        _ = self._loaded_instances

    def check_features(self) -> None:
        """Check that the features are finite numbers, with the same names for every instance."""
        self._require_passed("instances")
        hint = "Return the same names for every instance, each with a finite number."
        names: set[str] | None = None
        for instance in self._instances:
            with _fail_on_error(f"Computing the features of {instance.name}", hint):
                features = dict(self._target.features(instance))
            names = set(features) if names is None else names
            is_finite = all(isinstance(value, Real) and math.isfinite(value) for value in features.values())
            if not is_finite or set(features) != names:
                raise NonconformanceError(f"The features of {instance.name} are {features}. {hint}")

    def check_default(self) -> None:
        """Check that the default config has a finite cost on each instance."""
        self._require_passed("instances")
        for index, instance in enumerate(self._instances):
            run = (
                self._execute_run(self._space.default, self._loaded_instances[index])
                if index
                else self._reference_run
            )
            if STATUSES[run.status] is not Status.OK:
                raise NonconformanceError(
                    f"The default config gives {_describe_status(run)} on {instance.name}. run() must return a finite "
                    "number, or a Measurement with one."
                )

    def check_configs(self) -> None:
        """Check that no run fails, on random configs and at the bounds of the ranges."""
        self._require_passed("default")
        for index, config in enumerate(self._sample_configs):
            run = self._execute_run(config, self._loaded_instances[index % len(self._loaded_instances)])
            if STATUSES[run.status] is Status.FAILED:
                raise NonconformanceError(
                    f"The config {config} gives {_describe_status(run)}. An inactive parameter is absent from a "
                    "config. If this one cannot work, narrow the space, forbid it, or return Status.REJECTED."
                )

    def check_seeds(self) -> None:
        """Check that the target accepts the smallest and the largest seed."""
        self._require_passed("default")
        for seed in (1, _MAX_SEED):
            run = self._execute_run(self._space.default, self._loaded_instances[0], seed)
            if STATUSES[run.status] is Status.FAILED:
                raise NonconformanceError(
                    f"The seed {seed} gives {_describe_status(run)}. Seeds range from 1 to 2^31 - 1."
                )

    def check_determinism(self) -> None:
        """Check that the same job gives the same cost."""
        self._require_reproducible()
        if (
            cost := self._execute_run(self._space.default, self._load_instance(0)).cost
        ) != self._reference_run.cost:
            raise NonconformanceError(
                f"The same config, instance and seed give {self._reference_run.cost}, then {cost}. Take all "
                "randomness from job.seed and keep no state, or return False from reproducible()."
            )

    def check_independence(self) -> None:
        """Check that a run does not depend on its worker's earlier runs."""
        self._require_passed("determinism")
        loaded_instance = self._load_instance(0)
        self._execute_run(self._sample_configs[-1], loaded_instance, _SEED + 1)
        if (cost := self._execute_run(self._space.default, loaded_instance).cost) != self._reference_run.cost:
            raise NonconformanceError(
                f"A run gives {self._reference_run.cost}, but {cost} after another run. All runs share what load() "
                "returned: copy it before you change it."
            )

    def check_workers(self) -> None:
        """Check that the target runs in a worker process, and gives the same cost there."""
        self._require_passed("default")
        if isinstance(payload := self._prepared.payload, NonconformanceError):
            raise payload
        hint = "A worker is a new process: it gets the target's fields and the instance, and nothing else."
        with (
            _fail_on_error("In a worker process", hint),
            closing(LocalExecutor(pickle.loads(payload), workers=1)) as executor,
        ):
            instance_index = executor.add_instances(self._instances[:1])
            executor.submit([Task(0, self._space.default, instance_index, _SEED, self._cutoff, 1, "1")])
            while not (runs := executor.poll(1.0)):
                pass
        if STATUSES[runs[0].status] is not Status.OK:
            raise NonconformanceError(
                f"In a worker process, the default config gives {_describe_status(runs[0])}. {hint}"
            )
        try:
            self._require_passed("determinism")
        except NotApplicableError:
            return
        if runs[0].cost != self._reference_run.cost:
            raise NonconformanceError(
                f"A run gives {self._reference_run.cost} here, but {runs[0].cost} in a worker. {hint} "
                "The hash of a string, and so the order of a set, differs there too."
            )

    def check_resume(self) -> None:
        """Check that runs do not change the target's identity, so that a tuning can resume."""
        self._require_passed("default")
        if isinstance(payload := self._prepared.payload, NonconformanceError):
            raise NotApplicableError("see the check `workers`.")
        hint = "identity() must hold only what determines the costs: no time, counter or cache."
        with _fail_on_error("Computing the target's identity", hint):
            before = compute_target_identity(pickle.loads(payload))
            after = compute_target_identity(self._target)
        if changed_keys := [key for key in before | after if before.get(key) != after.get(key)]:
            raise NonconformanceError(
                f"A new target and a used one differ in {', '.join(changed_keys)}, so no tuning could resume. {hint}"
            )

    def check_cutoff(self) -> None:
        """Check that an external target stops its own run at the cutoff."""
        self._require_passed("default")
        if not self._target.external:
            raise NotApplicableError("the engine stops the runs of a target that is not external.")
        uncut_seconds = self._reference_run.busy
        cutoff = max(uncut_seconds / 4, _MIN_CUTOFF_SECONDS)
        run = self._execute_run(self._space.default, self._loaded_instances[0], cutoff=cutoff)
        status = STATUSES[run.status]
        # A short run only has to accept a cutoff without failing.
        has_overrun = (
            status is Status.OK
            and uncut_seconds > _MIN_OVERRUN_SECONDS
            and run.busy > max(_MIN_OVERRUN_SECONDS, 0.75 * uncut_seconds)
        )
        if status is Status.FAILED or has_overrun:
            raise NonconformanceError(
                f"With a cutoff of {cutoff:.2g} s, a run takes {run.busy:.2g} s and gives "
                f"{_describe_status(run)}. Stop at job.cutoff and return Status.TIMEOUT, or set external = False."
            )


def target_tests(
    target: Target | type | str, instances: Iterable[Any] = (), space: Space | None = None, **settings: Any
) -> Callable[[str], None]:
    """Return the checks of `TargetChecks` as a pytest function.

    Assign it to a name that pytest collects: `test_mine = target_tests("mine")`.

    Args:
        target: A target object, its class, or its registered name.
        instances: The instances, as the target takes them; a file as a Path.
        space: A space that replaces the target's own.
        **settings: `options`, `configs` and `cutoff`, as for `TargetChecks`.

    Returns:
        A test function with one case per check. A check that does not apply is skipped.
    """
    return TargetChecks(target, instances, space, **settings).to_pytest_function()


@contextmanager
def _fail_on_error(action: str, hint: str) -> Iterator[None]:
    """Convert any error of the block to a failed check, whose message starts with `action` and ends with `hint`."""
    try:
        yield
    except NonconformanceError:
        raise
    except Exception as error:
        raise NonconformanceError(f"{action}: {describe_error(error)}. {hint}") from error


def _describe_status(run: TaskResult) -> str:
    return f"the status '{STATUSES[run.status]}'" + (f" ({run.message})" if run.message else "")
