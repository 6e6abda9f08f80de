"""Finding what time does to some series, by forward selection of terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from .gappy import carried_forward, standard_scores
from .panel import has_levels
from .time_effects import TimeEffects, is_nested, named_terms
from .time_evidence import FLOOR, MANY_TRIALS, Autoregressions, Signals
from .time_terms import Term, Terms
from .timeline import Timeline

# Further terms cost seconds, and leave to the lags what they can do as well.
_MOST_TERMS, _FEW_TERMS = 12, 3
# A cycle with fewer turns than this may be standing in for level shifts.
_FEW_TURNS, _MOST_SHIFTS = 8, 4
# Shifts that pass for memory leave at least this autocorrelation.
_MASKING = 0.6
# Segmentation goes on while a shift explains this share of what is left, and is followed up if its
# criterion is within this much of the best.
_SEGMENT, _NEAR = 0.04, 10
# In more rows than this, memory no longer masks a cycle that has this share of the variance.
_MASKED_ROWS, _CONSPICUOUS = 500, 0.4
# The finer forms of a cycle share one level among about this many.
_FINER = 4
# The fewest rows in which a line can be told from memory.
_ROWS_A_LINE = 10
# Shorter trials cannot carry a course of their own without a bias like Nickell's.
_LONG_TRIAL = 50
# A series has a trend, whatever its memory, if a line explains this share of its variance and its
# mean change is this many standard errors, which a random walk's seldom is.
_STRAIGHT, _STEADY_DRIFT = 0.8, 2.5


def find_time_effects(
    values: np.ndarray,
    timeline: Timeline,
    wanted: Sequence[str | float] = ("auto",),
    forced: tuple[Term, ...] = (),
    is_rough: bool = False,
) -> TimeEffects:
    """Forward selection of terms for `values` of shape (series, rows), in which NaN is missing.

    A term enters if it improves on the series' own autoregressions, in one series or in their sum,
    since a weak course does harm only when it is shared. A search that `is_rough` stops at the
    first few.
    """
    maker = Terms.of(timeline)
    effects = TimeEffects(maker, forced)
    for item in wanted:
        for term in named_terms(maker, item):
            effects = effects.plus(term)
    values = standard_scores(values)
    if not len(values) or {"auto", "trend", "shifts", "response"}.isdisjoint(wanted):
        return effects
    search = _Search(maker, values, wanted)
    if is_rough and maker.n_trials == 1:
        return search.grown(effects, _FEW_TERMS)
    if "auto" not in wanted:
        return search.best_from(effects)
    if maker.n_trials == 1:
        # A drift shows at once, or only when a season is out of the way.
        if not _drifts(values, effects) and not _drifts(values, found := search.best_from(effects)):
            return found
        return search.best_from(effects.plus(maker.line()))
    shared = TimeEffects(maker, forced or (next(maker.responses()),))
    if not has_levels(values - shared.course(values), timeline):
        return search.best_from(effects)
    found = search.best_from(effects.plus(maker.levels()))
    # A response that drifts passes for levels until it is removed.
    shared = replace(found, terms=tuple(t for t in found.terms if t != maker.levels()))
    is_drift = shared.terms and not has_levels(values - shared.course(values), timeline)
    return shared if is_drift and "levels" not in wanted else found


def _drifts(values: np.ndarray, effects: TimeEffects) -> bool:
    """Whether a series rises or falls throughout, which its autoregression takes for memory."""
    if effects.size("trend"):
        return False
    left = values - effects.course(values)
    line = TimeEffects(effects.maker, (effects.maker.line(),)).course(left)
    rest, whole = np.nanvar([left - line, left], axis=2)
    changes = np.diff(carried_forward(left))
    is_steady = np.abs(changes.sum(axis=1)) > _STEADY_DRIFT * np.linalg.norm(changes, axis=1)
    return bool((is_steady & (rest + FLOOR < (1 - _STRAIGHT) * whole)).any())


class _Search:
    """What stays the same from one round of the selection to the next."""

    def __init__(self, maker: Terms, values: np.ndarray, wanted: Sequence[str | float]) -> None:
        self.maker, self.values, timeline = maker, values, maker.timeline
        self._is_auto, self._wanted = "auto" in wanted, wanted
        self._are_long = np.median(timeline.trial_lengths) >= _LONG_TRIAL
        self._tries_shifts = self._wants("shifts") and (maker.n_trials == 1 or self._are_long)
        self._fixed = list(maker.trends) if self._wants("trend") else []
        if maker.n_trials > 1 and self._are_long:
            self._fixed += [replace(term, is_per_trial=True) for term in self._fixed]
        if maker.n_trials > 1 and self._wants("response"):
            self._fixed += maker.responses()
        self._fixed += maker.calendars if self._is_auto else []
        self._signals = Signals(maker, values, self._fixed)

    def _wants(self, word: str) -> bool:
        return self._is_auto or word in self._wanted

    def best_from(self, forced: TimeEffects) -> TimeEffects:
        grown = self.grown(forced)
        found = self._pruned(grown, forced, grown.terms[:-1])
        starts = map(self.grown, self._starts(found, forced))
        others = [self._pruned(start, forced, start.terms) for start in starts]
        return min(found, *others, key=self._criterion) if others else found

    def _starts(self, found: TimeEffects, forced: TimeEffects) -> Iterator[TimeEffects]:
        """Other places to grow from, where one term at a time can go astray."""
        shifts = [term for term in found.terms if term.family.startswith("shift")]

        def without(dropped: list[Term]) -> TimeEffects:
            kept = [term for term in found.terms if term not in dropped]
            return replace(found, terms=tuple(dict.fromkeys([*forced.terms, *kept])))

        # A curve, or memory, imitates several shifts better than any one of them does.
        curves = [term for term in found.terms if self._is_curve(term)]
        left = self.values - found.course(self.values, False)
        changes, spreads = (np.nansum(np.square(v), axis=1) for v in (np.diff(left), left))
        is_slow = (changes < 2 * (1 - _MASKING) * spreads).any()
        if self._tries_shifts and (curves or shifts or is_slow):
            start = self._segmented(without(curves + shifts))
            is_new = not {*start.terms} <= {*found.terms}
            if is_new and self._criterion(start) < self._criterion(found) + _NEAR:
                yield start
        is_short = self.maker.n_trials == 1 and self.maker.span <= _MASKED_ROWS
        if not (self._is_auto and is_short and self._has_room(found)):
            return
        # A shift can stand in for a line. And a line and a slow cycle each make the other look
        # like memory, so they have to enter together.
        start = without(shifts)
        start = start if start.size("trend") else start.plus(self.maker.line())
        left = np.nan_to_num(self.values - start.course(self.values, False))
        for peak in islice(self.maker.peaks(left.T, False), 1):
            rest = self.values - start.plus(peak).course(self.values, False)
            if np.nansum(np.square(rest)) < (1 - _CONSPICUOUS) * np.square(left).sum():
                yield start.plus(peak)
            elif shifts:
                yield start

    def _segmented(self, effects: TimeEffects) -> TimeEffects:
        """With the shifts of binary segmentation (Scott and Knott 1974), which ignores memory."""
        used = self._signals.used
        for _ in range(_MOST_SHIFTS):
            if not self._has_room(effects):
                break
            left = self.values - effects.course(self.values, False)
            left = np.where(used, left - left[:, used].mean(axis=1, keepdims=True), 0).T
            left /= np.maximum(np.linalg.norm(left, axis=0), 1e-6)
            gains = {
                term: self._signals.projection(term, effects).explained(left[..., None]).mean()
                - _SEGMENT * term.size
                for term in self.maker.shifts(left)
            }
            if gains[best := max(gains, key=gains.__getitem__)] < 0:
                break
            effects = effects.plus(best)
        return effects

    def _is_curve(self, term: Term) -> bool:
        is_slow = term.is_searched_wave and term.period * _FEW_TURNS > self.maker.span
        return is_slow or (term.family == "trend" and term.size > 2)

    def grown(self, effects: TimeEffects, most: int = _MOST_TERMS) -> TimeEffects:
        for _ in range(most):
            if not self._has_room(effects):
                return self._with_line(effects)
            fit = Autoregressions(self._signals, effects)
            # Finer splines wait until a coarser one is in, which saves most of the work.
            finest = 8 * max(effects.size("trend"), 3)
            offered = [t for t in self._candidates(fit) if t.family != "trend" or t.size <= finest]
            best = fit.best(offered)
            if best is None:
                break
            is_by_step = best.family == "trend" or bool(best.period) and not best.is_calendar
            has_many = self._is_auto and self.maker.n_trials >= MANY_TRIALS
            if is_by_step and has_many and not best.is_per_trial:
                best = next(self.maker.responses())
            effects = effects.plus(best)
        return effects

    def _with_line(self, effects: TimeEffects) -> TimeEffects:
        """Rows too few for a search may still show a line."""
        if effects.terms or self._signals.used.sum() < _ROWS_A_LINE or not self._wants("trend"):
            return effects
        line = Autoregressions(self._signals, effects).best([self.maker.line()])
        return effects.plus(line) if line else effects

    def _pruned(
        self, effects: TimeEffects, forced: TimeEffects, doubted: Sequence[Term]
    ) -> TimeEffects:
        """The effects without those `doubted` terms that fail their test given the rest."""
        for term in doubted:
            others = replace(effects, terms=tuple(t for t in effects.terms if t != term))
            is_needed = term.family == "response" or any(is_nested(t, term) for t in forced.terms)
            if is_needed or not self._has_room(others):
                continue
            fit = Autoregressions(self._signals, others)
            smaller = [t for t in self._fixed if is_nested(t, term)]
            # Segmentation chose a shift's place without a test, so that is paid for here.
            again = term if term.family.startswith("shift") else replace(term, n_tried=1)
            best = fit.best([again, *smaller])
            effects = others.plus(term if best == term else best) if best else others
        return effects

    def _criterion(self, effects: TimeEffects) -> float:
        """A BIC that also pays for the search."""
        fit = Autoregressions(self._signals, effects)
        search = 2 * sum(np.log(term.n_tried) for term in effects.terms)
        return fit.criterion(self._signals.used.sum()) + search

    def _has_room(self, effects: TimeEffects) -> bool:
        return bool(
            self._signals.used.sum()
            >= 20 + 2 * effects.size() + effects.has_levels * self.maker.n_trials
        )

    def _candidates(self, fit: Autoregressions) -> Iterator[Term]:
        maker, effects = self.maker, fit.effects
        yield from self._fixed
        if self._tries_shifts:
            yield from maker.shifts(fit.cleaned)
        if not self._is_auto:
            return
        # An autoregression absorbs a strong cycle, and a steep spectrum hides a weak one.
        for signals in (fit.cleaned, fit.innovations):
            yield from maker.peaks(signals, False, is_white=signals is fit.innovations)
            if maker.n_trials > 1 and self._are_long:
                yield from maker.peaks(signals, True)
        for term in effects.terms:
            for finer in term.finer():
                yield replace(finer, is_per_trial=term.is_per_trial, n_tried=_FINER)
        if effects.size("response"):
            yield from maker.gains(effects.course(self.values).T)
