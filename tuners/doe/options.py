"""The options of the tuner `doe`."""

from dataclasses import dataclass
from typing import Literal

from tunery.plugins.sdk import option, parse_goals


@dataclass(frozen=True)
class DoeOptions:
    """The fields of `Doe`, in a class that the phases can import without a cycle."""

    responses: str | tuple[str, ...] | None = option(
        None, "Metrics with directions and weights, such as cost*5,seconds; by default the objective."
    )
    features: str | tuple[str, ...] | None = option(None, "The instance features to test; by default all.")
    keep_features: bool = option(False, "Cluster on the features even if they are not significant.")
    clusters: int | None = option(
        None, "The number of clusters; by default the one with the best silhouette score.", ge=1
    )
    representatives: int = option(3, "The number of instances per feature level and per cluster.", ge=3)
    resolution: int = option(
        5, "The minimum resolution of the fractional factorial, if the budget allows.", ge=3, le=6
    )
    replicates: int | None = option(
        None, "The number of runs per design point and instance; by default from a power analysis.", ge=1
    )
    effect: float = option(0.25, "The effect size to detect, in standard deviations of the noise.", ge=0.01)
    power: float = option(0.8, "The probability of detecting an effect of that size.", ge=0.5, lt=1)
    alpha: float = option(0.05, "The significance level of each test.", gt=0, lt=0.5)
    centre_points: int = option(4, "The number of centre points per replicate.", ge=1, le=100)
    surface: Literal["curved", "always", "never"] = option(
        "curved",
        "When to fit the response surface (phase 4); `curved` means if the centre points call for it.",
    )
    rerun_outliers: bool = option(True, "Replace each outlier, once, by a run with a new seed.")
    confirmation: float = option(0.15, "The minimum share of the budget for confirmation runs.", gt=0, lt=1)
    figures: bool = option(True, "Draw the figures of the findings.")

    def __post_init__(self) -> None:
        if self.responses is not None:
            parse_goals(self.responses)
