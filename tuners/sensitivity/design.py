"""The interface that the designs of the three methods share, and the size of a design.

Notation, in this package: k factors, B blocks of P points each, R replicates.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from tunery.plugins.sdk import Floats
from tunery.tuners.sensitivity.factors import Factors


# The names of this class and of its fields are part of the identity of stored results.
class Plan(NamedTuple):
    """The size of a design.

    Attributes:
        samples: The method's sample size.
        blocks: The number of blocks, B.
        block_points: The number of points per block, P.
        instances: The number of instances per point.
        replicates: The number of seeds per point and instance, R.
    """

    samples: int
    blocks: int
    block_points: int
    instances: int = 1
    replicates: int = 1

    @property
    def point_count(self) -> int:
        return self.blocks * self.block_points

    @property
    def run_count(self) -> int:
        return self.point_count * self.instances * self.replicates


class Design(ABC):
    """The sample points of a method, and its estimator.

    Attributes:
        is_paired: Whether the points of a block use common random numbers, as an estimator that takes
            differences needs.
        min_blocks: The smallest number of blocks that gives an estimate. A batch of runs holds a multiple of it.
        spread_description: The definition of the reported spread of an index.
        is_variance_based: Whether the components are variances, which give first-order and total indices.
        points: The design in the unit cube, of shape (B, P, k).
    """

    is_paired: ClassVar[bool]
    min_blocks: ClassVar[int]
    spread_description: ClassVar[str]
    is_variance_based: ClassVar[bool] = True

    def __init__(self, factors: Factors, plan: Plan) -> None:
        self.factors = factors
        self.plan = plan
        self.points: Floats = np.empty((0, plan.block_points, len(factors)))

    @abstractmethod
    def compute_components(self, outputs: Floats) -> Floats:
        """Compute the variance components of outputs of shape (B, P).

        Each component must be a quadratic form in the outputs, so that replicates can remove the noise bias.

        Returns:
            One row per independent batch: the output variance, k first-order and k total components.
        """

    def compute_noise_errors(self, replicates: Floats, totals: Floats) -> tuple[float, Floats]:
        """Compute the standard errors that noise causes, for a design with too few batches to estimate them.

        Args:
            replicates: The outputs, of shape (R, B, P).
            totals: The k total components.

        Returns:
            The standard errors of the output variance and of `totals`, or zeros if the batches suffice.
        """
        return 0.0, np.zeros(len(totals))

    def compute_statistics(self, replicates: Floats) -> dict[str, Floats]:
        """Compute the method's own statistics, k values each, from outputs of shape (R, B, P)."""
        return {}
