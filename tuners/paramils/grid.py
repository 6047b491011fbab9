"""The discretised space of ParamILS, and its one-exchange neighbourhood."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tunery.plugins.sdk import (
    Config,
    InputError,
    Numeric,
    Parameter,
    RelativePosition,
    SearchState,
    SearchStateCodec,
    Space,
    Value,
    prefix_errors_with,
)

logger = logging.getLogger("tunery")

type Level = Value | RelativePosition

_MAX_SAMPLING_ATTEMPTS = 30
_RANDOM_WALK_LENGTH = 30
_RELATIVE_TOLERANCE = 1e-12


class GridPoint(NamedTuple):
    """A config, with a state that also keeps the values of its inactive parameters."""

    state: SearchState
    config: Config


class Grid:
    """The levels of each parameter: those of `user_grid`, or else `level_count` evenly spaced ones."""

    def __init__(
        self,
        space: Space,
        default: Config,
        level_count: int,
        user_grid: Mapping[str, Sequence[Any]] | str | None,
    ) -> None:
        self._codec = SearchStateCodec(space)
        user_values = _parse_grid(user_grid) if isinstance(user_grid, str) else user_grid or {}
        user_levels = {name: _parse_levels(space[name], values) for name, values in user_values.items()}
        self.levels = [
            user_levels.get(parameter.name)
            or _discretize_parameter(space, parameter, level_count, default_level)
            for parameter, default_level in zip(space, self._codec.to_state(default), strict=True)
        ]
        self._level_counts = [len(levels) for levels in self.levels]
        self._moves = [
            (index, space.names[index], level) for index, levels in enumerate(self.levels) for level in levels
        ]

    def to_point(self, config: Config) -> GridPoint:
        return GridPoint(self._codec.to_state(config), config)

    def iterate_neighbours(self, point: GridPoint, rng: np.random.Generator) -> Iterator[GridPoint]:
        """Yield the valid points that differ from `point` in one active parameter, in random order."""
        state, config = point
        for move_index in rng.permutation(len(self._moves)).tolist():
            index, name, level = self._moves[move_index]
            if level != state[index] and name in config:
                new_state = (*state[:index], level, *state[index + 1 :])
                new_config = self._codec.to_config(new_state)
                # Two relative positions in a narrow dependent range can give the same value.
                if new_config is not None and new_config[name] != config[name]:
                    yield GridPoint(new_state, new_config)

    def perturb_point(self, point: GridPoint, step_count: int, rng: np.random.Generator) -> GridPoint:
        """Return the end of a random walk of `step_count` steps from `point`."""
        for _ in range(step_count):
            point = next(self.iterate_neighbours(point, rng), point)
        return point

    def sample_point(self, valid_point: GridPoint, rng: np.random.Generator) -> GridPoint:
        """Sample a point uniformly. If nearly all are forbidden, take a random walk from `valid_point`."""
        for _ in range(_MAX_SAMPLING_ATTEMPTS):
            indices = rng.integers(self._level_counts).tolist()
            state = tuple(levels[index] for levels, index in zip(self.levels, indices, strict=True))
            if (config := self._codec.to_config(state)) is not None:
                return GridPoint(state, config)
        # With binary parameters, a walk of fixed length could reach only half of the points.
        return self.perturb_point(valid_point, _RANDOM_WALK_LENGTH + int(rng.integers(2)), rng)


def _discretize_parameter(
    space: Space, parameter: Parameter, level_count: int, default: Level
) -> list[Level]:
    levels: Sequence[Level]
    if isinstance(parameter, Numeric) and parameter.is_dependent:
        levels = [RelativePosition(unit) for unit in np.linspace(0, 1, level_count).tolist()]
    else:
        levels = space.get_levels(parameter.name, level_count)
    if isinstance(default, float) and isinstance(parameter, Numeric):
        # A level that differs from the default by a rounding error must not become a second value.
        levels = [
            default
            if isinstance(level, float) and abs(level - default) <= _RELATIVE_TOLERANCE * abs(level)
            else level
            for level in levels
        ]
    return list(dict.fromkeys([*levels, default] if parameter.has_default else levels))


def _parse_grid(text: str) -> Mapping[str, Sequence[Any]]:
    rows = [part.replace(",", " ").split() for part in text.split(";")]
    return {row[0]: row[1:] for row in rows if row}


def _parse_levels(parameter: Parameter, values: Sequence[Any]) -> list[Level]:
    with prefix_errors_with(f"the grid of '{parameter.name}'"):
        levels: list[Any] = list(dict.fromkeys(map(parameter.parse, values)))
        if not levels:
            raise InputError("it has no values. List some, or omit the parameter.")
        if not isinstance(parameter, Numeric) or parameter.is_dependent:
            return levels
        # Not always a mistake: an earlier stage of a chain may have narrowed the range or fixed the value.
        levels_in_range = [level for level in levels if parameter.low <= level <= parameter.high]
        range_text = f"{parameter.low} to {parameter.high}"
        if parameter.size > 1 and not levels_in_range:
            raise InputError(f"all its values are outside {range_text}.")
        if parameter.size > 1 and len(levels_in_range) < len(levels):
            logger.warning(
                "The grid of '%s' has values outside %s; they are ignored.", parameter.name, range_text
            )
        return levels_in_range
