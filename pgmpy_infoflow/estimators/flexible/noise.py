"""The density of standardised noise: normal, or a log-spline (Kooperberg and Stone 1991)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from ...regression.continuous import NORMALITY_LEVEL
from ...regression.least_squares import least_squares

# Densities are tabulated on this many steps of asinh(noise), which reach far into heavy tails.
_STEPS = 4096
# A light penalty on each change of slope steadies the outermost pieces, which hold few rows.
_ROUGHNESS = 1e-6
# The standard normal serves only residuals whose log variance is within this of zero.
_UNIT_VARIANCE = 0.2
# A floor on the log density, so that single precision can hold it.
_LOWEST = -60.0


@dataclass(frozen=True)
class Noise:
    """The log density, its slope and the distribution function on a grid of asinh(noise)."""

    grid: np.ndarray
    log_density: np.ndarray
    is_normal: bool
    has_modes: bool = False

    @classmethod
    def normal(cls) -> Noise:
        grid = np.linspace(-3.5, 3.5, _STEPS)
        return cls(grid, -(np.sinh(grid) ** 2 + math.log(2 * math.pi)) / 2, True)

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
        best, n_fitted = cls.normal(), 1
        likelihood = -math.log(2 * math.pi * math.e * variance) / 2
        if abs(math.log(variance)) > _UNIT_VARIANCE:
            likelihood = -math.inf
        # Noise with many modes needs more knots, evenly spread.
        for own in (ranks, np.r_[ranks[[0, -1]], np.linspace(0, 1, 3 * n_knots)[1:-1]]):
            knots = np.unique(np.quantile(values, own))
            spline = cls(
                grid, _log_spline(values, shares, knots, grid, n_rows), False, own is not ranks
            )
            gain = shares @ spline.at(residuals)[0] - likelihood
            if 2 * n_rows * gain > chdtri(max(len(knots) - n_fitted, 1), NORMALITY_LEVEL):
                best, n_fitted, likelihood = spline, len(knots), shares @ spline.at(residuals)[0]
        return best

    def _cells(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = (np.arcsinh(noise) - self.grid[0]) / (self.grid[1] - self.grid[0])
        places = np.clip(places, 0, _STEPS - 1.01).astype(noise.dtype, copy=False)
        cells = places.astype(np.intp)
        return cells, places - cells.astype(noise.dtype)

    def at(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its slope."""
        if self.is_normal:
            return -(noise**2 + math.log(2 * math.pi)) / 2, -noise
        cells, fractions = self._cells(noise)
        rises = np.diff(self.log_density).astype(noise.dtype)
        slopes = (rises / np.diff(np.sinh(self.grid))).astype(noise.dtype)
        values = self.log_density.astype(noise.dtype)[cells] + fractions * rises[cells]
        return values, slopes[cells]

    @property
    def _cumulative(self) -> np.ndarray:
        mass = np.exp(self.log_density) * np.cosh(self.grid)
        return (mass.cumsum() - mass / 2) / mass.sum()

    def cdf(self, noise: np.ndarray) -> np.ndarray:
        cells, fractions = self._cells(noise)
        cumulative = self._cumulative.astype(noise.dtype)
        return cumulative[cells] + fractions * np.diff(cumulative)[cells]

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        return np.sinh(np.interp(shares, self._cumulative, self.grid))


def _log_spline(
    values: np.ndarray, shares: np.ndarray, knots: np.ndarray, grid: np.ndarray, n_rows: float
) -> np.ndarray:
    """The most likely log density that is linear in asinh(noise) between the knots."""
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
        return basis * mass @ basis.T - np.outer(basis @ mass, basis @ mass) + penalty

    normal = -np.square(values - centre[0]) / (2 * spread[0, 0])
    start = white @ (at_rows - centre[:, None]) @ (shares * normal)
    best = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", tol=1e-4).x
    return np.maximum(best @ basis - masses(best)[1] - np.log(np.cosh(grid)), _LOWEST)
