import numpy as np
import pandas as pd
import pytest

from tunery.core.errors import InputError
from tunery.tuners.doe.clustering import cluster_instances

TRUE_LABELS = np.repeat([0, 1, 2], [9, 7, 5])


def sample_features(seed):
    centres = np.array([[0, 0], [1000, 0], [500, 0.01]])
    points = centres[TRUE_LABELS] + np.random.default_rng(seed).normal(size=(21, 2)) * [40, 0.0004]
    return pd.DataFrame(points, columns=["a", "b"])


@pytest.fixture(scope="module", params=range(2))
def clustering(request):
    return cluster_instances(sample_features(request.param))


def test_true_clusters_are_recovered(clustering):
    assert clustering.labels.tolist() == TRUE_LABELS.tolist()


def test_representatives_belong_to_their_cluster(clustering):
    assert [TRUE_LABELS[rows].tolist() for rows in clustering.representatives] == [[0] * 3, [1] * 3, [2] * 3]


def test_rule_agrees_with_the_labels(clustering):
    rule = clustering.rule([{"x": cluster} for cluster in range(3)])
    assert [rule.choose(row)["x"] for row in clustering.features.to_dict("records")] == TRUE_LABELS.tolist()


def test_requested_cluster_count_is_used():
    assert len(cluster_instances(sample_features(0), 2)) == 2


def test_more_clusters_than_instances_are_refused():
    with pytest.raises(InputError, match="cannot form 30 clusters"):
        cluster_instances(sample_features(0), 30)


def test_four_clusters_of_the_papers_instances_include_its_second_cluster(shared):
    features = pd.read_csv(shared / "reference" / "tsp.csv")[["cities", "edge_cv_percent"]].dropna()
    clustering = cluster_instances(features, 4)
    assert np.bincount(clustering.labels).tolist() == [21, 13, 9, 4]
    assert clustering.centres[3] == pytest.approx([0.784, 0.899], abs=0.001)
