"""What time does to some series, so that it can be held fixed as a common cause."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
from scipy import sparse

from ..errors import InfoFlowError
from ..regression.projection import Projection
from .conditions import RESPONSE_TO
from .time_terms import CALENDAR, Term, Terms

TimeEffectsOption = str | float | Sequence[str | float] | None

WORDS = ("trend", "shifts", *CALENDAR, "levels", "response")
# One less the autocorrelation is rounded to one of these, so that series can share a factorisation.
_FADING = 4.0 ** -np.arange(2, 5)
# Series with the same gaps share one too, and this many are kept.
_MOST_KEPT = 6


@dataclass(frozen=True)
class TimeEffects:
    """The terms that were found, which any series of the timeline can be fitted to."""

    maker: Terms
    terms: tuple[Term, ...]

    @property
    def names(self) -> tuple[str, ...]:
        names = dict.fromkeys(term.name for term in self.terms)
        return tuple(name for name in names if f"{name} that changes" not in names)

    @property
    def has_levels(self) -> bool:
        return any(term.is_per_trial for term in self.terms)

    def size(self, family: str | None = None) -> int:
        """The degrees of freedom of the terms, or of one family, apart from the trials' levels."""
        return sum(
            term.size * (self.maker.n_trials if term.is_per_trial and family is None else 1)
            for term in self.terms
            if term.family != "levels" and family in (None, term.family)
        )

    def periods(self) -> set[int]:
        """The lengths in steps of the cycles, at which lags are worth trying."""
        return {round(term.period) for term in self.terms if term.period}

    def course(self, values: np.ndarray, allows_for_memory: bool = True) -> np.ndarray:
        """The fit to `values` of shape (series, rows), in which NaN is missing."""
        seen = ~np.isnan(values).any(axis=0)
        if not seen.any():
            return np.zeros(values.shape)
        centre = values[:, seen].mean(axis=1)
        if not self.terms:
            return np.broadcast_to(centre[:, None], values.shape)
        left = np.where(seen[:, None], values.T - centre, 0)
        groups = [tuple(t for t in self.terms if t.is_per_trial == own) for own in (True, False)]
        blocks = [self._projection(terms, seen) for terms in groups if terms]
        course = np.zeros(left.shape)
        # Backfitting (Buja, Hastie and Tibshirani 1989). Equal trials need one sweep.
        for _ in range(50 if len(blocks) > 1 else 1):
            for block in blocks:
                course += (change := block.fitted(left - course))
            if np.square(change[seen]).sum() <= 1e-8 * np.square(left - course)[seen].sum():
                break
        if allows_for_memory and self.maker.n_trials == 1 and self.size() > self.size("trend"):
            course += self._for_memory(left - course, seen)
        return (course + centre).T

    def _for_memory(self, left: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """What generalised least squares (Prais and Winsten 1954) adds to the fit of slow series.

        Ordinary least squares would take part of their slow swings for a cycle or a shift, and
        subtracting that would put the same cycle into each.
        """
        added, changes = np.zeros(left.shape), np.square(np.diff(left[seen], axis=0)).sum(axis=0)
        grades = (changes < 4 * _FADING[:, None] * np.square(left[seen]).sum(axis=0)).sum(axis=0)
        trend = tuple(term for term in self.terms if term.family == "trend")
        for grade in {*grades.tolist()} - {0}:
            projection = self._projection(self.terms, seen, 1 - _FADING[grade - 1])
            change = projection.fitted(left[:, grades == grade])
            # The trend keeps its ordinary fit, which the tests for a unit root assume.
            added[:, grades == grade] = change - self._projection(trend, seen).fitted(change)
        return added

    def _projection(
        self, terms: tuple[Term, ...], seen: np.ndarray, memory: float = 0
    ) -> Projection:
        key = terms, np.packbits(seen).tobytes(), memory
        if key not in self._projections:
            if len(self._projections) >= _MOST_KEPT:
                self._projections.clear()
            weights = _precision(self.maker.steps, seen, memory) if memory else seen
            self._projections[key] = Projection(self.maker.columns(terms), weights)
        return self._projections[key]

    @cached_property
    def _projections(self) -> dict[object, Projection]:
        return {}

    def plus(self, term: Term) -> TimeEffects:
        kept = [t for t in self.terms if not is_nested(t, term)]
        return replace(self, terms=(*kept, term))


def _precision(steps: np.ndarray, seen: np.ndarray, memory: float) -> sparse.csr_array:
    """The inverse covariance of a first-order autoregression at the `seen` rows."""
    rows = np.flatnonzero(seen)
    kept = memory ** np.diff(steps[rows])
    weights = np.r_[1.0, 1 / np.sqrt(1 - kept**2)]
    each, shape = np.arange(len(rows)), (len(rows), len(seen))
    white = sparse.csr_array((weights, (each, rows)), shape)
    white -= sparse.csr_array((kept * weights[1:], (each[1:], rows[:-1])), shape)
    return sparse.csr_array(white.T @ white)


def is_nested(term: Term, other: Term) -> bool:
    return (
        term.family == other.family
        and term.size <= other.size
        and term.is_per_trial <= other.is_per_trial
    )


def checked_time_effects(option: TimeEffectsOption) -> tuple[str | float, ...]:
    """The user's choice as a tuple of words and periods; empty for none."""
    if option is None:
        return ()
    named = tuple(option) if isinstance(option, (list, tuple, set)) else (option,)
    for item in (item for item in named if not str(item).startswith(RESPONSE_TO)):
        if item not in ("auto", *WORDS) and not (
            isinstance(item, Real) and 2 <= float(item) < np.inf
        ):
            raise InfoFlowError(
                "time_effects must be 'auto', None, or a list of periods of at least 2 steps and "
                f"the words {', '.join(WORDS)}; not {item!r}"
            )
    return named


def named_terms(maker: Terms, item: str | float) -> list[Term]:
    """The terms that one of the user's words or periods stands for, whatever the data say."""
    if not isinstance(item, str):
        if item > maker.span / 2:
            raise InfoFlowError(f"a cycle of {item} steps needs at least {2 * item} steps of data")
        if item == round(item):
            return [maker.season(round(item))]
        name = maker.wave(1 / item).name
        return [maker.wave(k / item, name) for k in (1, 2, 3, 4) if 2 * k <= item]
    if item in CALENDAR:
        if not (terms := maker.calendar(item)):
            raise InfoFlowError(
                f"the time effect {item!r} needs dates that cover two {item}s, with several steps "
                "in each. Give the period in steps instead."
            )
        return terms
    if item in ("levels", "response"):
        if maker.n_trials == 1:
            raise InfoFlowError(f"the time effect {item!r} needs several trials")
        return [maker.levels() if item == "levels" else next(maker.responses())]
    return [maker.line()] if item == "trend" else []
