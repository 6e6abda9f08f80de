"""The density of standardised noise: normal, or a log-spline (Kooperberg and Stone 1991)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from ...regression.continuous import NORMALITY_LEVEL
from ...regression.families import Derivatives
from ...regression.least_squares import group_sums, least_squares
from ...regression.model import Model

# Densities are tabulated on this many steps of asinh(noise), which reach far into heavy tails.
_STEPS = 4096
# A light penalty on each change of slope steadies the outermost pieces, which hold few rows.
_ROUGHNESS = 1e-6
# The standard normal serves only residuals whose log variance is within this of zero.
_UNIT_VARIANCE = 0.2
# An edge's slope rests on a few rows, yet they do locate it.
_LEAST_REAL_SLOPE = 0.3
# A floor on the log density, so that single precision can hold it.
_LOWEST = -60.0

# The step of the grid that each value is in, and how far into it.
Cells = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Noise:
    """The log density, its slope and the distribution function on a grid of asinh(noise)."""

    grid: np.ndarray
    log_density: np.ndarray
    n_knots: int = 0
    has_modes: bool = False
    slope_variance: float = 0.0

    @property
    def is_normal(self) -> bool:
        return not self.n_knots

    @classmethod
    def normal(cls) -> Noise:
        grid = np.linspace(-3.5, 3.5, _STEPS)
        return cls(grid, -(np.sinh(grid) ** 2 + math.log(2 * math.pi)) / 2)

    @classmethod
    def fitted(cls, residuals: np.ndarray, weights: np.ndarray) -> Noise:
        """The normal, unless a log-spline is significantly more likely."""
        n_rows, values = weights.sum() ** 2 / (weights @ weights), np.arcsinh(residuals)
        shares = weights / weights.sum()
        # The outermost knots leave a few rows beyond them, and the knots close up as rows grow.
        reach = -ndtri(min(max(2 / n_rows, 0.15 / math.sqrt(n_rows)), 0.2))
        n_knots = 1 + 2 * math.ceil(reach * n_rows**0.2 / 2.6)
        ranks = ndtr(np.linspace(-reach, reach, n_knots))
        grid = np.linspace(values.min() - 1, values.max() + 1, _STEPS)
        variance = np.cov(residuals, aweights=shares, ddof=0)
        best = cls.normal()
        likelihood = -math.log(2 * math.pi * math.e * variance) / 2
        if abs(math.log(variance)) > _UNIT_VARIANCE:
            likelihood = -math.inf
        # Noise with many modes needs more knots, evenly spread.
        usual = np.unique(np.quantile(values, ranks))
        for knots in (usual, _even_knots(values, usual[0], usual[-1], 3 * n_knots)):
            density, slope_variance = _log_spline(values, shares, knots, grid, n_rows)
            spline = cls(grid, density, len(knots), knots is not usual, slope_variance)
            own, dof = shares @ spline.at(residuals), len(knots) - max(best.n_knots, 1)
            if 2 * n_rows * (own - likelihood) > chdtri(max(dof, 1), NORMALITY_LEVEL):
                best, likelihood = spline, own
        return best

    def cells(self, noise: np.ndarray) -> Cells:
        # This is asinh, at five times the speed of NumPy's.
        places = np.copysign(np.log(np.abs(noise) + np.sqrt(noise * noise + 1)), noise)
        places -= float(self.grid[0])
        places /= float(self.grid[1] - self.grid[0])
        whole = np.floor(places.clip(0, _STEPS - 1.01, out=places))
        return whole.astype(np.intp), places - whole

    def at(self, noise: np.ndarray, cells: Cells | None = None) -> np.ndarray:
        """The log density."""
        if self.is_normal:
            return -(noise**2 + math.log(2 * math.pi)) / 2
        return _interpolated(self.log_density, cells or self.cells(noise))

    def slope(self, noise: np.ndarray, cells: Cells | None = None) -> np.ndarray:
        """The slope of the log density."""
        if self.is_normal:
            return -noise
        return self._slopes.astype(noise.dtype).take((cells or self.cells(noise))[0], mode="clip")

    @cached_property
    def _slopes(self) -> np.ndarray:
        return np.diff(self.log_density) / np.diff(np.sinh(self.grid))

    def log_likelihood(self, outcome: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        return self.at((outcome - predictors[0]) * np.exp(-predictors[1])) - predictors[1]

    def derivatives(self, outcome: np.ndarray, predictors: np.ndarray) -> Derivatives:
        """With the log-likelihood, this makes the density a regression's family."""
        precision = np.exp(-predictors[1])
        residuals = (outcome - predictors[0]) * precision
        slopes = self.slope(residuals)
        scores, units = -np.array([slopes, slopes * residuals + 1]), np.ones((2, len(outcome)))
        units[0] = precision
        # The part of the slopes that is sampling error carries no information.
        real = max(1 - self.slope_variance / slopes.var(), _LEAST_REAL_SLOPE)
        return scores * units, lambda: real * np.cov(scores)[..., None] * units * units[:, None]

    @cached_property
    def _cumulative(self) -> np.ndarray:
        mass = np.exp(self.log_density) * np.cosh(self.grid)
        return (mass.cumsum() - mass / 2) / mass.sum()

    def cdf(self, noise: np.ndarray, cells: Cells | None = None) -> np.ndarray:
        return _interpolated(self._cumulative, cells or self.cells(noise))

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        return np.sinh(np.interp(shares, self._cumulative, self.grid))


