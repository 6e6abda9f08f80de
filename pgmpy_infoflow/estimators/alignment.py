"""Lining trials up in time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from ..systems.timeline import Timeline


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
