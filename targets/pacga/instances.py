"""Load an ETC instance from a file or an array, or generate one of the classes of Braun et al."""

import os
import re
from pathlib import Path

import numpy as np

from tunery.plugins.sdk import InputError, Instance, make_unknown_name_error, prefix_errors_with
from tunery.targets.pacga.etc import Etc, check_size, make_etc
from tunery.targets.pacga.etc_file import read_etc
from tunery.targets.pacga.settings import INSTANCE_CLASSES

_TASK_RANGE = {"hi": 3000, "lo": 100}
_MACHINE_RANGE = {"hi": 1000, "lo": 10}
_RECIPE = re.compile(r"(\w+):(\d{1,18})x(\d{1,18}):(\d{1,18})", re.ASCII | re.IGNORECASE)


def generate_etc(instance_class: str, task_count: int, machine_count: int, seed: int) -> Etc:
    """Generate an instance of a class such as `u_c_hihi` by the range-based method."""
    if instance_class not in INSTANCE_CLASSES:
        raise make_unknown_name_error("class", instance_class, INSTANCE_CLASSES)
    check_size(task_count, machine_count)
    # With the class in the seed, two classes never share their random numbers.
    rng = np.random.default_rng([seed, INSTANCE_CLASSES.index(instance_class)])
    _, consistency, heterogeneity = instance_class.split("_")
    base = rng.uniform(1, _TASK_RANGE[heterogeneity[:2]], (task_count, 1))
    times = base * rng.uniform(1, _MACHINE_RANGE[heterogeneity[2:]], (task_count, machine_count))
    if consistency == "c":
        times.sort(axis=1)
    elif consistency == "s":
        times[:, ::2].sort(axis=1)
    return make_etc(times)


def load_etc(instance: Instance) -> Etc:
    value = instance.value
    if isinstance(value, Etc):
        return make_etc(value.times, value.ready)
    if isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.isfile(value)):
        return read_etc(Path(value))
    with prefix_errors_with(instance.name):
        if not isinstance(value, str | None):
            return make_etc(value)
        if recipe := _RECIPE.fullmatch((value or "").strip()):
            return generate_etc(recipe[1].lower(), int(recipe[2]), int(recipe[3]), int(recipe[4]))
        raise InputError("pa-cga needs an ETC file, or a recipe class:size:seed such as 'u_c_hihi:512x16:7'.")