def _interpolated(table: np.ndarray, cells: Cells) -> np.ndarray:
    whole, fractions = cells
    values, rises = (
        own.astype(fractions.dtype).take(whole, mode="clip") for own in (table, np.diff(table))
    )
    return values + fractions * rises


class NoiseError:
    """The sampling error of a fitted density, as a change in the mass of equally likely bins.

    There are as many bins as the spline has pieces. The density is fitted to the residuals of
    `model`, so it takes back any error in their overall location and scale (Murphy and Topel
    1985).
    """

    def __init__(self, noise: Noise, model: Model, residuals: np.ndarray) -> None:
        self._noise, self._model, self._residuals = noise, model, residuals
        self._cuts = noise.quantile(np.arange(1, noise.n_knots + 1) / (noise.n_knots + 1))

    def scores(self, quantiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each point, the weight of its particles in each bin.

        Each is shared between the two nearest bins, since a step would make any shift look large.
        """
        count = len(self._cuts) + 1
        places = np.clip(quantiles * count - 0.5, 0, count - 1.001)
        places, weights = np.broadcast_arrays(places, weights)
        bins, upper = places.astype(np.intp), weights * (places - np.floor(places))
        bins += count * np.arange(len(bins))[:, None]
        own, moved = (
            np.bincount(bins.ravel(), w.ravel(), count * len(bins)) for w in (weights, upper)
        )
        return (own - moved + np.roll(moved, 1)).reshape(-1, count)

    def changes(self, groups: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        model, cuts = self._model, self._cuts[:, None]
        shares, none = model.weights / model.weights.sum(), np.zeros(len(shifts))
        below = group_sums(((self._residuals < cuts) - self._noise.cdf(cuts)) * shifts, groups)
        steps = model.changes(groups, shifts)
        location, log_scale = (
            model.summed_columns(np.array(weights)) @ steps
            for weights in ([shares * np.exp(-model.predictors[1]), none], [none, shares])
        )
        crossing = np.exp(self._noise.at(cuts)) * (location + cuts * log_scale)
        masses = np.diff(below / model.weights.sum() + crossing, axis=0, prepend=0, append=0)
        return masses * len(masses)


def _even_knots(values: np.ndarray, low: float, high: float, count: int) -> np.ndarray:
    """Knots spaced half by rank and half by value, so that both peaks and valleys get some."""
    inner = np.sort(values[(low <= values) & (values <= high)])
    places = np.linspace(0, 1, len(inner)) + (inner - low) / (high - low or 1.0)
    return np.unique(np.interp(np.linspace(places[0], places[-1], count), places, inner))


def _log_spline(
    values: np.ndarray, shares: np.ndarray, knots: np.ndarray, grid: np.ndarray, n_rows: float
) -> tuple[np.ndarray, float]:
    """The most likely log density that is linear in asinh(noise) between the knots, and the mean
    variance of its slope."""
    from scipy.optimize import minimize

    def hinges(points: np.ndarray) -> np.ndarray:
        return np.vstack([points, np.maximum(points - knots[:, None], 0)])

    # Newton's method is blind to scale, but its trust region is not, so the basis is whitened.
    at_rows, step = hinges(values), grid[1] - grid[0]
    centre = at_rows @ shares
    spread = np.cov(at_rows, aweights=shares, ddof=0) + 1e-12 * np.eye(len(centre))
    white = least_squares(np.linalg.cholesky(spread), np.eye(len(centre)))
    basis = white @ (hinges(grid) - centre[:, None])
    penalty = _ROUGHNESS / n_rows * white @ white.T

    def masses(coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        logits = coefficients @ basis
        mass = np.exp(logits - logits.max())
        return mass / mass.sum(), logits.max() + math.log(mass.sum() * step)

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        mass, normaliser = masses(coefficients)
        pull = penalty @ coefficients
        return normaliser + coefficients @ pull / 2, basis @ mass + pull

    def curvature(coefficients: np.ndarray) -> np.ndarray:
        mass = masses(coefficients)[0]
        scaled = basis * np.sqrt(mass)
        return scaled @ scaled.T - np.outer(basis @ mass, basis @ mass) + penalty

    normal = -np.square(values - centre[0]) / (2 * spread[0, 0])
    start = white @ (at_rows - centre[:, None]) @ (shares * normal)
    best = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", tol=1e-4).x
    mass, normaliser = masses(best)
    slopes = np.diff(basis) / np.diff(np.sinh(grid))
    variance = np.trace(least_squares(curvature(best), slopes * mass[1:] @ slopes.T)) / n_rows
    return np.maximum(best @ basis - normaliser - np.log(np.cosh(grid)), _LOWEST), float(variance)
