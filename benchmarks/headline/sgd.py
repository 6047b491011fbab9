"""scikit-learn's linear classifier, trained for four epochs on a generated data set. The cost is its test error."""

from functools import cache

import numpy as np
import sklearn
from sklearn.datasets import make_classification
from sklearn.linear_model import SGDClassifier

TRAINING_ROW_COUNT = 400
TEST_ROW_COUNT = 2000


@cache
def generate_data_set(seed):
    rng = np.random.default_rng(seed)
    features, labels = make_classification(
        TRAINING_ROW_COUNT + TEST_ROW_COUNT,
        n_features=int(rng.integers(30, 120)),
        n_informative=int(rng.integers(4, 16)),
        n_clusters_per_class=int(rng.integers(1, 3)),
        class_sep=rng.uniform(0.6, 1.8),
        flip_y=rng.uniform(0, 0.1),
        random_state=seed,
    )
    return features, labels


def compute_test_error(config, instance, seed):
    features, labels = generate_data_set(int(instance))
    hyperparameters = {**config, "average": config["average"] == "yes"}
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        model = SGDClassifier(**hyperparameters, max_iter=4, tol=None, random_state=seed)
        model.fit(features[:TRAINING_ROW_COUNT], labels[:TRAINING_ROW_COUNT])
    predictions = features[TRAINING_ROW_COUNT:] @ model.coef_[0] + model.intercept_[0] > 0
    return 100 * float(np.mean(predictions != labels[TRAINING_ROW_COUNT:]))
