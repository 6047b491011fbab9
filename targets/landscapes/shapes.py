"""The six landscape shapes. Each defines an excess cost that is zero at its optimum and positive elsewhere."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import Any

#: The normalised distance of each active, relevant parameter from its optimal value, in [-1, 1].
type Offsets = Mapping[str, float]


def hash_to_uniform(text: str) -> float:
    """Hash `text` to a number in (0, 1) that is the same in every process."""
    return ((int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 12) + 0.5) / 2**52


@dataclass(frozen=True)
class ParameterSpec:
    """A parameter. Its domain is a range (of integers, if its bounds are) or a string of one-letter choices."""

    name: str
    domain: tuple[float, float] | str
    default: Any
    best: Any = None  # None if it has no effect
    log: bool = False
    parent: tuple[str, str] | None = None  # active only where that parameter has that value

    @cached_property
    def _choice_offsets(self) -> dict[Any, float]:
        return {
            value: 0.0 if value == self.best else 0.4 + 0.6 * hash_to_uniform(f"{self.name}={value}")
            for value in self.domain
        }

    def compute_offset(self, value: Any) -> float:
        if isinstance(self.domain, str):
            return self._choice_offsets[value]
        low, high = self.domain
        if self.log:
            return math.log(value / self.best) / math.log(high / low)
        return float((value - self.best) / (high - low))


@dataclass(frozen=True)
class Shape:
    description: str
    parameters: Sequence[ParameterSpec]
    compute_excess: Callable[[Offsets], float]
    forbidden: Sequence[str] = ()
    is_timed: bool = False

    def get_active_values(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values of the active parameters, with defaults for those that `config` omits."""
        values: dict[str, Any] = {}
        for parameter in self.parameters:
            if parameter.parent is None or values.get(parameter.parent[0]) == parameter.parent[1]:
                values[parameter.name] = config.get(parameter.name, parameter.default)
        return values

    @cached_property
    def relevant_parameters(self) -> list[ParameterSpec]:
        return [parameter for parameter in self.parameters if parameter.best is not None]

    def compute_offsets(self, config: Mapping[str, Any]) -> Offsets:
        values = self.get_active_values(config)
        return {
            parameter.name: parameter.compute_offset(values[parameter.name])
            for parameter in self.relevant_parameters
            if parameter.name in values
        }

    @property
    def optimum(self) -> dict[str, Any]:
        return self.get_active_values(
            {parameter.name: parameter.best for parameter in self.relevant_parameters}
        )


def _compute_quadratic(offsets: Offsets) -> float:
    """Return a quadratic with geometrically decaying weights, in which each parameter interacts with the next."""
    main_effects = sum(2 * 0.75**index * offset * offset for index, offset in enumerate(offsets.values()))
    return main_effects + sum(0.5 * (a + b) ** 2 for a, b in pairwise(offsets.values()))


def _compute_rastrigin(offsets: Offsets) -> float:
    """Return Rastrigin's function, with about four basins along each parameter."""
    return sum(
        1.5 * offset * offset + 0.12 * (1 - math.cos(8 * math.pi * offset)) for offset in offsets.values()
    )


@cache
def _compute_pair_penalty(first: float, second: float) -> float:
    return 0.15 * hash_to_uniform(f"{first:.6f} with {second:.6f}") if first or second else 0.0


def _compute_categorical_penalty(offsets: Offsets) -> float:
    """Return the sum of a penalty per value and a penalty per pair of adjacent categorical values."""
    main_effects = sum(0.5 * 0.85**index * offset * offset for index, offset in enumerate(offsets.values()))
    choices = [offset for name, offset in offsets.items() if name.startswith("c")]
    return main_effects + sum(_compute_pair_penalty(a, b) for a, b in pairwise(choices))


def _compute_tree_penalty(offsets: Offsets) -> float:
    """Penalise leaving the optimal path, more at a smaller depth. Following it activates more parameters."""
    total = 0.0
    for name, offset in offsets.items():
        if not name.startswith("branch"):
            total += 1.5 * offset * offset
        elif offset:
            total += 0.15 * (5 - int(name[-1])) + 0.2 * offset
    return total


