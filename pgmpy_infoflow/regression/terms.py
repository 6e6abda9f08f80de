"""The terms of a regression: products of simple functions of its inputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from ..variables import Name
from .least_squares import whitening

# Each variable as floats, of shape (points, 1), (1, particles) or (points, particles).
Values: TypeAlias = Mapping[Name, np.ndarray]
# "line", "other scale", "square", "levels", or the highest of an octave of cosines: 3, 7, 15 or 31.
Shape: TypeAlias = str | int

# Numbers with this few values are taken as categories from the start, since that costs little.
FEW_LEVELS = 5
# Indicator columns for more levels than this would take minutes.
MOST_LEVELS = 1_000
# Jumps are only a reason to try indicators, which then have to pass a test of their own.
_CODES_LEVEL = 0.01
# Past this skewness or kurtosis a few rows would decide a slope, so normal scores are used.
_SKEWED, _HEAVY_TAILED = 2.0, 9.0
# Waves are spread over this many standard deviations, so that they still bend in the tails.
_WAVE_SPREAD = 1.25


def normal_scores(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The normal quantile at the middle of each value's rank."""
    ranks = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(ranks, weights)
    return ndtri((mass.cumsum() - mass / 2) / mass.sum())[ranks]


def standardised(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The values with mean 0 and variance 1, their centre and their scale."""
    offsets = values - values[0]
    size = np.abs(offsets).max() or 1.0
    scale = float((offsets / size).std() * size) or 1.0
    return (offsets - offsets.mean()) / scale, float(values[0] + offsets.mean()), scale


def skewness_and_kurtosis(values: np.ndarray) -> tuple[float, float]:
    standard = standardised(values)[0]
    squares = standard**2
    return float(squares @ standard) / len(values), float(squares @ squares) / len(values) - 3


class Input:
    """A variable that a regression reads, as labels or as amounts."""

    def __init__(self, name: Name, values: np.ndarray, is_label: bool = False) -> None:
        self.name, self.values = name, values
        self.levels = np.unique(values)
        self.is_categorical = is_label or len(self.levels) <= FEW_LEVELS
        self.has_outliers = self.is_skewed = False
        if not self.is_categorical:
            _, self._centre, self._scale = standardised(values)
            skewness, kurtosis = skewness_and_kurtosis(values)
            self.has_outliers = abs(skewness) > _SKEWED or kurtosis > _HEAVY_TAILED
            self.is_skewed = self.has_outliers or abs(skewness) > _SKEWED / 4
        self._columns: dict[Shape, np.ndarray] = {}

    @property
    def may_be_codes(self) -> bool:
        """Whether the values are repeated whole numbers, as the numbers of sites are."""
        few = len(self.levels) <= min(MOST_LEVELS, len(self.values) / 3)
        return few and not self.is_categorical and not (self.levels % 1).any()

    def neighbours_differ(self, residuals: np.ndarray) -> bool:
        """Whether the residuals jump between adjacent values, as they do between numbered sites and
        not along a measurement. This is Cochran, Mantel and Haenszel's test, in pairs of values."""
        # A steep curve would pass for jumps, so it is taken out first.
        terms: list[Term] = [(), *(((self, shape),) for shape in ("line", "square", 3, 7))]
        curve = columns_of(terms, len(residuals), slice(None))
        curve = whitening(curve @ curve.T, 1e-9 * len(residuals)).T @ curve
        residuals = residuals - curve @ residuals @ curve
        codes = np.searchsorted(self.levels, self.values)
        pairs, sizes = codes // 2, np.bincount(codes // 2)
        sides, errors = (v - (np.bincount(pairs, v) / sizes)[pairs] for v in (codes % 2, residuals))
        spreads = np.bincount(pairs, sides**2) * np.bincount(pairs, errors**2)
        varies = spreads > 1e-12
        squares = ((sizes - 1) * np.bincount(pairs, sides * errors) ** 2)[varies] / spreads[varies]
        return bool(varies.any() and squares.sum() > chdtri(varies.sum(), _CODES_LEVEL))

    @property
    def reads(self) -> Sequence[Input]:
        """The variables that decide this input."""
        return [self]

    def read(self, values: Values) -> np.ndarray:
        return values[self.name]

    def width(self, shape: Shape) -> int:
        if shape == "levels" or self.is_categorical:
            return len(self.levels) - 1
        return 1 if isinstance(shape, str) else shape + 1 - (shape + 1) // 2 + (shape == 3)

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Enough of the levels to interpolate their normal scores, and those scores."""
        scores = np.unique(normal_scores(self.values))
        kept = np.unique(np.searchsorted(scores, np.linspace(scores[0], scores[-1], 200)))
        return self.levels[kept], scores[kept]

    def scaled(self, values: np.ndarray, ranked: bool) -> np.ndarray:
        return np.interp(values, *self._scores) if ranked else (values - self._centre) / self._scale

    def bases(self, shapes: Iterable[Shape], values: np.ndarray) -> Iterator[np.ndarray]:
        """For each shape, its functions of the values along a new first axis."""
        line = cache(lambda other: self.scaled(values, self.has_outliers != other))
        phases = cache(lambda: np.pi * ndtr(line(False) / _WAVE_SPREAD).astype(np.float32))
        for shape in shapes:
            if shape == "levels" or self.is_categorical:
                codes = np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values)
                yield np.equal.outer(np.arange(1, len(self.levels)), codes).astype(float)
            elif isinstance(shape, str):
                own = line(shape == "other scale")[None]
                yield (own**2 - 1) / 2 if shape == "square" else own
            else:
                frequencies = np.arange(shape + 1 - self.width(shape), shape + 1, dtype=np.float32)
                yield np.cos(np.multiply.outer(frequencies, phases()))

    def columns(self, shape: Shape) -> np.ndarray:
        """The basis at the rows, of shape (columns, rows)."""
        if shape not in self._columns:
            (self._columns[shape],) = self.bases([shape], self.values)
        return self._columns[shape]


Factor: TypeAlias = tuple[Input, Shape]
# A product of functions of different inputs. The empty product is the constant.
Term: TypeAlias = tuple[Factor, ...]


def width_of(term: Term) -> int:
    return math.prod([variable.width(shape) for variable, shape in term])


def columns_of(terms: Iterable[Term], n_rows: int, rows: slice | np.ndarray) -> np.ndarray:
    """The terms at `n_rows` of the rows, of shape (columns, rows)."""
    terms = list(terms)
    columns, start = np.empty((sum(map(width_of, terms)), n_rows)), 0
    read = {(v, shape): v.columns(shape)[:, rows] for v, shape in {f for t in terms for f in t}}
    for term in terms:
        product, own = np.ones((1, 1)), columns[start : (start := start + width_of(term))]
        for factor in term[:-1]:
            product = (product[:, None] * read[factor]).reshape(-1, n_rows)
        last = read[term[-1]] if term else product
        np.multiply(product[:, None], last, out=own.reshape(len(product), len(last), n_rows))
    return columns


def bases_at(terms: Iterable[Term], values: Values) -> dict[Factor, np.ndarray]:
    factors: dict[Input, list[Shape]] = {}
    for variable, shape in {factor for term in terms for factor in term}:
        factors.setdefault(variable, []).append(shape)
    return {
        (variable, shape): basis
        for variable, shapes in factors.items()
        for shape, basis in zip(shapes, variable.bases(shapes, variable.read(values)), strict=True)
    }


@dataclass(frozen=True)
class Expansion:
    """Terms at every pair of a point and a particle, without a table of that size for each.

    A column is `outer[column, point] * inner[column, particle]`, times one of `mixed` if it
    reads a variable that varies with both.
    """

    outer: np.ndarray
    inner: np.ndarray
    mixed: Sequence[tuple[slice, np.ndarray]]

    @classmethod
    def of(cls, terms: Sequence[Term], bases: Mapping[Factor, np.ndarray]) -> Expansion:
        """`bases` holds each factor's functions at the points, the particles or their pairs."""
        shapes = {bases[factor].shape[1:] for term in terms for factor in term}
        n_points, n_particles = np.broadcast_shapes((1, 1), *shapes)
        widths = [width_of(term) for term in terms]
        outer, inner = np.ones((sum(widths), n_points)), np.ones((sum(widths), n_particles))
        mixed, start = [], 0
        for term, width in zip(terms, widths, strict=True):
            own, both = slice(start, start := start + width), None
            shape = [len(bases[factor]) for factor in term]
            for axis, factor in enumerate(term):
                # Each factor's functions run along an axis of their own among the term's columns.
                places = [n if k == axis else 1 for k, n in enumerate(shape)]
                basis = bases[factor].reshape(*places, *bases[factor].shape[1:])
                if basis.shape[-1] == 1:
                    outer[own].reshape(*shape, -1)[...] *= basis[..., 0]
                elif basis.shape[-2] == 1:
                    inner[own].reshape(*shape, -1)[...] *= basis[..., 0, :]
                else:
                    both = basis if both is None else both * basis
            if both is not None:
                both = both if len(term) == 1 else both * inner[own].reshape(*shape, 1, -1)
                mixed.append((own, both.reshape(width, n_points, n_particles).swapaxes(0, 1)))
                inner[own] = 0
        return cls(outer, inner, mixed)

    def index(self, coefficients: np.ndarray) -> np.ndarray:
        """The sum of the terms at each pair."""
        weighted = self.outer.T * coefficients
        index = weighted @ self.inner
        for own, both in self.mixed:
            index += (weighted[:, None, own].astype(both.dtype) @ both)[:, 0]
        return index

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """For each point, the weighted sum of each column over the particles."""
        if self.inner.shape[1] == 1:
            weights = weights.sum(axis=1, keepdims=True)
        sums = weights @ self.inner.T.astype(weights.dtype)
        for own, both in self.mixed:
            sums[:, own] = (both @ weights[..., None].astype(both.dtype, copy=False))[..., 0]
        return sums * self.outer.T
