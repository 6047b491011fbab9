"""The options of ParamILS."""

from dataclasses import dataclass
from typing import Any, Literal

from tunery.plugins.sdk import InputError, option


@dataclass(frozen=True)
class ParamIlsOptions:
    variant: Literal["focused", "basic"] = option(
        "focused", "FocusedILS adds trials until one config dominates; BasicILS uses a fixed number."
    )
    trials: int | None = option(
        None,
        "The trials per config in BasicILS; by default 10, or fewer if the budget would not cover 50 configs.",
        ge=1,
    )
    max_trials: int = option(2000, "The maximum number of trials per config in FocusedILS.", ge=1)
    levels: int = option(
        7, "The number of values for each numeric parameter that `grid` omits.", ge=2, le=1000
    )
    grid: dict[str, list[Any]] | str | None = option(
        None, "Values by parameter: a table of lists, or text such as 'alpha 1 2 5; rho 0.1 0.5'."
    )
    random_starts: int = option(
        10, "The number of random configs that compete with the default as the starting point.", ge=0
    )
    perturbation: int = option(3, "The number of random changes between two local searches.", ge=1, le=10_000)
    restart: float = option(0.01, "The probability of a random restart after each local search.", ge=0, le=1)
    capping: Literal["aggressive", "preserving", "off"] = option(
        "aggressive",
        "When run time is the objective: `preserving` changes no decision; `aggressive` saves more time.",
    )
    bound_multiplier: float = option(
        2.0, "Aggressive capping stops a config at this multiple of the incumbent's total time.", ge=1
    )

    def __post_init__(self) -> None:
        if self.trials is not None and self.variant != "basic":
            raise InputError("'trials' is an option of BasicILS. Add variant=basic, or set max_trials.")
