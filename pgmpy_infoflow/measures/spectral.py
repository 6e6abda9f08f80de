"""Granger causality by frequency."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, combinations, compress, islice, permutations
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..design.autoregression import VectorSeries
from ..design.resampling import Replication
from ..errors import InfoFlowError
from ..estimators.autoregression import Link, link_fits
from ..inference.spectra import by_frequency, in_band, over_subjects
from ..laws.spectrum import filter_response, geweke, of_pair
from ..limits import require_memory
from ..queries import LEVEL, Options
from ..rounding import figure, p_is, span
from ..systems.series import TimeSeries
from ..variables import Group, Names, as_group, labels, require_disjoint, require_known
from .granger import recorded
from .result import sentence
from .rows import names_column, with_q_values

Bands: TypeAlias = Mapping[str, tuple[float, float]] | None

# The steps up to Nyquist's frequency: enough for a sharp peak. Each is round, and 1 Hz at most.
_FEWEST_STEPS, _MOST_STEPS = 125, 1_000
# Links are worked out together up to this many numbers, which stay in the processor's cache.
_BATCH_NUMBERS = 200_000
# A summary with more ranges of frequencies than this would not read as a sentence.
_MOST_SPANS = 4
_FIGURES = ("bits", "raw_bits", "low", "high", "p_value")


@dataclass(frozen=True)
class _Spectrum:
    """A link's figures at each frequency and in each band, its total, and its model."""

    figures: Mapping[str, np.ndarray]
    bands: Sequence[Mapping[str, np.ndarray]] = ()
    total: float = math.nan
    order: int = 0
    adjusted_for: tuple[str, ...] = ()


# A spectrum, or why a link has none.
_Answers: TypeAlias = dict[Link, _Spectrum | str]


def spectral_granger(
    series: TimeSeries,
    source: Names,
    target: Names,
    *,
    given: Names = (),
    bands: Bands = None,
    n_resamples: int | None = None,
) -> pd.DataFrame:
    """Granger causality at each frequency, in bits, from one vector autoregression.

    Parameters
    ----------
    series
        A `TimeSeries`, which decides the order, the time effects and the unit of frequency.
        With a `subject`, the answer is the mean of their spectra, tested for their population.
    source, target, given
        A series or a list of them. `given` may also name variables that are constant in each trial.
    bands
        Names with their lowest and highest frequency, such as `{"alpha": (8, 12)}`.
    n_resamples
        0 skips the bias correction, the intervals and the tests. Nothing is drawn at random.

    Returns
    -------
    DataFrame
        Indexed by frequency from 0 to Nyquist's, in Hz or else in cycles a step, with `bits`,
        `raw_bits`, the 95% interval `low` to `high`, and a `p_value` that allows for all the
        frequencies. `attrs` holds the `total` in the time domain, which `raw_bits` averages to;
        each band's part of it in `bands`; the `order`, `adjusted_for` and a `summary`.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> from scipy.signal import lfilter
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    >>> x = lfilter([1], [1, -1.54, 0.9], x)  # a rhythm of 10 Hz
    >>> arrays = {"x": x, "y": 0.2 * np.roll(x, 1) + noise}
    >>> series = pif.TimeSeries.from_arrays(arrays, sampling_rate=100)
    >>> round(pif.spectral_granger(series, "x", "y")["bits"].idxmax())
    10

    References
    ----------
    Geweke (1982), Measurement of linear dependence and feedback between multiple time series, JASA
    77; and (1984), Measures of conditional linear dependence and feedback, JASA 79. Barnett and
    Seth (2015), Granger causality for state-space models, Physical Review E 91.
    """
    series, given = recorded(series, "a spectrum").holding(given)
    source, target, given = (as_group(names, series.variables) for names in (source, target, given))
    if not source or not target:
        raise InfoFlowError("the source and the target must each name at least one series")
    require_known(source + target + given, series.variables, "a series")
    require_disjoint(source=source, target=target, given=given)
    spectra, names = _Spectra(series, bands, n_resamples), target + source + given
    link = tuple(range(len(target))), tuple(range(len(target), len(target + source)))
    (found,) = spectra.answers(names, {tuple(range(len(names))): [link]}).values()
    if isinstance(found, str):
        raise InfoFlowError(found)
    table = pd.DataFrame({key: found.figures[key] for key in _FIGURES}, spectra.frequencies)
    title = f"Granger causality from {labels(source)} to {labels(target)}"
    title += f" given {labels(given)}" * bool(given)
    title += ", as a mean over the subjects," * (series.subject is not None)
    table.attrs = {key: getattr(found, key) for key in ("total", "order", "adjusted_for")}
    table.attrs |= {"bands": spectra.band_rows(found), "subject": title, "unit": spectra.unit}
    table.attrs["summary"] = _summary(table)
    return table


