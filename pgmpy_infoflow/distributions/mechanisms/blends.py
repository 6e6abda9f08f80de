"""Weighted sums of parents on which an outcome depends nonlinearly, by projection pursuit.

A curve in a sum, such as sin(a + z), would take a great many products of curves in each parent.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .levels import Levels

_GRID = np.linspace(-6, 6, 4001)
_KNOTS = np.linspace(-2.4, 2.4, 9)[:, None]
_WIDTH = 0.7
_MOST_BLENDS = 3
_STEPS = 8
# The chi-squared that a curve must gain over a line, and that a parent needs to join the sum.
_CURVE_PRICE, _PARENT_PRICE = 35.0, 12.0
_ROWS_A_PARAMETER = 5


@dataclass(frozen=True)
class Blend:
    """A further parent: the sum of (parent, shape, weight) `parts`, rounded to a fine grid."""

    parts: tuple[tuple[int, int, float], ...]
    levels: Levels

    def codes(self, parents: Sequence[Levels], codes: Sequence[np.ndarray]) -> np.ndarray:
        return _on_grid(sum(w * parents[at].shapes[k][codes[at]] for at, k, w in self.parts))


def find_blends(
    values: np.ndarray, parents: Sequence[Levels], codes: Sequence[np.ndarray]
) -> tuple[Blend, ...]:
    """The sums of several parents along which the mean of `values` bends."""
    shapes = [(at, k) for at, parent in enumerate(parents) for k in range(parent.n_linear)]
    if len(parents) < 2 or not 2 <= len(shapes) <= len(values) / _ROWS_A_PARAMETER - len(_KNOTS):
        return ()
    inputs = np.array([parents[at].shapes[k][codes[at]] for at, k in shapes])
    linear = np.vstack([np.ones(len(values)), inputs])
    inverse = np.linalg.pinv(np.cov(inputs), hermitian=True, rtol=1e-6)
    blends = []
    for _ in range(_MOST_BLENDS):
        slopes, left = _regress(linear, values)
        # An odd curve shows in the linear slopes, and an even one in the residuals' curvature.
        sizes, directions = np.linalg.eig(inverse @ (inputs * left) @ inputs.T)
        starts = [slopes[1:], directions[:, np.abs(sizes).argmax()].real]
        fits = [_pursue(start, inputs, linear, values) for start in starts]
        weights, rest, strengths = min(fits, key=lambda fit: fit[1] @ fit[1])
        if len(values) * (left @ left - rest @ rest) <= _CURVE_PRICE * (rest @ rest):
            break
        kept = np.flatnonzero(strengths > _PARENT_PRICE)
        if len({shapes[at][0] for at in kept}) > 1:
            weights = _pursue(weights[kept], inputs[kept], linear, values)[0]
            parts = tuple((*shapes[at], float(w)) for at, w in zip(kept, weights, strict=True))
            levels = Levels(_on_grid(weights @ inputs[kept]), _GRID, False, is_normal=True)
            blends.append(Blend(parts, levels))
        values = rest
    return tuple(blends)


def _on_grid(values: np.ndarray | float) -> np.ndarray:
    places = np.rint((values - _GRID[0]) / (_GRID[1] - _GRID[0]))
    return np.asarray(np.clip(places, 0, len(_GRID) - 1), np.intp)


def _gram(design: np.ndarray) -> np.ndarray:
    return design @ design.T + 1e-4 * np.eye(len(design))


def _regress(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slopes = np.linalg.solve(_gram(design), design @ values)
    return slopes, values - slopes @ design


def _pursue(
    weights: np.ndarray, inputs: np.ndarray, linear: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss-Newton steps. Returns the weights, the residuals and each weight's chi-squared."""
    for step in range(_STEPS):
        weights = weights / ((weights @ inputs).std() + 1e-12)
        offsets = (weights @ inputs - _KNOTS) / _WIDTH
        bumps = np.exp(-np.minimum(offsets**2, 100) / 2)
        design = np.vstack([bumps, linear])
        slopes, rest = _regress(design, values)
        # The largest weight is held, since the curve absorbs the length of the weights.
        free = np.arange(len(weights)) != np.abs(weights).argmax()
        tangents = -(slopes[: len(bumps)] @ (offsets * bumps)) / _WIDTH * inputs[free]
        inverse = np.linalg.inv(_gram(np.vstack([tangents, design])))[: free.sum(), : free.sum()]
        change = inverse @ (tangents @ rest)
        variance = inverse.diagonal() * rest.var() + 1e-300
        if step == _STEPS - 1 or (change**2 < 0.1 * variance).all():
            break
        weights[free] += change
    strengths = np.full(len(weights), np.inf)
    strengths[free] = weights[free] ** 2 / variance
    return weights, rest, strengths
