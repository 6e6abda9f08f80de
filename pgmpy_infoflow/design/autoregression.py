"""The design of a vector autoregression: time effects, an order, and sums of products of lags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import fft

from ..errors import InfoFlowError
from ..graphs.lagged import Node
from ..limits import require_memory
from ..regression.least_squares import block, group_sums, independent, regress
from ..variables import Group, Name, label, labels
from .adjusted_series import AdjustedSeries
from .alignment import aligned_steps
from .blocks import ENOUGH_TRIALS
from .evoked import FEWEST_TRIALS, as_trials, is_plain, remove_sizes
from .lag_order import best_order, lag_products
from .lag_search import lags_to_try
from .lagged_rows import LaggedRows
from .panel import WithinCorrection
from .resampling import FAY, Replication
from .time_effects import TimeEffects
from .timeline import lag_matrix
from .unit_roots import needs_extra_lag

# Each replicate costs a spectrum, and with this many the test loses about a twentieth of its power.
_GROUPS = 40
# A chosen order leaves this many rows for each coefficient of an equation, and any order two.
_ROWS_A_SLOPE = 10
# A series with less than this share of its variance left is a copy of others but for rounding.
_COLLINEAR = 1e-10
# Each series gets white noise of this share of its variance. A steep filter would otherwise leave
# nothing in its stop band, and the fit would rest on rounding error.
_FLOOR = 1e-12
# A series with less power than the first somewhere has been filtered. Below the second, 30 dB under
# white noise of its variance, the fit cannot follow the filter's slope and shows false links.
_EMPTY, _STOP_BAND = 1e-5, 1e-3
# The finest table of a spectrum has this many steps.
_STEPS = 1_000
# Removing levels from fewer trials than this biases the slopes by less than their noise.
_MANY_TRIALS = 10
# This many lags of this many rows are enough to notice a filter.
_GLANCE = 12, 5_000


@dataclass(frozen=True)
class LagProducts:
    """Sums of products about the mean, of shape (1 + replicates, columns, columns).

    The jackknife's replicates follow the fit itself. Column `lag * n_series + series` holds a lag.
    `spectra` are the series' own, in units of their variances. `lengths` are the rows of each
    trial, if the removal of their levels has to be allowed for.
    """

    grams: np.ndarray
    n_series: int
    n_rows: int
    replication: Replication
    spectra: np.ndarray
    lengths: np.ndarray | None = None

    def of(self, series: Sequence[int], order: int, fits: slice = slice(None)) -> np.ndarray:
        """Those of some series, in the same layout."""
        columns = [lag * self.n_series + own for lag in range(order + 1) for own in series]
        return block(self.grams[fits], columns, columns)

    def has_power(self, n_steps: int) -> np.ndarray:
        """For each series, marks the frequencies from 0 to Nyquist's that no filter has emptied."""
        power = self.spectra[:, np.linspace(0, _STEPS, n_steps + 1).round().astype(int)]
        return np.asarray(power > _STOP_BAND * (self.spectra.min(axis=1, keepdims=True) < _EMPTY))

    def stop_band(self, series: Sequence[int]) -> float:
        """The most power that a filter has left in any of some series; 0 if none is filtered."""
        least = self.spectra[list(series)].min(axis=1)
        return float(least.max(where=least < _EMPTY, initial=0))

    def unbiased(self, series: Sequence[int], order: int) -> np.ndarray:
        """The same, with what removing the trials' levels took out of them restored."""
        grams = self.of(series, order)
        if self.lengths is None:
            return grams
        nodes: list[Node] = [(own, -lag) for lag in range(order + 1) for own in series]
        spreads = dict(zip(nodes, np.sqrt(grams[0].diagonal()), strict=True))
        grams = np.pad(grams, [(0, 0), (1, 0), (1, 0)])
        grams[:, 0, 0] = self.n_rows
        positions: dict[Name, list[int]] = {node: [at] for at, node in enumerate(nodes, 1)}
        return WithinCorrection(spreads, self.lengths)(grams, positions)[:, 1:, 1:]


