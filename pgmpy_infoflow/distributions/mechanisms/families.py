"""Distributions over a column's levels, whose parameters may differ from row to row.

`parameters` is a sequence of arrays that broadcast against each other and against the codes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

Parameters: TypeAlias = "Sequence[Any] | np.ndarray"

# Every level keeps this part of its overall share, so that one outlier cannot steer a fit.
_FLOOR = 1e-5
_LOG_LIMIT = 15.0


def _softmax(logits: Parameters) -> list[np.ndarray]:
    powers = [np.exp(np.clip(logit, -300, 300)) for logit in logits]
    total = sum(powers)
    return [power / total for power in powers]


def _pick(weights: Sequence[np.ndarray], uniform: np.ndarray) -> np.ndarray:
    picked, total = np.zeros(uniform.shape, dtype=np.intp), np.zeros(())
    for weight in weights[:-1]:
        total = total + weight
        picked = picked + (uniform > total)
    return picked


def _exp(logarithm: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(logarithm, -_LOG_LIMIT, _LOG_LIMIT))


@dataclass(frozen=True)
class Categories:
    """The parameters are the log odds of each state against the first."""

    shares: np.ndarray

    def probability(self, parameters: Parameters, codes: np.ndarray) -> np.ndarray:
        weights = _softmax([0.0, *parameters])
        chosen = sum(weight * (codes == state) for state, weight in enumerate(weights))
        return chosen + _FLOOR * self.shares[codes] + 1e-300

    def slopes(self, parameters: Parameters, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log probability, and its derivative by each parameter."""
        weights = np.array(_softmax([np.zeros(len(codes)), *parameters]))
        chosen = weights[codes, np.arange(len(codes))]
        return np.log(chosen + 1e-300), (codes == np.arange(1, len(weights))[:, None]) - weights[1:]

    def draw(self, parameters: Parameters, uniforms: np.ndarray) -> np.ndarray:
        return _pick(_softmax([0.0, *parameters]), uniforms[0])


@dataclass(frozen=True)
class Mixture:
    """A mixture of normals, cut into the levels' cells at `edges`, so ties need no special care.

    The parameters are a location and a log scale. With several components there follow, for each,
    its shift and log width in units of the scale, and its log weight.
    """

    shares: np.ndarray
    edges: np.ndarray
    is_ranked: bool

    @staticmethod
    def _components(parameters: Parameters) -> Iterator[tuple[Any, Any, Any]]:
        """Each component's weight, mean and standard deviation."""
        location, scale = parameters[0], _exp(parameters[1])
        if len(parameters) == 2:
            return iter([(1.0, location, scale)])
        means = [location + scale * shift for shift in parameters[2::3]]
        widths = [scale * _exp(width) for width in parameters[3::3]]
        return zip(_softmax(parameters[4::3]), means, widths, strict=True)

    def below(self, parameters: Parameters, edges: np.ndarray) -> np.ndarray:
        """The probability of the cells before the numbered edges."""
        at = self.edges[edges]
        parts = self._components(parameters)
        return np.asarray(sum(weight * ndtr((at - mean) / width) for weight, mean, width in parts))

    def probability(self, parameters: Parameters, codes: np.ndarray) -> np.ndarray:
        low, high = self.edges[codes], self.edges[codes + 1]
        total = _FLOOR * self.shares[codes] + 1e-300
        for weight, mean, width in self._components(parameters):
            total = total + weight * _between((low - mean) / width, (high - mean) / width)
        return total

    def slopes(self, parameters: Parameters, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's log probability, and its derivative by each parameter."""
        weight, mean, width = map(np.array, zip(*self._components(parameters), strict=True))
        weight = weight.reshape(len(mean), -1)
        low, high = (self.edges[codes] - mean) / width, (self.edges[codes + 1] - mean) / width
        mass = weight * _between(low, high)
        modelled = mass.sum(axis=0)
        total = modelled + _FLOOR * self.shares[codes] + 1e-300
        at_low, at_high = (np.exp(-np.minimum(edge**2, 400) / 2) for edge in (low, high))
        factor = weight / (total * np.sqrt(2 * np.pi))
        by_mean = factor * (at_low - at_high) / width
        by_width = factor * (np.clip(low, -20, 20) * at_low - np.clip(high, -20, 20) * at_high)
        slopes = np.empty((len(parameters), len(codes)))
        slopes[0] = by_mean.sum(axis=0)
        slopes[1] = (by_width + by_mean * (mean - parameters[0])).sum(axis=0)
        if len(parameters) > 2:
            slopes[2::3] = by_mean * _exp(parameters[1])
            slopes[3::3] = by_width
            slopes[4::3] = (mass - weight * modelled) / total
        return np.log(total), slopes

    def draw(self, parameters: Parameters, uniforms: np.ndarray) -> np.ndarray:
        weights, means, widths = zip(*self._components(parameters), strict=True)
        picked, noise = _pick(weights, uniforms[0]), ndtri(uniforms[1])
        parts = enumerate(zip(means, widths, strict=True))
        values = sum((picked == part) * (mean + width * noise) for part, (mean, width) in parts)
        return np.searchsorted(self.edges[1:-1], np.asarray(values))


def _between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The normal probability of an interval, taken in the lower tail, where it keeps its digits."""
    return ndtr(np.minimum(high, -low)) - ndtr(np.minimum(low, -high))


Family: TypeAlias = Categories | Mixture
