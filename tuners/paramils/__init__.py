"""ParamILS (Hutter, Hoos, Leyton-Brown and Stützle, JAIR 36, 2009)."""

from dataclasses import dataclass

from tunery.plugins.sdk import Engine, hookimpl
from tunery.tuners.paramils.options import ParamIlsOptions
lazy from tunery.tuners.paramils.search import ParamIlsSearch


@dataclass(frozen=True)
class ParamIls(ParamIlsOptions):
    """Iterated local search on a grid, changing one parameter at a time: FocusedILS or BasicILS."""

    def tune(self, engine: Engine) -> None:
        ParamIlsSearch(self, engine).run()


@hookimpl
def tunery_tuners() -> dict[str, type[ParamIls]]:
    return {"paramils": ParamIls}
