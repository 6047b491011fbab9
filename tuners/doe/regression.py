"""The least-squares polynomial model of one response, with a fixed effect per instance (block).

For a run in block b with main-effect columns x, the transformed response is
intercept[b] + linear . x + x' quadratic x + error.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.outliers_influence import OLSInfluence

from tunery.plugins.sdk import Floats, Goal, Indices
from tunery.tuners.doe.diagnostics import (
    ANOVA_COLUMNS,
    BoxCoxTransform,
    compute_f_test,
    compute_outlier_limit,
    compute_permutation_lack_of_fit,
    compute_variance_floor,
    compute_within_sum_of_squares,
    fit_box_cox,
    studentise_residuals,
)
from tunery.tuners.doe.terms import ModelMatrix, Term, format_term


class _AnovaRow(NamedTuple):
    term: str
    sum_of_squares: float
    df: int
    mean_square: float
    f_value: float = math.nan
    p_value: float = math.nan


class Model:
    """One response fitted to some of the estimable terms. Sums of squares are adjusted for all other terms.

    Attributes:
        matrix: The model matrix of all estimable terms.
        runs: The runs.
        goal: The response.
        terms: The terms of this model.
        transform: The Box-Cox transform of the response.
        alpha: The significance level of term selection and of the outlier test.
        values: The transformed response of each run.
        residuals: The residual of each run, on the transformed scale.
    """

    def __init__(
        self, matrix: ModelMatrix, goal: Goal, terms: Sequence[Term], transform: BoxCoxTransform, alpha: float
    ) -> None:
        self.matrix = matrix
        self.runs = matrix.runs
        self.goal = goal
        self.terms = list(terms)
        self.transform = transform
        self.alpha = alpha
        self.values = transform(self.runs.impute_response(goal))
        self._columns = matrix.get_columns(terms)
        self._mean = float(self.values.mean())
        self._ols = OLS(self.values - self._mean, matrix.values[:, self._columns], hasconst=True).fit()
        self.residuals: Floats = self._ols.resid
        self._residual_sum = float(self._ols.ssr)
        self._residual_df = len(self.runs) - len(self._columns)
        self._variance_floor = compute_variance_floor(self.values)

    @classmethod
    def fit_full(cls, matrix: ModelMatrix, goal: Goal, alpha: float, *, use_box_cox: bool = True) -> Model:
        """Fit all estimable terms of `matrix` to the response `goal`."""
        transform = BoxCoxTransform()
        if use_box_cox:
            transform = fit_box_cox(matrix.runs.impute_response(goal), matrix.values)
        return cls(matrix, goal, list(matrix.columns_by_term), transform, alpha)

    def refit_with(self, terms: Sequence[Term]) -> Model:
        """Fit other `terms` to the same transformed response."""
        return Model(self.matrix, self.goal, terms, self.transform, self.alpha)

    def predict(self, configs: Sequence[Mapping[str, Any]]) -> Floats:
        """Predict the response in its own unit, averaged over the instances.

        Args:
            configs: The configs, as values by parameter name.

        Returns:
            One prediction per config.

        Raises:
            SpaceError: If a config is invalid.
        """
        factors = self.runs.factors
        points = factors.encode([factors.space.config(config) for config in configs])
        return self.polynomial(factors.to_columns(points))

    @property
    def parameters(self) -> list[str]:
        """The names of the parameters that appear in any term."""
        factor_indices = {j for term in self.terms for j in term}
        return [name for j, name in enumerate(self.runs.factors.names) if j in factor_indices]

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The rows of the ANOVA table for `terms`, in their order."""
        sums, dfs = self.matrix.compute_sums_of_squares(
            self.terms, self._ols.params, self._ols.normalized_cov_params
        )
        error_mean_square = max(self._residual_sum / max(self._residual_df, 1), self._variance_floor)
        f_values, p_values = compute_f_test(sums / dfs, dfs, error_mean_square, self._residual_df)
        names = [format_term(self.runs.factors, term) for term in self.terms]
        columns = (names, sums, dfs, sums / dfs, f_values, p_values)
        return pd.DataFrame(dict(zip(ANOVA_COLUMNS, columns, strict=True)))

    @cached_property
    def anova(self) -> pd.DataFrame:
        """The ANOVA table: the blocks, the terms, and the residual with its lack of fit and pure error.

        Its columns are `term`, `sum of squares`, `df`, `mean square`, `F` and `p`.
        """
        rows = []
        if (block_df := self.matrix.block_count - 1) > 0:
            block_sum = float(((self.values - self._mean) ** 2).sum()) - self._within_block_sum
            rows.append(_AnovaRow("(instances)", block_sum, block_df, block_sum / block_df))
        rows += [_AnovaRow(*row) for row in self.effects.itertuples(index=False)]
        mean_square = self._residual_sum / (self._residual_df or math.nan)
        rows.append(_AnovaRow("(residual)", self._residual_sum, self._residual_df, mean_square))
        return pd.DataFrame(rows + self._lack_of_fit_rows, columns=ANOVA_COLUMNS)

    @cached_property
    def _lack_of_fit_rows(self) -> list[_AnovaRow]:
        """The rows for lack of fit and pure error; empty if either has no degrees of freedom."""
        cells = self.runs.treatments.indices * self.matrix.block_count + self.runs.blocks
        pure_df = len(cells) - len(np.unique(cells))
        if not 0 < pure_df < self._residual_df:
            return []
        pure_sum = compute_within_sum_of_squares(self.values, cells)
        lack_sum = max(self._residual_sum - pure_sum, 0.0)
        lack_df = self._residual_df - pure_df
        error_mean_square = max(pure_sum / pure_df, self._variance_floor)
        f_value, p_value = compute_f_test(lack_sum / lack_df, lack_df, error_mean_square, pure_df)
        if p_value < 0.5 and (np.bincount(cells) == 1).any():
            # An unreplicated outlier counts entirely as lack of fit, which the F test does not allow for.
            model_matrix = self.matrix.values[:, self._columns]
            p_value = max(p_value, compute_permutation_lack_of_fit(self.residuals, model_matrix, cells))
        return [
            _AnovaRow("(lack of fit)", lack_sum, lack_df, lack_sum / lack_df, f_value, p_value),
            _AnovaRow("(pure error)", pure_sum, pure_df, pure_sum / pure_df),
        ]

    @cached_property
    def _within_block_sum(self) -> float:
        return compute_within_sum_of_squares(self.values, self.runs.blocks)

    @cached_property
    def _leverage(self) -> Floats:
        return np.asarray(OLSInfluence(self._ols).hat_matrix_diag)

    @cached_property
    def fit(self) -> dict[str, float]:
        """The goodness of fit: `R²`, `adjusted R²`, `predicted R²` and `lack of fit p`; NaN if undefined.

        R² is relative to the variation within instances, so that the blocks do not inflate it.
        """
        total = self._within_block_sum or math.nan
        within_df = len(self.runs) - self.matrix.block_count
        complement = 1 - self._leverage
        press = float(((self.residuals / complement) ** 2).sum()) if complement.min() > 1e-9 else math.nan
        return {
            "R²": 1 - self._residual_sum / total,
            "adjusted R²": 1 - self._residual_sum / total * within_df / (self._residual_df or math.nan),
            "predicted R²": 1 - press / total,
            "lack of fit p": float(self._lack_of_fit_rows[0].p_value) if self._lack_of_fit_rows else math.nan,
        }

    @cached_property
    def studentised_residuals(self) -> Floats:
        """The externally studentised residual of each run."""
        return studentise_residuals(self.residuals, self._leverage, self._residual_df, self._variance_floor)

    @property
    def outlier_limit(self) -> float:
        """The Bonferroni limit for the absolute studentised residuals."""
        return compute_outlier_limit(len(self.runs), self._residual_df, self.alpha)

    @property
    def outliers(self) -> Indices:
        """The indices of the runs beyond `outlier_limit`, except those whose response was imputed."""
        is_extreme = np.abs(self.studentised_residuals) > self.outlier_limit
        return np.flatnonzero(is_extreme & ~self.runs.find_missing(self.goal))

    @cached_property
    def polynomial(self) -> Polynomial:
        """The fitted model, in a form that is fast to evaluate."""
        block_count, coefficients = self.matrix.block_count, self._ols.params
        size = self.runs.factors.column_count + 1
        form = np.zeros((size, size))
        for column, coefficient in zip(self._columns[block_count:], coefficients[block_count:], strict=True):
            if pair := self.matrix.pairs_by_column[column]:
                form[pair] = coefficient
        intercepts = coefficients[:block_count] + self._mean
        return Polynomial(intercepts, form[:-1, -1], form[:-1, :-1], self.transform)


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Maps main-effect columns to the back-transformed prediction, averaged over the blocks."""

    intercepts: Floats
    linear: Floats
    quadratic: Floats
    transform: BoxCoxTransform

    def __call__(self, columns: Floats) -> Floats:
        """Predict the response at each row of `columns`."""
        effect = ((columns @ self.quadratic + self.linear) * columns).sum(axis=1, keepdims=True)
        return np.asarray(self.transform.invert(effect + self.intercepts).sum(axis=1) / len(self.intercepts))


def rank_effects(effects: pd.DataFrame, sort_columns: list[str]) -> pd.DataFrame:
    """Sort `effects` in descending order of `sort_columns`, and add the column `rank`."""
    ranking = effects.sort_values(sort_columns, ascending=False, kind="stable")
    ranking.insert(0, "rank", range(1, len(ranking) + 1))
    return ranking.reset_index(drop=True)


def collect_outliers(models: Mapping[str, Model]) -> Indices:
    """Return the indices of the runs that are outliers of any of `models`."""
    return np.unique(np.concatenate([model.outliers for model in models.values()]))
