"""PA-CGA, the parallel asynchronous cellular GA of Pinel, Danoy and Bouvry, on grid scheduling."""

from collections.abc import Mapping
from typing import Any

from tunery.plugins.sdk import Target, hookimpl
from tunery.targets.pacga.settings import INSTANCE_CLASSES
from tunery.targets.pacga.target import PaCga

__all__ = ["PaCga"]


@hookimpl
def tunery_targets() -> Mapping[str, type[Target]]:
    return {"pa-cga": PaCga}


@hookimpl
def tunery_scenarios() -> Mapping[str, Mapping[str, Any]]:
    return {
        "pa-cga": {
            "description": "A cellular GA on generated scheduling instances of Braun's twelve classes.",
            "target": "pa-cga",
            "instances": [f"{name}:512x16:1" for name in INSTANCE_CLASSES],
            "test_instances": [f"{name}:512x16:2" for name in INSTANCE_CLASSES],
            "budget": {"runs": 1000},
        },
        "pa-cga-mini": {
            "description": "A cellular GA on 128 tasks and 8 machines, at about 2 ms per run.",
            "target": {"name": "pa-cga", "offspring": 10_000},
            "instances": [f"{name}:128x8:1" for name in INSTANCE_CLASSES],
            "test_instances": [f"{name}:128x8:2" for name in INSTANCE_CLASSES],
            "budget": {"runs": 1000},
        },
    }
