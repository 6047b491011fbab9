"""The rule from an instance's features to a config: a network with one hidden layer, stored as plain numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tunery.plugins.sdk import Categorical, Floats, InputError, Space, load_space, select_required_features

#: A feature whose training range spans more than this ratio is scaled logarithmically.
_MIN_LOG_SCALE_RATIO = 20


def to_network_outputs(space: Space, points: Floats) -> Floats:
    """Encode points as training targets: -1 to 1 for an ordered parameter, and one-hot for a categorical one."""
    return np.hstack(
        [
            np.eye(parameter.size)[(column * parameter.size).astype(int)]
            if isinstance(parameter, Categorical)
            else 2 * column[:, None] - 1
            for parameter, column in zip(space, points.T, strict=True)
        ]
    )


def _from_network_outputs(space: Space, outputs: Floats) -> Floats:
    """Decode one row of outputs as a point of the unit cube."""
    widths = [parameter.size if isinstance(parameter, Categorical) else 1 for parameter in space]
    if sum(widths) != len(outputs):
        raise ValueError(f"expected {sum(widths)} network outputs, got {len(outputs)}")
    return np.array(
        [
            (part.argmax() + 0.5) / parameter.size
            if isinstance(parameter, Categorical)
            else (part[0] + 1) / 2
            for parameter, part in zip(space, np.split(outputs, np.cumsum(widths)[:-1]), strict=True)
        ]
    )


def scale_features(values: Floats, lows: ArrayLike, highs: ArrayLike) -> Floats:
    """Clip features to their training ranges, and map those ranges to [-1, 1]."""
    lows, highs = np.asarray(lows, dtype=float), np.asarray(highs, dtype=float)
    is_log_scaled = (lows > 0) & (highs > _MIN_LOG_SCALE_RATIO * lows)

    def apply_log(array: Floats) -> Floats:
        return np.where(is_log_scaled, np.log(np.where(is_log_scaled, array, 1)), array)

    offsets = apply_log(np.clip(values, lows, highs)) - apply_log(lows)
    return np.asarray(2 * offsets / (apply_log(highs) - apply_log(lows)) - 1)


@dataclass(frozen=True)
class NetworkRule:
    """Predicts a config with the network. `fallback`, the single best config, replaces a forbidden prediction."""

    kind: ClassVar[str] = "neural-network"
    features: list[str]
    lows: list[float]
    highs: list[float]
    #: Those of the hidden layer, whose activation is tanh, and those of the output layer.
    weights: list[list[list[float]]]
    biases: list[list[float]]
    space: dict[str, Any]
    fallback: dict[str, Any]

    def choose(self, features: Mapping[str, float]) -> Mapping[str, Any]:
        space, values = load_space(self.space), select_required_features(features, self.features)
        try:
            hidden = np.tanh(scale_features(values, self.lows, self.highs) @ self.weights[0] + self.biases[0])
            point = _from_network_outputs(space, hidden @ self.weights[1] + self.biases[1])
        except ValueError, IndexError:
            raise InputError("the shapes of the rule's weights do not fit its features and space.") from None
        return space.decode(point)[0] or self.fallback

    def explain(self, features: Mapping[str, float]) -> str:
        text = f"The network chose this config from {len(self.features)} of the instance's features."
        ranges = zip(self.features, self.lows, self.highs, strict=True)
        if clipped_names := [name for name, low, high in ranges if not low <= features[name] <= high]:
            text += f" Outside the training range, and so clipped to it: {', '.join(clipped_names)}."
        return text
