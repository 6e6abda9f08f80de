"""Fitted distributions of one variable given its parents, which can be drawn from and scored.

Arrays have shape (points, particles), or 1 along an axis that they do not vary on. A mechanism's
`parts` are what was estimated, and a `widened` density is about to be averaged over the particles.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ...regression.families import LogLinear
from ...regression.model import Model
from ...regression.terms import Values
from ...variables import Name
from .noise import Noise, NoiseError
from .shape import Waves

# For weights on the particles, each point's weighted score in the coefficients of each model.
Scores: TypeAlias = Callable[[np.ndarray], Mapping[object, np.ndarray]]

# Noise narrower than this many times the gaps between particles would fall between them. Such a
# kernel is widened, which hardly changes the smooth mixture that the particles stand for.
_PARTICLE_GAPS = 8


@dataclass(frozen=True)
class Levels:
    """A discrete outcome, whose model numbers the rising `values`."""

    name: Name
    values: np.ndarray
    edges: np.ndarray
    model: Model
    family: LogLinear

    @property
    def parts(self) -> Sequence[Model]:
        return [self.model]

    def draw(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        return self.values[_drawn_levels(self.family, self.model.at(values).stacked(), uniforms)[0]]

    def log_density(self, values: Values, widened: bool = False) -> tuple[np.ndarray, Scores]:
        prediction, family = self.model.at(values), self.family
        predictors, codes = prediction.stacked(), np.searchsorted(self.edges, values[self.name])

        def scores(weights: np.ndarray) -> Mapping[object, np.ndarray]:
            own = family.statistics.astype(np.float32).take(codes, axis=1)
            slopes = own - family.expected_statistics(predictors)
            return {self.model: prediction.gradient(list(slopes), weights)}

        return family.log_likelihood(codes, predictors), scores


@dataclass(frozen=True)
class Continuous:
    """scale(outcome) = location + exp(log scale) * noise, whose shape may follow the parents too.

    `scale` holds rising outcomes and their transformed values. `shape` tilts the noise's quantiles
    by waves, which lets the parents move modes or wrap the outcome round.
    """

    name: Name
    scale: tuple[np.ndarray, np.ndarray]
    model: Model
    noise: Noise
    shape: Model | None = None
    error: NoiseError | None = None

    @property
    def parts(self) -> Sequence[Model | NoiseError]:
        return [part for part in (self.model, self.shape, self.error) if part is not None]

    @cached_property
    def _log_scales(self) -> tuple[float, float]:
        return self.model.predictors[1].min(), self.model.predictors[1].max()

    def _held(self, log_scale: np.ndarray) -> np.ndarray:
        """An exponential would turn a small error beyond the rows into a vast one."""
        return np.clip(log_scale, *self._log_scales)

    def draw(self, values: Values, uniforms: np.ndarray) -> np.ndarray:
        location, log_scale = self.model.at(values).predictors
        if self.shape is not None:
            family = _waves(self.shape)
            cells, within = _drawn_levels(family, self.shape.at(values).stacked(), uniforms)
            uniforms = (cells + within) / len(family.base)
        transformed = location + np.exp(self._held(log_scale)) * self.noise.quantile(uniforms)
        return _extended(transformed, *self.scale[::-1])

    def log_density(self, values: Values, widened: bool = False) -> tuple[np.ndarray, Scores]:
        prediction = self.model.at(values)
        location, log_scale = prediction.predictors[0], self._held(prediction.predictors[1])
        own_share = np.float32(1.0)
        if widened and location.shape[1] > 1:
            ranked = np.sort(location[:: len(location) // 8 + 1], axis=1)
            least = np.median(ranked[:, _PARTICLE_GAPS:] - ranked[:, :-_PARTICLE_GAPS])
            wide = np.maximum(log_scale, np.log(least + 1e-300))
            own_share, log_scale = (wide == log_scale).astype(np.float32), wide
        log_scale = np.clip(log_scale, -30, 30).astype(np.float32)
        precision = np.exp(-log_scale)
        residuals = (_extended(values[self.name], *self.scale) - location).astype(np.float32)
        residuals, noise = np.clip(residuals * precision, -1e9, 1e9), self.noise
        cells = None if noise.is_normal and self.shape is None else noise.cells(residuals)
        density = noise.at(residuals, cells)
        tilt = _Tilt(self.shape, values, noise.cdf(residuals, cells)) if self.shape else None

        def scores(weights: np.ndarray) -> Mapping[object, np.ndarray]:
            slope = noise.slope(residuals, cells)
            found: dict[object, np.ndarray] = {}
            if tilt is not None:
                slope, found[self.shape] = (
                    slope + tilt.slope() * np.exp(density),
                    tilt.scores(weights),
                )
            if self.error is not None:
                found[self.error] = self.error.scores(noise.cdf(residuals, cells), weights)
            slopes = [-slope * precision, (-slope * residuals - 1) * own_share]
            return found | {self.model: prediction.gradient(slopes, weights)}

        return density - log_scale + (tilt.log_density() if tilt else 0), scores


Mechanism: TypeAlias = Levels | Continuous


def _waves(shape: Model) -> Waves:
    assert isinstance(shape.family, Waves)
    return shape.family


class _Tilt:
    """The density of the noise's quantiles."""

    def __init__(self, shape: Model, values: Values, quantiles: np.ndarray) -> None:
        self._prediction, self._family = shape.at(values), _waves(shape)
        self._predictors = self._prediction.stacked()
        self._frequencies = self._family.frequencies.astype(np.float32)[:, None, None]
        self._angles = self._frequencies * quantiles
        if self._family.phases.any():
            self._angles -= self._family.phases.astype(np.float32)[:, None, None]

    def log_density(self) -> np.ndarray:
        logits = np.einsum("k...,k...->...", self._predictors, np.cos(self._angles))
        return logits - self._family.log_normaliser(self._predictors)

    def slope(self) -> np.ndarray:
        return -(self._predictors * self._frequencies * np.sin(self._angles)).sum(axis=0)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        slopes = np.cos(self._angles) - self._family.expected_statistics(self._predictors)
        return self._prediction.gradient(list(slopes), weights)


def _drawn_levels(
    family: LogLinear, predictors: np.ndarray, uniforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The level that each quantile falls in, and how far into it."""
    probabilities = family.probabilities(predictors)
    passed = (uniforms - probabilities.cumsum(axis=0) + probabilities) / (probabilities + 1e-30)
    position = np.clip(passed, 0, 1).sum(axis=0).clip(max=len(probabilities) - 1e-6)
    return position.astype(np.intp), position % 1


def _extended(points: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Linear interpolation that goes on past the ends at the mean slope, so it can be undone."""
    slope = (values[-1] - values[0]) / (knots[-1] - knots[0])
    if len(knots) == 2:
        return values[0] + (points - knots[0]) * slope
    beyond = points - np.clip(points, knots[0], knots[-1])
    return np.interp(points, knots, values) + beyond * slope
