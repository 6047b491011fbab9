"""Ant colonies for the symmetric travelling salesman problem."""

from collections.abc import Mapping
from typing import Any

from tunery.plugins.sdk import Target, hookimpl
from tunery.targets.ants.aco import AcoTsp
from tunery.targets.ants.acs import AcsTsp


@hookimpl
def tunery_targets() -> Mapping[str, type[Target]]:
    return {"acs-tsp": AcsTsp, "aco-tsp": AcoTsp}


@hookimpl
def tunery_scenarios() -> Mapping[str, Mapping[str, Any]]:
    return {
        "acs-tsp": {
            "description": "Ant Colony System on generated TSP instances of 200 to 400 cities",
            "target": "acs-tsp",
            "instances": _make_recipes(seeds=range(1, 11)),
            "test_instances": _make_recipes(seeds=range(101, 111)),
            "budget": {"runs": 1000},
        },
        "acs-tsp-mini": {
            "description": "Ant Colony System on 80 generated cities, at about 2 ms per run",
            "target": {"name": "acs-tsp", "tours": 1000},
            "instances": [f"{kind}:80:{seed}" for seed in range(1, 11) for kind in ("uniform", "clustered")],
            "test_instances": [
                f"{kind}:80:{seed}" for seed in range(101, 111) for kind in ("uniform", "clustered")
            ],
            "budget": {"runs": 1000},
        },
        "aco-tsp": {
            "description": "Five ant algorithms with local search on 300 to 500 generated cities",
            "target": "aco-tsp",
            "instances": [f"uniform:{300 + 50 * (seed % 5)}:{seed}" for seed in range(1, 21)],
            "test_instances": [f"uniform:{300 + 50 * (seed % 5)}:{seed}" for seed in range(101, 121)],
            "budget": {"runs": 1000},
        },
        "aco-tsp-mini": {
            "description": "Five ant algorithms with local search on 300 generated cities, at about 2 ms per run",
            "target": {"name": "aco-tsp", "work": 250},
            "instances": [f"uniform:300:{seed}" for seed in range(1, 21)],
            "test_instances": [f"uniform:300:{seed}" for seed in range(101, 121)],
            "budget": {"runs": 1000},
        },
    }


def _make_recipes(seeds: range) -> list[str]:
    return [
        f"{kind}:{200 + 50 * (index % 5)}:{seed}"
        for index, seed in enumerate(seeds)
        for kind in ("uniform", "clustered")
    ]
