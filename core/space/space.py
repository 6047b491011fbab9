"""The search space: parameters with their conditions and forbidden clauses.

Arrays of numbers and of unit coordinates (see `parameters`) have shape (configs, parameters), with NaN for an
inactive parameter.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tunery.core.config import Config, Value
from tunery.core.errors import SpaceError, prefix_errors_with, suggest_name
from tunery.core.space.dependency_graph import ColumnGenerator, ConfigBatch, Structure
from tunery.core.space.designs import SamplingMethod
from tunery.core.space.fixing import fix_parameter
from tunery.core.space.grid import build_grid, compute_levels
from tunery.core.space.parameters import Choice, Numeric, Parameter, ParameterBound
from tunery.core.space.sampling import sample_valid_numbers
from tunery.core.stats.ranking import Floats

MAX_PARAMETERS = 10_000
MAX_GRID_SIZE = 1_000_000
_DEFAULT_LEVEL_COUNT = 5
_DEFAULT_CANDIDATE_COUNT = 1000
_MAX_DISTINCT_ATTEMPTS = 6
#: Limits on the elements, configs times parameters, of one array.
_MAX_ENUMERATION_ELEMENTS = 10_000_000
_MAX_RESAMPLING_ELEMENTS = 200_000

type _BoundsByIndex = dict[int, tuple[ParameterBound, ParameterBound]]


class Space:
    """A search space: parameters, the conditions that activate them, and forbidden combinations.

    A space iterates over its parameters, and `space[name]` returns one. Its methods return only valid configs,
    which hold exactly the active parameters. Coordinate `j` of the unit cube belongs to `parameters[j]`, on
    that parameter's own linear or log scale.

    Args:
        parameters: The parameters, in any order: a condition or a bound may read a later one.
        forbidden: Expressions such as `'mode == "slow" & size > 90'`. A config is invalid if one is true.

    Attributes:
        parameters: The parameters, in declared order.
        names: Their names.
        forbidden: The forbidden clauses.
        tunable: The parameters that have more than one value.
        default: The declared defaults, with the middle of the domain where none is declared. If that config
            is forbidden, a valid one near it that keeps the declared defaults.
        structure: The dependency graph, with the parsed conditions, bounds and clauses.

    Raises:
        SpaceError: The space is empty or over `MAX_PARAMETERS`, a name is repeated, an expression is invalid,
            the dependencies have a cycle, the defaults are invalid, or no valid config is found.
    """

    def __init__(self, parameters: Iterable[Parameter], forbidden: Iterable[str] | str = ()) -> None:
        # The fingerprint of a user's target that refers to a Space includes the names and values of these
        # attributes and those of its Structure. After a change to them, stored results would not resume.
        self.parameters = tuple(parameters)
        self.forbidden = (forbidden,) if isinstance(forbidden, str) else tuple(forbidden)
        if not all(isinstance(parameter, Parameter) for parameter in self.parameters):
            raise SpaceError("a space takes a list of parameters, such as [Real('x', 0, 1)].")
        if not self.parameters:
            raise SpaceError("the space is empty. Declare at least one parameter.")
        if len(self.parameters) > MAX_PARAMETERS:
            raise SpaceError(f"the space is over the limit of {MAX_PARAMETERS:,} parameters.")
        self.names = tuple(parameter.name for parameter in self.parameters)
        self._by_name = dict(zip(self.names, self.parameters, strict=True))
        if len(self._by_name) < len(self.names):
            duplicate = Counter(self.names).most_common(1)[0][0]
            raise SpaceError(f"the parameter '{duplicate}' is declared twice.")
        self.structure = Structure(self.parameters, self.forbidden)
        self.tunable = tuple(parameter for parameter in self.parameters if parameter.size > 1)
        #: The unit coordinates of a valid config, at which the sampler's random walks start.
        self._anchor: Floats | None = None
        #: The cache of `enumerate`: all valid configs, and the largest limit that it has tried.
        self._everything: list[Config] | None = None
        self._known_to_exceed = 0
        self.default = self._find_default()
        self._anchor = self.encode([self.default], inactive=0.5)[0]

    def __len__(self) -> int:
        return len(self.parameters)

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self.parameters)

    def __getitem__(self, name: str) -> Parameter:
        if name not in self._by_name:
            raise SpaceError(f"unknown parameter '{name}'. {suggest_name(name, self.names)}")
        return self._by_name[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.to_data() == other.to_data()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"Space({list(self.parameters)!r}, forbidden={list(self.forbidden)!r})"

    # Configs from values

    def config(self, values: Mapping[str, object], *, in_range: bool = True) -> Config:
        """Validate values and return their config. Missing values take defaults; inactive ones are dropped.

        Args:
            values: Values, or their text, by parameter name.
            in_range: If False, a number may be outside its tuning range, within the parameter's `limits`.

        Returns:
            The config.

        Raises:
            SpaceError: A name is unknown, a value is outside its domain, or the config is forbidden.
        """
        parsed = {name: self._parse_value(name, value) for name, value in values.items()}
        bounds: _BoundsByIndex = {}
        batch = self._fill_defaults([parsed], bounds)
        for index, parameter in enumerate(self.parameters):
            if isinstance(parameter, Numeric) and not math.isnan(number := batch.numbers[0, index]):
                low, high = (
                    np.ravel(bound)[0] for bound in (bounds[index] if in_range else parameter.limits)
                )
                if not low <= number <= high:
                    value = parameter.to_value(float(number))
                    raise SpaceError(f"parameter '{parameter.name}': {value} is outside {low:g} to {high:g}.")
        config = self._to_configs(batch.numbers)[0]
        if not batch.valid[0]:
            cause = self.structure.constraints[int(batch.broken[0].argmax())].text
            raise SpaceError(f"the config {config} is invalid: {cause}.")
        return config

    def restore_config(self, values: Mapping[str, Value]) -> Config:
        """Return the config of values that are known to be valid, such as stored ones, without validation.

        Args:
            values: The value of each active parameter.

        Returns:
            The config, with its keys in declared order.
        """
        return Config({name: values[name] for name in self.names if name in values})

    def adapt(self, partial: Sequence[Mapping[str, Value]]) -> list[Config | None]:
        """Repair partial configs: fill in defaults, drop inactive values and clip numbers to their ranges.

        Args:
            partial: Values by parameter name, for each config. Names outside the space are ignored.

        Returns:
            For each item its config, or None if that is forbidden.
        """
        return self._to_configs_or_none(self._fill_defaults(partial))

    def get_value_or_default(self, name: str, config: Config) -> Value:
        """Return a parameter's value in a config, with a fallback if it is inactive there.

        Args:
            name: The name of the parameter.
            config: A config of this space.

        Returns:
            The value in `config`; else the declared default; else the middle of a range or the first choice.
        """
        if name in config:
            return config[name]  # type: ignore[no-any-return]
        return self[name].default if self[name].has_default else self.get_levels(name, 1)[0]

    def _parse_value(self, name: str, value: object) -> Value:
        parameter = self[name]
        with prefix_errors_with(f"parameter '{name}'"):
            return parameter.parse(value)

    def _fill_defaults(
        self, partial: Sequence[Mapping[str, Value]], bounds: _BoundsByIndex | None = None
    ) -> ConfigBatch:
        """Build a batch from partial configs, with defaults for the missing values.

        Numbers are clipped to their bounds, unless the caller passes `bounds` to collect and check them.
        """
        numbers = self._to_numbers(partial)

        def generate_column(index: int, low: ParameterBound, high: ParameterBound) -> Floats:
            parameter, column = self.parameters[index], numbers[:, index]
            if (is_missing := np.isnan(column)).any():
                if parameter.has_default:
                    default = float(parameter.to_number(parameter.default))
                    fallback = np.clip(np.full(len(column), default), low, high)
                else:
                    fallback = parameter.from_unit(np.full(len(column), 0.5), low, high)
                column = np.where(is_missing, fallback, column)
            if bounds is None:
                return np.minimum(np.maximum(column, low), high)
            bounds[index] = low, high
            return column

        return self.structure.build_batch(len(numbers), generate_column)

    def _find_default(self) -> Config:
        declared = {parameter.name: parameter.default for parameter in self if parameter.has_default}
        for parameter in self:
            if isinstance(parameter, Numeric) and parameter.has_default and not parameter.is_dependent:
                low, high, value = map(
                    parameter.to_number, (parameter.low, parameter.high, parameter.default)
                )
                if not low <= value <= high:
                    raise SpaceError(
                        f"parameter '{parameter.name}': the default {parameter.default} is outside "
                        f"{parameter.low} to {parameter.high}."
                    )
        try:
            return self.config(declared)
        except SpaceError as error:
            if len(declared) == len(self):
                raise SpaceError(f"the defaults cannot be used: {error}") from None
        # The centre is forbidden. Take the nearest sample that is valid with the declared defaults.
        samples = self.sample(_DEFAULT_CANDIDATE_COUNT, np.random.default_rng(0))
        distances = np.abs(self.encode(samples, inactive=0.5) - 0.5).sum(axis=1)
        with prefix_errors_with("the defaults cannot be used"):
            candidates = [{**samples[index], **declared} for index in np.argsort(distances, kind="stable")]
            return self.config(candidates[int(self._fill_defaults(candidates).valid.argmax())])

    # The unit cube

    def encode(self, configs: Sequence[Mapping[str, Value]], inactive: float = math.nan) -> Floats:
        """Map configs to points of the unit cube. A discrete value maps to the middle of its interval.

        Args:
            configs: Valid configs.
            inactive: The coordinate of an inactive parameter.

        Returns:
            An array of shape (configs, parameters).
        """
        unit = self._to_unit(self._to_numbers(configs))
        return np.where(np.isnan(unit), inactive, unit)

    def decode(self, unit: Floats) -> list[Config | None]:
        """Map points of the unit cube to configs.

        Args:
            unit: An array of shape (points, parameters). Coordinates are clipped to [0, 1]; NaN means 0.5.

        Returns:
            For each point its config, or None if that is forbidden.
        """
        points = np.asarray(unit, dtype=float).reshape(-1, len(self))
        return self.build(len(points), lambda index, low, high: points[:, index])

    def snap(self, unit: Floats) -> Floats:
        """Round points to those of their configs: `encode(decode(unit))`, without creating the configs.

        Args:
            unit: An array of shape (points, parameters). Coordinates are clipped to [0, 1]; NaN means 0.5.

        Returns:
            An array of the same shape, with NaN for an inactive parameter and for all of a forbidden point.
        """
        batch = self.structure.from_unit(np.clip(np.where(np.isnan(unit), 0.5, unit), 0.0, 1.0))
        return np.where(batch.valid[:, None], self._to_unit(batch.numbers), np.nan)

    def build(self, count: int, draw: ColumnGenerator) -> list[Config | None]:
        """Build configs one parameter at a time, for a sampler that needs the evaluated dependent bounds.

        Args:
            count: The number of configs.
            draw: Called as `draw(index, low, high)` for each parameter, parents first. It returns `count`
                unit coordinates, which are clipped to [0, 1]; NaN means 0.5.

        Returns:
            Each config, or None if it is forbidden.
        """

        def generate_column(index: int, low: ParameterBound, high: ParameterBound) -> Floats:
            unit = np.minimum(np.maximum(draw(index, low, high), 0.0), 1.0)
            return self.parameters[index].from_unit(np.where(np.isnan(unit), 0.5, unit), low, high)

        return self._to_configs_or_none(self.structure.build_batch(count, generate_column))

    def _to_unit(self, numbers: Floats) -> Floats:
        unit = np.empty_like(numbers)

        def encode_column(index: int, low: ParameterBound, high: ParameterBound) -> Floats:
            unit[:, index] = self.parameters[index].to_unit(numbers[:, index], low, high)
            return numbers[:, index]

        self.structure.build_batch(len(numbers), encode_column)
        return unit

    def _to_numbers(self, configs: Sequence[Mapping[str, Value]]) -> Floats:
        rows = [
            [
                each.to_number(config[each.name]) if each.name in config else math.nan
                for each in self.parameters
            ]
            for config in configs
        ]
        return np.array(rows, dtype=float).reshape(len(rows), len(self))

    def _to_configs(self, numbers: Floats) -> list[Config]:
        converters = [(parameter.name, parameter.to_value) for parameter in self.parameters]
        return [
            Config(
                {
                    name: to_value(number)
                    for (name, to_value), number in zip(converters, row, strict=True)
                    if number == number  # false for NaN, and faster than math.isnan
                }
            )
            for row in numbers.tolist()
        ]

    def _to_configs_or_none(self, batch: ConfigBatch) -> list[Config | None]:
        pairs = zip(self._to_configs(batch.numbers), batch.valid.tolist(), strict=True)
        return [config if is_valid else None for config, is_valid in pairs]

    # Sampling and enumeration

    def sample(
        self, count: int, rng: np.random.Generator, method: SamplingMethod = "uniform"
    ) -> list[Config]:
        """Sample valid configs with replacement. `sample_distinct` avoids duplicates.

        Args:
            count: The number of configs.
            rng: The source of randomness; in a tuner, `engine.rng`.
            method: "uniform", "sobol" (a randomly shifted Sobol sequence) or "latin" (a Latin hypercube).
                Uniform samples replace the forbidden points of a design.

        Returns:
            Exactly `count` configs.

        Raises:
            InputError: `method` is unknown.
        """
        return self._to_configs(sample_valid_numbers(self.structure, count, rng, method, self._anchor))

    def sample_distinct(
        self,
        count: int,
        rng: np.random.Generator,
        method: SamplingMethod = "uniform",
        exclude: Iterable[Config] = (),
    ) -> list[Config]:
        """Sample valid configs without replacement.

        Args:
            count: The number of configs.
            rng: The source of randomness; in a tuner, `engine.rng`.
            method: As in `sample`. Uniform samples replace the duplicates.
            exclude: The configs to exclude, such as those that were already evaluated.

        Returns:
            `count` configs, or fewer if no more are found. The list is empty once a small space is exhausted.

        Raises:
            InputError: `method` is unknown.
        """
        excluded = set(exclude)
        selected: dict[Config, None] = {}  # an ordered set
        for attempt in range(_MAX_DISTINCT_ATTEMPTS):
            if len(selected) >= count:
                break
            all_configs = self.enumerate(4 * (count + len(excluded))) if attempt == 1 else None
            if all_configs is not None:
                candidates = [all_configs[index] for index in rng.permutation(len(all_configs))]
            elif attempt == 0:
                candidates = self.sample(count, rng, method)
            else:
                # A batch costs little more than one config, so the batch size grows with each attempt.
                batch_size = min((count + 16) * 3**attempt, _MAX_RESAMPLING_ELEMENTS // len(self))
                candidates = self.sample(max(count, batch_size), rng)
            selected |= {config: None for config in candidates if config not in excluded}
            if all_configs is not None:
                break
        return list(selected)[:count]

    def enumerate(self, limit: int) -> list[Config] | None:
        """List all valid configs of a small discrete space.

        Args:
            limit: The maximum number of configs.

        Returns:
            The configs, or None if there are more than `limit`, or too many to hold in memory.
        """
        if self._everything is None and limit > self._known_to_exceed:
            # Forbidden configs are removed only from the complete grid, so it may be larger than `limit`.
            max_grid_size = 16 * limit + 1000 if self.structure.constraints else limit
            root_sizes = [
                float(parameter.size)
                for parameter, parents in zip(self, self.structure.parents, strict=True)
                if not parents
            ]
            if math.prod(root_sizes) <= max_grid_size:
                max_grid_size = min(max_grid_size, _MAX_ENUMERATION_ELEMENTS // len(self))
                self._everything = self._build_grid(lambda index: None, max_grid_size)
            self._known_to_exceed = limit
        if self._everything is None or len(self._everything) > limit:
            return None
        return list(self._everything)

    def grid(self, levels: int | Mapping[str, int] = _DEFAULT_LEVEL_COUNT) -> list[Config]:
        """Build the full factorial grid of all choices and evenly spaced values of each numeric range.

        Args:
            levels: The number of values per range, including both bounds; or that number by parameter name,
                with 5 for the others.

        Returns:
            The valid configs of the grid, without duplicates.

        Raises:
            SpaceError: The grid has more than 1,000,000 configs.
        """
        counts = dict.fromkeys(self.names, levels) if isinstance(levels, int) else levels
        configs = self._build_grid(
            lambda index: counts.get(self.names[index], _DEFAULT_LEVEL_COUNT), MAX_GRID_SIZE
        )
        if configs is None:
            raise SpaceError(f"the grid is over the limit of {MAX_GRID_SIZE:,} configs. Use fewer levels.")
        return configs

    def _build_grid(self, get_level_count: Callable[[int], int | None], max_size: int) -> list[Config] | None:
        numbers = build_grid(self.structure, get_level_count, max_size)
        return None if numbers is None else list(dict.fromkeys(self._to_configs(numbers)))

    def get_levels(self, name: str, count: int, around: Mapping[str, Value] | None = None) -> list[Value]:
        """Return evenly spaced values of a range, including both bounds, or all values of a choice.

        Args:
            name: The name of the parameter.
            count: The maximum number of values of a range. With 1, the result is the middle.
            around: The config in which a dependent range is evaluated; by default, `default`.

        Returns:
            The distinct values, in ascending or listed order.

        Raises:
            SpaceError: `name` is unknown.
        """
        parameter, index = self[name], self.structure.position[name]
        low, high = self.structure.bounds[index]
        if not isinstance(low, int | float) or not isinstance(high, int | float):
            domain = self.structure.evaluate_domain(index, self._to_numbers([around or self.default]))
            low, high = float(np.ravel(domain.low)[0]), float(np.ravel(domain.high)[0])
        return [parameter.to_value(number) for number in compute_levels(parameter, count, low, high).tolist()]

    def neighbours(self, config: Config, levels: int = 7) -> list[Config]:
        """List the one-exchange neighbourhood: the valid configs that change one active parameter.

        A parameter that the change activates takes its default. One whose range moves is clipped to it.

        Args:
            config: A valid config.
            levels: The number of evenly spaced values to try for each numeric range.

        Returns:
            The distinct neighbours, without `config` itself.
        """
        candidates = [
            {**config, name: value}
            for name in config
            for value in self.get_levels(name, levels, config)
            if value != config[name]
        ]
        neighbours = dict.fromkeys(self.adapt(candidates))
        return [neighbour for neighbour in neighbours if neighbour is not None and neighbour != config]

    # Conversion

    def fix(self, values: Mapping[str, object]) -> Space:
        """Return a copy of the space in which some parameters have a single value.

        The fixed parameters stay in its configs while they are active, and are not in its `tunable`.

        Args:
            values: The value, or its text, by parameter name.

        Returns:
            The new space.

        Raises:
            SpaceError: A name or a value is invalid, or no valid config is left.
        """
        parameters, forbidden = list(self.parameters), list(self.forbidden)
        for name, raw_value in values.items():
            value = self._parse_value(name, raw_value)
            parameters, forbidden = fix_parameter(parameters, forbidden, self.structure.position[name], value)
        return Space(parameters, forbidden)

    def to_data(self) -> dict[str, Any]:
        """Convert the space to the plain data that `load_space` reads. It omits the parameters' `limits`.

        Returns:
            A dict with the keys `parameters` and `forbidden`, as in a TOML scenario.
        """
        entries = {}
        for parameter in self.parameters:
            entry = {
                field.name: value
                for field in dataclasses.fields(parameter)
                if field.name not in ("name", "limits")
                and (value := getattr(parameter, field.name)) is not field.default
            }
            if isinstance(parameter, Choice):
                entry["values"] = list(parameter.values)
            else:
                entry["range"] = [entry.pop("low"), entry.pop("high")]
            entries[parameter.name] = {"type": parameter.kind, **entry}
        return {"parameters": entries, "forbidden": list(self.forbidden)}