def all_spectra(
    series: object, conditional: bool, bands: Bands, n_resamples: int | None
) -> pd.DataFrame:
    """The table of `pairwise`: a row for each source, target and frequency."""
    series = recorded(series, "a spectrum")
    within, names = series.holding(list(series.variables))
    series, names = within if conditional else series, as_group(names)
    spectra = _Spectra(series, bands, n_resamples)
    if len(names) < 2:
        raise InfoFlowError("a table of spectra needs at least two series that change in time")
    require_memory(
        12 * len(names) ** 2 * len(spectra.frequencies), "the table of spectra", "Use fewer series"
    )
    found = {}
    for group in _sharing_rows(series, names, conditional):
        every = tuple(range(len(group)))
        models = {
            model: [((target,), (source,)) for source, target in permutations(model, 2)]
            for model in ([every] if conditional else combinations(every, 2))
        }
        for ((target,), (source,)), answer in spectra.answers(group, models).items():
            found[group[source], group[target]] = answer
    pairs, size = list(permutations(names, 2)), len(spectra.frequencies)
    blank, each = (
        _Spectrum(dict.fromkeys(_FIGURES, np.full(size, np.nan))),
        [*map(found.get, pairs)],
    )
    answers = [own if isinstance(own, _Spectrum) else blank for own in each]
    notes = [sentence(own) if isinstance(own, str) else "" for own in each]
    rows = np.arange(len(pairs)).repeat(size)
    sources, targets = (names_column(ends).array.take(rows) for ends in zip(*pairs, strict=True))
    table = pd.DataFrame(
        {
            "source": sources,
            "target": targets,
            "frequency": np.tile(spectra.frequencies, len(pairs)),
        }
        | {key: np.concatenate([own.figures[key] for own in answers]) for key in _FIGURES}
        | {"note": pd.array(notes, dtype=str).take(rows)}
    )
    table = with_q_values(table)
    smallest = np.fmin.reduce(table["q_value"].to_numpy().reshape(-1, size), axis=1)
    linked = [f"{labels(p[:1])} -> {labels(p[1:])}" for p in compress(pairs, smallest < LEVEL)]
    summary = f"{len(linked)} of {len(pairs)} pairs have a frequency with q < {LEVEL}"
    summary += f": {labels(linked)}." if linked else "."
    held = tuple(dict.fromkeys(chain(*(own.adjusted_for for own in answers))))
    summary = f"{summary * (n_resamples != 0)} {f'Held fixed: {labels(held)}.' * bool(held)}"
    table.attrs = {"unit": spectra.unit, "adjusted_for": held, "summary": summary.strip()}
    table.attrs["bands"] = [
        {"source": source, "target": target} | band
        for (source, target), own in zip(pairs, answers, strict=True)
        for band in spectra.band_rows(own)
    ]
    return table


def _sharing_rows(series: TimeSeries, names: Group, conditional: bool) -> list[Group]:
    """All the series at once; or each pair, if the labels or gaps of one would cost the others."""
    with suppress(InfoFlowError):
        gaps = np.isnan([series.numbers(name) for name in names])
        if (gaps == gaps[0]).all():
            return [names]
    return [names] if conditional else list(combinations(names, 2))


