"""The conformance kit on the real tools."""

import pytest

from tunery.plugins.conformance import tuner_tests

pytestmark = pytest.mark.slow

test_irace = pytest.mark.usefixtures("rscript")(tuner_tests("irace"))
test_optuna = tuner_tests("optuna")
test_optuna_with_pruner = tuner_tests("optuna:pruner=wilcoxon")
# SMAC's overhead dominates a tuning's time, and grows with the number of runs.
test_smac = tuner_tests("smac", runs=30)
