"""The terms of a polynomial model, and the model matrix of those that a design can estimate.

The model matrix has shape (n, b + p): n runs, b block indicators, and p columns of terms.
"""

import math
from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from tunery.plugins.sdk import Floats, Indices
from tunery.tuners.doe.factors import Factors
from tunery.tuners.doe.runs import Runs

#: The indices of the factors that a term multiplies: one for a main effect, two for an interaction or a square.
type Term = tuple[int, ...]
#: The indices of the two main-effect columns whose product is a model column; empty for the curvature.
type ColumnPair = tuple[int, ...]
#: The contrast between the centre points and the corners.
CURVATURE: Term = ()

_ALIAS_TOLERANCE = 1e-8
_INTERCEPT_COLUMN = -1


def format_term(factors: Factors, term: Term) -> str:
    names = [factors.names[j] for j in term]
    if len(term) == 2 and term[0] == term[1]:
        return f"{names[0]}²"
    return " * ".join(names) or "(curvature)"


def list_interactions(factor_indices: Sequence[int]) -> list[Term]:
    return list(combinations(factor_indices, 2))


class ModelMatrix:
    """The estimable terms of an experiment, with their columns.

    Terms are added in stages, the main effects first. A term that is aliased with earlier stages is omitted.
    So are all terms of a later stage that are aliased with each other, since choosing one would be arbitrary.

    Attributes:
        runs: The runs.
        block_count: The number of blocks, b.
        values: The matrix X.
        gram: X'X.
        columns_by_term: The column indices of each estimable term.
        pairs_by_column: The main-effect columns that each column multiplies.
        aliased_terms: The omitted terms.
    """

    def __init__(self, runs: Runs, *stages: Sequence[Term]) -> None:
        self.runs = runs
        self.block_count = int(runs.blocks.max()) + 1
        self.values = np.eye(self.block_count)[runs.blocks]
        self.columns_by_term: dict[Term, list[int]] = {}
        self.pairs_by_column: dict[int, ColumnPair] = {}
        # With a last column of ones, a main effect is a product of two columns like any other term.
        self._main_columns = np.column_stack([runs.factors.to_columns(runs.points), np.ones(len(runs))])
        main_effects = [(j,) for j in range(len(runs.factors))]
        for term in main_effects:
            for pair in self._list_column_pairs(term):
                self._add_estimable_columns([(term, pair)])
        for stage in stages:
            self._add_estimable_columns(
                [(term, pair) for term in stage for pair in self._list_column_pairs(term)]
            )
        requested_terms = [*main_effects, *(term for stage in stages for term in stage)]
        self.aliased_terms = [term for term in requested_terms if term not in self.columns_by_term]
        self.gram = self.values.T @ self.values

    def _list_column_pairs(self, term: Term) -> list[ColumnPair]:
        if term == CURVATURE:
            return [()]
        operands = [self.runs.factors.column_indices[j] for j in term]
        if len(operands) == 1:
            operands.append([_INTERCEPT_COLUMN])
        return list(product(*operands))

    def _build_column(self, pair: ColumnPair) -> Floats:
        if pair:
            return np.asarray(self._main_columns[:, pair[0]] * self._main_columns[:, pair[1]])
        # The mean of 1 - x² over the active factors: 1 at the centre and 0 at a corner.
        centrality = 1 - self.runs.points[:, self.runs.factors.has_centre] ** 2
        return np.asarray(np.nansum(centrality, axis=1) / np.maximum(np.isfinite(centrality).sum(axis=1), 1))

    def _add_estimable_columns(self, candidates: list[tuple[Term, ColumnPair]]) -> None:
        # Far more columns than runs are aliased with each other, so skip the decomposition.
        if not 0 < len(candidates) <= 4 * len(self.runs):
            return
        old, new = self.values, np.column_stack([self._build_column(pair) for _, pair in candidates])
        residuals = (new - old @ np.linalg.solve(old.T @ old, old.T @ new)) / math.sqrt(len(new))
        nonzero = np.flatnonzero((residuals**2).sum(axis=0) > _ALIAS_TOLERANCE)
        eigenvalues, eigenvectors = np.linalg.eigh(residuals[:, nonzero].T @ residuals[:, nonzero])
        null_space = eigenvectors[:, eigenvalues < _ALIAS_TOLERANCE]
        estimable = nonzero[(null_space**2).sum(axis=1) < _ALIAS_TOLERANCE]
        for column, index in enumerate(estimable.tolist(), start=old.shape[1]):
            term, pair = candidates[index]
            self.columns_by_term.setdefault(term, []).append(column)
            self.pairs_by_column[column] = pair
        self.values = np.column_stack([old, new[:, estimable]])

    def get_columns(self, terms: Sequence[Term]) -> list[int]:
        """Return the column indices of the blocks and of `terms`."""
        return [
            *range(self.block_count),
            *(column for term in terms for column in self.columns_by_term[term]),
        ]

    def compute_sums_of_squares(
        self, terms: Sequence[Term], coefficients: Floats, gram_inverse: Floats
    ) -> tuple[Floats, Indices]:
        """Compute each term's partial sum of squares and its degrees of freedom, from a fit of `terms`."""
        dfs = np.array([len(self.columns_by_term[term]) for term in terms], dtype=np.intp)
        starts = self.block_count + np.cumsum(dfs) - dfs
        sums = coefficients[starts] ** 2 / np.diag(gram_inverse)[starts]
        for index in np.flatnonzero(dfs > 1):
            span = slice(starts[index], starts[index] + dfs[index])
            sums[index] = coefficients[span] @ np.linalg.solve(gram_inverse[span, span], coefficients[span])
        return sums, dfs
