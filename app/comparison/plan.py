"""The design of a comparison: scenarios, tuners, budgets and repeats."""

import itertools
import math
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from tunery.api.scenarios import build_tuner, load_scenario
from tunery.core.engine.identity import compute_run_identity, compute_search_identity
from tunery.core.engine.spec import TuningSpec
from tunery.core.engine.validation import Validator
from tunery.core.errors import InputError, prefix_errors_with
from tunery.core.fingerprint import collect_plugin_code, compute_fingerprint
from tunery.core.io.formats.native import open_toml
from tunery.core.options import build_from_options
from tunery.core.scenario import Budget, Scenario
from tunery.core.tuner import Tuner
from tunery.plugins.registry import PluginSource, Registry
from tunery.results.directories import get_default_directory, make_directory_name

MAX_TUNINGS = 1_000_000
#: Each seed of a comparison has this many tuning seeds to itself. Stored comparisons rely on the value.
MAX_REPEATS = 10_000
_DEFAULT_REPEATS = 10
_DEFAULT_CHECKPOINTS = 8
_DEFAULT_TEST_TRIALS = 50
_LIMIT_NAMES = ("runs", "seconds", "target_seconds")
#: The `tuner` of the task that measures a scenario's anchors: the default and random configs.
ANCHORS = -1
#: Changes with the tuners' random streams or the test trials, so that tunings of two protocols never mix.
_PROTOCOL_VERSION = 2


@dataclass(frozen=True)
class ComparisonSettings:
    """The keys of a comparison's TOML file."""

    scenarios: tuple[Any, ...]
    tuners: dict[str, Any] | tuple[Any, ...]
    repeats: int = field(default=_DEFAULT_REPEATS, metadata={"ge": 1, "le": MAX_REPEATS})
    checkpoints: int = field(default=_DEFAULT_CHECKPOINTS, metadata={"ge": 1, "le": 100})
    budget: dict[str, Any] = field(default_factory=dict)
    seed: int = field(default=0, metadata={"ge": 0, "lt": 2**40})
    workers: int | None = None
    test_trials: int | None = field(default=None, metadata={"ge": 1})
    plugins: tuple[Any, ...] = ()
    patience: float = field(default=600.0, metadata={"gt": 0, "le": 1e8})


class TuningTask(NamedTuple):
    """One tuning, by its indices in the plan."""

    scenario: int
    tuner: int
    budget: int = 0
    repeat: int = 0


@dataclass(frozen=True)
class ComparisonPlan:
    """The loaded scenarios and tuners of a comparison, and where their results are stored."""

    scenarios: list[Scenario]
    labels: list[str]
    tuners: list[Tuner]
    #: Each tuner's name and options, as `tuner=` takes them.
    tuner_specs: list[str]
    #: For each scenario, its budgets in ascending order.
    budgets: list[list[Budget]]
    #: For each scenario, the limit that varies between its budgets, or else the first one that is set.
    budget_units: list[str]
    settings: ComparisonSettings
    plugins: list[PluginSource]
    workers: int | None
    output_directory: Path
    # These names contain fingerprints, so a changed scenario or tuner never reuses old results.
    scenario_directory_names: list[str]
    scores_file_names: list[str]
    tuner_directory_names: list[list[str]]

    @property
    def tasks(self) -> list[TuningTask]:
        """The anchors, then the tunings. A tuner's tasks are adjacent, so that its processes start only once."""
        scenarios = range(len(self.scenarios))
        budgets, repeats = reversed(range(len(self.budgets[0]))), range(self.settings.repeats)
        grid = itertools.product(range(len(self.tuners)), scenarios, budgets, repeats)
        return [
            *(TuningTask(scenario, ANCHORS) for scenario in scenarios),
            *(TuningTask(scenario, tuner, budget, repeat) for tuner, scenario, budget, repeat in grid),
        ]

    def get_directory(self, task: TuningTask) -> Path:
        """Return the result directory of `task`."""
        root = self.output_directory / "tunings" / self.scenario_directory_names[task.scenario]
        if task.tuner == ANCHORS:
            return root / "anchors"
        limits = asdict(self.budgets[task.scenario][task.budget]).items()
        budget = "-".join(f"{limit:.15g}-{name}" for name, limit in limits if limit is not None)
        return root / self.tuner_directory_names[task.scenario][task.tuner] / budget / str(task.repeat + 1)

    def get_scores_path(self, task: TuningTask) -> Path:
        """Return the file of the task's test costs, whose existence marks the task as complete."""
        return self.get_directory(task) / self.scores_file_names[task.scenario]

    def get_seed(self, task: TuningTask) -> int:
        """Return the seed of the task's repeat. All tuners share it, and so its trials, stream and test seeds."""
        return self.settings.seed * MAX_REPEATS + task.repeat


