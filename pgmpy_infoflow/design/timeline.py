"""Where the rows of a long table lie in time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

Spacing = tuple[str, float]
Rows = np.ndarray | slice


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

    @cached_property
    def scratch(self) -> dict[str, object]:
        """What queries have worked out about these steps."""
        return {}

    def __getstate__(self) -> dict[str, object]:
        """Workers start afresh, as factorisations cannot be pickled."""
        return vars(self) | {"scratch": {}}

    def trial_numbers(self) -> np.ndarray:
        """For each row, the position of its trial in `trials`."""
        return np.repeat(np.arange(len(self.trial_starts)), self.trial_lengths)

    @property
    def trial_lengths(self) -> np.ndarray:
        return np.diff(self.trial_starts, append=self.n_rows)

    @cached_property
    def history(self) -> np.ndarray:
        """For each row, how many unbroken steps lie before it."""
        lengths = np.diff(self.starts, append=self.n_rows)
        return np.arange(self.n_rows) - np.repeat(self.starts, lengths)

    def steps(self) -> pd.Index:
        """For each row, its time stamp, or else its position in its trial."""
        if self.times is not None:
            return self.times
        first = self.trial_starts[self.trial_numbers()]
        return pd.Index(np.arange(self.n_rows) - first, name="time")

    def usable(self, depth: int, missing: Iterable[tuple[np.ndarray | None, int]] = ()) -> Rows:
        """The rows that have `depth` steps before them in their run.

        `missing` pairs a column's missing-value mask with a lag at which that column is read.
        Pass the result to `lagged` or `lag_matrix`.
        """
        masks = [(m, lag) for m, lag in missing if m is not None and lag < self.n_rows and m.any()]
        if len(self.starts) == 1 and not masks:
            return slice(depth, max(self.n_rows, depth))
        keep = self.history >= depth
        for mask, lag in masks:
            keep[lag:] &= ~mask[: self.n_rows - lag]
        return np.flatnonzero(keep)

    def affordable_depth(self, share: float) -> int:
        """The longest lag that keeps this share of the rows which one lag keeps."""
        history = self.history[self.history > 0]
        return int(np.quantile(history, 1 - share, method="lower")) if len(history) else 1


def lagged(rows: Rows, lag: int) -> Rows:
    """The rows that lie `lag` steps before `rows`."""
    return slice(rows.start - lag, rows.stop - lag) if isinstance(rows, slice) else rows - lag


def lag_matrix(values: np.ndarray, rows: Rows, lags: Iterable[int]) -> np.ndarray:
    """`values` of shape (series, steps) as (lags, series, rows)."""
    return np.array([values[:, lagged(rows, lag)] for lag in lags])
