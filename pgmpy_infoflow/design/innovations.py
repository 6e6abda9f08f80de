"""Dependence between what the parents leave unexplained, within a step or at a longer lag."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from ..regression.least_squares import whitening
from .timeline import Timeline, lagged


class Innovations:
    """The residuals of each series, of shape (columns, rows), with zero where there are none."""

    def __init__(self, residuals: Sequence[np.ndarray], timeline: Timeline) -> None:
        self._timeline = timeline
        self._values = np.vstack([whitening(own @ own.T, 1e-9).T @ own for own in residuals])
        self._squares = np.square(self._values)
        self._sizes = np.array([len(own) for own in residuals])

    def _summed(self, matrix: np.ndarray) -> np.ndarray:
        starts = self._sizes.cumsum() - self._sizes
        return np.add.reduceat(np.add.reduceat(matrix, starts), starts, axis=1)

    def correlations(self) -> np.ndarray:
        """Within a step. For labels, the root of the summed squares of the canonical ones."""
        products, seen = self._values @ self._values.T, self._squares @ (self._squares > 0).T
        products /= np.maximum(np.sqrt(seen * seen.T), 1e-300)
        sizes = np.sqrt(self._summed(np.square(products)))
        is_signed = np.outer(self._sizes, self._sizes) == 1
        return np.where(is_signed, self._summed(products), sizes).clip(-1, 1)

    def scores(self, lag: int) -> np.ndarray:
        """Chi-squared statistics (earlier, later): Haugh's (1976) test, with White's variance."""
        rows = self._timeline.usable(lag)
        sums, spreads = (
            x[:, lagged(rows, lag)] @ x[:, rows].T for x in (self._values, self._squares)
        )
        return self._summed(np.square(sums) / np.maximum(spreads, 1e-300))

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        return chdtrc(np.outer(self._sizes, self._sizes), scores)
