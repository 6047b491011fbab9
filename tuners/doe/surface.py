"""Phase 4: the response surface, a quadratic model of each response."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tunery.plugins.sdk import Indices, make_unknown_name_error
from tunery.tuners.doe.random_instances import GENERAL_P, compute_general_p_values
from tunery.tuners.doe.regression import Model, collect_outliers, rank_effects
from tunery.tuners.doe.runs import Runs
from tunery.tuners.doe.selection import TermSelector
from tunery.tuners.doe.terms import ModelMatrix, format_term, list_interactions


@dataclass(frozen=True, eq=False)
class Surface:
    """The result of phase 4.

    Attributes:
        runs: The runs that were analysed.
        models: The model of each response after stepwise selection, each with `anova`, `fit` and `predict`.
        aliased: The names of the terms that the runs cannot estimate.
    """

    runs: Runs
    models: dict[str, Model]
    aliased: list[str]

    @cached_property
    def rankings(self) -> dict[str, pd.DataFrame]:
        """The terms of each response's model, in descending order of F."""
        return {
            metric: rank_effects(
                model.effects.assign(**{GENERAL_P: compute_general_p_values(model)}), ["F", "sum of squares"]
            )
            for metric, model in self.models.items()
        }

    @property
    def outliers(self) -> Indices:
        """The row indices of the runs that are outliers for any response."""
        return collect_outliers(self.models)


def fit_surface(
    runs: Runs, kept: Sequence[str] | None = None, *, alpha: float = 0.05, transform: bool = True
) -> Surface:
    """Fit a quadratic model of each response by stepwise selection.

    The squares of all parameters are candidates: a parameter whose optimum is at the centre has equal
    responses at both ends, so screening cannot detect it.

    Args:
        runs: A design with three or more levels, such as a factorial with face centres, from `read_runs`.
        kept: The parameters whose interactions are candidates, usually `Screening.kept`; by default all.
        alpha: The significance level of each test.
        transform: Select a Box-Cox transform for each response.

    Returns:
        The models and their ranked terms.

    Raises:
        InputError: If `kept` names an unknown parameter.
    """
    names = runs.factors.names
    for name in kept or ():
        if name not in names:
            raise make_unknown_name_error("parameter", name, names)
    interacting = [j for j, name in enumerate(names) if kept is None or name in kept]
    squares = [(j, j) for j in np.flatnonzero(runs.factors.has_centre).tolist()]
    matrix = ModelMatrix(runs, squares, list_interactions(interacting))
    models = {}
    for goal in runs.goals:
        full_model = Model.fit_full(matrix, goal, alpha, use_box_cox=transform)
        models[goal.metric] = full_model.refit_with(TermSelector(full_model).select_stepwise())
    return Surface(runs, models, [format_term(runs.factors, term) for term in matrix.aliased_terms])
