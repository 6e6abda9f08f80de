"""A column as codes into its distinct values, so that any function of it is a table look-up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..sample import Column

# For a normal column, the squared distances from its normal scores sum to about 2.
_NORMAL_MISFIT = 5.0
_NORMAL_QUARTILES = 1.349
# Neighbouring values are merged beyond this, which still resolves links of 12 bits.
_MOST_LEVELS = 1 << 14


@dataclass(frozen=True)
class Levels:
    """`values[codes]` is the column. A level may have no rows, if a query asks for it.

    `is_normal` vouches that the values can serve as their own normal scores.
    """

    codes: np.ndarray
    values: np.ndarray
    is_discrete: bool
    is_normal: bool = False

    @classmethod
    def of(cls, column: Column, asked: float | None = None) -> Levels:
        extra = [] if asked is None else [asked]
        rows = column.values
        if len(rows) > _MOST_LEVELS and not column.is_discrete:
            values, codes = np.unique(rows, return_inverse=True)
            step = -(-len(values) // _MOST_LEVELS)
            rows = values[np.minimum(codes // step * step + step // 2, len(values) - 1)]
        values, codes = np.unique(np.r_[rows, extra], return_inverse=True)
        return cls(codes[: len(column.values)], values, column.is_discrete or len(values) == 1)

    @cached_property
    def shares(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values)) / len(self.codes)

    @cached_property
    def _rank_scores(self) -> np.ndarray:
        return self._normal_quantiles(np.cumsum(self.shares) - self.shares / 2)

    def _normal_quantiles(self, shares: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        least = 0.25 / len(self.codes)
        return ndtri(np.clip(shares, least, 1 - least))

    @cached_property
    def plain(self) -> np.ndarray:
        """The values in a unit that outliers do not set."""
        column = self.values[self.codes]
        low, middle, high = np.quantile(column, [0.25, 0.5, 0.75])
        spread = (high - low) / _NORMAL_QUARTILES or np.abs(column - middle).mean() or 1.0
        return (self.values - middle) / spread

    @cached_property
    def _exactly_normal(self) -> np.ndarray | None:
        """The values or their logarithms if normal, as ranks would only add noise to them."""
        if self.is_normal:
            return self.values
        for values in [self.plain, *([np.log(self.values)] if self.values[0] > 0 else [])]:
            column = values[self.codes]
            values = (values - column.mean()) / (column.std() or 1.0)
            if len(column) * self.shares @ (values - self._rank_scores) ** 2 < _NORMAL_MISFIT:
                return values
        return None

    @cached_property
    def scores(self) -> np.ndarray:
        """The levels on a scale where the column is standard normal."""
        return self._rank_scores if self._exactly_normal is None else self._exactly_normal

    @cached_property
    def rulers(self) -> list[tuple[np.ndarray, bool]]:
        """The scales to try for an outcome: the edges of its cells, and whether ranks set them."""
        if self._exactly_normal is not None:
            inner = [_midpoints(self.scores)]
        else:
            inner = [self._normal_quantiles(np.cumsum(self.shares)[:-1]), _midpoints(self.plain)]
            if self.values[0] > 0 and self.values[-1] > 3 * self.values[0]:
                logarithms = Levels(self.codes, np.log(self.values), False)
                inner.append(_midpoints(logarithms.plain))
        return [
            (np.r_[-1e30, edges, 1e30], at == 0 < len(inner) - 1) for at, edges in enumerate(inner)
        ]

    @cached_property
    def n_linear(self) -> int:
        """How many of the first `shapes` make up a linear effect."""
        n_free = int(np.count_nonzero(self.shares)) - 1
        return n_free if self.is_discrete else min(n_free, 1)

    @cached_property
    def shapes(self) -> np.ndarray:
        """Standardised functions of the levels, one a row: linear ones, the square, and curves."""
        if self.is_discrete:
            rarest_first = np.argsort(self.shares, kind="stable")
            seen = rarest_first[self.shares[rarest_first] > 0]
            shapes = (
                seen[: len(seen) - (len(seen) == 2), None] == np.arange(len(self.values))
            ) * 1.0
        else:
            shapes = np.array(self._curves())
        shapes -= (shapes @ self.shares)[:, None]
        spread = np.sqrt(shapes**2 @ self.shares)
        return shapes[spread > 1e-9] / spread[spread > 1e-9, None]

    def _curves(self) -> list[np.ndarray]:
        z = self.scores
        curves = [z, z**2, z**3, np.exp(z / 1.5), np.exp(-z / 1.5)]
        if z is not self._exactly_normal or self.values[0] > 0:
            plain = np.clip(self.plain, -1e3, 1e3)
            curves += [plain, plain**2]
        curves += [np.abs(z - knot) for knot in np.linspace(-1.5, 1.5, 7)]
        curves += [np.tanh(1.5 * (z - knot)) for knot in np.linspace(-1.5, 1.5, 5)]
        curves += [np.tanh(12 * (z - knot)) for knot in np.linspace(-1.5, 1.5, 13)]
        curves += [
            wave(rate * z) for rate in (1, 1.5, 2, 2.5, 3, 4, 5, 6) for wave in (np.sin, np.cos)
        ]
        for width, reach in (0.6, 2.4), (0.25, 2.5):
            knots = np.arange(-reach, reach + 0.01, width)
            curves += [np.exp(-(((z - knot) / width) ** 2)) for knot in knots]
        return curves


def _midpoints(values: np.ndarray) -> np.ndarray:
    return (values[1:] + values[:-1]) / 2
