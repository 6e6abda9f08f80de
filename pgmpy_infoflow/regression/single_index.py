"""A curve in a weighted sum of inputs: one step of projection pursuit (Friedman and Stuetzle 1981).

Where it fits, it takes far fewer coefficients than products of curves, and it still holds in the
corners that an intervention reaches.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from ..variables import Name
from .least_squares import independent, regress, whitening
from .terms import Input, Term, Values, columns_of

# The direction is found on this many rows, from starts at this many angles between each pair of
# the first few inputs, by this many steps of Gauss and Newton.
_MOST_ROWS, _ANGLES, _PAIRED, _STEPS = 5_000, 8, 3, 6
_SHAPES = ("line", "square", 3, 7, 15)
# Slopes are taken over this many standard deviations. Past a step of the second, a wavy curve's
# slopes no longer hold.
_NUDGE, _LONGEST_STEP = 0.01, 0.3


class Index(Input):
    """A weighted sum of the linear terms of other inputs."""

    def __init__(self, parts: Sequence[Input], weights: np.ndarray) -> None:
        self._parts, self._weights = parts, weights
        super().__init__(object(), weights @ np.vstack([part.columns("line") for part in parts]))

    @property
    def reads(self) -> Sequence[Input]:
        return self._parts

    def read(self, values: Values) -> np.ndarray:
        lines = (part.scaled(part.read(values), part.has_outliers) for part in self._parts)
        return sum(map(np.multiply, self._weights, lines), np.zeros((1, 1)))


def index_curve(outcome: np.ndarray, terms: Sequence[Term], barred: Collection[Name]) -> list[Term]:
    """The curve that best adds to `terms`, in a sum of their smooth inputs but those `barred`."""
    inputs: dict[Name, Input] = {
        v.name: v for term in terms for v, _ in term if not v.is_categorical
    }
    parts = [variable for name, variable in inputs.items() if name not in barred]
    if len(parts) < 2:
        return []
    rows = slice(None, None, len(outcome) // _MOST_ROWS + 1)
    outcome, lines = outcome[rows], np.vstack([part.columns("line")[:, rows] for part in parts])
    present = columns_of([(), *terms], n_rows := len(outcome), rows)
    present = whitening(present @ present.T, 1e-9 * n_rows).T @ present

    def fitted(extra: np.ndarray) -> tuple[float, np.ndarray]:
        """Schwarz's criterion, and the coefficients of the `extra` columns."""
        matrix, coefficients = np.vstack([extra, outcome]), np.zeros(len(extra))
        cross = matrix @ present.T
        gram = matrix @ matrix.T - cross @ cross.T
        kept = independent(
            gram, np.flatnonzero(gram.diagonal()[:-1] > 1e-9 * n_rows).tolist(), 1e-7
        )
        slopes, left = regress(gram, kept, [len(extra)])
        coefficients[kept] = slopes[:, 0]
        fit = n_rows * math.log(max(left.item(), 1e-300))
        return fit + len(kept) * math.log(n_rows), coefficients

    def curve(weights: np.ndarray, count: int = len(_SHAPES) - 1, nudge: float = 0.0) -> np.ndarray:
        index = Input(None, weights @ lines)
        return np.vstack([*index.bases(_SHAPES[:count], index.values + nudge)])

    axes, angles = np.eye(len(parts)), np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES
    starts = [lines @ outcome / len(outcome)] + [
        np.cos(angle) * first + np.sin(angle) * second
        for first, second in combinations(axes[:_PAIRED], 2)
        for angle in angles
    ]
    weights = min(starts, key=lambda start: fitted(curve(start))[0])
    for _ in range(_STEPS):
        weights = weights / (weights @ lines).std()
        columns = curve(weights)
        slope = fitted(columns)[1] @ (curve(weights, nudge=_NUDGE) - columns) / _NUDGE
        # The longest weight stays, since the curve is free to stretch.
        free = np.arange(len(parts)) != np.abs(weights).argmax()
        steps = fitted(np.vstack([columns, slope * lines[free]]))[1][len(columns) :]
        weights[free] += steps.clip(-_LONGEST_STEP, _LONGEST_STEP)
    count = min(range(2, len(_SHAPES) + 1), key=lambda count: fitted(curve(weights, count))[0])
    index = Index(parts, weights)
    return [((index, shape),) for shape in _SHAPES[:count]]
