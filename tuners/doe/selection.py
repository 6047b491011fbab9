"""Backward elimination and stepwise selection of a model's terms, with the hierarchy preserved."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from tunery.plugins.sdk import Floats
from tunery.tuners.doe.diagnostics import compute_variance_floor
from tunery.tuners.doe.regression import Model
from tunery.tuners.doe.terms import CURVATURE, Term


class TermSelector:
    """Selects terms by their p-values. It works on X'X and X'y, so a step's cost is independent of the runs."""

    def __init__(self, full_model: Model) -> None:
        self._full_model = full_model
        self._matrix = full_model.matrix
        self._cross_products = self._matrix.values.T @ (full_model.values - full_model.values.mean())
        self._variance_floor = compute_variance_floor(full_model.values)
        self._full_coefficients = np.linalg.solve(self._matrix.gram, self._cross_products)
        self._full_residual_sum = float(full_model.residuals @ full_model.residuals)

    def _compute_p_values(self, terms: Sequence[Term]) -> Floats:
        columns, gram = self._matrix.get_columns(terms), self._matrix.gram
        gram_inverse = np.asarray(np.linalg.inv(gram[np.ix_(columns, columns)]), float)
        coefficients = gram_inverse @ self._cross_products[columns]
        # Add to the full model's residual sum, because a difference of sums would lose digits by cancellation.
        change = self._full_coefficients.copy()
        change[columns] -= coefficients
        residual_sum = self._full_residual_sum + float(change @ gram @ change)
        # A saturated model has no error term, so only terms with a zero sum of squares can be removed.
        residual_df = max(len(self._full_model.runs) - len(columns), 1)
        error_mean_square = max(residual_sum / residual_df, self._variance_floor)
        sums, dfs = self._matrix.compute_sums_of_squares(terms, coefficients, gram_inverse)
        return np.asarray(fdtrc(dfs, residual_df, sums / dfs / error_mean_square))

    def eliminate_backward(self, terms: Sequence[Term]) -> list[Term]:
        """Repeatedly remove the least significant term that no higher-order term contains."""
        terms = list(terms)
        while terms:
            required = {CURVATURE, *((j,) for term in terms if len(term) == 2 for j in term)}
            p_values = np.where([term in required for term in terms], 0.0, self._compute_p_values(terms))
            if p_values.max() <= self._full_model.alpha:
                break
            del terms[int(p_values.argmax())]
        return terms

    def select_stepwise(self) -> list[Term]:
        """Alternate backward elimination with adding the most significant removed term, until a set recurs."""
        all_terms = self._full_model.terms
        terms = self.eliminate_backward(all_terms)
        visited = []
        while len(terms) < len(all_terms) and terms not in visited:
            visited.append(terms)
            p_value, extended = min(
                self._test_addition(terms, term) for term in all_terms if term not in terms
            )
            if p_value < self._full_model.alpha:
                terms = self.eliminate_backward(extended)
        return terms

    def _test_addition(self, terms: list[Term], new_term: Term) -> tuple[float, list[Term]]:
        """Add `new_term` and its main effects, and return its p-value with the extended list."""
        included = {*terms, new_term, *((j,) for j in new_term)}
        extended = [term for term in self._full_model.terms if term in included]
        return float(self._compute_p_values(extended)[extended.index(new_term)]), extended
