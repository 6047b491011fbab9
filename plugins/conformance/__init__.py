"""The conformance kit: checks that a tuner or a target follows the engine's rules.

In a test file, `test_mine = tuner_tests("mine")` gives pytest one test per check.
"""

from tunery.core.execution.simulated import SimulatedExecutor, SimulatedKill
from tunery.plugins.conformance.checks import Checks, NonconformanceError, NotApplicableError
from tunery.plugins.conformance.target_checks import TargetChecks, target_tests
from tunery.plugins.conformance.tuner_checks import TunerChecks, tuner_tests

__all__ = [
    "Checks",
    "NonconformanceError",
    "NotApplicableError",
    "SimulatedExecutor",
    "SimulatedKill",
    "TargetChecks",
    "TunerChecks",
    "target_tests",
    "tuner_tests",
]
