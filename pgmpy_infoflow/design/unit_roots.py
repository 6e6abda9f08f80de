"""Recognising a source that is a random walk, for which ordinary tests do not hold."""

from __future__ import annotations

import numpy as np

from ..regression.least_squares import regress
from ..regression.search import Candidate, Regressors, Search
from .timeline import Timeline, lag_matrix

# The square of the Dickey-Fuller t below which a unit root is assumed. It takes in five random
# walks in six, which are those that make false links, and leaves most slow stationary series alone.
_STATIONARY = 2.3**2
# Above this autocorrelation a mistake costs more, and the test is at about the 3% level instead.
_VERY_SLOW, _SURELY_STATIONARY = 0.97, 3.0**2
# Each degree of freedom of a trend that was removed adds about this to a random walk's statistic,
# and the first a little more. Each lowers its autocorrelation too, by this over the rows.
_FOR_A_TREND, _FOR_A_LINE, _MEMORY_LOST = 2.5, 1.5, 10
# Short series fail the test easily, so they have to be this autocorrelated too.
_SLOW = 0.8
# Against a target with less memory than this, and innovations less correlated with the source's,
# the ordinary test holds (Stambaugh 1999).
_SLOW_TARGET, _CORRELATED = 0.7, 0.3
_LAGS, _FEWEST_ROWS = 3, 20
# Two rhythms that each fade fewer times than this in the recording agree by chance, as walks do.
_FADES = 7
# Unrelated walks reach this likelihood ratio in about one pair of 500.
_BEYOND_DOUBT = 16
# A cut walk changes at under a tenth of its steps, has a run that lasts a tenth of the recording,
# and about half of its runs last one or two steps. A slow Markov chain has hardly any such.
_RARELY, _LONG_RUN, _FLICKER = 0.1, 0.1, 0.2


def n_extra_lags(
    source: np.ndarray, target: np.ndarray, timeline: Timeline, trend_size: int
) -> int:
    """How many more lags of the source to hold fixed, as Toda and Yamamoto (1995) do.

    They change what is measured, so a link that no unit root could explain gets none. The series
    are standardised, with NaN where they are missing.
    """
    lags = _lags(source, target, timeline)
    count = int(needs_extra_lag(source, target, timeline, trend_size))
    if lags.shape[2] >= _FEWEST_ROWS and all(map(_rings, lags.swapaxes(0, 1))):
        count = 2
    if not count:
        return 0
    regressors = Regressors(np.vstack([lags[1, 0], np.ones(lags.shape[2]), lags[1:, 1]]))
    search = Search(regressors, lags[:1, 1], range(1, _LAGS + 2))
    (statistic,), _ = search.statistics([Candidate("link", (0,), 0)])
    return count if statistic < count * _BEYOND_DOUBT + _FOR_A_TREND * trend_size else 0


def _roots(lags: np.ndarray) -> np.ndarray:
    """Those of the autoregression of a series, given as (lags, rows)."""
    slopes, _ = regress(np.cov(lags) + 1e-12 * np.eye(len(lags)), range(1, len(lags)), [0])
    return np.roots([1, *-slopes[:, 0]])


def _rings(lags: np.ndarray) -> bool:
    """Whether a series has a pair of complex roots close to the unit circle."""
    roots = _roots(lags)
    return bool(((1 - np.abs(roots[roots.imag > 0])) * lags.shape[1] < _FADES).any())


def _lags(source: np.ndarray, target: np.ndarray, timeline: Timeline) -> np.ndarray:
    values = np.array([source, target])
    missing = np.isnan(values).any(axis=0)
    rows = timeline.usable(_LAGS, [(missing, lag) for lag in range(_LAGS + 1)])
    return lag_matrix(values, rows, range(_LAGS + 1))


def needs_extra_lag(
    source: np.ndarray, target: np.ndarray, timeline: Timeline, trend_size: int
) -> bool:
    """Whether the source has a root at 1 that would upset a test of its effect on the target."""
    if (lags := _lags(source, target, timeline)).shape[2] < _FEWEST_ROWS:
        return False
    changes = lags[:-1] - lags[1:]
    memory = 1 - np.square(changes[0]).mean(axis=1) / 2
    # Noise on top of a slow series hides its memory from the first autocorrelation.
    slowest = [_roots(own).real.max(initial=0) for own in lags.swapaxes(0, 1)]
    if max(memory[0], slowest[0]) < _SLOW:
        return False
    # The augmented Dickey-Fuller regression.
    regressors = Regressors(np.vstack([lags[1, 0], np.ones(lags.shape[2]), changes[1:, 0]]))
    search = Search(regressors, changes[:1, 0], range(1, _LAGS + 1))
    (statistic,), _ = search.statistics([Candidate("level", (0,), 0)])
    is_explosive = search.residuals[0] @ lags[1, 0] > 0
    is_very_slow = memory[0] + _MEMORY_LOST * trend_size / lags.shape[2] > _VERY_SLOW
    needed = (_SURELY_STATIONARY if is_very_slow else _STATIONARY) + _FOR_A_TREND * trend_size
    if statistic > needed + _FOR_A_LINE * (trend_size > 0) and not is_explosive:
        return False
    shared = abs(changes[0, 0] @ changes[0, 1])
    sizes = np.linalg.norm(changes[0], axis=1).prod()
    return bool(max(memory[1], slowest[1]) > _SLOW_TARGET or shared > _CORRELATED * sizes)


def is_cut_walk(codes: np.ndarray) -> bool:
    """Whether a discrete series is like a random walk cut at a threshold, and needs the same cure.

    Such a series keeps one state for much of the recording, and yet flickers when it does change.
    """
    changes = np.flatnonzero(codes[1:] != codes[:-1])
    runs = np.diff(changes, prepend=-1, append=len(codes) - 1)
    is_slow = len(changes) < _RARELY * len(codes) and runs.max() > _LONG_RUN * len(codes)
    return bool(is_slow and np.count_nonzero(runs <= 2) >= _FLICKER * len(runs))
