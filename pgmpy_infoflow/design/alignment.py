"""Lining trials up in time."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .timeline import Timeline

# Holes are shortened beyond this many steps for each row and this many in all, to bound the
# periodogram's grid.
_STEPS_A_ROW, _LONGEST_SPAN = 8, 200_000


def aligned_steps(timeline: Timeline) -> tuple[np.ndarray, pd.Index]:
    """For each row the number of its step, which is the same in every trial; and the steps' labels.

    Time stamps are the steps if trials share them. A clock that runs on from trial to trial gives
    way to the position in the trial.
    """
    stamps = timeline.steps()
    numbers, labels = pd.factorize(stamps, sort=True)
    trials = timeline.trial_numbers()
    positions = np.arange(timeline.n_rows) - timeline.trial_starts[trials]
    if 2 * len(labels) > timeline.n_rows and len(labels) > 1.5 * (positions.max() + 1):
        return positions, pd.RangeIndex(positions.max() + 1, name="time")
    return numbers, pd.Index(labels, name=stamps.name or "time")


def elapsed_steps(timeline: Timeline) -> np.ndarray:
    """For each row, the steps since its recording began, counting those that holes hide."""
    if len(timeline.trial_starts) > 1:
        return aligned_steps(timeline)[0]
    joined, times = timeline.history[1:] > 0, timeline.times
    if times is None or joined.all() or not joined.any():
        return np.arange(timeline.n_rows)
    gaps = np.diff(times.to_numpy(float) if times.dtype.kind in "iuf" else times.asi8)
    steps = np.where(joined, 1, np.maximum(gaps / gaps[joined].mean(), 1))
    most = max(_STEPS_A_ROW * timeline.n_rows, _LONGEST_SPAN)
    steps = np.maximum(steps * min(most / steps.sum(), 1), 1)
    return np.r_[0, steps.round().astype(int).cumsum()]