class VectorSeries:
    """The series `names` as standardised amounts, with the time effects `wanted` held fixed.

    Those are searched for unless they come as `adjusted`. `effects` names them,
    and `walks` marks the series that have a unit root.
    """

    def __init__(
        self,
        rows: LaggedRows,
        names: Group,
        wanted: Sequence[str | float],
        adjusted: AdjustedSeries | None = None,
    ) -> None:
        self.names, self._timeline = names, rows.timeline
        values = np.array([rows.frame.numbers(name) for name in names])
        self._n_rows = cache(lambda order: len(self._rows(order)))
        self._missing = np.isnan(values).any(axis=0)
        self._rules: np.ndarray | None = None
        timeline, is_auto = rows.timeline, "auto" in wanted
        is_ranked = any(rows.frame.column(name).treatment == "ranks" for name in names)
        is_raw = not (adjusted or is_ranked or self._missing.any())
        if is_auto and is_raw and (trials := as_trials(values, timeline)) is not None:
            self.effects: tuple[str, ...] = ("a response that the trials share",)
            left, effects = self._ongoing(rows, trials, wanted)
            self._absorbed = 1 / trials.shape[1]
        else:
            is_evoked = len(aligned_steps(timeline)[1]) * FEWEST_TRIALS <= timeline.n_rows
            wanted = [*wanted, *["response"] * (is_auto and is_evoked)]
            adjusted = adjusted or AdjustedSeries(rows, names, wanted)
            left, effects = np.vstack([adjusted.numbers(name) for name in names]), adjusted.effects
            self.effects, self._absorbed = (), 0.0
        self._has_levels, self.walks = bool(effects and effects.has_levels), [False] * len(names)
        if effects:
            self.effects = tuple(dict.fromkeys(self.effects + effects.names))
            self._absorbed = min(effects.size() / timeline.n_rows, 0.9)
            if is_auto and len(timeline.trial_starts) < ENOUGH_TRIALS:
                trend = effects.size("trend")
                self.walks = [needs_extra_lag(own, own, timeline, trend) for own in left]
        self._values = np.nan_to_num(left, copy=False)

    def _ongoing(
        self, rows: LaggedRows, trials: np.ndarray, wanted: Sequence[str | float]
    ) -> tuple[np.ndarray, TimeEffects | None]:
        """Equal trials less their response, standardised, and any other effects that were removed.

        The search for those takes far longer than a spectrum, so it is skipped where it has nothing
        to find. It would take a filter's edge for a cycle, so filtered epochs lose just a level.
        """
        order, size, effects = min(_GLANCE[0], trials.shape[2] // 3), len(trials), None
        response = trials.mean(axis=1, keepdims=True)
        left = trials - response
        # Each series gets sizes of its own, which would hide an exact rule among them.
        self._rules = lag_products(left.reshape(size, -1), self._rows(1), 1)
        first = left[:, : max(_GLANCE[1] // trials.shape[2], FEWEST_TRIALS)]
        first = _standardised((first - first.mean(axis=2, keepdims=True)).reshape(size, -1), 0)
        used = (used := self._rows(order))[used < first.shape[1]]
        covariance = lag_products(first, used, order) / len(used)
        # A longer filter would hide a response early in the trial from the fit of its sizes.
        near = slice(size * (trials.shape[2] // 10 + 1))
        if remove_sizes(left, response[:, 0], _own_models(covariance[near, near], size)[0]):
            self.effects += ("its size in each trial",)
        if is_filtered := _own_models(covariance, size)[1].min() < _EMPTY:
            left -= left.mean(axis=2, keepdims=True)
        if is_filtered or is_plain(left):
            wanted = [item for item in wanted if item != "auto"]
        left = left.reshape(size, -1)
        if wanted:
            effects = AdjustedSeries(rows, self.names, [*wanted, "response"]).effects
            effects = replace(effects, terms=tuple(t for t in effects.terms if t.family != "gain"))
            left = left - effects.course(left)
        return _standardised(left, _COLLINEAR * np.abs(trials[:, :1]).max(axis=2)), effects

    def _rows(self, order: int) -> np.ndarray:
        masks = [(self._missing, lag) for lag in range(order + 1) if self._missing.any()]
        return np.arange(self._timeline.n_rows)[self._timeline.usable(order, masks)]

    def orders(self, models: Sequence[Sequence[int]]) -> list[int]:
        """For each set of series, its order by Hannan and Quinn's (1979) criterion."""
        size, reach = len(models[0]), lags_to_try(self._timeline)[-1]
        most = self._affordable(min(reach, self._n_rows(1) // (_ROWS_A_SLOPE * size)))
        products = self.products(most, size, is_replicated=False)
        penalty = 2 * np.log(np.log(products.n_rows)) / products.n_rows
        return [best_order(products.of(model, most)[0], size, penalty) for model in models]

    def depth(self, order: int, model: Sequence[int], is_chosen: bool) -> int:
        """The lags to fit, of which the source keeps `order`.

        A source that follows the target stands in for those of its lags that are left out. So a
        chosen order is raised for all but the source, until they no longer matter.
        """
        further = self._affordable(order + max(order // 2, 2)) if is_chosen else 0
        return max(further, order + any(self.walks[own] for own in model))

    def _affordable(self, lags: int) -> int:
        """The most lags, up to these, that keep half of the rows."""
        while lags > 1 and 2 * self._n_rows(lags) < self._n_rows(1):
            lags -= 1
        return max(lags, 1)

    def products(self, order: int, size: int, is_replicated: bool) -> LagProducts:
        """For models of `size` series. The jackknife is over trials, or else blocks of steps."""
        rows, n_series = self._rows(order), len(self.names)
        if len(rows) < (least := 2 * size * order + _GROUPS // 2):
            raise InfoFlowError(
                f"an autoregression of {size} series at order {order} needs {least:,} complete "
                f"rows, and {labels(self.names, 5)} have {len(rows):,}"
            )
        trials = self._timeline.trial_numbers()[rows]
        trials = np.cumsum(np.diff(trials, prepend=trials[0]) > 0)
        lengths = np.bincount(trials)
        is_short = self._has_levels and len(lengths) >= max(_MANY_TRIALS, lengths.mean() / 10)
        units = trials if is_short or len(lengths) >= ENOUGH_TRIALS else np.arange(len(rows))
        count = int(min(units[-1] + 1, _GROUPS)) if is_replicated else 1
        width = (order + 1) * n_series
        require_memory(4 * count * width**2, "the table of lags", "Use fewer series or lags")
        ends = np.flatnonzero(np.diff(units * count // (units[-1] + 1))) + 1
        parts = np.zeros((1 + count, width, width))
        parts[1:] = [lag_products(self._values, own, order) for own in np.split(rows, ends)]
        _, spectra = _own_models(parts.sum(axis=0) / len(rows), n_series)
        # The correction for Nickell's bias is too rough for the tiny errors of a filtered series.
        if is_within := is_short and spectra.min() >= _EMPTY:
            groups = zip(parts[1:], np.split(rows, ends), np.split(trials, ends), strict=True)
            for part, own, numbers in groups:
                lags = lag_matrix(self._values, own, range(order + 1)).reshape(width, -1)
                sums = group_sums(lags, numbers - numbers[0])
                part -= sums / lengths[numbers[0] : numbers[-1] + 1] @ sums.T
        grams = parts.sum(axis=0) - FAY * parts[: 1 + count * is_replicated]
        grams += _FLOOR * len(rows) * np.eye(width)
        scheme = Replication(count - 1, 1 / (FAY * np.sqrt(1 - self._absorbed)))
        within = lengths if is_within else None
        return LagProducts(grams, n_series, len(rows), scheme, spectra, within)

    def require_regular(self, products: LagProducts, model: Sequence[int]) -> None:
        """Raise if a series is constant, or follows from the others or from the step before."""
        gram, size = products.of(model, 1, slice(1))[0], len(model)
        gram = gram - _FLOOR * products.n_rows * np.eye(2 * size)
        if self._rules is not None and gram.diagonal().min() > 1:
            columns = [*model, *(own + len(self.names) for own in model)]
            gram = block(self._rules, columns, columns)
        gram = np.roll(gram, size, axis=(0, 1))
        if lost := sorted({*range(2 * size)} - {*independent(gram, tolerance=_COLLINEAR)}):
            own, cause = model[lost[0] % size], "follows exactly from the step before"
            if not self._values[own].any():
                cause = "is constant, or nothing but a course in time"
            elif lost[0] < size:
                cause = "is a sum of the others, as under an average reference; leave one out"
            raise InfoFlowError(f"the series {label(self.names[own])} {cause}")


def _own_models(covariance: np.ndarray, n_series: int) -> tuple[np.ndarray, np.ndarray]:
    """Each series' autoregression as a whitening filter, and the spectrum that it implies."""
    own = np.array([covariance[k::n_series, k::n_series] for k in range(n_series)])
    # A constant series stands as white noise, since no filter has emptied it.
    own += np.where(own[:, :1, :1], _FLOOR, 1) * np.eye(own.shape[-1])
    slopes, left = regress(own, range(1, own.shape[-1]), [0])
    filters = np.hstack([np.ones((n_series, 1)), -slopes[..., 0]])
    return filters, left[:, 0] / np.square(np.abs(fft.rfft(filters, 2 * _STEPS)))


def _standardised(values: np.ndarray, least: np.ndarray | float) -> np.ndarray:
    """Rows with a mean square of one; or zeros, where the spread is no more than `least`."""
    spreads = np.sqrt(np.vecdot(values, values)[:, None] / values.shape[1])
    return np.asarray(values / np.where(spreads > least, spreads, np.inf))
