"""Lining trials up in time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .granger.autoregression import Lagged

if TYPE_CHECKING:
    from .timeline import Timeline

_SWEEPS = 500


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


def without_time_course(series: Lagged) -> Lagged:
    """The series less their trials' offsets and the time course that the trials share."""
    trials, steps = series.timeline.trial_numbers(), aligned_steps(series.timeline)[0]
    cleaned = np.full(series.values.shape, np.nan)
    for number, seen in enumerate(~series.missing):
        # A step that only one trial reaches cannot be told from the time course.
        seen = seen & (np.bincount(steps, seen)[steps] > 1)
        if not seen.any():
            continue
        values, groups = series.values[number, seen], (trials[seen], steps[seen])
        sizes = [np.maximum(np.bincount(codes), 1) for codes in groups]
        # Unequal trials make the two sets of means depend on each other.
        for _ in range(_SWEEPS):
            for codes, size in zip(groups, sizes, strict=True):
                means = np.bincount(codes, values) / size
                values -= means[codes]
            if np.abs(means).max() <= 1e-9 * values.std() + 1e-15:
                break
        cleaned[number, seen] = values * (values.std() > 1e-13)
    return Lagged(cleaned, series.timeline, series.names)
