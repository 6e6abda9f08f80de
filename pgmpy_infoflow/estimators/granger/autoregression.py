"""Least squares on the lagged values of several series."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from ...errors import InfoFlowError
from ...limits import require_memory
from ...variables import Group, label, labels

if TYPE_CHECKING:
    from ...design.timeline import Timeline

# A column of a regression: the number of a series and how many steps back it is read.
Term: TypeAlias = tuple[int, int]

# Shares of a column's variance that the columns before it leave unexplained. Cross products lose
# digits below the first; below the second only rounding error is left.
_ILL_CONDITIONED = 1e-5
DEGENERATE = 1e-13
_CHUNK = 1 << 19


def standardised(values: np.ndarray) -> np.ndarray:
    """Each row with mean 0 and variance 1, ignoring NaN. A constant row becomes zeros."""
    seen = np.isfinite(values)
    first = np.take_along_axis(values, seen.argmax(axis=1)[:, None], axis=1)
    # Subtracting a member first is exact for a constant, and keeps the digits under an offset.
    shifted = np.subtract(values, first, out=np.zeros(values.shape), where=seen)
    count = np.maximum(seen.sum(axis=1, keepdims=True), 1)
    shifted /= np.maximum(np.abs(shifted).max(axis=1, keepdims=True), np.finfo(float).tiny)
    np.subtract(shifted, shifted.sum(axis=1, keepdims=True) / count, out=shifted, where=seen)
    spread = np.sqrt(np.einsum("st,st->s", shifted, shifted)[:, None] / count)
    shifted /= np.where(spread > 0, spread, 1.0)
    return shifted


def triangular(table: np.ndarray) -> np.ndarray:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(table, mode="r"))


@dataclass(frozen=True)
class Fit:
    """A regression with an intercept.

    `factor` is the R of the centred predictors' QR decomposition, `projected` is Q'Y, and
    `residual` holds the cross products of the outcomes' residuals.
    """

    predictors: list[Term]
    outcomes: list[Term]
    rows: np.ndarray
    factor: np.ndarray
    projected: np.ndarray
    residual: np.ndarray

    @property
    def df(self) -> int:
        return len(self.rows) - len(self.predictors) - 1

    @cached_property
    def inverse(self) -> np.ndarray:
        return solve_triangular(self.factor, np.eye(len(self.factor)), check_finite=False)

    @cached_property
    def coefficients(self) -> np.ndarray:
        return self.inverse @ self.projected

    def directions(self, tested: Sequence[Sequence[Term]]) -> np.ndarray:
        """For each group, an orthonormal basis in Q of what it adds to the other predictors."""
        place = {term: position for position, term in enumerate(self.predictors)}
        positions = np.array([[place[term] for term in terms] for terms in tested])
        rows = self.inverse[positions]
        # Unlike the Q of the decomposition, this keeps the rows' zeros exact.
        return (np.linalg.inv(triangular(rows.mT)).mT @ rows).mT


class Lagged:
    """Standardised series, and regressions on their lags that never cross a gap or a trial.

    `values` has a row per series, with zeros where `missing`.
    """

    def __init__(self, values: np.ndarray, timeline: Timeline, names: Group = ()) -> None:
        self.names = names
        self.timeline = timeline
        self.missing = ~np.isfinite(values)
        self.values = standardised(values) if values.size else values
        self._masks = [mask if mask.any() else None for mask in self.missing]
        self._products: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, reach: int | Sequence[int]) -> np.ndarray:
        """The rows from which each series can be read back as far as its `reach`."""
        reaches = [reach] * len(self) if isinstance(reach, int) else reach
        usable = self.timeline.usable(max(reaches), zip(self._masks, reaches, strict=True))
        return np.arange(self.timeline.n_rows)[usable]

    def rows_for(self, terms: Sequence[Term]) -> np.ndarray:
        reaches = [0] * (len(self) + 1)
        for series, lag in terms:
            reaches[series] = max(reaches[series], lag)
        return self.rows(reaches[:-1])

    def columns(self, terms: Sequence[Term], rows: np.ndarray) -> np.ndarray:
        """An array of shape (terms, rows). The series after the last one is time itself."""
        require_memory(len(terms) * len(rows), "the table of lagged values", "Use fewer lags")
        table = np.empty((len(terms), len(rows)))
        unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        for column, (series, lag) in zip(table, terms, strict=True):
            if series == len(self):
                column[:] = rows / self.timeline.n_rows
            elif unbroken:
                column[:] = self.values[series, rows[0] - lag : rows[-1] + 1 - lag]
            else:
                column[:] = self.values[series, rows - lag]
        return table

    def centred(self, terms: Sequence[Term], rows: np.ndarray) -> np.ndarray:
        table = self.columns(terms, rows)
        table -= table.mean(axis=1, keepdims=True)
        return table

    def gram(self, depth: int, rows: np.ndarray) -> np.ndarray:
        """Centred cross products over `rows`, indexed by `lag * len(self) + series`."""
        k, n = self.values.shape
        size = (depth + 1) * k
        require_memory(4 * size**2, f"a model of {k} series and {depth} lags", "Use fewer of them")
        unused = np.ones(n + depth, dtype=bool)
        unused[rows] = False
        if 2 * len(rows) < n + depth:
            sign, sums, gram = 1, np.zeros(size), np.zeros((size, size))
        else:
            # Over all rows the products depend only on the difference of the lags, so it is
            # cheaper to take those and subtract the rows that do not count.
            sign, sums = -1, np.tile(self.values.sum(axis=1), depth + 1)
            gram = self._toeplitz(depth)
        for table in self._windows(depth, rows if sign > 0 else np.flatnonzero(unused)):
            gram += sign * (table.T @ table)
            sums += sign * table.sum(axis=0)
        gram -= np.outer(sums, sums / len(rows))
        return gram

    def _toeplitz(self, depth: int) -> np.ndarray:
        k, n = self.values.shape
        for lag in range(len(self._products), depth + 1):
            self._products.append(self.values[:, lag:] @ self.values[:, : max(n - lag, 0)].T)
        ahead = self._products[: depth + 1]
        band = np.hstack([block.T for block in ahead[:0:-1]] + ahead)
        return np.vstack(
            [band[:, (depth - i) * k : (2 * depth + 1 - i) * k] for i in range(depth + 1)]
        )

    def _windows(self, depth: int, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Every series at every lag, for a few rows at a time, with zeros beyond the ends."""
        step = max(_CHUNK // ((depth + 1) * len(self)), 256)
        for start in range(0, len(rows), step):
            at = rows[start : start + step, None] - np.arange(depth + 1)
            inside = (at >= 0) & (at < self.timeline.n_rows)
            yield (self.values.T[at * inside] * inside[..., None]).reshape(len(at), -1)

    def regress(
        self,
        predictors: list[Term],
        outcomes: list[Term],
        rows: np.ndarray,
        gram: np.ndarray | None = None,
    ) -> Fit:
        """Fit the outcomes, or refuse by name. `gram` is `self.gram` of these rows, if at hand."""
        terms, count = predictors + outcomes, len(predictors)
        if gram is None and len(self) > 4 and all(series < len(self) for series, _ in terms):
            gram = self.gram(max(lag for _, lag in terms), rows)
        if gram is None:
            table = self.centred(terms, rows)
            gram = table @ table.T
        else:
            at = [lag * len(self) + series for series, lag in terms]
            gram = gram.take(at, axis=0).take(at, axis=1)
        try:
            factor = cholesky(gram[:count, :count], check_finite=False)
        except LinAlgError:
            return self._regress_by_qr(predictors, outcomes, rows)
        projected = solve_triangular(factor, gram[:count, count:], trans="T", check_finite=False)
        residual = gram[count:, count:] - projected.T @ projected
        least = min(factor.diagonal().min() ** 2, residual.diagonal().min())
        if least < _ILL_CONDITIONED * len(rows):
            return self._regress_by_qr(predictors, outcomes, rows)
        return Fit(predictors, outcomes, rows, factor, projected, residual)

    def _regress_by_qr(self, predictors: list[Term], outcomes: list[Term], rows: np.ndarray) -> Fit:
        terms, count = predictors + outcomes, len(predictors)
        full = triangular(self.centred(terms, rows).T)
        self.require_independent(predictors, full[:count, :count], len(rows))
        residual = full[count:, count:].T @ full[count:, count:]
        return Fit(predictors, outcomes, rows, full[:count, :count], full[:count, count:], residual)

    def refuse_dependent(self, terms: list[Term], rows: np.ndarray) -> None:
        factor = triangular(self.centred(terms, rows).T)
        self.require_independent(terms, factor, len(rows))

    def require_independent(self, terms: list[Term], factor: np.ndarray, n_rows: int) -> None:
        """Raise if a column of a triangular factor is a combination of those before it."""
        dependent = np.flatnonzero(factor.diagonal() ** 2 < DEGENERATE * n_rows)
        if not len(dependent):
            return
        at = dependent[0]
        weights = np.linalg.solve(factor[:at, :at], factor[:at, at])
        parts = [self.node(terms[i]) for i in np.flatnonzero(np.abs(weights) > 1e-6)]
        name = label(self.node(terms[at]))
        if not parts:
            raise InfoFlowError(f"{name} is constant in the rows used; leave that series out")
        if terms[at][1] == 0:
            raise InfoFlowError(
                f"{name} is perfectly fitted by {labels(parts)}, so no error is left to compare"
            )
        raise InfoFlowError(
            f"{name} is collinear with {labels(parts)}; leave a series out or use fewer lags"
        )

    def node(self, term: Term) -> object:
        return (self.names[term[0]], -term[1]) if term[0] < len(self) else "time"
