"""Elitist iterated racing (López-Ibáñez et al. 2016), as in irace 4.4."""

from dataclasses import dataclass
from typing import ClassVar

from tunery.plugins.sdk import Engine, Space, hookimpl
from tunery.tuners.iterated_race.options import IteratedRaceOptions
lazy from tunery.tuners.iterated_race.asynchronous import AsynchronousSearch
lazy from tunery.tuners.iterated_race.synchronous import SynchronousSearch


@dataclass(frozen=True)
class IteratedRace(IteratedRaceOptions):
    """Elitist iterated racing, as in irace: race, then sample new configs near the elites."""

    handles_judged: ClassVar[bool] = True

    def minimum_runs(self, space: Space) -> int:
        return 2

    def tune(self, engine: Engine) -> None:
        if self.asynchronous:
            AsynchronousSearch(self, engine).run()
        else:
            SynchronousSearch(self, engine).run()


@hookimpl
def tunery_tuners() -> dict[str, type[IteratedRace]]:
    return {"iterated-race": IteratedRace}
