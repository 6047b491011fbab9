"""The `pa-cga` target. Every command imports this module, so numpy and numba load lazily."""

from dataclasses import dataclass, replace

from tunery.plugins.sdk import (
    Config,
    Instance,
    Job,
    Measurement,
    SpaceError,
    Target,
    make_unknown_name_error,
    option,
)
from tunery.targets.pacga.settings import PARAMETERS, parse_parameter, parse_settings
lazy from tunery.plugins.sdk import Choice, Integer, Numeric, Real, Space
lazy from tunery.targets.pacga.instances import load_etc
lazy from tunery.targets.pacga.problem import Problem, prepare_problem
lazy from tunery.targets.pacga.solver import evolve

DEFAULT_GENERATIONS = 100
TUNING_OFFSPRING = 150_000
_UNLIMITED = 2**62


@dataclass(frozen=True)
class PaCga(Target):
    """A parallel asynchronous cellular GA that schedules independent tasks on heterogeneous machines."""

    generations: int | None = option(
        None,
        f"Stop after this many generations; {DEFAULT_GENERATIONS} if no limit is given.",
        ge=0,
        le=10**12,
    )
    offspring: int | None = option(None, "Stop after exactly this many offspring.", ge=0, le=10**18)
    seconds: float | None = option(None, "Stop after this much wall time.", gt=0, le=10**6)
    min_min: bool = option(True, "Initialise one individual with the Min-min schedule.")
    schedule: bool = option(False, "Store each run's best schedule in its details.")
    _tuning: bool = False

    def space(self) -> Space:
        return Space(
            (Integer if isinstance(default, int) else Real)(
                name, *tuning_range, default=default, limits=limits
            )
            for name, (default, tuning_range, limits) in PARAMETERS.items()
            if not (self._tuning and name == "threads")
        )

    def for_space(self, space: Space) -> PaCga:
        """Accept any subset of the parameters, including `threads`, whose ranges are within the limits."""
        for parameter in space:
            if parameter.name not in PARAMETERS:
                raise make_unknown_name_error("parameter", parameter.name, PARAMETERS)
            if isinstance(parameter, Real) and isinstance(PARAMETERS[parameter.name].default, int):
                raise SpaceError(
                    f"'{parameter.name}' takes only integers. Declare it as an integer parameter."
                )
            if isinstance(parameter, Choice):
                for value in parameter.values:
                    parse_parameter(parameter.name, value)
            elif isinstance(parameter, Numeric):
                for bound in (parameter.low, parameter.high):
                    if not isinstance(bound, str):
                        parse_parameter(parameter.name, bound)
        return self

    def with_fixed_work(self) -> PaCga:
        return replace(self, offspring=self.offspring if self._has_limit else TUNING_OFFSPRING, _tuning=True)

    @property
    def _has_limit(self) -> bool:
        return (self.generations, self.offspring, self.seconds) != (None, None, None)

    def check(self, instance: Instance) -> None:
        load_etc(instance)

    def features(self, instance: Instance) -> dict[str, float]:
        return load_etc(instance).compute_features()

    def load(self, instance: Instance) -> Problem:
        problem = prepare_problem(load_etc(instance))
        evolve(
            problem, parse_settings({"side": 2}), seed=0, max_offspring=1
        )  # compile outside the timed runs
        return problem

    def cores(self, config: Config) -> int:
        return int(parse_parameter("threads", config.get("threads", PARAMETERS["threads"].default)))

    def reproducible(self, config: Config) -> bool:
        return self.cores(config) == 1 and self.seconds is None

    def run(self, job: Job) -> Measurement:
        problem, settings = job.instance, parse_settings(job.config)
        generations = self.generations if self._has_limit else DEFAULT_GENERATIONS
        max_offspring = min(
            _UNLIMITED if generations is None else generations * settings.side**2,
            _UNLIMITED if self.offspring is None else self.offspring,
        )
        population = evolve(problem, settings, job.seed, max_offspring, self.seconds, self.min_min)
        schedule = population.get_best_schedule()
        makespan = problem.etc.compute_makespan(schedule)
        gap = max(
            0.0, 100 * (makespan / problem.lower_bound - 1)
        )  # rounding can put an optimum below its bound
        metrics = {
            "makespan": makespan,
            "flowtime": problem.etc.compute_flowtime(schedule),
            "gap": gap,
            "offspring": population.offspring_count,
        }
        details = (
            {"schedule": schedule.tolist(), "lower_bound": problem.lower_bound} if self.schedule else None
        )
        return Measurement(gap, metrics, details=details)
