"""The tuner `forest`."""

from dataclasses import dataclass

from tunery.plugins.sdk import Engine, hookimpl, option
lazy from tunery.tuners.forest.search import ForestSearch


@dataclass(frozen=True)
class Forest:
    """A random forest over parameters and instance features; challengers race the incumbent, as in SMAC."""

    trees: int = option(10, "Trees in the forest.", ge=2, le=1000)
    most_trials: int = option(2000, "The incumbent gets no more trials than this.", ge=1)
    capping: bool = option(True, "When time is the objective, stop a challenger that cannot win.")

    def tune(self, engine: Engine) -> None:
        ForestSearch(self, engine).run()


@hookimpl
def tunery_tuners() -> dict[str, type]:
    return {"forest": Forest}
