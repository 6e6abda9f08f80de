"""Least squares on many sparse columns, such as splines and the indicators of fixed effects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import splu

# Of shape (columns, rows).
Basis: TypeAlias = np.ndarray | sparse.csr_array | sparse.csc_array

# Relative to each column's size. It lets columns repeat one another, and one step of iterative
# refinement takes its effect out of the fit.
_RIDGE = 1e-9
# Below this many operations, dense products are quicker than making sparse arrays.
_SMALL_WORK = 10_000_000
# Up to this many columns, so is a dense factorisation.
_FEW_COLUMNS = 400


class Projection:
    """The fit of any values to the columns of `bases`.

    `weights` marks the rows that are used, or is their precision matrix, for generalised least
    squares.
    """

    def __init__(self, bases: Sequence[Basis], weights: np.ndarray | sparse.csr_array) -> None:
        n_rows = weights.shape[0]
        if sum(basis.shape[0] for basis in bases) ** 2 * n_rows < _SMALL_WORK:
            bases = [basis if isinstance(basis, np.ndarray) else basis.toarray() for basis in bases]
        dense = [basis for basis in bases if isinstance(basis, np.ndarray)]
        thin = [basis for basis in bases if not isinstance(basis, np.ndarray)]
        self._parts = [np.concatenate([np.ones((1, n_rows)), *dense])]
        self._parts += [sparse.vstack([own.tocsr() for own in thin], format="csr")] if thin else []
        self._weights = weights
        first = self._weighted(self._parts[0].T)
        gram = self._parts[0] @ first
        if thin:
            second = self._parts[1]
            cross = second @ first
            weighted = _masked(second, weights) if weights.ndim == 1 else second @ weights
            corner = weighted @ second.T
            if corner.shape[0] <= _FEW_COLUMNS:
                gram = np.block([[gram, cross.T], [cross, corner.toarray()]])
            else:
                gram = sparse.block_array([[gram, cross.T], [cross, corner]])
        sizes = gram.diagonal()
        ridge = _RIDGE * sizes + (sizes == 0)
        self._solve: Callable[[np.ndarray], np.ndarray]
        if isinstance(gram, np.ndarray):
            factors = lu_factor(gram + np.diag(ridge), check_finite=False)
            self._solve = partial(lu_solve, factors, check_finite=False)
        else:
            self._solve = splu(sparse.csc_array(gram + sparse.diags_array(ridge))).solve

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        weights = self._weights
        return values * weights[:, None] if weights.ndim == 1 else weights @ values

    def _cross(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([part @ values for part in self._parts])

    def _fit(self, values: np.ndarray) -> np.ndarray:
        coefficients = np.split(
            self._solve(self._cross(self._weighted(values))), [len(self._parts[0])]
        )
        fits = [part.T @ own for part, own in zip(self._parts, coefficients, strict=False)]
        return fits[0] if len(fits) == 1 else fits[0] + fits[1]

    def fitted(self, values: np.ndarray) -> np.ndarray:
        """The fit at every row, for `values` of shape (rows, outcomes)."""
        first = self._fit(values)
        return first + self._fit(values - first)

    def explained(self, values: np.ndarray) -> np.ndarray:
        """For `values` (rows, groups, outcomes) that are zero in the unused rows, each group's sums
        of products of the fit."""
        cross = self._cross(values.reshape(len(values), -1))
        shape = -1, *values.shape[1:]
        return cross.reshape(shape).transpose(1, 2, 0) @ self._solve(cross).reshape(shape).swapaxes(
            0, 1
        )


def _masked(basis: sparse.csr_array, used: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(
        (basis.data * used[basis.indices], basis.indices, basis.indptr), basis.shape
    )
