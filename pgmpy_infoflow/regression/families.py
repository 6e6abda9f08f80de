"""Likelihoods of an outcome given one or more linear predictors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import gammaln

from .least_squares import independent


class Family(Protocol):
    """`predictors` has a first axis with an entry for each of the family's parameters."""

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray: ...

    def derivatives(
        self, outcome: np.ndarray, predictors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score, and its information, of shape (parameters, parameters, rows)."""


class Mean:
    """The normal family with unit variance, whose fit is plain least squares."""

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        return -np.square(outcome - predictors[0]) / 2

    def derivatives(
        self, outcome: np.ndarray, predictors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return outcome - predictors, np.ones((1, 1, len(outcome)))


@dataclass(frozen=True)
class LocationScale:
    """Student's t, with a location and a log scale. Infinite `dof` gives the normal."""

    dof: float = math.inf

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        squares, dof = np.square((outcome - predictors[0]) * np.exp(-predictors[1])), self.dof
        if dof == math.inf:
            return -(squares + math.log(2 * math.pi)) / 2 - predictors[1]
        constant = gammaln((dof + 1) / 2) - gammaln(dof / 2) - math.log(dof * math.pi) / 2
        return constant - (dof + 1) / 2 * np.log1p(squares / dof) - predictors[1]

    def derivatives(
        self, outcome: np.ndarray, predictors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        precision, tail = np.exp(-predictors[1]), 1 / self.dof
        residuals = (outcome - predictors[0]) * precision
        squares = residuals**2
        weights = (1 + tail) / (1 + tail * squares)
        # The mean observed curvature keeps the sandwich variance right if the noise is not t.
        slope = max(np.mean(weights * (1 - tail * squares) / (1 + tail * squares)), 0.2)
        information = np.zeros((2, 2, len(outcome)))
        information[0, 0], information[1, 1] = slope * precision**2, 2 / (1 + 3 * tail)
        return np.array([weights * residuals * precision, weights * squares - 1]), information


@dataclass(frozen=True)
class ExponentialPower:
    """Noise with density exp(-|x|^power / power), which nears the uniform as `power` grows."""

    power: int

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        residuals, power = (outcome - predictors[0]) * np.exp(-predictors[1]), self.power
        constant = math.log(2) + math.log(power) / power + gammaln(1 + 1 / power)
        return -(np.square(residuals) ** (power // 2)) / power - constant - predictors[1]

    def derivatives(
        self, outcome: np.ndarray, predictors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        precision, power = np.exp(-predictors[1]), self.power
        residuals = (outcome - predictors[0]) * precision
        weights = np.square(residuals) ** (power // 2 - 1)
        information = np.zeros((2, 2, len(outcome)))
        information[0, 0], information[1, 1] = (power - 1) * weights.mean() * precision**2, power
        return np.array([weights * residuals * precision, weights * residuals**2 - 1]), information


@dataclass(frozen=True)
class LogLinear:
    """Numbered levels with probabilities proportional to exp(base + predictors @ statistics).

    With indicators as `statistics`, of shape (parameters, levels), this is multinomial logistic
    regression. With scores it is the adjacent-category logit (Agresti 2010), and with cosines a
    smooth density in the manner of Neyman's smooth test.
    """

    statistics: np.ndarray
    base: np.ndarray

    @classmethod
    def nominal(cls, shares: np.ndarray) -> LogLinear:
        return cls(np.delete(np.eye(len(shares)), shares.argmax(), axis=0), np.log(shares))

    @classmethod
    def ordinal(cls, shares: np.ndarray, count: int) -> LogLinear:
        """`count` orthonormal statistics: the level's number, then faster waves in its rank."""
        ranks, numbers = shares.cumsum() - shares / 2, np.arange(len(shares))
        functions = np.cos(np.pi * np.outer(range(min(count + 1, len(shares))), ranks))
        functions[1] = numbers
        gram = functions * shares @ functions.T
        kept = independent(gram, tolerance=1e-9)
        factor = np.linalg.cholesky(gram[np.ix_(kept, kept)])
        return cls((np.linalg.inv(factor) @ functions[kept])[1:], np.log(shares))

    def probabilities(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, with the levels first, and the log of their normaliser."""
        logits = np.tensordot(self.statistics.T.astype(predictors.dtype), predictors, axes=1)
        logits += self.base.reshape(-1, *[1] * (logits.ndim - 1)).astype(logits.dtype)
        peak = logits.max(axis=0)
        logits -= peak
        np.exp(logits, out=logits)
        total = logits.sum(axis=0)
        logits /= total
        return logits, peak + np.log(total)

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        logits = self.base[outcome] + (self.statistics[:, outcome] * predictors).sum(axis=0)
        return logits - self.probabilities(predictors)[1]

    def derivatives(
        self, outcome: np.ndarray, predictors: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        probabilities, statistics = self.probabilities(predictors)[0], self.statistics
        means = statistics @ probabilities
        products = (statistics[:, None] * statistics) @ probabilities
        return statistics[:, outcome] - means, products - means[:, None] * means
