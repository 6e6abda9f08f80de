"""Changes in spread, which would let one series' large swings foretell those of another.

Linear estimators are blind to them. The others get these columns to condition on.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..regression.search import Candidate, Regressors, Search
from .gappy import carried_forward
from .time_search import find_time_effects
from .timeline import Timeline, lag_matrix

# A column is needed only if it clearly predicts the target's swings.
_RECENT_LEVEL, _SHARED_LEVEL = 1e-4, 0.05
_WINDOWS = (4, 12, 40, 1000)
_ORDER = 4
_FEWEST_ROWS = 50


class Swings:
    """The sizes of a standardised series' innovations, by a root that tames their skew."""

    def __init__(self, values: np.ndarray, timeline: Timeline) -> None:
        order = min(timeline.affordable_depth(0.85), _ORDER)
        rows = np.flatnonzero((timeline.history >= order) & ~np.isnan(values))
        self._sizes, self._timeline = np.full(len(values), np.nan), timeline
        if len(rows) >= _FEWEST_ROWS:
            lags = lag_matrix(carried_forward(values[None]), rows, range(order + 1))[:, 0]
            regressors = Regressors(np.vstack([np.ones(len(rows)), lags[1:]]))
            errors = Search(regressors, lags[:1], range(order + 1)).residuals[0]
            self._sizes[rows] = np.abs(errors) ** (2 / 3)

    @cached_property
    def recent(self) -> np.ndarray | None:
        """The log of the mean of the last swings, if these cluster (Engle 1982)."""
        sizes, timeline = self._sizes, self._timeline
        seen, row = ~np.isnan(sizes), np.arange(len(sizes))
        if not seen.any():
            return None
        first = timeline.trial_starts[timeline.trial_numbers()]
        sums, counts = (np.r_[0, part.cumsum()] for part in (np.nan_to_num(sizes), seen))
        # One swing of the usual size stands in where there are none yet.
        means = [
            (sums[:-1] - sums[start] + sizes[seen].mean()) / (counts[:-1] - counts[start] + 1)
            for start in (np.maximum(row - window, first) for window in _WINDOWS)
        ]
        return _best_predictor(means, sizes, _RECENT_LEVEL)

    @cached_property
    def _course(self) -> np.ndarray | None:
        """What time does to the swings, if anything."""
        effects = find_time_effects(self._sizes[None], self._timeline, is_rough=True)
        if not effects.terms:
            return None
        # Where the series is missing, a curve could run off to any value.
        course, seen = effects.course(self._sizes[None])[0], ~np.isnan(self._sizes)
        return course.clip(max(course[seen].min(), 0), course[seen].max())

    def course_of(self, other: Swings, lag: int) -> np.ndarray | None:
        """The log of the course of some swings, `lag` steps before, if these ones follow it."""
        if other._course is None:
            return None
        return _best_predictor([np.roll(other._course, lag)], self._sizes, _SHARED_LEVEL)


def _best_predictor(
    options: list[np.ndarray], target: np.ndarray, level: float
) -> np.ndarray | None:
    seen = ~np.isnan(target)
    if not seen.any() or target[seen].mean() < 1e-4:
        return None
    values = np.array([np.ones(len(target)), *options])[:, seen]
    candidates = [Candidate(n, (n,), level) for n in range(1, len(values))]
    for found in Search(Regressors(values), target[None, seen], [0]).forward(candidates, 1):
        best = options[found.columns[0] - 1]
        # Swings that shrink as it grows are an artefact of removing means.
        if np.cov(best[seen], target[seen])[0, 1] > 0:
            return np.log(best.clip(best.mean() / 10))
    return None
