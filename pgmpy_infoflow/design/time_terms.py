"""The shapes that an effect of time can take: trends, cycles, shifts and responses in trials."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import cast

import numpy as np
import pandas as pd
from scipy import fft, sparse
from scipy.special import chdtri

from ..regression.projection import Basis, Projection
from .alignment import elapsed_steps
from .timeline import Timeline

CALENDAR = {
    "day": "a daily cycle",
    "week": "a weekly cycle",
    "month": "a monthly cycle",
    "year": "a yearly cycle",
}
# With fewer turns than this, a cycle is as well described as a trend.
_FEWEST_TURNS = 2
# Over fewer months, a mean for each day of the month would be nearly a level for each day.
_FEWEST_MONTHS = 6
# A spline's pieces are at least this many steps long, so that it leaves the dynamics alone.
_SHORTEST_PIECE = 30
_MOST_PIECES = 256
# Curves and shifts are tried in about this many forms, which share one level.
_CURVES = 4
# A missed cycle makes a false link, while a needless one costs little. So a steady cycle pays for
# only this share of the frequencies that were tried.
_STEADY = 1 / 3
_MONDAY = pd.Timestamp("2001-01-01")
_OVERTONES = (2, 3, 4)
# The coefficients of each mean of a cycle that changes: a line, a parabola, and nested splines.
_ENVELOPES = (2, 3, 4, 7, 19)
# Each of them gets this many turns of the cycle, and those of a spline twice as many.
_TURNS_A_COEFFICIENT = 4
# A year of days.
_LONGEST_SEASON = 366
# No season under this many standard errors could pass its test, which is slow to set up.
_CLEAR_SEASON = 2.8
# Padding the periodogram this much puts a peak within a hundredth of a turn over the recording.
_PADDING = 4
# The Fourier frequencies on each side of a peak that give its background.
_NEIGHBOURS = 8
# The coefficients of 1, t, t^2 and t^3 in the four B-splines that cover a piece.
_B_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


@dataclass(frozen=True)
class Term:
    """Columns that are functions of time alone.

    Attributes
    ----------
    name, family, size
        The term in words; what it belongs to; and its place there. A larger term of a family
        spans the smaller ones.
    n_tried
        How many others like it the data could have suggested, which its test has to allow for.
    is_per_trial
        Whether each trial has coefficients of its own.
    period
        For a cycle, its length in steps.
    finer
        The terms that may describe what this one leaves, such as the same cycle at a changing size.
    """

    name: str
    family: str
    size: int
    build: Callable[[], Basis] = field(compare=False)
    n_tried: float = field(default=1, compare=False)
    is_per_trial: bool = False
    period: float = 0.0
    finer: Callable[[], Iterable[Term]] = field(default=tuple, compare=False)

    @cached_property
    def basis(self) -> Basis:
        return self.build()

    @property
    def is_calendar(self) -> bool:
        return self.name.startswith(tuple(CALENDAR.values()))

    @property
    def is_searched_wave(self) -> bool:
        return self.family.startswith("wave") and not self.is_calendar


class Terms:
    """Makes the terms of one timeline."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.trials = timeline, timeline.trial_numbers()
        self.steps = elapsed_steps(timeline)
        self.span, self.n_trials = int(self.steps.max()) + 1, len(timeline.trial_starts)
        self._share, self._stamps = self.steps / self.span, timeline.steps()
        self.projections: dict[bytes, dict[Term, Projection]] = {}

    @classmethod
    def of(cls, timeline: Timeline) -> Terms:
        """The one maker that the searches of a timeline share."""
        if "terms" not in timeline.scratch:
            timeline.scratch["terms"] = cls(timeline)
        return cast(Terms, timeline.scratch["terms"])

    def line(self) -> Term:
        return Term("a linear trend", "trend", 1, lambda: self._share[None])

    @cached_property
    def trends(self) -> list[Term]:
        """A line, a parabola, and cubic splines whose knots are nested."""
        terms = [
            self.line(),
            Term("a curved trend", "trend", 2, lambda: self._powers(2)[1:], _CURVES),
        ]
        pieces = 1
        while pieces <= min(max(self.span / _SHORTEST_PIECE, 1), _MOST_PIECES):
            name = f"a smooth trend with {pieces + 2} degrees of freedom"
            terms.append(
                Term(name, "trend", pieces + 2, partial(_spline, self._share, pieces), _CURVES)
            )
            pieces *= 2
        return terms

    def season(self, period: int) -> Term:
        """A mean for each step of a cycle."""
        return self._means(f"a cycle of {period} steps", self.steps % period, period)

    def _means(self, name: str, slots: np.ndarray, period: float) -> Term:
        """A mean for each slot, which may follow a line, a parabola or a spline over the turns."""
        slots = (np.cumsum(np.bincount(slots) > 0) - 1)[slots]
        count = int(slots.max()) + 1
        family, n_turns = f"{name} in {count}", min(len(slots) / count, self.span / period)

        def build(width: int) -> Basis:
            shape = _spline(self._share, width - 3) if width > 3 else self._powers(width - 1)
            # Differences between slots leave what they all share to the trend.
            each = by_group(shape, slots)
            return each[width:] - each[:-width]

        def finer() -> Iterator[Term]:
            for width in _ENVELOPES if self.n_trials == 1 and count <= _LONGEST_SEASON else ():
                if width * _TURNS_A_COEFFICIENT * (1 + (width > 4)) <= n_turns:
                    size, changing = (count - 1) * width, f"{name} that changes"
                    made = partial(build, width)
                    yield Term(changing, family, size, made, period=period, finer=finer)

        return Term(name, family, count - 1, partial(indicators, slots), period=period, finer=finer)

    def _powers(self, degree: int) -> np.ndarray:
        return np.polynomial.legendre.legvander(2 * self._share - 1, degree).T

    def wave(self, frequency: float, name: str = "", degree: int = 0) -> Term:
        """A sinusoid, with its overtones among the finer terms unless it is named as one."""
        period, own = 1 / frequency, name or f"a cycle of {1 / frequency:.4g} steps"
        wave = self._sinusoid(own, lambda: frequency * self.steps, period, degree)

        def finer() -> Iterator[Term]:
            yield from wave.finer()
            yield from (self.wave(k * frequency, own) for k in _OVERTONES if 2 * k < period)
            if abs(period - round(period)) < 1e-9 and 3 < period <= self.span / _FEWEST_TURNS:
                yield (season := self.season(round(period)))
                yield from season.finer()

        return wave if name else replace(wave, finer=finer)

    def _sinusoid(
        self, name: str, turns: Callable[[], np.ndarray], period: float, degree: int = 0
    ) -> Term:
        """One whose amplitude and phase follow a polynomial of this degree."""

        def build() -> np.ndarray:
            angles = 2 * np.pi * (turns() % 1)
            # Rounding zeroes the sine of a cycle of two steps.
            pair = np.array([np.cos(angles), np.sin(angles)]).round(9)
            return (self._powers(degree)[:, None] * pair).reshape(2 * degree + 2, -1)

        def finer() -> Iterator[Term]:
            for higher in (degree + 1, degree + 2):
                if (higher + 1) * period * _FEWEST_TURNS <= self.span:
                    yield self._sinusoid(name, turns, period, higher)

        words, family = name + " that changes" * (degree > 0), f"wave {period:.12g}"
        return Term(words, family, 2 * degree + 2, build, period=period, finer=finer)

    def peaks(
        self, signals: np.ndarray, is_per_trial: bool, is_white: bool = False
    ) -> Iterator[Term]:
        """The cycles that the periodogram of `signals` (rows, series) suggests."""
        size = fft.next_fast_len(_PADDING * self.span, real=True)
        owner = self.trials if is_per_trial else np.zeros_like(self.trials)
        power = np.zeros(size // 2 + 1)
        for signal in signals.T:
            grid = np.bincount(owner * self.span + self.steps, signal, (owner[-1] + 1) * self.span)
            spectra = fft.rfft(grid.reshape(-1, self.span).astype(np.float32), size)
            power += np.square(np.abs(spectra)).sum(axis=0)
        lowest = _FEWEST_TURNS * size // self.span
        if lowest >= len(power) or not power[lowest:].any():
            return
        if is_white and self.span >= 12:
            yield from self._seasons(fft.irfft(power, size)[: self.span], signals.shape[1])
        peak = float(top := lowest + power[lowest:].argmax())
        if lowest < top < len(power) - 1:
            before, at, after = np.sqrt(power[top - 1 : top + 2])
            peak += (before - after) / (2 * (before - 2 * at + after))
        # Between the Fourier frequencies lie further chances, about as many again.
        for degree in (0,) if is_white else (0, 1):
            wave = self.wave(peak / size, degree=degree)
            chances = self.span * (_CURVES if degree else _STEADY)
            yield replace(wave, n_tried=chances, is_per_trial=is_per_trial)
        period = round(size / peak)
        if abs(peak / size - 1 / period) * self.span < 0.25:
            # Whole periods are likelier, and few of them lie near a short one.
            chances = min(4 * period, self.span / 2) * _STEADY
            yield replace(self.wave(1 / period), n_tried=chances, is_per_trial=is_per_trial)

    def prominence(self, period: float, signals: np.ndarray) -> np.ndarray:
        """For each of `signals`, a cycle's chi-squared against the spectrum on either side of it.

        A rhythm that keeps no fixed phase, such as breathing, raises those neighbours too.
        """
        turned = signals.T * np.exp(-2j * np.pi * self.steps / period)
        lengths = self.timeline.trial_lengths
        sums = np.add.reduceat(turned, self.timeline.trial_starts, axis=1)
        # Holes spread a cycle's own power over its neighbours, so it is subtracted first.
        grid = np.zeros((len(turned), self.n_trials, self.span), complex)
        grid[:, self.trials, self.steps] = turned - (sums / lengths)[:, self.trials]
        beside = np.outer([1, -1], range(1, _NEIGHBOURS + 1)) * round(self.span / lengths.max())
        sides = np.square(np.abs(fft.fft(grid)[..., beside % self.span])).sum(axis=1)
        # Several trials give each side steadily enough to show a filter's edge.
        usual = (
            np.median(sides, axis=2).max(axis=1) if self.n_trials > 1 else np.median(sides, (1, 2))
        )
        power = np.square(np.abs(sums)).sum(axis=1)
        return chdtri(2 * self.n_trials, 0.5) * power / (usual + 1e-300)

    def _seasons(self, covariances: np.ndarray, n_series: int) -> Iterator[Term]:
        """The whole period whose means explain most. A spike has no single high peak."""
        periods = np.arange(3, min(self.span // 3, _LONGEST_SEASON) + 1)
        counts = (self.span - 1) // periods
        starts = counts.cumsum() - counts
        multiples = (np.arange(counts.sum()) - starts.repeat(counts) + 1) * periods.repeat(counts)
        repeats = np.add.reduceat(covariances[multiples], starts)
        # The cube root of a chi-squared over its degrees of freedom is nearly normal.
        scores = (np.cbrt(1 + 2 * repeats / covariances[0]) - 1) * np.sqrt(4.5 * n_series * periods)
        if scores.max() < _CLEAR_SEASON:
            return
        best = int(periods[scores.argmax()])
        for period in (best // k for k in (1, 2, 3) if best % k == 0 and best > 2 * k):
            yield replace(self.season(period), n_tried=len(periods))

    def shifts(self, signals: np.ndarray) -> Iterator[Term]:
        """Level shifts where the means before and after differ most, seen from near and far."""
        first = self.timeline.trial_starts[self.trials]
        row, last = np.arange(len(first)), first + self.timeline.trial_lengths[self.trials]
        sums = np.vstack([np.zeros(signals.shape[1]), signals.cumsum(axis=0)])
        squares = np.einsum("ns,ns->n", sums, sums)

        def other_end(at: int) -> int:
            """Of the spans that begin or end at a row, the one that stands out most."""
            ends = np.arange(first[at], last[at])
            sizes = np.abs(ends - at) * (1 - np.abs(ends - at) / len(ends))
            within = slice(first[at], last[at])
            distances = squares[within] - 2 * sums[within] @ sums[at] + squares[at]
            return int(ends[(distances / np.maximum(sizes, 1)).argmax()])

        for width in (self.span, self.span // 8 + 1, self.span // 50 + 4):
            low, high = np.maximum(row - width, first), np.minimum(row + width, last)
            before, after = 1.0 * (row - low), 1.0 * (high - row)
            contrast = sums[:-1] * (before + after)[:, None]
            contrast -= sums.take(low, 0) * after[:, None]
            contrast -= sums.take(high, 0) * before[:, None]
            sizes = np.maximum(before * after * (before + after), 1)
            yield self._shift(
                at := int((np.einsum("ns,ns->n", contrast, contrast) / sizes).argmax())
            )
            # A shift that is later undone hides each of its ends from a single step.
            end = other_end(at)
            yield self._shift(*sorted({other_end(end), end}))

    def _shift(self, *places: int) -> Term:
        trial, rows = self.trials[places[0]], np.arange(len(self.trials))
        name = "a level shift" if len(places) == 1 else "level shifts"
        name += f" at {' and '.join(str(self._stamps[at]) for at in places)}"
        name += f" in trial {self.timeline.trials[trial]}" * (self.n_trials > 1)

        def build() -> np.ndarray:
            return 1.0 * ((rows >= np.array(places)[:, None]) & (self.trials == trial))

        # The largest of the tests at all places is like that of about 30 (Andrews 1993).
        n_tried = _CURVES * 30 ** len(places) * self.n_trials
        return Term(name, f"shift {places}", len(places), build, n_tried)

    @cached_property
    def _days(self) -> np.ndarray:
        """The days since a Monday's midnight by the local clock; empty if there are no dates."""
        times = self.timeline.times
        times = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
        if not isinstance(times, pd.DatetimeIndex):
            return np.empty(0)
        return ((times.tz_localize(None) - _MONDAY) / pd.Timedelta("1D")).to_numpy()

    @cached_property
    def calendars(self) -> list[Term]:
        """Every unit's terms, and their means with a line, as memory can absorb the steady part."""
        terms = [term for unit in CALENDAR for term in self.calendar(unit)]
        means = (term for term in terms if not term.family.startswith("wave"))
        return terms + [finer for term in means for finer in islice(term.finer(), 1)]

    def calendar(self, unit: str) -> list[Term]:
        """Sinusoids and means by the local clock, if the stamps are dates that resolve `unit`."""
        joined = self.timeline.history[1:] > 0
        if not len(days := self._days) or not joined.any():
            return []
        turns = days / {"day": 1, "week": 7, "month": 30.436875, "year": 365.2425}[unit]
        if unit == "year" and np.median(np.diff(days)[joined]) >= 28:
            # Months count as equally long.
            turns = np.asarray(self._stamps.year + self._stamps.month / 12)
        gap, mean_gap = (of(np.diff(turns)[joined]) for of in (np.median, np.mean))
        if (
            np.ptp(turns) < (_FEWEST_MONTHS if unit == "month" else _FEWEST_TURNS) - 0.1
            or gap > 0.4
        ):
            return []
        name, period = CALENDAR[unit], round(1 / mean_gap, 6)
        terms = [
            replace(self._sinusoid(name, partial(np.multiply, k, turns), period / k), n_tried=k)
            for k in (1, *_OVERTONES)
            if k * gap < 0.45 and unit != "month"
        ]
        if unit == "year":
            slots = [np.asarray(self._stamps.month)]
        elif unit == "month":
            # Its second half is counted from its end.
            day, length = np.asarray([self._stamps.day, self._stamps.days_in_month])
            slots = [np.where(day > 15, day + 31 - length, day)]
        else:
            # Days and hours of the week; hours and minutes of the day.
            counts = (7, 168) if unit == "week" else (24, 1440)
            slots = [(turns * count + 1e-6).astype(int) % count for count in counts]
        means = (self._means(name, slot, period) for slot in slots)
        terms += [term for term in means if 0 < term.size < len(days) / 3]
        return list(dict.fromkeys(terms))

    def levels(self) -> Term:
        name = "a level for each trial"
        return Term(name, "levels", 1, lambda: np.ones((1, len(self.trials))), is_per_trial=True)

    def responses(self) -> Iterator[Term]:
        """A mean for each step across the trials, which may change smoothly from trial to trial."""
        order = self.trials / self.n_trials

        def build(degree: int) -> Basis:
            if degree < 3:
                return by_group((order - 0.5) ** np.arange(degree + 1)[:, None], self.steps)
            return by_group(_spline(order, degree - 2), self.steps)

        for degree in (0, 1, 2, 4, 10):
            # Each coefficient needs several trials.
            if degree == 0 or 5 * degree <= self.n_trials:
                name = "a response that the trials share" + " and that drifts" * (degree > 0)
                yield Term(name, "response", (degree + 1) * self.span - 1, partial(build, degree))

    def gains(self, course: np.ndarray) -> Iterator[Term]:
        """The mean over the trials of `course` (rows, series), at a size that drifts or jumps."""
        steps = indicators(self.steps)
        means = steps @ course / np.maximum(steps.sum(axis=1), 1)[:, None]
        shape = np.linalg.svd(means - np.median(means, axis=0), full_matrices=False)[0][
            self.steps, :1
        ]
        order = (self.trials / self.n_trials) ** np.arange(1, 4)[:, None]
        order -= order.mean(axis=1, keepdims=True)
        # The shape's baseline is only a guess, so it may drift too.
        drift = np.vstack([shape.T * order, order])
        yield Term("a drift in the response's size", "gain", len(drift), drift.copy)
        name = "the response's size in each trial"
        yield Term(name, "gain", self.n_trials - 1, partial(by_group, shape.T, self.trials))

    def columns(self, terms: Sequence[Term]) -> list[Basis]:
        """The terms' columns, with a level for each trial if any has coefficients of its own."""
        if any(term.is_per_trial for term in terms):
            terms = list(dict.fromkeys([self.levels(), *terms]))
        return [by_group(t.basis, self.trials) if t.is_per_trial else t.basis for t in terms]


def indicators(groups: np.ndarray) -> sparse.csr_array:
    return by_group(np.ones((1, len(groups))), groups)


def by_group(basis: Basis, groups: np.ndarray) -> sparse.csr_array:
    """A copy of the columns for each group, which is zero in the other groups' rows."""
    entries, width = sparse.coo_array(basis), basis.shape[0]
    return sparse.csr_array(
        (entries.data, (groups[entries.col] * width + entries.row, entries.col)),
        shape=((int(groups.max()) + 1) * width, len(groups)),
    )


def _spline(share: np.ndarray, pieces: int) -> sparse.csc_array:
    """Cubic B-splines on equal pieces of the shares from 0 to below 1."""
    piece = (share * pieces).astype(np.int32)
    powers = np.ones((4, len(share)))
    powers[1] = share * pieces - piece
    powers[2] = np.square(powers[1])
    powers[3] = powers[1] * powers[2]
    columns = (piece[:, None] + np.arange(4, dtype=np.int32)).ravel()
    starts = np.arange(0, len(columns) + 1, 4, dtype=np.int32)
    entries = (powers.T @ _B_SPLINE).ravel()
    return sparse.csc_array((entries, columns, starts), (pieces + 3, len(share)))
