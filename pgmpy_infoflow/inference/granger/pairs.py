"""Conditional Granger causality between all pairs, from one Gram matrix.

Every pair is a part of one vector autoregression, and a jackknife replicate is a change of low rank
to its Gram matrix. So the figures are those of the linear estimator, without a fit for each pair.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from ...design.blocks import GLANCE, autocorrelations, block_length, blocks, memory, needed_length
from ...design.moments import most_groups
from ...design.resampling import FAY, Jackknife
from ...design.sample import Column, Sample
from ...design.timeline import Rows, lag_matrix
from ...limits import memory_limit
from ...regression.least_squares import independent, least_squares, regress, whitening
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
    table = np.ones((width, n_rows))
    pasts = table[1:-n_series].reshape(n_series, order, n_rows)
    for lag in range(1, order + 1):
        pasts[:, lag - 1] = lag_matrix(values, rows, [lag])[0]
    table[-n_series:] = values[:, rows]
    gram = table @ table.T
    if len(independent(gram, tolerance=_COLLINEAR)) < width:
        return {}
    model = _VectorAutoregression(table, gram, n_series)
    return model.tests() if is_tested else {"bits": model.fit.bits()}


@dataclass(frozen=True)
class _Fit:
    """The fields may have a leading axis of replicates.

    Attributes
    ----------
    slopes
        Of shape (sources, lags, targets).
    inverse
        For each source its block of the inverse Gram matrix, which is the inverse of its sums of
        products given all the other pasts.
    residual
        Each target's residual sum of squares.
    """

    slopes: np.ndarray
    inverse: np.ndarray
    residual: np.ndarray

    def bits(self) -> np.ndarray:
        explained = (self.slopes * (np.linalg.inv(self.inverse) @ self.slopes)).sum(axis=-2)
        return np.log1p(explained / self.residual[..., None, :]) * BITS_PER_INFLUENCE

    def part(self, sources: np.ndarray, targets: np.ndarray) -> _Fit:
        slopes = self.slopes[sources][..., targets]
        return _Fit(slopes, self.inverse[sources], self.residual[targets])


class _VectorAutoregression:
    """`table` has a row of ones, each series' lags, and then the presents."""

    def __init__(self, table: np.ndarray, gram: np.ndarray, n_series: int) -> None:
        size = len(gram) - n_series
        self._past, self._present = table[:size], table[size:]
        self._slopes, residual = regress(gram, range(size), range(size, len(gram)))
        self._inverse = least_squares(gram[:size, :size], np.eye(size))
        self._lags = lags = np.arange(1, size).reshape(n_series, -1)
        own = self._inverse[lags[..., None], lags[:, None]]
        self.fit = _Fit(self._slopes[lags], own, residual.diagonal())

    def tests(self) -> dict[str, np.ndarray]:
        leverage = self._inverse @ self._past
        errors = self._present - self._slopes.T @ self._past
        figures = {key: np.full(self.fit.bits().shape, np.nan) for key in _FIGURES}
        for pairs in self._by_blocks(leverage, errors):
            (sources, own_source), (targets, own_target) = (
                np.unique(ends, return_inverse=True) for ends in np.transpose(list(pairs))
            )
            centre = self.fit.part(sources, targets)
            groups = next(iter(pairs.values())).groups
            moved = self._replicates(centre, groups, sources, errors[targets])
            departures = whitening(centre.inverse, 0.0).mT @ (moved.slopes - centre.slopes)
            departures *= np.sqrt(BITS_PER_INFLUENCE / centre.residual)
            raw = centre.bits()[own_source, own_target]
            changes = moved.bits() - centre.bits() - np.square(departures).sum(axis=-2)
            schemes = [jackknife.replication for jackknife in pairs.values()]
            for scheme in set(schemes):
                alike = np.flatnonzero([other == scheme for other in schemes])
                source, target = own_source[alike], own_target[alike]
                linear, slow_dof = scheme.slow_errors(changes[:, source, target])
                scaled = scheme.errors(departures[:, source, :, target])
                error = SamplingError.of_errors(scaled, linear.T, raw[alike], scheme.dof, slow_dof)
                found = infer(raw[alike], error, error.noise)
                for key, table in figures.items():
                    table[sources[source], targets[target]] = getattr(found, key)
        return figures

    def _by_blocks(
        self, leverage: np.ndarray, errors: np.ndarray
    ) -> list[dict[tuple[int, int], Jackknife]]:
        """The jackknife that each pair's own query would take, gathered by their groups of rows."""
        n_rows, most = errors.shape[1], most_groups(len(self._past) + 1)
        sources = np.array(
            [
                autocorrelations(least_squares(inverse, leverage[lags, :GLANCE]))
                for inverse, lags in zip(self.fit.inverse, self._lags, strict=True)
            ]
        )
        targets = np.array([autocorrelations(own[None, :GLANCE]) for own in errors])
        needed = needed_length(sources[:, None], targets, min(n_rows, GLANCE))
        pasts = [max(map(memory, self._past[lags])) for lags in self._lags]
        presents = [*map(memory, self._present)]
        rows = Sample({0: Column(errors[0])})
        schemes: dict[int, Jackknife] = {}
        gathered: dict[int, dict[tuple[int, int], Jackknife]] = defaultdict(dict)
        for source, target in permutations(range(len(errors)), 2):
            length = block_length(n_rows, int(needed[source, target]))
            dependence = blocks(n_rows, length, max(pasts[source], presents[target]))
            if length not in schemes:
                schemes[length] = Jackknife.of(replace(rows, dependence=dependence), most)
            replication = replace(schemes[length].replication, slow_dof=dependence.slow_dof)
            gathered[length][source, target] = replace(schemes[length], replication=replication)
        return list(gathered.values())

    def _replicates(
        self,
        centre: _Fit,
        groups: np.ndarray,
        sources: np.ndarray,
        errors: np.ndarray,
    ) -> _Fit:
        """The fits with each group of consecutive rows weighted down, by Woodbury's identity."""
        sizes, size = np.bincount(groups), len(self._past)
        places = np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups]
        rows = np.zeros((len(sizes), sizes.max(), size + len(errors)))
        rows[groups, places, :size], rows[groups, places, size:] = self._past.T, errors.T
        if rows.shape[1] > rows.shape[2]:
            # Fewer rows with the same sums of products serve as well.
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        past, residuals = rows[..., :size], rows[..., size:]
        weights = (past.reshape(-1, size) @ self._inverse).reshape(past.shape)
        kernel = np.linalg.inv(np.eye(rows.shape[1]) / FAY - past @ weights.mT)
        own = weights[..., self._lags[sources].ravel()]
        weighted, moved = kernel @ own, kernel @ residuals
        by_source = (*own.shape[:2], len(sources), -1)
        inverse = own.reshape(by_source).transpose(0, 2, 3, 1) @ weighted.reshape(
            by_source
        ).swapaxes(1, 2)
        return _Fit(
            centre.slopes - (own.mT @ moved).reshape(-1, *centre.slopes.shape),
            centre.inverse + inverse,
            centre.residual - (residuals * moved).sum(axis=1),
        )
