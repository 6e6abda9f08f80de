"""Testing a term in time against the memory that could have produced it by chance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import chdtri

from ..regression.least_squares import regress
from ..regression.projection import Projection
from .gappy import carried_forward
from .time_effects import TimeEffects, is_nested
from .time_terms import Term, Terms

# A course just too weak to be found moves the test by its chi-squared over the root of the rows.
# So candidates are tested at a level of one over the rows, and more generously in short series.
_LEVEL, _SHORT = 0.05, 30
# Candidates are kept from round to round if the rows are no more than this, to bound memory.
_MOST_ROWS_CACHED = 200_000
# The autoregressions tried. Neighbouring high orders fit much alike, and each costs time.
_ORDERS = (1, 2, 3, 4, 6, 8, 12)
# With this many trials a mean for each step costs little, and it covers every other shape.
MANY_TRIALS = 10
# Shares of a series' variance below this are rounding error.
FLOOR = 1e-12
# The rows from which the dependence between series is judged.
_GLANCE = 4_096
# The Fourier frequencies on each side from which coherence is judged.
_COHERENT_BINS = 8


class Signals:
    """Standardised `values` (series, rows), with the rows that their autoregressions can use.

    The `usual` terms are those that every search of a timeline tries.
    """

    def __init__(self, maker: Terms, values: np.ndarray, usual: Sequence[Term]) -> None:
        self.maker, self.values, self._usual, timeline = maker, values, usual, maker.timeline
        # An autoregression gets 25 rows for a coefficient, and may cost a fifth of the rows.
        most = min(max(timeline.n_rows // 25, 2), timeline.affordable_depth(0.8))
        self.orders = [order for order in _ORDERS if order <= most]
        self._seen = ~np.isnan(values).any(axis=0)
        self.used = (timeline.history >= self.orders[-1]) & self._seen
        self._own: dict[Term, Projection] = {}
        key = np.packbits(self.used).tobytes()
        maker.projections = {key: maker.projections.get(key, {})}
        self._shared = maker.projections[key]

    def projection(self, term: Term, effects: TimeEffects) -> Projection:
        # A trend can hide most of a step, and the levels of staggered trials most of a line. So
        # only the rest of each is tried.
        is_hidden = term.family == "trend" and term.size <= 2 and not term.is_per_trial
        if is_hidden and effects.has_levels or term.family.startswith("shift") and effects.terms:
            own = np.where(self._seen, term.basis, np.nan)
            hiding = replace(effects, terms=(self.maker.levels(),)) if is_hidden else effects
            return Projection([term.basis - hiding.course(own, False)], self.used)
        kept = self._shared if term in self._usual else self._own
        found = kept.get(term) or Projection(self.maker.columns([term]), self.used)
        if len(self.used) <= _MOST_ROWS_CACHED and term.family != "gain":
            kept[term] = found
        return found


class Autoregressions:
    """Each series' best autoregression by BIC, once the effects found so far are removed."""

    def __init__(self, signals: Signals, effects: TimeEffects) -> None:
        self._signals, self.effects = signals, effects
        used, n_rows, longest = signals.used, int(signals.used.sum()), signals.orders[-1]
        left = signals.values - effects.course(signals.values)
        self._n = n_rows - effects.size() - effects.has_levels * signals.maker.n_trials
        self._floor, self._orders = FLOOR * n_rows, np.array(signals.orders)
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
        terms, maker, size = self.effects.terms, self._signals.maker, self.effects.size()
        tried, explained, passed = [], [], []
        for term in dict.fromkeys(candidates):
            dof = self.effects.plus(term).size() - size
            dof += maker.n_trials * (term.is_per_trial > self.effects.has_levels)
            if 0 < dof <= 0.6 * self._n and not any(is_nested(term, chosen) for chosen in terms):
                projection = self._signals.projection(term, self.effects)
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
            spread /= fits[self._signals.used].sum(axis=0) * (1 + 2 * dof / self._n) + FLOOR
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
        strict = generous if term == self._signals.maker.line() else strict
        level = generous * (strict / generous) ** min(repeats - 1, 1)
        # What trials share is spread over many degrees of freedom, where a test has little power.
        if term.family == "gain" and self._signals.maker.n_trials >= MANY_TRIALS:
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
    units = innovations.T / (np.linalg.norm(innovations, axis=0)[:, None] + FLOOR)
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
    beside /= np.linalg.norm(beside, axis=0) + FLOOR
    count, chance = beside.shape[1], 1 / len(beside)
    others = np.square(np.abs(beside.conj().T @ beside)).sum() / count - 1
    return float(1 + (others - chance * (count - 1)) / (1 - chance))