def make_plan(
    scenarios: Any, arguments: dict[str, Any], out: str | os.PathLike[str] | None, overrides: dict[str, Any]
) -> ComparisonPlan:
    """Load a comparison. `arguments` has keys of `ComparisonSettings`; `overrides` apply to every scenario."""
    sources = list(scenarios) if isinstance(scenarios, list | tuple) else [scenarios]
    path = Path(sources[0]) if len(sources) == 1 and isinstance(sources[0], str | os.PathLike) else None
    if path is not None and path.suffix.lower() == ".toml" and path.is_file():
        with open_toml(path) as table:
            values = {key.lower(): value for key, value in table.items()}
            if "scenarios" in values:
                for key in ("scenarios", "plugins"):
                    names = values.get(key, [])
                    names = names if isinstance(names, list) else [names]
                    values[key] = [_resolve_source(name, path.parent) for name in names]
                return _build_plan(build_from_options(ComparisonSettings, values | arguments), out, overrides)
    values = {"scenarios": sources, "tuners": (), **arguments}
    return _build_plan(build_from_options(ComparisonSettings, values), out, overrides)


def _resolve_source(name: Any, base_directory: Path) -> Any:
    return base_directory / name if isinstance(name, str) and (base_directory / name).is_file() else name


def _build_plan(
    settings: ComparisonSettings, out: str | os.PathLike[str] | None, overrides: dict[str, Any]
) -> ComparisonPlan:
    if not settings.tuners or not settings.scenarios:
        raise InputError("a comparison needs at least one scenario and one tuner in 'tuners'.")
    # Every tuner gets the same problem, with a fixed amount of work per run.
    shared_overrides = {**overrides, "plugins": settings.plugins, "tuner": "random", "fixed_work": True}
    configs = [load_scenario(source, **shared_overrides) for source in settings.scenarios]
    plugins = list(dict.fromkeys(plugin for config in configs for plugin in config.registry.extra))
    registry = Registry(plugins)
    tuner_sources = settings.tuners.values() if isinstance(settings.tuners, dict) else settings.tuners
    built_tuners = [build_tuner(source, registry) for source in tuner_sources]
    tuners, specs = [tuner for tuner, _ in built_tuners], [spec for _, spec in built_tuners]
    labels = _make_unique(list(map(str, settings.tuners)) if isinstance(settings.tuners, dict) else specs)
    names = _make_unique([config.scenario.name for config in configs])
    scenarios = [
        _fix_test_trials(replace(config.scenario, name=name), settings)
        for config, name in zip(configs, names, strict=True)
    ]
    budgets = [_list_budgets(settings.budget, scenario) for scenario in scenarios]
    if len(scenarios) * len(tuners) * len(budgets[0]) * settings.repeats > MAX_TUNINGS:
        raise InputError(f"the comparison is over the limit of {MAX_TUNINGS:,} tunings.")
    for scenario, scenario_budgets in zip(scenarios, budgets, strict=True):
        with prefix_errors_with(scenario.name):
            if scenario.target.judged:
                raise InputError("an evaluator's costs are relative, so tuners cannot be compared on them.")
            for tuner, label in zip(tuners, labels, strict=True):
                # The constructor raises the errors that `tune` would.
                TuningSpec(replace(scenario, budget=scenario_budgets[0]), tuner, label, 0, registry)
    directory_names = [
        make_directory_name(scenario.name, compute_run_identity(scenario, settings.seed))
        for scenario in scenarios
    ]
    if out is None:
        is_in_memory = not all(isinstance(source, str | os.PathLike) for source in settings.scenarios)
        out = get_default_directory(
            "compare-" + "-".join(names[:3]), [directory_names, is_in_memory and time.time()]
        )
    return ComparisonPlan(
        scenarios=scenarios,
        labels=labels,
        tuners=tuners,
        tuner_specs=specs,
        budgets=budgets,
        budget_units=list(map(_find_budget_unit, budgets)),
        settings=settings,
        plugins=plugins,
        # A scenario that is not safe to run in parallel sets one worker.
        workers=settings.workers
        or min((config.workers for config in configs if config.workers), default=None),
        output_directory=Path(out).absolute(),
        scenario_directory_names=directory_names,
        scores_file_names=[_make_scores_file_name(scenario, settings) for scenario in scenarios],
        tuner_directory_names=[
            [
                _make_tuner_directory_name(scenario, tuner, label, registry)
                for tuner, label in zip(tuners, labels, strict=True)
            ]
            for scenario in scenarios
        ],
    )


