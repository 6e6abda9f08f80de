"""The distribution of an information estimate when there is no information."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri

# Draws within rounding error of the estimate count as reaching it.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ScaledF:
    """`mean` times an F variable: Satterthwaite's approximation to a sum of squared errors.

    The fields may be arrays, for many tests at once.
    """

    mean: np.ndarray
    dof: np.ndarray
    variance_dof: np.ndarray

    def p_value(self, observed: np.ndarray) -> np.ndarray:
        p = fdtrc(self.dof, self.variance_dof, observed / np.maximum(self.mean, _ROUNDING**2))
        return np.where(observed > _ROUNDING, np.maximum(p, np.finfo(float).tiny), 1.0)

    def critical_value(self, level: float | np.ndarray) -> np.ndarray:
        return self.mean * fdtri(self.dof, self.variance_dof, 1 - level)

    def draws(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.mean * rng.f(self.dof, self.variance_dof, count)


@dataclass(frozen=True)
class Drawn:
    """A null known through draws, as from shuffling.

    `bias` is the estimate's mean under the null, where that is not the draws' own.
    """

    values: np.ndarray
    bias: np.ndarray | None = None

    @property
    def mean(self) -> np.ndarray:
        return self.values.mean() if self.bias is None else self.bias

    def p_value(self, observed: np.ndarray) -> np.ndarray:
        return np.asarray(permutation_p_value(float(observed), self.values))

    def critical_value(self, level: float | np.ndarray) -> np.ndarray:
        rank = math.ceil(level * (len(self.values) + 1) - _ROUNDING) - 1
        return np.sort(self.values)[-max(rank, 1)]

    def draws(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.values

    def smoothed(self) -> ScaledF:
        """The scaled chi-squared with the same mean and variance, for levels beyond the draws."""
        dof = 2 * self.mean**2 / max(self.values.var(), _ROUNDING**2)
        return ScaledF(self.mean, np.maximum(dof, 0.5), np.asarray(1 / _ROUNDING))


def permutation_p_value(observed: float, null: np.ndarray) -> float:
    """The share of draws at least as large, counting the observation, so never zero."""
    reached = np.count_nonzero(null >= observed - _ROUNDING * max(abs(observed), 0.01))
    return (int(reached) + 1) / (len(null) + 1)
