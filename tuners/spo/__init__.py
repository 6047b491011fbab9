"""The tuner `spo`."""

from dataclasses import dataclass

from tunery.plugins.sdk import Engine, hookimpl, option
lazy from tunery.tuners.spo.search import SpoSearch


@dataclass(frozen=True)
class Spo:
    """Sequential parameter optimisation: a Latin hypercube, Kriging, expected improvement and sharpening."""

    points: int = option(
        10, "Points of the Latin hypercube per parameter; fewer if the budget is small.", ge=1
    )
    trials: int = option(2, "Trials per point of the initial design.", ge=1)
    new: int = option(3, "New points per iteration.", ge=1)
    most_trials: int = option(100, "Sharpening ends at this many trials.", ge=1)

    def tune(self, engine: Engine) -> None:
        SpoSearch(self, engine).run()


@hookimpl
def tunery_tuners() -> dict[str, type]:
    return {"spo": Spo}