def _make_tree_parameters() -> list[ParameterSpec]:
    parameters = [ParameterSpec("shared", (0.0, 1.0), 0.2, 0.62)]
    parent = None
    for depth, (best, default) in enumerate(zip("cbac", "acba", strict=True), start=1):
        branch = f"branch{depth}"
        parameters.append(ParameterSpec(branch, "abc", default, best, parent=parent))
        for choice in "abc":
            name = f"{choice}{depth}"
            parameters.append(
                ParameterSpec(
                    name,
                    (0.0, 1.0),
                    0.5,
                    round(0.05 + 0.9 * hash_to_uniform(name), 2),
                    parent=(branch, choice),
                )
            )
        parent = (branch, best)
    return parameters


def _make_categorical_parameters() -> list[ParameterSpec]:
    sizes = (4, 6, 3, 5, 2, 6, 4, 3, 5, 2)
    return [
        ParameterSpec(
            f"c{index}", "abcdef"[:size], "a", "abcdef"[int(size * hash_to_uniform(f"best c{index}"))]
        )
        for index, size in enumerate(sizes, start=1)
    ]


def _make_sparse_parameters() -> list[ParameterSpec]:
    best = {7: 0.83, 16: 0.12, 23: 0.71, 34: 0.29}
    return [
        ParameterSpec(f"x{index}", "abcd", "a")
        if index % 5 == 0
        else ParameterSpec(f"x{index}", (0.0, 1.0), 0.5, best.get(index))
        for index in range(1, 41)
    ]


SHAPES = {
    "smooth": Shape(
        "A smooth valley in 8 coupled numeric parameters",
        [
            ParameterSpec("x1", (0.0, 1.0), 0.5, 0.81),
            ParameterSpec("x2", (-5.0, 5.0), 0.0, 1.9),
            ParameterSpec("rate", (1e-4, 1.0), 0.01, 0.0007, log=True),
            ParameterSpec("count", (1, 100), 50, 23),
            ParameterSpec("x3", (0.0, 1.0), 0.5, 0.36),
            ParameterSpec("size", (2, 512), 32, 150, log=True),
            ParameterSpec("x4", (0.0, 10.0), 5.0, 8.8),
            ParameterSpec("x5", (0.0, 1.0), 0.5, 0.14),
        ],
        _compute_quadratic,
    ),
    "multimodal": Shape(
        "About four basins along each of 6 real parameters",
        [
            ParameterSpec(f"x{index}", (0.0, 1.0), 0.5, best)
            for index, best in enumerate((0.79, 0.21, 0.64, 0.12, 0.87, 0.31), start=1)
        ],
        _compute_rastrigin,
    ),
    "categorical": Shape(
        "10 interacting categorical parameters and 2 real ones",
        [
            *_make_categorical_parameters(),
            ParameterSpec("x1", (0.0, 1.0), 0.5, 0.18),
            ParameterSpec("x2", (0.0, 1.0), 0.5, 0.77),
        ],
        _compute_categorical_penalty,
    ),
    "conditional": Shape(
        "17 parameters in a tree of conditions, with the optimum four choices deep",
        _make_tree_parameters(),
        _compute_tree_penalty,
        forbidden=["branch2 == 'a' and shared > 0.8"],
    ),
    "heavy-tailed": Shape(
        "Simulated log-normal run times with a cutoff, in 8 mixed parameters",
        [
            ParameterSpec("decay", (0.5, 1.0), 0.75, 0.93),
            ParameterSpec("heuristic", "abcd", "a", "c"),
            ParameterSpec("restarts", (10, 10_000), 300, 45, log=True),
            ParameterSpec("noise", (0.0, 1.0), 0.5, 0.17),
            ParameterSpec("phase", "abc", "b", "b"),
            ParameterSpec("growth", (1.0, 4.0), 2.0, 3.1),
            ParameterSpec("depth", (1, 20), 10, 6),
            ParameterSpec("keep", (0.0, 1.0), 0.5, 0.72),
        ],
        lambda offsets: 4 * math.log1p(_compute_quadratic(offsets) / 2),
        is_timed=True,
    ),
    "irrelevant": Shape(
        "40 parameters, of which 4 matter",
        _make_sparse_parameters(),
        lambda offsets: 1.5 * _compute_quadratic(offsets),
    ),
}
