"""The tuner `auto`. Every command imports this module, so the search loads on first use."""

from dataclasses import dataclass

from tunery.plugins.sdk import Engine, hookimpl, option
lazy from tunery.tuners.auto.search import AutoSearch


@dataclass(frozen=True)
class Auto:
    """Batch Bayesian optimisation with a Gaussian process over all runs. Needs no options."""

    asynchronous: bool = option(False, "Keep many workers busy; the result then depends on timing too.")

    def tune(self, engine: Engine) -> None:
        AutoSearch(engine, self.asynchronous).run()


@hookimpl
def tunery_tuners() -> dict[str, type]:
    return {"auto": Auto}
