"""Likelihoods of an outcome given one or more linear predictors."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.special import gammaln

from .least_squares import independent

# This many numbers stay in the processor's cache.
_CACHED = 65_536

# Each row's score, and what gives its information, of shape (parameters, parameters, rows).
Derivatives = tuple[np.ndarray, Callable[[], np.ndarray]]


class Family(Protocol):
    """`predictors` has a first axis with an entry for each of the family's parameters."""

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray: ...

    def derivatives(self, outcome: np.ndarray, predictors: np.ndarray) -> Derivatives: ...


class Mean:
    """The normal family with unit variance, whose fit is plain least squares."""

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        return -np.square(outcome - predictors[0]) / 2

    def derivatives(self, outcome: np.ndarray, predictors: np.ndarray) -> Derivatives:
        return outcome - predictors, lambda: np.ones((1, 1, len(outcome)))


@dataclass(frozen=True)
class LocationScale:
    """Student's t, with a location and a log scale. Infinite `dof` gives the normal.

    `blur` is added to each squared residual. Without it the likelihood has no maximum, as the scale
    can vanish at rows that the location fits exactly (Ciuperca, Ridolfi and Idier 2003).
    """

    dof: float = math.inf
    blur: float = field(default=0.0, compare=False)

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        squares = (np.square(outcome - predictors[0]) + self.blur) * np.exp(-2 * predictors[1])
        dof = self.dof
        if dof == math.inf:
            return -(squares + math.log(2 * math.pi)) / 2 - predictors[1]
        constant = gammaln((dof + 1) / 2) - gammaln(dof / 2) - math.log(dof * math.pi) / 2
        return constant - (dof + 1) / 2 * np.log1p(squares / dof) - predictors[1]

    def derivatives(self, outcome: np.ndarray, predictors: np.ndarray) -> Derivatives:
        precision, tail = np.exp(-predictors[1]), 1 / self.dof
        residuals = (outcome - predictors[0]) * precision
        squares = residuals**2 + self.blur * precision**2
        weights = (1 + tail) / (1 + tail * squares)
        # The mean observed curvature keeps the sandwich variance right if the noise is not t.
        slope = max(np.mean(weights * (1 - tail * squares) / (1 + tail * squares)), 0.2)
        information = np.zeros((2, 2, len(outcome)))
        information[0, 0], information[1, 1] = slope * precision**2, 2 / (1 + 3 * tail)
        return np.array(
            [weights * residuals * precision, weights * squares - 1]
        ), lambda: information


@dataclass(frozen=True)
class ExponentialPower:
    """Noise with density exp(-|x|^power / power), which nears the uniform as `power` grows."""

    power: int

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        residuals, power = (outcome - predictors[0]) * np.exp(-predictors[1]), self.power
        constant = math.log(2) + math.log(power) / power + gammaln(1 + 1 / power)
        return -(np.square(residuals) ** (power // 2)) / power - constant - predictors[1]

    def derivatives(self, outcome: np.ndarray, predictors: np.ndarray) -> Derivatives:
        precision, power = np.exp(-predictors[1]), self.power
        residuals = (outcome - predictors[0]) * precision
        weights = np.square(residuals) ** (power // 2 - 1)
        information = np.zeros((2, 2, len(outcome)))
        information[0, 0], information[1, 1] = (power - 1) * weights.mean() * precision**2, power
        scores = np.array([weights * residuals * precision, weights * residuals**2 - 1])
        return scores, lambda: information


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

    def _odds(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each level's odds against the likeliest, with the levels first, and that one's logit."""
        flat = predictors.reshape(len(predictors), -1)
        logits = np.dot(self.statistics.T.astype(flat.dtype), flat)
        logits += self.base[:, None].astype(flat.dtype)
        logits = logits.reshape(-1, *predictors.shape[1:])
        peak = logits.max(axis=0)
        logits -= peak
        return np.exp(logits, out=logits), peak

    def probabilities(self, predictors: np.ndarray) -> np.ndarray:
        odds = self._odds(predictors)[0]
        return np.divide(odds, odds.sum(axis=0), out=odds)

    def log_normaliser(self, predictors: np.ndarray) -> np.ndarray:
        flat, size = predictors.reshape(len(predictors), -1), _CACHED // len(self.base) + 1
        pieces = (self._odds(flat[:, at : at + size]) for at in range(0, flat.shape[1], size))
        logs = [peak + np.log(odds.sum(axis=0)) for odds, peak in pieces]
        return np.concatenate(logs).reshape(predictors.shape[1:])

    def expected_statistics(self, predictors: np.ndarray) -> np.ndarray:
        statistics = self.statistics.astype(predictors.dtype)
        return np.tensordot(statistics, self.probabilities(predictors), axes=1)

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        own = self.statistics.astype(predictors.dtype).take(outcome, axis=1)
        logits = self.base.astype(predictors.dtype)[outcome] + (own * predictors).sum(axis=0)
        return logits - self.log_normaliser(predictors)

    def derivatives(self, outcome: np.ndarray, predictors: np.ndarray) -> Derivatives:
        probabilities, statistics = self.probabilities(predictors), self.statistics
        means = statistics @ probabilities

        def information() -> np.ndarray:
            products = (statistics[:, None] * statistics).reshape(-1, len(self.base))
            moments = (products @ probabilities).reshape(len(means), *means.shape)
            for own, mean in zip(moments, means, strict=True):
                own -= mean * means
            return moments

        return statistics.take(outcome, axis=1) - means, information
