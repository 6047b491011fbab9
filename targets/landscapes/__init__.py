"""Synthetic landscapes for research on tuners. Their optima are known, and a run takes microseconds."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from tunery.plugins.sdk import Target, hookimpl
from tunery.targets.landscapes.shapes import SHAPES
from tunery.targets.landscapes.target import CUTOFF, Landscape

__all__ = ["TEST_INSTANCES", "TRAINING_INSTANCES", "Landscape"]

TRAINING_INSTANCES = range(20)
TEST_INSTANCES = range(100, 120)


@hookimpl
def tunery_targets() -> Mapping[str, type[Target]]:
    return {"landscape": Landscape}


@hookimpl
def tunery_scenarios() -> Mapping[str, Mapping[str, Any]]:
    return {
        name: {
            "description": shape.description,
            "target": {"name": "landscape", "shape": name},
            "instances": list(TRAINING_INSTANCES),
            "test_instances": list(TEST_INSTANCES),
            "budget": {"runs": 1000},
            "cutoff": CUTOFF if shape.is_timed else None,
            "best_known": _compute_best_known_cost(name),
        }
        for name, shape in SHAPES.items()
    }


@cache
def _compute_best_known_cost(shape: str) -> float:
    landscape = Landscape(shape)
    return landscape.expected(landscape.optimum, TEST_INSTANCES)
