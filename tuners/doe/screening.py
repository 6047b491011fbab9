"""Phase 3: screening the parameters with a two-level factorial, and testing for curvature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tunery.plugins.sdk import Indices
from tunery.tuners.doe.random_instances import GENERAL_P, compute_general_p_values
from tunery.tuners.doe.regression import Model, collect_outliers, rank_effects
from tunery.tuners.doe.runs import Runs
from tunery.tuners.doe.selection import TermSelector
from tunery.tuners.doe.terms import CURVATURE, ModelMatrix, format_term, list_interactions


@dataclass(frozen=True, eq=False)
class Screening:
    """The result of phase 3. Each dict has one entry per response.

    Attributes:
        runs: The runs that were analysed.
        models: The models after backward elimination.
        rankings: The terms of the full model in descending order of their sums of squares, with their tests
            and whether they were kept.
        curvature: The p-value of the centre points against the corners; NaN if the runs cannot test it.
        aliased: The names of the terms that the runs cannot estimate.
        alpha: The significance level.
    """

    runs: Runs
    models: dict[str, Model]
    rankings: dict[str, pd.DataFrame]
    curvature: dict[str, float]
    aliased: list[str]
    alpha: float

    @property
    def kept(self) -> list[str]:
        """The parameters in the model of any response. The tests hold only for the instances that were run."""
        names = {name for model in self.models.values() for name in model.parameters}
        return [name for name in self.runs.factors.names if name in names]

    @property
    def is_curved(self) -> bool:
        """Whether phase 4 is needed: curvature is significant, or it is possible and could not be tested."""
        is_possible = bool(self.runs.factors.has_centre.any())
        return is_possible and not all(p_value > self.alpha for p_value in self.curvature.values())

    @property
    def outliers(self) -> Indices:
        """The row indices of the runs that are outliers for any response."""
        return collect_outliers(self.models)


def screen_parameters(runs: Runs, *, alpha: float = 0.05, transform: bool = True) -> Screening:
    """Fit main effects and two-factor interactions, and reduce each model by backward elimination.

    Args:
        runs: A two-level factorial, with or without centre points, from `read_runs`.
        alpha: The significance level of each test.
        transform: Select a Box-Cox transform for each response.

    Returns:
        The ranked terms, the parameters to keep and the test of curvature.
    """
    curvature_terms = [CURVATURE] if runs.factors.has_centre.any() else []
    matrix = ModelMatrix(runs, curvature_terms, list_interactions(range(len(runs.factors))))
    models, rankings, curvature = {}, {}, {}
    for goal in runs.goals:
        full_model = Model.fit_full(matrix, goal, alpha, use_box_cox=transform)
        all_terms = full_model.terms
        kept_terms = TermSelector(full_model).eliminate_backward(all_terms)
        models[goal.metric] = full_model.refit_with(kept_terms)
        effects = full_model.effects.assign(
            **{GENERAL_P: compute_general_p_values(full_model)},
            kept=[term in kept_terms for term in all_terms],
        )
        rankings[goal.metric] = rank_effects(
            effects[[term != CURVATURE for term in all_terms]], ["sum of squares"]
        )
        # Test against the full model's error, since selection biases the reduced model's downwards.
        p_values = dict(zip(all_terms, full_model.effects["p"], strict=True))
        curvature[goal.metric] = float(p_values.get(CURVATURE, np.nan))
    aliased = [format_term(runs.factors, term) for term in matrix.aliased_terms if term != CURVATURE]
    return Screening(runs, models, rankings, curvature, aliased, alpha)
