"""Finding what time does to some series, by forward selection of terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import chdtri

from ..regression.least_squares import regress
from ..regression.projection import Projection
from .lag_search import carried_forward
from .panel import has_levels
from .time_effects import TimeEffects, is_nested, named_terms
from .time_terms import Term, Terms
from .timeline import Timeline

# A course just too weak to be found moves the test by its chi-squared over the root of the rows.
# So candidates are tested at a level of one over the rows, and more generously in short series.
_LEVEL, _SHORT = 0.05, 30
# Further terms cost seconds, and leave to the lags what they can do as well.
_MOST_TERMS, _FEW_TERMS = 12, 3
# A cycle with fewer turns than this may be standing in for level shifts.
_FEW_TURNS, _MOST_SHIFTS = 8, 4
# Segmentation goes on while a shift explains this share of what is left, and is followed up if its
# criterion is within this much of the best.
_SEGMENT, _NEAR = 0.04, 10
# In more rows than this, memory no longer masks a cycle that has this share of the variance.
_MASKED_ROWS, _CONSPICUOUS = 500, 0.4
# Candidates are kept from round to round if the rows are no more than this, to bound memory.
_MOST_ROWS_CACHED = 200_000
# The finer forms of a cycle share one level among about this many.
_FINER = 4
_ORDERS = (1, 2, 3, 4, 6, 8, 12)
# Shorter trials cannot carry a course of their own without a bias like Nickell's.
_LONG_TRIAL = 50
# With this many trials a mean for each step costs little, and it covers every other shape.
_MANY_TRIALS = 10
# A series has a trend, whatever its memory, if a line explains this share of its variance and its
# mean change is this many standard errors, which a random walk's seldom is.
_STRAIGHT, _STEADY_DRIFT = 0.8, 2.5
# Shares of a series' variance below this are rounding error.
_FLOOR = 1e-12
# The rows from which the dependence between series is judged.
_GLANCE = 4_096
# The Fourier frequencies on each side from which coherence is judged.
_COHERENT_BINS = 8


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
    values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
    if not len(values) or {"auto", "trend", "shifts", "response"}.isdisjoint(wanted):
        return effects
    values = (values - np.nanmean(values, axis=1)[:, None]) / np.nanstd(values, axis=1)[:, None]
    search = _Search(maker, values, wanted)
    if is_rough and maker.n_trials == 1:
        return search.grown(effects, _FEW_TERMS)
    if "auto" not in wanted:
        return search.best_from(effects)
    if maker.n_trials == 1:
        found = search.best_from(effects)
        return search.best_from(effects.plus(maker.line())) if _drifts(values, found) else found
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
    is_straight = np.nanvar(left - line, axis=1) + _FLOOR < (1 - _STRAIGHT) * np.nanvar(
        left, axis=1
    )
    changes = np.diff(carried_forward(left))
    is_steady = np.abs(changes.sum(axis=1)) > _STEADY_DRIFT * np.linalg.norm(changes, axis=1)
    return bool((is_straight & is_steady).any())


class _Search:
    """What stays the same from one round of the selection to the next."""

    def __init__(self, maker: Terms, values: np.ndarray, wanted: Sequence[str | float]) -> None:
        self.maker, self.values, timeline = maker, values, maker.timeline
        self._is_auto, self._wanted = "auto" in wanted, wanted
        # An autoregression gets 25 rows for a coefficient, and may cost a fifth of the rows.
        most = min(max(timeline.n_rows // 25, 2), timeline.affordable_depth(0.8))
        self.orders = [order for order in _ORDERS if order <= most]
        self._seen = ~np.isnan(values).any(axis=0)
        self.used = (timeline.history >= self.orders[-1]) & self._seen
        self._are_long = np.median(timeline.trial_lengths) >= _LONG_TRIAL
        self._tries_shifts = self._wants("shifts") and (maker.n_trials == 1 or self._are_long)
        self._fixed = list(maker.trends) if self._wants("trend") else []
        if maker.n_trials > 1 and self._are_long:
            self._fixed += [replace(term, is_per_trial=True) for term in self._fixed]
        if maker.n_trials > 1 and self._wants("response"):
            self._fixed += maker.responses()
        self._fixed += maker.calendars if self._is_auto else []
        self._projections: dict[Term, Projection] = {}
        # Every search of the same rows tries these, as the pairs of a table do.
        key = np.packbits(self.used).tobytes()
        maker.projections = {key: maker.projections.get(key, {})}
        self._shared = maker.projections[key]

    def _wants(self, word: str) -> bool:
        return self._is_auto or word in self._wanted

    def best_from(self, forced: TimeEffects) -> TimeEffects:
        found = self._pruned(self.grown(forced), forced)
        others = [self._pruned(self.grown(start), forced) for start in self._starts(found, forced)]
        return min(found, *others, key=self._criterion) if others else found

    def _starts(self, found: TimeEffects, forced: TimeEffects) -> Iterator[TimeEffects]:
        """Other places to grow from, where one term at a time can go astray."""
        shifts = [term for term in found.terms if term.family.startswith("shift")]

        def without(dropped: list[Term]) -> TimeEffects:
            kept = [term for term in found.terms if term not in dropped]
            return replace(found, terms=tuple(dict.fromkeys([*forced.terms, *kept])))

        # A curve, or memory, imitates several shifts better than any one of them does.
        curves = [term for term in found.terms if self._is_curve(term)]
        if self._tries_shifts and (start := self._segmented(without(curves + shifts))):
            if {*start.terms} != {*found.terms} and self._criterion(start) < self._criterion(
                found
            ) + _NEAR:
                yield start
        if not self._is_auto or self.maker.n_trials > 1 or len(self.used) > _MASKED_ROWS:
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

    def _segmented(self, effects: TimeEffects) -> TimeEffects | None:
        """With the shifts of binary segmentation (Scott and Knott 1974), which ignores memory."""
        grown = None
        for _ in range(_MOST_SHIFTS):
            left = np.nan_to_num(self.values - effects.course(self.values, False))
            left = left.T * self.used[:, None] / np.maximum(np.linalg.norm(left, axis=1), 1e-6)
            left -= left.sum(axis=0) / self.used.sum() * self.used[:, None]
            shares = {
                term: self.projection(term, effects).explained(left[..., None]).mean()
                for term in self.maker.shifts(left)
            }
            best = max(shares, key=lambda term: shares[term] - _SEGMENT * term.size)
            if shares[best] < _SEGMENT * best.size or not self._has_room(effects):
                break
            grown = effects = effects.plus(best)
        return grown

    def _is_curve(self, term: Term) -> bool:
        is_slow = term.is_searched_wave and term.period * _FEW_TURNS > self.maker.span
        return is_slow or (term.family == "trend" and term.size > 2)

    def grown(self, effects: TimeEffects, most: int = _MOST_TERMS) -> TimeEffects:
        for _ in range(most):
            if not self._has_room(effects):
                break
            fit = _Autoregressions(self, effects)
            # Finer splines wait until a coarser one is in, which saves most of the work.
            finest = 8 * max(effects.size("trend"), 3)
            offered = [t for t in self._candidates(fit) if t.family != "trend" or t.size <= finest]
            best = fit.best(offered)
            if best is None:
                break
            is_by_step = best.family == "trend" or best.period and not best.is_calendar
            if (
                is_by_step
                and not best.is_per_trial
                and self._is_auto
                and self.maker.n_trials >= _MANY_TRIALS
            ):
                best = next(self.maker.responses())
            effects = effects.plus(best)
        return effects

    def _pruned(self, effects: TimeEffects, forced: TimeEffects) -> TimeEffects:
        """The effects without the terms that only stood in for later ones."""
        for term in effects.terms[:-1]:
            others = replace(effects, terms=tuple(t for t in effects.terms if t != term))
            is_needed = term.family == "response" or any(is_nested(t, term) for t in forced.terms)
            if is_needed or not self._has_room(others):
                continue
            fit = _Autoregressions(self, others)
            smaller = [t for t in self._fixed if is_nested(t, term)]
            best = fit.best([replace(term, n_tried=1), *smaller])
            effects = others.plus(term if best == term else best) if best else others
        return effects

    def _criterion(self, effects: TimeEffects) -> float:
        """A BIC that also pays for the search."""
        fit = _Autoregressions(self, effects)
        search = 2 * sum(np.log(term.n_tried) for term in effects.terms)
        return fit.criterion(self.used.sum()) + search

    def _has_room(self, effects: TimeEffects) -> bool:
        return bool(
            self.used.sum() >= 20 + 2 * effects.size() + effects.has_levels * self.maker.n_trials
        )

    def projection(self, term: Term, effects: TimeEffects) -> Projection:
        if term.family.startswith("shift") and effects.terms:
            # A trend can hide most of a step, so only the rest of the step is tried.
            step = np.where(self._seen, term.basis, np.nan)
            return Projection([term.basis - effects.course(step, False)], self.used)
        kept = self._shared if term in self._fixed else self._projections
        found = kept.get(term) or Projection(self.maker.columns([term]), self.used)
        if len(self.used) <= _MOST_ROWS_CACHED and term.family != "gain":
            kept[term] = found
        return found

    def _candidates(self, fit: _Autoregressions) -> Iterator[Term]:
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


class _Autoregressions:
    """Each series' best autoregression by BIC, once the effects found so far are removed."""

    def __init__(self, search: _Search, effects: TimeEffects) -> None:
        self._search, self.effects = search, effects
        used, n_rows, longest = search.used, int(search.used.sum()), search.orders[-1]
        left = search.values - effects.course(search.values)
        self._n = n_rows - effects.size() - effects.has_levels * search.maker.n_trials
        self._floor, self._orders = _FLOOR * n_rows, np.array(search.orders)
        cleaned = np.where(np.isnan(left), 0, left)
        spreads = np.sqrt(np.einsum("sn,sn->s", cleaned, cleaned) / n_rows)
        self.cleaned = cleaned.T / np.maximum(spreads, 1e-6)
        padded = np.hstack([np.zeros((len(left), longest)), carried_forward(left)])
        lags = sliding_window_view(padded, len(used), axis=1)[:, ::-1] * (1.0 * used)
        means = lags.sum(axis=2, keepdims=True) / n_rows
        gram = lags @ lags.mT - n_rows * means * means.mT
        scores = self._criteria(gram)
        self._criterion, orders = scores.min(axis=0), self._orders[scores.argmin(axis=0)]
        # Removing a course seldom makes more lags necessary.
        self._orders, width = self._orders[self._orders <= orders.max()], orders.max() + 1
        self._gram, lags = gram[:, :width, :width], (lags[:, :width] - means[:, :width]) * used
        self._lags = np.ascontiguousarray(lags.transpose(2, 0, 1))
        self._filters = np.zeros((len(left), width))
        self._filters[:, 0] = 1
        for order in set(orders):
            ridged = self._gram[orders == order] + self._floor * np.eye(width)
            slopes, _ = regress(ridged, range(1, order + 1), [0])
            self._filters[orders == order, 1 : order + 1] = -slopes[..., 0]
        errors = (self._filters[:, None] @ lags)[:, 0]
        self._variances = (np.square(errors).sum(axis=1) + self._floor) / self._n
        self.innovations = errors.T / np.sqrt(self._variances)
        self._repeats = _repeats(self.innovations[:_GLANCE])

    def _criteria(self, gram: np.ndarray) -> np.ndarray:
        """The BIC of each order (first axis), by sweeping one lag after another out of `gram`."""
        gram, left = gram + self._floor * np.eye(gram.shape[-1]), []
        for lag in range(1, self._orders[-1] + 1):
            own = gram[..., lag, None]
            gram = gram - own * own.mT / np.maximum(own[..., lag, None, :], self._floor)
            left.append(
                np.log(np.maximum(gram[..., 0, 0], self._floor)) * self._n + np.log(self._n) * lag
            )
        return np.array(left)[self._orders - 1]

    def criterion(self, n_rows: int) -> float:
        """The BIC of the autoregressions and the effects together."""
        penalty = len(self._variances) * self.effects.size() * np.log(n_rows)
        return float(n_rows * np.log(self._variances * self._n).sum() + penalty)

    def best(self, candidates: Sequence[Term]) -> Term | None:
        """Of the candidates that pass their test, the one that improves the fit most."""
        terms, maker, size = self.effects.terms, self._search.maker, self.effects.size()
        tried, explained, passed = [], [], []
        for term in dict.fromkeys(candidates):
            dof = self.effects.plus(term).size() - size
            dof += maker.n_trials * (term.is_per_trial > self.effects.has_levels)
            if 0 < dof <= 0.6 * self._n and not any(is_nested(term, chosen) for chosen in terms):
                projection = self._search.projection(term, self.effects)
                tried.append((term, dof, projection))
                explained.append(projection.explained(self._lags))
        if not tried:
            return None
        for (term, dof, projection), ratios, scores in zip(
            tried, *self._gains(np.array(explained)), strict=True
        ):
            ratios = ratios + self._n * np.log1p(-dof / self._n) + dof
            statistics = np.maximum(scores, _deflated(ratios, dof, term))
            if self._margin(statistics, dof, term) > 0:
                # Small terms go first, so a large one has to pass on what they leave.
                gain = self._margin(ratios, dof, term) - 2 * dof * len(ratios)
                # Calendar cycles go first, or the peaks beside them would take their place.
                rank = not term.is_calendar, -gain
                passed.append((rank, statistics, dof, term, projection))
        for _, statistics, dof, term, projection in sorted(passed, key=lambda found: found[0]):
            # Outliers, and the few changes of a slow discrete series, are no evidence (White 1980).
            fits = np.square(projection.fitted(self.innovations))
            spread = (fits * np.square(self.innovations)).sum(axis=0)
            spread /= fits[self._search.used].sum(axis=0) * (1 + 2 * dof / self._n) + _FLOOR
            statistics = statistics / np.maximum(spread, 1)
            is_new = all(held.family != term.family for held in terms)
            if term.is_searched_wave and is_new and (term.is_per_trial or maker.n_trials == 1):
                # The background is uncertain, and in a short series a missed cycle costs more.
                prominence = maker.prominence(term.period, self._flattened())
                statistics = np.minimum(statistics, prominence * (1 + 3 * _SHORT / self._n))
            repeats = _repeats_near(term.period, self.innovations[:_GLANCE]) if term.period else 1
            if self._margin(statistics, dof, term, repeats) > 0:
                return term
        return None

    def _flattened(self) -> np.ndarray:
        """The series less their first-order memory, which tilts the spectrum at a slow peak."""
        memory = self._gram[:, 0, 1] / (self._gram[:, 1, 1] + self._floor)
        return self._lags[..., 0] - memory * self._lags[..., 1]

    def _gains(self, explained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each term and series, the likelihood-ratio and the score statistic of adding it.

        The score is chi-squared whatever the series' memory, but a strong course passes for memory
        and escapes it. The likelihood ratio refits the autoregression.
        """
        scores = np.einsum("sa,tsab,sb->ts", self._filters, explained, self._filters)
        ratios = self._criterion - self._criteria(self._gram - explained).min(axis=0)
        return ratios, scores / self._variances

    def _margin(self, statistics: np.ndarray, dof: int, term: Term, repeats: float = 1) -> float:
        """By how much chi-squared statistics, one for each series, pass alone or in their sum."""
        repeats, strict = max(repeats, self._repeats), min(_LEVEL, 1 / self._n) / term.n_tried
        generous = max(min(_LEVEL, (_SHORT / self._n) ** 2) / term.n_tried, strict)
        # Only a course that otherwise unrelated series share needs the generous level. A line
        # costs so little that it always gets it.
        strict = generous if term == self._search.maker.line() else strict
        level = generous * (strict / generous) ** min(repeats - 1, 1)
        # What trials share is spread over many degrees of freedom, where a test has little power.
        if term.family == "gain" and self._search.maker.n_trials >= _MANY_TRIALS:
            level = strict = _LEVEL
        # With a coefficient for each trial, the test would notice any small misfit of the lags.
        least = 1.5 * dof * (term.is_per_trial or term.family == "gain" and self.effects.has_levels)
        alone = statistics.max() - max(chdtri(dof, strict / len(statistics)), least)
        # Linked series repeat each other's chance peaks (Satterthwaite 1946).
        needed = repeats * chdtri(dof * len(statistics) / repeats, level)
        summed = statistics.sum() - max(needed, least * len(statistics))
        return float(max(alone, summed))


def _deflated(ratios: np.ndarray, dof: int, term: Term) -> np.ndarray:
    """Likelihood ratios less what a unit root, or a sharp resonance, could have added to them.

    The allowances match the upper percentiles on simulated random walks and oscillators.
    """
    if term.period or term.family in ("response", "gain"):
        return ratios / 1.2 - 3
    return np.maximum(ratios / 2.5, ratios - 4 - 3.5 * dof)


def _repeats(innovations: np.ndarray) -> float:
    """How many of the series (columns) tell the same, by their correlations at the best lag."""
    if innovations.shape[1] == 1:
        return 1.0
    units = innovations.T / (np.linalg.norm(innovations, axis=0)[:, None] + _FLOOR)
    size = fft.next_fast_len(len(innovations), real=True)
    spectra = fft.rfft(units.astype(np.float32), size)
    later = (fft.irfft(own * spectra[:k].conj(), size) for k, own in enumerate(spectra) if k)
    return 1 + 2 * sum(float(np.square(c).max(axis=1).sum()) for c in later) / len(units)


def _repeats_near(period: float, innovations: np.ndarray) -> float:
    """The same by their coherence beside a cycle.

    A follower can repeat its driver's slow swings far more closely than its single steps.
    """
    spectra = fft.rfft(innovations, axis=0)
    distances = np.abs(np.arange(len(spectra)) - len(innovations) / period)
    beside = spectra[1:][(distances[1:] > 1) & (distances[1:] <= _COHERENT_BINS)]
    if len(beside) < 3:
        return 1.0
    beside /= np.linalg.norm(beside, axis=0) + _FLOOR
    count, chance = beside.shape[1], 1 / len(beside)
    others = np.square(np.abs(beside.conj().T @ beside)).sum() / count - 1
    return float(1 + (others - chance * (count - 1)) / (1 - chance))
