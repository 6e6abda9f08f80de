"""Conditional Granger causality between all pairs, from one Gram matrix.

Every pair is a part of one vector autoregression, and a jackknife replicate is a change of low rank
to its Gram matrix. So the figures are those of the linear estimator, without a fit for each pair.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import chain, product

import numpy as np
from scipy.linalg import block_diag

from ...design.blocks import GLANCE, autocorrelations, block_length, blocks, memory, needed_length
from ...design.lag_order import lag_products
from ...design.moments import most_groups
from ...design.resampling import FAY, MOST_GROUPS, Jackknife
from ...design.sample import Column, Sample
from ...design.timeline import Rows, lagged
from ...limits import memory_limit
from ...regression.least_squares import block, independent, least_squares, regress, whitening
from ...regression.terms import FEW_LEVELS
from ..information import SamplingError, infer
from .textbook import BITS_PER_INFLUENCE

# With fewer spare rows than this for each lag, answers carry warnings that single queries give.
_ROWS_A_LAG = 20
# One inverse serves every pair only if no column is this close to the span of the others.
_COLLINEAR = 1e-8
# The copies of the table of lags that the replicates hold at once.
_COPIES = 6
# A look at this many rows is enough to tell that a series has many values.
_GLANCE = 100
# Replicates of a table this large take half the time in single precision, which keeps four digits
# unless the variance of a slope is inflated this many times by collinearity.
_LARGE, _INFLATED = 500_000, 1_000
# The replicates of this many groups, or a transform of this many numbers, stay in the cache.
_BATCH, _CACHED = 64, 200_000
_FIGURES = ("bits", "low", "high", "p_value")


def conditional_pairs(
    values: np.ndarray, rows: Rows, order: int, is_tested: bool
) -> dict[str, np.ndarray]:
    """`bits`, and if tested `low`, `high` and `p_value`, each of shape (sources, targets).

    `values` has shape (series, steps). The result is empty unless they are continuous, long
    and far from collinear.
    """
    n_series, n_rows = len(values), len(values[0, rows])
    width = n_series * (order + 1) + 1
    is_continuous = all(len(np.unique(own[:_GLANCE])) > FEW_LEVELS for own in values)
    fits = width + _ROWS_A_LAG * order <= n_rows <= memory_limit() / (8 * _COPIES * width)
    if n_series < 2 or not (is_continuous and fits):
        return {}
    values = values - values.mean(axis=1, keepdims=True)
    values /= np.abs(values).max(axis=1, keepdims=True)
    # Each series' lags, and then the presents.
    nodes = [*product(range(n_series), range(1, order + 1)), *product(range(n_series), [0])]
    table = [np.ones(n_rows), *(values[own, lagged(rows, lag)] for own, lag in nodes)]
    places = [lag * n_series + own for own, lag in nodes]
    gram = np.empty((width, width))
    gram[1:, 1:] = block(
        lag_products(values, np.arange(values.shape[1])[rows], order), places, places
    )
    gram[0] = gram[:, 0] = [column.sum() for column in table]
    if len(independent(gram, tolerance=_COLLINEAR)) < width:
        return {}
    model = _VectorAutoregression(table, gram, n_series)
    return model.tests() if is_tested else {"bits": model.bits}


class _VectorAutoregression:
    """`table` has a row of ones, each series' lags, and then the presents.

    Each source's lags are rotated to be orthonormal given the other pasts, and each target is
    scaled to a residual of unit length. A pair's squared slopes then sum to what it explains.
    """

    def __init__(self, table: list[np.ndarray], gram: np.ndarray, n_series: int) -> None:
        size = len(gram) - n_series
        self._table, self._lags = table, np.arange(1, size).reshape(n_series, -1)
        slopes, residual = regress(gram, range(size), range(size, len(gram)))
        self._scales = residual.diagonal() ** -0.5
        self._raw_slopes = slopes * self._scales
        self._inverse = least_squares(gram[:size, :size], np.eye(size))
        self._rotations = whitening(self._inverse[self._lags[..., None], self._lags[:, None]], 0.0)
        self._slopes = self._rotations.mT @ self._raw_slopes[self._lags]
        self.bits = np.log1p(np.square(self._slopes).sum(axis=1)) * BITS_PER_INFLUENCE
        inflation = (self._inverse.diagonal() * gram.diagonal()[:size]).max()
        self._dtype: type[np.floating] = (
            np.float32
            if len(table) * len(table[0]) > _LARGE and inflation < _INFLATED
            else np.float64
        )

    def tests(self) -> dict[str, np.ndarray]:
        n_series, order = self._lags.shape
        rotation = block_diag(1.0, *self._rotations)
        past, errors = np.split(np.array(self._table, self._dtype), [-n_series])
        errors *= self._scales[:, None].astype(self._dtype)
        errors -= self._raw_slopes.T.astype(self._dtype) @ past
        # How each row weighs in each rotated slope, and the rows in the same rotation.
        weights = (self._inverse @ rotation).T.astype(self._dtype) @ past
        by_source = (n_series, order, -1)
        past[1:] = (
            np.linalg.inv(self._rotations).astype(self._dtype) @ past[1:].reshape(by_source)
        ).reshape(n_series * order, -1)
        free = self._rotations.astype(self._dtype) @ weights[1:, :GLANCE].reshape(by_source)
        lengths, slow_dofs = self._blocks(free, errors)

        figures = {key: np.full(self.bits.shape, np.nan) for key in _FIGURES}
        rows, is_pair = Sample({0: Column(errors[0])}), ~np.eye(n_series, dtype=bool)
        for length in np.unique(lengths[is_pair]).tolist():
            sample = replace(rows, dependence=blocks(rows.n_rows, length, 1.0))
            jackknife = Jackknife.of(sample, most_groups(len(past) + 1))
            wanted = is_pair & (lengths == length)
            sources, targets = (np.flatnonzero(wanted.any(axis=axis)) for axis in (1, 0))
            pairs, scheme = np.ix_(sources, targets), jackknife.replication
            scaled, changes = self._replicates(
                jackknife, past, weights, errors[targets], sources, targets
            )
            # Beyond the number of groups, all degrees of freedom give the same scheme.
            dofs = np.minimum(slow_dofs[pairs], jackknife.n_groups)
            linear, linear_dofs = np.empty((2, *dofs.shape))
            for dof in np.unique(dofs).tolist():
                own = dofs == dof
                terms, linear_dofs[own] = replace(scheme, slow_dof=dof).slow_errors(changes[:, own])
                linear[own] = np.linalg.norm(terms, axis=0)
            raw = self.bits[pairs]
            error = SamplingError.of_errors(scaled, linear[..., None], raw, scheme.dof, linear_dofs)
            found = infer(raw, error, error.noise)
            for key, table in figures.items():
                table[wanted] = getattr(found, key)[wanted[pairs]]
        return figures

    def _blocks(self, free: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The length of blocks, and the slow degrees of freedom, of each pair's own query."""
        n_rows = errors.shape[1]
        parts = np.array_split(free, free.size // _CACHED + 1)
        sources = np.vstack([autocorrelations(part) for part in parts if len(part)])
        targets = autocorrelations(errors[:, None, :GLANCE])
        needed = needed_length(sources[:, None], targets, min(n_rows, GLANCE))

        def slow_dof(columns: list[np.ndarray]) -> int:
            # The other lags of a series without memory need no look.
            first = blocks(n_rows, n_rows, memory(columns[0])).slow_dof or 0
            longest = max(map(memory, columns)) if first < MOST_GROUPS else 1.0
            return min(first, blocks(n_rows, n_rows, longest).slow_dof or 0)

        pasts = [slow_dof(self._table[lags[0] : lags[-1] + 1]) for lags in self._lags]
        slow_dofs = np.minimum.outer(
            pasts, [slow_dof([own]) for own in self._table[-len(errors) :]]
        )
        return np.vectorize(cache(block_length))(n_rows, needed), slow_dofs

    def _replicates(
        self,
        jackknife: Jackknife,
        past: np.ndarray,
        weights: np.ndarray,
        errors: np.ndarray,
        sources: np.ndarray,
        targets: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fits with each group of consecutive rows weighted down, by Woodbury's identity.

        Returns the departures as errors, of shape (sources, targets, groups in any order, lags),
        and the linear changes in the bits, of shape (groups, sources, targets).
        """
        sizes, lags = np.bincount(jackknife.groups), self._lags[sources]
        slopes = self._slopes[sources][..., targets].astype(self._dtype)
        changes = np.empty((len(sizes), len(sources), len(targets)), self._dtype)
        departures = np.empty((*changes.shape[1:], lags.shape[1], len(sizes)), self._dtype)
        starts, done = sizes.cumsum() - sizes, 0
        centre = self.bits[np.ix_(sources, targets)].astype(self._dtype)
        columns = slice(1, None) if len(sources) == len(self._lags) else lags.ravel()
        alike = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
        for batch in chain(*(np.array_split(own, len(own) // _BATCH + 1) for own in alike)):
            rows = starts[batch, None] + np.arange(sizes[batch[0]])
            x, w, e = (
                own.take(rows, 1, mode="clip").swapaxes(0, 1) for own in (past, weights, errors)
            )
            if x.shape[2] > len(past):
                # Fewer rows with the same sums of products serve as well.
                fewer = np.linalg.qr(np.concatenate([x, e], axis=1).mT)[0]
                x, w, e = x @ fewer, w @ fewer, e @ fewer
            kernel = np.linalg.inv(np.eye(x.shape[2], dtype=x.dtype) / FAY - x.mT @ w)
            w, moved = w[:, columns], e @ kernel
            steps = (w @ -moved.mT).reshape(-1, *slopes.shape)
            by_source = (len(x), *lags.shape, -1)
            inverse = (w @ kernel).reshape(by_source) @ w.reshape(by_source).mT
            inverse += np.eye(lags.shape[1], dtype=x.dtype)
            moved_slopes = slopes + steps
            explained = np.einsum("gslt,gslt->gst", moved_slopes, _inverses(inverse) @ moved_slopes)
            explained /= (1 - np.vecdot(e, moved))[:, None]
            squares = np.einsum("gslt,gslt->gst", steps, steps)
            changes[batch] = (np.log1p(explained) - squares) * BITS_PER_INFLUENCE - centre
            steps *= jackknife.replication.scale * BITS_PER_INFLUENCE**0.5
            departures[..., done : (done := done + len(x))] = steps.transpose(1, 3, 2, 0)
        return departures.mT, changes


def _inverses(matrices: np.ndarray) -> np.ndarray:
    """Gauss-Jordan on many small positive definite matrices at once; LAPACK takes them singly."""
    left = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    for k in range(len(left)):
        factors = left[:, k].copy()
        left[:, k], left[k, k] = 0, 1
        left[k] /= factors[k]
        factors[k] = 0
        left -= factors[:, None] * left[k]
    return np.ascontiguousarray(np.moveaxis(left, (0, 1), (-2, -1)))
