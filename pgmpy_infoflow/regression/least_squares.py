"""Least squares from a Gram matrix, which every regression in the package goes through."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

# A column with less than this share of its sum of squares left is explained up to rounding error.
NEGLIGIBLE = 1e-13


def block(matrices: np.ndarray, rows: Sequence[int], columns: Sequence[int]) -> np.ndarray:
    return matrices[..., np.array(rows, int)[:, None], np.array(columns, int)]


def least_squares(gram: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """The coefficients, of shape (..., predictors, outcomes), from X'X and X'Y.

    X needs full rank; see `independent`. Leading axes hold separate problems.
    """
    return np.linalg.solve(gram, cross)


def regress(
    gram: np.ndarray, predictors: Sequence[int], outcomes: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and the residuals' sums of products, for columns of one Gram matrix."""
    cross = block(gram, predictors, outcomes)
    coefficients = least_squares(block(gram, predictors, predictors), cross)
    return coefficients, block(gram, outcomes, outcomes) - cross.mT @ coefficients


def independent(
    gram: np.ndarray, columns: Sequence[int] | None = None, tolerance: float = NEGLIGIBLE
) -> list[int]:
    """The columns, less those that are linear functions of earlier ones."""
    columns = range(len(gram)) if columns is None else columns
    products = block(gram, columns, columns)
    with suppress(np.linalg.LinAlgError):
        # Usually all are, which one call shows far sooner than the loop.
        if (np.linalg.cholesky(products).diagonal() ** 2 > tolerance * products.diagonal()).all():
            return list(columns)
    factor = np.zeros(products.shape)
    kept: list[int] = []
    for row, column in enumerate(columns):
        done = factor[: len(kept)]
        left = products[row, row:] - done[:, row] @ done[:, row:]
        if left[0] > tolerance * products[row, row] > 0:
            factor[len(kept), row:] = left / np.sqrt(left[0])
            kept.append(column)
    return kept


def whitening(covariance: np.ndarray, tolerance: float = NEGLIGIBLE) -> np.ndarray:
    """A matrix whose columns give unit variances; zero along directions that do not vary."""
    if covariance.shape[-1] == 1:
        # A search whitens hundreds of single columns at each step, and `eigh` is slow to start.
        variances, directions = covariance[..., 0], np.ones_like(covariance)
    else:
        variances, directions = np.linalg.eigh(covariance)
    varying = variances > tolerance
    return directions * (varying / np.sqrt(np.where(varying, variances, 1.0)))[..., None, :]


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sums of `values`, of shape (columns, rows), over the rows of each numbered group."""
    size, steps = int(groups.max()) + 1, np.diff(groups.astype(np.intp), prepend=-1)
    if len(starts := np.flatnonzero(steps)) == size and (steps[starts] == 1).all():
        # Blocks of consecutive rows add up several times as fast.
        return np.add.reduceat(values, starts, axis=1, dtype=float)
    return np.array([np.bincount(groups, row, size) for row in values]).reshape(-1, size)
