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
from .least_squares import independent, regress
from .terms import Input, Term, Values, columns_of

# The direction is found on this many rows, from starts at this many angles between each pair of
# the first few inputs, by this many steps of Gauss and Newton.
_MOST_ROWS, _ANGLES, _PAIRED, _STEPS = 5_000, 8, 3, 6
_SHAPES = ("line", "square", 3, 7, 15)
_NUDGE = 0.01


class Index(Input):
    """A weighted sum of the linear terms of other inputs."""

    def __init__(self, parts: Sequence[Input], weights: np.ndarray) -> None:
        self._parts, self._weights = parts, weights
        super().__init__(object(), weights @ np.vstack([part.columns("line") for part in parts]))

    @property
    def reads(self) -> Sequence[Input]:
        return self._parts

    def read(self, values: Values) -> np.ndarray:
        lines = (part.basis("line", part.read(values))[..., 0] for part in self._parts)
        return sum(map(np.multiply, self._weights, lines), np.zeros((1, 1)))


def index_curve(outcome: np.ndarray, terms: Sequence[Term], barred: Collection[Name]) -> list[Term]:
    """The curve that best adds to `terms`, in a sum of their smooth inputs but those `barred`."""
    inputs: dict[Name, Input] = {
        v.name: v for term in terms for v, _ in term if not v.is_categorical
    }
    parts, rows = (
        [v for name, v in inputs.items() if name not in barred],
        slice(None, None, len(outcome) // _MOST_ROWS + 1),
    )
    if len(parts) < 2:
        return []
    outcome = outcome[rows]
    present, lines = (
        columns_of([(), *terms], len(outcome), rows),
        np.vstack([p.columns("line")[:, rows] for p in parts]),
    )

    def fitted(extra: np.ndarray) -> tuple[float, np.ndarray]:
        """Schwarz's criterion, and the coefficients of the `extra` columns."""
        matrix = np.vstack([present, extra, outcome])
        gram, coefficients = matrix @ matrix.T, np.zeros(len(matrix) - 1)
        kept = independent(gram, range(len(coefficients)), 1e-9)
        slopes, left = regress(gram, kept, [len(coefficients)])
        coefficients[kept] = slopes[:, 0]
        criterion = len(outcome) * math.log(max(left.item(), 1e-300)) + len(kept) * math.log(
            len(outcome)
        )
        return criterion, coefficients[len(present) :]

    def curve(weights: np.ndarray, count: int = len(_SHAPES) - 1, nudge: float = 0.0) -> np.ndarray:
        index = Input(None, weights @ lines)
        return np.hstack([index.basis(s, index.values + nudge) for s in _SHAPES[:count]]).T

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
        weights[free] += fitted(np.vstack([columns, slope * lines[free]]))[1][len(columns) :].clip(
            -0.3, 0.3
        )
    count = min(range(2, len(_SHAPES) + 1), key=lambda count: fitted(curve(weights, count))[0])
    index = Index(parts, weights)
    return [((index, shape),) for shape in _SHAPES[:count]]
