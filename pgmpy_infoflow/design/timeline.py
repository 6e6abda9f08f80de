"""Where the rows of a long table lie in time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

Spacing = tuple[str, float]


@dataclass(frozen=True)
class Timeline:
    """The rows of a table in order of trial and time.

    Attributes
    ----------
    starts
        The first row of each unbroken run of steps; a trial or a hole in time starts one.
    trial_starts, trials
        The first row of each trial, and its label.
    order
        For each row here, its position in the table; None if the table was in order.
    times
        For each row, its time stamp; None if the table has no time column.
    spacing
        The unit that the time stamps count, and how many of it make a step.
    """

    n_rows: int
    starts: np.ndarray
    trial_starts: np.ndarray
    trials: pd.Index
    order: np.ndarray | None = None
    times: pd.Index | None = None
    spacing: Spacing | None = None

    def trial_numbers(self) -> np.ndarray:
        """For each row, the position of its trial in `trials`."""
        lengths = np.diff(self.trial_starts, append=self.n_rows)
        return np.repeat(np.arange(len(lengths)), lengths)

    def steps(self) -> pd.Index:
        """For each row, its time stamp, or else its position in its trial."""
        if self.times is not None:
            return self.times
        first = self.trial_starts[self.trial_numbers()]
        return pd.Index(np.arange(self.n_rows) - first, name="time")

    def usable(
        self, depth: int, missing: Iterable[tuple[np.ndarray | None, int]] = ()
    ) -> np.ndarray | slice:
        """The rows that have `depth` steps before them in their run.

        `missing` pairs a column's missing-value mask with how far back that column is read; a row
        is left out if any value in that stretch is missing. Pass the result to `lagged`.
        """
        masks = [(mask, reach) for mask, reach in missing if mask is not None]
        if len(self.starts) == 1 and not masks:
            return slice(depth, max(self.n_rows, depth))
        lengths = np.diff(self.starts, append=self.n_rows)
        keep = np.arange(self.n_rows) - np.repeat(self.starts, lengths) >= depth
        for mask, reach in masks:
            for lag in range(min(reach + 1, self.n_rows)):
                keep[lag:] &= ~mask[: self.n_rows - lag]
        return np.flatnonzero(keep)


def lagged(rows: np.ndarray | slice, lag: int) -> np.ndarray | slice:
    """The rows that lie `lag` steps before `rows`."""
    return slice(rows.start - lag, rows.stop - lag) if isinstance(rows, slice) else rows - lag
