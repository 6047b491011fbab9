"""scikit-learn's support vector regression on a generated data set. The cost is its root mean square test error."""

import warnings
from functools import cache

import numpy as np
import sklearn
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR

TRAINING_ROW_COUNT = 100
TEST_ROW_COUNT = 300
MAX_ITERATIONS = 1000


@cache
def generate_data_set(seed):
    rng = np.random.default_rng(seed)
    features, targets = make_friedman1(
        TRAINING_ROW_COUNT + TEST_ROW_COUNT,
        int(rng.integers(5, 10)),
        noise=rng.uniform(0.2, 2),
        random_state=seed,
    )
    return 2 * features - 1, (targets - targets.mean()) / targets.std()


def compute_test_error(config, instance, seed):
    features, targets = generate_data_set(int(instance))
    training, test = np.split(np.random.default_rng(seed).permutation(len(features)), [TRAINING_ROW_COUNT])
    hyperparameters = {**config, "shrinking": config["shrinking"] == "yes"}
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model = SVR(**hyperparameters, max_iter=MAX_ITERATIONS).fit(features[training], targets[training])
        # Clip the error, so that a divergent fit does not dominate the mean cost.
        return min(float(np.sqrt(np.mean((model.predict(features[test]) - targets[test]) ** 2))), 2.0)