def _make_unique(names: list[str]) -> list[str]:
    """Append " (2)", " (3)" and so on to repeated names."""
    earlier_counts = [names[:index].count(name) for index, name in enumerate(names)]
    return [
        f"{name} ({count + 1})" if count else name for name, count in zip(names, earlier_counts, strict=True)
    ]


def _fix_test_trials(scenario: Scenario, settings: ComparisonSettings) -> Scenario:
    """Set one number of test trials for all budgets, in whole rounds over the instances."""
    instance_count = len(scenario.test.instances or scenario.instances)
    requested_count = settings.test_trials or scenario.test.trials or _DEFAULT_TEST_TRIALS
    trial_count = instance_count * math.ceil(requested_count / instance_count)
    return replace(scenario, test=replace(scenario.test, trials=trial_count))


def _list_budgets(limits: Mapping[str, Any], scenario: Scenario) -> list[Budget]:
    """Return the budgets in ascending order. Each of `limits` is a value or a list of values."""
    if not limits:
        return [scenario.budget]
    values = {
        name: list(limit) if isinstance(limit, Sequence) and not isinstance(limit, str) else [limit]
        for name, limit in limits.items()
    }
    if not all(values.values()):
        raise InputError("a list in the 'budget' is empty.")
    if sum(len(levels) > 1 for levels in values.values()) > 1:
        raise InputError("only one kind of limit in the 'budget' can have several values.")
    budgets = {
        build_from_options(Budget, dict(zip(values, combination, strict=True)))
        for combination in itertools.product(*values.values())
    }
    return sorted(budgets, key=lambda budget: budget.limits)


def _find_budget_unit(budgets: list[Budget]) -> str:
    varying_names = [name for name in _LIMIT_NAMES if len({getattr(budget, name) for budget in budgets}) > 1]
    set_names = [name for name in _LIMIT_NAMES if getattr(budgets[0], name)]
    return (varying_names or set_names or ["runs"])[0]


def _make_scores_file_name(scenario: Scenario, settings: ComparisonSettings) -> str:
    test = [Validator(scenario, settings.seed).compute_identity(), scenario.test.trials, settings.checkpoints]
    digest = compute_fingerprint([test, scenario.objective, scenario.default, scenario.median_random])
    return f"scores-{digest[:8]}.json"


def _make_tuner_directory_name(scenario: Scenario, tuner: Tuner, label: str, registry: Registry) -> str:
    search_identity = compute_search_identity(scenario, tuner, registry.find_tuner_name)
    versions = [version("tunery"), _PROTOCOL_VERSION]
    return make_directory_name(label, [label, search_identity, collect_plugin_code(tuner), versions])
