"""Evoked responses in trials of equal length. Arrays have shape (series, trials, steps)."""

from __future__ import annotations

import numpy as np
from scipy import fft

from .alignment import aligned_steps
from .blocks import ENOUGH_TRIALS
from .timeline import Timeline

# From this many trials the mean response is removed unasked, which costs at most a third of the
# rows. A search can miss a smooth one, since it passes for memory.
FEWEST_TRIALS = 3
# In shorter trials, a level that the periodogram misses could still move a test.
_LONG_TRIAL = 100
# The standard errors by which a frequency has to stand out, among thousands that are looked at.
_PROMINENT = 4.5
# A size for each trial costs a step of it, which shorter trials cannot spare.
_SHORTEST = 20


def as_trials(values: np.ndarray, timeline: Timeline) -> np.ndarray | None:
    """`values` of shape (series, rows), if there are several trials with all the same steps."""
    n_trials, length = len(timeline.starts), timeline.trial_lengths[0]
    if n_trials < FEWEST_TRIALS or length < _SHORTEST or n_trials * length != timeline.n_rows:
        return None
    is_aligned = (aligned_steps(timeline)[0].reshape(n_trials, -1) == np.arange(length)).all()
    return values.reshape(len(values), n_trials, length) if is_aligned else None


def remove_sizes(left: np.ndarray, responses: np.ndarray, filters: np.ndarray) -> None:
    """Take from trials, already less their mean, what their own size of that response adds.

    This is the model of Truccolo et al. (2002). `filters` whiten the series, so the fit is by
    generalised least squares; plain least squares would leave a link between slow series.
    """
    for own, response, whitening in zip(left, responses, filters, strict=True):
        shape = response - np.median(response)
        weights = np.correlate(np.convolve(shape, whitening, "valid"), whitening, "full")
        weights -= weights.mean()
        own -= np.outer(own @ weights / (shape @ weights or 1), shape)


def is_plain(left: np.ndarray) -> bool:
    """Whether the periodogram shows that no trial has a level, a trend or a cycle of its own."""
    if left.shape[1] < ENOUGH_TRIALS or left.shape[2] < _LONG_TRIAL:
        return False
    waves = fft.rfft(left)
    power = np.square(np.abs(waves)).sum(axis=1) + 1e-300
    beside = np.pad(power, [(0, 0), (2, 2)], mode="reflect")
    peak = np.log(power / np.maximum(beside[:, :-4], beside[:, 4:])).max()
    return bool(peak < _PROMINENT * np.sqrt(2 / left.shape[1]))
