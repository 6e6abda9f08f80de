"""A law as weights on points: simulated draws, or the cells that occur in a large table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..regression.least_squares import NEGLIGIBLE
from .law import BITS_PER_NAT, Law
from .table import log2

# A point whose log weight is less certain than this has left the range of a first-order expansion.
# It happens where a fitted noise scale is near zero, as on a sensor that holds its value.
LINEAR_NATS = 5.0


@dataclass(frozen=True)
class SampleLaw:
    """Weights of shape (..., points) under the law, and with A and B independent given S.

    `states` numbers each point's discrete state of the condition. If the points do not cover the
    support of `independent`, `is_complete` is False.
    """

    joint: np.ndarray
    independent: np.ndarray
    states: np.ndarray
    is_complete: bool = True

    def local_bits(self) -> np.ndarray:
        return log2(self.joint) - log2(self.independent)

    def bits(self) -> np.ndarray:
        terms = self.joint * self.local_bits()
        if self.is_complete:
            # These sum to zero. With them no term is negative, which steadies a simulated mean.
            terms += (self.independent - self.joint) * BITS_PER_NAT
        totals = (self.joint + self.independent) / 2 if self.is_complete else self.joint
        return np.maximum(terms.sum(axis=-1) / totals.sum(axis=-1), 0.0)

    def departures(self, centre: SampleLaw) -> np.ndarray:
        ratios = self.joint / self.independent * (centre.independent / centre.joint)
        return np.sqrt(centre.joint / centre.joint.sum() * BITS_PER_NAT / 2) * (ratios - 1)

    def at(self, state: int) -> SampleLaw:
        points = self.states == state
        return SampleLaw(
            self.joint[..., points],
            self.independent[..., points],
            self.states[points],
            self.is_complete,
        )

    def state_probabilities(self) -> np.ndarray:
        weights = self.joint + self.is_complete * self.independent
        return np.bincount(self.states, weights.ravel()) / weights.sum()


@dataclass(frozen=True)
class PerturbedLaw:
    """A sample law after each row of `moves` in its parameters, to the lowest order.

    `gradients` holds those of the log of the `joint` and `independent` weights, each of shape
    (points, parameters). `covariance` is that of the parameters. `chances` holds the probability
    of each point's outcome, or 1 if it is continuous.
    """

    law: SampleLaw
    gradients: np.ndarray
    moves: np.ndarray
    covariance: np.ndarray
    chances: np.ndarray

    @cached_property
    def _errors(self) -> np.ndarray:
        (joint,), ratios = self.law.joint, self.gradients[0] - self.gradients[1]
        # A point's log ratio can be wrong by about a nat before its information stops growing, so
        # corners that the rows hardly reach do not swamp the rest. A rare outcome has more room.
        variances = (ratios @ self.covariance * ratios).sum(axis=1)
        weights = joint / joint.sum() / (1 + self.chances * variances)
        scaled = ratios * np.sqrt(weights * BITS_PER_NAT / 2)[:, None]
        metric = scaled.T @ scaled
        ridge = (NEGLIGIBLE * np.trace(metric) + 1e-300) * np.eye(len(metric))
        return self.moves @ np.linalg.cholesky(metric + ridge)

    def bits(self) -> np.ndarray:
        (joint,), (apart,), (bits,) = self.law.joint, self.law.independent, self.law.bits()
        variances = np.einsum("snp,snp->sn", self.gradients @ self.covariance, self.gradients)
        shares = 1 / np.sqrt(1 + np.abs(variances) / LINEAR_NATS**2)
        slopes = (shares[0] * joint * (self.law.local_bits()[0] - bits / 2)) @ self.gradients[0]
        pulls = (apart - joint) * BITS_PER_NAT - apart * bits / 2
        slopes += (shares[1] * pulls) @ self.gradients[1]
        linear = self.moves @ slopes * 2 / (joint + apart).sum()
        return bits + linear + np.square(self._errors).sum(axis=1)

    def departures(self, centre: Law) -> np.ndarray:
        return self._errors

    def at(self, state: int) -> PerturbedLaw:
        points = self.law.states == state
        return PerturbedLaw(
            self.law.at(state),
            self.gradients[:, points],
            self.moves,
            self.covariance,
            self.chances[points],
        )

    def state_probabilities(self) -> np.ndarray:
        return self.law.state_probabilities()
