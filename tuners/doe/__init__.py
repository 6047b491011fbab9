"""The five-phase design-of-experiments methodology of Fallahi, Amiri and Yaghini (2014).

Each phase is a module that also works alone: `characteristics`, `clustering`, `screening`, `surface` and
`optimisation`. They import the statistics libraries, so this module loads them lazily.
"""

from dataclasses import dataclass
from typing import ClassVar

from tunery.plugins.sdk import Engine, Space, hookimpl
from tunery.tuners.doe.options import DoeOptions
from tunery.tuners.doe.rule import ClusterRule
lazy from tunery.tuners.doe.planning import compute_min_runs
lazy from tunery.tuners.doe.procedure import DoeProcedure


@dataclass(frozen=True)
class Doe(DoeOptions):
    """Designed experiments: cluster the instances, screen the parameters, fit a surface, optimise it."""

    varies_work: ClassVar[bool] = True

    def minimum_runs(self, space: Space) -> int:
        """Return the runs of the smallest design and its confirmation."""
        return compute_min_runs(space, self)

    def tune(self, engine: Engine) -> None:
        """Run the five phases."""
        DoeProcedure(self, engine).run_phases()


@hookimpl
def tunery_tuners() -> dict[str, type[Doe]]:
    """Register the tuner."""
    return {"doe": Doe}


@hookimpl
def tunery_rules() -> dict[str, type[ClusterRule]]:
    """Register the rule that maps an instance to its cluster's config."""
    return {ClusterRule.kind: ClusterRule}
