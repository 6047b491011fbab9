"""The runs of an experiment, in the form that phases 3 to 5 take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tunery.plugins.sdk import (
    Categorical,
    Choice,
    Config,
    Floats,
    Goal,
    Indices,
    InputError,
    Integer,
    Parameter,
    Real,
    Space,
    parse_goals,
    prefix_errors_with,
    with_penalties,
)
from tunery.tuners.doe.factors import Factors, Mask
from tunery.tuners.doe.tables import get_column, read_group_codes, read_numbers


class Treatments(NamedTuple):
    """The distinct configs of an experiment, and each run's index among them."""

    configs: list[Config]
    indices: Indices


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of an experiment. Create it with `read_runs`.

    Attributes:
        factors: The parameters as coded factors.
        goals: The responses, with their directions, limits and weights.
        configs: The config of each run.
        blocks: The block of each run: its instance, numbered from 0.
        responses: The values of each response by metric, with NaN for a failure without a penalty cost.
        is_failed: Whether each run failed, even if a response holds its penalty; False if that is unknown.
    """

    factors: Factors
    goals: Sequence[Goal]
    configs: Sequence[Config]
    blocks: Indices
    responses: Mapping[str, Floats]
    is_failed: Mask | bool = False

    def __len__(self) -> int:
        return len(self.configs)

    @cached_property
    def treatments(self) -> Treatments:
        """The distinct configs, in the order of their first runs."""
        index_by_config: dict[Config, int] = {}
        indices = [index_by_config.setdefault(config, len(index_by_config)) for config in self.configs]
        return Treatments(list(index_by_config), np.array(indices))

    @cached_property
    def points(self) -> Floats:
        """The coded point of each run, of shape (runs, factors)."""
        return self.factors.encode(self.treatments.configs)[self.treatments.indices]

    def find_missing(self, goal: Goal) -> Mask:
        """Return a mask of the runs without a finite value of the response `goal`."""
        return ~np.isfinite(self.responses[goal.metric])

    def impute_response(self, goal: Goal) -> Floats:
        """Return the values of the response `goal`, with failures imputed."""
        return impute_failures(self.responses[goal.metric], goal)

    @property
    def bounded_goals(self) -> list[Goal]:
        """The goals with limits: the user's, or else the range of the successful runs.

        Penalties are excluded: relative to one, all successes would have a desirability near 1.
        """
        return [
            goal.with_limits(np.where(self.is_failed, np.nan, self.responses[goal.metric]))
            for goal in self.goals
        ]


def impute_failures(values: Floats, goal: Goal | None = None) -> Floats:
    """Replace non-finite `values` by one that is worse for `goal` than all others; without a goal, higher."""
    sign = goal.sign if goal else 1.0
    finite = values[np.isfinite(values)]
    if goal and goal.target is not None and finite.size and goal.target > (finite.min() + finite.max()) / 2:
        sign = -1.0  # the low end is further from the target
    return sign * with_penalties(np.where(np.isfinite(values), sign * values, np.inf))


def read_runs(
    table: pd.DataFrame,
    parameters: Space | Sequence[str],
    responses: str | Sequence[str | Goal] = "cost",
    instance: str | None = "instance",
) -> Runs:
    """Read the runs of an experiment from a data frame.

    Args:
        table: One row per run. An empty cell is an inactive parameter or the response of a failed run.
        parameters: A space, or the names of columns. A column's range or categories are those in the table.
        responses: The response columns, each as `METRIC[:min|:max|:TARGET][@LOW..HIGH][*WEIGHT]`.
        instance: The column that defines the blocks; None for an experiment without blocks.

    Returns:
        The input of `screen_parameters` and `fit_surface`.

    Raises:
        InputError: If the table is empty, a column is missing, a cell is invalid or no parameter varies.
    """
    if table.empty:
        raise InputError("the table has no runs.")
    goals = parse_goals(responses)
    space = parameters if isinstance(parameters, Space) else _infer_space(table, parameters)
    factors = Factors(space)
    if not len(factors):
        raise InputError("no parameter has more than one value.")
    columns = [
        [None if pd.isna(cell) else cell for cell in get_column(table, name).tolist()]
        for name in factors.names
    ]
    configs_by_row: dict[tuple[Any, ...], Config] = {}
    configs = []
    for label, row in zip(table.index, zip(*columns, strict=True), strict=True):
        if row not in configs_by_row:
            with prefix_errors_with(f"row {label}"):
                configs_by_row[row] = _parse_config(space, dict(zip(factors.names, row, strict=True)))
        configs.append(configs_by_row[row])
    blocks = np.zeros(len(table), np.intp) if instance is None else read_group_codes(table, instance)
    values = {goal.metric: read_numbers(table, goal.metric) for goal in goals}
    return Runs(factors, goals, configs, blocks, values)


def _parse_config(space: Space, cells: Mapping[str, Any]) -> Config:
    values = {name: cell for name, cell in cells.items() if cell is not None or _allows_none(space[name])}
    config = space.config(values)
    if missing := [name for name in cells if name in config and name not in values]:
        raise InputError(f"'{missing[0]}' is empty. If it is conditional, pass a Space with its condition.")
    return config


def _allows_none(parameter: Parameter) -> bool:
    return isinstance(parameter, Choice) and None in parameter.values


def _infer_space(table: pd.DataFrame, names: Sequence[str]) -> Space:
    return Space(_infer_parameter(table, name) for name in names)


def _infer_parameter(table: pd.DataFrame, name: str) -> Parameter:
    cells = get_column(table, name).dropna()
    if cells.dtype.kind not in "iuf" or cells.empty:
        return Categorical(name, cells.drop_duplicates().tolist())
    parameter_type = Real if cells.dtype.kind == "f" else Integer
    return parameter_type(name, cells.min().item(), cells.max().item())
