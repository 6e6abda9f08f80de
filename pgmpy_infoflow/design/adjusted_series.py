"""Series with their time effects held fixed: subtracted from amounts, set beside labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..graphs.lagged import Node
from ..regression.least_squares import independent
from ..regression.search import Regressors, Search
from ..variables import Group, Name, label
from .conditions import response_terms
from .evoked import has_response
from .gappy import carried_forward, rank_scores
from .lagged_rows import LaggedRows
from .panel import running_means
from .sample import Column
from .time_search import find_time_effects
from .timeline import Rows, lag_matrix, lagged
from .unit_roots import is_cut_walk
from .volatility import Swings

# The commonest labels stand for a series in the searches.
_MOST_LABELS = 8
# A series with less than this share of its spread left is explained up to rounding error.
_NOTHING_LEFT = 1e-6
# Nickell's bias is about the root of trials over steps, in standard errors. Below a third of one
# it is left alone.
_STEPS_A_TRIAL = 10
# With fewer incomplete rows than this, the complete ones show the time effects well enough.
_MOST_INCOMPLETE = 0.3


class AdjustedSeries:
    """Any series of `rows`, with the time effects that the series `names` show held fixed.

    Many series with gaps have few complete rows. With `fills_gaps`, each one's last value stands in
    while the effects are chosen, though not when they are fitted.
    """

    def __init__(
        self,
        rows: LaggedRows,
        names: Group,
        wanted: Sequence[str | float],
        fills_gaps: bool = False,
    ) -> None:
        self._rows, self._wanted = rows, wanted
        self._parts: dict[Name, tuple[np.ndarray, np.ndarray]] = {}
        self._numbers: dict[Name, np.ndarray] = {}
        self._swings: dict[Name, Swings] = {}
        columns = [rows.frame.column(name) for name in names]
        self.are_cut_walks = all(c.is_discrete and is_cut_walk(c.values) for c in columns)
        # The long runs of a walk would pass for level shifts.
        wanted = [item for item in wanted if item != "auto" or not self.are_cut_walks]
        values = np.vstack([_numbers(column) for column in columns])
        if fills_gaps and np.isnan(values).any(axis=0).mean() > _MOST_INCOMPLETE:
            values = carried_forward(values - np.nanmean(values, axis=1, keepdims=True))
        is_trials = "auto" in wanted and len(rows.timeline.trial_starts) > 1
        if is_trials and has_response(values, rows.timeline, rows.typing.is_linear):
            wanted.append("response")
        responses = tuple(dict.fromkeys(response_terms(rows, wanted)))
        self.effects = find_time_effects(values, rows.timeline, wanted, responses)
        lengths = rows.timeline.trial_lengths
        self._are_short = self.effects.has_levels and lengths.mean() < _STEPS_A_TRIAL * len(lengths)

    def share_with(self, other: AdjustedSeries) -> None:
        """Reuse what `other` has worked out, if both hold the same terms fixed."""
        if {*self.effects.terms} == {*other.effects.terms} and not self.effects.size("gain"):
            self._parts, self._numbers, self._swings = other._parts, other._numbers, other._swings

    def swings(self, name: Name) -> Swings:
        if name not in self._swings:
            self._swings[name] = Swings(self.numbers(name)[0], self._rows.timeline)
        return self._swings[name]

    def _split(self, name: Name) -> tuple[np.ndarray, np.ndarray]:
        """A series' numbers, and their course less its mean."""
        if name not in self._parts:
            values = _numbers(self._rows.frame.column(name))
            course = self.effects.course(values)
            self._parts[name] = values, course - _mean(course + 0 * values)
        return self._parts[name]

    def numbers(self, name: Name) -> np.ndarray:
        """What is left of a series, standardised: (columns, rows), with NaN where it is missing."""
        if name not in self._numbers:
            values, course = self._split(name)
            left = values - course - _mean(values)
            spread = _spread(left)
            is_left = spread > _NOTHING_LEFT * _spread(values)
            self._numbers[name] = left / np.where(is_left, spread, np.inf)
        return self._numbers[name]

    def for_search(self, others: Group, main: Group) -> tuple[dict[Name, np.ndarray], list[Node]]:
        """The numbers among which lags are chosen, and any nodes of them to hold fixed.

        In short trials, subtracting levels would make every lag look useful. There the `main`
        series keep their levels, and the mean of the trial so far stands for them.
        """
        numbers = {name: self.numbers(name) for name in main + others}
        held: list[Node] = []
        for name in main if self._are_short else ():
            values, course = self._split(name)
            timeline = self._rows.timeline
            last = (timeline.trial_starts + timeline.trial_lengths - 1)[self.effects.maker.trials]
            values = values - course + running_means(course, timeline)[:, last] - _mean(values)
            numbers[name] = values / np.maximum(_spread(values), 1e-300)
            numbers[name, "mean"] = running_means(numbers[name], timeline)
            held.append(((name, "mean"), -1))
        return numbers, held

    def is_all_course(self, name: Name) -> bool:
        """Whether a series that varies has nothing left once time is held fixed."""
        values, timeline = self._split(name)[0], self._rows.timeline
        if not _spread(values).any():
            return False
        if not _spread(self.numbers(name)).any():
            return True
        if "auto" not in self._wanted or len(timeline.trial_starts) > 1 or timeline.n_rows < 50:
            return False
        if np.count_nonzero(np.diff(values[:, ~np.isnan(values[0])]).any(axis=0)) == 1:
            return True
        # Polynomials, sinusoids and exponentials follow exactly from their last few values.
        own = (values - _mean(values))[:1] / _spread(values).max()
        rows = timeline.usable(12, [(np.isnan(own[0]), lag) for lag in range(13)])
        lags = lag_matrix(
            own, np.arange(timeline.n_rows)[rows][:: timeline.n_rows // 2000 + 1], range(13)
        )[:, 0]
        if lags.shape[1] < 30 or not np.ptp(lags[0]) or len(np.unique(own[~np.isnan(own)])) < 13:
            return False
        regressors = Regressors(np.vstack([np.ones(lags.shape[1]), lags[1:]]))
        return bool(np.abs(Search(regressors, lags[:1], range(13)).residuals).max() < 1e-10)

    def is_within(self, names: Group, fixed: Group) -> bool:
        """Whether these series take the within estimator, for which they all have to be amounts."""
        typing = self._rows.typing

        def is_amount(name: Name) -> bool:
            column = self._rows.frame.column(name)
            is_forced = typing.is_all_states or name in (*typing.types, *fixed)
            return not column.is_discrete or (
                column.is_numeric and len(column.states or ()) > 2 and not is_forced
            )

        return self._are_short and all(map(is_amount, names))

    def column(self, name: Name, as_amount: bool = False) -> Column:
        """A series less its course, at its own mean. Discrete series stay as they are."""
        column = self._rows.frame.column(name)
        if not self.effects.terms or (column.is_discrete and not as_amount):
            return column
        values, course = self._split(name)
        treatment = "continuous" if column.is_discrete else column.treatment
        return replace(column, values=(values - course)[0], states=None, treatment=treatment)

    def context(self, nodes: Sequence[Node], rows: Rows) -> dict[Name, Column]:
        """The courses of the discrete ones among `nodes`, as columns to condition on."""
        courses = {
            f"course of {label(node)}" + f" ({number + 1})" * (number > 0): own[
                lagged(rows, -node[1])
            ]
            for node in nodes
            if self.effects.terms and self._rows.frame.column(node[0]).is_discrete
            for number, own in enumerate(self._split(node[0])[1])
        }
        if not courses or not len(next(iter(courses.values()))):
            return {}
        values = np.array(list(courses.values()))
        values -= values.mean(axis=1, keepdims=True)
        # Courses that differ by less than this are one course to the fit.
        names = [list(courses)[k] for k in independent(values @ values.T, tolerance=1e-3)]
        if not self._rows.typing.is_all_states:
            return {name: Column(courses[name]) for name in names}
        return {name: _quantile_bins(courses[name]) for name in names[:1]}


def _quantile_bins(course: np.ndarray) -> Column:
    """Bins that grow finer with the rows, so that what is left of the course stays within noise."""
    count = max(round(len(course) ** (1 / 3)), 2)
    cuts = np.unique(np.quantile(course.round(9), np.arange(1, count) / count))
    states, codes = np.unique(np.searchsorted(cuts, course.round(9)), return_inverse=True)
    return Column(codes.astype(np.min_scalar_type(count)), tuple(map(str, states)))


def _numbers(column: Column) -> np.ndarray:
    """A series as amounts or indicators, of shape (columns, rows), with NaN where it is missing."""
    values = column.numbers[None] if column.states != () else np.zeros((1, len(column.values)))
    if not column.is_numeric and len(column.states or ()) > 2:
        common = np.argsort(-np.bincount(column.values, minlength=2), kind="stable")
        values = 1.0 * (column.values == common[: min(len(common) - 1, _MOST_LABELS), None])
    if column.missing is not None:
        values = np.where(column.missing, np.nan, values)
    return rank_scores(values) if column.treatment == "ranks" else values


def _mean(values: np.ndarray) -> np.ndarray:
    if (seen := ~np.isnan(values)).all():
        return values.mean(axis=1, keepdims=True)
    return np.sum(values, axis=1, where=seen, keepdims=True) / max(seen[0].sum(), 1)


def _spread(values: np.ndarray) -> np.ndarray:
    is_constant = ~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    return np.sqrt(_mean(np.square(values - _mean(values)))) * ~is_constant[:, None]
