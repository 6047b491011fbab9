"""The conversion between configs and the numbers that are exchanged with an external tuner.

A choice is its index, and an inactive parameter is NaN. With `relative_dependent`, a parameter whose bounds
depend on other parameters is its relative position in its range, from 0 to 1.
"""

import math
from collections.abc import Callable

import numpy as np

from tunery.plugins.sdk import Config, Numeric, Parameter, Real, Space, Value


def is_dependent(parameter: Parameter) -> bool:
    return isinstance(parameter, Numeric) and parameter.is_dependent


def decode_config(
    space: Space, get_number: Callable[[int], float], *, relative_dependent: bool = True
) -> Config | None:
    """Build the config that an external tuner proposes, or return None if it is forbidden.

    `get_number` is called with the index of each active, tunable parameter, parents first.
    """
    row = np.full((1, len(space)), np.nan)
    values: dict[str, Value] = {}
    for index in space.structure.order:
        parameter, slot = space.parameters[index], space.structure.evaluate_domain(index, row)
        if not slot.active[0]:
            continue
        number = np.array([get_number(index)]) if parameter.size > 1 else np.ravel(slot.low)
        if math.isnan(number[0]):  # after rounding, a parameter can be active here and inactive in the tool
            number = parameter.from_unit(np.array([0.5]), slot.low, slot.high)
        elif relative_dependent and is_dependent(parameter):
            number = parameter.from_unit(number, slot.low, slot.high)
        elif isinstance(parameter, Real) and parameter.digits is not None:
            number = np.round(number, parameter.digits)
        row[:, index] = np.clip(number, slot.low, slot.high) + 0.0  # converts -0.0 to 0.0
        values[parameter.name] = parameter.to_value(float(row[0, index]))
    return space.adapt([values])[0]


def encode_config(space: Space, config: Config, *, relative_dependent: bool = True) -> list[float]:
    """Return one number per parameter: the inverse of `decode_config`."""
    numbers: list[float] = space.encode([config])[0].tolist()
    for index, parameter in enumerate(space):
        if parameter.name in config and not (relative_dependent and is_dependent(parameter)):
            numbers[index] = parameter.to_number(config[parameter.name])
    return numbers
