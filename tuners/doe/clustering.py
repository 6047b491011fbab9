"""Phase 2: clustering the instances by k-means, and selecting each cluster's representatives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from tunery.plugins.sdk import Floats, Indices, InputError
from tunery.tuners.doe.rule import ClusterRule
from tunery.tuners.doe.tables import read_numbers

DEFAULT_MAX_CLUSTERS = 6
_MAX_SILHOUETTE_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of phase 2. Clusters are indexed from 0 in descending order of size; `len` counts them.

    Attributes:
        features: The table that was clustered.
        labels: The cluster index of each instance.
        representatives: For each cluster, the row indices of the instances nearest to its centre.
        silhouettes: The silhouette score of each number of clusters that was a candidate.
    """

    features: pd.DataFrame
    labels: Indices
    representatives: list[list[int]]
    silhouettes: dict[int, float]

    def __len__(self) -> int:
        return len(self.representatives)

    def get_members(self, cluster: int) -> list[int]:
        """Return the row indices of the instances in `cluster`."""
        return list(np.flatnonzero(self.labels == cluster).tolist())

    @property
    def centres(self) -> Floats:
        """The cluster means of the features normalised to [0, 1], of shape (clusters, features)."""
        points = normalise_features(self.features)
        return np.array([points[self.labels == cluster].mean(axis=0) for cluster in range(len(self))])

    @property
    def table(self) -> pd.DataFrame:
        """One row per cluster, numbered from 1: its size, mean features, centre and representatives."""
        rows = []
        for cluster, centre in enumerate(self.centres):
            members = self.get_members(cluster)
            names = ", ".join(str(self.features.index[row]) for row in self.representatives[cluster])
            rows.append((cluster + 1, len(members), *self.features.iloc[members].mean(), *centre, names))
        mean_columns = [f"{kind} {name}" for kind in ("mean", "normalised") for name in self.features.columns]
        return pd.DataFrame(rows, columns=["cluster", "instances", *mean_columns, "representatives"])

    def rule(self, configs: Sequence[Mapping[str, Any]]) -> ClusterRule:
        """Build the rule that gives an instance the config of the nearest cluster.

        Args:
            configs: One config per cluster.

        Returns:
            A rule whose `choose(features)` returns one of `configs`.

        Raises:
            InputError: If the number of configs differs from the number of clusters.
        """
        values = self.features.to_numpy(float)
        return ClusterRule(
            [str(name) for name in self.features.columns],
            values.min(axis=0).tolist(),
            _compute_spans(values).tolist(),
            self.centres.tolist(),
            [dict(config) for config in configs],
        )


def cluster_instances(
    features: pd.DataFrame,
    clusters: int | None = None,
    *,
    max_clusters: int = DEFAULT_MAX_CLUSTERS,
    representatives: int = 3,
    seed: int = 0,
) -> Clustering:
    """Cluster instances by k-means on their features, normalised to [0, 1].

    Args:
        features: One row per instance and one column per feature.
        clusters: The number of clusters. By default it is the number from 2 to `max_clusters` with the best
            silhouette score among those that give each cluster `representatives` instances, or else 1.
        max_clusters: The upper limit of that search.
        representatives: The number of representatives per cluster.
        seed: The seed of k-means and of tie-breaking.

    Returns:
        The labels and the representatives.

    Raises:
        InputError: If the table is empty, a value is missing or not a number, or `clusters` is not between 1
            and the number of distinct instances.
    """
    points = normalise_features(features)
    distinct_count = len(np.unique(points, axis=0)) if points.size else 1
    if clusters is not None and not 1 <= clusters <= distinct_count:
        raise InputError(f"{distinct_count} distinct instances cannot form {clusters} clusters.")
    labels = run_k_means(points, clusters or 1, seed)
    silhouettes: dict[int, float] = {}
    if clusters is None:
        for count in range(2, min(max_clusters, distinct_count, len(points) // representatives) + 1):
            candidate_labels = run_k_means(points, count, seed)
            if np.bincount(candidate_labels).min() >= representatives:
                silhouettes[count] = _compute_silhouette(points, candidate_labels, seed)
                if max(silhouettes, key=silhouettes.__getitem__) == count:
                    labels = candidate_labels
    _, first_rows, sizes = np.unique(labels, return_index=True, return_counts=True)
    labels = np.argsort(np.lexsort((first_rows, -sizes)))[labels]
    # Break ties between instances with equal features at random, not by their order in the table.
    shuffled = np.random.default_rng(seed).permutation(len(points))
    nearest = []
    for cluster in range(len(sizes)):
        members = shuffled[labels[shuffled] == cluster]
        distances = np.linalg.norm(points[members] - points[members].mean(axis=0), axis=1)
        nearest.append(members[np.argsort(distances, kind="stable")[:representatives]].tolist())
    return Clustering(features, labels, nearest, silhouettes)


def normalise_features(features: pd.DataFrame) -> Floats:
    """Scale each feature to [0, 1]."""
    if not len(features):
        raise InputError("the table of features has no instances.")
    values = np.empty(features.shape)
    for column, name in enumerate(features.columns):
        values[:, column] = read_numbers(features, name)
        if not (is_finite := np.isfinite(values[:, column])).all():
            instance = features.index[int(is_finite.argmin())]
            raise InputError(f"the instance {instance} has no value for '{name}'.")
    return np.asarray((values - values.min(axis=0)) / _compute_spans(values))


def run_k_means(points: Floats, cluster_count: int, seed: int) -> Indices:
    """Return the cluster label of each point."""
    if cluster_count == 1:
        return np.zeros(len(points), np.intp)
    # With tol=0 it converges fully, so each instance is nearest to its own centre, as the rule assumes.
    return np.asarray(KMeans(cluster_count, n_init=20, tol=0, random_state=seed).fit_predict(points), np.intp)


def _compute_spans(values: Floats) -> Floats:
    spans = np.ptp(values, axis=0)
    return np.where(spans > 0, spans, 1.0)


def _compute_silhouette(points: Floats, labels: Indices, seed: int) -> float:
    """Compute the silhouette score on a sample that includes every cluster."""
    sample = np.random.default_rng(seed).permutation(len(points))[:_MAX_SILHOUETTE_SAMPLES]
    sample = np.union1d(sample, np.unique(labels, return_index=True)[1])
    return float(silhouette_score(points[sample], labels[sample]))
