"""Drift of a signal over the trials, which a message given in blocks could be confused with.

The signal is regressed on the message by generalised least squares, as in fMRI (Bullmore et al.
1996), with an error that is white noise plus a slow drift. In cosines over the trials such errors
are all but independent, so their spectrum is the whole model.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy.fft import dct, idct
from scipy.special import expit, softmax

from ..regression.least_squares import NEGLIGIBLE, least_squares, whitening
from ..regression.terms import FEW_LEVELS
from .sample import LINE, Column

# A drift lasts at least two trials, and has from an eightieth to 243 times the noise's variance.
_FASTEST_CORNER, _VARIANCES = np.pi / 6, 3.0 ** np.arange(-4, 6)
# The prior chance of no drift. With more, a drift too faint to see makes false positives.
_NO_DRIFT = 0.6
# Independent trials reach this log-likelihood ratio about once in a thousand times.
_EVIDENCE = 5.0
# A spectrum is taken as flat over a band of frequencies of this ratio.
_BAND = 1.25
# This lets predictors repeat one another. A fit that leaves less than `_EXACT` is perfect.
_RIDGE, _EXACT = 1e-9, 1e-7
# Among many values, each gets a mean if they come in this many runs of trials each. With fewer,
# those means could follow any drift.
_RUNS_A_VALUE, _MOST_VALUES = 5, 32
# Subtracting a drift would smear a value that more than this share of the trials have.
_HEAVY_TIE = 0.12
# Each closes a tenth or more of the gap where one trial in 40 has the rarer outcome.
_ITERATIONS = 30


@lru_cache(maxsize=32)
def _spectra(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The edges of bands of the n cosines, and the candidate spectra on them, white noise first.

    The drifts are autoregressions of the first order, and smoother ones with a double root.
    """
    edges = np.unique(np.r_[0, np.round(_BAND ** np.arange(np.log(n) / np.log(_BAND))), n])
    slowness = 2 * np.sin((edges[:-1] + edges[1:] - 1) * np.pi / (4 * n))
    corners = np.pi / n * 2.0 ** np.arange(max(np.log2(_FASTEST_CORNER * n / np.pi), 1))
    rough = 1 / (1 + np.square(slowness / corners[:, None]))
    drifts = np.vstack([rough, rough**2])
    drifts /= (drifts @ np.diff(edges) / n)[:, None]
    spectra = 1 + np.vstack([0 * slowness, *np.multiply.outer(_VARIANCES, drifts)])
    return edges.astype(int), spectra / spectra[:, -1:]


def drifts(rows: np.ndarray) -> np.ndarray:
    """Which rows, of a value for each trial, clearly drift: a test by Whittle's likelihood."""
    n = rows.shape[1]
    edges, spectra = _spectra(n)
    power = np.add.reduceat(np.square(dct(rows, norm="ortho")), edges[:-1], axis=1)[:, 1:]
    deviance = (n - 1) * np.log(np.maximum(power @ (1 / spectra[:, 1:]).T, NEGLIGIBLE**2))
    deviance += np.log(spectra[:, 1:]) @ np.diff(edges)[1:]
    return np.asarray(deviance[:, 0] - deviance.min(axis=1) > 2 * _EVIDENCE)


