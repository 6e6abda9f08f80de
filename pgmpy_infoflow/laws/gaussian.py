"""Linear Gaussian conditional distributions, with a leading axis of resamples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A share of variance below this is rounding error.
NEGLIGIBLE_VARIANCE = 1e-13


def block(matrices: np.ndarray, rows: Sequence[int], columns: Sequence[int]) -> np.ndarray:
    return matrices[..., np.array(rows, int)[:, None], np.array(columns, int)]


@dataclass(frozen=True)
class Kernel:
    """outcomes = slopes @ given + noise. Variables are positions, and position 0 is constant."""

    outcomes: list[int]
    given: list[int]
    slopes: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fitted(cls, products: np.ndarray, outcomes: list[int], given: list[int]) -> Kernel:
        """The least-squares fit to sums of products, in which `given` has full rank."""
        cross = block(products, given, outcomes)
        slopes = np.linalg.solve(block(products, given, given), cross).mT
        residual = block(products, outcomes, outcomes) - slopes @ cross
        return cls(outcomes, given, slopes, residual / products[:, :1, :1])

    @classmethod
    def chained(cls, kernels: Sequence[Kernel], outcomes: list[int]) -> Kernel:
        """The distribution of `outcomes` when each kernel feeds the later ones."""
        produced = [position for kernel in kernels for position in kernel.outcomes]
        given = sorted({0}.union(*(kernel.given for kernel in kernels)) - set(produced))
        count = max((len(kernel.slopes) for kernel in kernels), default=1)
        size = len(produced)
        slopes = np.zeros((count, size, size + len(given)))
        noise = np.zeros((count, size, size))
        start = 0
        for kernel in kernels:
            own = slice(start, start := start + len(kernel.outcomes))
            slopes[:, own] = kernel.slopes_on(produced + given)
            noise[:, own, own] = kernel.covariance
        total = np.linalg.inv(np.eye(size) - slopes[..., :size])
        total = total[:, [produced.index(position) for position in outcomes]]
        return cls(outcomes, given, total @ slopes[..., size:], total @ noise @ total.mT)

    def slopes_on(self, positions: Sequence[int]) -> np.ndarray:
        """The slopes on any positions; zero on those that the kernel does not read."""
        return self.slopes @ (np.array(self.given)[:, None] == np.array(positions, int))

    def conditional(self, outcomes: list[int]) -> Kernel:
        """The distribution of some outcomes given the others."""
        own = [self.outcomes.index(position) for position in outcomes]
        rest = [row for row in range(len(self.outcomes)) if row not in own]
        cross = block(self.covariance, own, rest)
        gain = cross @ np.linalg.pinv(block(self.covariance, rest, rest), hermitian=True)
        return Kernel(
            outcomes,
            self.given + [self.outcomes[row] for row in rest],
            np.concatenate([self.slopes[:, own] - gain @ self.slopes[:, rest], gain], axis=-1),
            block(self.covariance, own, own) - gain @ cross.mT,
        )


def independent_positions(products: np.ndarray, positions: Sequence[int]) -> list[int]:
    """The positions, less those that are linear functions of earlier ones."""
    residual = block(products, positions, positions) / products[0, 0]
    kept = []
    for row, position in enumerate(positions):
        if residual[row, row] > NEGLIGIBLE_VARIANCE:
            kept.append(position)
            residual = residual - np.outer(residual[row], residual[row]) / residual[row, row]
    return kept


def whitening(covariance: np.ndarray) -> np.ndarray:
    """A matrix whose columns give unit variances; zero along directions that do not vary."""
    variances, directions = np.linalg.eigh(covariance)
    varying = variances > NEGLIGIBLE_VARIANCE
    return directions * (varying / np.sqrt(np.where(varying, variances, 1.0)))[..., None, :]


def signal_bits(source: np.ndarray, slopes: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """I(A : B) when A has covariance `source` and B = slopes @ A + noise."""
    signal = slopes @ source @ slopes.mT
    white = whitening(signal + noise)
    explained = np.clip(np.linalg.eigvalsh(white.mT @ signal @ white), 0.0, None)
    exact = explained > 1 - NEGLIGIBLE_VARIANCE
    nats = np.where(exact, np.inf, -np.log1p(-np.where(exact, 0.0, explained)) / 2)
    return nats.sum(axis=-1) / np.log(2)