class _Spectra:
    """The frequencies and bands of a series, and the answers on them."""

    def __init__(self, series: TimeSeries, bands: Bands, n_resamples: int | None) -> None:
        self._series, self._is_tested = series, Options(n_resamples).n_resamples != 0
        self.unit = "Hz" if series.sampling_rate else "cycles a step"
        top = (series.sampling_rate or 1) / 2
        steps = np.array([1, 2, 2.5, 4, 5]) * 10.0 ** math.floor(math.log10(top / _FEWEST_STEPS))
        step = steps[steps <= top / _FEWEST_STEPS * (1 + 1e-9)].max()
        n_steps = min(round(top / min(step, 1)), _MOST_STEPS)
        self.frequencies = pd.Index(np.arange(n_steps + 1) * top / n_steps, name="frequency")
        # Each frequency stands for those within half a step of it.
        edges = np.clip((np.arange(n_steps + 2) - 0.5) * top / n_steps, 0, top)
        self._bands = {}
        for name, ends in (bands or {}).items():
            is_pair = np.shape(ends) == (2,) and all(isinstance(end, Real) for end in ends)
            if not (is_pair and 0 <= ends[0] < ends[1] <= top):
                raise InfoFlowError(
                    f"the band {name} must be two rising frequencies from 0 to {top:g} {self.unit}"
                    f", not {ends!r}" + "; give a sampling rate for Hz" * (self.unit != "Hz")
                )
            self._bands[name, *map(float, ends)] = np.diff(np.clip(edges, *ends)) / top

    def band_rows(self, spectrum: _Spectrum) -> list[dict[str, object]]:
        return [
            {"band": name, "start": start, "end": end} | {key: float(own[key]) for key in _FIGURES}
            for (name, start, end), own in zip(self._bands, spectrum.bands, strict=False)
        ]

    def answers(self, names: Group, models: Mapping[tuple[int, ...], Sequence[Link]]) -> _Answers:
        """For each link of each set of series."""
        if not (subjects := self._series.subjects):
            return self._fitted(self._series, names, models)
        each = {name: self._fitted(own, names, models) for name, own in subjects.items()}
        links = chain(*models.values())
        return {link: _population({n: own[link] for n, own in each.items()}) for link in links}

    def _fitted(
        self, series: TimeSeries, names: Group, models: Mapping[tuple[int, ...], Sequence[Link]]
    ) -> _Answers:
        found: _Answers = {}
        size, is_chosen = len(next(iter(models))), series.chooses_lags
        try:
            vector = VectorSeries(series.lagged_rows, names, series.time_effects)
            orders = vector.orders(list(models)) if is_chosen else [series.lags] * len(models)
            depths = [vector.depth(p, m, is_chosen) for m, p in zip(models, orders, strict=True)]
            products = vector.products(max(depths), size, self._is_tested)
        except InfoFlowError as error:
            return dict.fromkeys(chain(*models.values()), str(error))
        fits, n_steps = defaultdict(list), len(self.frequencies) - 1
        has_power = products.has_power(n_steps)
        for (model, links), order, depth in zip(models.items(), orders, depths, strict=True):
            try:
                vector.require_regular(products, model)
                fits[order].append(link_fits(products, model, order, depth, links, vector.walks))
            except InfoFlowError as error:
                found |= dict.fromkeys(links, str(error))
        for alike in fits.values():
            numbers = len(products.grams) * len(self.frequencies) * size
            waiting = chain(*alike)
            while batch := list(islice(waiting, _BATCH_NUMBERS // numbers + 1)):
                links, *arrays = zip(*batch, strict=True)
                live = np.array([has_power[[*ends[0], *ends[1]]].all(axis=0) for ends in links])
                figures = self._figures(products.replication, live, *map(np.array, arrays))
                for link, own in zip(links, figures, strict=True):
                    found[link] = replace(own, adjusted_for=vector.effects)
        return found

    def _figures(
        self,
        replication: Replication,
        live: np.ndarray,
        slopes: np.ndarray,
        noise: np.ndarray,
        tested: np.ndarray,
    ) -> Iterator[_Spectrum]:
        n_steps, (n_targets, order) = len(self.frequencies) - 1, tested.shape[2:4]
        if slopes.shape[2] == 2:
            totals = geweke(slopes[:, :1], noise[:, :1], 1, 1)[1]
            bits = of_pair(slopes, noise, n_steps)
        else:
            bits, totals = geweke(slopes, noise, n_targets, n_steps)

        def inferred(link: np.ndarray) -> list[dict[str, np.ndarray]]:
            filters = filter_response(link, n_steps)
            bands = (in_band(bits, filters, replication, w * live) for w in self._bands.values())
            return [by_frequency(bits, filters, replication, order), *bands]

        columns, *parts = inferred(tested)
        if not np.array_equal(tested, fitted := slopes[:, :, :n_targets]):
            # The test's slopes say whether there is a link, and the spectrum's own how large.
            for part, own in zip((columns, *parts), inferred(fitted), strict=True):
                part["high"] = np.maximum(own["high"], part["bits"])
        columns |= {k: np.where(live, own, np.nan) for k, own in columns.items() if k != "raw_bits"}
        for at, total in enumerate(totals[:, 0].tolist()):
            figures, *bands = (
                {k: own[at] for k, own in part.items()} for part in (columns, *parts)
            )
            yield _Spectrum(figures, bands, total, order)


def _population(subjects: Mapping[Hashable, _Spectrum | str]) -> _Spectrum | str:
    each = [own for own in subjects.values() if isinstance(own, _Spectrum)]
    for name, own in subjects.items():
        if isinstance(own, str):
            return f"for subject {name}, {own}"
    order, bands = max(own.order for own in each), zip(*(own.bands for own in each), strict=True)
    return _Spectrum(
        over_subjects([own.figures for own in each], order),
        [over_subjects(own, 1) for own in bands],
        float(np.mean([own.total for own in each])),
        order,
        tuple(dict.fromkeys(chain(*(own.adjusted_for for own in each)))),
    )


def _summary(table: pd.DataFrame) -> str:
    attrs, found = table.attrs, (table["p_value"] < LEVEL).to_numpy()
    text = f"{attrs['subject']} is {attrs['total']:.3g} bits in all, before correction for bias"
    if found.any():
        spans = np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2) - [0, 1]
        ranges = labels(
            " to ".join(dict.fromkeys(f"{table.index[at]:.4g}" for at in ends)) for ends in spans
        )
        where = "every frequency" if found.all() else f"{ranges} {attrs['unit']}"
        where = where if len(spans) <= _MOST_SPANS else f"{found.sum()} of {len(found)} frequencies"
        peak = table.loc[found, "bits"].idxmax()
        text += f". It is significant at {where}, and largest at {peak:.4g} {attrs['unit']}"
    elif table["p_value"].notna().any():
        text += ", and significant at no frequency"
    if n_empty := table["bits"].isna().sum():
        text += f". A filter has left nothing to measure at {n_empty} of the frequencies"
    held = "; held fixed: " + ", ".join(attrs["adjusted_for"]) if attrs["adjusted_for"] else ""
    lines = [f"{text}. The model has order {attrs['order']}{held}."]
    for band in attrs["bands"]:
        ends, name = (band["low"], band["high"]), "{band}, {start:g} to {end:g}".format(**band)
        test = f" ({span(ends)}), {p_is(band['p_value'])}" if band["p_value"] <= 1 else ""
        lines.append(f"{name} {attrs['unit']}: {figure(band['bits'], ends)} bits{test}")
    return "\n".join(lines)