class DriftRegression:
    """Each of some rows regressed on a constant, a line and then `predictors` of unit length.

    Attributes
    ----------
    gram
        The predictors' weighted sums of products for each row, whose inverse is the covariance of
        its slopes.
    noise, precision
        Each row's variance with its drift known, and its mean weight.
    """

    N_TRENDS = 2

    def __init__(self, rows: np.ndarray, predictors: np.ndarray) -> None:
        n = rows.shape[1]
        edges, spectra = _spectra(n)
        trends = np.full(n, n**-0.5), standardised(np.arange(n))
        self.predictors = np.vstack([*trends, predictors])
        x, y = self._cosines = dct(self.predictors, norm="ortho"), dct(rows, norm="ortho")
        bands = [slice(*ends) for ends in pairwise(edges)]
        grams = np.array([x[:, band] @ x[:, band].T for band in bands])
        grams += np.multiply.outer(_RIDGE * np.diff(edges) / n, np.eye(len(x)))
        crosses = np.array([x[:, band] @ y[:, band].T for band in bands])
        power = np.add.reduceat(np.square(y), edges[:-1], axis=1).T

        # The restricted likelihood of each spectrum (Patterson and Thompson 1971).
        gram, cross = (np.tensordot(1 / spectra, sums, 1) for sums in (grams, crosses))
        left = (1 / spectra) @ power - (cross * least_squares(gram, cross)).sum(axis=1)
        dof = max(n - len(x), 1)
        noises = np.maximum(left, _EXACT * power.sum(axis=0)) / dof
        volumes = np.log(spectra) @ np.diff(edges) + np.linalg.slogdet(gram)[1]
        volumes[0] -= 2 * np.log(_NO_DRIFT / (1 - _NO_DRIFT) * (len(spectra) - 1))
        posterior = softmax(-(volumes[:, None] + dof * np.log(noises)) / 2, axis=0)
        # Few trials show the slowest drift. A mean of fourth powers over the posterior allows for
        # that doubt as Student's t would; the plain mean gives 8 to 11% false positives in blocks.
        weights = ((posterior * noises**4).T @ spectra**4) ** -0.25

        self.gram = np.tensordot(weights, grams, 1)
        self._cross = np.einsum("rb,bkr->rk", weights, crosses)[..., None]
        self._weights = weights.repeat(np.diff(edges), axis=1)
        self.noise, self.precision = 1 / weights[:, -1], self._weights.mean(axis=1)

    def fit(self, size: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The slopes on the first `size` predictors, and the residuals times their precision.

        Up to a factor, those are what the neighbouring trials do not predict of each residual.
        """
        x, y = self._cosines
        slopes = least_squares(self.gram[:, :size, :size], self._cross[:, :size])[..., 0]
        return slopes, idct((y - slopes @ x[:size]) * self._weights, norm="ortho")

    def log_odds(self, events: np.ndarray) -> np.ndarray:
        """The drift of the one row, if that holds binary `events`, on the scale of their log odds.

        This is penalised quasi-likelihood (Breslow and Clayton 1993). Giving every trial the
        largest weight, a quarter, keeps the cosines independent (Böhning and Lindsay 1988).
        """
        x, (noise,), n = self._cosines[0], self.noise, len(events)
        variance = noise * n * events.var()
        spectrum = np.maximum(1 / self._weights[0] / noise - 1, 0) / variance
        weighted, odds = x / (spectrum + 4), np.zeros(n)
        solver = least_squares(weighted @ x.T + _RIDGE * np.eye(len(x)), weighted)
        for _ in range(_ITERATIONS):
            working = dct(odds + 4 * (events - expit(odds)), norm="ortho")
            left = working - (slopes := solver @ working) @ x
            odds = idct(working - 4 * left / (spectrum + 4), norm="ortho")
        # The mode holds too much of each trial's own outcome. With none of it, the part of the
        # drift that the neighbours miss would count as noise. Half is right, to first order.
        missed = 1 / np.mean(1 / (spectrum + 1 / variance)) - 1 / variance
        effects = slopes[self.N_TRENDS :] @ self.predictors[self.N_TRENDS :]
        return np.asarray(odds - effects - missed / 2 * (events - expit(odds)))


@dataclass(frozen=True)
class Held:
    """A signal with its drift held fixed: subtracted from it, or set beside it as `drifts`.

    `share` is how much of the trials' evidence on the message is left, and `absorbed` how much
    is lost beyond what a fit to these columns would see.
    """

    signal: Column
    drifts: Sequence[Column]
    share: float
    absorbed: float


def hold_drift(
    signal: Column, message: Sequence[Column], given: Sequence[Column], always: bool
) -> Held | None:
    """None unless what the other columns leave of the signal drifts, or is `always` taken to."""
    values, n = amounts([signal]), len(signal.values)
    known, effects = _codes(given, n), _codes(message, n)
    left = _residuals(values, np.vstack([known, effects]))
    if np.square(left).sum() < _EXACT or not (always or drifts(left).any()):
        return None
    if all(column.is_discrete for column in (*message, *given)):
        # A perfect code need not be a sum of effects, as an exclusive or is not.
        table = np.array([column.values for column in (*message, *given, signal)])
        if np.unique(table, axis=1).shape[1] == np.unique(table[:-1], axis=1).shape[1]:
            return None
    model = DriftRegression(values, np.vstack([known, effects]))
    slopes, surprises = model.fit()
    fitted = slopes[:, model.N_TRENDS :] @ model.predictors[model.N_TRENDS :]

    lines, contrasts = (orthonormal(_residuals(own, known)) for own in (amounts(message), effects))
    if not len(lines) or not len(contrasts):
        return None
    covariance = np.linalg.inv(model.gram)[:, -len(effects) :, -len(effects) :]
    # An estimator may fit a line or a mean for each value, so the less certain of the two counts.
    variance = np.max(
        [
            np.vecdot(loadings @ covariance, loadings).mean(axis=1)
            for loadings in (lines @ effects.T, contrasts @ effects.T)
        ],
        axis=0,
    )
    share = float(1 / np.mean(variance / model.noise))

    ties = np.unique(signal.values, return_counts=True)[1].max()
    if not signal.is_discrete and ties <= max(_HEAVY_TIE * n, 1):
        # Standardised residuals have the variance of the noise, which the drift's fit shrinks.
        steady = fitted + surprises * np.sqrt(model.noise / model.precision)[:, None]
        return Held(Column(steady[0]), (), share, max(1 - share, 0.0))
    # Each trial's drift comes from the other trials, so that it holds none of its own noise.
    # A curve in it could still recover that noise, from how it differs from its neighbours'.
    course, left = values - fitted - surprises / model.precision[:, None], 1 / model.precision
    if len(np.unique(signal.values)) == 2:
        course, left = model.log_odds(1.0 * (values[0] > 0))[None], model.noise
    free = _residuals(lines, np.vstack([known, course]))
    seen = np.mean(1 / np.linalg.eigvalsh(free @ free.T).clip(NEGLIGIBLE))
    absorbed = 1 - seen / np.mean(variance / left)
    return Held(
        signal, [Column(row, treatment=LINE) for row in course], share, max(float(absorbed), 0.0)
    )


def amounts(columns: Sequence[Column]) -> np.ndarray:
    """Centred rows of unit length: the numbers of each column, or indicators of its labels."""
    rows = [c.numbers[None] if c.is_numeric else indicators(c.values) for c in columns]
    return standardised(np.vstack(rows))


def indicators(codes: np.ndarray, most: int = _MOST_VALUES) -> np.ndarray:
    """A row for each of the commonest states; one state is left to stand for the others."""
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts) - 1, most)]
    return (codes == common[:, None]).astype(float)


def _codes(columns: Sequence[Column], n: int) -> np.ndarray:
    """An orthonormal basis for the columns' effects: any, for few values, or else parabolas."""
    rows = [np.empty((0, n))]
    if not columns:
        return rows[0]
    for column in columns:
        codes = np.unique(column.values, return_inverse=True)[1]
        most = np.clip(np.count_nonzero(np.diff(codes)) / _RUNS_A_VALUE, FEW_LEVELS, _MOST_VALUES)
        if codes.max() < most or not column.is_numeric:
            rows.append(standardised(indicators(codes)))
        else:
            rows += [line := amounts([column]), standardised(line**2)]
    return orthonormal(np.vstack(rows))


def orthonormal(rows: np.ndarray, tolerance: float = _EXACT) -> np.ndarray:
    """Orthonormal rows for the directions whose sum of squares passes `tolerance`."""
    mixtures = whitening(rows @ rows.T, tolerance)
    return np.asarray(mixtures.T[mixtures.any(axis=0)] @ rows)


def _residuals(rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    basis = orthonormal(standardised(predictors))
    return np.asarray(rows - rows @ basis.T @ basis)


def standardised(values: np.ndarray) -> np.ndarray:
    """Centred rows of unit length, or of zeros if they are constant."""
    # Subtracting a value of its own leaves a constant row at exactly zero.
    values = values - values[..., :1]
    values = values - values.mean(axis=-1, keepdims=True)
    sizes = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.asarray(values / np.where(sizes > 0, sizes, 1))
