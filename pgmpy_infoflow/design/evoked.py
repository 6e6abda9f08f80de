"""Evoked responses: what trials share at each step."""

from __future__ import annotations

import numpy as np
from scipy import fft
from scipy.special import chdtri, fdtrc

from ..regression.least_squares import group_sums, regress
from .alignment import aligned_steps
from .blocks import ENOUGH_TRIALS
from .timeline import Timeline, lag_matrix

# Removing the mean of fewer trials than this would cost over a third of the rows.
FEWEST_TRIALS = 3
# In shorter trials, a level that the periodogram misses could still move a test.
_LONG_TRIAL = 100
# The standard errors by which a frequency has to stand out, among thousands that are looked at.
_PROMINENT = 4.5
# A size for each trial costs a step of it, which shorter trials cannot spare.
_SHORTEST = 20
# Needless sizes bias many short trials, so they are tested at this level, against the median of
# this many other times.
_VARYING, _TIMES = 0.01, 8
# A response too faint for its test still makes false links. Removing a needless one costs a linear
# fit one trial, but blurs a curved link. These levels are for the two.
_LEVELS = {True: 0.5, False: 0.02}
# These lags whiten a series well enough for that test.
_LAGS = 4
# This lets a series be nothing but its response.
_RIDGE = 1e-11


def has_response(values: np.ndarray, timeline: Timeline, is_linear: bool) -> bool:
    """Whether the innovations of `values` (series, rows) agree between trials, by an F test.

    The autoregressions are fitted about each step's mean, where a response cannot pass for memory.
    """
    depth, missing = min(timeline.affordable_depth(0.85), _LAGS), np.isnan(values).any(axis=0)
    rows = timeline.usable(depth, [(missing, lag) for lag in range(depth + 1)])
    steps = np.unique(aligned_steps(timeline)[0][rows], return_inverse=True)[1]
    sizes, ratios = np.bincount(steps), []
    if len(sizes) < 2 or len(steps) < max(FEWEST_TRIALS * len(sizes), 4 * depth):
        return False
    dofs = len(sizes) - 1, len(steps) - len(sizes) - depth
    for lags in lag_matrix(values, rows, range(depth + 1)).swapaxes(0, 1):
        lags = lags - lags.mean(axis=1, keepdims=True)
        sums, total = group_sums(lags, steps), lags @ lags.T
        if total[0, 0] > 0:
            between = sums / sizes @ sums.T
            within = total - between + _RIDGE * total[0, 0] * np.eye(depth + 1)
            slopes, left = regress(within, range(1, depth + 1), [0])
            whitening = np.append(1, -slopes)
            ratios.append(whitening @ between @ whitening / left.item() * dofs[1] / dofs[0])
    pooled = len(ratios) * np.array(dofs)
    return bool(ratios and fdtrc(*pooled, np.mean(ratios)) < _LEVELS[is_linear])


def as_trials(values: np.ndarray, timeline: Timeline) -> np.ndarray | None:
    """`values` as (series, trials, steps), if there are several trials with all the same steps."""
    n_trials, length = len(timeline.starts), timeline.trial_lengths[0]
    if n_trials < FEWEST_TRIALS or length < _SHORTEST or n_trials * length != timeline.n_rows:
        return None
    is_aligned = (aligned_steps(timeline)[0].reshape(n_trials, -1) == np.arange(length)).all()
    return values.reshape(len(values), n_trials, length) if is_aligned else None


def remove_sizes(left: np.ndarray, responses: np.ndarray, filters: np.ndarray) -> bool:
    """Take from trials, already less their mean, their own size of it; if that varies at all.

    This is the model of Truccolo et al. (2002). `filters` whiten the series, so the fit is by
    generalised least squares; plain least squares would leave a link between slow series.
    """
    n_trials = left.shape[1]
    shapes, sizes, ratios = responses - np.median(responses, axis=1, keepdims=True), [], []
    for own, shape, whitening in zip(left, shapes, filters, strict=True):
        white = np.convolve(shape, whitening, "valid")
        form, level = white - white.mean(), np.full(len(white), white.mean())
        # The same form at other times shows what the noise alone gives.
        parts = [level, *(np.roll(form, k * len(form) // _TIMES) for k in range(_TIMES))]
        means, *sums = np.array([np.correlate(part, whitening, "full") for part in parts]) @ own.T
        noise = np.median(np.var(sums[1:], axis=1)) + 1e-300
        ratios.append(sums[0].var() / noise)
        # A trial's mean counts as far as trials have no levels of their own.
        share = min(noise * (level @ level) / (form @ form * means.var() or 1), 1)
        sizes.append((sums[0] + share * means) / (form @ form + share * level @ level or 1))
    if vary := bool(max(ratios) > chdtri(n_trials, _VARYING / len(left)) / n_trials):
        left -= np.array(sizes)[..., None] * shapes[:, None]
    return vary


def is_plain(left: np.ndarray) -> bool:
    """Whether the periodogram shows that no trial has a level, a trend or a cycle of its own."""
    if left.shape[1] < ENOUGH_TRIALS or left.shape[2] < _LONG_TRIAL:
        return False
    waves = fft.rfft(left)
    power = np.square(np.abs(waves)).sum(axis=1) + 1e-300
    beside = np.pad(power, [(0, 0), (2, 2)], mode="reflect")
    peak = np.log(power / np.maximum(beside[:, :-4], beside[:, 4:])).max()
    return bool(peak < _PROMINENT * np.sqrt(2 / left.shape[1]))
