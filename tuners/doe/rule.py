"""The nearest-centroid rule that maps an instance to its cluster's config."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from tunery.plugins.sdk import InputError, select_required_features


@dataclass(frozen=True)
class ClusterRule:
    """Chooses the config of the nearest cluster centre. Results store the fields under these names.

    Attributes:
        features: The names of the features.
        lows: The minimum of each feature; a value is normalised as (value - low) / span.
        spans: The range of each feature.
        centres: The centre of each cluster, in normalised features.
        configs: The config of each cluster.
    """

    kind: ClassVar[str] = "nearest-cluster"
    features: list[str]
    lows: list[float]
    spans: list[float]
    centres: list[list[float]]
    configs: list[dict[str, Any]]

    def __post_init__(self) -> None:
        if any(len(row) != len(self.features) for row in (self.lows, self.spans, *self.centres)):
            raise InputError("the rule's `lows`, `spans` and `centres` must have one value per feature.")
        if not 0 < len(self.centres) == len(self.configs):
            raise InputError("the rule must have at least one centre, and one config per centre.")
        if 0 in self.spans:
            raise InputError("the rule's `spans` must not contain 0.")

    def find_cluster(self, features: Mapping[str, float]) -> int:
        """Return the index of the cluster whose centre is nearest to `features`."""
        point = ((select_required_features(features, self.features) - self.lows) / self.spans).tolist()
        return min(range(len(self.centres)), key=lambda index: math.dist(point, self.centres[index]))

    def choose(self, features: Mapping[str, float]) -> Mapping[str, Any]:
        """Return the config for an instance with these `features`."""
        return self.configs[self.find_cluster(features)]

    def explain(self, features: Mapping[str, float]) -> str:
        """Return a sentence that names the instance's cluster."""
        cluster_number = self.find_cluster(features) + 1
        values = ", ".join(f"{name}={features[name]:.5g}" for name in self.features)
        return f"With {values}, the instance is in cluster {cluster_number} of {len(self.centres)}."
